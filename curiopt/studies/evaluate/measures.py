"""The metrics that a study can be asked for by name, such as "recall" or "diversity:tags"."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from curiopt.described import Described
from curiopt.errors import InputError
from curiopt.metrics import per_user
from curiopt.metrics.per_user import Floats
from curiopt.pipeline.scoring import VECTOR
from curiopt.studies.evaluate.holdout import Holdout
from curiopt.studies.evaluate.judged import JudgedCandidates, MarkedLists
from curiopt.terms import Bonus, Calibration, Coverage, Diversity, Term


def _diversity(lists: MarkedLists, column: str) -> Floats:
    return per_user.diversity(lists.user, lists.candidates.vectors(column)[lists.item], lists.users)


def _group_coverage(lists: MarkedLists, column: str) -> Floats:
    covered = per_user.groups_covered(lists.user, lists.candidates.groups(column)[lists.item], lists.users)
    return np.where(lists.sizes > 0, covered, np.nan)


def _miscalibration(divergence: Callable[..., Floats], lists: MarkedLists, column: str) -> Floats:
    shares, history = lists.candidates.groups_and_history(column)
    return divergence(lists.user, shares[lists.item], history)


def _column_mean(lists: MarkedLists, column: str) -> Floats:
    values = lists.candidates.numbers(column)[lists.rows]
    known = ~np.isnan(values)
    return per_user.mean(lists.user[known], values[known], lists.users)


class _Kind(NamedTuple):
    """`label` and `meaning` have a place for the column if the metric reads one. `column` is its default."""

    label: str
    meaning: str
    measure: Callable[[MarkedLists, str], Floats]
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
}


@dataclass(frozen=True)
class Metric:
    """A value for each user's list. `name` is as the caller wrote it, and names its column in the results."""

    name: str = field(compare=False)
    kind: str
    column: str

    @classmethod
    def named(cls, name: object) -> "Metric":
        """Read KIND, or KIND:COLUMN.

        >>> Metric.named("diversity").label, Metric.named("low_mean:price").sign
        ('diversity by tags', -1)
        """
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
        return _KINDS[self.kind].label.format(self.column)

    @property
    def heading(self) -> str:
        """The metric at the head of a row."""
        label = self.label.removeprefix("the ")
        return label if self.kind == "ndcg" else label[0].upper() + label[1:]

    @property
    def meaning(self) -> str:
        """What it measures, for a reader who does not know it."""
        return _KINDS[self.kind].meaning.format(self.column) + (". Lower is better" if self.sign < 0 else "")

    @property
    def sign(self) -> int:
        """1 if higher is better, and -1 if lower is."""
        return _KINDS[self.kind].sign

    def of(self, lists: MarkedLists) -> Floats:
        """Each judged user's value, or NaN where it is undefined."""
        return _KINDS[self.kind].measure(lists, self.column)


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
        if metric.column and metric.column not in found:
            where = "the item table" if of_history else "the item table or the candidates"
            raise InputError(
                f"The metric {metric.name} needs a {metric.column} column in {where}. Found: "
                f"{', '.join(map(str, found))}. Name another, as in {metric.kind}:COLUMN."
            )


def of_terms(terms: Iterable[Term], candidates: JudgedCandidates) -> list[Metric]:
    """For each term, the metric that it is meant to improve, where one reads its column as the term does."""
    names, scored = [], candidates.scored
    for term in (term for term in terms if term.column in scored):
        if isinstance(term, Bonus) and pd.api.types.is_numeric_dtype(scored[term.column]):
            names.append(f"{'mean' if term.weight >= 0 else 'low_mean'}:{term.column}")
        elif isinstance(term, Diversity) and term.separator == "|":
            names.append(f"diversity:{term.column}")
        elif isinstance(term, Coverage) and term.separator == "|":
            names.append(f"group_coverage:{term.column}")
        elif isinstance(term, Calibration) and term.separator == "|" and term.target is None:
            names += [f"miscalibration:{term.column}"] * (term.column in candidates.holdout.items)
    return [Metric.named(name) for name in names]


def aim_of(name: str | None, terms: Iterable[Term], candidates: JudgedCandidates) -> Metric:
    """The metric of that name. By default it is that of the first term that has one, and else novelty fitness."""
    return Metric.named(name) if name is not None else [*of_terms(terms, candidates), NOVELTY_FITNESS][0]


def reported(asked: Iterable[Metric], lists: MarkedLists) -> list[Metric]:
    """The metrics that were asked for, then those that every study watches for harm."""
    scored = lists.candidates.scored
    groups = [
        f"group_coverage:{name}"
        for name in ("artist", "tags")
        if name in scored and scored[name].notna().any()
    ]
    watched = map(Metric.named, ["precision", "ndcg", "novelty_fitness", "new_share", *groups])
    return list(dict.fromkeys([*asked, *watched]))
