"""A caller's own ranker, known only by the candidates that it made at one time."""

import logging
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

from curiopt.candidates.arrays import CURIOSITY_COLUMNS
from curiopt.data.ids import Vocabulary
from curiopt.data.scores import higher_is_better
from curiopt.data.tables import Table, as_frame, require_columns
from curiopt.errors import CurioptWarning, InputError
from curiopt.metrics.listed import masked_rows
from curiopt.metrics.pairs import Pairs
from curiopt.pipeline.fitting import check_stimulus
from curiopt.reranking.settings import Settings
from curiopt.studies.evaluate.holdout import Holdout
from curiopt.studies.evaluate.sources import Proposal

NAME = "your ranker"


def check_period(given: bool, made_at: object, split: str, test: float | None, test_from: object) -> None:
    """Refuse candidates without their time, or with another test period than the events from then on."""
    if given and made_at is None:
        raise InputError(
            "Your candidates need the time that they were made (--made-at, or made_at): only later events can "
            "judge them."
        )
    if made_at is not None and not given:
        raise InputError(
            "made_at (--made-at) is for your own candidates. Give them, or use test_from (--test-from)."
        )
    if given and (split != "time" or test is not None or test_from is not None):
        raise InputError(
            "Your candidates are judged on the events from made_at on. Leave split, test and test_from "
            "(--split, --test, --test-from) out."
        )


def checked(candidates: Table, k: int, *, lower_is_better: bool | None) -> pd.DataFrame:
    """The candidates that are not masked, with the best score the highest, if some user has more than k."""
    table = as_frame(candidates, "candidates")
    require_columns(table, ["user_id", "item_id", "score"], "candidates")
    if table.empty:
        raise InputError("candidates has no rows.")
    if 0 < len(given := [name for name in CURIOSITY_COLUMNS if name in table]) < len(CURIOSITY_COLUMNS):
        raise InputError(
            f"candidates has {' and '.join(given)}, but not all of novelty, curiousness and atp. Give all three, "
            "or none, to have them computed."
        )
    if lower_is_better:
        scores = pd.to_numeric(table["score"], errors="coerce").to_numpy(dtype=np.float64, na_value=np.nan)
        table = table.assign(score=higher_is_better(scores))
    if (hidden := masked_rows(table, "candidates")).all():
        raise InputError("Every candidate's score is masked (-inf, or -3.4e38). Give some with real scores.")
    if hidden.any():
        logging.getLogger("curiopt").info(f"Left out {hidden.sum():,} candidates whose scores are masked.")
        table = table[~hidden]
    if (most := int(table["user_id"].value_counts().max())) <= k:
        raise InputError(
            f"K = {k} leaves reranking no choice: no user has more than {most:,} candidates. Give more, or lower K."
        )
    return table


def admit(holdout: Holdout, table: pd.DataFrame, settings: Settings) -> Proposal:
    """The candidates as a proposal, to be judged on the users who have some. Warns of what they contradict."""
    check_stimulus(holdout.curiosity, table)
    user = holdout.users.codes(table["user_id"], "candidates: user_id")
    served = np.unique(user[user >= 0])
    if not len(served):
        raise InputError(
            f"No user of the candidates has events both before and after they were made. Their ids are like "
            f"{table['user_id'].iloc[0]}, and the log's like {holdout.users.ids[0]}. Check the ids and made_at."
        )
    logging.getLogger("curiopt").info(
        f"Your candidates are for {table['user_id'].nunique():,} users, and {len(served):,} of those can be judged. "
        f"Left out: {len(holdout.users) - len(served):,} users who could be judged and have no candidates."
    )
    if "atp" in table:
        logging.getLogger("curiopt").info(
            "Lists are chosen by your novelty, curiousness and atp. Novelty fitness is judged by the log's own."
        )
    past = int(Pairs(holdout.training).holds(table).sum())
    for message in (*_suspect_items(holdout, table), *_contradictions(table, past, settings)):
        warnings.warn(message, CurioptWarning, stacklevel=3)
    judged = replace(holdout, users=Vocabulary(holdout.users.ids[served]))
    return Proposal(judged, NAME, table, exclude_seen=not past)


def halves(holdout: Holdout) -> tuple[Holdout, Holdout]:
    """The users in two random halves: one to choose a setting on, and one to confirm it on.

    A later period would not do. It would have the very same lists, so most metrics would confirm themselves.
    """
    if len(holdout.users) < 2:
        raise InputError(
            "Only one user can be judged, and tuning needs some to choose on and others to confirm on."
        )
    first = np.random.default_rng(holdout.seed).permutation(len(holdout.users)) < len(holdout.users) // 2
    one, other = (
        replace(
            holdout,
            label=f"{holdout.label}, for {which} half of the users",
            users=Vocabulary(holdout.users.ids[own]),
        )
        for which, own in (("a random", first), ("the other", ~first))
    )
    return one, other


def _suspect_items(holdout: Holdout, table: pd.DataFrame) -> list[str]:
    items = table["item_id"].drop_duplicates()
    earlier = holdout.training.items.codes(items, "candidates: item_id") >= 0
    later = holdout.truth.items.codes(items) >= 0
    if not (earlier | later).any():
        raise InputError(
            f"The log has none of the candidates' items: their ids are like {items.iloc[0]}, and the log's like "
            f"{holdout.training.items.ids[0]}. Use the same ids in both."
        )
    if not (unborn := int((later & ~earlier).sum())):
        return []
    return [
        f"{unborn:,} candidate items first appear in the log after made_at. If your ranker learned from those later "
        "events, every figure is too hopeful: give the time that it was really run."
    ]


def _contradictions(table: pd.DataFrame, past: int, settings: Settings) -> list[str]:
    source, found = settings.candidates, []
    if source.get("exclude_seen") and past and not source.get("past_items"):
        found.append(
            f"The settings have exclude_seen, but {past:,} of your {len(table):,} candidates are items that their "
            "user had before made_at. They are judged as given: take them out, or check made_at."
        )
    if source.get("past_items") and not past:
        found.append(
            "The settings have past_items, but none of your candidates is a past item. None is added."
        )
    most = int(table["user_id"].value_counts().max())
    if "n" in source and most > source["n"] + source.get("past_items", 0):
        found.append(
            f"The settings have n = {source['n']}, but a user has {most:,} of your candidates. All are used."
        )
    if "model" in source:
        found.append(
            f"The settings name the model {source['model']}, which is not fitted: your candidates take its place."
        )
    return found
