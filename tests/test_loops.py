"""The compiled loops' boundary: whatever arrives is worked on or refused, and the process lives."""

import math
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest

import curiopt
from curiopt import _loops, models, rules, terms

LOOPS = sorted(name for name in dir(_loops) if name.islower() and not name.startswith("_"))


def copied(argument):
    if isinstance(argument, tuple):
        return tuple(map(copied, argument))
    return argument.copy() if isinstance(argument, np.ndarray) else argument


def spoiled(argument, rng):
    """A copy with one size, type, index or number changed."""
    if isinstance(argument, tuple):
        place = rng.integers(len(argument))
        return tuple(spoiled(own, rng) if n == place else copied(own) for n, own in enumerate(argument))
    if not isinstance(argument, np.ndarray):
        return [-1, 0, 3, 100_000, math.nan, None, [[]]][rng.integers(7)]
    array = argument.copy()
    if array.size and rng.random() < 0.7:
        odd = [math.nan, math.inf, -1, 1e30] if array.dtype.kind == "f" else [-1, 0, 7, 1000, -(2**20), 2**20]
        array.flat[rng.integers(array.size)] = np.array(rng.choice(odd)).astype(array.dtype)
        return array
    shapes = [array[:0], array[:-1], array[..., :1].copy(), array[::-1], array[None], array.view(np.int8)]
    return shapes[rng.integers(len(shapes))]


@pytest.fixture(scope="module")
def calls():
    """The arguments of each loop's last call in some real jobs."""
    found, real = {}, {name: getattr(_loops, name) for name in LOOPS}

    def recording(name, loop):
        def call(*arguments):
            found[name] = copied(arguments)
            return loop(*arguments)

        return call

    class Replayer:
        def __init__(self, keys):
            own = _loops.Replayer(keys)
            self.novelty, self.remember = (recording(n, getattr(own, n)) for n in ("novelty", "remember"))

    recommenders = [models.create(name) for name in ("two-stage", "item-cf", "ranking-mf", "svd-rmse")]
    recommenders += [models.SPR(predictor=name) for name in ("svd++", "svdnbr")]
    events, items = curiopt.data.simulate(users=12, items=60, events=600)
    curiosity, artist = curiopt.CuriosityModel(window_days=30), items["artist"].dropna().iloc[0]
    wanted = {"rules": [rules.AtMost("artist", 1, equals=artist)], "terms": [terms.Diversity("vector", 1)]}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("curiopt.curiosity.block.Replayer", Replayer)
        for module in [own for name, own in sys.modules.items() if name.startswith("curiopt.")]:
            for name in LOOPS:
                if module is not _loops and vars(module).get(name) is real[name]:
                    patch.setattr(module, name, recording(name, real[name]))
        for recommender in recommenders:
            recommender.fit(events).recommend(n=5)
        curiosity.fit(events, items).event_novelty()
        curiosity.score(events)
        curiopt.Reranker(curiosity, k=2, relevance="rank", **wanted).rerank_one(
            events["user_id"][0], [1, 2, 3, 4], [0.1, 0.4, 0.3, 0.2], columns={"vector": np.eye(4)}
        )
    return found


@pytest.mark.parametrize("name", [*LOOPS, "novelty", "remember"])
def test_a_spoiled_argument_is_refused_or_harmless(calls, name):
    rng, refused = np.random.default_rng(0), 0
    for _ in range(400):
        loop = getattr(_loops if name in LOOPS else _loops.Replayer(500), name)
        try:
            loop(*spoiled(calls[name], rng))
        except (TypeError, ValueError):
            refused += 1
    assert refused > 0


def test_curiousness_agrees_with_the_library_functions():
    rng = np.random.default_rng(0)
    x, rise, fall = rng.random(10_000), *rng.lognormal(0, 2, (2, 10_000)).round(2) + 0.25
    exponent = rise * np.log(x * (rise + fall) / rise) + fall * np.log((1 - x) * (rise + fall) / fall)
    found = _loops.curiousness_of(x, rise + 1, fall + 1)
    np.testing.assert_allclose(found, np.exp(exponent), rtol=1e-11, atol=1e-300)


# It would run for hours.
ENDLESS = """
import signal, threading, numpy as np
from curiopt import _loops
everything = np.array([0, 3_000_000]), np.arange(3_000_000, dtype=np.int32)
again = everything[0], np.zeros(3_000_000, np.int32)
def endless():
    _loops.offer_neighbours(everything, again, np.ones(3_000_000, np.float32), 0, 0, np.zeros((1, 1), np.int64))
"""


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer's signal")
def test_a_signal_stops_a_long_loop():
    script = "signal.signal(signal.SIGALRM, signal.default_int_handler); signal.setitimer(0, 0.2); endless()"
    ended = subprocess.run([sys.executable, "-c", ENDLESS + script], capture_output=True, timeout=120)
    assert b"in endless" in ended.stderr
    assert ended.stderr.strip().endswith(b"KeyboardInterrupt")


def test_a_process_ends_cleanly_while_a_daemon_thread_is_in_a_loop():
    script = "threading.Thread(target=endless, daemon=True).start(); threading.Event().wait(0.2)"
    assert subprocess.run([sys.executable, "-c", ENDLESS + script], timeout=120).returncode == 0


def test_the_version_is_the_projects():
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    assert curiopt.__version__ == project["version"]
