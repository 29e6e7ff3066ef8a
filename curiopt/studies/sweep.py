"""Every theta against every c, over one pool of candidates."""

import logging
import math
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from curiopt.metrics.per_user import Floats
from curiopt.progress import Advance
from curiopt.reranking.settings import Settings
from curiopt.studies.pool import Outcome, Pool

_LONG_SECONDS = 120


def sweep(
    pool: Pool,
    settings: Settings,
    thetas: Sequence[float],
    cs: Sequence[float | None] | None,
    steps: int,
    advance: Advance,
    **solving: Any,
) -> pd.DataFrame:
    """A row for each theta and c. No budget is c = inf; without `cs`, `steps` values come from the data."""
    started, rows, loosest = time.perf_counter(), [], []
    for theta in thetas:
        free = pool.solve(replace(settings, theta=theta, c=None), **solving)
        rows.append(_row(free, theta, math.inf, free.summary("used")))
        loosest.append(free.summary("used"))
        advance(1)
    _announce_if_long((time.perf_counter() - started) * (steps if cs is None else len(cs)))
    if cs is None:
        cs = budget_range(pool, settings, np.fmax.reduce(loosest), steps, **solving)
    for theta, unconstrained in zip(thetas, loosest, strict=True):
        for c in cs:
            if c is not None:
                outcome = pool.solve(replace(settings, theta=theta, c=c), **solving)
                rows.append(_row(outcome, theta, c, unconstrained))
                advance(1)
    return pd.DataFrame(rows).sort_values(["theta", "c"], ignore_index=True)


def budget_range(pool: Pool, settings: Settings, loosest: Floats, steps: int, **solving: Any) -> list[float]:
    """Up to `steps - 1` values of c, from the least that any user can meet to where every budget is slack.

    Each user has a least feasible c and a first slack one. The values are quantiles of all of these, so they
    lie densest where budgets bind. The last quantile is no budget, and 1, the default, replaces its nearest.
    """
    tightest = pool.solve(replace(settings, theta=0.0, c=0.0, on_infeasible="relax"), **solving)
    with np.errstate(invalid="ignore", divide="ignore"):
        turns = np.concatenate([tightest.summary("least"), loosest]) / np.tile(allowance(tightest), 2)
    turns = turns[np.isfinite(turns)]
    if not len(turns):
        return []
    values = np.quantile(turns, np.linspace(0, 1, steps)[:-1])
    if len(values) > 1 and turns.min() <= 1 <= turns.max():
        values[1 + np.abs(values[1:] - 1).argmin()] = 1.0
    return _rounded_up(values)


def allowance(outcome: Outcome) -> Floats:
    """Each user's budget at c = 1: the length of their list times their ATP."""
    atp, judged = np.full(outcome.users, np.nan), outcome.pool.user >= 0
    atp[outcome.pool.user[judged]] = outcome.pool.scored["atp"].to_numpy()[judged]
    return np.asarray(atp * outcome.sizes)


def pareto(precision: Floats, fitness: Floats) -> NDArray[np.bool_]:
    """Which points no other beats on one of higher precision and lower fitness without losing on the other.

    >>> pareto(np.array([0.3, 0.2, 0.1, 0.3]), np.array([0.5, 0.2, 0.3, 0.5])).tolist()
    [True, True, False, True]
    """
    points, which = np.unique(np.column_stack([fitness, -precision.round(12)]), axis=0, return_inverse=True)
    best_so_far = np.minimum.accumulate(np.concatenate([[np.inf], points[:-1, 1]]))
    return np.asarray(((points[:, 1] < best_so_far) & ~np.isnan(points[:, 0]))[which.ravel()])


def _row(outcome: Outcome, theta: float, c: float, unconstrained: Floats) -> dict[str, float]:
    """A setting's metrics, and the shares of users for whom its budget is slack, binding or infeasible."""
    infeasible = outcome.summary("relaxed", False) | ((outcome.sizes == 0) & ~np.isnan(unconstrained))
    binding = outcome.summary("binding", False) & ~infeasible
    shares = {"slack": ~binding & ~infeasible, "binding": binding, "infeasible": infeasible}
    states = {f"share_{state}": float(users.mean()) for state, users in shares.items()}
    return {"k": outcome.k, "theta": theta, "c": c, **outcome.means(), **states}


def _rounded_up(values: Floats) -> list[float]:
    """The values at the fewest decimals, from two, that keep them apart."""
    distinct = len(np.unique(values.round(6)))
    for decimals in range(2, 7):
        rounded = np.unique(np.ceil(values.round(9) * 10**decimals - 1e-6) / 10**decimals)
        if len(rounded) >= distinct:
            break
    return [float(value) for value in rounded]


def _announce_if_long(seconds: float) -> None:
    if seconds > _LONG_SECONDS:
        logging.getLogger("curiopt").info(
            f"This grid will take {seconds / 60:.0f} minutes or more. Fewer steps make it shorter."
        )
