"""What each rule and term is for, as a metric. A study judges by that unless it is given another."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import pandas as pd

from curiopt import rules, terms
from curiopt.candidates.columns import Columns
from curiopt.candidates.described import Described
from curiopt.data.tables import spelling_in
from curiopt.errors import InputError
from curiopt.metrics import per_user
from curiopt.reranking.settings import Settings
from curiopt.studies.evaluate.judged import JudgedCandidates
from curiopt.studies.evaluate.lists import ReadCandidates
from curiopt.studies.evaluate.measures import NOVELTY_FITNESS, PRECISION, Metric
from curiopt_solvers.program.arrays import Bools


def aims_of(parts: Iterable[Described], candidates: ReadCandidates) -> list[Metric]:
    """The metric of each part that has one which reads its column as it does."""
    readable = (part for part in parts if all(spelling_in(candidates.scored, name) for name in part.columns))
    return [metric for part in readable if (metric := _aim(part, candidates)) is not None]


def aim_of(
    parts: Iterable[Described], settings: Settings, candidates: ReadCandidates, *, with_log: bool = True
) -> Metric:
    """That of the first part that has one. Otherwise it is what theta and c are for, if they are in use."""
    if found := aims_of(parts, candidates):
        return found[0]
    if settings.curiosity_columns:
        return NOVELTY_FITNESS if with_log else Metric.named(f"mean:{settings.curiosity_columns[0]}")
    if with_log:
        return PRECISION
    raise InputError(
        "No metric is known for what is swept. Name one, as in --metric mean:price or group_coverage:brand."
    )


def _aim(part: Described, candidates: ReadCandidates) -> Metric | None:
    column, name = getattr(part, "column", getattr(part, "terms", "")), ""
    if not isinstance(column, str) or getattr(part, "separator", "|") != "|":
        return None
    column = spelling_in(candidates.scored, column) or column
    match part:
        case terms.Bonus() if pd.api.types.is_numeric_dtype(candidates.scored[column]):
            name = "mean" if part.weight >= 0 else "low_mean"
        case terms.Diversity() | rules.NoNearDuplicates():
            name = "diversity"
        case terms.Coverage() | rules.MaxPerGroup():
            name = "group_coverage"
        case terms.Calibration(target=None) if isinstance(candidates, JudgedCandidates):
            name = "miscalibration" * (column in candidates.holdout.items)
        case rules.Budget() | rules.Mean(lower=None) | rules.Linear(lower=None):
            name = "low_mean"
        case rules.Mean(upper=None) | rules.Linear(upper=None):
            name = "mean"
        case rules.NoveltyFloor():
            name, column = "mean", "novelty"
        case rules.ItemCapacity():
            name = "spread"
        case rules.AtLeast() | rules.AtMost():
            meets = partial(part._matching, unknown=False)
            return _share(column, meets, more=isinstance(part, rules.AtLeast))
        case rules.FairPrefixes() | rules.Exposure():
            more = isinstance(part, rules.FairPrefixes) or (part.at_most, part.max_share) == (None, None)
            return _share(column, partial(Columns.matches, column=column, equals=part.equals), more=more)
    return Metric.named(f"{name}:{column}" if column else name) if name else None


def _share(column: str, meets: Callable[[Columns], Bools], *, more: bool) -> Metric:
    return replace(
        Metric.named(f"{'share' if more else 'low_share'}:{column}"),
        measure=lambda lists: per_user.mean(
            lists.user, meets(lists.candidates.columns)[lists.rows], lists.users
        ),
    )
