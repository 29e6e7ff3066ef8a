"""Answers that owe nothing to the solvers: enumeration, and a table over whole weights."""

import itertools
import math

import numpy as np


def at_most(terms, limit):
    return math.fsum(terms) <= limit + 1e-12 * math.fsum(abs(term) for term in terms)


def feasible(problem, items):
    items = list(items)
    chosen, rows = set(items), [row for row in problem.rows if row.ranks is None]
    return (
        len(items) == len(chosen) == problem.k
        and at_most([problem.weights[i] for i in items], problem.budget)
        and chosen >= set(problem.pinned.tolist())
        and chosen.isdisjoint(problem.banned.tolist())
        and all(len(chosen & set(cap.members.tolist())) <= cap.limit for cap in problem.caps)
        and all(at_most([row.coefficients[i] for i in items], row.upper) for row in rows)
        and all(at_most([-row.coefficients[i] for i in items], -row.lower) for row in rows)
    )


def brute_force(problem):
    """The greatest objective, or None for an infeasible program."""
    selections = itertools.combinations(range(problem.n), problem.k)
    return max((math.fsum(problem.values[list(s)]) for s in selections if feasible(problem, s)), default=None)


def by_table(values, weights, k, budget, groups=None, limit=None):
    """The same for whole weights of 0 or more, with at most `limit` items from each of `groups`."""
    best = np.full((k + 1, budget + 1), -np.inf)
    best[0] = 0.0
    groups, limit = (np.arange(len(values)), 1) if groups is None else (groups, limit)
    for group in np.unique(groups):
        taken = [best, *(np.full_like(best, -np.inf) for _ in range(limit))]
        for item in np.flatnonzero((groups == group) & (weights <= budget)):
            for count in range(limit, 0, -1):
                target = taken[count][1:, weights[item] :]
                np.maximum(
                    target, taken[count - 1][:-1, : budget + 1 - weights[item]] + values[item], out=target
                )
        best = np.max(taken, axis=0)
    return None if best[k, budget] == -np.inf else best[k, budget]
