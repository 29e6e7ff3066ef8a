"""Seeded programs with any mix of constraints and terms, and their optimum by enumerating sets and orders."""

import itertools
import math

import numpy as np

from curiopt import Allowance, GroupCap, Kind, Penalty, Problem, RankCap, Row
from tests.solvers.oracles import at_most, feasible


def numbers(rng, n):
    """Real, tied, whole, nearly equal, or of mixed scales."""
    kinds = [
        rng.random(n),
        rng.random(n),
        rng.normal(size=n),
        rng.integers(0, 4, n) / 10,
        rng.integers(-3, 6, n).astype(float),
        4 + rng.integers(0, 3, n) * 1e-9,
        rng.random(n) * 10.0 ** rng.integers(-6, 10, n),
    ]
    return kinds[rng.integers(len(kinds))] * rng.choice([1, 1, 1e-6, 1e9])


def mix(seed, *, order=False, soft=False, penalties=False, pairs=False, discount=False, most=10):
    """Limits lie at or near the sums of one selection, so that most programs are feasible, and barely."""
    rng = np.random.default_rng(seed)
    n = int(rng.integers(3, most + 1))
    k = int(rng.integers(1, min(n, 5 if order or discount else most) + 1))
    inside = rng.permutation(n)[:k]

    def near_a_sum(coefficients, sign=1):
        total = math.fsum(coefficients[inside])
        return total + sign * abs(total) * rng.choice([0, 0, 1e-9, -1e-9, 0.1, 0.4])

    def members():
        return np.flatnonzero(rng.random(n) < rng.choice([0.3, 0.5, 0.8]))

    def cap():
        chosen = members()
        return GroupCap(chosen, max(0, int(np.isin(chosen, inside).sum() + rng.choice([0, 0, 0, 1, -1]))))

    def row():
        coefficients = numbers(rng, n)
        lower, upper = sorted([near_a_sum(coefficients, -1), near_a_sum(coefficients)])
        sides = [{"lower": lower}, {"upper": upper}, {"lower": lower, "upper": upper}]
        return Row(coefficients, **sides[rng.integers(3)])

    def rank_cap():
        if rng.random() < 0.5:
            return RankCap(members(), int(rng.integers(1, 3)), window=int(rng.integers(2, 5)))
        ranks = rng.permutation(k + 1)[: rng.integers(1, 4)] + 1
        return RankCap(members(), int(rng.integers(len(ranks))), ranks=ranks)

    def ranked_row():
        ranks = rng.permutation(k + 1)[: rng.integers(1, k + 1)] + 1
        if rng.random() < 0.5:
            return Row(np.arange(n) == rng.choice(inside), lower=1, ranks=np.arange(1, rng.integers(k) + 2))
        coefficients = numbers(rng, n)
        total = math.fsum(coefficients[inside[ranks[ranks <= k] - 1]])
        return Row(coefficients, ranks=ranks, **{rng.choice(["lower", "upper"]): total})

    def some(make, most):
        return [make() for _ in range(rng.integers(most + 1))]

    def allowance():
        makers = [cap, lambda: Row(rng.random(n), upper=0.3 * k), *[rank_cap, ranked_row] * order]
        held = [makers[rng.integers(len(makers))]() for _ in range(rng.integers(1, 4))]
        return Allowance(held, rng.choice([0, 0.4, 1, 2]), units=rng.choice([1, 1, 0.7], len(held)))

    values = rng.random(n) if penalties or pairs else numbers(rng, n)
    weights, further = numbers(rng, n), {"caps": some(cap, 4), "rows": some(row, 1 if order else 3)}
    further |= {"pinned": inside[: rng.random() < 0.2], "banned": rng.permutation(n)[: rng.random() < 0.2]}
    if order:
        further["order"] = [rank_cap(), *some(rank_cap, 2)]
        further["rows"] += some(ranked_row, 2)
    if soft:
        further["allowances"] = [allowance(), *some(allowance, 1)]
    if penalties:
        further["penalties"] = some(
            lambda: Penalty(rng.integers(0, 3, n) / 2, rng.random() * k / 2, rng.random()), 5
        )
    if pairs:
        further["vectors"] = rng.normal(size=(n, rng.integers(1, 5))).round(rng.choice([0, 9])) * rng.random()
    if discount:
        kinds = ["log", "reciprocal", rng.random(k), np.append(rng.integers(0, 3, k - 1), 1)]
        further["discount"] = kinds[rng.integers(4)]
        further["undiscounted"] = numbers(rng, n) if rng.random() < 0.3 else None
    return Problem(values, weights, k, near_a_sum(weights) if rng.random() < 0.8 else None, **further)


def excess(constraint, listed):
    """How far a list, in this order, is beyond a constraint."""
    if isinstance(constraint, Row):
        ranks = range(1, len(listed) + 1) if constraint.ranks is None else constraint.ranks
        terms = [constraint.coefficients[listed[rank - 1]] for rank in ranks if rank <= len(listed)]
        if at_most(terms, constraint.upper) and at_most([-term for term in terms], -constraint.lower):
            return 0
        return max(math.fsum(terms) - constraint.upper, constraint.lower - math.fsum(terms))
    inside = [item in constraint.members for item in listed]
    if isinstance(constraint, GroupCap):
        return max(sum(inside) - constraint.limit, 0)
    if constraint.window is None:
        return max(
            sum(inside[rank - 1] for rank in constraint.ranks if rank <= len(listed)) - constraint.limit, 0
        )
    starts = range(max(len(listed) - constraint.window, 0) + 1)
    return sum(max(sum(inside[start : start + constraint.window]) - constraint.limit, 0) for start in starts)


def keeps_order(problem, listed):
    """Whether the list keeps what depends on its order, and the allowances."""
    hard = [*problem.order, *(row for row in problem.rows if row.ranks is not None)]
    return not any(excess(constraint, listed) for constraint in hard) and all(
        sum(unit * excess(held, listed) for held, unit in zip(each.constraints, each.units, strict=True))
        <= each.limit + 1e-11 * (each.limit > 0)
        for each in problem.allowances
    )


def best_order(problem, items):
    """Of the valid orders of these items that are worth most, the one that puts the more valuable first; or None."""
    if not feasible(problem, items):
        return None
    orders = itertools.permutations(sorted(items, key=lambda item: (-problem.values[item], item)))
    if not problem.kinds & {Kind.ORDER, Kind.DISCOUNT}:
        orders = [next(orders)]
    if problem.discount is not None:
        orders = sorted(
            orders, key=lambda listed: -math.fsum(problem.discount * problem.values[list(listed)])
        )
    return next((list(listed) for listed in orders if keeps_order(problem, listed)), None)


def item_worths(problem, listed):
    values, listed = problem.values, list(listed)
    if problem.discount is None:
        return values[listed]
    return problem.discount * values[listed] + (
        0 if problem.undiscounted is None else problem.undiscounted[listed]
    )


def worth(problem, listed):
    terms = item_worths(problem, listed).tolist()
    for penalty in problem.penalties:
        terms.append(
            -penalty.weight * max(sum(penalty.coefficients[item] for item in listed) - penalty.limit, 0)
        )
    if problem.vectors is not None:
        terms += [-problem.vectors[i] @ problem.vectors[j] for i, j in itertools.permutations(listed, 2)]
    return math.fsum(terms)


def optimum(problem):
    """The greatest objective, or None for an infeasible program."""
    weights = np.ones(problem.k) if problem.discount is None else problem.discount
    places = (-weights).argsort(kind="stable").argsort()

    def without_rules(items):
        return worth(problem, np.array(sorted(items, key=lambda item: -problem.values[item]), int)[places])

    best = None
    selections = itertools.combinations(range(problem.n), problem.k)
    for most, items in sorted(((without_rules(items), items) for items in selections), reverse=True):
        if best is not None and most <= best:
            break
        if (listed := best_order(problem, items)) is not None:
            best = worth(problem, listed) if best is None else max(best, worth(problem, listed))
    return best


def check_list(problem, solution):
    """The list is valid, and its objective is what the solution says."""
    listed = solution.order.tolist()
    assert feasible(problem, listed) and keeps_order(problem, listed)
    size = 1e-12 * (np.abs(item_worths(problem, listed)).sum() + abs(solution.objective))
    assert abs(solution.objective - worth(problem, listed)) <= size
    assert problem.discount is not None or listed == best_order(problem, listed)


def check_proof(problem, solution, tolerance=1e-9):
    """The solution is the optimum, in the right order, or a true claim that there is none."""
    best = optimum(problem)
    assert solution.status == ("infeasible" if best is None else "optimal")
    if best is not None:
        check_list(problem, solution)
        size = tolerance * (np.abs(item_worths(problem, solution.order)).sum() + abs(best))
        assert best - size <= solution.objective <= solution.bound
