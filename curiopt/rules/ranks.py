"""The ranks in which a rule counts: all, the `top` ones, some `ranks`, or every `window` of them in a row."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from curiopt.candidates import Candidates
from curiopt.candidates.constraints import Variant
from curiopt.candidates.shown import Shown
from curiopt.data import arguments
from curiopt.data.caching import cached
from curiopt.errors import InputError
from curiopt.rules.base import ListRule
from curiopt_solvers.program.arrays import Ints

# The search for an order takes time and memory in proportion to the square of the length.
MOST_ORDERED = 1000


@dataclass(frozen=True, repr=False)
class RankedRule(ListRule):
    """A rule that can be kept to some of the ranks."""

    top: int | None = field(default=None, kw_only=True)
    ranks: Any = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        kind = type(self).__name__
        given = [name for name in ("window", "top", "ranks") if getattr(self, name, None) is not None]
        if not isinstance(count_shown := getattr(self, "count_shown", False), bool):
            raise InputError(f"{kind}: count_shown is {count_shown!r}. Give true or false.")
        if len(both := given + ["count_shown"] * count_shown) > 1:
            raise InputError(f"{kind}: {both[0]} and {both[1]} are both given. Give one, in a rule each.")
        if self.ranks is not None:
            listed = (
                self.ranks
                if isinstance(self.ranks, Iterable) and not isinstance(self.ranks, str)
                else [self.ranks]
            )
            self._keep(ranks=tuple(sorted({arguments.count(rank, f"{kind}: a rank", 1) for rank in listed})))
            if not self.ranks:
                raise InputError(f"{kind}: ranks is empty. Give at least one, counting from 1.")
        elif given:
            self._keep(**{given[0]: arguments.count(getattr(self, given[0]), f"{kind}: {given[0]}", 1)})

    def check_length(self, k: int) -> None:
        if self.places < math.inf:
            check_ranks(self, self.ranks[-1] if self.ranks else 0, k)

    @cached
    def places(self) -> float:
        """How many ranks one row covers in a long list."""
        return getattr(self, "window", None) or self.top or (len(self.ranks) if self.ranks else math.inf)

    @cached
    def variants(self) -> tuple[Variant, ...]:
        """The row that each group gets."""
        ranks = [rank - 1 for rank in self.ranks] if self.ranks else range(min(self.top or 0, MOST_ORDERED))
        return (Variant(ranks=tuple(ranks), window=getattr(self, "window", None) or 0),)

    @cached
    def reach(self) -> list[tuple[int, str]]:
        """Each column that it reads of shown items, after the distance from which they no longer count."""
        distance = arguments.MOST if getattr(self, "count_shown", False) else getattr(self, "window", None)
        columns = getattr(self, "column", ()) if distance else ()
        return [(distance or 0, column) for column in ((columns,) if isinstance(columns, str) else columns)]

    def earlier(self, candidates: Candidates) -> Shown | None:
        """The shown items that count, if the rule looks back and there are pages before."""
        shown = None
        for distance, column in self.reach:
            shown = candidates.shown and candidates.shown.within(distance, column)
        return shown

    def places_in(self, k: Ints) -> Ints:
        """How many ranks one row covers in each of these lists."""
        if self.ranks:
            return np.searchsorted(self.ranks, k, "right")
        return k if self.places == math.inf else np.minimum(k, int(self.places))


@dataclass(frozen=True, repr=False)
class CountRule(RankedRule):
    """A rule on a count, which can also hold in every window."""

    window: int | None = field(default=None, kw_only=True)

    def depends_on_length(self, candidates: Candidates) -> bool:
        return bool(self.window) and candidates.shown is not None


def check_ranks(rule: ListRule, last: int, k: int) -> None:
    """Refuse a rule on order whose `last` rank lies beyond the list, or whose list is too long to search."""
    if last > k:
        raise InputError(f"{rule.name} names rank {last}, but k is {k}. Lower the rank, or raise k.")
    if k > MOST_ORDERED:
        raise InputError(
            f"{rule.name} is a rule on order, which takes a k of up to {MOST_ORDERED:,}, not {k:,}."
        )
