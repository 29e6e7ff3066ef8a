"""What a solver claims, and what the caller gets once the claim has been rechecked."""

import math
import operator
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field
from enum import StrEnum

import numpy as np
from numpy.typing import ArrayLike, NDArray

from curiopt_solvers import _core
from curiopt_solvers.program.arrays import Bools, Floats, Ints


class Status(StrEnum):
    """How a solve ended."""

    OPTIMAL = "optimal"
    FEASIBLE = "feasible"
    INFEASIBLE = "infeasible"
    UNKNOWN = "unknown"


STATUSES = np.array(list(Status), dtype=object)
# A status's code is its place there. Up to FEASIBLE there is a list.
OPTIMAL, FEASIBLE, INFEASIBLE, UNKNOWN = range(4)


@dataclass(frozen=True, eq=False)
class Answer:
    """A solver's claim. `solve` rechecks the selection, recomputes the objective and sets the status.

    `selected` is None where the solver has no selection: with `proved` that means that none exists, and
    without it that the solver does not know. With a selection, `proved` says that the solver holds a proof
    of optimality. `bound` is an upper bound on the objective, and `multiplier` the budget's price.
    """

    selected: ArrayLike | None
    _: KW_ONLY
    proved: bool = False
    bound: float | None = None
    multiplier: float | None = None


@dataclass(frozen=True, eq=False, slots=True)
class Solution:
    """The rechecked result of one solve, with the same fields whatever happened.

    `selected` holds ascending indices; without a solution it is empty, and `objective` and `gap` are NaN.
    `bound` is an upper bound on any feasible objective: infinity where the solver has none, and minus
    infinity for an infeasible program. `gap` is ``bound - objective`` over the sum of the selected values'
    magnitudes. `multiplier` is the budget's Lagrange multiplier, or NaN where the solver has none.
    `order` holds the selected indices as a list: the best order under a discount, and otherwise by falling value,
    as far as the rules on order allow.
    """

    status: Status
    selected: Ints
    objective: float
    bound: float
    gap: float
    multiplier: float
    seconds: float
    solver: str
    order: Ints = field(default_factory=lambda: np.empty(0, np.int64))


def solution_of(outcome: _core.Outcome, solver: str) -> Solution:
    """What the core found for a bare program."""
    order = outcome.items
    return Solution(
        STATUSES[outcome.status], np.sort(order), outcome.objective, outcome.bound, outcome.gap, outcome.multiplier,
        outcome.seconds, solver, order,
    )  # fmt: skip


class Columns:
    """The core's outcomes as arrays. List p is ``items[starts[p]:starts[p + 1]]``, and `values` go with `items`."""

    def __init__(self, outcomes: Sequence[_core.Outcome]) -> None:
        figures, self.items, self.starts, self.values = _core.columns(outcomes)
        numbers: list[Floats] = list(figures.T)
        self.objective, self.bound, self.gap, self.multiplier, self.seconds, self.work = numbers[:6]
        self.budget, self.least, self.used = numbers[6:9]
        flags: list[Bools] = [each != 0 for each in numbers[9:13]]
        self.relaxed, self.shortened, self.unproved, self.over_budget = flags
        self.length: Ints = numbers[14].astype(np.int64)
        self.codes: NDArray[np.int32] = numbers[15].astype(np.int32)
        self.magnitude = numbers[16]

    def positions(self, offsets: Ints) -> Ints:
        """Where the listed items lie, if each program's begin at its offset."""
        return self.items + offsets[:-1].repeat(np.diff(self.starts))


class BatchSolution:
    """The fields of `Solution` as arrays, with an entry for each program. Indexing gives a `Solution`.

    `chosen` marks the selected items of all programs, laid out as in the batch. `codes` are the places of the
    statuses in `Status`.
    """

    def __init__(self, outcomes: list[_core.Outcome], offsets: Ints, solver: str) -> None:
        self._outcomes, self.offsets, found = outcomes, offsets, Columns(outcomes)
        self.objective, self.bound, self.gap = found.objective, found.bound, found.gap
        self.multiplier, self.seconds, self.codes = found.multiplier, found.seconds, found.codes
        self.solver: NDArray[np.object_] = np.full(len(outcomes), solver, object)
        self.chosen: Bools = np.zeros(offsets[-1], np.bool_)
        self.chosen[found.positions(offsets)] = True
        self._selected: list[Ints] | None = None

    @property
    def status(self) -> NDArray[np.object_]:
        """Each program's `Status`."""
        return STATUSES[self.codes]

    @property
    def selected(self) -> list[Ints]:
        """Each program's selected indices."""
        if self._selected is None:
            self._selected = [np.sort(outcome.items) for outcome in self._outcomes]
        return self._selected

    def __len__(self) -> int:
        return len(self.codes)

    def __iter__(self) -> Iterator[Solution]:
        return (self[number] for number in range(len(self)))

    def __getitem__(self, number: int) -> Solution:
        return solution_of(self._outcomes[operator.index(number)], self.solver[number])


def relative_gap(bound: float, objective: float, magnitude: float) -> float:
    """``bound - objective`` over the selected values' magnitudes; 0 where the two are equal."""
    if bound == objective:
        return 0.0
    return (bound - objective) / magnitude if magnitude else math.inf
