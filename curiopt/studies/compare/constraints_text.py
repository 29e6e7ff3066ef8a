"""What a program holds besides its values, weights, k and budget, as JSON text."""

import json
import math
from typing import Any

from curiopt_solvers.program.constraints import Allowance, GroupCap, Penalty, RankCap, Row
from curiopt_solvers.program.problem import Problem

_ARRAYS = ("vectors", "discount", "undiscounted")
_KEYS = ("caps", "rows", "pinned", "banned", "order", "allowances", "penalties", *_ARRAYS)
_KINDS: dict[str, type[Row | GroupCap | RankCap]] = {"row": Row, "cap": GroupCap, "order": RankCap}


def written(problem: Problem) -> str:
    """The text of one program."""
    parts = {
        "caps": [_fields(cap) for cap in problem.caps],
        "rows": [_fields(row) for row in problem.rows],
        "pinned": problem.pinned.tolist(),
        "banned": problem.banned.tolist(),
        "order": [_fields(cap) for cap in problem.order],
        "allowances": [_allowance_fields(allowance) for allowance in problem.allowances],
        "penalties": [_fields(penalty) for penalty in problem.penalties],
    }
    for key in _ARRAYS:
        parts[key] = [] if (array := getattr(problem, key)) is None else array.tolist()
    return json.dumps({key: part for key, part in parts.items() if part})


def arguments(text: str | None) -> dict[str, Any]:
    """The keyword arguments of `Problem` that a text gives."""
    parts = json.loads(text or "{}")
    if not isinstance(parts, dict):
        raise ValueError(f"constraints must be a JSON object, with any of: {', '.join(_KEYS)}.")
    if unknown := set(parts) - set(_KEYS):
        raise ValueError(f"unknown constraints {sorted(unknown)}; a newer curiopt may have written them.")
    return parts | {
        "caps": [GroupCap(**cap) for cap in parts.get("caps", ())],
        "rows": [Row(**row) for row in parts.get("rows", ())],
        "order": [RankCap(**cap) for cap in parts.get("order", ())],
        "allowances": [_allowance(**allowance) for allowance in parts.get("allowances", ())],
        "penalties": [Penalty(**penalty) for penalty in parts.get("penalties", ())],
    }


def _fields(part: Row | GroupCap | RankCap | Penalty) -> dict[str, Any]:
    """Its arguments, less those that are None or an infinite limit."""
    fields: dict[str, Any]
    match part:
        case Row():
            fields = {"coefficients": part.coefficients.tolist(), "lower": part.lower, "upper": part.upper}
        case Penalty():
            fields = {"coefficients": part.coefficients.tolist(), "limit": part.limit, "weight": part.weight}
        case GroupCap():
            fields = {"members": part.members.tolist(), "limit": part.limit}
        case RankCap():
            fields = {"members": part.members.tolist(), "limit": part.limit, "window": part.window}
    if isinstance(part, Row | RankCap) and part.ranks is not None:
        fields["ranks"] = part.ranks.tolist()
    return _given(fields | {"name": part.name})


def _allowance_fields(allowance: Allowance) -> dict[str, Any]:
    names = {kind: name for name, kind in _KINDS.items()}
    constraints = [
        {"kind": next(names[kind] for kind in names if isinstance(part, kind)), **_fields(part)}
        for part in allowance.constraints
    ]
    return _given({"constraints": constraints, "limit": allowance.limit, "units": allowance.units.tolist()})


def _allowance(constraints: list[dict[str, Any]], limit: float = math.inf, units: Any = None) -> Allowance:
    parts = []
    for fields in constraints:
        if (kind := fields.pop("kind", None)) not in _KINDS:
            raise ValueError(
                f"the kind of an allowance's constraint is {kind!r}. Choose from: {', '.join(_KINDS)}."
            )
        parts.append(_KINDS[kind](**fields))
    return Allowance(parts, limit, units=units)


def _given(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value not in (None, math.inf, -math.inf)}
