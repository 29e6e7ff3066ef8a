"""Between the constraints that a caller writes and the rows of the core's one program form."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from curiopt_solvers import _core
from curiopt_solvers.errors import UnsupportedConstraintError
from curiopt_solvers.program.arrays import Floats, Ints
from curiopt_solvers.program.constraints import Allowance, GroupCap, Penalty, RankCap, Row

if TYPE_CHECKING:
    from curiopt_solvers.program.problem import Problem

_NONE = np.empty(0)
_LARGEST_LIMIT = 1e115


def compiled(problem: "Problem") -> tuple[_core.Program, list[str]]:
    """The core's program, and the name of each source of its rows."""
    rows, names = [], list[str]()
    for constraint, level, unit in _constraints(problem):
        penalty = constraint.weight if isinstance(constraint, Penalty) else math.inf
        window = constraint.window or 0 if isinstance(constraint, RankCap) else 0
        ranks = constraint.ranks if isinstance(constraint, RankCap | Row) else None
        places = None if ranks is None else (ranks - 1).tolist()
        for items, coefficients, limit in _sides(constraint):
            # No sum comes near these, so the row means the same.
            limit = max(limit, -_LARGEST_LIMIT) if limit < _LARGEST_LIMIT else math.inf
            rows.append((items, coefficients, limit, penalty, 0.0, unit, level, len(names), window, places))
        names.append(constraint.name)
    program = _core.program(
        min(problem.k, problem.n + 1), problem.values, problem.weights, problem.budget, rows,
        [allowance.limit for allowance in problem.allowances], problem.vectors,
        _NONE if problem.undiscounted is None else problem.undiscounted,
        _NONE if problem.discount is None or problem.k > problem.n else problem.discount,
    )  # fmt: skip
    return program, names


def restored(*fields: Any) -> _core.Program:
    """For pickle, which cannot name a compiled function."""
    return _core.program(*fields)


def _constraints(problem: "Problem") -> Iterator[tuple[Row | GroupCap | RankCap | Penalty, int, float]]:
    hard: list[Row | GroupCap | RankCap | Penalty] = [*problem.caps, *problem.rows, *problem.fixed_rows()]
    for constraint in (*hard, *problem.order, *problem.penalties):
        yield constraint, -1, 1.0
    for level, allowance in enumerate(problem.allowances):
        for constraint, unit in zip(allowance.constraints, allowance.units.tolist(), strict=True):
            yield constraint, level, unit


def _sides(constraint: Row | GroupCap | RankCap | Penalty) -> list[tuple[Ints, Floats, float]]:
    if isinstance(constraint, GroupCap | RankCap):
        return [(constraint.members, np.ones(len(constraint.members)), float(constraint.limit))]
    items = constraint.coefficients.nonzero()[0]
    terms = constraint.coefficients[items]
    if isinstance(constraint, Penalty):
        return [(items, terms, constraint.limit)]
    return [(items, terms, constraint.upper), (items, -terms, -constraint.lower)]


def arguments_of(program: _core.Program, names: Sequence[str]) -> dict[str, Any]:
    """The arguments of a `Problem`. Each row takes the plainest form that states it, so that most solvers take it."""
    n, allowances = program.n, program.allowances
    hard, penalties, pinned, banned = list[Row | GroupCap | RankCap](), [], list[int](), list[int]()
    soft: dict[int, list[tuple[Row | GroupCap | RankCap, float]]] = defaultdict(list)
    for members, terms, limit, penalty, decay, unit, level, source, window, places in program.rows:
        name, gives_way = names[source], level >= 0 and allowances[level] > 0
        ranks, ordered = None if places is None else np.add(places, 1), bool(window or places)
        if level < 0 and penalty < math.inf:
            if ordered:
                raise UnsupportedConstraintError(f"{name} has a penalty on some ranks. Use the solver auto.")
            steps = _steps(penalty, decay, min(len(members), program.k) - limit)
            penalties += [Penalty(_dense(n, members, terms), limit + j, cost, name=name) for j, cost in steps]
            continue
        constraint: Row | GroupCap | RankCap
        is_count = (terms == 1).all() and (limit.is_integer() or not gives_way)
        if window or (is_count and ordered):
            constraint = RankCap(members, math.floor(limit), ranks=ranks, window=window or None, name=name)
        elif is_count and limit >= 0:
            constraint = GroupCap(members, math.floor(limit * (1 + _core.TOLERANCE)), name=name)
        elif (terms < 0).all():
            constraint = Row(_dense(n, members, -terms), lower=-limit, ranks=ranks, name=name)
        else:
            constraint = Row(_dense(n, members, terms), upper=limit, ranks=ranks, name=name)
        if gives_way:
            soft[level].append((constraint, unit))
        elif isinstance(constraint, GroupCap) and constraint.limit == 0:
            banned += members.tolist()
        elif (terms == -1).all() and limit == -len(members) and not ordered:
            pinned += members.tolist()
        else:
            hard.append(constraint)
    values, undiscounted, discount = program.values, program.undiscounted, program.discount
    return {
        "values": values + undiscounted if len(undiscounted) and not len(discount) else values,
        "weights": program.weights,
        "k": program.k,
        "budget": program.budget,
        "caps": {
            (cap.members.tobytes(), cap.limit): cap for cap in hard if isinstance(cap, GroupCap)
        }.values(),
        "rows": [row for row in hard if isinstance(row, Row)],
        "pinned": pinned,
        "banned": banned,
        "order": [cap for cap in hard if isinstance(cap, RankCap)],
        "allowances": [
            Allowance([each for each, _ in held], allowances[level], units=[unit for _, unit in held])
            for level, held in soft.items()
        ],
        "penalties": penalties,
        "vectors": program.vectors,
        "discount": discount if len(discount) else None,
        "undiscounted": undiscounted if len(undiscounted) and len(discount) else None,
    }


def _steps(penalty: float, decay: float, greatest_excess: float) -> list[tuple[int, float]]:
    """A penalty whose unit j costs ``1 - decay**j`` of it, as plain ones that begin 0, 1, 2 ... units later."""
    costs = (penalty * (1 - decay) * decay**j for j in range(math.ceil(greatest_excess) if decay else 1))
    return [(j, cost) for j, cost in enumerate(costs) if cost > 0]


def _dense(n: int, members: Ints, terms: Floats) -> Floats:
    coefficients = np.zeros(n)
    coefficients[members] = terms
    return coefficients
