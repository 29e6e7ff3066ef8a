"""Each user's candidates: the recommender's, any past items, and those that a rule pins."""

import logging
import re
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from curiopt import models
from curiopt.data.ids import encode, id_text
from curiopt.data.progress import stage
from curiopt.data.tables import is_table
from curiopt.errors import CurioptWarning, InputError
from curiopt.metrics.listed import masked
from curiopt.pipeline.fitting import CANDIDATES, Fitted, Source, describe
from curiopt.pipeline.own import OwnRecommender, without_items
from curiopt.rules import Pin
from curiopt.rules.base import Rule

_INTEGER = re.compile("0|-?[1-9][0-9]{0,17}")

_report = logging.getLogger("curiopt").info


class Proposer:
    """Draws candidates for some users at a time, and counts what `finish` then reports."""

    def __init__(
        self,
        fitted: Fitted,
        source: Source,
        *,
        users: Iterable[Any] | None = None,
        rules: Iterable[Rule] = (),
        excluded: Iterable[Any] = (),
        seed: int = 0,
        as_chances: bool = False,
    ) -> None:
        chosen, self._model = {**fitted.serving, **source}, fitted.recommender
        self._n, self._past = chosen.get("n", CANDIDATES), chosen.get("past_items", 0)
        self._exclude_seen, self._rules, self._seed = chosen["exclude_seen"], tuple(rules), seed
        self._excluded = [id_text(item) for item in _listed(excluded, "exclude_items")]
        self._as_chances = as_chances and isinstance(self._model, models.TwoStage)
        self._known = fitted.curiosity._fitted().users
        self.users = (
            self._known.ids if users is None else encode(_listed(users, "users"), "users: an id")[1].ids
        )
        if not len(self.users):
            raise InputError("users names nobody. Give ids, or leave it out to serve everyone.")
        self.each: int = self._n + self._past
        self._with_candidates = self._pinned = 0
        kind = "unseen items" if self._exclude_seen else "items, seen or not"
        more = f", and {self._past:,} past items" if self._past else ""
        _report(f"Candidates from {describe(self._model)}: each user's {self._n:,} best {kind}{more}.")

    def __call__(self, users: Any) -> pd.DataFrame:
        """The candidates of some of `users`."""
        model = self._model
        with stage("Candidates"), warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".* users are not in the recommender's log", CurioptWarning)
            found = model.recommend(
                users, n=self._n, exclude_seen=self._exclude_seen, exclude_items=self._excluded
            )
            if self._past and not isinstance(model, OwnRecommender):
                found = models.add_past_items(model, found, n=self._past, seed=self._seed)
                found = without_items(found, self._excluded)
            if self._as_chances and (unknown := self._known.codes(found["user_id"]) < 0).any():
                # An unknown user's scores count each item's users, whose share is the chance.
                found.loc[unknown, "score"] = np.log(found.loc[unknown, "score"] / len(self._known))
            pinned = _joined_by_pins(found, self._rules, self._excluded)
        self._with_candidates += found["user_id"].nunique()
        self._pinned += len(pinned) - len(found)
        return pinned

    def finish(self) -> None:
        """Say who was unknown or had no candidate, and what was pinned."""
        total = len(self.users)
        remedy = "They have had every item; --include-seen lets past items be candidates."
        if isinstance(self._model, OwnRecommender):
            remedy = f"{self._model.name}.recommend returned none for them."
        elif unknown := np.count_nonzero(self._known.codes(self.users) < 0):
            _warn(
                f"{unknown:,} of {total:,} users are not in the recommender's log, and get the most popular items."
            )
        if not self._with_candidates:
            raise InputError(f"No user has a candidate. {remedy}")
        if without := total - self._with_candidates:
            _warn(f"{without:,} of {total:,} users have no candidate and get no list. {remedy}")
        _report_pins(self._pinned)


def propose(
    fitted: Fitted,
    source: Source,
    *,
    users: Iterable[Any] | None = None,
    excluded: Sequence[Any] = (),
    seed: int = 0,
) -> pd.DataFrame:
    """All users' candidates at once, none of them an `excluded` item.

    `source` overrides the n, exclude_seen and past_items that the model was fitted with. `seed` draws past items.
    """
    proposer = Proposer(fitted, source, users=users, excluded=excluded, seed=seed)
    candidates = proposer(proposer.users)
    proposer.finish()
    return candidates


def with_pins(candidates: pd.DataFrame, rules: Iterable[Rule]) -> pd.DataFrame:
    """Add the items that a `Pin` demands and the recommender did not propose.

    Each gets its user's lowest score, which leaves the other candidates' relevance as it was.
    """
    joined = _joined_by_pins(candidates, rules, ())
    _report_pins(len(joined) - len(candidates))
    return joined


def _joined_by_pins(candidates: pd.DataFrame, rules: Iterable[Rule], excluded: Sequence[str]) -> pd.DataFrame:
    pins = [rule.items for rule in rules if isinstance(rule, Pin) and rule.missing == "conflict"]
    if not pins:
        return candidates
    lowest = candidates[~masked(candidates["score"])].groupby("user_id", sort=False)["score"].min()
    wanted = [
        (user, id_text(item), score)
        for user, score in lowest.items()
        for items in pins
        for item in (items.get(id_text(user), ()) if isinstance(items, dict) else items)
    ]
    if torn := sorted({item for _, item, _ in wanted}.intersection(excluded)):
        raise InputError(f"Item {torn[0]} is both pinned and in --exclude-items. Take it out of one.")
    pairs = ["user_id", "item_id"]
    texts = candidates.assign(item_id=candidates["item_id"].map(id_text))
    extra = pd.DataFrame(wanted, columns=[*pairs, "score"]).drop_duplicates(pairs)
    extra = extra[~pd.MultiIndex.from_frame(extra[pairs]).isin(pd.MultiIndex.from_frame(texts[pairs]))]
    joined = pd.concat([texts, extra], ignore_index=True) if len(extra) else texts
    # Anyone's pins decide the type of the ids, so that it is the same in every chunk of users.
    lists = (own for items in pins for own in (items.values() if isinstance(items, dict) else [items]))
    if candidates["item_id"].dtype.kind == "i" and all(
        _INTEGER.fullmatch(id_text(i)) for own in lists for i in own
    ):
        return joined.astype({"item_id": np.int64})
    return joined


def _listed(ids: Iterable[Any], name: str) -> list[Any]:
    if isinstance(ids, str | bytes) or is_table(ids) or not isinstance(ids, Iterable):
        raise InputError(f"{name} must be a list of ids, not one {type(ids).__name__}.")
    return list(ids)


def _report_pins(count: int) -> None:
    if count:
        _report(f"Added {count:,} pinned candidates, each with its user's lowest score.")


def _warn(message: str) -> None:
    warnings.warn(message, CurioptWarning, stacklevel=4)
