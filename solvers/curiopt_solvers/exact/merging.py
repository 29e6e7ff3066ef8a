"""Finishing a node by meeting in the middle.

Where value is nearly a line in weight, bounds prune little: the task is to fill the budget, as in subset
sum. The node's cells are then dealt to two sides. Each side keeps the Pareto front of its partial selections,
and one sweep over the two fronts finds the best pair. That takes about the square root of the selections that
branching would visit, and far fewer where weights lie on a grid, since equal sums merge.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from curiopt_solvers.exact.branching import can_bind, count_members
from curiopt_solvers.exact.workspace import Record, Records, Workspace, offer
from curiopt_solvers.jit import kernel_with, step

# `loss` is how far a partial selection has fallen below the node's bound; `link` leads to its items.
PARTIAL = np.dtype([("weight", "f8"), ("value", "f8"), ("loss", "f8"), ("link", "i8")], align=True)
# With these, an attempt touches at most 96 MB of fronts and 64 MB of links.
MOST_PARTIALS = 1_000_000
MOST_LINKS = 8_000_000


class Fronts(NamedTuple):
    """Three rows of partial selections (two sides and a spare), and each link's parent and item."""

    partials: Records
    links: NDArray[np.int32]
    edges: NDArray[np.int64]  # where, in each row, the front for each count within the current cell begins


@step
def _span(space: Workspace, frame: Record, number: int) -> tuple[int, int, int]:
    """A cell's start, stop and count, with the two parts of the split taken as one."""
    cell = space.cells[frame.first + number]
    last = space.cells[frame.first + number + (number == frame.cells - 2)]
    return np.int64(cell.start), np.int64(last.stop), np.int64(cell.count)  # type: ignore[return-value]


@step
def _ceiling(space: Workspace, frame: Record) -> tuple[float, int]:
    """The bound from which losses are counted, and the number of items: 0 where a cap can still bind."""
    price, size, plain = frame.multiplier, 0, True
    bound = frame.held_value + price * (space.states[0].budget - frame.held_weight)
    for number in range(frame.cells - 1):
        start, stop, count = _span(space, frame, number)
        threshold = space.cells[frame.first + number].threshold
        count_members(space, start, stop, 1)
        bound += count * threshold
        for position in range(start, stop):
            item = space.items[position]
            bound += max(item.value - price * item.weight - threshold, 0.0)
            plain = plain and not can_bind(space.groups[item.group], count)
        count_members(space, start, stop, 0)
        size += stop - start
    return bound, size if plain else 0


@step
def _decide(
    fronts: Fronts,
    row: int,
    into: int,
    count: int,
    item: Record,
    gain: float,
    spare: float,
    grain: float,
    links: int,
) -> int:
    """Merge the front that has `count` items and leaves this one out with the front that takes it.

    Returns the number of links now in use.
    """
    old, new = fronts.partials[row], fronts.partials[into]
    skip, skip_end = fronts.edges[row, count], fronts.edges[row, count + 1]
    take, take_end = fronts.edges[row, max(count - 1, 0)], skip
    end, best = fronts.edges[into, count], -math.inf
    while skip < skip_end or take < take_end:
        taken = skip == skip_end or (take < take_end and old[take].weight + item.weight < old[skip].weight)
        source = old[np.uint64(take if taken else skip)]
        take, skip = take + taken, skip + (not taken)
        value = source.value + (item.value if taken else 0.0)
        loss = source.loss + max(-gain if taken else gain, 0.0)
        if value > best + grain and loss < spare:
            partial = new[np.uint64(end)]
            partial.weight = source.weight + (item.weight if taken else 0.0)
            partial.value, partial.loss, partial.link = value, loss, links if taken else source.link
            fronts.links[np.uint64(links), 0], fronts.links[np.uint64(links), 1] = source.link, item.index
            links += taken
            end += 1
            best = value
    fronts.edges[into, count + 1] = end
    return links


@step
def _pair(
    space: Workspace, frame: Record, fronts: Fronts, rows: tuple[int, int], sizes: tuple[int, int]
) -> bool:
    """Offer the best pair of the two sides. False if only its exact weight is over the budget."""
    state = space.states[0]
    ours, theirs = fronts.partials[rows[0]], fronts.partials[rows[1]]
    best, links, other = state.best, (-2, -2), sizes[1] - 1
    for position in range(sizes[0]):
        while other >= 0 and frame.held_weight + ours[position].weight + theirs[other].weight > state.budget:
            other -= 1
        if other < 0:
            break
        value = frame.held_value + ours[position].value + theirs[other].value
        if value > best:
            best, links = value, (ours[position].link, theirs[other].link)
    if best == state.best:
        return True
    slot = frame.held
    for link in links:
        while link >= 0:
            link, space.lists[state.trial, slot] = fronts.links[link, 0], fronts.links[link, 1]
            slot += 1
    return offer(space, frame.held, best)


@step
def _meet(space: Workspace, frame: Record, fronts: Fronts, most_work: int) -> bool:
    state, partials, edges = space.states[0], fronts.partials, fronts.edges
    bound, size = _ceiling(space, frame)
    if size == 0:
        return False
    # Half of the tolerance goes to pruning, and half to merging partials whose values differ by rounding.
    half = 0.5 * (state.cutoff - state.best)
    spare, grain = bound - state.best - half, half / size
    row, other, spare_row, length, other_length, links = np.int64(0), 1, 2, 1, 1, np.int64(0)
    for side in range(2):
        empty = partials[side, 0]
        empty.weight, empty.value, empty.loss, empty.link = 0.0, 0.0, 0.0, -1
    for number in range(frame.cells - 1):
        start, stop, count = _span(space, frame, number)
        if length > other_length:
            row, other, length, other_length = other, row, other_length, length
        for taken in range(count + 2):
            edges[row, taken] = length if taken else 0
        for position in range(start, stop):
            item, most = space.items[position], 2 * edges[row, count + 1]
            state.work += most + count
            if state.work > most_work or most > partials.shape[1] or links + most >= len(fronts.links):
                return False
            gain = item.value - frame.multiplier * item.weight - space.cells[frame.first + number].threshold
            edges[spare_row, 0] = 0
            for taken in range(count + 1):
                if taken + stop - position - 1 < count:
                    edges[spare_row, taken + 1] = 0  # too few items are left to reach the count
                else:
                    links = _decide(fronts, row, spare_row, taken, item, gain, spare, grain, links)
            row, spare_row = spare_row, row
        length = edges[row, count + 1]
    if not _pair(space, frame, fronts, (row, other), (length, other_length)):
        return False
    state.ceiling = max(state.ceiling, min(bound, state.best + 2 * half))
    return True


@kernel_with(_nrt=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)
def merge(space: Workspace, frame: Record, allowance: int) -> bool:
    """Try to solve a branched node outright, within an allowance of work. False leaves it as it was."""
    state = space.states[0]
    fronts = Fronts(
        np.empty((3, min(allowance, MOST_PARTIALS)), PARTIAL),
        np.empty((min(allowance + 1, MOST_LINKS), 2), np.int32),
        np.empty((3, state.k + 2), np.int64),
    )
    return _meet(space, frame, fronts, state.work + allowance)
