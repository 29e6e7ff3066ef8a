"""Time and memory of fitting and reranking a simulated log of lastfm-1k's size, and one ten times as large.

    python experiments/bench_scale.py [--cluster] [--repeat 3]

Both have lastfm-1k's 79,125 items and its events per user, and 50 random candidates a user. Every run is a
fresh process, warmed up on a tiny log. The target is at most 12 times the time and the memory. It needs Linux
or macOS, about 6 GB of memory and 1 GB of temporary files.
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

import curiopt
from curiopt.data import read_candidates, read_events, read_items, write_table
from curiopt.data.log import as_log
from curiopt.data.simulation import simulate_numbered

USERS, ITEMS, EVENTS, CANDIDATES = 968, 79_125, 6_600_000, 50


def prepare(folder, users, items, events):
    folder.mkdir()
    log, table = simulate_numbered(users=users, items=items, events=events, seed=0)
    random = np.random.default_rng(0)
    offered = np.concatenate([random.choice(items, CANDIDATES, replace=False) for _ in range(users)])
    candidates = pd.DataFrame({"user_id": np.arange(users).repeat(CANDIDATES), "item_id": offered})
    write_table(candidates.assign(score=random.random(len(offered))), folder / "candidates.parquet")
    write_table(log, folder / "events.parquet")
    write_table(table, folder / "items.parquet")


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def serve_here(folder):
    log = as_log(read_events(folder / "events.parquet"))
    model = curiopt.CuriosityModel().fit(log, read_items(folder / "items.parquet"))
    result = curiopt.rerank(model.score(read_candidates(folder / "candidates.parquet")))
    write_table(result.lists, folder / "lists.parquet")
    return result.objective


def serve_on(client, folder):
    from curiopt import cluster

    items = read_items(folder / "items.parquet")
    model = cluster.fit(folder / "events.parquet", items, folder=folder / "model", client=client)
    lists = folder / "lists.parquet"
    return cluster.rerank(folder / "candidates.parquet", model, output=lists, client=client).objective


def measured(serve, peak, tiny, folder):
    serve(tiny)
    idle, started = peak(), time.perf_counter()
    objective = serve(folder)
    return time.perf_counter() - started, peak(), peak() - idle, objective


def one_process(tiny, folder):
    return measured(serve_here, peak_megabytes, tiny, folder)


def two_workers(tiny, folder):
    from distributed import Client

    from curiopt.cluster.tasks import local_cluster

    with local_cluster(2) as workers, Client(workers) as client:

        def largest():
            return max(peak_megabytes(), *client.run(peak_megabytes).values())

        return measured(lambda place: serve_on(client, place), largest, tiny, folder)


def apart(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--cluster", action="store_true", help="also run on two Dask workers on this machine")
    parser.add_argument("--repeat", type=int, default=3, help="show the fastest of so many runs")
    arguments = parser.parse_args()
    ways = [one_process, two_workers] if arguments.cluster else [one_process]
    with tempfile.TemporaryDirectory() as scratch:
        tiny, folders = Path(scratch) / "tiny", {scale: Path(scratch) / str(scale) for scale in (1, 10)}
        prepare(tiny, 20, 200, 2000)
        for scale, folder in folders.items():
            apart(prepare, folder, scale * USERS, ITEMS, scale * EVENTS)
        print("| way | simulated events | seconds | largest process, MB | of that, above idle | objective |")
        print("|---" * 6 + "|")
        for way in ways:
            name, runs = way.__name__.replace("_", " "), []
            for scale, folder in folders.items():
                runs.append(min(apart(way, tiny, folder) for _ in range(arguments.repeat)))
                figures = "{:.1f} | {:,.0f} | {:,.0f} | {:.6f}".format(*runs[-1])
                print(f"| {name} | {scale * EVENTS:,} | {figures} |", flush=True)
            ratios = " | ".join(f"{large / small:.1f}" for small, large in zip(*runs, strict=True))
            print(f"| {name} | ratio | {ratios} |", flush=True)


if __name__ == "__main__":
    main()
