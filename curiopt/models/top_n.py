"""Each user's n best items, from a block of dense or sparse scores.

A score and its item's place in the order of popularity are packed into one integer, so that a plain heap of
integers ranks by score, then popularity, then id.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from curiopt._loops import offer_entries, offer_rows
from curiopt.data.ids import Codes
from curiopt.models.seen import Ints, Seen, Singles

BLOCK_CELLS = 1 << 23
EMPTY = np.iinfo(np.int64).min


class Lists(NamedTuple):
    """A row for each user, best first. Where a user has too few items, the last scores are -inf."""

    items: Ints
    scores: Singles


def blocks(rows: int, width: int) -> Iterator[slice]:
    """Cut `rows` into runs that hold at most BLOCK_CELLS cells, or one row."""
    step = max(1, BLOCK_CELLS // max(1, width))
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def best_of_dense(scores: Singles, seen: Seen, n: int) -> Lists:
    """The n best of each row of `scores`, where -inf bars an item."""
    heaps = np.full((len(scores), n), EMPTY)
    offer_rows(scores, precedence_of(seen), heaps)
    return unpack(heaps, seen)


def best_of_sparse(
    scores: sparse.csr_array, others: Singles, barred: sparse.csr_array, seen: Seen, n: int
) -> Lists:
    """The n best of each row, without the items in that row of `barred`.

    An item with no entry in a row scores `others[item]`, which must not rise along `seen.by_popularity`.
    """
    heaps = np.full((scores.shape[0], n), EMPTY)
    entries, values = pattern_of(scores), scores.data.astype(np.float32, copy=False)
    offer_entries(entries, values, others, pattern_of(barred), seen.by_popularity, precedence_of(seen), heaps)
    return unpack(heaps, seen)


def ranked(lists: Lists, seen: Seen, n: int) -> Lists:
    """The n best of each row of `lists`, whose scores have changed."""
    order = np.lexsort((-precedence_of(seen)[lists.items], -lists.scores), axis=1)[:, :n]
    return Lists(np.take_along_axis(lists.items, order, 1), np.take_along_axis(lists.scores, order, 1))


def without(lists: Lists, barred: Codes, n: int) -> Lists:
    """The first n of each row that are not `barred`."""
    if not len(barred):
        return lists
    dropped = np.isin(lists.items, barred)
    order = np.argsort(dropped, axis=1, kind="stable")[:, :n]
    scores = np.where(dropped, np.float32(-np.inf), lists.scores)
    return Lists(np.take_along_axis(lists.items, order, 1), np.take_along_axis(scores, order, 1))


def pattern_of(matrix: sparse.csr_array | sparse.csc_array) -> tuple[Ints, Codes]:
    """Where a sparse matrix has entries, in the types that the loops read."""
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False)


def precedence_of(seen: Seen) -> Ints:
    """A number for each item that is higher for the one that wins a tie."""
    precedence = np.empty(len(seen.items), dtype=np.int64)
    precedence[seen.by_popularity[::-1]] = np.arange(len(seen.items))
    return precedence


def unpack(heaps: Ints, seen: Seen) -> Lists:
    """Each heap's items and scores, best first."""
    keys = np.sort(heaps, axis=1)[:, ::-1]
    signed = keys >> 32
    scores = np.copysign(np.abs(signed).astype(np.int32).view(np.float32), signed, dtype=np.float32)
    scores[keys == EMPTY] = -np.inf
    return Lists(seen.by_popularity[::-1][keys & 0xFFFFFFFF], scores)
