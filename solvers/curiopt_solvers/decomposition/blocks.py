"""The programs, in blocks that may lie on different machines.

A block never changes. The coordinator holds the lists, and a step is a pure function of a block and its lists, so a
lost one can be run again. Totals are integers or exact sums, and programs take turns in one fixed order, so the way
in which the programs are cut into blocks changes no result.

A listed item adds its shared row's sign to that row's usage, so a minimum is a row of sign -1 with a negative limit.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from curiopt_solvers import _core
from curiopt_solvers.dispatch.protocol import CompiledSolver, Limits, Solver
from curiopt_solvers.dispatch.solve import run
from curiopt_solvers.program.arrays import Bools, Floats, Indices, Ints
from curiopt_solvers.program.batch import ProblemBatch, spans
from curiopt_solvers.program.problem import Problem
from curiopt_solvers.program.solution import FEASIBLE, INFEASIBLE, Columns

Result = TypeVar("Result")
Lists = Indices
"""A block's lists end to end, each item by its number in its own program."""
Parts = list[float]
"""Floats whose sum, taken exactly, is the total."""

# Usage is counted in whole numbers, of which a place of weight 1 is this many. A weight is then right to 1e-10.
PLACE = 2**33


class Shared(NamedTuple):
    """The shared rows, as ``signs * usage <= limits``. A `weighted` row counts each place by its rank's weight."""

    signs: Ints
    limits: Ints
    weighted: Bools


@dataclass(frozen=True, eq=False)
class Block:
    """Programs in the order of their turns, a list for each to `start` from, and the shared rows of their items.

    `rows` is padded with -1. `weights` has each place's weight, in `PLACE`. `limits` are those of each solve.
    """

    batch: ProblemBatch
    k: Ints
    start: Lists
    weights: Ints
    rows: Indices
    shared: Shared
    solver: Solver | CompiledSolver
    limits: Limits
    threads: int

    def positions(self, lists: Lists) -> Ints:
        """Where the listed items lie among all the block's items."""
        return lists + self.batch.offsets[:-1].repeat(self.k)


class Blocks(Protocol):
    """All the blocks, in the order of their turns."""

    def each(self, step: Callable[..., Result], calls: Iterable[tuple[Any, ...]]) -> list[Result]:
        """Run ``step(block, *call)`` for every block, each with its own call. There may be calls to spare."""


@dataclass
class LocalBlocks:
    """Blocks in this process."""

    blocks: list[Block]

    def each(self, step: Callable[..., Result], calls: Iterable[tuple[Any, ...]]) -> list[Result]:
        return [step(block, *call) for block, call in zip(self.blocks, calls, strict=False)]


class Extent(NamedTuple):
    """A block's first lists, its sizes, the range of its values, and about the most that terms cost an item."""

    start: Lists
    places: int
    longest: int
    size: int
    lowest: float
    highest: float
    cost: float


class Moves(NamedTuple):
    """New lists that programs propose. Move m changes the usage of `sizes[m]` of the `rows`, by their `amounts`.

    It puts `lengths[m]` of the `items` at their `places` in the lists.
    """

    sizes: Ints
    gains: Floats
    rows: Ints
    amounts: Ints
    lengths: Ints
    places: Ints
    items: Lists


def survey(block: Block) -> Extent:
    """Measure a block."""
    return Extent(
        block.start, len(block.start), int(block.k.max(initial=0)), *_core.extent(block.batch._programs)
    )


def solve_priced(
    block: Block, lists: Lists, prices: Floats, with_objective: bool
) -> tuple[Lists, Ints, Parts]:
    """The best lists at these prices, their usage and their bound. Without the objective only prices count."""
    charges = (block.shared.signs * prices)[:, None].repeat(2, axis=1)
    best, bounds = _solved(block, block.batch, block.rows, block.k, lists, charges, with_objective)
    return best, _usage(block, best), _exactly(bounds)


def propose(block: Block, lists: Lists, charges: Floats, flagged: Bools) -> Moves:
    """Each program with an item for which ``flagged[row, listed]`` holds proposes its best list at `charges`."""
    listed = np.zeros(len(block.rows), np.intp)
    listed[block.positions(lists)] = 1
    concerned = np.append(flagged, (False, False))[2 * block.rows + listed[:, None]].any(axis=1).nonzero()[0]
    programs = np.unique(block.batch.offsets.searchsorted(concerned, "right") - 1)
    part, k = block.batch._subset(programs), block.k[programs]
    places = spans((block.k.cumsum() - block.k)[programs], k)
    rows = block.rows.take(spans(block.batch.offsets[programs], np.diff(part.offsets)), axis=0)
    after = _solved(block, part, rows, k, lists[places], charges, True)[0]

    owners = np.arange(len(programs)).repeat(k)
    moving = np.bincount(owners, after != lists[places], len(programs)) > 0
    movers, places, after, k = programs[moving], places[moving[owners]], after[moving[owners]], k[moving]
    own, firsts = block.batch._subset(movers)._programs, block.batch.offsets[movers].repeat(k)
    gains = _core.objectives(own, after)[0] - _core.objectives(own, lists[places])[0]
    (taken, more), (dropped, less) = (_uses(block, firsts + each, places) for each in (after, lists[places]))
    # One number for each move and row, where row -1 stands for none.
    width = len(block.shared.signs) + 1
    keys = np.concatenate((taken, dropped)) + 1 + width * np.tile(np.arange(len(k)).repeat(k), 2)[:, None]
    keys, inverse = np.unique(keys.ravel(), return_inverse=True)
    amounts = np.bincount(inverse, np.concatenate((more, -less)).ravel(), len(keys)).astype(np.int64)
    moves, changed = np.divmod(keys[amounts != 0], width)
    return Moves(
        np.bincount(moves, minlength=len(k)), gains, changed - 1, amounts[amounts != 0], k, places, after
    )


def recount(block: Block, lists: Lists) -> tuple[Ints, Parts, Parts]:
    """The lists' usage and objective, from scratch, and the objective's magnitude."""
    objectives, magnitudes = _core.objectives(block.batch._programs, lists)
    return _usage(block, lists), _exactly(objectives), _exactly(magnitudes)


def gather(block: Block) -> list[tuple[Problem, Indices]]:
    """Each program and its items' rows, for a general solver or a file."""
    return list(zip(block.batch, np.split(block.rows, block.batch.offsets[1:-1]), strict=False))


def _solved(
    block: Block,
    batch: ProblemBatch,
    rows: Indices,
    k: Ints,
    before: Lists,
    charges: Floats,
    with_objective: bool,
) -> tuple[Lists, Floats]:
    """The best lists where a row charges ``charges[row, 1]`` to an item that was listed, and ``[row, 0]`` to others.

    Each program starts from the list that it had, and keeps that if it reaches a limit without another.
    """
    cells = 2 * rows
    cells[before + batch.offsets[:-1].repeat(k)] += 1
    flat, ranked = (
        np.append(-charges * own[:, None], (0, 0))[cells].sum(axis=1) if own.any() else np.empty(0)
        for own in (~block.shared.weighted, block.shared.weighted)
    )
    priced = ProblemBatch._of(
        _core.repriced(batch._programs, flat, ranked, with_objective), batch.offsets, batch._names
    )
    found = Columns(run(priced, block.solver, block.limits, block.threads, before))
    lists = before.copy()
    lists[(found.codes <= FEASIBLE).repeat(k)] = found.items
    # A list exists, so a solver that finds none possible has erred within its tolerances.
    return lists, np.where(found.codes == INFEASIBLE, math.inf, found.bound)


def _uses(block: Block, positions: Ints, places: Ints | slice) -> tuple[Indices, Ints]:
    """The rows of these listed items, and what each adds to them."""
    rows = block.rows.take(positions, axis=0)
    signs, weighted = (np.append(each, each.dtype.type(0))[rows] for each in block.shared[::2])
    return rows, np.multiply(signs, np.where(weighted, block.weights[places, None], PLACE))


def _usage(block: Block, lists: Lists) -> Ints:
    rows, amounts = _uses(block, block.positions(lists), slice(None))
    usage = np.zeros(len(block.shared.signs) + 1, np.int64)
    np.add.at(usage, rows.ravel(), amounts.ravel())
    return usage[:-1]


def _exactly(terms: Floats) -> Parts:
    rest, parts = terms.tolist(), []
    while part := math.fsum(rest):
        parts.append(part)
        if math.isinf(part):
            break
        rest.append(-part)
    return parts
