"""Fitting the curiosity model on lastfm-1k, beside pandas reading that log and sorting it by user and time.

    python experiments/bench_curiosity.py DATA

Each time is the best of three, after a first fit that compiles. The target is a fit within 3 times pandas.
"""

import argparse
import tempfile
import timeit
from pathlib import Path

import pandas as pd

from curiopt import CuriosityModel
from curiopt.data import read_events, read_items


def best(work):
    return min(timeit.repeat(work, number=1, repeat=3))


def measure(name, path, items):
    events = pd.read_parquet(path)
    CuriosityModel().fit(events.head(1000), items)
    pandas = best(lambda: pd.read_parquet(path).sort_values(["user_id", "timestamp"]))
    fit = best(lambda: CuriosityModel().fit(events, items))
    both = best(lambda: CuriosityModel().fit(read_events(path), items))
    ours = " | ".join(f"{seconds:.2f} s | {seconds / pandas:.2f}" for seconds in (fit, both))
    print(f"| {name} | {len(events):,} | {pandas:.2f} s | {ours} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    folder = parser.parse_args().data / "lastfm-1k"
    items = read_items(folder / "items.csv")
    print(
        "| rows | events | pandas: read and sort | fit | ratio | read and fit | ratio |\n" + "|---" * 7 + "|"
    )
    measure("as in the file", folder / "events.parquet", items)
    with tempfile.TemporaryDirectory() as scratch:
        shuffled = Path(scratch) / "events.parquet"
        pd.read_parquet(folder / "events.parquet").sample(frac=1, random_state=0).to_parquet(
            shuffled, index=False
        )
        measure("shuffled", shuffled, items)


if __name__ == "__main__":
    main()
