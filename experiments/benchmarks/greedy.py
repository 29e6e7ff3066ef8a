"""The greedy fill that curiopt replaces, written apart from the product and as fairly as such a loop can be."""

import numpy as np

from curiopt.reports.units import gap


def fill(problem):
    """At each rank, the most valuable item after which every rule can still be kept, taken one rule at a time.

    So it holds places back for a floor, and leaves enough of a budget for the cheapest items. It stops when no item
    is allowed: to fill the page it would have to break a rule.
    """
    n, k, sides = problem.n, problem.k, [(problem.weights, problem.budget, np.arange(1, problem.k + 1))]
    for row in problem.as_rows():
        ranks = np.arange(1, k + 1) if row.ranks is None else row.ranks[row.ranks <= k]
        sides += [(row.coefficients, row.upper, ranks), (-row.coefficients, -row.lower, ranks)]
    for cap in problem.order:
        sides += [(np.isin(np.arange(n), cap.members) * 1.0, cap.limit, ranks) for ranks in cap.rank_sets(k)]
    sides = [side for side in sides if side[1] < np.inf]
    matrix, left = np.array([side[0] for side in sides]), np.array([side[1] for side in sides], float)
    covers = np.array([np.isin(np.arange(1, k + 1), side[2]) for side in sides])
    listed, free = [], np.ones(n, bool)
    for rank in range(k):
        here, later = covers[:, rank], covers[:, rank + 1 :].sum(axis=1)
        cheapest = np.sort(matrix[:, free], axis=1)[:, :k].cumsum(axis=1)
        rest = np.where(later > 0, cheapest[np.arange(len(sides)), later - 1], 0)
        allowed = free & (matrix[here] + rest[here, None] <= left[here, None] + 1e-9).all(axis=0)
        if not allowed.any():
            break
        listed.append(item := int(np.where(allowed, problem.values, -np.inf).argmax()))
        left[here] -= matrix[here, item]
        free[item] = False
    return listed if (left >= -1e-9).all() else listed[:-1]


def beside(problems, best):
    """How often the fill falls short where there is a list, and what it loses where it does not."""
    short, losses = 0, []
    for problem, objective in zip(problems, best, strict=True):
        if np.isnan(objective):
            continue
        if len(listed := fill(problem)) < problem.k:
            short += 1
        else:
            weights = np.ones(problem.k) if problem.discount is None else problem.discount
            losses.append(1 - weights @ problem.values[listed] / objective)
    lost = f"{gap(np.mean(losses))}, at worst {gap(max(losses))}" if losses else ""
    return {"greedy is short": f"{short} of {short + len(losses)}", "and otherwise loses": lost}
