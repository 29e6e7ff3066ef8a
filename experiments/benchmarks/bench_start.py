"""The time and memory of a new process to its first list.

    python experiments/benchmarks/bench_start.py

Times are the CPU seconds of whole processes. The model is of the demo's simulated log, of 40,000 events.
"""

import tempfile
from pathlib import Path

import numpy as np
from printing import print_section
from processes import python

FIT = "import curiopt, sys; curiopt.CuriosityModel().fit(*curiopt.data.simulate()).save(sys.argv[1])"
SERVE = """
import curiopt, sys
from curiopt import rules
reranker = curiopt.Reranker(curiopt.CuriosityModel.load(sys.argv[1]), rules=[{rules}]){then}
assert len(reranker.rerank_one("curious-002", range(0, 350, 7), range(50))) == 10
"""
FEED = 'rules.MaxPerGroup("artist", 1, window=4), rules.MaxPerGroup("tags", 4), rules.Budget("minutes", 38)'
CASES = {
    "import pandas": "import pandas",
    "load a model, and serve a list": SERVE.format(rules="", then=""),
    "the same under three rules": SERVE.format(rules=FEED, then=""),
    "the same after `warm()`": SERVE.format(rules=FEED, then=".warm()"),
}
ROUNDS = 5


def start(model):
    """The median of five processes, taken in turns."""
    rounds = [[python(code, model) for code in CASES.values()] for _ in range(1 + ROUNDS)]
    medians = np.median(rounds[1:], axis=0)
    for name, (seconds, gigabytes) in zip(CASES, medians, strict=True):
        yield {
            "a new process": name,
            "time": f"{seconds:.2f} s",
            "against the import": f"{seconds / medians[0, 0]:.2f}",
            "peak memory": f"{1000 * gigabytes:.0f} MB",
        }


def main():
    with tempfile.TemporaryDirectory() as folder:
        python(FIT, model := Path(folder, "model"))
        print_section(start, model)


if __name__ == "__main__":
    main()
