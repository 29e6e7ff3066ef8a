"""The solution methods side by side: the quality of their lists, and the time that they take."""

import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from curiopt.curiosity.model import CuriosityModel
from curiopt.data.log import Events, as_log
from curiopt.data.progress import stage
from curiopt.models.factorization.cur_mfcf.model import CurMFCF
from curiopt.reranking.rerank import programs
from curiopt.reranking.settings import Settings
from curiopt.studies.evaluate.holdout import Holdout, hold_out
from curiopt.studies.evaluate.judged import JudgedCandidates, JudgedLists, plain
from curiopt.studies.evaluate.sources import propose
from curiopt_solvers.program.check import fits

SOLVERS = ("cbc", "exact", "lagrangian", "greedy")
FACTORIZATIONS = {"co-factorization": 0, "co-factorization, unobserved=4": 4}
Result = TypeVar("Result")


def solution_methods(
    events: Events, items: pd.DataFrame | None, settings: Settings, *, solvers: Sequence[str] = SOLVERS
) -> pd.DataFrame:
    """A row for ranking by relevance, each solver and each co-factorization, judged on the last fifth by time.

    All pick from the same candidates, and are held to the same budgets, relaxed where no list fits. A
    factorization takes the k that it scores highest. `training_seconds` is what a method needs beyond those
    candidates: the curiosity model, and the factors. `serving_seconds` is for all users on one thread, from
    the candidates to the lists, after a first call that imports.
    """
    log = as_log(events)
    holdout = Holdout.fit(log, hold_out(log, "time", 0.2), items)
    judged = JudgedCandidates(holdout, propose(holdout, None, settings.candidates).candidates, settings)
    candidates = judged.scored[["user_id", "item_id", "score"]]
    curiosity_seconds = _timed(lambda: CuriosityModel().fit(holdout.training, items))[1]

    def served(serve: Callable[[pd.DataFrame], JudgedLists], training: float) -> dict[str, float]:
        serve(candidates.head(200))
        lists, seconds = _timed(lambda: serve(candidates))
        return _quality(judged, settings, lists) | {
            "training_seconds": training,
            "serving_seconds": seconds,
        }

    def solved(under: Settings, solver: str = "exact") -> Callable[[pd.DataFrame], JudgedLists]:
        return lambda table: JudgedCandidates(holdout, table, under).solve(under, solver=solver, threads=1)

    def ranked_by(model: CurMFCF) -> Callable[[pd.DataFrame], JudgedLists]:
        return lambda table: solved(plain(settings))(table.assign(score=model.score(table)))

    rows = {"relevance": served(solved(plain(settings)), 0.0)}
    for solver in solvers:
        with stage(solver):
            rows[solver] = served(solved(settings, solver), curiosity_seconds)
    for name, unobserved in FACTORIZATIONS.items():
        model = CurMFCF(curiosity=holdout.curiosity, unobserved=unobserved)
        rows[name] = served(ranked_by(model), curiosity_seconds + _trained(model, holdout))
    return pd.DataFrame([{"method": method, **row} for method, row in rows.items()])


def _trained(model: CurMFCF, holdout: Holdout) -> float:
    with stage("Factorizing"):
        return _timed(lambda: model.fit(holdout.training))[1]


def _timed(work: Callable[[], Result]) -> tuple[Result, float]:
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def _quality(judged: JudgedCandidates, settings: Settings, lists: JudgedLists) -> dict[str, Any]:
    """Eq. 6 and the budgets, recomputed from the listed rows whoever picked them."""
    batch, _, rows = programs(judged.packed, **settings.options())
    chosen = np.isin(rows, lists.rows)
    by_user = np.split(chosen, batch.offsets[1:-1])
    broken = [
        not fits(problem.weights[own], problem.budget) for problem, own in zip(batch, by_user, strict=True)
    ]
    means = lists.means()
    return {
        "users": means["users"],
        "objective": float(np.concatenate([problem.values for problem in batch])[chosen].sum() / len(batch)),
        "budgets_broken": float(np.mean(broken)),
        **{metric: means[metric] for metric in ("precision", "novelty_fitness")},
    }
