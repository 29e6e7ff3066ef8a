"""One user's program: a knapsack with exactly k items."""

import math
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, fields
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from curiopt_solvers import _core
from curiopt_solvers.errors import ProblemError
from curiopt_solvers.program.arrays import (
    Floats,
    Ints,
    finite_vector,
    integer_vector,
    real_number,
    whole_number,
)
from curiopt_solvers.program.compiled import compiled
from curiopt_solvers.program.constraints import Allowance, GroupCap, Kind, Penalty, RankCap, Row
from curiopt_solvers.program.discount import Discount, checked, weights_of

# The general solvers hold the similarities of all pairs, in 8 * n**2 bytes: 200 MB at this limit.
MOST_ITEMS_WITH_VECTORS = 5000


@dataclass(frozen=True, eq=False, init=False)
class Problem:
    """Eq. 6 of Zhao and Lee, with optional further constraints and terms::

        maximise    values @ y  -  penalties  -  sum over i != j of (vectors[i] @ vectors[j]) * y_i * y_j
        subject to  weights @ y <= budget
                    sum(y) == k,  y binary

    The arrays are copied.

    Parameters
    ----------
    values, weights : array_like
        One number for each item.
    k : int
        How many items to select.
    budget : float or None
        None means no budget, and is stored as infinity.
    caps : iterable of GroupCap, optional
        Limits on how many items a group may give.
    rows : iterable of Row, optional
        Any other linear constraints.
    pinned, banned : array_like of int, optional
        Indices that must, or must not, be selected.
    order : iterable of RankCap, optional
        The selection must have an order that keeps these.
    allowances : iterable of Allowance, optional
        Constraints that may be broken by a limited amount.
    penalties : iterable of Penalty, optional
        Costs of exceeding a limit, which state coverage and calibration.
    vectors : array_like of shape (n, d), optional
        Each pair of selected items costs twice their inner product, which states diversity.
    discount : {"log", "reciprocal"} or array_like, optional
        An item's value counts by the weight of its rank: 1 / log2(1 + rank), 1 / rank, or the ones given. They are
        stored as k weights with a mean of 1.
    undiscounted : array_like, optional
        With a discount, what each item adds besides, at any rank.

    References
    ----------
    Zhao and Lee, "How Much Novelty is Relevant? It Depends on Your Curiosity", SIGIR 2016.

    Examples
    --------
    >>> Problem([5, 4, 1], [0.9, 0.3, 0.1], k=2, budget=1.0).n
    3
    """

    values: Floats
    weights: Floats
    k: int
    budget: float
    _: KW_ONLY
    caps: tuple[GroupCap, ...]
    rows: tuple[Row, ...]
    pinned: Ints
    banned: Ints
    order: tuple[RankCap, ...]
    allowances: tuple[Allowance, ...]
    penalties: tuple[Penalty, ...]
    vectors: Floats | None
    discount: Floats | None
    undiscounted: Floats | None
    if TYPE_CHECKING:
        kinds: frozenset[Kind]
        """The kinds of constraint and term that a solver must declare to be given this program."""
        _program: _core.Program
        _names: list[str]

    def __init__(
        self,
        values: ArrayLike,
        weights: ArrayLike,
        k: int,
        budget: float | None,
        *,
        caps: Iterable[GroupCap] = (),
        rows: Iterable[Row] = (),
        pinned: ArrayLike = (),
        banned: ArrayLike = (),
        order: Iterable[RankCap] = (),
        allowances: Iterable[Allowance] = (),
        penalties: Iterable[Penalty] = (),
        vectors: ArrayLike | None = None,
        discount: Discount = None,
        undiscounted: ArrayLike | None = None,
    ) -> None:
        vars(self).update(
            values=finite_vector(values, "values"),
            weights=finite_vector(weights, "weights"),
            k=whole_number(k, "k"),
            budget=math.inf if budget is None else real_number(budget, "budget"),
            caps=_all_of(GroupCap, caps, "caps"),
            rows=_all_of(Row, rows, "rows"),
            pinned=_indices(pinned, "pinned"),
            banned=_indices(banned, "banned"),
            order=_all_of(RankCap, order, "order"),
            allowances=_all_of(Allowance, allowances, "allowances"),
            penalties=_all_of(Penalty, penalties, "penalties"),
            vectors=None if vectors is None else _matrix(vectors),
            undiscounted=None if undiscounted is None else finite_vector(undiscounted, "undiscounted"),
        )
        vars(self).update(discount=_scaled(discount, min(self.k, self.n + 1)))
        self._validate()
        # The core has its own copy, which a change to these arrays would not reach.
        self.values.flags.writeable = self.weights.flags.writeable = False
        program, names = compiled(self)
        vars(self).update(kinds=self._kinds(), _program=program, _names=names)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Problem.__init__(self, **state)

    @property
    def n(self) -> int:
        """The number of items."""
        return len(self.values)

    def as_rows(self) -> list[Row]:
        """The caps, rows, bans and pins, as linear rows."""
        rows = (*self.caps, *self.rows, *self.fixed_rows())
        return [row.as_row(self.n) if isinstance(row, GroupCap) else row for row in rows]

    def fixed_rows(self) -> list[GroupCap | Row]:
        """The bans and the pins, as constraints."""
        rows: list[GroupCap | Row] = [GroupCap(self.banned, 0, name="banned")] if len(self.banned) else []
        if len(self.pinned):
            rows.append(Row(np.isin(np.arange(self.n), self.pinned), lower=len(self.pinned), name="pinned"))
        return rows

    def _validate(self) -> None:
        n = self.n
        if len(self.weights) != n:
            raise ProblemError(f"values has {n} entries, but weights has {len(self.weights)}.")
        if self.undiscounted is not None and (self.discount is None or len(self.undiscounted) != n):
            raise ProblemError(f"undiscounted needs a discount, and an entry for each of the {n} items.")
        if self.budget == -math.inf:
            raise ProblemError("budget is -inf; give a number, or None for no budget.")
        if self.vectors is not None and len(self.vectors) != n:
            raise ProblemError(f"values has {n} entries, but vectors has {len(self.vectors)} rows.")
        index_sets = [("pinned", self.pinned), ("banned", self.banned)]
        soft = [constraint for allowance in self.allowances for constraint in allowance.constraints]
        for constraint in (*self.caps, *self.rows, *self.order, *self.penalties, *soft):
            if isinstance(constraint, GroupCap | RankCap):
                index_sets.append((constraint.name, constraint.members))
            elif len(constraint.coefficients) != n:
                raise ProblemError(
                    f"{constraint.name}: {len(constraint.coefficients)} coefficients for {n} items."
                )
        for name, indices in index_sets:
            if len(indices) and (indices[0] < 0 or indices[-1] >= n):
                wrong = indices[0] if indices[0] < 0 else indices[-1]
                raise ProblemError(f"{name}: index {wrong} is outside the {n} items.")

    def _kinds(self) -> frozenset[Kind]:
        members = [cap.members for cap in self.caps]
        soft = [constraint for allowance in self.allowances for constraint in allowance.constraints]
        ranked = any(isinstance(row, Row) and row.ranks is not None for row in (*self.rows, *soft))
        held = {
            Kind.FIXED: len(self.pinned) or len(self.banned),
            Kind.GROUP_CAPS: self.caps,
            Kind.OVERLAPPING_CAPS: members and np.bincount(np.concatenate(members), minlength=1).max() > 1,
            Kind.ROWS: self.rows,
            Kind.ORDER: self.order or any(isinstance(each, RankCap) for each in soft) or ranked,
            Kind.RANKED_ROWS: ranked,
            Kind.DISCOUNT: self.discount is not None,
            Kind.ALLOWANCES: self.allowances,
            Kind.PENALTIES: self.penalties,
            Kind.PAIRS: self.vectors is not None,
        }
        return frozenset(kind for kind, present in held.items() if present)


def _scaled(discount: Discount, k: int) -> Floats | None:
    if (given := checked(discount, k)) is None:
        return None
    weights = weights_of(given, k)
    # Weights that have been scaled stay as they are, to the last digit.
    return weights if not k or abs(weights.mean() - 1) < 1e-14 else weights / weights.mean()


def _all_of(kind: type, given: Iterable[Any], name: str) -> tuple[Any, ...]:
    listed = tuple(given)
    if not all(isinstance(entry, kind) for entry in listed):
        raise ProblemError(f"{name} must hold only {kind.__name__} objects.")
    return listed


def _indices(given: ArrayLike, name: str) -> Ints:
    indices = integer_vector(given, name)
    return np.unique(indices) if len(indices) > 1 else indices


def _matrix(vectors: ArrayLike) -> Floats:
    try:
        matrix = np.array(vectors, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise ProblemError(f"vectors must hold numbers, in rows of one length: {error}") from None
    if matrix.ndim != 2:
        raise ProblemError(f"vectors must have a row for each item, but has shape {matrix.shape}.")
    if len(matrix) > MOST_ITEMS_WITH_VECTORS:
        raise ProblemError(
            f"vectors has {len(matrix):,} rows, above the limit of {MOST_ITEMS_WITH_VECTORS:,}."
        )
    if len(unusable := np.flatnonzero(~(np.abs(matrix) <= 1e50).all(axis=1))):
        raise ProblemError(f"vectors[{unusable[0]}] has an entry that is not finite and within ±1e+50.")
    return matrix
