"""Fitting the curiosity model, beside pandas reading the log and sorting it by user and time.

    python experiments/benchmarks/bench_curiosity.py [DATA]

The log is DATA/lastfm-1k or, without it, simulated.
"""

import argparse
import tempfile
import timeit
from pathlib import Path

import logs
import pandas as pd
from printing import print_section

from curiopt import CuriosityModel
from curiopt.data import read_events, read_items
from curiopt.reports.units import duration


def best(work):
    return min(timeit.repeat(work, number=1, repeat=3))


def measure(path, items):
    events = pd.read_parquet(path)
    CuriosityModel().fit(events.head(1000), items)
    pandas = best(lambda: pd.read_parquet(path).sort_values(["user_id", "timestamp"]))
    fit = best(lambda: CuriosityModel().fit(events, items))
    both = best(lambda: CuriosityModel().fit(read_events(path), items))
    return {
        "events": f"{len(events):,}",
        "pandas: read and sort": duration(pandas),
        "fit": f"{duration(fit)}, {fit / pandas:.2f} times",
        "read and fit": f"{duration(both)}, {both / pandas:.2f} times",
    }


def fitting(log):
    """Each time is the best of three."""
    items = read_items(log / "items.csv")
    yield {"rows": "as in the file", **measure(log / "events.parquet", items)}
    with tempfile.TemporaryDirectory() as scratch:
        shuffled = Path(scratch) / "events.parquet"
        pd.read_parquet(log / "events.parquet").sample(frac=1, random_state=0).to_parquet(
            shuffled, index=False
        )
        yield {"rows": "shuffled", **measure(shuffled, items)}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, nargs="?", help="the folder of public data sets")
    with logs.plays(parser.parse_args().data) as log:
        print_section(fitting, log)


if __name__ == "__main__":
    main()
