"""Samplers of users, their positives, and negatives that are never positives, in constant time for each."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from curiopt._loops import pair_light_with_heavy
from curiopt.data.ids import Codes
from curiopt.models.seen import Floats, Ints, Seen

Words = NDArray[np.uint64]
AliasTable = NDArray[np.uint32]

_SMALL_FILTER_BITS = 1 << 27
_FILTER_BITS_PER_PAIR = 32


class Positives(NamedTuple):
    """Each draw visits a user, and takes `burst[user]` of their items with replacement."""

    visits: AliasTable
    burst: Ints
    starts: Ints
    item: Codes


class Negatives(NamedTuple):
    """Items in proportion to whole-number weights, leaving out a user's positives."""

    table: AliasTable
    weight_before_item: Ints
    weight_before_pair: Ints
    starts: Ints
    item: Codes
    # Bit (user * items + item) is set for every positive. Where that would be too large it wraps round,
    # and a set bit then only means that the user's row must be searched.
    bits: NDArray[np.uint8]
    wraps: bool

    @classmethod
    def of(cls, liked: Seen, weights: Floats) -> "Negatives":
        """A sampler of the items outside `liked`."""
        whole = np.maximum(np.rint(weights / weights.max() * 2.0**30), 1).astype(np.int64)
        cells = len(liked.users) * len(liked.items)
        wanted = min(cells, max(_SMALL_FILTER_BITS, _FILTER_BITS_PER_PAIR * len(liked)))
        size = max(8, 1 << (wanted - 1).bit_length())
        bits = np.zeros(size // 8, dtype=np.uint8)
        cell = (liked.user.astype(np.int64) * len(liked.items) + liked.item) & (size - 1)
        np.bitwise_or.at(bits, cell >> 3, (1 << (cell & 7)).astype(np.uint8))
        before_item, before_pair = _sums_before(whole), _sums_before(whole[liked.item])
        table = alias_table(whole.astype(np.float64))
        return cls(table, before_item, before_pair, liked.starts, liked.item, bits, size < cells)

    def mean_weight(self) -> Floats:
        """The mean weight of each user's negatives; 0 for a user who has none."""
        count = len(self.table) - np.diff(self.starts)
        weight = self.weight_before_item[-1] - np.diff(self.weight_before_pair[self.starts])
        return np.asarray(weight / np.maximum(count, 1))


def generator_state(rng: np.random.Generator) -> Words:
    """The state of a loop's own random stream, which drawing advances."""
    return rng.integers(0, 2**64, size=1, dtype=np.uint64)


def alias_table(weights: Floats) -> AliasTable:
    """Walker's table over the positive weights: rows of (chance in 2**32, outcome, outcome otherwise)."""
    outcomes = np.flatnonzero(weights > 0)
    mass = weights[outcomes] * (len(outcomes) / weights.sum())
    order = np.argsort(mass, kind="stable")
    table = np.repeat(outcomes[order, None], 3, axis=1).astype(np.uint32)
    pair_light_with_heavy(mass[order], table)
    return table


def _sums_before(values: Ints) -> Ints:
    return np.concatenate([[0], np.cumsum(values)])
