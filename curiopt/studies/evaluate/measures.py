"""The metrics that a study can be asked for by name, such as "recall" or "diversity:tags"."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from curiopt.candidates.described import Described
from curiopt.data.columns import listing
from curiopt.errors import InputError
from curiopt.metrics import per_user
from curiopt.metrics.per_user import Floats
from curiopt.pipeline.scoring import VECTOR
from curiopt.studies.evaluate.holdout import Holdout
from curiopt.studies.evaluate.judged import JudgedLists, MarkedLists
from curiopt.studies.evaluate.lists import Lists

OwnMetric = Callable[[pd.DataFrame], Any]


def _diversity(lists: Lists, column: str) -> Floats:
    return per_user.diversity(lists.user, lists.candidates.vectors(column)[lists.item], lists.users)


def _group_coverage(lists: Lists, column: str) -> Floats:
    covered = per_user.groups_covered(lists.user, lists.candidates.groups(column)[lists.item], lists.users)
    return np.where(lists.sizes > 0, covered, np.nan)


def _miscalibration(divergence: Callable[..., Floats], lists: MarkedLists, column: str) -> Floats:
    shares, history = lists.candidates.groups_and_history(column)
    return divergence(lists.user, shares[lists.item], history)


def _column_mean(lists: Lists, column: str) -> Floats:
    values = lists.candidates.numbers(column)[lists.rows]
    known = ~np.isnan(values)
    return per_user.mean(lists.user[known], values[known], lists.users)


def _true_share(lists: Lists, column: str) -> Floats:
    return per_user.mean(lists.user, lists.candidates.columns.matches(column)[lists.rows], lists.users)


def _spread(lists: Lists, _: str) -> Floats:
    return per_user.mean(lists.user, 1 / np.bincount(lists.item)[lists.item], lists.users)


def _called(function: OwnMetric, name: str, lists: Lists) -> Floats:
    """One number for all users has no interval, so a verdict on a log cannot rest on it."""
    given, values = function(lists.frame()), np.full(lists.users + 1, np.nan)
    if isinstance(given, Real) and not isinstance(lists, MarkedLists):
        return np.full(lists.users, float(given))
    if isinstance(given, pd.Series) and given.dtype.kind in "biuf" and given.index.is_unique:
        user = lists.candidates.users.codes(given.index.to_numpy())
        values[user] = given.to_numpy(np.float64, na_value=np.nan)
        if (user >= 0).all():
            return values[:-1]
    raise InputError(
        f"The metric {name} returned {type(given).__name__}. Return a Series of numbers indexed by user_id, "
        "as lists.groupby('user_id')['price'].mean() is."
    )


class _Kind(NamedTuple):
    """`label` and `meaning` have a place for the column if the metric reads one. `column` is its default."""

    label: str
    meaning: str
    measure: Callable[[Any, str], Floats]
    sign: int = 1
    column: str = ""


_MISMATCH = "How far a list's mix of {} is from the user's history"
_KINDS = {
    "novelty_fitness": _Kind(
        "novelty fitness",
        "How far a list's novelty is from what its user usually picks",
        lambda lists, _: lists.novelty_fitness,
        sign=-1,
    ),
    "precision": _Kind("precision", "Listed items that the user had later", lambda lists, _: lists.precision),
    "recall": _Kind(
        "recall", "The user's later items that were listed", lambda lists, _: lists.hits.recall()
    ),
    "ndcg": _Kind("nDCG", "Hits, with more weight at the top", lambda lists, _: lists.hits.ndcg()),
    "map": _Kind("MAP", "Precision at each hit, averaged", lambda lists, _: lists.hits.average_precision()),
    "mrr": _Kind("MRR", "How early the first hit comes", lambda lists, _: lists.hits.reciprocal_rank()),
    "new_share": _Kind(
        "the share of new items", "Listed items that the user never had", lambda lists, _: lists.new_share
    ),
    "diversity": _Kind("diversity by {}", "How much a list's items differ", _diversity, column="tags"),
    "group_coverage": _Kind("coverage by {}", "Distinct values in a list", _group_coverage, column="tags"),
    "miscalibration": _Kind(
        "miscalibration by {}",
        _MISMATCH,
        partial(_miscalibration, per_user.total_variation),
        sign=-1,
        column="tags",
    ),
    "miscalibration_kl": _Kind(
        "KL miscalibration by {}",
        _MISMATCH,
        partial(_miscalibration, per_user.kl_divergence),
        sign=-1,
        column="tags",
    ),
    "mean": _Kind("mean {}", "Over a list's items", _column_mean),
    "low_mean": _Kind("mean {}", "Over a list's items", _column_mean, sign=-1),
    "share": _Kind("the share by {}", "Listed items that meet the condition", _true_share),
    "low_share": _Kind("the share by {}", "Listed items that meet the condition", _true_share, sign=-1),
    "spread": _Kind("the spread over items", "Distinct items for each place, over all lists", _spread),
}
_WITHOUT_LOG = ("diversity", "group_coverage", "mean", "low_mean", "share", "low_share", "spread", "own")
# Other columns of the results, which a function's name must not take.
_TAKEN = ("users", "coverage", "relevance", "short", "chosen", "control", "objective", "k", "theta", "c")


@dataclass(frozen=True)
class Metric:
    """A value for each user's list. `name` is as the caller wrote it, and names its column in the results."""

    name: str = field(compare=False)
    kind: str
    column: str
    measure: Callable[[Lists], Floats] | None = field(default=None, compare=False)

    @classmethod
    def shown(cls, name: str) -> "Metric":
        """The metric of a name in the results, for its words alone. It may be a function's."""
        return cls.named(name) if name.partition(":")[0] in _KINDS else cls(name, "own", name)

    @classmethod
    def named(cls, name: object) -> "Metric":
        """Read KIND or KIND:COLUMN, or take a function of the lists.

        >>> Metric.named("diversity").label, Metric.named("low_mean:price").sign
        ('diversity by tags', -1)
        """
        if callable(name):
            own = getattr(name, "__name__", "metric").replace("<lambda>", "metric")
            own = f"own_{own}" if own in _KINDS or own in _TAKEN else own
            return cls(own, "own", own, partial(_called, name, own))
        kind, _, column = str(name).partition(":")
        if kind not in _KINDS:
            known = (kind + ":COLUMN" * ("{}" in about.label) for kind, about in _KINDS.items())
            raise InputError(f"No metric is called {name!r}. Choose from: {', '.join(known)}.")
        column = column or _KINDS[kind].column
        if bool(column) != ("{}" in _KINDS[kind].label):
            remedy = f"takes no column. Write {kind}" if column else f"needs a column, as in {kind}:price"
            raise InputError(f"The metric {kind} {remedy}.")
        return cls(str(name), kind, column)

    @property
    def label(self) -> str:
        """The metric in a sentence."""
        return (
            self.name.replace("_", " ") if self.kind == "own" else _KINDS[self.kind].label.format(self.column)
        )

    @property
    def heading(self) -> str:
        """The metric at the head of a row."""
        label = self.label.removeprefix("the ")
        return label if self.kind == "ndcg" else label[0].upper() + label[1:]

    @property
    def meaning(self) -> str:
        """What it measures, for a reader who does not know it."""
        if self.kind == "own":
            return "Your own metric"
        return _KINDS[self.kind].meaning.format(self.column) + (". Lower is better" if self.sign < 0 else "")

    @property
    def sign(self) -> int:
        """1 if higher is better, and -1 if lower is."""
        return 1 if self.kind == "own" else _KINDS[self.kind].sign

    def of(self, lists: Lists) -> Floats:
        """Each judged user's value, or NaN where it is undefined."""
        return self.measure(lists) if self.measure else _KINDS[self.kind].measure(lists, self.column)

    def check_without_log(self, scored: pd.DataFrame) -> None:
        """Refuse a metric that these candidates alone cannot give."""
        if self.kind not in _WITHOUT_LOG:
            raise InputError(
                f"The metric {self.name} needs a log. Choose from: {', '.join(_WITHOUT_LOG[:-1])}."
            )
        if self.column and self.kind != "own" and self.column not in scored:
            raise InputError(
                f"The metric {self.name} needs a {self.column} column. Found: {listing(list(map(str, scored)))}."
            )


PRECISION, NOVELTY_FITNESS = Metric.named("precision"), Metric.named("novelty_fitness")


def check_columns(
    metrics: Iterable[Metric], holdout: Holdout, candidates: pd.DataFrame | None, parts: Iterable[Described]
) -> None:
    """Refuse, before any training, a metric whose column will not be there."""
    # A model's item factors fill this column, where a rule or term reads it.
    factors = [VECTOR] * any(VECTOR in part.vector_columns for part in parts)
    offered = ["score", *factors] if candidates is None else list(candidates.columns)
    for metric in metrics:
        of_history = metric.kind.startswith("miscalibration")
        own = ["score"] if of_history else offered
        found = [name for name in dict.fromkeys([*holdout.items, *own]) if name not in ("user_id", "item_id")]
        if metric.kind != "own" and metric.column and metric.column not in found:
            where = "the item table" if of_history else "the item table or the candidates"
            raise InputError(
                f"The metric {metric.name} needs a {metric.column} column in {where}. Found: "
                f"{', '.join(map(str, found))}. Name another, as in {metric.kind}:COLUMN."
            )


def reported(asked: Iterable[Metric], lists: JudgedLists) -> list[Metric]:
    """The metrics that were asked for, then those that are watched for harm: fitness only under theta or c."""
    scored = lists.candidates.scored
    groups = [
        f"group_coverage:{name}"
        for name in ("artist", "tags")
        if name in scored and scored[name].notna().any()
    ]
    fitness = ["novelty_fitness"] * bool(lists.result._settings.curiosity_columns)
    watched = map(Metric.named, ["precision", "ndcg", *fitness, "new_share", *groups])
    return list(dict.fromkeys([*asked, *watched]))
