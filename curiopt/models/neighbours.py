"""Each item's nearest items by co-occurrence, without an items-by-items matrix."""

import numpy as np

from curiopt.data.ids import Codes
from curiopt.models.seen import Ints, Seen, Singles
from curiopt.models.top_n import EMPTY, Lists, heap_key, precedence_of, replace_least, unpack
from curiopt.progress import stage
from curiopt_solvers.jit import kernel

_ITEMS_PER_STEP = 2048


def nearest_items(seen: Seen, k: int, shrinkage: float) -> Lists:
    """For each item i, the k others with the highest N_ij / (sqrt(N_i * N_j) + shrinkage).

    N_ij is the number of users who have had both. Items that share no user are never neighbours. The work is
    the sum of the squares of the users' numbers of items.
    """
    count = len(seen.items)
    by_item = seen.ones.tocsc()
    item_starts, item_user = by_item.indptr.astype(np.int64), by_item.indices.astype(np.int32)
    root = np.sqrt(seen.popularity).astype(np.float32)
    precedence, heaps = precedence_of(seen), np.full((count, min(k, count)), EMPTY)
    shared, met = np.zeros(count, dtype=np.int32), np.zeros(count + 1, dtype=np.int32)
    with stage("Finding neighbours", count) as advance:
        for first in range(0, count, _ITEMS_PER_STEP):
            rows = heaps[first : first + _ITEMS_PER_STEP]
            pairs = (seen.starts, seen.item, item_starts, item_user)
            _offer_neighbours(first, *pairs, root, float(shrinkage), precedence, shared, met, rows)
            advance(len(rows))
    return unpack(heaps, seen)


@kernel
def _offer_neighbours(
    first: int,
    user_starts: Ints,
    user_item: Codes,
    item_starts: Ints,
    item_user: Codes,
    root: Singles,
    shrinkage: float,
    precedence: Ints,
    shared: Codes,
    met: Codes,
    heaps: Ints,
) -> None:
    """`shared` counts N_ij, and is all zeros between items. `met` lists where it is not."""
    for item in range(first, first + len(heaps)):
        count = 0
        for entry in range(item_starts[item], item_starts[item + 1]):
            user = item_user[entry]
            for pair in range(user_starts[user], user_starts[user + 1]):
                other = np.uint32(user_item[np.uint64(pair)])
                met[np.uint64(count)] = other
                count += shared[other] == 0
                shared[other] += 1
        heap = heaps[item - first]
        for place in range(count):
            other = np.uint32(met[place])
            similarity = np.float32(shared[other] / (root[item] * root[other] + shrinkage))
            shared[other] = 0
            key = heap_key(int(np.float32(similarity).view(np.int32)), precedence[other])
            if key > heap[0] and other != item:
                replace_least(heap, key)
