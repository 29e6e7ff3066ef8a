"""Many programs as arrays."""

import operator
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from curiopt_solvers import _core
from curiopt_solvers.errors import ProblemError
from curiopt_solvers.program.arrays import Ints, finite_vector, integer_vector
from curiopt_solvers.program.compiled import arguments_of
from curiopt_solvers.program.problem import Problem


class ProblemBatch:
    """Programs laid end to end: number p owns ``values[offsets[p]:offsets[p + 1]]``, and likewise weights.

    Indexing gives a `Problem`. Programs with further constraints are given to `from_problems`.

    Parameters
    ----------
    values, weights : array_like
        One number for each item of each program.
    offsets : array_like of int
        Rising from 0 to the number of items.
    k : int or array_like of int
        One number, or one for each program.
    budgets : float, array_like or None
        Likewise. None means no budget.

    Examples
    --------
    >>> batch = ProblemBatch([3, 2, 1, 5, 4], [1, 1, 1, 2, 1], offsets=[0, 3, 5], k=1, budgets=1.5)
    >>> len(batch), batch[1].values.tolist()
    (2, [5.0, 4.0])
    """

    offsets: Ints
    """Where each program's items begin, and where the last one's end."""
    _programs: list[_core.Program]
    _names: Sequence[str] = ()
    _problems: list[Problem] | None = None

    def __init__(
        self,
        values: ArrayLike,
        weights: ArrayLike,
        offsets: ArrayLike,
        k: ArrayLike,
        budgets: ArrayLike | None,
    ) -> None:
        values, weights = finite_vector(values, "values"), finite_vector(weights, "weights")
        offsets = integer_vector(offsets, "offsets")
        if len(values) != len(weights):
            raise ProblemError(f"values has {len(values)} entries, but weights has {len(weights)}.")
        if not len(offsets) or offsets[0] != 0 or offsets[-1] != len(values) or (np.diff(offsets) < 0).any():
            raise ProblemError(f"offsets must rise from 0 to the number of values, {len(values)}.")
        counts = integer_vector(_each(k, len(offsets) - 1, "k"), "k")
        limits = _each(np.inf if budgets is None else budgets, len(offsets) - 1, "budgets").astype(np.float64)
        for name, given, good in (("k", counts, counts >= 0), ("budgets", limits, limits > -np.inf)):
            if not good.all():
                raise ProblemError(f"{name}[{good.argmin()}] is {given[good.argmin()]}.")
        self.offsets, self._programs = offsets, _core.knapsacks(values, weights, offsets, counts, limits)

    @classmethod
    def from_problems(cls, problems: Iterable[Problem]) -> "ProblemBatch":
        """A batch of programs with any constraints."""
        listed = list(problems)
        for place, problem in enumerate(listed):
            if not isinstance(problem, Problem):
                raise ProblemError(f"problems[{place}] must be a Problem, not {type(problem).__name__}.")
        offsets = np.fromiter(accumulate((len(problem.values) for problem in listed), initial=0), np.int64)
        batch = cls._of([problem._program for problem in listed], offsets, ())
        batch._problems = listed
        return batch

    @classmethod
    def _of(cls, programs: list[_core.Program], offsets: Ints, names: Sequence[str]) -> "ProblemBatch":
        """A row's source is its place among the `names`."""
        batch = object.__new__(cls)
        batch._programs, batch.offsets, batch._names = programs, offsets, names
        return batch

    def _subset(self, numbers: Ints) -> "ProblemBatch":
        offsets = np.append(0, np.diff(self.offsets)[numbers].cumsum())
        return self._of([self._programs[number] for number in numbers.tolist()], offsets, self._names)

    def __len__(self) -> int:
        return len(self._programs)

    def __iter__(self) -> Iterator[Problem]:
        return (self[number] for number in range(len(self)))

    def __getitem__(self, number: int) -> Problem:
        number = range(len(self))[operator.index(number)]
        if self._problems is not None:
            return self._problems[number]
        return Problem(**arguments_of(self._programs[number], self._names))


def spans(firsts: Ints, sizes: Ints) -> Ints:
    """The runs of these sizes from these numbers on, end to end."""
    shifts: Ints = (firsts + sizes - sizes.cumsum()).repeat(sizes)
    return shifts + np.arange(len(shifts))


def _each(given: ArrayLike, count: int, name: str) -> NDArray[Any]:
    array = np.asarray(given)
    if array.dtype.kind not in "iuf" or array.shape not in ((), (count,)):
        raise ProblemError(f"{name} must be one number, or one for each of the {count} programs.")
    return np.broadcast_to(array, count)
