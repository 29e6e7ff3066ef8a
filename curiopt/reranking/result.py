"""What `rerank` returns."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from curiopt.caching import cached
from curiopt.data.atomic import PathLike
from curiopt.reranking import summary
from curiopt.reranking.plan import Plan
from curiopt.reranking.settings import Settings
from curiopt.reranking.tally import Tally, Whole, closing_lines
from curiopt_solvers._core import OPTIMAL_GAP
from curiopt_solvers.arrays import Bools, Floats, Ints
from curiopt_solvers.program.solution import FEASIBLE, INFEASIBLE, OPTIMAL, UNKNOWN, Status, relative_gap

PRICE_COLUMNS = ["rule", "item_id", "side", "limit", "used", "price"]
_LEADING = ["user_id", "item_id", "rank", "original_rank", "score", "novelty", "curiousness"]


@dataclass(frozen=True, eq=False)
class Coupled:
    """The outcome of rules across users, for all users together. `settled` is as in `SharedRows`."""

    status: Status
    bound: float
    prices: pd.DataFrame
    settled: bool


class Totals(ABC):
    """The whole program's figures, from each user's status code, objective and bound, wherever they were solved."""

    def __init__(
        self,
        codes: NDArray[np.int32],
        objectives: Floats,
        bounds: Floats,
        settings: Settings,
        coupled: Coupled | None,
    ) -> None:
        self._codes, self._objectives, self._bounds = codes, objectives, bounds
        self._settings, self._coupled = settings, coupled

    @cached
    def status(self) -> Status:
        """The whole program's status, which is "optimal" only with a proof."""
        codes = self._codes
        if self._coupled is not None and self._coupled.status in (Status.INFEASIBLE, Status.UNKNOWN):
            return self._coupled.status
        if len(codes) and not self._served.any():
            return Status.UNKNOWN if (codes == UNKNOWN).any() else Status.INFEASIBLE
        if self._coupled is not None:
            proved = self.gap <= OPTIMAL_GAP and UNKNOWN not in codes and self._coupled.settled
            return Status.OPTIMAL if proved else Status.FEASIBLE
        return Status.OPTIMAL if np.isin(codes, (OPTIMAL, INFEASIBLE)).all() else Status.FEASIBLE

    @cached
    def objective(self) -> float:
        """The sum of the lists' objectives, or NaN if no user has a list."""
        if len(self._codes) and not self._served.any():
            return math.nan
        return math.fsum(self._objectives[self._served].tolist())

    @cached
    def bound(self) -> float:
        """No lists that keep every rule have a greater objective."""
        possible = self._codes != INFEASIBLE
        alone = (
            math.fsum(self._bounds[possible].tolist()) if possible.any() or not len(possible) else -math.inf
        )
        return alone if self._coupled is None else max(min(self._coupled.bound, alone), self.objective)

    @cached
    def gap(self) -> float:
        """The bound less the objective, over the magnitudes of the listed values."""
        if math.isnan(self.objective):
            return math.nan
        return relative_gap(self.bound, self.objective, self._magnitude())

    @property
    def prices(self) -> pd.DataFrame:
        """A row for each limit of the rules across users, with what one more place would be worth."""
        return pd.DataFrame(columns=PRICE_COLUMNS) if self._coupled is None else self._coupled.prices

    def describe(self) -> list[str]:
        """How the run went, in a few sentences."""
        whole = None if self._coupled is None else Whole(self.status, self.gap, self.prices)
        return closing_lines(self._tally(), self._settings, whole)

    def __repr__(self) -> str:
        served = f"{self._served.sum():,} of {len(self._codes):,} users served"
        return f"<{type(self).__name__}: {self.status}, {served}, objective {self.objective:.6g}, gap {self.gap:.2g}>"

    @property
    def _served(self) -> Bools:
        return self._codes <= FEASIBLE

    @abstractmethod
    def _tally(self) -> Tally:
        """How many users each case touched."""

    @abstractmethod
    def _magnitude(self) -> float:
        """The sum of the listed values' magnitudes."""


class Reranking(Totals):
    """The lists, a summary of each user's program, and the status, objective, bound and gap of the whole.

    The whole program is that of the users who can have a list. Those whom their own rules, or
    `on_infeasible="skip"`, leave without one are "infeasible" in the summary. The whole is "infeasible" only
    if that is everyone, or if the rules across users cannot be kept.
    """

    def __init__(self, plan: Plan, coupled: Coupled | None = None, *, solver: str = "") -> None:
        self._plan, self._solver, found = plan, solver or plan.method.solver.name, plan.columns
        super().__init__(found.codes, found.objective, found.bound, plan.settings, coupled)

    @cached
    def lists(self) -> pd.DataFrame:
        """A row for each place: user_id, item_id, rank, original_rank, and the candidates' other columns.

        Unless the candidates have columns of those names, `relevance` is the scaled score and `value` the
        item's own term of the objective.
        """
        candidates, positions, starts = self._plan.candidates, self._plan.positions, self._plan.columns.starts
        sizes = np.diff(starts)
        listed = candidates.frame.take(self.rows).reset_index(drop=True)
        terms = {"relevance": candidates.relevance[positions], "value": self._plan.columns.values}
        listed = listed.assign(
            rank=np.arange(len(positions)) - starts[:-1].repeat(sizes) + 1,
            original_rank=positions - candidates.offsets[:-1].repeat(sizes) + 1,
            **{name: values for name, values in terms.items() if name not in listed},
        )
        return listed[list(dict.fromkeys([*(name for name in _LEADING if name in listed), *listed.columns]))]

    @cached
    def rows(self) -> Ints:
        """For each row of `lists`, its position in the table that was given."""
        return self._plan.candidates.rows[self._plan.positions]

    @cached
    def summary(self) -> pd.DataFrame:
        """A row for each user. docs/reranking.md defines the columns."""
        return summary.table(self._plan, self._solver)

    def export(self, path: PathLike) -> pd.DataFrame:
        """Write the whole program, rules across users included, as `.lp` or `.mps`.

        Returns a table with the user_id and item_id of each variable.
        """
        # Only here, so that serving lists does not load SciPy.
        from curiopt.reranking.across_users.rows import whole_program
        from curiopt_solvers.backends.export import export_system

        candidates = self._plan.candidates
        system, positions = whole_program(self._plan)
        export_system(system, path)
        variables = candidates.frame[["user_id", "item_id"]].take(candidates.rows[positions])
        variables.insert(0, "variable", [f"y{number}" for number in range(len(positions))])
        return variables.reset_index(drop=True)

    def _tally(self) -> Tally:
        return Tally.of(self._plan, self._solver)

    def _magnitude(self) -> float:
        return max(math.fsum(self._plan.columns.magnitude[self._served].tolist()), abs(self.objective))
