"""Running the search over batches, in slices.

The kernel has no clock. It returns to Python after a slice of work on one program, and is called again to
resume. That is how time limits hold, and how Ctrl-C gets through.
"""

import math
import time

from curiopt_solvers.compiled import CompiledSolver
from curiopt_solvers.constraints import Kind
from curiopt_solvers.exact.search import search
from curiopt_solvers.exact.workspace import Workspace, allocate, load, report
from curiopt_solvers.jit import kernel, step
from curiopt_solvers.packed import Claims, Packed
from curiopt_solvers.solution import OPTIMAL_GAP

SLICE = 300_000
# Most searches end exactly, so they start far inside the promised gap. One that goes on is filling the
# budget to the last digits, and settles for the promise.
TIGHT, LOOSE = 0.01 * OPTIMAL_GAP, 0.9 * OPTIMAL_GAP
TIGHT_WORK = 2_000_000
START, RESUME, STOP = 0, 1, 2


@step
def _reopened(space: Workspace, packed: Packed, problem: int) -> bool:
    """Search again if nodes were discarded at a tolerance too wide for the final incumbent.

    The tolerance follows the incumbent's magnitude, which can fall when values have both signs.
    """
    state = space.states[0]
    best, magnitude = state.best, state.magnitude
    if not (state.ceiling - best > OPTIMAL_GAP * magnitude and state.reopened_at < best):
        return False
    load(space, packed, problem, state.tolerance)
    state.best, state.magnitude, state.reopened_at = best, magnitude, best
    state.cutoff = best + state.tolerance * magnitude
    return True


@kernel
def _advance(space: Workspace, packed: Packed, first: int, last: int, action: int, claims: Claims) -> int:
    """Solve programs from `first` on, and return the one that outlasts its slice, or `last`.

    `action` says whether the first is new, is to be resumed, or is to be stopped with its incumbent.
    """
    state = space.states[0]
    for problem in range(first, last):
        if problem == first and action == STOP:
            report(space, packed, problem, space.frames[0].bound, claims)
            continue
        if (problem == first and action == RESUME) or load(space, packed, problem, TIGHT):
            if state.work > TIGHT_WORK:
                state.tolerance = LOOSE
                state.cutoff = state.best + LOOSE * state.magnitude
            if not search(space, state.work + SLICE) or _reopened(space, packed, problem):
                return problem
        report(space, packed, problem, state.ceiling, claims)
    return last


class Exact(CompiledSolver):
    """Proves optimality by its own search, in bounded memory. At a time limit it gives the root's bound."""

    name = "exact"
    supports = frozenset({Kind.FIXED, Kind.GROUP_CAPS})

    def __init__(self, *, slices: float = math.inf) -> None:
        self.slices = slices

    def run(
        self, packed: Packed, programs: range, n: int, k: int, limit: float | None, claims: Claims
    ) -> None:
        space = allocate(n, k)
        problem = _advance(space, packed, programs.start, programs.stop, START, claims)
        while problem < programs.stop:
            slow, deadline = problem, time.perf_counter() + (math.inf if limit is None else limit)
            spent = 0
            while problem == slow:
                spent += 1
                action = RESUME if spent < self.slices and time.perf_counter() < deadline else STOP
                problem = _advance(space, packed, slow, programs.stop, action, claims)
