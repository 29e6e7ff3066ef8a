"""Every setting of a grid, solved over one set of candidates and measured against the control."""

import logging
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from curiopt.data.progress import stage
from curiopt.metrics.per_user import Floats
from curiopt.reranking.settings import Settings
from curiopt.studies.evaluate.changes import ROUNDING
from curiopt.studies.evaluate.judged import JudgedCandidates, JudgedLists, control, mean
from curiopt.studies.tune.goal import Goal
from curiopt.studies.tune.grid import Grid

_LONG_SECONDS = 120


@dataclass(frozen=True, eq=False)
class Cell:
    """One setting, its row of metrics (in which no budget is c = inf), and whether it clears every floor."""

    settings: Settings
    row: dict[str, Any]
    clears: bool
    is_control: bool


class Sweeper:
    """Makes the cells of one K. `before` holds the lists of `baseline`, the control."""

    def __init__(
        self, grid: Grid, goal: Goal, baseline: Settings, before: JudgedLists, **solving: Any
    ) -> None:
        self._grid, self._goal, self._baseline, self._solving = grid, goal, baseline, solving
        self._before = {metric: metric.of(before) for metric in goal.metrics}
        self.control = self._cell(baseline, before, before.summary("used"))

    def cells(self, candidates: JudgedCandidates, settings: Settings) -> list[Cell]:
        """A cell for each combination of the other numbers, each theta and each c, in that order."""
        grid = self._grid
        cells: list[Cell] = []
        cs: Sequence[float] | None = grid.cs
        with stage("Sweeping", grid.cells) as advance:
            for program in grid.programs(settings):
                started, free = time.perf_counter(), []
                for theta in grid.thetas:
                    unbudgeted = replace(program, theta=theta, c=None)
                    lists = candidates.solve(unbudgeted, **self._solving)
                    free.append((self._cell(unbudgeted, lists, lists.summary("used")), lists.summary("used")))
                if not cells:
                    _announce_if_long((time.perf_counter() - started) * grid.cells / len(grid.thetas))
                if cs is None:
                    loosest = np.fmax.reduce([used for _, used in free])
                    cs = budget_range(candidates, program, loosest, grid.steps, **self._solving)
                for cell, used in free:
                    for c in cs:
                        budgeted = replace(cell.settings, c=c)
                        cells.append(self._cell(budgeted, candidates.solve(budgeted, **self._solving), used))
                        advance(1)
                    if grid.unbudgeted:
                        cells.append(cell)
                        advance(1)
        return cells

    def _cell(self, settings: Settings, lists: JudgedLists, unconstrained: Floats) -> Cell:
        """`unconstrained` is the novelty of each user's list under these settings without a budget."""
        infeasible = lists.summary("relaxed", False) | ((lists.sizes == 0) & ~np.isnan(unconstrained))
        binding = lists.summary("binding", False) & ~infeasible
        states = {"slack": ~binding & ~infeasible, "binding": binding, "infeasible": infeasible}
        values = {metric: _paired(metric.of(lists), before) for metric, before in self._before.items()}
        row = {
            "k": settings.k,
            "theta": settings.theta,
            "c": math.inf if settings.c is None else settings.c,
            **self._grid.numbers(settings),
            **lists.means(),
            **{metric.name: mean(own) for metric, own in values.items()},
            **{f"share_{state}": float(users.mean()) for state, users in states.items()},
        }
        kept = all(
            clears(metric.sign * values[metric], metric.sign * self._before[metric], share)
            for metric, share in self._goal.floors.items()
        )
        weightless = not any(term.weight for term in settings.terms)
        is_control = (
            weightless and (settings.theta, settings.c) == (0, None) and control(settings) == self._baseline
        )
        return Cell(settings, row, kept, is_control)


def clears(after: Floats, before: Floats, share: float) -> bool:
    """Whether values, of which higher are better, keep a floor by a margin of one standard error.

    Without the margin the best of hundreds of settings would sit right on the floor, and fall below it on new
    data half of the time.
    """
    margins = after - before + (1 - share) * np.sign(mean(before)) * before
    margins = margins[~np.isnan(margins)]
    error = margins.std(ddof=1) / math.sqrt(len(margins)) if len(margins) > 1 else 0.0
    return bool(mean(margins) - error >= -ROUNDING)


def _paired(after: Floats, before: Floats) -> Floats:
    """Values for just the users whom the control has them for. One who loses theirs keeps it, so that is no gain."""
    return np.where(np.isnan(after) | np.isnan(before), before, after)


def budget_range(
    candidates: JudgedCandidates, settings: Settings, loosest: Floats, steps: int, **solving: Any
) -> list[float]:
    """Up to `steps - 1` values of c, from the least that any user can meet to where every budget is slack.

    Each user has a least feasible c and a first slack one. The values are quantiles of all of these, so they
    lie densest where budgets bind. The last quantile is no budget, and 1, the default, replaces its nearest.
    """
    tightest = candidates.solve(replace(control(settings), c=0.0, on_infeasible="relax"), **solving)
    with np.errstate(invalid="ignore", divide="ignore"):
        turns = np.concatenate([tightest.summary("least"), loosest]) / np.tile(allowance(tightest), 2)
    turns = turns[np.isfinite(turns)]
    if not len(turns):
        return []
    values = np.quantile(turns, np.linspace(0, 1, steps)[:-1])
    if len(values) > 1 and turns.min() <= 1 <= turns.max():
        values[1 + np.abs(values[1:] - 1).argmin()] = 1.0
    return _rounded_up(values)


def allowance(lists: JudgedLists) -> Floats:
    """Each user's budget at c = 1: the length of their list times their ATP."""
    atp, judged = np.full(lists.users, np.nan), lists.candidates.user >= 0
    atp[lists.candidates.user[judged]] = lists.candidates.scored["atp"].to_numpy()[judged]
    return np.asarray(atp * lists.sizes)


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
