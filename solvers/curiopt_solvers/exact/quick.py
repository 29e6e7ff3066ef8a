"""The first attempt at a program without rules, which settles most of them.

It prices the budget as `relaxation` does, on all items at once. The best k at that price are the *base*. Any
other selection differs from it by *flips*, and each flip costs the item's distance from the border between the
chosen and the rest. Flips are then tried from the cheapest, on a Pareto front by count, until even the cheapest
left would cost more than the gap. Where that takes too long, or rounding could matter, the search takes over.

Throughout, the budget is widened by the tolerance and by all rounding, so bounds hold for every selection that
`check.fits` accepts. Only the final selection is tested exactly.
"""

import math
from typing import NamedTuple

import numpy as np

from curiopt_solvers.arrays import Floats, Ints
from curiopt_solvers.check import TOLERANCE
from curiopt_solvers.exact.bits import best, compare, members, pad, population
from curiopt_solvers.exact.fronts import PARTIAL, Links, decide
from curiopt_solvers.exact.relaxation import MOST_PROBES
from curiopt_solvers.exact.workspace import EPSILON, TIGHT, Records
from curiopt_solvers.jit import inlined, kernel, step, wide
from curiopt_solvers.packed import Claims, Packed
from curiopt_solvers.summation import add, within

MOST_FLIPS = 256
MOST_PARTIALS, MOST_WORK = 1000, 20_000
# Real weights come in tight clusters. In a front of over CROWD entries, those whose weights differ by less than
# is worth this share of the gap are first taken as one.
CROWD, BLUR = 24, 1 / 200
# The heaviest weight is 2**44 units, so the flips' weights together fit the 54 bits below a key's kind.
UNITS, BITS, MOST_COUNT = 2.0**44, 54, 120
# Rows of `Scratch.sets`, and of `Scratch.figures`.
BASE, LIGHT, HEAVY, NEAR, LEVEL, UNDECIDED = range(6)
COSTS, NEXT_IN, NEXT_OUT, ROOMS = range(4)


class Scratch(NamedTuple):
    scores: Floats
    sets: Ints
    items: Ints
    others: Ints
    flips: Ints
    figures: Floats
    fronts: Records
    links: Links


@inlined
def _largest(numbers: Floats) -> float:
    """The greatest magnitude. Floats of one sign sort as their bits do, and on those the loop is vectorised."""
    largest = 0
    for item in range(len(numbers)):
        largest = max(largest, wide(np.float64(numbers[item]).view(np.int64)) & (2**63 - 1))
    return float(np.int64(largest).view(np.float64))


@inlined
def _price(values: Floats, weights: Floats, k: int, budget: float, scratch: Scratch) -> tuple[float, ...]:
    """Find the price with the least bound, and leave its scores, its base and the best light selection.

    Returns the price, the score on the border, the base's value and weight, and the light selection's value.
    """
    n, scores, sets = len(values), scratch.scores, scratch.sets
    words, border, gain, price = pad(scores, n), k - 1, 1.0, 0.0
    light_value = light_weight = heavy_value = heavy_weight = found = -math.inf
    for probe in range(MOST_PROBES):
        for item in range(n):
            scores[item] = gain * values[item] - price * weights[item]
        border = best(scores, n, k, border, sets[BASE], sets[LEVEL], sets[UNDECIDED])
        members(sets[BASE], words, scratch.items)
        value = weight = 0.0
        for slot in range(k):
            value += values[np.uint64(scratch.items[slot])]
            weight += weights[np.uint64(scratch.items[slot])]
        light = weight <= budget
        if light and value > found:
            found = value
            for word in range(words):
                sets[LIGHT, word] = sets[BASE, word]
        # The best k fit; or the lightest k do not; or nothing lies above the two lines at their crossing.
        lift = value - light_value - price * (weight - light_weight)
        above = lift > 0.01 * TIGHT * abs(value) and light_weight < weight < heavy_weight
        if light == (probe == 0) if probe < 2 else not above:
            break
        if light:
            light_value, light_weight = value, weight
        else:
            heavy_value, heavy_weight = value, weight
            for word in range(words):
                sets[HEAVY, word] = sets[BASE, word]
        if probe == 0:
            gain, price = 0.0, 1.0
        elif probe + 1 < MOST_PROBES:
            gain, price = (
                1.0,
                min(max((heavy_value - light_value) / (heavy_weight - light_weight), 0.0), 1e200),
            )
    return price, scores[border], value, weight, found


@inlined
def _walk(values: Floats, weights: Floats, budget: float, scratch: Scratch) -> float:
    """Exchange the light selection's items for the heavy one's while that fits and gains. Returns its value.

    The two usually differ by one item, but by nearly all where value is a line in weight.
    """
    sets, leaving, entering, words = scratch.sets, scratch.items, scratch.others, (len(values) + 63) >> 6
    value = weight = 0.0
    for slot in range(members(sets[LIGHT], words, leaving)):
        value, weight = value + values[leaving[slot]], weight + weights[leaving[slot]]
    for word in range(words):
        sets[NEAR, word] = sets[LIGHT, word] & ~sets[HEAVY, word]
        sets[LEVEL, word] = sets[HEAVY, word] & ~sets[LIGHT, word]
    members(sets[NEAR], words, leaving)
    for slot in range(members(sets[LEVEL], words, entering)):
        old, new = leaving[slot], entering[slot]
        if values[new] > values[old] and weight + (weights[new] - weights[old]) <= budget:
            value, weight = value + (values[new] - values[old]), weight + (weights[new] - weights[old])
            sets[LIGHT, old >> 6] ^= 1 << (old & 63)
            sets[LIGHT, new >> 6] ^= 1 << (new & 63)
    return value


@inlined
def _cheapest_flips(n: int, border: float, gap: float, scratch: Scratch) -> int:
    """List the flips that cost less than the gap, cheapest first, and return their number."""
    scores, sets, items, figures = scratch.scores, scratch.sets, scratch.items, scratch.figures
    words, count, beyond = (n + 63) >> 6, 0, gap
    for item in range(n):
        scores[item] = -abs(scores[item] - border)
    for word in range(words):
        sets[NEAR, word] = compare(scores, word, -gap)[0]
        count += population(sets[NEAR, word])
    if count > MOST_FLIPS:
        beyond = -scores[best(scores, n, wide(MOST_FLIPS), n >> 1, sets[NEAR], sets[LEVEL], sets[UNDECIDED])]
    count = members(sets[NEAR], words, items)
    costs, seen = figures[COSTS], scratch.flips[1]
    for slot in range(count):
        costs[slot], seen[slot] = scores[np.uint64(items[slot])], 0
    words = pad(costs, count)
    for slot in range(count):
        rank = 0
        for word in range(words):
            rank += population(compare(costs, word, costs[slot])[0])
        scratch.flips[0, np.uint64(rank + seen[np.uint64(rank)])] = items[slot]
        seen[np.uint64(rank)] += 1
    next_in = next_out = beyond
    for slot in range(count - 1, -1, -1):
        item = scratch.flips[0, np.uint64(slot)]
        figures[NEXT_IN, np.uint64(slot)], figures[NEXT_OUT, np.uint64(slot)] = next_in, next_out
        inside, cost = (sets[BASE, np.uint64(item >> 6)] >> (item & 63)) & 1, -scores[np.uint64(item)]
        next_in, next_out = min(next_in, cost + (1 - inside) * beyond), min(next_out, cost + inside * beyond)
    return count


@inlined
def _expand(
    values: Floats, weights: Floats, unit: float, room: float, lead: float, gap: float, count: int,
    enough: float, rate: float, blurred: bool, scratch: Scratch,
) -> tuple[bool, int, int]:  # fmt: skip
    """Try the flips on the base, which has `room` left in its budget and lies `lead` below the bound.

    Returns whether no selection is left untried, the link to the best flips (-2 if none beat the light
    selection), and the work.
    """
    fronts, links, figures, rooms = scratch.fronts, scratch.links, scratch.figures, scratch.figures[ROOMS]
    even = (MOST_COUNT << BITS) + (1 << (BITS - 1))
    limit = even + wide(min(max(room / unit, -(2.0 ** (BITS - 1))), 2.0 ** (BITS - 1) - 2))
    start = fronts[0, 0]
    start.key, start.value, start.loss, start.link = even, 0.0, 0.0, -1
    size, linked, winner, work = wide(1), wide(0), -2, 0
    for slot in range(count):
        old, item = fronts[slot & 1], scratch.flips[0, slot]
        sign = 1 - 2 * ((scratch.sets[BASE, np.uint64(item >> 6)] >> (item & 63)) & 1)
        key = sign * ((1 << BITS) + wide(weights[np.uint64(item)] / unit))
        value, cost = sign * values[np.uint64(item)], -scratch.scores[np.uint64(item)]
        for entry in range(size):
            own, worth = old[entry].key + key, old[entry].value + value
            if (own >= MOST_COUNT << BITS) & (own <= limit) & (lead - worth < gap):
                gap, winner = lead - worth, linked
                links[linked, 0], links[linked, 1] = old[entry].link, item
                linked += 1
        low, high = (old[0].key >> BITS) - 1, (old[np.uint64(size - 1)].key >> BITS) + 1
        work += size + 4
        if gap <= enough or size > MOST_PARTIALS or work > MOST_WORK or low < 0 or high > 2 * MOST_COUNT:
            return gap <= enough, winner, work
        # To end with k items, an entry needs as many more flips as its count is off, or else two.
        next_in, next_out = figures[NEXT_IN, slot], figures[NEXT_OUT, slot]
        for kind in range(np.uint64(low), np.uint64(high + 1)):
            off = wide(kind) - MOST_COUNT
            rooms[kind] = gap - max(off, off == 0) * next_in - max(-off, off == 0) * next_out
        new = fronts[1 - (slot & 1)]
        blur = wide(min(BLUR * gap / rate, UNITS)) if blurred and size > CROWD else 0
        size, linked = decide(
            old, size, new, links, linked, rooms, wide(BITS), item, key, value, -cost, 0.0, blur, rate
        )
        if size == 0:
            break
    return size == 0 or count == 0, winner, work


@inlined
def _weigh(values: Floats, weights: Floats, k: int, budget: float, items: Ints) -> tuple[bool, float, float]:
    """Whether the first k `items` fit the budget, their value, and its magnitude."""
    total = error = weight_magnitude = magnitude = objective = 0.0
    for slot in range(k):
        item = np.uint64(items[slot])
        total, error = add(total, error, weights[item])
        weight_magnitude, magnitude = weight_magnitude + abs(weights[item]), magnitude + abs(values[item])
        objective += values[item]
    return within(total + error, weight_magnitude, budget), objective, magnitude


@step
def _attempt(packed: Packed, problem: int, scratch: Scratch, claims: Claims) -> float:
    """Leave the best selection found, if any. Returns its headroom, or NaN if the search must take over."""
    start, stop, k = packed.offsets[problem], packed.offsets[problem + 1], packed.k[problem]
    values, weights, n, sets = (
        packed.values[start:stop],
        packed.weights[start:stop],
        stop - start,
        scratch.sets,
    )
    heaviest = _largest(weights)
    unit = max(heaviest / UNITS, 1e-300)
    budget = packed.budgets[problem] + k * (heaviest * (TOLERANCE + 2 * (k + 4) * EPSILON) + 4 * unit)
    price, border, value, weight, found = _price(values, weights, k, budget, scratch)
    claims.work[problem], claims.multipliers[problem] = n + 100, price
    if found == -math.inf:
        claims.multipliers[problem] = math.nan
        return -math.inf
    if price > 0 and n > MOST_FLIPS:
        found = _walk(values, weights, budget, scratch)
    lead = price * (budget - weight) if price > 0 else 0.0
    gap, enough, proved = (value - found) + lead, 0.5 * TIGHT * abs(found), True
    count = _cheapest_flips(n, border, gap, scratch) if gap > enough else 0
    # With blurred weights, then with exact ones, and last the light selection as it is.
    for turn in range(3):
        winner, words = -2, (n + 63) >> 6
        if count and turn < 2:
            room, rate = budget - weight, price * unit
            proved, winner, work = _expand(
                values, weights, unit, room, lead, gap, count, enough, rate, turn == 0, scratch
            )
            claims.work[problem] += n + 4 * work
        for word in range(words):
            sets[NEAR, word] = sets[LIGHT if winner == -2 else BASE, word]
        while winner >= 0:
            item, winner = wide(scratch.links[winner, 1]), wide(scratch.links[winner, 0])
            sets[NEAR, item >> 6] ^= 1 << (item & 63)
        members(sets[NEAR], words, scratch.items)
        fits, objective, magnitude = _weigh(values, weights, k, packed.budgets[problem], scratch.items)
        if fits:
            break
        proved = False
    else:
        return math.nan
    for slot in range(k):
        claims.chosen[np.uint64(start + scratch.items[slot])] = True
    if budget == math.inf:
        return 0.0
    rounding = 4 * EPSILON * (k + 8) ** 2 * (_largest(values) + price * heaviest)
    left = (value - objective) + lead
    if not proved or rounding > 10 * TIGHT * magnitude or min(left, enough) > TIGHT * magnitude:
        return math.nan
    return max(left, 0.0) if left <= 2 * enough else 0.0


@kernel
def attempt_all(packed: Packed, first: int, last: int, n: int, claims: Claims) -> int:
    """Attempt programs of up to `n` items. Returns how many are left for the search, with a headroom of NaN."""
    words, left = (n + 63) >> 6, 0
    scratch = Scratch(
        np.empty(64 * words),
        np.empty((6, words), np.int64),
        np.empty(64 * words, np.int64),
        np.empty(64 * words, np.int64),
        np.empty((2, MOST_FLIPS), np.int64),
        np.empty((4, MOST_FLIPS)),
        np.empty((2, 2 * MOST_PARTIALS + 2), PARTIAL),
        np.empty((2 * (MOST_WORK + MOST_PARTIALS) + 8, 2), np.int32),
    )
    for problem in range(first, last):
        start, stop = packed.offsets[problem], packed.offsets[problem + 1]
        plain = 0 < packed.k[problem] <= stop - start
        for position in range(start, min(stop, len(packed.groups))):
            plain &= packed.groups[np.uint64(position)] < 0
        for position in range(start, min(stop, len(packed.fixed))):
            plain &= packed.fixed[np.uint64(position)] == 0
        claims.headroom[problem] = _attempt(packed, problem, scratch, claims) if plain else math.nan
        left += math.isnan(claims.headroom[problem])
    return left
