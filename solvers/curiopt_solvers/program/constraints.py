"""What a program may hold besides its values, its budget and its count."""

import math
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import ArrayLike

from curiopt_solvers.errors import ProblemError
from curiopt_solvers.program.arrays import (
    Floats,
    Ints,
    finite_vector,
    integer_vector,
    real_number,
    whole_number,
)


class Kind(StrEnum):
    """What a solver can declare in its `supports`."""

    FIXED = "pins and bans"
    GROUP_CAPS = "group caps"
    OVERLAPPING_CAPS = "overlapping group caps"
    ROWS = "linear rows"
    ORDER = "rules on order"
    ALLOWANCES = "rules that give way"
    PENALTIES = "penalties"
    PAIRS = "a cost of pairs"
    RANKED_ROWS = "linear rows on some ranks"
    DISCOUNT = "a discount"


@dataclass(frozen=True, eq=False, init=False)
class Row:
    """The linear constraint ``lower <= coefficients @ y <= upper``.

    Parameters
    ----------
    coefficients : array_like
        One for each item.
    lower, upper : float, optional
        No limit by default.
    ranks : array_like of int, optional
        Only the items at these ranks count. They go from 1, and those beyond k hold no item.
    name : str, optional
        What errors and exported files call it.
    """

    coefficients: Floats
    _: KW_ONLY
    lower: float
    upper: float
    ranks: Ints | None
    name: str

    def __init__(
        self,
        coefficients: ArrayLike,
        *,
        lower: float = -math.inf,
        upper: float = math.inf,
        ranks: ArrayLike | None = None,
        name: str = "row",
    ) -> None:
        lower, upper = real_number(lower, f"{name}: lower"), real_number(upper, f"{name}: upper")
        if lower > upper or lower == math.inf or upper == -math.inf:
            raise ProblemError(f"{name}: no number lies between lower={lower} and upper={upper}.")
        vector = finite_vector(coefficients, f"{name}: coefficients")
        vars(self).update(coefficients=vector, lower=lower, upper=upper, ranks=_ranks(ranks, name), name=name)


@dataclass(frozen=True, eq=False, init=False)
class GroupCap:
    """At most `limit` of the items whose indices are `members`.

    Parameters
    ----------
    members : array_like of int
    limit : int
    name : str, optional
        What errors and exported files call it.
    """

    members: Ints
    limit: int
    _: KW_ONLY
    name: str

    def __init__(self, members: ArrayLike, limit: int, *, name: str = "group cap") -> None:
        indices = np.unique(integer_vector(members, f"{name}: members"))
        vars(self).update(members=indices, limit=whole_number(limit, f"{name}: limit"), name=name)

    def as_row(self, n: int) -> Row:
        """The same constraint over `n` items, as a linear row."""
        coefficients = np.zeros(n)
        coefficients[self.members] = 1.0
        return Row(coefficients, upper=self.limit, name=self.name)


@dataclass(frozen=True, eq=False, init=False)
class RankCap:
    """At most `limit` of the `members` at the given `ranks`, or in every `window` ranks in a row.

    "At least m of a group" in r ranks is a cap of ``r - m`` on all the other items.

    Parameters
    ----------
    members : array_like of int
    limit : int
        A negative one cannot be kept, and has a use only in an `Allowance`.
    ranks : array_like of int, optional
        Counted from 1. Those beyond k hold no item.
    window : int, optional
        A list that is shorter is one window. Give this or `ranks`.
    name : str, optional
        What errors and exported files call it.
    """

    members: Ints
    limit: int
    _: KW_ONLY
    ranks: Ints | None
    window: int | None
    name: str

    def __init__(
        self,
        members: ArrayLike,
        limit: int,
        *,
        ranks: ArrayLike | None = None,
        window: int | None = None,
        name: str = "rank cap",
    ) -> None:
        if (ranks is None) == (window is None):
            raise ProblemError(f"{name}: give ranks or a window, and not both.")
        vars(self).update(
            members=np.unique(integer_vector(members, f"{name}: members")),
            limit=whole_number(limit, f"{name}: limit", -(2**31)),
            ranks=_ranks(ranks, name),
            window=None if window is None else min(whole_number(window, f"{name}: window", 1), 2**31 - 1),
            name=name,
        )

    def rank_sets(self, k: int) -> list[Ints]:
        """Each set of ranks that is capped in a list of `k`, counted from 1."""
        if self.ranks is not None:
            return [self.ranks[self.ranks <= k]]
        width = min(self.window or k, k)
        return [np.arange(first, first + width) for first in range(1, k - width + 2)]


@dataclass(frozen=True, eq=False, init=False)
class Penalty:
    """A term of the objective: ``-weight * max(0, coefficients @ y - limit)``.

    Parameters
    ----------
    coefficients : array_like
        One for each item.
    limit : float
    weight : float
        At least 0.
    name : str, optional
        What errors and exported files call it.
    """

    coefficients: Floats
    limit: float
    weight: float
    _: KW_ONLY
    name: str

    def __init__(
        self, coefficients: ArrayLike, limit: float, weight: float, *, name: str = "penalty"
    ) -> None:
        limit, weight = finite_vector([limit, weight], f"{name}: [limit, weight]").tolist()
        if weight < 0:
            raise ProblemError(f"{name}: weight must be at least 0, not {weight}.")
        vector = finite_vector(coefficients, f"{name}: coefficients")
        vars(self).update(coefficients=vector, limit=limit, weight=weight, name=name)


@dataclass(frozen=True, eq=False, init=False)
class Allowance:
    """Constraints that may be broken, as long as their excesses add up to at most `limit`.

    Parameters
    ----------
    constraints : iterable of Row, GroupCap or RankCap
        The excess of a cap with a window is summed over the windows.
    limit : float
        At least 0.
    units : array_like, optional
        For each constraint, what one unit of its excess counts as. 1 by default.
    """

    constraints: tuple[Row | GroupCap | RankCap, ...]
    limit: float
    _: KW_ONLY
    units: Floats

    def __init__(
        self, constraints: Iterable[Row | GroupCap | RankCap], limit: float, *, units: ArrayLike | None = None
    ) -> None:
        listed = tuple(constraints)
        scales = np.ones(len(listed)) if units is None else finite_vector(units, "allowance: units")
        if not all(isinstance(constraint, Row | GroupCap | RankCap) for constraint in listed):
            raise ProblemError("an allowance must hold only Row, GroupCap and RankCap objects.")
        if real_number(limit, "allowance: limit") < 0 or len(scales) != len(listed) or (scales <= 0).any():
            raise ProblemError(
                "an allowance needs a limit of at least 0, and a positive unit for each constraint."
            )
        vars(self).update(constraints=listed, limit=float(limit), units=scales)


def _ranks(ranks: ArrayLike | None, name: str) -> Ints | None:
    listed = None if ranks is None else np.unique(integer_vector(ranks, f"{name}: ranks"))
    if listed is not None and not (len(listed) and listed[0] >= 1 and listed[-1] < 2**31):
        raise ProblemError(f"{name}: ranks must hold at least one rank, and they count from 1.")
    return listed
