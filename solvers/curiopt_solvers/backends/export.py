"""A program as an LP or MPS file, for any other solver."""

import os
import re
import uuid
from collections.abc import Iterable, Iterator
from itertools import compress
from pathlib import Path

from curiopt_solvers.backends.formulation import formulate
from curiopt_solvers.backends.sparse import Line, System
from curiopt_solvers.errors import ProblemError
from curiopt_solvers.program.arrays import Bools
from curiopt_solvers.program.problem import Problem

_MPS_SENSES = {"<=": "L", ">=": "G", "=": "E"}
_SIDES = {"<=": "_max", ">=": "_min", "=": ""}


def export(problem: Problem, path: str | os.PathLike[str]) -> None:
    """Write the program in the format that the suffix names: `.lp` (CPLEX LP) or `.mps` (free MPS).

    Item i is the binary variable ``y<i>``. Numbers are unscaled, with the digits that restore each exactly.
    Readers disagree on how MPS says "maximise", so that file minimises the negated values: the selection
    is the same and the objective has the opposite sign. The file appears whole or not at all.

    The program is always linear. Rules on order and a discount add the binary ``x<i>_<r>``, for item i at rank r.
    Allowances, penalties and the cost of pairs add ``e<j>``, the excess of row j.
    """
    export_system(formulate([problem]), path)


def export_system(system: System, path: str | os.PathLike[str]) -> None:
    """`export`, for a system that may hold many programs."""
    target = Path(path)
    write = {".lp": _lp, ".mps": _mps}.get(target.suffix.lower())
    if write is None:
        raise ProblemError(f"{target}: cannot tell the format from the suffix; use .lp or .mps.")
    if not len(system.values):
        raise ProblemError(f"{target}: the program has no items, so there is nothing to write.")
    scratch = target.with_name(f".{uuid.uuid4().hex[:8]}.{target.name}")
    try:
        with scratch.open("w", encoding="ascii") as file:
            file.writelines(f"{line}\n" for line in write(system))
        scratch.replace(target)
    except OSError as error:
        raise ProblemError(f"{target} cannot be written: {error.strerror}.") from None
    finally:
        scratch.unlink(missing_ok=True)


def _name(system: System, line: Line) -> str:
    # The number keeps apart names that differ only in characters which the formats forbid.
    words = re.sub("[^A-Za-z0-9]+", "_", system.names[line.row])[:40].rstrip("_")
    return f"r{line.row}_{words}{_SIDES[line.sense]}"


def _lp_terms(variables: Iterable[str], coefficients: list[float]) -> Iterator[str]:
    for variable, coefficient in zip(variables, coefficients, strict=True):
        yield f"  {'-' if coefficient < 0 else '+'} {abs(coefficient)!r} {variable}"


def _lp(system: System) -> Iterator[str]:
    variables, binary = system.column_names(), system.integral & (system.most == 1)
    yield from ("Maximize", " value:")
    # Zeros too: readers number the variables in the order of their first appearance.
    yield from _lp_terms(variables, system.values.tolist())
    yield "Subject To"
    for line in system.lines():
        yield f" {_name(system, line)}:"
        yield from _lp_terms((variables[column] for column in line.columns), line.coefficients)
        yield f"  {line.sense} {line.limit!r}"
    sections = {
        "Bounds": [f"0 <= {variables[j]} <= {system.most.item(j)!r}" for j in (~binary).nonzero()[0]],
        "Binary": list(compress(variables, binary)),
        "General": list(compress(variables, system.integral & ~binary)),
    }
    for heading, entries in sections.items():
        if entries:
            yield from (heading, *(f" {entry}" for entry in entries))
    yield "End"


def _mps(system: System) -> Iterator[str]:
    lines, variables = {_name(system, line): line for line in system.lines()}, system.column_names()
    entries = [[("negated_value", -value)] for value in system.values.tolist()]
    for name, line in lines.items():
        for column, coefficient in zip(line.columns, line.coefficients, strict=True):
            entries[column].append((name, coefficient))

    def entries_of(columns: Bools) -> Iterator[str]:
        return (
            f" {variables[j]} {name} {entry!r}" for j in columns.nonzero()[0] for name, entry in entries[j]
        )

    yield from ("* The objective is negated: minimise it.", "NAME curiopt FREE", "ROWS", " N negated_value")
    yield from (f" {_MPS_SENSES[line.sense]} {name}" for name, line in lines.items())
    yield from ("COLUMNS", " MARKER 'MARKER' 'INTORG'")
    yield from entries_of(system.integral)
    yield " MARKER 'MARKER' 'INTEND'"
    yield from entries_of(~system.integral)
    yield "RHS"
    yield from (f" RHS {name} {line.limit!r}" for name, line in lines.items())
    yield "BOUNDS"
    yield from (f" UP BOUND {name} {most:.17g}" for name, most in zip(variables, system.most, strict=True))
    yield "ENDATA"
