"""Programs as one mixed-integer system, for every general solver and for files.

- The count, the budget, caps, rows, pins and bans are rows over the binary y.
- Rules on order, or a discount, make it an assignment program: the binary ``x<i>_<r>`` says that item i is at rank r.
- A row that may be exceeded has a column ``e<j>`` for its excess. A penalty charges for that column, and an
  allowance limits a sum of them. The excess of a count is a whole number.
- The cost of pairs is linearised after Glover (1975), with one more such row for each item. A solver that
  takes a convex quadratic can have that instead.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from curiopt_solvers._core import ALLOWANCE_TOLERANCE
from curiopt_solvers.backends.normalised import (
    WIDENING,
    as_row,
    greatest_sum,
    hard_rows,
    is_on_order,
    normalised_sides,
    without_negligible,
)
from curiopt_solvers.backends.sparse import System
from curiopt_solvers.program.arrays import Floats, Ints
from curiopt_solvers.program.constraints import Allowance, GroupCap, Kind, Penalty, RankCap, Row
from curiopt_solvers.program.problem import Problem

# An excess that would use up its allowance this many times over per unit is counted as if it did no more. That only
# loosens the row, and keeps its coefficients within the reach of a solver's tolerances.
STEEPEST = 1e5


def formulate(problems: Sequence[Problem], scale: float | None = None, *, quadratic: bool = False) -> System:
    """The programs side by side.

    Without a `scale` every number is the program's own. With one the objective is divided by it, and rows are
    normalised for a solver: each feasible selection stays feasible, and loses no value. That needs 1 <= k <= n.
    `quadratic` is for a single program.
    """
    builder = _Builder(np.concatenate([flat_values(problem) for problem in problems]), scale)
    first = 0
    for problem in problems:
        _Program(builder, problem, first).add(quadratic)
        first += problem.n
    return builder.system()


def flat_values(problem: Problem) -> Floats:
    """What each item is worth whatever its rank."""
    if problem.discount is None:
        return problem.values
    return np.zeros(problem.n) if problem.undiscounted is None else problem.undiscounted


class _Builder:
    """The rows and columns so far. Values are in the programs' own units until `system` is called."""

    def __init__(self, values: Floats, scale: float | None) -> None:
        self.item_values, self.normalised, self.scale = values, scale is not None, scale or 1.0
        self.columns: list[tuple[str, float, float, bool]] = []
        self.rows: list[tuple[Ints, Floats, float, float, str]] = []
        self.vectors: Floats | None = None
        self.assignments: list[tuple[Ints, Ints, Floats | None]] = []

    def column(self, name: str, value: float, most: float, integral: bool) -> int:
        self.columns.append((name, value, most, integral))
        return len(self.item_values) + len(self.columns) - 1

    def row(self, columns: Ints, coefficients: Floats, lower: float, upper: float, name: str) -> None:
        used = coefficients.nonzero()[0]
        self.rows.append((columns[used], coefficients[used], lower, upper, name))

    def system(self) -> System:
        columns, coefficients, lower, upper, names = zip(*self.rows, strict=True)
        added, values, most, integral = zip(*self.columns, strict=True) if self.columns else [()] * 4
        ones = np.ones(len(self.item_values))
        entries = np.concatenate(coefficients), np.concatenate(columns), np.cumsum([0, *map(len, columns)])
        owners, ranks = (np.full(len(ones) + len(added), -1) for _ in range(2))
        owners[: len(ones)], weights = np.arange(len(ones)), np.append(ones, np.zeros(len(added)))
        for y, x, discount in self.assignments:
            owners[x], ranks[x] = y[:, None], np.arange(x.shape[1])
            if discount is not None:
                weights[y], weights[x] = 0, discount
        return System(
            values=np.append(self.item_values, values) / self.scale,
            most=np.append(ones, most),
            integral=np.append(ones, integral) > 0,
            matrix=sparse.csr_array(entries, shape=(len(names), len(ones) + len(added))),
            lower=np.array(lower, np.float64),
            upper=np.array(upper, np.float64),
            names=list(names),
            added=list(added),
            owners=owners,
            ranks=ranks,
            weights=weights,
            vectors=None if self.vectors is None else self.vectors / math.sqrt(self.scale),
        )


class _Program:
    """Adds one program, whose items are the columns from `first` on."""

    def __init__(self, builder: _Builder, problem: Problem, first: int) -> None:
        self.builder, self.problem, self.k = builder, problem, min(problem.k, problem.n + 1)
        self.y, self.values = first + np.arange(problem.n), builder.item_values[first : first + problem.n]
        self.x = np.empty((problem.n, 0), np.int64)

    def add(self, quadratic: bool) -> None:
        problem, builder = self.problem, self.builder
        builder.row(self.y, np.ones(problem.n), problem.k, problem.k, "count")
        for row in hard_rows(problem):
            sides = (
                normalised_sides(row, self.k)
                if builder.normalised
                else [(row.coefficients, row.lower, row.upper)]
            )
            for side in sides:
                builder.row(self.y, *side, row.name)
        if problem.kinds & {Kind.ORDER, Kind.DISCOUNT}:
            self._add_assignment()
        for penalty in problem.penalties:
            self._add_penalty(penalty)
        for allowance in problem.allowances:
            if 0 < allowance.limit < math.inf:
                self._add_allowance(allowance)
        if problem.vectors is not None and quadratic:
            # The squared length of a sum also holds each vector's product with itself.
            self.values += (problem.vectors**2).sum(axis=1)
            builder.vectors = problem.vectors
        elif problem.vectors is not None and self.k > 1:
            self._add_pairs(problem.vectors)

    def _add_assignment(self) -> None:
        problem, builder, k = self.problem, self.builder, self.k
        names = (f"x{item}_{rank + 1}" for item in self.y.tolist() for rank in range(k))
        weights = np.zeros(k) if problem.discount is None else problem.discount
        worth = (np.outer(problem.values, weights) + 0.0).ravel().tolist()
        placed = [builder.column(name, value, 1.0, True) for name, value in zip(names, worth, strict=True)]
        self.x = np.array(placed, np.int64).reshape(problem.n, k)
        builder.assignments.append((self.y, self.x, problem.discount))
        signs = np.append(-1.0, np.ones(k))
        for columns in np.column_stack([self.y, self.x]):
            builder.row(columns, signs, 0.0, 0.0, "one rank for a selected item")
        for columns in self.x.T:
            builder.row(columns, np.ones(problem.n), 1.0, 1.0, "one item at a rank")
        hard = [
            held for allowance in problem.allowances if not allowance.limit for held in allowance.constraints
        ]
        for held in filter(is_on_order, (*problem.order, *problem.rows, *hard)):
            for columns, coefficients, limit, _ in self._sides(held):
                if builder.normalised and isinstance(held, Row):
                    size = float(np.abs(coefficients).max(initial=0)) or 1.0
                    coefficients, limit = without_negligible(coefficients / size, limit / size, k)
                builder.row(columns, coefficients, -math.inf, limit, held.name)

    def _sides(self, held: Row | GroupCap | RankCap) -> Iterator[tuple[Ints, Floats, float, float]]:
        if isinstance(held, RankCap):
            return self._rank_rows(held)
        return self._item_rows(as_row(held, self.problem.n))

    def _rank_rows(self, cap: RankCap) -> Iterator[tuple[Ints, Floats, float, float]]:
        """Each row that can be exceeded, and its greatest excess. A large group is counted by the other items."""
        large = 2 * len(cap.members) > self.problem.n
        counted = np.delete(self.x, cap.members, axis=0) if large else self.x[cap.members]
        for ranks in cap.rank_sets(self.k):
            if (most := min(len(ranks), len(cap.members)) - cap.limit) > 0:
                columns = counted[:, ranks - 1].ravel()
                coefficients = np.full(len(columns), -1.0 if large else 1.0)
                yield columns, coefficients, cap.limit - large * len(ranks), most

    def _item_rows(self, row: Row) -> Iterator[tuple[Ints, Floats, float, float]]:
        """Likewise for the sides of a row over the items."""
        columns = self.y[:, None] if row.ranks is None else self.x[:, row.ranks[row.ranks <= self.k] - 1]
        places = self.k if row.ranks is None else columns.shape[1]
        for coefficients, limit in ((row.coefficients, row.upper), (-row.coefficients, -row.lower)):
            if (most := greatest_sum(coefficients, places) - limit) > 0:
                yield columns.ravel(), coefficients.repeat(columns.shape[1]), limit, most

    def _add_penalty(self, penalty: Penalty) -> None:
        limit, weight = penalty.limit, penalty.weight
        if self.builder.normalised:
            # An excess that every selection has is a constant, which the k items share.
            limit = max(limit, -greatest_sum(-penalty.coefficients, self.k))
            self.values -= weight * (limit - penalty.limit) / self.k
        if weight:
            for side in self._item_rows(Row(penalty.coefficients, upper=limit)):
                self._add_excess(*side, weight, penalty.name)

    def _add_allowance(self, allowance: Allowance) -> None:
        limit, excesses, shares = allowance.limit + ALLOWANCE_TOLERANCE, [], []
        for held, unit in zip(allowance.constraints, allowance.units.tolist(), strict=True):
            for columns, coefficients, upper, most in self._sides(held):
                column, size = self._add_excess(
                    columns, coefficients, upper, min(most, limit / unit), 0.0, held.name
                )
                excesses.append(column)
                shares.append(unit * size)
        coefficients, upper = np.array(shares), allowance.limit
        if self.builder.normalised:
            coefficients, upper = np.minimum(coefficients / limit, STEEPEST), 1 + WIDENING
        if excesses:
            self.builder.row(np.array(excesses), coefficients, -math.inf, upper, "allowance")

    def _add_pairs(self, vectors: Floats) -> None:
        """A selected item pays `least`, which any k - 1 others cost it, and the excess of its products over that.

        Without the item the row's limit is `greatest`, which no k others exceed.
        """
        for item, products in enumerate(vectors @ vectors.T):
            others = np.delete(products, item)
            least, greatest = -greatest_sum(-others, self.k - 1), greatest_sum(others, self.k)
            most = greatest_sum(others, self.k - 1) - least
            self.values[item] -= least
            products[item] = greatest - least
            if most > 0:
                self._add_excess(self.y, products, greatest, most, 1.0, "pairs")

    def _add_excess(
        self, columns: Ints, coefficients: Floats, limit: float, most: float, cost: float, name: str
    ) -> tuple[int, float]:
        """Add a row and the column of its excess. Returns the column, and the excess that one unit of it stands for.

        For a solver, an excess that has a cost and is no count is measured in the objective's own units.
        """
        builder, size = self.builder, 1.0
        count = float(limit).is_integer() and not (coefficients - np.sign(coefficients)).any()
        if count:
            most = math.floor(most)
        elif builder.normalised:
            size = builder.scale / cost if cost else float(np.abs(coefficients).max(initial=0)) or abs(limit)
            coefficients, limit = without_negligible(coefficients / size, limit / size, self.k)
        column = builder.column(f"e{len(builder.rows)}", -cost * size, most / size, count)
        builder.row(np.append(columns, column), np.append(coefficients, -1.0), -math.inf, limit, name)
        return column, size
