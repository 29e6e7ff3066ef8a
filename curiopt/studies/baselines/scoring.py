"""The program's objective for lists that no solver made, and the constraints that they break as they stand."""

from collections.abc import Sequence
from typing import NamedTuple

from curiopt_solvers import _core
from curiopt_solvers.program.arrays import Ints
from curiopt_solvers.program.batch import ProblemBatch
from curiopt_solvers.program.problem import Problem

BUDGET = "the budget"


class Score(NamedTuple):
    """A rule that may give way is `broken` only where its priority's rules give way by more than they are allowed."""

    objective: float
    broken: tuple[str, ...]


def score(batch: ProblemBatch, lists: Sequence[Ints]) -> list[Score]:
    """A score for each program's list of k items, which are indices in the order of their ranks."""
    return [
        _score(program, batch._names, listed) for program, listed in zip(batch._programs, lists, strict=True)
    ]


def score_one(problem: Problem, listed: Ints) -> Score:
    """The same for one program."""
    return _score(problem._program, problem._names, listed)


def _score(program: _core.Program, names: Sequence[str], listed: Ints) -> Score:
    objective, _, broken = program.assess(listed)
    return Score(
        objective, tuple(dict.fromkeys(names[source] if source >= 0 else BUDGET for source in broken))
    )
