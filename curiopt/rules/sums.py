"""Rules on a sum over each list."""

import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from curiopt.errors import InputError
from curiopt.rules import arguments, columns
from curiopt.rules.base import ListRule
from curiopt.rules.constraints import Constraint, Sums
from curiopt.rules.offers import Offers
from curiopt_solvers.arrays import Floats, Ints


@dataclass(frozen=True, repr=False)
class Budget(ListRule):
    """The list's total of `column` is at most `limit`. An empty cell is an error, or counts as `missing`.

    >>> Budget("seconds", 45 * 60)
    Budget('seconds', 2700)
    """

    column: str
    limit: float
    _: KW_ONLY
    missing: float | None = None

    def __post_init__(self) -> None:
        arguments.column_name(self.column, "Budget: column")
        self._keep(limit=arguments.number(self.limit, "Budget: limit"), **_optional(self, "missing"))

    def _demands_items(self, user: str) -> bool:
        return self.limit < 0

    def _compile(self, offers: Offers, k: Ints) -> list[Constraint]:
        return _sums(self, offers, _numbers(self, offers, self.column, self.missing), None, self.limit)


@dataclass(frozen=True, repr=False)
class Linear(ListRule):
    """A row of your own: the list's total of a column, or of a weighted sum of columns, lies in a range.

    >>> Linear({"price": 1, "cost": -1}, lower=20)
    Linear({'price': 1, 'cost': -1}, lower=20)
    """

    terms: str | Mapping[str, float]
    _: KW_ONLY
    lower: float | None = None
    upper: float | None = None
    missing: float | None = None

    def __post_init__(self) -> None:
        several = isinstance(self.terms, Mapping) and bool(self.terms)
        for column in self.terms if several else [self.terms]:
            arguments.column_name(column, "Linear: terms")
        if isinstance(self.terms, Mapping):
            self._keep(terms={c: arguments.number(w, f"Linear: terms[{c!r}]") for c, w in self.terms.items()})
        self._keep(**_optional(self, "lower", "upper", "missing"))
        if self.lower is None and self.upper is None:
            raise InputError("Linear: give lower, upper or both.")
        if self.lower is not None and self.upper is not None and self.lower > self.upper:
            raise InputError(f"Linear: no number lies between lower={self.lower} and upper={self.upper}.")

    def _demands_items(self, user: str) -> bool:
        return not (self.lower or 0) <= 0 <= (self.upper or 0)

    def _compile(self, offers: Offers, k: Ints) -> list[Constraint]:
        terms = {self.terms: 1.0} if isinstance(self.terms, str) else self.terms
        parts = [weight * _numbers(self, offers, column, self.missing) for column, weight in terms.items()]
        return _sums(self, offers, np.sum(parts, axis=0), self.lower, self.upper)


@dataclass(frozen=True, repr=False)
class NoveltyFloor(ListRule):
    """The list's mean novelty is at least `mean`."""

    mean: float

    def __post_init__(self) -> None:
        self._keep(mean=arguments.number(self.mean, "NoveltyFloor: mean"))

    def _compile(self, offers: Offers, k: Ints) -> list[Constraint]:
        return _sums(self, offers, offers.novelty, self.mean * k, None)


@dataclass(frozen=True, repr=False)
class RelevanceFloor(ListRule):
    """The list keeps at least `share` of the relevance of the plain top k, which no rule has shaped.

    Relevance is the score, scaled to [0, 1] within each user's candidates.
    """

    share: float

    def __post_init__(self) -> None:
        self._keep(share=arguments.number(self.share, "RelevanceFloor: share", 0, 1))

    def _compile(self, offers: Offers, k: Ints) -> list[Constraint]:
        on_top = np.arange(len(offers.item)) < offers.each(offers.offsets[:-1] + k)
        floor = self.share * offers.totals(offers.relevance * on_top)
        return _sums(self, offers, offers.relevance, floor, None)


def _optional(rule: ListRule, *names: str) -> dict[str, float]:
    given = {name: value for name in names if (value := getattr(rule, name)) is not None}
    return {name: arguments.number(value, f"{type(rule).__name__}: {name}") for name, value in given.items()}


def _numbers(rule: ListRule, offers: Offers, column: str, missing: float | None) -> Floats:
    values: Floats = offers.read(rule.name, column, columns.numbers)
    if (empty := np.isnan(values)).any():
        if missing is None:
            item = offers.items.ids[offers.item[empty.argmax()]]
            raise InputError(f"{rule.name}: item {item} has no {column}. Fill it in, or give missing=NUMBER.")
        values[empty] = missing
    return values


def _sums(rule: ListRule, offers: Offers, coefficients: Floats, lower: Any, upper: Any) -> list[Constraint]:
    zeros = np.zeros(len(offers.users))
    limits = zeros + (-math.inf if lower is None else lower), zeros + (math.inf if upper is None else upper)
    return [Sums(rule.name, offers.offsets, coefficients, *limits)]
