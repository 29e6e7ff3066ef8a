"""The search for prices, and the repair to selections that keep every shared row.

At any prices p >= 0, the programs' best values net of prices, plus ``p @ limits``, bound the whole program.
Each row's price follows the sign of its excess, with a step of its own that grows while the sign holds and
shrinks when it turns. Repair then charges more and more for the rows that are still over, so that the programs
which lose least give way first. Last, rows left with room are made cheaper until they fill.
"""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain, islice, repeat
from typing import Any

import numpy as np

from curiopt_solvers._core import OPTIMAL_GAP, accept_in_turn
from curiopt_solvers.decomposition import blocks as steps
from curiopt_solvers.decomposition.blocks import PLACE, Blocks, Lists, Result, Shared
from curiopt_solvers.decomposition.whole import solve_whole
from curiopt_solvers.program.arrays import Bools, Floats, Ints
from curiopt_solvers.program.solution import Status, relative_gap

# Iterations of the price search before each attempt at repair.
ROUNDS = (12, 12, 24, 48, 96)
# Steps and penalties are shares of the range of the values, with what the terms can cost an item.
FIRST_STEP, GROWTH, SHRINKAGE, LEAST_STEP = 0.04, 1.25, 0.5, 1e-7
FIRST_PENALTY, ESCALATION = 0.004, 1.6
# Repair gives up after this many sweeps that do not lower the total excess.
PATIENCE = 200
DISCOUNTS = (0.9, 0.7, 0.35, 0.0)
# Prices stop here, where sums still hold the values' digits.
HIGHEST_PRICE = 1e5
# With `finish`, a case of up to this size that is still short of its gap goes to HiGHS whole.
SMALL_SIZE, SMALL_NODES = 3000, 2000


@dataclass
class Verdict:
    """How the whole program came out. `selections` are each block's, and keep every row unless there are no lists."""

    status: Status
    objective: float
    bound: float
    prices: Floats
    usage: Ints
    selections: list[Lists]
    general: str = ""
    """The general solver that chose the lists, if one did."""


def coordinate(blocks: Blocks, shared: Shared, *, gap: float, time_limit: float, finish: bool) -> Verdict:
    """Maximise over all blocks subject to the shared rows, until the certified `gap` or the time limit."""
    search = _Search(blocks, shared, max(gap, OPTIMAL_GAP), time_limit)
    search.offer()
    if not search.done():
        search.ascend(1)
    for iterations in ROUNDS:
        if search.done():
            break
        search.ascend(iterations)
        if not search.done():
            search.find_lists()
    if finish and search.size <= SMALL_SIZE and not search.done():
        search.solve_whole("highs", SMALL_NODES)
    return search.concluded()


def solve_undivided(blocks: Blocks, shared: Shared, *, solver: str, gap: float, time_limit: float) -> Verdict:
    """The same program as one, through "highs" or "cbc". There are no prices."""
    search = _Search(blocks, shared, gap, time_limit)
    search.verdict.prices = np.full(len(shared.limits), math.nan)
    search.solve_whole(solver, None)
    return search.concluded()


class _Search:
    def __init__(self, blocks: Blocks, shared: Shared, gap: float, time_limit: float) -> None:
        self.blocks, self.shared, self.gap = blocks, shared, gap
        self.signs, self.limits = shared.signs, (limits := shared.limits)
        self.deadline = time.perf_counter() + time_limit
        starts, places, longest, sizes, lowest, highest, costs = zip(
            *blocks.each(steps.survey, repeat(())), strict=True
        )
        self.size, self.places, self.longest = sum(sizes), sum(places), max(longest)
        self.chosen: list[Lists] = list(starts)
        self.lowest = min(lowest) - max(costs) if self.size else 0.0
        self.scale = (max(highest) - self.lowest if self.size else 0.0) or abs(self.lowest) or 1.0
        self.prices, self.direction = np.zeros(len(limits)), np.zeros(len(limits), np.int64)
        self.steps = np.full(len(limits), FIRST_STEP * self.scale)
        self.excess, self.priced_at = -limits, self.prices
        self.magnitude = 0.0
        self.verdict = Verdict(
            Status.UNKNOWN, -math.inf, math.inf, self.prices, np.zeros_like(limits), self.chosen
        )

    def done(self) -> bool:
        return self.verdict.status == Status.INFEASIBLE or self._gap() <= self.gap or self._late()

    def concluded(self) -> Verdict:
        verdict = self.verdict
        if verdict.status == Status.INFEASIBLE:
            verdict.bound = -math.inf
        elif verdict.status == Status.FEASIBLE and self._gap() <= OPTIMAL_GAP:
            verdict.status = Status.OPTIMAL
        return verdict

    def ascend(self, iterations: int) -> None:
        """Move the prices towards the least bound."""
        for _ in range(iterations):
            self.priced_at = self.prices
            self.chosen, self.excess, bound = self._evaluate(self.prices, with_objective=True)
            if bound <= self.verdict.bound:
                self.verdict.bound, self.verdict.prices = bound, self.prices
            if (self.excess <= 0).all():
                self.offer()
            elif bound < self.places * self.lowest:
                self._refute([self.prices])
            if self.done():
                return
            direction = np.sign(self.excess) * ((self.excess > 0) | (self.prices > 0))
            turn = direction * self.direction
            self.steps = self.steps * np.array([SHRINKAGE, 1.0, GROWTH])[turn + 1]
            self.steps = self.steps.clip(LEAST_STEP * self.scale, HIGHEST_PRICE * self.scale)
            self.prices = (self.prices + direction * self.steps).clip(0, HIGHEST_PRICE * self.scale)
            self.direction = np.where(turn < 0, 0, direction)

    def find_lists(self) -> None:
        """Repair the present selections and improve them, or else look for a proof that none can be."""
        prices, penalties = self.priced_at, np.full(len(self.limits), FIRST_PENALTY * self.scale)
        least, idle = math.inf, 0
        while idle < PATIENCE:
            broken = self.excess > 0
            total = float(self.excess[broken].sum(dtype=np.float64))
            least, idle = min(least, total), 0 if total < least else idle + 1
            if not broken.any() or self._late() or penalties.max() > HIGHEST_PRICE * self.scale:
                break
            self._sweep(prices, prices + penalties, broken, releasing=True)
            penalties = np.where(broken & (self.excess > 0), penalties * ESCALATION, penalties)
        if (self.excess > 0).any():
            if self.verdict.status == Status.UNKNOWN:
                self._refute([prices, penalties, *_level_sets(prices), *_level_sets(penalties)])
            return
        barred = np.full(len(prices), 2 * self.longest * (self.scale + prices.sum()))
        for discount in DISCOUNTS:
            self.offer()
            if self.done():
                return
            self._sweep(discount * prices, barred, self.excess < 0, releasing=False)
        self.offer()

    def solve_whole(self, solver: str, nodes: int | None) -> None:
        parts = self.blocks.each(steps.gather, repeat(()))
        found = solve_whole(list(chain(*parts)), self.shared, solver, self.gap, self.deadline, nodes)
        if found.selections is not None:
            lists = iter(found.selections)
            self.chosen = [
                np.concatenate([np.empty(0, np.int32), *islice(lists, len(part))]).astype(np.int32)
                for part in parts
            ]
            if self.offer():
                self.verdict.general = solver
        if found.bound == -math.inf and self.verdict.status == Status.UNKNOWN:
            self.verdict.status = Status.INFEASIBLE
        elif found.bound > -math.inf:
            self.verdict.bound = min(self.verdict.bound, max(found.bound, self.verdict.objective))

    def _each(self, step: Callable[..., Result], *arguments: Any) -> list[Result]:
        return self.blocks.each(step, [(lists, *arguments) for lists in self.chosen])

    def _evaluate(self, prices: Floats, *, with_objective: bool) -> tuple[list[Lists], Ints, float]:
        """The best selections at these prices, the rows' excess under them, and the bound."""
        chosen, usages, parts = zip(*self._each(steps.solve_priced, prices, with_objective), strict=True)
        bound = math.fsum(chain(*parts, (prices * self.limits / PLACE).tolist()))
        return list(chosen), np.sum(usages, axis=0) - self.limits, bound

    def _refute(self, weightings: list[Floats]) -> None:
        """No selections exist if, for some weights on the rows, even the least weighted usage is over the limits."""
        for weights in weightings:
            if weights.any() and not self._late():
                weights = weights / weights.max()
                if self._evaluate(weights, with_objective=False)[2] < -OPTIMAL_GAP * (self.places + 1):
                    self.verdict.status = Status.INFEASIBLE
                    return

    def _sweep(self, under: Floats, over: Floats, rows: Bools, *, releasing: bool) -> None:
        """Let the programs that could release a unit of one of `rows`, or else take one, propose a change."""
        # Column 0 is for an item that would be added, and column 1 for one that would be dropped.
        takes = np.column_stack([self.signs > 0, self.signs < 0])
        beyond = self.excess[:, None] + takes > 0
        charges = self.signs[:, None] * np.where(beyond, over[:, None], under[:, None])
        proposals = self._each(steps.propose, charges, rows[:, None] & (takes != releasing))
        before, self.chosen = self.chosen, []
        for lists, moves in zip(before, proposals, strict=True):
            accepted, self.excess = accept_in_turn(
                moves.sizes, moves.gains, moves.rows, moves.amounts, self.excess, under / PLACE, over / PLACE
            )
            kept = accepted.repeat(moves.lengths) > 0
            self.chosen.append(lists.copy())
            self.chosen[-1][moves.places[kept]] = moves.items[kept]

    def offer(self) -> bool:
        """Keep the present selections if a fresh count finds them within every row, and the best so far."""
        usages, values, magnitudes = zip(*self._each(steps.recount), strict=True)
        usage, objective = np.sum(usages, axis=0), math.fsum(chain(*values))
        better = bool((usage <= self.limits).all()) and objective > self.verdict.objective
        if better:
            self.verdict.status, self.verdict.objective = Status.FEASIBLE, objective
            self.verdict.usage, self.verdict.selections = usage, self.chosen
            self.magnitude = max(math.fsum(chain(*magnitudes)), abs(objective))
        return better

    def _gap(self) -> float:
        return relative_gap(
            max(self.verdict.bound, self.verdict.objective), self.verdict.objective, self.magnitude
        )

    def _late(self) -> bool:
        return time.perf_counter() > self.deadline


def _level_sets(weights: Floats) -> list[Floats]:
    """The rows above each of a few levels, weighted alike: the form that proofs for counts usually take."""
    return [(weights > level * weights.max()).astype(np.float64) for level in (0.5, 0.1, 1e-3)]
