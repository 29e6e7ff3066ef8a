"""The one form in which general solvers and files get a program: sparse rows over bounded columns."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from curiopt_solvers.program.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class System:
    """Maximise ``values @ x`` with ``lower <= matrix @ x <= upper`` and ``0 <= x <= most``.

    `matrix` is a `csr_array`. The first `items` columns are the items' binary y, and `added` names the others.
    A column that lists an item has that one as its owner, the rank if it names one, and its weight as a place. Any
    other has the owner -1, the rank -1 and the weight 0.
    Where there are `vectors`, the squared length of ``y @ vectors`` is taken from the objective.
    """

    values: Floats
    most: Floats
    integral: Bools
    matrix: Any
    lower: Floats
    upper: Floats
    names: list[str]
    added: list[str]
    owners: Ints
    ranks: Ints
    weights: Floats
    vectors: Floats | None = None

    @property
    def items(self) -> int:
        """How many columns are items."""
        return len(self.values) - len(self.added)

    def column_names(self) -> list[str]:
        """``y<i>`` for item i, and then the added columns."""
        return [f"y{item}" for item in range(self.items)] + self.added

    def with_rows(self, matrix: Any, upper: Floats, names: list[str], first: int = 0) -> "System":
        """This system and ``matrix @ x[first:] <= upper``. Columns beyond those of `matrix` count as 0."""
        rows = sparse.csr_array(matrix)
        rows = sparse.csr_array(
            (rows.data, rows.indices + first, rows.indptr), (len(upper), len(self.values))
        )
        return replace(
            self,
            matrix=sparse.vstack([self.matrix, rows], format="csr"),
            lower=np.append(self.lower, np.full(len(upper), -math.inf)),
            upper=np.append(self.upper, upper),
            names=self.names + names,
        )

    def whole_rows(self) -> Bools:
        """The rows whose sum can only be a whole number."""
        data = self.matrix.data
        fractions = np.append(0, np.cumsum((data != np.rint(data)) | ~self.integral[self.matrix.indices]))
        whole: Bools = np.diff(fractions[self.matrix.indptr]) == 0
        return whole

    def lines(self) -> Iterator["Line"]:
        """Each finite side of each row. An empty row gets a zero term, since no format can write it without."""
        starts = self.matrix.indptr.tolist()
        for number, (lower, upper) in enumerate(zip(self.lower.tolist(), self.upper.tolist(), strict=True)):
            own = slice(starts[number], starts[number + 1])
            terms = self.matrix.indices[own].tolist() or [0], self.matrix.data[own].tolist() or [0.0]
            for sense, limit in [("=", upper)] if lower == upper else [(">=", lower), ("<=", upper)]:
                if math.isfinite(limit):
                    yield Line(number, *terms, sense, limit)


class Line(NamedTuple):
    """One side of a row."""

    row: int
    columns: list[int]
    coefficients: list[float]
    sense: str
    limit: float
