"""What the budget, each rule and each term cost, in the objective and on the validation set."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from curiopt.reranking.plan import Plan
from curiopt.reranking.reasons import costs
from curiopt.reranking.settings import Settings
from curiopt.studies.evaluate.judged import JudgedCandidates, JudgedLists, MarkedLists, mean
from curiopt.studies.evaluate.measures import Metric
from curiopt.studies.evaluate.variants import changes, estimates


def constraint_costs(
    candidates: JudgedCandidates, settings: Settings, metric: Metric, **solving: Any
) -> pd.DataFrame:
    """A row for each constraint of `costs()` and each term, with the change that keeping it brings.

    `objective_change` is the mean over the users who have a list both ways, and for a term leaves out that term's
    own part. A list is changed if its items or their order are, lost if the user has one only without the
    constraint, and shortened if it is longer without. `metric` is given beside precision and fitness.
    """
    kept = candidates.solve(settings, **solving)
    plan, lifted = kept.result._plan, list(kept.result._lifted())
    lifted = lifted if len(lifted) > 2 else lifted[:-1]  # One constraint is all of them.
    for name in dict.fromkeys(term.name for term in settings.terms):
        rest = replace(settings, terms=tuple(term for term in settings.terms if term.name != name))
        free = candidates.solve(rest, **solving).result
        lifted.append(costs.Lifted(name, free._plan, free._proved and kept.result._proved))
    rows = [_cost(name, kept, free, metric) | {"proved": proved} for name, free, proved in lifted]
    return pd.DataFrame(rows, columns=[*_cost("", kept, plan, metric), "proved"])


def _cost(name: str, kept: JudgedLists, without: Plan, metric: Metric) -> dict[str, Any]:
    candidates, rows = kept.candidates, without.candidates.rows[without.positions]
    free = MarkedLists(candidates, kept.k, rows[candidates.user[rows] >= 0])
    places = np.setxor1d(kept.rows * kept.k + kept.position, free.rows * kept.k + free.position)
    summary = kept.result.summary
    gains = (summary["objective"] - summary.get(name, 0.0)).to_numpy() - without.columns.objective
    return {
        "constraint": name,
        "lists_changed": len(np.unique(candidates.user[places // kept.k])),
        "lists_lost": int(((kept.sizes == 0) & (free.sizes > 0)).sum()),
        "lists_shortened": int(((kept.sizes > 0) & (kept.sizes < free.sizes)).sum()),
        "objective_change": mean(gains[kept.summary_user >= 0]),
        **estimates(
            changes(kept, free) | {f"{metric.name}_change": metric.of(kept) - metric.of(free)},
            candidates.holdout.seed,
        ),
    }
