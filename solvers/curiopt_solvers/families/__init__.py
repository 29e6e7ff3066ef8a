"""Seeded families of simulated programs: knapsacks whose budgets bind, and feeds with rules and terms."""

import zlib

import numpy as np

from curiopt_solvers.errors import ProblemError
from curiopt_solvers.families import feeds, knapsacks
from curiopt_solvers.program.arrays import whole_number
from curiopt_solvers.program.problem import MOST_ITEMS_WITH_VECTORS, Problem

NAMES, FEEDS = tuple(knapsacks.FAMILIES), tuple(feeds.FAMILIES)
MOST_ITEMS = 10_000_000
# A feed's rows, penalties and vectors are dense, and take about twenty numbers for each item.
MOST_FEED_ITEMS, LARGEST_FEED = MOST_ITEMS // 10, MOST_ITEMS_WITH_VECTORS


def generate(name: str, *, n: int = 50, k: int = 10, count: int = 10, seed: int = 0) -> list[Problem]:
    """`count` feasible programs of one family. A larger `count` only adds programs at the end.

    The families of `NAMES` have a budget alone, and it binds. Those of `FEEDS` have rules or a term.

    >>> [problem.n for problem in generate("wundt", n=70, k=10, count=2, seed=0)]
    [70, 70]
    """
    return [drawn.problem for drawn in draw(name, n=n, k=k, count=count, seed=seed)]


def draw(name: str, *, n: int, k: int, count: int, seed: int) -> list[feeds.Drawn]:
    """The same programs, with what their terms were made from."""
    if name not in NAMES + FEEDS:
        raise ProblemError(f"no family named {name!r}. Choose from: {', '.join(NAMES + FEEDS)}.")
    n, k = whole_number(n, "n", least=2), whole_number(k, "k", least=1)
    count, seed = whole_number(count, "count", least=1), whole_number(seed, "seed")
    if k >= n:
        raise ProblemError(f"no budget can bind with k={k} of n={n} items; make n larger than k.")
    if reason := too_large(name, n, count):
        raise ProblemError(f"{reason}.")
    rng = np.random.default_rng([seed, zlib.crc32(name.encode()), n, k])
    if name in FEEDS:
        return [feeds.draw(rng, name, n, k) for _ in range(count)]
    return [feeds.Drawn(knapsacks.draw(rng, name, n, k)) for _ in range(count)]


def too_large(name: str, n: int, count: int) -> str | None:
    """Why so many programs of this size are not drawn, or None if they are."""
    if name in FEEDS and n > LARGEST_FEED:
        return f"n={n:,} is over the limit of {LARGEST_FEED:,} items for a family with rules or terms"
    most = MOST_FEED_ITEMS if name in FEEDS else MOST_ITEMS
    return f"n={n:,} times count={count:,} is over the limit of {most:,} items" if n * count > most else None
