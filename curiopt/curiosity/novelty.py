"""Novelty (Zhao and Lee, Eq. 2 to 5), and the one pass that gives it for every event of a log."""

import math

import numpy as np
from numpy.typing import NDArray

from curiopt.data.ids import Codes
from curiopt.data.times import Times
from curiopt_solvers.jit import kernel, kernel_with

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Keys = NDArray[np.int32]

# The columns of an item's keys. The first three are also the places of their rates.
ITEM, ARTIST, FIRST_TAG = 0, 1, 2
MAX_TAGS = 6
WIDTH = FIRST_TAG + MAX_TAGS
# The rest of the rates.
TIME, FREQUENCY_WEIGHT, RECENCY_WEIGHT, DISSIMILARITY_WEIGHT = 3, 4, 5, 6


@kernel_with(forceinline=True)
def novelty_terms(counts: Integers, ages: Integers, rates: Floats) -> tuple[float, float, float, float]:
    """Novelty, frequency, recency and dissimilarity of one item.

    `counts` holds the plays of each of its keys, -1 where it has no such key, and `ages` the time since the
    last of them. Dissimilarity is NaN without tags.
    """
    frequency = recency = dissimilarity = 0.0
    subjects = tags = 0
    age, faded = -1, 1.0
    for place in range(WIDTH):
        count = counts[place]
        if count < 0:
            continue
        rare = forgotten = 1.0
        if count > 0:
            # An item's artist and tags were often last met together, so the last result tends to serve.
            if ages[place] != age:
                age = ages[place]
                faded = 1.0 - math.exp(-rates[TIME] * age)
            forgotten = faded
            exponent = rates[place if place < FIRST_TAG else FIRST_TAG] * count
            rare = math.exp(-exponent) if exponent < 50.0 else 0.0
        if place < FIRST_TAG:
            frequency += rare
            recency += forgotten
            subjects += 1
        else:
            dissimilarity += rare + forgotten
            tags += 1
    frequency /= subjects  # Eq. 3
    recency /= subjects  # Eq. 4
    total = rates[FREQUENCY_WEIGHT] * frequency + rates[RECENCY_WEIGHT] * recency
    weight = rates[FREQUENCY_WEIGHT] + rates[RECENCY_WEIGHT]
    if tags == 0:
        return total / weight if weight > 0 else (frequency + recency) / 2, frequency, recency, math.nan
    dissimilarity /= 2 * tags  # Eq. 5
    total += rates[DISSIMILARITY_WEIGHT] * dissimilarity
    return total / (weight + rates[DISSIMILARITY_WEIGHT]), frequency, recency, dissimilarity  # Eq. 2


@kernel_with(forceinline=True)
def _count(keys: Keys, item: int, step: int, plays: Integers) -> None:
    for place in range(WIDTH):
        if keys[item, place] >= 0:
            plays[keys[item, place], 0] += step


@kernel
def replay(
    offsets: Integers,
    item: Codes,
    time: Times,
    cutoff: Times,
    limit: int,
    keys: Keys,
    rates: Floats,
    plays: Integers,
    novelty: Floats,
) -> None:
    """Fill `novelty` for events sorted by user and time.

    An event's history is its user's earlier events from `cutoff` on, and only the last `limit` of them. Each
    event enters the running counts once and leaves them once, so the cost is linear whatever the window.
    `plays` is scratch, with a count and a last time per key; its counts are 0 before and after.
    """
    counts = np.empty(WIDTH, np.int64)
    ages = np.empty(WIDTH, np.int64)
    for user in range(len(offsets) - 1):
        # The history is the events from `tail` up to `head`.
        tail = head = offsets[user]
        for event in range(offsets[user], offsets[user + 1]):
            now = time[event]
            while time[head] < now:
                for place in range(WIDTH):
                    key = keys[item[head], place]
                    if key >= 0:
                        plays[key, 0] += 1
                        plays[key, 1] = time[head]
                head += 1
            while tail < head and (
                time[tail] < cutoff[event] or (head - tail > limit and time[tail] < time[head - limit])
            ):
                _count(keys, item[tail], -1, plays)
                tail += 1
            for place in range(WIDTH):
                key = keys[item[event], place]
                if key < 0:
                    counts[place] = -1
                else:
                    counts[place] = plays[key, 0]
                    ages[place] = now - plays[key, 1]
            novelty[event] = novelty_terms(counts, ages, rates)[0]
        for event in range(tail, head):
            _count(keys, item[event], -1, plays)
