"""A recommender beside the solvers: it solves no program, but picks from the same candidates."""

import time
from collections.abc import Sequence

import numpy as np
import pandas as pd

from curiopt.data.log import Events
from curiopt.data.progress import stage
from curiopt.errors import InputError
from curiopt.models.protocol import Recommender
from curiopt.studies.compare.instances import Instance
from curiopt.studies.compare.rows import Record, row
from curiopt.studies.compare.summary import UNCONSTRAINED
from curiopt.studies.compare.worker import Run
from curiopt_solvers.program.check import violation


def recommender_rows(
    label: str, model: Recommender, events: Events, instances: Sequence[Instance], time_limit: float
) -> list[Record]:
    """Train the model, and give each instance a row for the k candidates that it scores highest.

    All candidates are scored in one call, as they would be in service, and each row has an equal share of it.
    """
    tables = [instance.candidates for instance in instances if instance.candidates is not None]
    if len(tables) < len(instances):
        raise InputError(f"{label} ranks users' candidates, so it needs the instances of user_instances.")
    pairs, ends = pd.concat(tables, ignore_index=True), np.cumsum([len(table) for table in tables])
    with stage(label):
        started = time.perf_counter()
        model.fit(events)
        model.score(pairs.head(1))  # So that what a first call sets up counts as training.
        trained = time.perf_counter()
        scores = np.split(np.asarray(model.score(pairs)), ends[:-1])
        picks = [
            np.argsort(-own, kind="stable")[: each.problem.k]
            for each, own in zip(instances, scores, strict=True)
        ]
        seconds = (time.perf_counter() - trained) / len(instances)
    rows = []
    for instance, picked in zip(instances, picks, strict=True):
        broken = violation(instance.problem, picked)
        selected = tuple(sorted(picked.tolist()))
        run = Run(UNCONSTRAINED if broken else "feasible", seconds, selected, note=broken or "")
        labels = {"solver": label, "run": 1, "warm_up_seconds": trained - started}
        rows.append(row(instance, run, time_limit) | labels)
    return rows
