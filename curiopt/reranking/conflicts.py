"""A minimal set of rules that no list keeps: drop each rule in turn, and put it back if a list appears.

This is the deletion filter (Chinneck and Dravnieks, 1991). A rule stays in the set unless the others are proved to
conflict without it, so at a limit the set is still a conflict, though perhaps not a minimal one.
"""

import math

import numpy as np

from curiopt.reranking.method import Method, any_list, fresh
from curiopt.reranking.settings import Settings
from curiopt_solvers.arrays import Ints, Records
from curiopt_solvers.program.batch import ProblemBatch, revised
from curiopt_solvers.program.packed import INFEASIBLE

BUDGET, NO_CANDIDATES = "ATP budget", "no candidates"


def minimal_conflicts(
    batch: ProblemBatch, settings: Settings, method: Method, users: Ints, meters: Records, with_budget: bool
) -> dict[int, str]:
    """For each of `users`, who can have no list, the names of a minimal set of hard rules that says why.

    `with_budget` is for users whose rules allow a list, so that the budget is in every such set.
    """
    batch = any_list(batch, within_budget=with_budget)
    rows, names = batch.packed.rows.copy(), {user: list[str]() for user in users.tolist()}
    trial, limits = revised(batch, rows=rows), rows["limit"]
    owners = np.arange(len(batch)).repeat(np.diff(batch.packed.first_rows)) if len(rows) else users[:0]
    for source, rule in enumerate(settings.list_rules):
        own = (rows["source"] == source).nonzero()[0]
        if not len(own) or (rule.priority is not None and not with_budget):
            continue
        limits[own], answers = math.inf, fresh(batch, meters)
        method.ask(trial, users, answers)
        needed = answers.outcomes["status"] != INFEASIBLE
        back = own[needed[owners[own]]]
        limits[back] = batch.packed.rows["limit"][back]
        for user in users[needed[users]].tolist():
            names[user].append(rule.name)
    return {user: "; ".join(held + [BUDGET] * with_budget) for user, held in names.items()}
