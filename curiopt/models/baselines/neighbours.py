"""Each item's nearest items by co-occurrence, without an items-by-items matrix."""

import numpy as np
from scipy import sparse

from curiopt._loops import offer_neighbours
from curiopt.data.log import Log
from curiopt.data.progress import stage
from curiopt.models.seen import Seen, pair_times
from curiopt.models.top_n import EMPTY, Lists, pattern_of, precedence_of, unpack

MOST_NEIGHBOURS = 10_000
_ITEMS_PER_STEP = 2048


def cut_histories(log: Log, seen: Seen, longest: int | None) -> sparse.csr_array:
    """A row of items for each user or, where they have over `longest`, for each of their equal runs.

    A user's items are cut in the order in which they first had them, and otherwise by id.
    """
    sizes = np.diff(seen.starts)
    if longest is None or sizes.max() <= longest:
        return seen.ones
    first = pair_times(log, seen)[0]
    item, starts = seen.item.copy(), [seen.starts]
    for user in np.flatnonzero(sizes > longest):
        own, runs = slice(*seen.starts[user : user + 2]), -(-sizes[user] // longest)
        item[own] = item[own][np.argsort(first[own], kind="stable")]
        starts.append(own.start + sizes[user] * np.arange(1, runs) // runs)
    bounds = np.sort(np.concatenate(starts))
    return sparse.csr_array((seen.ones.data, item, bounds), shape=(len(bounds) - 1, len(seen.items)))


def nearest_items(seen: Seen, histories: sparse.csr_array, k: int, shrinkage: float) -> Lists:
    """For each item i, the k others with the highest N_ij / (sqrt(N_i * N_j) + shrinkage).

    N_ij is the number of rows of `histories` that hold both. Items that share none are never neighbours. The
    work is the sum of the squares of the rows' lengths.
    """
    count, precedence = len(seen.items), precedence_of(seen)
    # Items are numbered by their precedence in a tie, which keeps the popular ones together in the cache.
    starts, items = histories.indptr.astype(np.int64), precedence.astype(np.int32)[histories.indices]
    by_item = sparse.csr_array((np.ones(len(items), dtype=bool), items, starts), histories.shape).tocsc()
    root = np.sqrt(seen.popularity[seen.by_popularity[::-1]]).astype(np.float32)
    graph = (starts, items), pattern_of(by_item), root
    heaps = np.full((count, min(k, count)), EMPTY)
    with stage("Finding neighbours", count) as advance:
        for first in range(0, count, _ITEMS_PER_STEP):
            rows = heaps[first : first + _ITEMS_PER_STEP]
            offer_neighbours(*graph, shrinkage, first, rows)
            advance(len(rows))
    return unpack(heaps[precedence], seen)
