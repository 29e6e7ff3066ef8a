"""What a cluster's `rerank` returns."""

import math

import pandas as pd

from curiopt.cluster.job import Done
from curiopt.cluster.model import in_id_order
from curiopt.reranking.closing import Tally, Whole, closing_lines
from curiopt.reranking.result import PRICE_COLUMNS, Coupled
from curiopt.reranking.settings import Settings
from curiopt_solvers.solution import OPTIMAL_GAP, Status, relative_gap


class ClusterReranking:
    """The summary, status, objective, bound, gap and prices of `curiopt.rerank`'s result.

    The lists are in the output file, which has `rows` rows. `unknown_users` and `unknown_items` count those
    that the model has never met.
    """

    def __init__(self, done: list[Done], settings: Settings, coupled: Coupled | None) -> None:
        self.summary = in_id_order(pd.concat([part.summary for part in done]))
        self.rows = sum(part.rows for part in done)
        self.unknown_users = sum(part.unknown_users for part in done)
        self.unknown_items = len(set().union(*(part.unknown_items for part in done)))
        self.prices = coupled.prices if coupled else pd.DataFrame(columns=PRICE_COLUMNS)
        self._tally, self._settings, self._coupled = (
            Tally.total(part.tally for part in done),
            settings,
            coupled,
        )
        served, possible = self.summary["objective"].dropna(), self.summary.query("status != 'infeasible'")
        self.objective = math.fsum(served) if len(served) else math.nan
        self.bound = math.fsum(possible["bound"]) if len(possible) else -math.inf
        if coupled:
            self.bound = max(coupled.bound, self.objective)
        magnitude = math.fsum(part.magnitude for part in done)
        self.gap = relative_gap(self.bound, self.objective, magnitude) if len(served) else math.nan

    @property
    def status(self) -> Status:
        """The whole program's status, which is "optimal" only with a proof."""
        counts = self._tally.counts
        if self._coupled and self._coupled.status in (Status.INFEASIBLE, Status.UNKNOWN):
            return self._coupled.status
        if not counts["served"]:
            return Status.UNKNOWN if counts["unknown"] else Status.INFEASIBLE
        proved = self.gap <= OPTIMAL_GAP if self._coupled else counts["optimal"] == counts["served"]
        return Status.OPTIMAL if proved and not counts["unknown"] else Status.FEASIBLE

    def describe(self) -> list[str]:
        """How the run went, in a few sentences."""
        whole = Whole(self.status, self.gap, self.prices) if self._coupled else None
        return closing_lines(self._tally, self._settings, whole)
