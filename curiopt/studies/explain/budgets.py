"""One user's optimal objective as a function of their budget."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from curiopt.candidates import Candidates
from curiopt.curiosity.model import CuriosityModel
from curiopt.data.arguments import count
from curiopt.data.ids import encode
from curiopt.data.limits import check_grid
from curiopt.data.tables import Table, as_frame, finite_column, require_columns
from curiopt.errors import InputError
from curiopt.metrics.per_user import Floats
from curiopt.reranking.method import WORK_LIMIT
from curiopt.reranking.rerank import rerank
from curiopt.reranking.settings import Settings
from curiopt.studies.solving import solving

COLUMNS = ["c", "budget", "objective", "used", "shadow_price"]


def budget_curve(
    scored: Table,
    *,
    settings: Settings | None = None,
    steps: int = 101,
    history: CuriosityModel | Table | None = None,
    shown: Table | None = None,
    time_limit: float | None = None,
    work_limit: float | None = WORK_LIMIT,
) -> pd.DataFrame:
    """Solve one user's program at many budgets, from the least feasible to the first that is slack.

    Parameters
    ----------
    scored : table
        That user's rows, as `rerank` takes them.
    settings : Settings, optional
        The program. Its c, and any rule across users, are left out.
    steps : int, default 101
        How many budgets.
    history, shown, time_limit, work_limit
        As in `rerank`. The limits are for each budget.

    Returns
    -------
    pandas.DataFrame
        c, budget, objective, used and shadow_price: the objective that one more unit of budget buys in the
        relaxation. The first row has the least feasible c. If the rules allow no list there are no rows.

    Examples
    --------
    >>> scored = pd.DataFrame({
    ...     "user_id": "u", "item_id": ["a", "b"], "score": [1, 0], "novelty": [0.75, 0.25],
    ...     "curiousness": 0.0, "atp": 0.5,
    ... })
    >>> budget_curve(scored, settings=Settings(k=1, theta=0), steps=3)[["c", "objective"]].to_numpy().tolist()
    [[0.5, 0.0], [1.0, 0.0], [1.5, 1.0]]
    """
    check_grid(count(steps, "steps", least=2))
    scored, settings = as_frame(scored, "scored"), settings or Settings()
    candidates = Candidates.from_frame(scored, shown, lower_is_better=bool(settings.lower_is_better))
    if (users := len(encode(scored["user_id"], "scored: user_id")[1])) != 1:
        raise InputError(f"scored holds {users:,} users. Give the rows of one.")
    require_columns(scored, ["novelty", "atp"], "scored")
    atp = float(finite_column(scored, "atp", "scored")[0])
    if atp <= 0 or finite_column(scored, "novelty", "scored").min() < 0:
        raise InputError("A budget curve needs an atp above 0 and no negative novelty. Scale them to [0, 1].")
    own = tuple(rule for rule in settings.rules if not rule.shared)
    alone = replace(settings, rules=own, on_infeasible="relax")
    how = solving(threads=1, time_limit=time_limit, work_limit=work_limit)

    def solved(c: float | None) -> dict[Any, Any]:
        result = rerank(candidates, **replace(alone, c=c).options(), history=history, **how)
        return {**result.summary.iloc[0].to_dict(), "c": c, "size": len(result.rows)}

    free = solved(None)
    if not free["size"]:
        return pd.DataFrame(columns=COLUMNS, dtype=np.float64)
    budgets = np.unique(np.linspace(np.fmin(free["least"], free["used"]), free["used"], steps))
    curve = pd.DataFrame([solved(budget / (free["size"] * atp)) for budget in budgets.tolist()])
    slopes = _hull_slopes(*(curve[column].to_numpy() for column in ("used", "objective", "budget")))
    exact = budget_alone(alone) and curve["multiplier"].notna().all()
    return curve.assign(shadow_price=curve["multiplier"] if exact else slopes)[COLUMNS]


def budget_alone(settings: Settings) -> bool:
    """Whether the budget is the program's only row. Only then is its multiplier the slope of the curve's hull.

    Beside other rows the linear relaxation can be slack where the budget still changes the list.
    """
    return not settings.rules and all(term.per_item for term in settings.terms)


def _hull_slopes(used: Floats, objective: Floats, budgets: Floats) -> Floats:
    """The slope, just above each budget, of the least concave function over the points."""
    slopes, corner = np.zeros(len(budgets)), 0
    while len(ahead := np.flatnonzero(used > used[corner] + 1e-12)):
        rises = (objective[ahead] - objective[corner]) / (used[ahead] - used[corner])
        start, corner = used[corner], int(ahead[rises.argmax()])
        slopes[(budgets >= start - 1e-9) & (budgets < used[corner] - 1e-9)] = max(rises.max(), 0.0)
    return slopes
