"""What each user remembers after their last event, laid out so that scoring never reads their history.

A user has a small hash table from key to plays and last time. Under a window that moves with time, each key
also has a trace, the times of its plays, from which those that have left the window are discounted.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from curiopt.curiosity.novelty import ITEM, WIDTH, Floats, Integers, Keys, novelty_terms
from curiopt.curiosity.wundt import curiousness_at
from curiopt.data.ids import Codes
from curiopt.data.times import Times
from curiopt_solvers.jit import kernel, kernel_with

Slots = NDArray[Any]
SLOT = np.dtype([("key", np.int32), ("plays", np.int32), ("last", np.int64)], align=True)
VACANT = -1

# The rows of the scores.
NOVELTY, CURIOUSNESS, FREQUENCY, RECENCY, DISSIMILARITY = range(5)


@kernel_with(forceinline=True)
def _home(low: int, high: int, key: int) -> int:
    return low + ((((key * 2654435769) & 0xFFFFFFFF) * (high - low)) >> 32)


@kernel_with(forceinline=True)
def _find(slots: Slots, low: int, high: int, key: int) -> int:
    """The slot that holds `key`, or the vacant one where it belongs. Every table has a vacancy."""
    slot = _home(low, high, key)
    while slots[slot].key != key and slots[slot].key != VACANT:
        slot = slot + 1 if slot + 1 < high else low
    return slot


def most_slots(events: Integers, key_count: int) -> int:
    """Room enough for the tables of users with so many events each."""
    return int((np.minimum(events * WIDTH, key_count) * 3 // 2 + 1).sum())


@kernel
def remember(
    offsets: Integers,
    item: Codes,
    time: Times,
    cutoff: Times,
    keys: Keys,
    plays: Integers,
    slots: Slots,
    tables: Integers,
) -> None:
    """Build each user's table in `slots[tables[user]:tables[user + 1]]`.

    Only plays from `cutoff[user]` on are counted, but every key ever met has a slot, which tells that an item
    was seen. `plays` is scratch, as in `replay`.
    """
    met = np.empty(min(len(item) * WIDTH, len(plays)), np.int64)
    for user in range(len(offsets) - 1):
        distinct = 0
        for event in range(offsets[user], offsets[user + 1]):
            for place in range(WIDTH):
                key = keys[item[event], place]
                if key >= 0:
                    # The scratch count is one too high, so that 0 can mean "not met".
                    if plays[key, 0] == 0:
                        plays[key, 0] = 1
                        met[distinct] = key
                        distinct += 1
                    plays[key, 0] += time[event] >= cutoff[user]
                    plays[key, 1] = time[event]
        low = tables[user]
        high = tables[user + 1] = low + distinct * 3 // 2 + 1
        for slot in range(low, high):
            slots[slot].key = VACANT
            slots[slot].plays = slots[slot].last = 0
        for position in range(distinct):
            found = met[position]
            entry = slots[_find(slots, low, high, found)]
            entry.key = found
            entry.plays = plays[found, 0] - 1
            entry.last = plays[found, 1]
            plays[found, 0] = 0


@kernel
def trace(
    offsets: Integers,
    item: Codes,
    time: Times,
    cutoff: Times,
    keys: Keys,
    slots: Slots,
    tables: Integers,
    ends: Integers,
    traces: Times,
) -> None:
    """Write each slot's trace, moving its entry in `ends` from where the trace starts to where it ends."""
    for user in range(len(offsets) - 1):
        for event in range(offsets[user], offsets[user + 1]):
            for place in range(WIDTH):
                key = keys[item[event], place]
                if key >= 0 and time[event] >= cutoff[user]:
                    slot = _find(slots, tables[user], tables[user + 1], np.int64(key))  # type: ignore[arg-type]
                    traces[ends[slot]] = time[event]
                    ends[slot] += 1


@kernel_with(forceinline=True)
def _plays_since(traces: Times, end: int, plays: int, cutoff: int) -> int:
    low, high = end - plays, end
    while low < high:
        middle = (low + high) >> 1
        if traces[middle] < cutoff:
            low = middle + 1
        else:
            high = middle
    return end - low


@kernel
def score_user(
    slots: Slots,
    low: int,
    high: int,
    ends: Integers,
    traces: Times,
    keys: Keys,
    rates: Floats,
    at: int,
    cutoff: int,
    alpha: float,
    beta: float,
    items: Codes,
    first: int,
    stop: int,
    scores: Floats,
    seen: NDArray[np.bool_],
) -> None:
    """Score `items[first:stop]` for the user whose table is `slots[low:high]`. An item of -1 is unknown."""
    counts = np.empty(WIDTH, np.int64)
    ages = np.empty(WIDTH, np.int64)
    # A request's memory is seldom in the cache. Reading it first, with no branch in the way, overlaps the waits.
    for row in range(first, stop if len(keys) else first):
        scores[NOVELTY, row] = keys[max(items[row], 0), ITEM] + keys[max(items[row], 0), WIDTH - 1]
    for row in range(first, stop if len(keys) else first):
        touched = 0
        for place in range(WIDTH):
            touched += slots[np.uint64(_home(low, high, keys[max(items[row], 0), place]))].key
        scores[NOVELTY, row] = touched
    for row in range(first, stop):
        item = items[row]
        seen[row] = False
        for place in range(WIDTH):
            key = keys[item, place] if item >= 0 else -1
            counts[place] = 0 if key >= 0 or place == ITEM else -1
            if key < 0:
                continue
            slot = _find(slots, low, high, key)
            if slots[slot].key == key:
                seen[row] |= place == ITEM
                ages[place] = at - slots[slot].last
                counts[place] = slots[slot].plays
                if len(ends):
                    counts[place] = _plays_since(traces, ends[slot], counts[place], cutoff)
        novelty, frequency, recency, dissimilarity = novelty_terms(counts, ages, rates)
        scores[NOVELTY, row] = novelty
        scores[CURIOUSNESS, row] = curiousness_at(novelty, alpha, beta)
        if len(scores) > FREQUENCY:
            scores[FREQUENCY, row] = frequency
            scores[RECENCY, row] = recency
            scores[DISSIMILARITY, row] = dissimilarity


@kernel
def score_users(
    slots: Slots,
    tables: Integers,
    ends: Integers,
    traces: Times,
    keys: Keys,
    rates: Floats,
    users: Integers,
    at: Times,
    cutoff: Times,
    alpha: Floats,
    beta: Floats,
    items: Codes,
    rows: Integers,
    scores: Floats,
    seen: NDArray[np.bool_],
) -> None:
    """`score_user` for each of `users`, whose candidates are `items[rows[n]:rows[n + 1]]`."""
    for n in range(len(users)):
        low, high = tables[users[n]], tables[users[n] + 1]
        score_user(
            slots, low, high, ends, traces, keys, rates, at[n], cutoff[n], alpha[n], beta[n],
            items, rows[n], rows[n + 1], scores, seen,
        )  # fmt: skip
