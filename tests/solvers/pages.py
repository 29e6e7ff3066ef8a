"""Seeded programs in which order binds, and which are too large to enumerate."""

import numpy as np

from curiopt import GroupCap, Problem, RankCap, Row


def page(seed, n=120, k=18):
    """Some of: windows on overlapping tags or on brands, slots, shelves, deadlines, a budget, and a discount."""
    rng = np.random.default_rng(seed)
    values, price, brands = np.sort(rng.random(n))[::-1], rng.lognormal(size=n), rng.integers(0, n // 4, n)
    groups = [np.flatnonzero(brands == brand) for brand in range(n // 4)]
    shelves = np.array_split(np.arange(1, k + 1), 3)
    kinds = [
        [RankCap(np.flatnonzero(rng.random(n) < 0.2), 1, window=rng.integers(2, 4)) for _ in range(6)],
        [RankCap(group, rng.choice([1, 1, 2]), window=4) for group in groups],
        [RankCap(np.flatnonzero(rng.random(n) < 0.8), 0, ranks=[3, k - 1])],
        [RankCap(np.flatnonzero(rng.random(n) < 0.5), 0, ranks=shelf) for shelf in shelves],
        [RankCap(group, 1, ranks=shelf) for group in groups for shelf in shelves],
        [Row(np.arange(n) == item, lower=1, ranks=np.arange(1, item + 6)) for item in range(k - 5)],
        [Row(price, upper=1.2 * len(shelves[0]), ranks=shelves[0])],
        [GroupCap(group, 2) for group in groups],
    ]
    chosen = [constraint for kind in kinds if rng.random() < 0.35 for constraint in kind]
    held = {
        name: [each for each in chosen if type(each) is kind]
        for name, kind in (("order", RankCap), ("rows", Row), ("caps", GroupCap))
    }
    discount = [None, None, "log", "reciprocal", rng.random(k)][rng.integers(5)]
    return Problem(values, price, k, rng.choice([None, 1.3 * k]), discount=discount, **held)
