"""Time SPR's training beside implicit's BPR, and print Markdown tables.

    python experiments/benchmarks/bench_training.py [DATA] [--repeats 3]

It runs on whichever of ml-latest-small and lastfm-1k DATA holds, or else on a simulated log.
Both train 100 factors for the same number of epochs on the same distinct (user, item) pairs, an epoch being
one sample for each pair. A time is that of the whole `fit`, with its set-up, after a warm-up: the median of
runs that take turns. implicit is credited with the samples that it skips because the negative was a positive.
SVDNbr's search for neighbours happens once, not in each epoch, so it has a column of its own.
"""

import argparse
import statistics
import time
from collections import defaultdict
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pandas as pd
from implicit import __version__ as implicit_version
from implicit.cpu.bpr import BayesianPersonalizedRanking
from scipy import sparse
from threadpoolctl import threadpool_limits

from curiopt.data import read_events, simulate
from curiopt.data.log import as_log
from curiopt.data.progress import listening
from curiopt.models import SPR
from curiopt.studies.machine import machine

FACTORS = 100
# Fewer epochs than the defaults take, which counts the set-up against SPR more heavily.
DATA_SETS = {"ml-latest-small": ("ratings.csv", 100), "lastfm-1k": ("events.parquet", 8)}


def data_sets(data):
    """Each log's name, its events, and the epochs to train."""
    held = {name: DATA_SETS[name] for name in DATA_SETS if data is not None and (data / name).is_dir()}
    for name, (file, epochs) in held.items():
        yield name, read_events(data / name / file), epochs
    if not held:
        yield "simulated", simulate(users=600, items=10_000, events=200_000)[0], 100


def seconds(call):
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def medians(calls, repeats):
    runs = [{name: seconds(call) for name, call in calls.items()} for _ in range(repeats)]
    return {name: statistics.median(run[name] for run in runs) for name in calls}


def fit_spr(log, epochs, **options):
    SPR(factors=FACTORS, epochs=epochs, **options).fit(log)


def fit_bpr(matrix, epochs, threads):
    model = BayesianPersonalizedRanking(FACTORS, iterations=epochs, num_threads=threads, random_state=0)
    model.fit(matrix, show_progress=False)


def against_implicit(name, log, epochs, repeats):
    matrix = sparse.csr_matrix(([1.0] * len(log), (log.user, log.item)), dtype="float32")
    fit_bpr(matrix, 1, 1)
    for threads in (1, 2):
        ours, theirs = (
            partial(fit_spr, log, epochs, threads=threads),
            partial(fit_bpr, matrix, epochs, threads),
        )
        taken = medians({"ours": ours, "theirs": theirs}, repeats)
        rates = " | ".join(f"{epochs * len(log) / taken[who] / 1e6:.1f}" for who in taken)
        yield f"| {name} | {len(log):,} | {epochs} | {threads} | {rates} | {taken['theirs'] / taken['ours']:.1f} |"


def predictors(name, log, epochs):
    """One run each, on one thread, timed by the stages that the model announces."""
    stages, plain = defaultdict(float), None

    @contextmanager
    def timing(stage, total):
        started = time.perf_counter()
        yield lambda steps: None
        stages[stage] += time.perf_counter() - started

    for predictor in ("svd", "svd++", "svdnbr"):
        stages.clear()
        with listening(timing):
            fit_spr(log, epochs, predictor=predictor)
        epoch = stages["Training SPR"] / epochs
        plain = plain or epoch
        search = f"{stages['Finding neighbours']:.2f}" if predictor == "svdnbr" else ""
        yield f"| {name} | {predictor} | {1000 * epoch:.1f} | {epoch / plain:.1f} | {search} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, nargs="?", help="the folder of public data sets")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    for predictor in ("svd", "svd++", "svdnbr"):
        fit_spr(pd.DataFrame({"user_id": [1, 2], "item_id": [1, 2]}), 1, predictor=predictor)
    rates, epochs = [], []
    for name, events, count in data_sets(arguments.data):
        log = as_log(events[["user_id", "item_id"]].drop_duplicates())
        rates += against_implicit(name, log, count, arguments.repeats)
        epochs += predictors(name, log, count)
    print(
        ", ".join(f"{key}: {value}" for key, value in machine().items()) + f", implicit: {implicit_version}\n"
    )
    print("| data | pairs | epochs | threads | SPR, million samples/s | implicit's BPR | times faster |")
    print("|---" * 7 + "|", *rates, "", sep="\n")
    print("| data | predictor | epoch, ms | times SVD's | finding neighbours, s |")
    print("|---" * 5 + "|", *epochs, sep="\n")


if __name__ == "__main__":
    with threadpool_limits(1, "blas"):
        main()
