"""Calls to the core with generated programs, in which some sizes, indices and numbers have been spoiled.

Each must return or raise. For a long run under the sanitizers: ``bash .ci/sanitize -m tests.solvers.spoiled 600``.
"""

import contextlib
import functools
import itertools
import sys
import time
from collections import Counter
from unittest import mock

import numpy as np

import curiopt
from curiopt import rules, terms
from curiopt_solvers import _core
from tests.reranking import plain
from tests.solvers import mixes, pages

WHOLE = [0, 1, -1, -2, 2, 7, 64, 65, 10**5, 2**31 - 1, -(2**31), 2**62]
REAL = [0.0, -0.0, 1.0, -1.0, 0.5, 1e-320, 1e-200, 1e15, 1e100, -1e100, 1e308, np.inf, -np.inf, np.nan]
METHODS = list(_core.Method)


def spoil(rng, given):
    """The same value with one thing wrong, somewhere inside."""
    if isinstance(given, list | tuple) and len(given) and rng.random() < 0.93:
        own, place = list(given), rng.integers(len(given))
        own[place] = spoil(rng, own[place])
        return own if isinstance(given, list) else tuple(own)
    if isinstance(given, np.ndarray) and given.size and rng.random() < 0.8:
        own = given.copy()
        wrong = np.array(rng.choice(REAL if own.dtype.kind == "f" else WHOLE)).astype(own.dtype)
        own.flat[rng.integers(own.size, size=rng.choice([1, 1, own.size]))] = wrong
        return own
    if isinstance(given, list | tuple | np.ndarray):
        return [given[1:], given[:0], given[::-1], [*given, *given[:1]], None][rng.integers(5)]
    if given is None:
        return [np.zeros(3), [0], "x"][rng.integers(3)]
    return int(rng.choice(WHOLE)) if isinstance(given, int) else float(rng.choice(REAL))


def spoiled(rng, given):
    return functools.reduce(lambda own, _: spoil(rng, own), range(rng.choice([0, 1, 1, 2])), given)


def bare_program(rng, seed):
    kinds = dict(
        zip(("order", "soft", "penalties", "pairs", "discount"), (rng.random(5) < 0.4).tolist(), strict=True)
    )
    with mock.patch.object(_core, "program", wraps=_core.program) as spy:
        pages.page(seed, n=80, k=rng.choice([9, 64, 70])) if rng.random() < 0.1 else mixes.mix(seed, **kinds)
    program, limits = _core.program(*spoiled(rng, spy.call_args.args)), _core.Limits(rng.choice([0, 0.02]), 1)
    (outcome,) = _core.solve([program], METHODS[rng.integers(3)], limits)
    items, prices = spoiled(rng, (outcome.items, rng.random(program.n)))
    _core.columns([outcome])
    _core.extent([program])
    _core.solve(_core.repriced([program], prices, prices, True), METHODS[0], limits, items)
    lifted = _core.lifted(program, spoiled(rng, [-1, 0]), items)
    _core.solve(
        [_core.constrained(lifted, *spoiled(rng, (np.sort(outcome.items), 1.0, 1.0, 2)))], METHODS[0], limits
    )
    _core.objectives([program], items)
    program.assess(items)
    program.adopt(items, np.inf, limits)


@functools.lru_cache(maxsize=100)
def engine_arguments(seed):
    rng, table = np.random.default_rng(seed), plain.table(seed)
    table["vector"] = list(rng.normal(size=(len(table), 3)))
    more = [
        rules.MaxPerGroup("tags", 1, window=2, priority=1),
        rules.MaxDrop(1),
        rules.AtLeast("tail", 1, top=2),
    ]
    further = [
        terms.Diversity("vector", 1),
        terms.Diversity("tags", 1),
        terms.Coverage("tags", 0.3, decay=0.5),
    ]
    with mock.patch.object(_core, "Engine", wraps=_core.Engine) as spy:
        curiopt.rerank(
            table, k=4, discount=rng.choice([None, "log"]),
            rules=[*plain.random_rules(seed), *(rule for rule in more if rng.random() < 0.4)],
            terms=[term for term in further if rng.random() < 0.3],
        )  # fmt: skip
    return spy.call_args.args


def requests(rng, seed):
    *arrays, parts_at = engine_arguments(seed // 20)
    engine = _core.Engine(*spoiled(rng, arrays), lambda length: spoiled(rng, parts_at(length)))
    limits, users = _core.Limits(0.02, 1), spoiled(rng, [0, 1, 2, 3])
    outcomes = engine.serve(*spoiled(rng, (0, 4)), [*METHODS, None][rng.integers(4)], limits)
    for place, state in enumerate(spoiled(rng, [outcome.__getstate__() for outcome in outcomes])):
        outcomes[place] = _core.Outcome.__new__(_core.Outcome)
        outcomes[place].__setstate__(state)
    items = spoiled(rng, _core.columns(outcomes)[1])
    engine.examine(users, outcomes, limits)
    _core.solve(engine.programs(users, outcomes), METHODS[0], limits)
    engine.adopt(users, outcomes, items, [np.inf] * 4, bool(rng.integers(2)))


def others(rng, _):
    offsets, numbers = np.array([0, 5, 12]), rng.random(12)
    batch = _core.knapsacks(
        *spoiled(rng, (numbers, numbers[::-1].copy(), offsets, np.array([2, 3]), np.ones(2)))
    )
    _core.solve(batch, METHODS[0], _core.Limits(0.02, 1))
    tags = np.arange(24).reshape(12, 2), rng.integers(0, 3, 24).astype(np.int32)
    for given in ((rng.random((12, 3)), np.arange(12), None), (None, None, tags)):
        _core.near_groups(*spoiled(rng, (offsets, *given, 0.7, True)))
    whole = np.array([2, 1]), numbers[:2], np.array([0, 1, 1]), np.array([1, -1, 1]), np.array([1, 0])
    _core.accept_in_turn(*spoiled(rng, (*whole, numbers[:2], numbers[2:4])))


def attempt(seed):
    """The name of what one seed's calls raised, if anything."""
    rng = np.random.default_rng(seed)
    try:
        [bare_program, bare_program, requests, requests, others][seed % 5](rng, seed)
    except (ValueError, TypeError, IndexError, MemoryError) as error:
        return type(error).__name__
    return "nothing"


if __name__ == "__main__":
    end, raised = time.monotonic() + float(sys.argv[1]), Counter()
    with contextlib.suppress(KeyboardInterrupt):
        for seed in itertools.takewhile(lambda _: time.monotonic() < end, itertools.count(int(sys.argv[-1]))):
            print(seed, end="\r", file=sys.stderr)
            raised[attempt(seed)] += 1
    print(dict(raised))
