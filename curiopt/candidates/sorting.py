"""Sorting candidates into an order that no order of the input rows can change, and scaling their scores."""

import math
import warnings
from typing import NamedTuple

import numpy as np

from curiopt.data.ids import Codes
from curiopt.data.scores import FLOAT32_MASKS, FLOAT64_MASK
from curiopt.errors import CurioptWarning
from curiopt_solvers.arrays import Floats, Ints
from curiopt_solvers.jit import inlined, kernel, step

# A score is wild if it lies so many times the others' range below or above them. Counts have long upper tails.
_WILD_BELOW, _WILD_ABOVE = 50, 1000


class Findings(NamedTuple):
    """What sorting found: the rows that are masked, repeated or unusable, and the users with ties or wild scores."""

    masked: int
    repeated: int
    tied: int
    wild: int
    unusable: int


@inlined
def _after(a: int, b: int, key: Floats, item: Codes, last: Floats) -> bool:
    """Whether row a goes after row b: by falling key, then by item and `last`, or by row if there is no item."""
    if key[a] != key[b]:
        return bool(key[a] < key[b])
    if len(item) == 0:
        return a > b
    return bool(item[a] > item[b] or (item[a] == item[b] and last[a] > last[b]))


@step
def sort_rows(rows: Ints, start: int, stop: int, key: Floats, item: Codes, last: Floats) -> None:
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


@inlined
def _is_masked(score: float) -> bool:
    return bool(score <= FLOAT64_MASK or FLOAT32_MASKS[0] <= score <= FLOAT32_MASKS[1])


@step
def _scale(scores: Floats, start: int, stop: int, distinct: Floats) -> bool:
    """Scale one user's falling scores to [0, 1], in place. A wild one becomes -1 or 2, and True is returned.

    The range starts as the middle of the distinct scores, without a tenth of them, or two, at each end. It then
    takes in each next score that is not wild. No score up to 1 is wildly high, since it may be a probability.
    """
    count = 0
    for position in range(start, stop):
        scores[position] *= 0.5  # So that no difference of two finite scores overflows.
        if count == 0 or scores[position] != distinct[count - 1]:
            distinct[count] = scores[position]
            count += 1
    if count == 0:
        return False
    first = min(max(2, count // 10), (count - 1) // 2)
    last = count - 1 - first
    while True:
        above = distinct[first - 1] - distinct[first] if first > 0 else math.inf
        below = distinct[last] - distinct[last + 1] if last + 1 < count else math.inf
        span = distinct[first] - distinct[last] if last > first else min(above, below)
        if last - first < 3:  # So few scores may be close by chance, so their size counts as range too.
            span = max(span, abs(distinct[first]), abs(distinct[last]))
        if first > 0 and (above / _WILD_ABOVE <= span or distinct[first - 1] <= 0.5):
            first -= 1
        elif last + 1 < count and below / _WILD_BELOW <= span:
            last += 1
        else:
            break
    high, low = distinct[first], distinct[last]
    for position in range(start, stop):
        if low <= scores[position] <= high:
            scores[position] = (scores[position] - low) / (high - low) if high > low else 1.0
        else:
            scores[position] = -1.0 if scores[position] < low else 2.0
    return last - first + 1 < count


@kernel
def arrange(
    user: Codes, item: Codes, users: int, items: int, score: Floats, novelty: Floats
) -> tuple[Ints, Ints, Floats, tuple[int, int, int, int, int]]:
    """Each user's rows by falling score and then item, with the best row of each item that no row masks.

    Returns the rows, the users' offsets into them, the scores scaled to [0, 1] within each user, and `Findings`.
    """
    ends, holder = np.empty(users + 1, np.int64), np.empty(items, np.int64)
    rows, offsets, relevance = (
        np.empty(len(user), np.int64),
        np.empty(users + 1, np.int64),
        np.empty(len(user)),
    )
    distinct = np.empty(items)
    done = masked = unusable = tied = wild = 0
    for code in range(users + 1):
        ends[code] = 0
    for code in range(items):
        holder[code] = -1
    for row in range(len(user)):
        ends[user[row] + 1] += 1
        unusable += not score[row] < math.inf
    for code in range(users):
        ends[code + 1] += ends[code]
    for row in range(len(user)):
        rows[ends[user[row]]] = row
        ends[user[row]] += 1
    kept = offsets[0] = 0
    for code in range(users):
        # An item's holder is the last user who listed it or, counted on from `users`, who masked it.
        for position in range(done, ends[code]):
            if _is_masked(score[rows[position]]):
                holder[item[rows[position]]] = users + code
        sort_rows(rows, done, ends[code], score, item, novelty)
        start, ties = kept, False
        for position in range(done, ends[code]):
            row = rows[position]
            if holder[item[row]] == users + code:
                masked += 1
            elif holder[item[row]] != code:
                ties |= kept > start and score[row] == relevance[kept - 1]
                holder[item[row]], rows[kept], relevance[kept] = code, row, score[row]
                kept += 1
        done, offsets[code + 1] = ends[code], kept
        tied, wild = tied + ties, wild + _scale(relevance, start, kept, distinct)
    return rows[:kept], offsets, relevance[:kept], (masked, len(user) - masked - kept, tied, wild, unusable)


@kernel
def scaled_ranks(scores: Floats, offsets: Ints) -> Floats:
    """Each user's sorted scores as even steps from 1 down to 0. Equal scores share the mean of their steps."""
    relevance = np.empty(len(scores))
    for user in range(len(offsets) - 1):
        start, stop = offsets[user], offsets[user + 1]
        first = start
        for position in range(start, stop):
            if position + 1 == stop or scores[position + 1] != scores[position]:
                alone = first == start and position + 1 == stop
                for tied in range(first, position + 1):
                    relevance[tied] = (
                        1.0 if alone else 1 - (0.5 * (first + position) - start) / (stop - start - 1)
                    )
                first = position + 1
    return relevance


def warn_of_repeats(count: int) -> None:
    """Say how many rows repeated a user's candidate."""
    if count:
        message = f"{count:,} rows repeat a candidate of their user. The row with the best score is used."
        warnings.warn(message, CurioptWarning, stacklevel=4)
