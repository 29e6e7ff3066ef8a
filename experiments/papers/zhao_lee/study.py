"""The experiments of Zhao and Lee (2016), as one table with a row for each run and measurement."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from curiopt import models
from curiopt.curiosity.model import CuriosityModel
from curiopt.data.ids import Vocabulary
from curiopt.data.log import Events, Log, as_log
from curiopt.data.progress import stage
from curiopt.errors import InputError
from curiopt.metrics.pairs import Pairs
from curiopt.metrics.splits import WindowRun, window_runs
from curiopt.models.base import Model
from curiopt.reranking.settings import Settings
from curiopt.studies.evaluate.holdout import Holdout
from curiopt.studies.evaluate.judged import JudgedCandidates, plain

BASELINES = {"Popularity": "popularity", "Item-CF": "item-cf", "Ranking-MF": "ranking-mf"}
METRICS = ["novelty_fitness", "precision", "inter_user_similarity"]
THETAS = [step / 10 for step in range(11)]
PAST_ITEMS = range(0, 21, 2)
KS = (5, 10, 20)
SAMPLED = "Cur-MFCF, unobserved=4"
# The paper drops users with "too few records", and does not say how few.
LEAST_EVENTS = 30
BINS = 20

_PAPERS = Settings(k=10, theta=1.0, c=1.0)
_OBJECTIVES = {
    "Rel-Nov": replace(_PAPERS, objective="novelty", c=None),
    "Rel-Nov-ATP": replace(_PAPERS, objective="novelty"),
    "Rel-Cur-ATP": _PAPERS,
}
_APPETITES = (0.2, 0.4, 0.5, 0.6, 0.7)
Record = dict[str, Any]


def reproduce(events: Events, items: pd.DataFrame | None, *, seed: int = 0) -> pd.DataFrame:
    """All eight runs. The column `part` names the figure or table that a row belongs to."""
    log = as_log(events)
    runs, tables = window_runs(log), []
    with stage("Runs", len(runs)) as advance:
        for number, run in enumerate(runs, 1):
            tables.append(one_run(log, items, run, seed=seed).assign(run=number))
            advance(1)
    return pd.concat(tables, ignore_index=True)


def one_run(log: Log, items: pd.DataFrame | None, run: WindowRun, *, seed: int = 0) -> pd.DataFrame:
    """Curves are fitted to the training window, and recommenders to that and the history window."""
    training, truth = log.take(run.history | run.training), Pairs(log.take(run.test))
    curiosity = CuriosityModel(window_records=run.window).fit(training, items, period=run.period)
    profiles = curiosity.profiles
    profiles = profiles[(profiles["events"] >= LEAST_EVENTS) & (truth.users.codes(profiles["user_id"]) >= 0)]
    if profiles.empty:
        raise InputError(f"In {run.label}, no user has {LEAST_EVENTS} training events and a test event.")
    holdout = Holdout(run.label, training, truth, curiosity, Vocabulary(profiles["user_id"].to_numpy()), seed)
    rows = [*_curves(curiosity, profiles), *_lists(holdout)]
    return pd.DataFrame(rows)


def means(results: pd.DataFrame, part: str, by: str) -> pd.DataFrame:
    """One part's metrics, averaged over the runs, for each method and each value of the column `by`."""
    return results[results["part"] == part].groupby(["method", by], sort=False)[METRICS].mean().reset_index()


def _curves(curiosity: CuriosityModel, profiles: pd.DataFrame) -> Iterator[Record]:
    """Figure 1 has every user. Figure 4 has those nearest to the paper's five appetites, whatever their shape."""
    for profile in profiles[["appetite", "curve_shape"]].to_dict("records"):
        yield {"part": "figure 1", "appetite": profile["appetite"], "curve_shape": profile["curve_shape"]}
    busy = profiles[profiles["events"] >= profiles["events"].median()]
    for place, appetite in enumerate(_APPETITES, 1):
        user = busy.iloc[int((busy["appetite"] - appetite).abs().argmin())]
        history = curiosity.event_novelty(user["user_id"])
        density, edges = np.histogram(history["novelty"][history["fitted"]], BINS, (0, 1), density=True)
        about = {name: user[name] for name in ("appetite", "curve_shape", "raw_alpha", "raw_beta")}
        for left, height in zip(edges, density, strict=False):
            yield {"part": "figure 4", "method": f"user {place}", **about, "novelty": left, "density": height}


def _lists(holdout: Holdout) -> Iterator[Record]:
    by_model = {}
    for label, name in BASELINES.items():
        options = {"ranking-mf": {"seed": holdout.seed}, "item-cf": {"max_history": None}}
        model = models.create(name, **options.get(name, {}))
        candidates = _candidates(holdout, model)
        by_model[label] = JudgedCandidates(holdout, candidates, _PAPERS)
        for theta in THETAS:
            yield from _pair("figure 7", label, by_model[label], replace(_PAPERS, theta=theta), theta=theta)
        for n in PAST_ITEMS:
            judged = JudgedCandidates(
                holdout, models.add_past_items(model, candidates, n=n, seed=holdout.seed), _PAPERS
            )
            yield from _pair("figure 9", label, judged, _PAPERS, past_items=n)
    for theta in THETAS:
        for label, settings in {"Pure": plain(_PAPERS), **_OBJECTIVES}.items():
            weighted = settings if label == "Pure" else replace(settings, theta=theta)
            yield _row("figure 8", label, by_model["Ranking-MF"], weighted, theta=theta)
    given: dict[str, Any] = {"curiosity": holdout.curiosity, "seed": holdout.seed}
    rivals = {
        "PPBRS": models.PPBRS(**given),
        "Cur-MFCF": models.CurMFCF(**given),
        SAMPLED: models.CurMFCF(**given, unobserved=4),
        "Replay": models.Replay(),
    }
    by_model |= {
        label: JudgedCandidates(holdout, _candidates(holdout, rival), _PAPERS)
        for label, rival in rivals.items()
    }
    for k in KS:
        yield from _pair("table 2", "Ranking-MF", by_model["Ranking-MF"], replace(_PAPERS, k=k))
        for label in rivals:
            yield _row("table 2", label, by_model[label], plain(replace(_PAPERS, k=k)))


def _candidates(holdout: Holdout, model: Model) -> pd.DataFrame:
    return model.fit(holdout.training).recommend(holdout.users.ids, n=50)


def _pair(
    part: str, method: str, judged: JudgedCandidates, settings: Settings, **place: float
) -> Iterator[Record]:
    yield _row(part, method, judged, plain(settings), **place)
    yield _row(part, f"Cur-{method}", judged, settings, **place)


def _row(part: str, method: str, judged: JudgedCandidates, settings: Settings, **place: float) -> Record:
    return {"part": part, "method": method, "k": settings.k, **place, **judged.solve(settings).means()}
