"""A program as an LP or MPS file, for any other solver."""

import math
import os
import re
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from curiopt_solvers.arrays import Floats
from curiopt_solvers.errors import ProblemError
from curiopt_solvers.problem import Problem

_MPS_SENSES = {"<=": "L", ">=": "G", "=": "E"}


@dataclass(frozen=True, eq=False)
class _Line:
    name: str
    coefficients: Floats
    sense: str
    limit: float


def export(problem: Problem, path: str | os.PathLike[str]) -> None:
    """Write the program in the format that the suffix names: `.lp` (CPLEX LP) or `.mps` (free MPS).

    Item i is the binary variable ``y<i>``. Numbers are unscaled, with the digits that restore each exactly.
    Readers disagree on how MPS says "maximise", so that file minimises the negated values: the selection
    is the same and the objective has the opposite sign. The file appears whole or not at all.
    """
    target = Path(path)
    write = {".lp": _lp, ".mps": _mps}.get(target.suffix.lower())
    if write is None:
        raise ProblemError(f"{target}: cannot tell the format from the suffix; use .lp or .mps.")
    if problem.n == 0:
        raise ProblemError(f"{target}: the program has no items, so there is nothing to write.")
    scratch = target.with_name(f".{uuid.uuid4().hex[:8]}.{target.name}")
    try:
        with scratch.open("w", encoding="ascii") as file:
            file.writelines(f"{line}\n" for line in write(problem))
        scratch.replace(target)
    except OSError as error:
        raise ProblemError(f"{target} cannot be written: {error.strerror}.") from None
    finally:
        scratch.unlink(missing_ok=True)


def _constraints(problem: Problem) -> list[_Line]:
    lines = [_Line("count", np.ones(problem.n), "=", float(problem.k))]
    if problem.budget < math.inf:
        lines.append(_Line("budget", problem.weights, "<=", problem.budget))
    for number, row in enumerate(problem.as_rows()):
        # The number keeps apart names that differ only in characters which the formats forbid.
        name = f"r{number}_{re.sub('[^A-Za-z0-9]+', '_', row.name)[:40]}"
        for side, sense, limit in (("min", ">=", row.lower), ("max", "<=", row.upper)):
            if math.isfinite(limit):
                lines.append(_Line(f"{name}_{side}", row.coefficients, sense, limit))
    return lines


def _lp_terms(coefficients: Floats, items: list[int]) -> Iterator[str]:
    for i in items:
        yield f"  {'-' if coefficients[i] < 0 else '+'} {abs(float(coefficients[i]))!r} y{i}"


def _lp(problem: Problem) -> Iterator[str]:
    yield from ("Maximize", " value:")
    # Zeros too: readers number the variables in the order of their first appearance.
    yield from _lp_terms(problem.values, list(range(problem.n)))
    yield "Subject To"
    for line in _constraints(problem):
        yield f" {line.name}:"
        yield from _lp_terms(line.coefficients, np.flatnonzero(line.coefficients).tolist() or [0])
        yield f"  {line.sense} {line.limit!r}"
    yield "Binary"
    yield from (f" y{i}" for i in range(problem.n))
    yield "End"


def _mps(problem: Problem) -> Iterator[str]:
    lines = _constraints(problem)
    yield from ("* The objective is negated: minimise it.", "NAME curiopt FREE", "ROWS", " N negated_value")
    yield from (f" {_MPS_SENSES[line.sense]} {line.name}" for line in lines)
    yield from ("COLUMNS", " MARKER 'MARKER' 'INTORG'")
    for i, column in enumerate(np.array([line.coefficients for line in lines]).T):
        yield f" y{i} negated_value {-float(problem.values[i])!r}"
        yield from (f" y{i} {lines[row].name} {float(column[row])!r}" for row in np.flatnonzero(column))
    yield from (" MARKER 'MARKER' 'INTEND'", "RHS")
    yield from (f" RHS {line.name} {line.limit!r}" for line in lines)
    yield "BOUNDS"
    yield from (f" UP BOUND y{i} 1" for i in range(problem.n))
    yield "ENDATA"
