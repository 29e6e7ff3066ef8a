"""Signals and forks during and after a general solver's work."""

import os
import signal
import subprocess
import sys
import threading
import time
from importlib.util import find_spec

import numpy as np
import pytest

import curiopt
from curiopt_solvers.backends import interrupts

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals and fork")
CPSAT = pytest.param("cpsat", marks=pytest.mark.skipif(not find_spec("ortools"), reason="needs OR-Tools"))
EASY = curiopt.Problem([5, 4, 1], [9, 3, 1], 2, 10)


def endless():
    """A market split (Cornuejols and Dawande), which takes any of these solvers hours."""
    rows = np.random.default_rng(0).integers(0, 100, (7, 60))
    halves = [curiopt.Row(row, lower=row.sum() // 2, upper=row.sum() // 2) for row in rows]
    return curiopt.Problem(np.arange(60), np.zeros(60), 30, None, rows=halves)


@pytest.fixture
def children(monkeypatch):
    started, popen = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: started.append(popen(*a, **k)) or started[-1])
    return started


def signalled(number, expected, children, **options):
    """Send this process a signal in the middle of a solve, and check that nothing is left running a second later."""
    curiopt.solve(EASY, solver=options["solver"])
    before, sent = set(threading.enumerate()), []
    timer = threading.Timer(0.3, lambda: (sent.append(time.perf_counter()), os.kill(os.getpid(), number)))
    timer.start()
    try:
        with pytest.raises(expected) as raised:
            curiopt.solve_batch([endless()] * 4, time_limit=20, **options)
    finally:
        timer.cancel()
    for thread in set(threading.enumerate()) - before:
        thread.join(2)
        assert not thread.is_alive()
    # It takes about a tenth of a second. The margin is for a loaded machine.
    assert time.perf_counter() - sent[0] < 3
    assert all(child.poll() is not None for child in children)
    return raised.value


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("solver", ["highs", "cbc", CPSAT])
def test_ctrl_c_stops_a_solve(solver, threads, children):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        signalled(signal.SIGINT, KeyboardInterrupt, children, solver=solver, threads=threads)
    finally:
        signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize(
    ("solver", "handled"), [("highs", True), pytest.param("cpsat", True, marks=CPSAT.marks), ("cbc", False)]
)
def test_sigterm_stops_a_solve_and_leaves_no_child(solver, handled, children):
    handler = (lambda number, _: sys.exit(128 + number)) if handled else signal.SIG_DFL
    before = signal.signal(signal.SIGTERM, handler)
    try:
        assert signalled(signal.SIGTERM, SystemExit, children, solver=solver, threads=2).code == 143
        assert signal.getsignal(signal.SIGTERM) == handler
    finally:
        signal.signal(signal.SIGTERM, before)


def test_an_error_of_the_solver_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        interrupts.interruptible(lambda: 1 / 0, None)


FORKING = """
import os, signal, highspy, curiopt, numpy as np
rng = np.random.default_rng(0)
weights = rng.random(40)
problem = curiopt.Problem(weights + rng.random(40) / 10, weights, 8, 3.0)
def answers():
    return [curiopt.solve(problem, solver=name).objective for name in ("highs", "cvxpy")]
def own_solve():
    own = highspy.Highs()
    own.silent()
    own.setOptionValue("threads", 4)
    own.maximize(own.addBinary())
    assert own.getObjectiveValue() == 1
first = answers()
own_solve()
assert answers() == first
own_solve()
if os.fork() == 0:
    signal.alarm(20)
    os._exit(answers() != first)
print(os.wait()[1])
"""


def test_a_forked_child_answers_though_the_caller_has_used_highs_with_four_threads():
    ended = subprocess.run([sys.executable, "-c", FORKING], capture_output=True, text=True, timeout=120)
    assert ended.stdout == "0\n", ended.stderr
