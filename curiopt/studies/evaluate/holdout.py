"""A past to learn from and a future to be judged on.

Models, curves and popularity counts get `Holdout.training` alone, which knows no id or time of the future.
The future is kept only as the set of its pairs, and is read only to mark hits.
"""

import copy
import logging
import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from curiopt import pipeline
from curiopt.curiosity.log_labels import own_items
from curiopt.curiosity.model import CuriosityModel
from curiopt.data.arguments import share
from curiopt.data.caching import cached
from curiopt.data.ids import Vocabulary
from curiopt.data.log import Events, Log, as_log
from curiopt.data.progress import stage
from curiopt.data.tables import Table, as_frame
from curiopt.errors import CurioptWarning, InputError
from curiopt.metrics.pairs import Pairs, grades_in
from curiopt.metrics.per_user import Ideal
from curiopt.metrics.splits import Split, split_by_time, split_leave_last_out, split_within_users

# Percentile intervals from fewer users are too narrow to rest a verdict on.
FEW_USERS = 30
_TEST = 0.2


@dataclass(frozen=True, eq=False)
class Holdout:
    """`users` are those to judge by: they have events on both sides of the split."""

    label: str
    training: Log
    truth: Pairs
    curiosity: CuriosityModel
    users: Vocabulary
    seed: int

    @classmethod
    def fit(
        cls,
        events: pd.DataFrame | Log,
        split: Split,
        items: Table | None,
        *,
        curiosity: CuriosityModel | None = None,
        derive_tags: int | None = None,
        grade: str | None = None,
        seed: int = 0,
        name: str = "test",
    ) -> "Holdout":
        """Fit a copy of `curiosity`, or the default model, on the split's training events.

        Without `items`, the training events' own artists and tags describe the items.
        """
        model = CuriosityModel() if curiosity is None else copy.copy(curiosity)
        with stage("Splitting"):
            log, grades = as_log(events, model._settings.stimulus), grades_in(events, grade, "events")
            training = log.take(split.training)
            truth = Pairs(log.take(split.test), None if grades is None else grades[split.test])
            users = Vocabulary(truth.users.ids[training.users.codes(truth.users.ids) >= 0])
        _report_users(name, split.label, len(users), len(truth.users))
        table = None if items is None else as_frame(items, "items")
        if table is None and not isinstance(events, Log):
            table = own_items(events[split.training], model._settings)
        model = pipeline.fit_curiosity(model, training, table, derive_tags=derive_tags, seed=seed)
        return cls(split.label, training, truth, model, users, seed)

    @cached
    def appetite(self) -> NDArray[np.float64]:
        """Each judged user's mean novelty in the training events."""
        profiles = self.curiosity.profiles
        row = Vocabulary(profiles["user_id"].to_numpy()).codes(self.users.ids)
        return profiles["appetite"].to_numpy(dtype=np.float64)[row]

    @cached
    def items(self) -> pd.DataFrame:
        """A row for each training item, with the columns that the curiosity model gives a candidate."""
        anyone = self.training.users.ids[0]
        return self.curiosity.score(pd.DataFrame({"user_id": anyone, "item_id": self.training.items.ids}))

    @cached
    def ideal(self) -> Ideal:
        """What each judged user has in the future."""
        return self.truth.ideal_lists(self.users)


def read_events(
    events: Events, items: Table | None, grade: str | None, curiosity: CuriosityModel | None
) -> pd.DataFrame | Log:
    """The events as a log or, where `Holdout.fit` needs their other columns, as a table."""
    if isinstance(events, Log) or (items is not None and grade is None):
        return as_log(events, None if curiosity is None else curiosity._settings.stimulus)
    return as_frame(events, "events")


def share_to_test(test: float | None) -> float:
    """The share that was given, or the default."""
    return _TEST if test is None else share(test, "test")


def check_split(split: str, test: float | None, test_from: object) -> None:
    """Refuse arguments that describe no split, or two."""
    share_to_test(test)
    if test is not None and test_from is not None:
        raise InputError("Both test and test_from (--test, --test-from) set the test period. Give only one.")
    if split not in ("time", "user", "last"):
        raise InputError(
            f"split is {split!r}. Choose time (one cut for all), user (a cut for each user) or last (each user's "
            "last event)."
        )
    if split != "time" and test_from is not None:
        raise InputError("A split within users has no one date. Leave test_from out, or split by time.")
    if split == "last" and test is not None:
        raise InputError(
            "Leave-last-out tests on one event of each user, not a share. Leave test (--test) out."
        )


def hold_out(log: Log, split: str, test: float | None, test_from: object = None) -> Split:
    """The split that a study's arguments ask for."""
    check_split(split, test, test_from)
    if split == "last":
        return split_leave_last_out(log)
    if split == "user":
        return split_within_users(log, test=share_to_test(test))
    return split_by_time(log, test=share_to_test(test), at=test_from)


def _report_users(name: str, label: str, judged: int, active: int) -> None:
    remedy = 'Split within each user instead (--split user, or split="user").'
    if not judged:
        raise InputError(
            f"None of the {active:,} users of the {name} period ({label}) has an earlier event, so there is "
            f"nobody to judge by. {remedy}"
        )
    logging.getLogger("curiopt").info(
        f"The {name} period is split {label}: {judged:,} users to judge by, and {active - judged:,} left out "
        "who have no earlier event."
    )
    if judged < FEW_USERS:
        advice = remedy if judged < active else "A log of more users would help."
        message = f"Only {judged} users to judge by in the {name} period, too few for a verdict. {advice}"
        warnings.warn(message, CurioptWarning, stacklevel=4)
