"""One user's list for a live request, without DataFrames."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from curiopt.curiosity.model import CuriosityModel
from curiopt.curiosity.scoring import LiveScores
from curiopt.data.ids import Codes, Vocabulary, id_order, id_text
from curiopt.data.limits import check_candidates
from curiopt.errors import InputError
from curiopt.reranking.candidates import Candidates, warn_of_repeats
from curiopt.reranking.ordering import arrange
from curiopt.reranking.plan import Lightest, Ruled, in_list_order, settle, settle_ties
from curiopt.reranking.settings import SLACK, Settings, as_rules
from curiopt.rules.base import Rule
from curiopt.rules.columns import Table
from curiopt_solvers.arrays import Floats, Ints
from curiopt_solvers.batch import STATUSES
from curiopt_solvers.dispatch import check_time_limit
from curiopt_solvers.dispatch_batch import solve_batch
from curiopt_solvers.protocol import SolverLike
from curiopt_solvers.registry import resolve
from curiopt_solvers.solution import Status


@dataclass(eq=False, slots=True)
class LiveList:
    """One user's list. Iterating gives its ids, best first; `positions` are their places in the request.

    The other fields are those of `rerank`'s lists and summary.
    """

    item_ids: list[Any]
    positions: Ints
    novelty: Floats
    curiousness: Floats
    status: Status
    objective: float
    bound: float
    gap: float
    solver: str
    budget: float
    used: float
    relaxed: bool
    short: bool
    conflict: str

    def __iter__(self) -> Iterator[Any]:
        return iter(self.item_ids)

    def __len__(self) -> int:
        return len(self.item_ids)


class Reranker:
    """Scores and reranks one request at a time, with the result that `rerank` would give.

    The arguments are those of `rerank`; rules across users are refused. One reranker can serve many threads
    and forked processes, and it sees each `update` of the curiosity model.

    >>> events = pd.DataFrame({"user_id": "u", "item_id": ["a", "b", "a"], "timestamp": [1e9, 1.1e9, 1.2e9]})
    >>> reranker = Reranker(CuriosityModel().fit(events), k=2, theta=0.0, c=None)
    >>> reranker.rerank_one("u", ["a", "b", "c"], [0.2, 0.9, 0.5]).item_ids
    ['b', 'c']
    """

    def __init__(
        self,
        curiosity: CuriosityModel,
        *,
        k: int = 10,
        theta: float = 0.5,
        c: float | None = 1.0,
        rules: Iterable[Rule] = (),
        on_infeasible: str = "relax",
        slack: float = SLACK,
        objective: str = "curiousness",
        solver: SolverLike = "auto",
        time_limit: float | None = None,
    ) -> None:
        if not isinstance(curiosity, CuriosityModel):
            raise InputError(f"curiosity must be a CuriosityModel, not {type(curiosity).__name__}.")
        policy: dict[str, Any] = {"on_infeasible": on_infeasible, "slack": slack, "objective": objective}
        self._settings = Settings(k=k, theta=theta, c=c, rules=as_rules(rules), **policy)
        if shared := [rule.name for rule in self._settings.rules if rule.shared]:
            raise InputError(f"{shared[0]} spans all users, which one request cannot see. Use rerank for it.")
        check_time_limit(time_limit)
        self._curiosity, self._time_limit = curiosity, time_limit
        self._solver = solver if solver == "auto" else resolve(solver)
        self._items = Table({})

    def rerank_one(
        self,
        user_id: object,
        item_ids: Iterable[Any],
        scores: ArrayLike,
        at: object = None,
        *,
        columns: Mapping[str, ArrayLike] | None = None,
    ) -> LiveList:
        """The best list from these candidates, just after the user's last event or at the later time `at`.

        Rules read the columns of the model's item table, and `columns`, which has an entry for each candidate.
        """
        ids = _listed(item_ids)
        score = _checked_scores(scores, len(ids))
        scored = self._curiosity.score_one(user_id, ids, at)
        settings, limit = self._settings, self._time_limit
        if not ids:
            return _nothing(settings)
        candidates = self._candidates(user_id, ids, score, scored, columns)
        ruled = Ruled.of(candidates, settings)
        plan = settle(candidates, settings, ruled, Lightest.of(ruled, candidates, limit, 1), limit, 1)
        solution = solve_batch(plan.solvable(), solver=self._solver, time_limit=limit)
        order = in_list_order(plan.batch, settle_ties(plan.batch, solution.chosen, len(ids)))[0]
        positions, novelty, objective = (
            candidates.rows[order],
            candidates.novelty[order],
            solution.objective.item(),
        )
        return LiveList(
            [ids[position] for position in positions.tolist()],
            positions,
            novelty,
            candidates.curiousness[order],
            STATUSES[solution.codes.item()],
            objective,
            solution.bound.item(),
            solution.gap.item(),
            solution.solver.item(),
            plan.batch.packed.budgets.item(),
            math.nan if math.isnan(objective) else math.fsum(novelty.tolist()),
            plan.relaxed.item(),
            plan.batch.packed.k.item() < settings.k,
            plan.conflicts.get(0, ""),
        )

    def _candidates(
        self, user_id: object, ids: list[Any], score: Floats, scored: LiveScores,
        columns: Mapping[str, ArrayLike] | None,
    ) -> Candidates:  # fmt: skip
        item, items = _codes(ids, score)
        rows, offsets, relevance = arrange(
            np.zeros(len(ids), np.int32), item, 1, len(ids), score, scored.novelty
        )
        warn_of_repeats(len(ids) - len(rows))
        tables: Any = ()
        if self._settings.rules:
            table = self._items
            if table.columns is not scored.item_table:
                table = self._items = Table(scored.item_table)
            own = {"item_id": items.ids[item], "score": score, "seen": scored.seen}
            own |= {
                "novelty": scored.novelty,
                "curiousness": scored.curiousness,
                "known_item": scored.item_codes >= 0,
            }
            own = {name: _column(name, cells, len(ids)) for name, cells in (columns or {}).items()} | own
            tables = ((Table(own), rows), (table, scored.item_codes[rows]))
        users = Vocabulary(np.array((user_id,), object))
        novelty, curiousness, atp = scored.novelty[rows], scored.curiousness[rows], np.array((scored.atp,))
        return Candidates(
            users, offsets, items, item[rows], relevance, novelty, tables, curiousness, atp, rows
        )


def _listed(item_ids: Iterable[Any]) -> list[Any]:
    if isinstance(item_ids, np.ndarray):
        item_ids = item_ids.tolist()
    if isinstance(item_ids, str | set | frozenset) or not isinstance(item_ids, Iterable):
        raise InputError(f"item_ids must be a list of ids, not {type(item_ids).__name__}.")
    ids = list(item_ids)
    check_candidates(len(ids))
    return ids


def _checked_scores(scores: ArrayLike, count: int) -> Floats:
    try:
        score = np.array(scores, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"scores must hold numbers: {error}") from None
    if score.shape != (count,):
        raise InputError(f"scores has shape {score.shape}; give one score for each of the {count} item_ids.")
    if not (finite := np.isfinite(score)).all():
        raise InputError(f"scores[{finite.argmin()}] is {score[finite.argmin()]}, not a finite number.")
    return score


def _codes(ids: list[Any], score: Floats) -> tuple[Codes, Vocabulary]:
    """The candidates' codes. They need follow the ids' order only where scores tie or an id repeats."""
    if len(set(score.tolist())) == len(set(ids)) == len(ids) and len(set(map(type, ids))) == 1:
        return np.arange(len(ids), dtype=np.int32), Vocabulary(np.fromiter(ids, object, len(ids)))
    texts = [id_text(item) for item in ids]
    code = {text: place for place, text in enumerate(sorted(set(texts), key=id_order))}
    return np.array([code[text] for text in texts], np.int32), Vocabulary(np.array(list(code), object))


def _column(name: str, cells: Any, count: int) -> Any:
    column = pd.Series(cells).to_numpy() if not isinstance(cells, np.ndarray) else cells
    if column.shape != (count,):
        raise InputError(
            f"columns: {name} has shape {column.shape}; give an entry for each of the {count} item_ids."
        )
    return column


def _nothing(settings: Settings) -> LiveList:
    none, budget = np.empty(0), math.inf if settings.c is None else 0.0
    figures = (0.0, 0.0, 0.0, "exact", budget, 0.0)
    return LiveList(
        [], np.empty(0, np.int64), none, none, Status.OPTIMAL, *figures, False, settings.k > 0, ""
    )
