"""A limit on how far reranking may move an item down."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from curiopt.candidates import Candidates
from curiopt.candidates.constraints import Constraint, Groups, Variant
from curiopt.data import arguments
from curiopt.rules.base import ListRule
from curiopt.rules.ranks import check_ranks
from curiopt_solvers.program.arrays import Ints


@dataclass(frozen=True, repr=False)
class MaxDrop(ListRule):
    """An item of original rank r is listed by rank ``r + places``, wherever the list is that long.

    The original rank is by score, among the candidates that are neither masked nor shown. A banned item is exempt.

    Parameters
    ----------
    places : int
    priority : int, optional
        Lets the rule give way. Its violation is the number of items that drop further.

    Examples
    --------
    >>> MaxDrop(5)
    MaxDrop(5)
    """

    places: int

    def __post_init__(self) -> None:
        super().__post_init__()
        self._keep(places=arguments.count(self.places, "MaxDrop: places"))

    def check_length(self, k: int) -> None:
        check_ranks(self, 0, k)

    def constraints(self, candidates: Candidates, k: Ints) -> Iterator[Constraint]:
        # Each item that is held up is a group of its own, whose number is its original rank from 0.
        original = np.arange(len(candidates.item)) - candidates.each(candidates.offsets[:-1])
        held = original + self.places < candidates.each(k)
        held = held if candidates.barred is None else held & ~candidates.barred
        ends = held.cumsum()
        groups = Groups(np.column_stack((ends - held, ends)), original[held].astype(np.int32))
        variants = _variants(self.places, int(k.max(initial=0)))
        yield Constraint(-1.0, np.full(len(groups.numbers), -1.0), groups, variants=variants)


@lru_cache(maxsize=64)
def _variants(places: int, k: int) -> tuple[Variant, ...]:
    return tuple(Variant(ranks=tuple(range(rank + places + 1)), group=rank) for rank in range(k - places))
