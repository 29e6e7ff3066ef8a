"""The kernels that put candidates and lists in an order that no order of the input rows can change."""

import numpy as np
from numpy.typing import NDArray

from curiopt.data.ids import Codes
from curiopt_solvers.arrays import Bools, Flags, Floats, Ints
from curiopt_solvers.jit import kernel, step, wide

_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)


@step
def _after(a: int, b: int, key: Floats, item: Codes, last: Floats) -> bool:
    """Whether row a goes after row b: by falling key, then by item and `last`, or by row if there is no item."""
    if key[a] != key[b]:
        return bool(key[a] < key[b])
    if len(item) == 0:
        return a > b
    return bool(item[a] > item[b] or (item[a] == item[b] and last[a] > last[b]))


@step
def _sort(rows: Ints, start: int, stop: int, key: Floats, item: Codes, last: Floats) -> None:
    """Shell's sort, which needs no memory and is quick on the short, nearly sorted runs that are usual."""
    gap = stop - start
    while gap > 1:
        gap = gap * 5 // 11 if gap > 100 else 7 if gap > 30 else 1
        for position in range(start + gap, stop):
            row = rows[position]
            while position - gap >= start and _after(rows[position - gap], row, key, item, last):
                rows[position] = rows[position - gap]
                position -= gap
            rows[position] = row


@kernel
def arrange(
    user: Codes, item: Codes, users: int, items: int, score: Floats, novelty: Floats
) -> tuple[Ints, Ints, Floats]:
    """Each user's rows by falling score and then item, with only the best row of each item.

    Returns the rows, the users' offsets into them, and the scores scaled to [0, 1] within each user.
    """
    ends, holder = np.empty(users + 1, np.int64), np.empty(items, np.int64)
    rows, offsets, relevance = (
        np.empty(len(user), np.int64),
        np.empty(users + 1, np.int64),
        np.empty(len(user)),
    )
    for code in range(users + 1):
        ends[code] = 0
    for code in range(items):
        holder[code] = -1
    for code in user:
        ends[code + 1] += 1
    for code in range(users):
        ends[code + 1] += ends[code]
    for row in range(len(user)):
        rows[ends[user[row]]] = row
        ends[user[row]] += 1
    kept = start = offsets[0] = 0
    for code in range(users):
        _sort(rows, start, ends[code], score, item, novelty)
        for position in range(start, ends[code]):
            if holder[item[rows[position]]] != code:
                holder[item[rows[position]]] = code
                rows[kept] = rows[position]
                kept += 1
        start, offsets[code + 1] = ends[code], kept
        # Halves, so that no difference of two finite scores overflows.
        high, low = 0.5 * score[rows[offsets[code]]], 0.5 * score[rows[kept - 1]]
        for position in range(offsets[code], kept):
            relevance[position] = (0.5 * score[rows[position]] - low) / (high - low) if high > low else 1.0
    return rows[:kept], offsets, relevance[:kept]


@step
def _slot(table: Ints, mask: int, values: Floats, weights: Floats, position: int) -> int:
    """Where the hash table keeps the items with this one's value and weight. An empty slot holds -1."""
    value, weight = values[position], weights[position]
    bits = np.float64(value + 0.7853981633974483 * weight + 0.0).view(np.uint64)
    slot = wide((bits * _SCRAMBLE) >> np.uint64(40)) & mask
    while table[slot] >= 0 and (values[table[slot]] != value or weights[table[slot]] != weight):
        slot = (slot + 1) & mask
    return int(slot)


@kernel
def prefer_earlier(
    values: Floats, weights: Floats, offsets: Ints, groups: NDArray[np.int32], limits: NDArray[np.int32],
    fixed: Flags, chosen: Bools, n: int,
) -> None:  # fmt: skip
    """Exchange chosen items for earlier ones of equal value and weight, where pins, bans and caps allow.

    `n` is the most items of any user. The chosen items that are alike form a chain, from the last.
    """
    table, earlier, used = np.empty(8 * n + 8, np.int64), np.empty(n, np.int64), np.empty(n + 1, np.int64)
    for user in range(len(offsets) - 1):
        start, stop, count, last, mask = offsets[user], offsets[user + 1], 0, 0, 7
        for position in range(start, stop):
            count += chosen[position]
        while mask < 4 * count:
            mask = 2 * mask + 1
        for slot in range(mask + 1):
            table[slot] = -1
        for slot in range(stop - start + 1 if len(groups) else 0):
            used[slot] = 0
        for position in range(start, stop):
            if chosen[position]:
                if len(groups):
                    used[groups[position] + 1] += 1
                if not (len(fixed) and fixed[position]):
                    slot = _slot(table, mask, values, weights, position)
                    earlier[position - start], table[slot], last = table[slot], position, position
        for position in range(start, last):
            if chosen[position] or (len(fixed) and fixed[position]):
                continue
            slot = _slot(table, mask, values, weights, position)
            rival = table[slot]
            full = (
                len(groups) > 0 and groups[position] >= 0 and used[groups[position] + 1] >= limits[position]
            )
            while rival > position and (not chosen[rival] or (full and groups[rival] != groups[position])):
                rival = earlier[rival - start]
            if rival > position:
                chosen[rival], chosen[position] = False, True
                if len(groups):
                    used[groups[rival] + 1] -= 1
                    used[groups[position] + 1] += 1
                if rival == table[slot] and earlier[rival - start] >= 0:
                    table[slot] = earlier[rival - start]


@kernel
def ranked(values: Floats, offsets: Ints, chosen: Bools, no_items: Codes) -> tuple[Ints, Ints]:
    """The chosen positions, each user's by falling value and then by position, and the users' offsets."""
    count = 0
    for position in range(len(chosen)):
        count += chosen[position]
    positions, starts = np.empty(count + 1, np.int64), np.empty(len(offsets), np.int64)
    count = starts[0] = 0
    for user in range(len(offsets) - 1):
        for position in range(offsets[user], offsets[user + 1]):
            positions[count] = position
            count += chosen[position]
        starts[user + 1] = count
        _sort(positions, starts[user], count, values, no_items, values)
    return positions[:count], starts
