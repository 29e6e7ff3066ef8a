"""Run `curiopt recommend` on lastfm-1k as a user would, with the exact kernel and with CBC, and compare.

    python experiments/main_job.py DATA

Each run is a process of its own. The script fails unless both prove every user's list optimal, the
objectives agree to 1e-6, and the default run stays under 1.5 GB. It needs a Unix system.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

COMMAND = str(Path(sys.executable).with_name("curiopt"))
MEMORY_UNIT = 1 if sys.platform == "darwin" else 1024


def recommend(data, folder, solver):
    """The run's summary, seconds and peak memory in GB."""
    inputs = [data / "events.parquet", "--items", data / "items.csv", "--solver", solver]
    outputs = ["-o", folder / "lists.csv", "--summary", folder / "summary.parquet"]
    started = time.perf_counter()
    child = os.posix_spawn(COMMAND, [COMMAND, "recommend", *inputs, *outputs], os.environ)
    _, status, usage = os.wait4(child, 0)
    seconds = time.perf_counter() - started
    if status:
        sys.exit(f"curiopt recommend --solver {solver} failed.")
    return pd.read_parquet(folder / "summary.parquet"), seconds, usage.ru_maxrss * MEMORY_UNIT / 1e9


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds lastfm-1k")
    data = parser.parse_args().data / "lastfm-1k"
    with tempfile.TemporaryDirectory() as folder:
        runs = [recommend(data, Path(folder), solver) for solver in ("auto", "cbc")]
    print(
        "| solver | users | proved optimal | relaxed | whole command | peak memory |\n|---|--:|--:|--:|--:|--:|"
    )
    for summary, seconds, memory in runs:
        print(
            f"| {', '.join(summary['solver'].unique())} | {len(summary)} | {(summary['status'] == 'optimal').sum()} "
            f"| {summary['relaxed'].sum()} | {seconds:.1f} s | {memory:.2f} GB |"
        )
    (ours, _, memory), (theirs, _, _) = runs
    difference = (ours["objective"] - theirs["objective"]).abs().max()
    print(f"\nLargest difference in a user's objective: {difference:.1e}")
    proved = all((summary["status"] == "optimal").all() for summary in (ours, theirs))
    sys.exit(not (proved and difference <= 1e-6 and memory < 1.5))


if __name__ == "__main__":
    main()
