"""Instances as a Parquet file.

A row each: `name, family, k, budget, values, weights, best_known, best_selection`. Programs with rules or terms add
`constraints`, and those with what the greedy baselines read add `baselines`. Both are JSON text.
"""

import json
import math
import warnings
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from curiopt.data.atomic import PathLike, replacing
from curiopt.data.tables import Table, as_frame
from curiopt.data.writing import read_whole, write_parquet
from curiopt.errors import CurioptWarning, InputError
from curiopt.studies.compare import constraints_text
from curiopt.studies.compare.instances import Instance
from curiopt_solvers.families.feeds import Mix
from curiopt_solvers.program.arrays import finite_vector, integer_vector
from curiopt_solvers.program.check import violation
from curiopt_solvers.program.problem import Problem

REQUIRED = ("k", "budget", "values", "weights")
SCHEMA = pa.schema(
    {
        "name": pa.large_string(),
        "family": pa.large_string(),
        "k": pa.int64(),
        "budget": pa.float64(),
        "values": pa.list_(pa.float64()),
        "weights": pa.list_(pa.float64()),
        "best_known": pa.float64(),
        "best_selection": pa.list_(pa.int64()),
    }
)


def read_instances(path: PathLike) -> list[Instance]:
    """Read an instances file. Only `k`, `budget`, `values` and `weights` are required.

    A `best_selection` is rechecked, and its objective recomputed. One that is infeasible is set aside, with
    its `best_known` and a warning.

    Parameters
    ----------
    path : path
        A Parquet file.

    Returns
    -------
    list of Instance
    """
    try:
        table = read_whole(path)
    except (OSError, pa.ArrowException) as error:
        reason = (isinstance(error, OSError) and error.strerror) or "it is not a whole Parquet file"
        raise InputError(f"{path}: cannot read instances: {reason}.") from None
    if missing := [name for name in REQUIRED if name not in table.column_names]:
        raise InputError(f"{path}: no column {', '.join(missing)}. Found: {', '.join(table.column_names)}.")
    if not len(table):
        raise InputError(f"{path} holds no instances.")
    instances, set_aside = [], []
    for number, record in enumerate(table.to_pylist(), start=1):
        try:
            instance, rechecked = _instance(record, Path(path).stem, number)
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise InputError(f"{path}, row {number}: {error}") from None
        instances.append(instance)
        set_aside += [] if rechecked else [instance.name]
    if set_aside:
        message = f"{path}: set aside {len(set_aside)} infeasible best_selection, first in {set_aside[0]!r}."
        warnings.warn(message, CurioptWarning, stacklevel=2)
    return instances


def _instance(record: dict[str, Any], stem: str, number: int) -> tuple[Instance, bool]:
    constraints = constraints_text.arguments(record.get("constraints"))
    # pandas writes NaN as an empty cell, so that cannot be taken for "no budget".
    for column in REQUIRED:
        if record[column] is None:
            raise ValueError(f"{column} is empty.{' For no budget, write infinity.' * (column == 'budget')}")
    problem = Problem(record["values"], record["weights"], record["k"], record["budget"], **constraints)
    given = {key: value for key, value in record.items() if value is not None}
    name, family = str(given.get("name", f"{stem}-{number:03}")), str(given.get("family", stem))
    instance = Instance(name, problem, family=family, **_for_baselines(given.get("baselines"), problem.n))
    if not given.get("best_selection"):
        best = float(given.get("best_known", "nan"))
        return replace(instance, best_known=best if math.isfinite(best) else math.nan), True
    selection = integer_vector(given["best_selection"], "best_selection")
    return (instance, False) if violation(problem, selection) else (instance.with_best(selection), True)


def _for_baselines(text: str | None, n: int) -> dict[str, Any]:
    """The `relevance` and `mix` of an instance of n items."""
    parts: dict[str, Any] = json.loads(text or "{}")
    if unknown := set(parts) - {"relevance", "mix"}:
        raise ValueError(f"baselines has the unknown keys {sorted(unknown)}. It may have relevance and mix.")
    if "relevance" in parts:
        parts["relevance"] = finite_vector(parts["relevance"], "baselines: relevance")
        if len(parts["relevance"]) != n:
            raise ValueError(
                f"values has {n} entries, but baselines: relevance has {len(parts['relevance'])}."
            )
    if "mix" in parts:
        weight, shares, target = Mix(**parts["mix"])
        mix = parts["mix"] = Mix(
            float(weight), np.array(shares, float), finite_vector(target, "baselines: target")
        )
        if mix.shares.shape != (n, len(mix.target)):
            raise ValueError(f"baselines: shares needs a row for each of {n} items, as long as target.")
    return parts


def write_instances(instances: Iterable[Instance], path: PathLike, *, results: Table | None = None) -> None:
    """Write an instances file.

    Parameters
    ----------
    instances : iterable of Instance
        What to write.
    path : path
        Ends in .parquet.
    results : table, optional
        The rows of `compare`. Each instance then gets its best answer there.
    """
    check_instances_name(path)
    instances = list(instances)
    if results is not None:
        results = as_frame(results, "results")
        best = results[results["gap"] <= 0].set_index("instance")["selected"].to_dict()
        instances = [
            each.with_best([int(item) for item in best[each.name].split()]) if each.name in best else each
            for each in instances
        ]
    table = pa.Table.from_pylist([_record(instance) for instance in instances], schema=SCHEMA)
    if any(instance.problem.kinds for instance in instances):
        table = table.append_column(
            "constraints", [[constraints_text.written(each.problem) for each in instances]]
        )
    if any(texts := [_baselines_text(instance) for instance in instances]):
        table = table.append_column("baselines", [texts])
    with replacing(path) as scratch:
        write_parquet([table], table.schema, scratch)


def check_instances_name(path: PathLike) -> None:
    """Refuse a name that promises another format."""
    if Path(path).suffix.lower() != ".parquet":
        raise InputError(f"{path}: instances are written as Parquet; end the name in .parquet.")


def _record(instance: Instance) -> dict[str, Any]:
    problem = instance.problem
    program = (problem.k, problem.budget, problem.values, problem.weights)
    cells = (instance.name, instance.family, *program, instance.best_known, instance.best_selection)
    return dict(zip(SCHEMA.names, cells, strict=True))


def _baselines_text(instance: Instance) -> str | None:
    parts: dict[str, Any] = {}
    if instance.relevance is not None:
        parts["relevance"] = instance.relevance.tolist()
    if (mix := instance.mix) is not None:
        parts["mix"] = {"weight": mix.weight, "shares": mix.shares.tolist(), "target": mix.target.tolist()}
    return json.dumps(parts) if parts else None
