"""Rules on a sum over each list."""

from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass

import numpy as np

from curiopt import arguments
from curiopt.candidates import Candidates
from curiopt.candidates.constraints import Constraint
from curiopt.errors import InputError
from curiopt.rules.ranks import RankedRule
from curiopt_solvers.arrays import Floats, Ints


@dataclass(frozen=True, repr=False)
class Budget(RankedRule):
    """The list's total of `column` is at most `limit`.

    Parameters
    ----------
    column : str
    limit : float or str
        A number, or a column that holds one for each user.
    missing : float, optional
        What an empty cell counts as. Without it, one is an error.
    top : int, optional
        Count the first so many ranks.
    ranks : list of int, optional
        Count these ranks, from 1.
    priority : int, optional
        Lets the rule give way. Higher priorities are kept first.

    Examples
    --------
    >>> Budget("seconds", 45 * 60)
    Budget('seconds', 2700)
    """

    column: str
    limit: float | str
    _: KW_ONLY
    missing: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        arguments.column_name(self.column, "Budget: column")
        limit = arguments.or_column(arguments.number, self.limit, "Budget: limit")
        self._keep(limit=limit, missing=arguments.optional_number(self.missing, "Budget: missing"))

    @property
    def columns(self) -> tuple[str, ...]:
        return arguments.named_columns(self.column, self.limit)

    def depends_on_length(self, candidates: Candidates) -> bool:
        return bool(self.ranks)

    def constraints(self, candidates: Candidates, k: Ints) -> Iterator[Constraint]:
        yield _sum(
            self, candidates, k, candidates.numbers(self.column, self.missing), _limit(candidates, self.limit)
        )


@dataclass(frozen=True, repr=False)
class Linear(RankedRule):
    """A row of your own: the list's total of a column, or of a weighted sum of columns, lies in a range.

    Parameters
    ----------
    terms : str or mapping
        A column, or each column's weight.
    lower, upper : float or str, optional
        A number, or a column that holds one for each user. Give at least one.
    missing, top, ranks, priority : optional
        As in `Budget`.

    Examples
    --------
    >>> Linear({"price": 1, "cost": -1}, lower=20)
    Linear({'price': 1, 'cost': -1}, lower=20)
    """

    terms: str | Mapping[str, float]
    _: KW_ONLY
    lower: float | str | None = None
    upper: float | str | None = None
    missing: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        several = isinstance(self.terms, Mapping) and bool(self.terms)
        for column in self.terms if several else [self.terms]:
            arguments.column_name(column, "Linear: terms")
        if isinstance(self.terms, Mapping):
            self._keep(terms={c: arguments.number(w, f"Linear: terms[{c!r}]") for c, w in self.terms.items()})
        self._keep(
            lower=arguments.or_column(arguments.optional_number, self.lower, "Linear: lower"),
            upper=arguments.or_column(arguments.optional_number, self.upper, "Linear: upper"),
            missing=arguments.optional_number(self.missing, "Linear: missing"),
        )
        if self.lower is None and self.upper is None:
            raise InputError("Linear: give lower, upper or both.")
        if isinstance(self.lower, float) and isinstance(self.upper, float) and self.lower > self.upper:
            raise InputError(f"Linear: no number lies between lower={self.lower} and upper={self.upper}.")

    @property
    def columns(self) -> tuple[str, ...]:
        return arguments.named_columns(*self._weights(), self.lower, self.upper)

    def depends_on_length(self, candidates: Candidates) -> bool:
        return bool(self.ranks)

    def constraints(self, candidates: Candidates, k: Ints) -> Iterator[Constraint]:
        parts = [
            weight * candidates.numbers(column, self.missing) for column, weight in self._weights().items()
        ]
        for sign, limit in ((1, self.upper), (-1, self.lower)):
            if limit is not None:
                yield _sum(
                    self, candidates, k, sign * np.sum(parts, axis=0), sign * _limit(candidates, limit)
                )

    def _weights(self) -> Mapping[str, float]:
        return {self.terms: 1.0} if isinstance(self.terms, str) else self.terms


@dataclass(frozen=True, repr=False)
class NoveltyFloor(RankedRule):
    """The list's mean novelty is at least `mean`.

    Parameters
    ----------
    mean : float or str
        A number, or a column that holds one for each user.
    top : int, optional
        Count the first so many ranks.
    ranks : list of int, optional
        Count these ranks, from 1.
    priority : int, optional
        Lets the rule give way. Higher priorities are kept first.
    """

    mean: float | str

    def __post_init__(self) -> None:
        super().__post_init__()
        self._keep(mean=arguments.or_column(arguments.number, self.mean, "NoveltyFloor: mean"))

    @property
    def columns(self) -> tuple[str, ...]:
        return arguments.named_columns("novelty", self.mean)

    def constraints(self, candidates: Candidates, k: Ints) -> Iterator[Constraint]:
        yield _sum(
            self,
            candidates,
            k,
            -candidates.numbers("novelty", None),
            -np.multiply(_limit(candidates, self.mean), self.places_in(k)),
        )


@dataclass(frozen=True, repr=False)
class RelevanceFloor(RankedRule):
    """The list keeps at least `share` of the relevance of the plain top k, which no rule has shaped, at the same ranks.

    Parameters
    ----------
    share : float or str
        From 0 to 1, or a column that holds one for each user.
    top : int, optional
        Count the first so many ranks.
    ranks : list of int, optional
        Count these ranks, from 1.
    priority : int, optional
        Lets the rule give way. Higher priorities are kept first.
    """

    share: float | str

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.share, str):
            self._keep(share=arguments.number(self.share, "RelevanceFloor: share", 0, 1))

    @property
    def columns(self) -> tuple[str, ...]:
        return arguments.named_columns(self.share)

    def constraints(self, candidates: Candidates, k: Ints) -> Iterator[Constraint]:
        original = np.arange(len(candidates.item)) - candidates.each(candidates.offsets[:-1])
        on_top = original < candidates.each(k)
        if ranks := self.variants[0].ranks:
            on_top &= np.isin(original, ranks)
        best = candidates.totals(candidates.relevance * on_top)
        floors = np.minimum(candidates.per_user(self.share) * best, np.where(best < 0, best, np.inf))
        yield _sum(self, candidates, k, -candidates.relevance, -floors)


def _limit(candidates: Candidates, limit: float | str) -> float | Floats:
    return candidates.per_user(limit) if isinstance(limit, str) else limit


def _sum(
    rule: RankedRule, candidates: Candidates, k: Ints, coefficients: Floats, limits: float | Floats
) -> Constraint:
    """Where the rule may give way, its excess counts in items: over the user's mean magnitude."""
    units = None
    if rule.priority is not None:
        magnitudes = candidates.totals(np.abs(coefficients))
        units = np.divide(candidates.sizes, magnitudes, out=np.ones(len(k)), where=magnitudes > 0)
    if rule.ranks:  # Ranks past the list's end ask for nothing.
        limits = np.where(k < rule.ranks[0], np.inf, limits)
    return Constraint(limits, coefficients, None, None, rule.variants, units)
