"""The tables that are computed from the raw rows of `compare`."""

import math

import numpy as np
import pandas as pd

from curiopt.data.atomic import PathLike
from curiopt.errors import InputError

PROVED = ("optimal", "infeasible")
FAILED = ("crashed", "overran", "invalid")
SHIFT_SECONDS = 0.001

_TEXT = ("instance", "family", "solver", "status", "note", "selected")
_NUMBERS = ("n", "objective", "bound", "best_known", "gap", "seconds", "warm_up_seconds", "time_limit")


def as_results(results: pd.DataFrame | PathLike) -> pd.DataFrame:
    """The rows of `compare`, given as they are or as the path of a results.csv."""
    if not isinstance(results, pd.DataFrame):
        results = pd.read_csv(
            results,
            dtype=dict.fromkeys(_TEXT, str),
            keep_default_na=False,
            na_values={name: [""] for name in _NUMBERS},
            float_precision="round_trip",
        )
    if missing := [name for name in (*_TEXT[:4], *_NUMBERS) if name not in results]:
        raise InputError(f"these are not the results of compare: there is no column {', '.join(missing)}.")
    if results.empty:
        raise InputError("the results have no rows.")
    return results


def per_instance(results: pd.DataFrame | PathLike) -> pd.DataFrame:
    """A row for each solver and instance: the median time of its repeats, and their worst outcome.

    A solve that fails or finds nothing is charged the whole time limit, or giving up would look fast.
    """
    rows = as_results(results)
    status = rows["status"]
    failed = status.isin(FAILED)
    charged = failed | (status == "unknown")
    rows = rows.assign(
        proved=status.isin(PROVED),
        answered=status.isin((*PROVED, "feasible")),
        failed=failed,
        seconds=rows["seconds"].mask(charged, np.fmax(rows["seconds"], rows["time_limit"])),
    )
    how = dict.fromkeys(("family", "n", "warm_up_seconds"), "first")
    how |= {"proved": "all", "answered": "all", "failed": "any", "gap": "max", "seconds": "median"}
    return rows.groupby(["solver", "instance"], sort=False).agg(how).reset_index()


def shifted_geometric_mean(seconds: pd.Series) -> float:
    """``exp(mean(log(t + s))) - s`` with a shift s of 1 ms, which damps both the shortest and longest times.

    >>> round(shifted_geometric_mean(pd.Series([0.001, 0.007])), 9)
    0.003
    """
    return SHIFT_SECONDS * math.expm1(np.log1p(seconds / SHIFT_SECONDS).mean())


def summarise_comparison(results: pd.DataFrame | PathLike, *, by_family: bool = False) -> pd.DataFrame:
    """A row for each solver, or for each family and solver, with times in seconds.

    `proved` and `answered` are shares of the instances, and `failed` counts those on which the solver
    crashed, overran or was wrong. Gaps are over the instances where it gave a feasible selection.
    """
    rows = per_instance(results)
    if by_family:
        rows = rows.iloc[np.argsort(pd.factorize(rows["family"])[0], kind="stable")]
    table = rows.groupby(["family", "solver"] if by_family else ["solver"], sort=False).agg(
        instances=("instance", "size"),
        proved=("proved", "mean"),
        answered=("answered", "mean"),
        failed=("failed", "sum"),
        mean_gap=("gap", "mean"),
        worst_gap=("gap", "max"),
        median=("seconds", "median"),
        p99=("seconds", lambda seconds: seconds.quantile(0.99)),
        shifted_mean=("seconds", shifted_geometric_mean),
        warm_up=("warm_up_seconds", "first"),
    )
    return table.reset_index()
