"""Asking a solver that is written in Python, and checking what it says."""

import math
import time
from collections.abc import Sequence
from concurrent.futures import CancelledError
from typing import Any, NamedTuple

import numpy as np

from curiopt_solvers import _core
from curiopt_solvers.backends.interrupts import cancelled_when
from curiopt_solvers.dispatch.protocol import Solver
from curiopt_solvers.errors import InvalidAnswerError, UnsupportedConstraintError
from curiopt_solvers.program.arrays import Ints
from curiopt_solvers.program.check import objective_of, violation
from curiopt_solvers.program.constraints import Kind, RankCap, Row
from curiopt_solvers.program.problem import Problem
from curiopt_solvers.program.solution import Answer

# A general solver's bound may fall short of the recomputed objective by its own tolerances.
BOUND_TOLERANCE = 1e-6
# A solver is never given less time than this, since some take a limit of 0 for none.
LEAST_SECONDS = 1e-6


class Claim(NamedTuple):
    """An answer that has been checked. A bound of minus infinity says that no other selection is better."""

    selected: Ints | None
    bound: float
    multiplier: float
    seconds: float


def ask(solver: Solver, problem: Problem, seconds: float, run: _core.Limits) -> Claim:
    """The solver's answer within so many seconds, unless the `run` is cancelled."""
    if run.cancelled:
        raise CancelledError
    refuse_undeclared(solver, problem)
    started = time.perf_counter()
    with cancelled_when(lambda: run.cancelled):
        answer = _trivial(problem) or solver.solve(
            problem, max(seconds, LEAST_SECONDS) if seconds < math.inf else None
        )
    taken = time.perf_counter() - started
    selected, bound = _checked(problem, answer, solver.name)
    return Claim(selected, bound, math.nan if answer.multiplier is None else float(answer.multiplier), taken)


def refuse_undeclared(solver: Solver, problem: Problem) -> None:
    """Raise if the program holds a kind of constraint or term that the solver does not declare."""
    missing = problem.kinds - frozenset(getattr(solver, "supports", ()))
    if not missing:
        return
    soft = [constraint for allowance in problem.allowances for constraint in allowance.constraints]
    by_kind: dict[Kind, Sequence[Any]] = {
        Kind.ROWS: problem.rows,
        Kind.GROUP_CAPS: problem.caps,
        Kind.OVERLAPPING_CAPS: problem.caps,
        Kind.ORDER: (*problem.order, *(constraint for constraint in soft if isinstance(constraint, RankCap))),
        Kind.RANKED_ROWS: [
            row for row in (*problem.rows, *soft) if isinstance(row, Row) and row.ranks is not None
        ],
        Kind.ALLOWANCES: soft,
        Kind.PENALTIES: problem.penalties,
    }
    names = list(
        dict.fromkeys(part.name for kind, held in by_kind.items() if kind in missing for part in held)
    )
    names = ["the vectors of Diversity"] * (Kind.PAIRS in missing) + names
    which = f" ({', '.join(names[:5])})" if names else ""
    raise UnsupportedConstraintError(
        f"solver {solver.name} does not support {' or '.join(sorted(missing))}{which}. Use auto."
    )


def _trivial(problem: Problem) -> Answer | None:
    if problem.k > problem.n:
        return Answer(None, proved=True)
    if problem.k == 0:
        nothing = np.empty(0, np.int64)
        return Answer(None if violation(problem, nothing) else nothing, proved=True)
    return None


def _checked(problem: Problem, answer: Answer, name: str) -> tuple[Ints | None, float]:
    """The answer's selection and bound, or an error that says what is wrong."""
    if not isinstance(answer, Answer):
        raise InvalidAnswerError(f"solver {name} returned {type(answer).__name__}, not an Answer.")
    bound = math.inf if answer.bound is None or math.isnan(answer.bound) else float(answer.bound)
    if answer.selected is None:
        return None, -math.inf if answer.proved else bound if bound > -math.inf else math.inf
    selected = _indices(answer, name)
    if fault := violation(problem, selected):
        raise InvalidAnswerError(f"solver {name} returned a selection that is not feasible: {fault}.")
    objective = objective_of(problem, selected)
    if objective - bound > BOUND_TOLERANCE * max(math.fsum(abs(problem.values[selected])), abs(objective)):
        raise InvalidAnswerError(f"solver {name} gave the bound {bound}, below its objective {objective}.")
    return selected, -math.inf if bound <= objective or (answer.proved and bound == math.inf) else bound


def _indices(answer: Answer, name: str) -> Ints:
    selected = np.array(answer.selected if not isinstance(answer.selected, set) else list(answer.selected))
    if selected.ndim != 1 or (selected.size and selected.dtype.kind not in "iu"):
        raise InvalidAnswerError(f"solver {name} must return the selected indices, as a list of integers.")
    return np.sort(selected).astype(np.int64, copy=False)
