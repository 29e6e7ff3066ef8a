"""Rules on a sum over each list."""

from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from curiopt.candidates import Candidates
from curiopt.candidates.constraints import Constraint
from curiopt.data import arguments
from curiopt.errors import InputError
from curiopt.rules import pages
from curiopt.rules.ranks import RankedRule
from curiopt_solvers.program.arrays import Floats, Ints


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
    count_shown : bool, default False
        Count the pages before this one too.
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
    count_shown: bool = False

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
        limits = _limit(candidates, self.limit)
        if (shown := self.earlier(candidates)) is not None:
            spent = shown.columns.numbers(self.column)
            if (empty := np.isnan(spent)).any():
                if self.missing is None:
                    item = shown.items[empty.argmax()]
                    raise InputError(
                        f"shown item {item} has no {self.column}. Fill it in, or give missing=NUMBER."
                    )
                spent[empty] = self.missing
            limits = pages.left_of(limits, shown, spent)
        yield _sum(self, candidates, k, candidates.numbers(self.column, self.missing), limits)


@dataclass(frozen=True, repr=False, kw_only=True)
class _Range(RankedRule):
    """A sum that lies between two limits."""

    lower: float | str | None = None
    upper: float | str | None = None
    missing: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        kind = type(self).__name__
        self._keep(
            lower=arguments.or_column(arguments.optional_number, self.lower, f"{kind}: lower"),
            upper=arguments.or_column(arguments.optional_number, self.upper, f"{kind}: upper"),
            missing=arguments.optional_number(self.missing, f"{kind}: missing"),
        )
        if self.lower is None and self.upper is None:
            raise InputError(f"{kind}: give lower, upper or both.")
        if isinstance(self.lower, float) and isinstance(self.upper, float) and self.lower > self.upper:
            raise InputError(f"{kind}: no number lies between lower={self.lower} and upper={self.upper}.")

    def _sides(self, candidates: Candidates, k: Ints, values: Floats, times: Any = 1) -> Iterator[Constraint]:
        if self.upper is not None:
            yield _sum(self, candidates, k, values, _limit(candidates, self.upper) * times)
        if self.lower is not None:
            yield _sum(self, candidates, k, -values, -_limit(candidates, self.lower) * times)


@dataclass(frozen=True, repr=False)
class Mean(_Range):
    """The list's mean of `column` lies in a range, whatever its length.

    Parameters
    ----------
    column : str
    lower, upper : float or str, optional
        A number, or a column that holds one for each user. Give at least one.
    missing, top, ranks, priority : optional
        As in `Budget`. The violation is that of the total.

    Examples
    --------
    >>> Mean("price", lower=2.5, upper=3.5)
    Mean('price', lower=2.5, upper=3.5)
    """

    column: str

    def __post_init__(self) -> None:
        super().__post_init__()
        arguments.column_name(self.column, "Mean: column")

    @property
    def columns(self) -> tuple[str, ...]:
        return arguments.named_columns(self.column, self.lower, self.upper)

    def constraints(self, candidates: Candidates, k: Ints) -> Iterator[Constraint]:
        return self._sides(candidates, k, candidates.numbers(self.column, self.missing), self.places_in(k))


@dataclass(frozen=True, repr=False)
class Linear(_Range):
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

    def __post_init__(self) -> None:
        super().__post_init__()
        several = isinstance(self.terms, Mapping) and bool(self.terms)
        for column in self.terms if several else [self.terms]:
            arguments.column_name(column, "Linear: terms")
        if isinstance(self.terms, Mapping):
            self._keep(terms={c: arguments.number(w, f"Linear: terms[{c!r}]") for c, w in self.terms.items()})

    @property
    def columns(self) -> tuple[str, ...]:
        return arguments.named_columns(*self._weights(), self.lower, self.upper)

    def depends_on_length(self, candidates: Candidates) -> bool:
        return bool(self.ranks)

    def constraints(self, candidates: Candidates, k: Ints) -> Iterator[Constraint]:
        parts = [
            weight * candidates.numbers(column, self.missing) for column, weight in self._weights().items()
        ]
        return self._sides(candidates, k, np.sum(parts, axis=0))

    def _weights(self) -> Mapping[str, float]:
        return {self.terms: 1.0} if isinstance(self.terms, str) else self.terms


@dataclass(frozen=True, repr=False)
class NoveltyFloor(RankedRule):
    """The list's mean novelty is at least `mean`.

    Parameters
    ----------
    mean : float or str
        A number, or a column that holds one for each user.
    top, ranks, priority : optional
        As in `Budget`.
    """

    mean: float | str

    def __post_init__(self) -> None:
        super().__post_init__()
        self._keep(mean=arguments.or_column(arguments.number, self.mean, "NoveltyFloor: mean"))

    @property
    def columns(self) -> tuple[str, ...]:
        return arguments.named_columns("novelty", self.mean)

    def constraints(self, candidates: Candidates, k: Ints) -> Iterator[Constraint]:
        floors = np.multiply(_limit(candidates, self.mean), self.places_in(k))
        yield _sum(self, candidates, k, -candidates.numbers("novelty", None), -floors)


@dataclass(frozen=True, repr=False)
class RelevanceFloor(RankedRule):
    """The list keeps at least `share` of the relevance that the plain top k has at the same ranks.

    Parameters
    ----------
    share : float or str
        From 0 to 1, or a column that holds one for each user.
    top, ranks, priority : optional
        As in `Budget`.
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
