"""Run `curiopt recommend` as a user would, with `exact` and with CBC, and compare every user's answer.

    python experiments/benchmarks/bench_main_job.py [DATA]

The log is DATA/lastfm-1k or, without it, simulated. Each run is a process of its own, and its time is CPU time. The
script fails unless both prove every user's list or conflict, with objectives that agree to 1e-6.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import feeds
import logs
import numpy as np
import pandas as pd
import processes
from printing import print_section

from curiopt import Settings


def recommend(log, settings, solver):
    """The run's summary and cost."""
    with tempfile.TemporaryDirectory() as scratch:
        file, lists, summary = (
            Path(scratch) / name for name in ("feed.toml", "lists.csv", "summary.parquet")
        )
        settings.save(file)
        inputs = [log / "events.parquet", "--items", log / "items.csv", "--settings", file]
        cost = processes.curiopt("recommend", *inputs, "--solver", solver, "-o", lists, "--summary", summary)
        return pd.read_parquet(summary), cost


def main_job(log):
    """With the defaults, and with the music feed's standard rules in a settings file."""
    for name, settings in (
        ("none", Settings()),
        ("standard", Settings(rules=feeds.standard_rules("music", 10))),
    ):
        (ours, cost), (theirs, peer_cost) = (recommend(log, settings, solver) for solver in ("auto", "cbc"))
        proved, conflicts = ((ours["status"] == status).sum() for status in ("optimal", "infeasible"))
        same = np.isclose(ours["objective"], theirs["objective"], rtol=0, atol=1e-6, equal_nan=True)
        yield {
            "rules": name,
            "users": len(ours),
            "solver": ", ".join(ours["solver"].dropna().unique()),
            "proved optimal": proved,
            "proved conflicts": conflicts,
            "relaxed": ours["relaxed"].sum(),
            "as CBC": same.sum(),
            "time": f"{cost.cpu_seconds:.1f} s",
            "peak memory": f"{cost.peak_gb:.2f} GB",
            "time with CBC": f"{peer_cost.cpu_seconds:.1f} s",
        }
        if proved + conflicts < len(ours) or not same.all() or not ours["status"].equals(theirs["status"]):
            sys.exit("A user's answer is not proved, or differs from CBC's.")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, nargs="?", help="the folder of public data sets")
    with logs.plays(parser.parse_args().data) as log:
        print_section(main_job, log)


if __name__ == "__main__":
    main()
