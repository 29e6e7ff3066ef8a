"""How the time and memory of `curiopt recommend` grow with the users, on simulated logs of five events each.

    python experiments/benchmarks/bench_many_users.py [--users 100000 1000000] [--items 2000]

Each run is the whole command with its defaults, from Parquet to Parquet, in a process of its own. Times are CPU
seconds over all threads.
"""

import argparse
import tempfile
from pathlib import Path

import pyarrow.parquet as pq
from processes import curiopt, python

# In another process, since a child's peak memory starts from its parent's.
SIMULATE = """
import sys
from curiopt.data import simulate
folder, users, items = sys.argv[1], *map(int, sys.argv[2:])
for table, name in zip(simulate(users=users, items=items, events=5 * users), ("events", "items")):
    table.to_parquet(f"{folder}/{name}.parquet")
"""


def recommend(users, items):
    """The cost of the command, and the rows that it wrote."""
    with tempfile.TemporaryDirectory() as folder:
        python(SIMULATE, folder, users, items)
        events, table, lists = (Path(folder, f"{name}.parquet") for name in ("events", "items", "lists"))
        return curiopt("recommend", events, "--items", table, "-o", lists), pq.read_metadata(lists).num_rows


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--users", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--items", type=int, default=2000)
    arguments, first = parser.parse_args(), None
    recommend(2000, arguments.items)  # A warm-up.
    print("| users | rows written | CPU time | against the first | peak memory |\n|--:|--:|--:|--:|--:|")
    for users in arguments.users:
        (seconds, memory), rows = recommend(users, arguments.items)
        first = first or seconds
        print(
            f"| {users:,} | {rows:,} | {seconds:.1f} s | {seconds / first:.1f} | {memory:.2f} GB |",
            flush=True,
        )


if __name__ == "__main__":
    main()
