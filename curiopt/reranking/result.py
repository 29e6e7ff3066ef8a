"""What `rerank` returns."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from curiopt.data.atomic import PathLike
from curiopt.data.caching import cached
from curiopt.errors import InputError
from curiopt.reranking import summary
from curiopt.reranking.plan import Plan
from curiopt.reranking.reasons import costs
from curiopt.reranking.reasons.case import Case, Room
from curiopt.reranking.reasons.costs import Lifted
from curiopt.reranking.reasons.why import Reason, why
from curiopt.reranking.settings import Settings
from curiopt.reranking.tally import Tally, Whole, closing_lines
from curiopt.rules.across_users import SharedRule
from curiopt_solvers._core import OPTIMAL_GAP
from curiopt_solvers.program.arrays import Bools, Floats, Ints
from curiopt_solvers.program.solution import FEASIBLE, INFEASIBLE, OPTIMAL, UNKNOWN, Status, relative_gap

PRICE_COLUMNS = ["rule", "item_id", "side", "limit", "used", "price"]
_LEADING = ["user_id", "item_id", "rank", "original_rank", "score", "novelty", "curiousness"]


@dataclass(frozen=True, eq=False)
class Coupled:
    """The outcome of rules across users. `settled` and `numbers` are those of `SharedRows`."""

    status: Status
    bound: float
    prices: pd.DataFrame
    settled: bool
    numbers: list[dict[str, int]]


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

    def why(self, user: object, item: object) -> Reason:
        """Why an item is in a user's list or out of it, from a few exact solves of that user's program.

        Under rules across users, the other users keep their lists.
        """
        if (code := self._plan.candidates.users.code(user)) < 0:
            raise InputError(f"User {user} has no candidates here. Name a user of the summary.")
        return why(self._case(code), item)

    def costs(self) -> pd.DataFrame:
        """A row for each `rule`, the ATP budget and all together, from solving every program without it.

        `users` counts those whom it binds, and `shortened` those of them who would have a longer list. `loss` is the
        objective lost, `share` that over the objective without it, and `proved` says whether every solve was.
        """
        return costs.table([self._cost_sums()])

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

    def _case(self, user: int) -> Case:
        return Case.of(self._plan, user, rooms=self._rooms)

    @cached
    def _rooms(self) -> list[Room]:
        if self._coupled is None:
            return []
        shared = (rule for rule in self._settings.rules if isinstance(rule, SharedRule))
        sets = [(rule.name, rows) for rule in shared for rows in rule.rows(self._plan.candidates)]
        left = (self.prices["limit"] - self.prices["used"]).abs().to_numpy(np.float64)
        return [
            Room(
                name, rows.row, left[[numbers[key] for key in rows.keys]], rows.least,
                any(isinstance(limit, Fraction) for limit in rows.limits),
            )
            for (name, rows), numbers in zip(sets, self._coupled.numbers, strict=True)
        ]  # fmt: skip

    def _lifted(self) -> Iterator[Lifted]:
        def solve_whole(settings: Settings) -> tuple[Plan, bool]:
            from curiopt.reranking.across_users.solving import solve_together

            again = solve_together(self._plan.candidates, settings, self._plan.method)
            return again._plan, again._proved

        return costs.lifted(self._plan, self._proved, solve_whole)

    def _cost_sums(self) -> pd.DataFrame:
        return costs.sums(self._plan, self._lifted())

    @property
    def _proved(self) -> bool:
        return self.status in (Status.OPTIMAL, Status.INFEASIBLE)

    def _tally(self) -> Tally:
        return Tally.of(self._plan, self._solver)

    def _magnitude(self) -> float:
        return max(math.fsum(self._plan.columns.magnitude[self._served].tolist()), abs(self.objective))
