"""Greedy rerankers on the same candidates as the exact lists, scored on the same programs."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from curiopt.metrics.per_user import Floats
from curiopt.studies import wording
from curiopt.studies.baselines import inputs
from curiopt.studies.baselines.greedy import Positions
from curiopt.studies.baselines.scoring import Score, score
from curiopt.studies.evaluate.judged import JudgedLists, MarkedLists, mean
from curiopt.studies.evaluate.measures import PRECISION, Metric
from curiopt.studies.evaluate.variants import RERANKED, estimates

COLUMNS = ["ranking", "users", "objective", "objective_change", "optimal", "breaking", "broken"]
# An objective this near the exact list's, as a share of it, differs by rounding.
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class GreedyLists(MarkedLists):
    """One baseline's lists. `scores` has an entry for each user of the reranking, judged or not."""

    name: str
    scores: list[Score]


def greedy_lists(exact: JudgedLists) -> list[GreedyLists]:
    """The lists of each baseline whose term the settings have."""
    plan, judged = exact.result._plan, exact.candidates
    if all(term.per_item for term in plan.settings.terms):
        return []
    batch = plan.programs()
    inputs_of, offsets = inputs.of_users(plan, batch), batch.offsets
    picks: dict[str, list[Positions]] = {}
    for own in map(inputs_of, range(len(batch))):
        for name in own.baselines:
            picks.setdefault(name, []).append(own.pick(name))
    found = []
    for name, lists in picks.items():
        rows = plan.candidates.rows[np.concatenate([offsets[user] + own for user, own in enumerate(lists)])]
        rows = rows[judged.user[rows] >= 0]
        rows = rows[judged.user[rows].argsort(kind="stable")]
        found.append(GreedyLists(judged, exact.k, rows, name, score(batch, lists)))
    return found


def beside_exact(
    exact: JudgedLists, greedy: Sequence[GreedyLists], metrics: Iterable[Metric]
) -> pd.DataFrame:
    """A row for the exact lists and one for each baseline, over the users who have an exact list."""
    if not greedy:
        return pd.DataFrame(columns=COLUMNS)
    served, seed = exact.sizes > 0, exact.candidates.holdout.seed
    user = exact.candidates.holdout.users.codes(exact.result.summary["user_id"])
    counted = np.flatnonzero((user >= 0) & served[user])
    best = exact.result.summary["objective"].to_numpy()[counted]
    measured = list(dict.fromkeys([PRECISION, *metrics]))
    reference = {metric: metric.of(exact)[served] for metric in measured}

    def row(name: str, lists: MarkedLists, scores: list[Score]) -> dict[str, object]:
        objective = np.array([own.objective for own in scores], np.float64)
        breaks = np.array([bool(own.broken) for own in scores], np.bool_)
        rules = Counter(rule for own in scores for rule in own.broken)
        values: dict[Metric, Floats] = {metric: metric.of(lists)[served] for metric in measured}
        changes = {f"{metric.name}_change": values[metric] - reference[metric] for metric in measured}
        return {
            "ranking": name,
            "users": len(scores),
            "objective": mean(objective),
            "objective_change": mean(objective - best),
            "optimal": int((~breaks & (objective >= best - _ROUNDING * np.abs(best)) & proved).sum()),
            "breaking": int(breaks.sum()),
            "broken": "; ".join(f"{rule}: {users:,}" for rule, users in rules.most_common()),
            **{metric.name: mean(values[metric]) for metric in measured},
            **estimates(changes, seed),
        }

    proved = (exact.result.summary["status"] == "optimal").to_numpy()[counted]
    rows = [row(RERANKED, exact, [Score(objective, ()) for objective in best.tolist()])]
    rows += [row(lists.name, lists, [lists.scores[place] for place in counted.tolist()]) for lists in greedy]
    return pd.DataFrame(rows)


def sentence(table: pd.DataFrame) -> list[str]:
    """What the table of baselines shows, if it has rows."""
    if table.empty or not (users := table["users"].iloc[0]):
        return []
    clauses = [
        f"{row['ranking']} finds an optimal list for {row['optimal']:,}"
        + f" and breaks a constraint for {row['breaking']:,}" * bool(row["breaking"])
        for row in table.iloc[1:].to_dict("records")
    ]
    return [f"Of the {wording.counted(users, 'user')} with a list, greedy {'; '.join(clauses)}."]
