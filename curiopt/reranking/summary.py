"""The summary of a run, with a row for each user. Its `least` and `binding` need solves of their own."""

import numpy as np
import pandas as pd

from curiopt.reranking.plan import Plan, describe_violations
from curiopt_solvers.dispatch.threads import in_chunks
from curiopt_solvers.program.solution import Status

_STATUS_NAMES = np.array([status.value for status in Status], dtype=object)


def table(plan: Plan, solver: str) -> pd.DataFrame:
    """The summary. Without a column of novelty, `used` and `least` are NaN."""
    found, settings, users = plan.columns, plan.settings, range(len(plan.outcomes))
    weighed, run = plan.candidates.novelty is not None, plan.method.limits.for_a_run()

    def examine(first: int, last: int) -> list[tuple[float, bool]]:
        return plan.engine.examine(users[first:last], plan.outcomes[first:last], run)

    examined = (
        in_chunks(examine, len(users), plan.method.threads, run.cancel)
        if weighed
        else [(np.nan, False)] * len(users)
    )
    least, binding = np.array(examined, np.float64).reshape(-1, 2).T
    columns = {
        "user_id": plan.candidates.users.ids,
        "status": _STATUS_NAMES[found.codes],
        "objective": found.objective,
        "bound": found.bound,
        "gap": found.gap,
        "solver": np.full(len(users), solver, object),
        "budget": found.budget,
        "used": np.where(found.length == 0, 0.0, found.used) if weighed else np.nan,
        "least": least,
        "multiplier": found.multiplier,
        "binding": binding > 0,
        "relaxed": found.relaxed,
        "short": found.length < settings.k,
        "conflict": np.array([plan.conflict(user) for user in users], object),
        "violated": np.array(
            [describe_violations(plan.violations(user)) if settings.priorities else "" for user in users],
            object,
        ),
    }
    parts = [plan.term_parts(user) for user in users] if settings.terms else []
    return pd.DataFrame(
        columns | {term.name: np.array([own[term.name] for own in parts]) for term in settings.terms}
    )
