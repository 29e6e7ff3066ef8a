"""Nothing that Python gives the core, or does around it, ends the process."""

import os
import subprocess
import sys
from collections import Counter

import pytest

from tests.solvers.spoiled import attempt


@pytest.mark.filterwarnings("ignore")
def test_spoiled_arguments_are_served_or_refused():
    raised = Counter(map(attempt, range(1500)))
    assert raised["nothing"] > 50 and raised["ProblemError"] > 100


def test_an_objective_that_overflows_in_the_relaxation_does_not_hold_up_the_search():
    ended = run("from tests.solvers.spoiled import attempt; attempt(124660)")
    assert ended.returncode == 0


def run(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120)


def test_a_daemon_thread_may_be_solving_when_the_interpreter_ends():
    ended = run(
        "import threading, time, curiopt\n"
        "from curiopt_solvers.families import generate\n"
        "(problem,) = generate('budgets', n=200, k=20, count=1)\n"
        "def serve():\n"
        "    while True: curiopt.solve(problem, work_limit=0.002)\n"
        "for _ in range(3): threading.Thread(target=serve, daemon=True).start()\n"
        "time.sleep(0.3)"
    )
    assert (ended.returncode, ended.stderr) == (0, "")


@pytest.mark.skipif(sys.platform != "linux" or "LD_PRELOAD" in os.environ, reason="limits the address space")
def test_running_out_of_memory_is_an_exception_and_the_next_solve_works():
    ended = run(
        "import resource, numpy as np, curiopt\n"
        "large = curiopt.Problem(*np.random.default_rng(0).random((2, 2_000_000)), 10, 1)\n"
        "curiopt.solve(small := curiopt.Problem([3, 2, 1], [2, 1, 0], 1, 1))\n"
        "used = int(open('/proc/self/statm').read().split()[0]) * resource.getpagesize()\n"
        "resource.setrlimit(resource.RLIMIT_AS, (used + 50_000_000,) * 2)\n"
        "try: curiopt.solve(large)\n"
        "except MemoryError: print(curiopt.solve(small).objective)"
    )
    assert (ended.stdout, ended.stderr) == ("2.0\n", "")
