"""The default candidates beside replay and the blends, before and after reranking, as Markdown tables.

    python experiments/default_candidates.py DATA [--test] [--only NAME,NAME]

DATA holds any of lastfm-1k, online-retail and ml-latest-small. Without --test, the last fifth of each log is
dropped unread, and the lists are judged on the last fifth of the rest. With it, they are judged on that last
fifth. Every row takes the steps of `curiopt recommend`, at its defaults.
"""

import argparse
from pathlib import Path

import pandas as pd
from select_models import DATA_SETS, read

import curiopt
from curiopt import metrics, pipeline

K = 10
UNSEEN_BLEND = {"models": ["spr", {"model": "item-cf", "options": {"max_history": None}}]}
WITH_PAST = {"replay": {"model": "replay"}, "blend": {"model": "blend"}, "two-stage": {"exclude_seen": False}}
UNSEEN = {
    "blend, unseen": {"model": "blend", "options": UNSEEN_BLEND},
    "two-stage, unseen": {"exclude_seen": True},
}
COLUMNS = [
    "precision",
    "novelty fitness",
    "new: curious third",
    "new: cautious third",
    "new artists",
    "relaxed",
]


def described_items(folder):
    """Each product of online-retail, tagged with the first four words of its most common description."""
    lines = pd.read_csv(folder / "online-retail" / "invoices.csv.gz", usecols=["StockCode", "Description"])
    common = lines.value_counts().reset_index().drop_duplicates("StockCode")
    tags = common["Description"].str.split().str[:4].str.join("|")
    return pd.DataFrame({"item_id": common["StockCode"], "tags": tags})


def figures(lists, curiosity, later):
    """The first five of COLUMNS. The thirds are of the judged users, by appetite."""
    new = (~lists["seen"]).groupby(lists["user_id"]).mean()
    appetite = curiosity.profiles.set_index("user_id")["appetite"][new.index]
    low, high = appetite.quantile([1 / 3, 2 / 3])
    return [
        f"{metrics.precision(lists, later, k=K).mean():.3f}",
        f"{metrics.novelty_fitness(lists, curiosity.profiles).mean():.3f}",
        f"{new[appetite >= high].mean():.0%}",
        f"{new[appetite <= low].mean():.0%}",
        f"{curiosity.by_new_artist(lists).mean():.1%}",
    ]


def compare(folder, name, test):
    log, items, liked, by_time = read(folder, name)
    if name == "online-retail":
        items = described_items(folder)
    if not test:
        log = log.take(by_time(log).training)
    split = by_time(log)
    earlier = log.take(split.training)
    later = log.take(split.test & (earlier.users.codes(log.users.ids) >= 0)[log.user])
    curiosity = curiopt.CuriosityModel().fit(earlier, items)
    print(f"\n### {name}, {'test' if test else 'validation'} period, {len(later.users):,} users\n")
    print(f"| by relevance / reranked | {' | '.join(COLUMNS)} |\n|{'---|' * (1 + len(COLUMNS))}")
    for label, source in (UNSEEN if liked else WITH_PAST | UNSEEN).items():
        fitted = pipeline.fit_recommender(earlier, curiosity, source, seed=0)
        scored = fitted.curiosity.score(pipeline.propose(fitted, source, users=later.users.ids))
        result = curiopt.rerank(scored, **fitted.suited(curiopt.Settings(k=K)).options())
        both = (
            figures(lists, fitted.curiosity, later) for lists in (scored[scored["rank"] <= K], result.lists)
        )
        cells = [" / ".join(pair) for pair in zip(*both, strict=True)]
        print(f"| {label} | {' | '.join(cells)} | {result.summary['relaxed'].mean():.1%} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    parser.add_argument("--test", action="store_true", help="judge on the test period")
    parser.add_argument("--only", type=lambda text: text.split(","), help="some data sets")
    arguments = parser.parse_args()
    present = [name for name in DATA_SETS if (arguments.data / name).is_dir()]
    if not present:
        parser.error(f"{arguments.data} holds none of the folders {', '.join(DATA_SETS)}")
    for name in arguments.only or present:
        compare(arguments.data, name, arguments.test)


if __name__ == "__main__":
    main()
