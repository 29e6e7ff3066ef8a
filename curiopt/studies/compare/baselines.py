"""Greedy rerankers beside the solvers. They know nothing of the constraints, so their lists may break some."""

import math
import time
from collections.abc import Sequence

from curiopt.data.progress import stage
from curiopt.errors import InputError
from curiopt.studies.baselines.inputs import FOR_DIVERSITY, Inputs
from curiopt.studies.baselines.scoring import score_one
from curiopt.studies.compare.instances import Instance
from curiopt.studies.compare.rows import Record, row
from curiopt.studies.compare.summary import BREAKS, UNCONSTRAINED
from curiopt.studies.compare.worker import Run


def takes(baseline: str, instance: Instance) -> bool:
    """Whether the program has the baseline's term, and enough items for a list."""
    return baseline in _inputs(instance).baselines and instance.problem.k <= instance.problem.n


def check_baseline(baseline: str, instances: Sequence[Instance]) -> None:
    """Refuse a baseline that would have no row."""
    if not any(takes(baseline, instance) for instance in instances):
        term = "diversity" if baseline in FOR_DIVERSITY else "calibration"
        raise InputError(
            f"{baseline} is a baseline for {term}, and no instance has that term. Leave it out, or compare on the "
            f"family {term}."
        )


def baseline_rows(
    label: str, baseline: str, instances: Sequence[Instance], time_limit: float, repeats: int
) -> list[Record]:
    """A row for each repeat of each program that has the baseline's term."""
    taken, rows = [instance for instance in instances if takes(baseline, instance)], []
    with stage(label, repeats * len(taken)) as advance:
        _inputs(taken[0]).pick(baseline)  # A first call is slower.
        for repeat in range(1, repeats + 1):
            for instance in taken:
                started = time.perf_counter()
                listed = _inputs(instance).pick(baseline)
                seconds, broken = time.perf_counter() - started, score_one(instance.problem, listed).broken
                status, note = (UNCONSTRAINED, BREAKS + "; ".join(broken)) if broken else ("feasible", "")
                run = Run(status, seconds, tuple(sorted(listed.tolist())), math.inf, note)
                labels = {"solver": label, "run": repeat, "warm_up_seconds": math.nan}
                rows.append(row(instance, run, time_limit) | labels)
                advance(1)
    return rows


def _inputs(instance: Instance) -> Inputs:
    problem = instance.problem
    relevance = problem.values if instance.relevance is None else instance.relevance
    return Inputs(problem.k, relevance, problem.vectors, instance.mix)
