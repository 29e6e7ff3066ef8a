"""`curiopt demo`: the main job on a simulated log, with nothing to download."""

import textwrap
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from curiopt.cli import console
from curiopt.cli.serving import Seed
from curiopt.data.atomic import check_folder
from curiopt.data.progress import stage
from curiopt.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from curiopt.reranking.result import Reranking

K = 10
SOLVERS = ("exact", "lagrangian", "greedy", "highs", "cbc")
PROGRAMS = 50
FILES = ("events.csv", "items.csv", "lists.csv")


def demo(
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="DIR", help="Keep the simulated log and the lists here."),
    ] = None,
    seed: Seed = 0,
) -> None:
    """See the main job on a simulated log: lists before and after reranking, and the solvers side by side."""
    if output is not None:
        check_folder(output)
        for name in FILES:
            if (output / name).exists():
                raise InputError(f"{output / name} exists and would be overwritten. Name another folder.")

    from curiopt import pipeline
    from curiopt.curiosity.model import CuriosityModel
    from curiopt.data.log import as_log
    from curiopt.data.simulation import simulate
    from curiopt.data.writing import write_tables
    from curiopt.reranking.rerank import rerank
    from curiopt.reranking.settings import Settings

    events, items = simulate(seed=seed)
    log = as_log(events)
    with console.without_notices():
        curiosity = pipeline.fit_curiosity(CuriosityModel(), log, items, derive_tags=None, seed=seed)
        fitted = pipeline.fit_recommender(log, curiosity, {}, seed=seed)
        candidates = pipeline.propose(fitted, {})
    with stage("Reranking"):
        scored = fitted.curiosity.score(candidates)
        options = fitted.suited(Settings(k=K)).options()
        result = rerank(scored, **options)
    before = scored[scored["rank"] <= K]
    if output is not None:
        output.mkdir(parents=True, exist_ok=True)
        write_tables(
            {output / name: table for name, table in zip(FILES, (events, items, result.lists), strict=True)}
        )

    _heading("A simulated log")
    _text(
        f"{len(events):,} plays of {len(log.items):,} tracks by {len(log.users):,} simulated listeners. "
        "Cautious ones mostly replay what they know, and curious ones explore. A track's novelty runs from 0 "
        "(played all the time) to 1 (wholly new). From the log, curiopt learns the novelty that each listener "
        "likes best, called their ATP. A track's curiousness is 1 at that novelty and falls away from it."
    )
    _heading(f"Each listener's top {K}, before and after reranking")
    _text(
        f"Before: the {K} most relevant of {pipeline.CANDIDATES} default candidates, which are past tracks, "
        f"new tracks by known artists, and new artists. After: the {K} "
        "with the best mix of relevance and curiousness that keep a budget: a mean novelty of at most the ATP.",
        spaced=True,
    )
    console.print_table(_by_kind(before, result.lists))
    console.out.print()
    _text(" ".join([*result.describe(), pipeline.describe_discovery(result.lists, curiosity)]))
    for user in _typical(before):
        _show_lists(*(table[table["user_id"] == user] for table in (before, result.lists)))
    _show_solvers(scored, options, result)

    _heading("Next")
    _text("Lists from your own log, which needs a user, an item and a time in each row:")
    console.out.print("  curiopt recommend events.csv --items items.csv -o lists.csv", soft_wrap=True)
    if output is None:
        _text("To try that on this log, keep its files with: curiopt demo -o DIR")
    else:
        _text(f"This log's events.csv and items.csv, and the lists above, are in {output}.")


def _heading(text: str) -> None:
    console.out.print(f"\n{text}", style="bold")


def _text(text: str, *, spaced: bool = False) -> None:
    console.out.print(textwrap.fill(text, min(console.out.width, 100)), end="\n\n" if spaced else "\n")


def _by_kind(before: "pd.DataFrame", after: "pd.DataFrame") -> "pd.DataFrame":
    """The mean list of each kind of listener."""
    import pandas as pd

    old, new = (
        table.assign(unheard=~table["seen"])
        .groupby(table["user_id"].str.partition("-")[0])[["atp", "novelty", "curiousness", "unheard"]]
        .mean()
        for table in (before, after)
    )

    def change(column: str, form: str) -> "pd.Series":
        return old[column].map(form.format) + " -> " + new[column].map(form.format)

    table = {
        "ATP": old["atp"].map("{:.2f}".format),
        "novelty": change("novelty", "{:.2f}"),
        "curiousness": change("curiousness", "{:.2f}"),
        "never heard": change("unheard", "{:.0%}"),
    }
    return pd.DataFrame(table).rename_axis("listeners").reset_index()


def _typical(before: "pd.DataFrame") -> list[str]:
    """Of each kind, the listener whose plain list lies the median distance from their ATP."""
    means = before.groupby("user_id")[["novelty", "atp"]].mean()
    excess = (means["novelty"] - means["atp"]).sort_values(kind="stable")
    kinds = excess.groupby(excess.index.map(lambda user: user.partition("-")[0]))
    return [str(users.index[len(users) // 2]) for _, users in kinds]


def _show_lists(before: "pd.DataFrame", after: "pd.DataFrame") -> None:
    import pandas as pd

    def tracks(table: pd.DataFrame, other: pd.DataFrame, mark: str) -> list[str]:
        kept = set(other["item_id"])
        rows = zip(table["item_id"], table["artist"], strict=True)
        return [f"{' ' if item in kept else mark} {artist} #{item}" for item, artist in rows]

    _heading(
        f"{before['user_id'].iloc[0]}, a typical listener: ATP {before['atp'].iloc[0]:.2f}, "
        f"mean novelty {before['novelty'].mean():.2f} -> {after['novelty'].mean():.2f}"
    )
    columns = {
        "  before": tracks(before, after, "-"),
        "novelty": before["novelty"].tolist(),
        "  after": tracks(after, before, "+"),
        " novelty": after["novelty"].tolist(),
    }
    console.print_table(pd.DataFrame(columns), formats={"novelty": "{:.2f}", " novelty": "{:.2f}"})


def _show_solvers(scored: "pd.DataFrame", options: dict[str, Any], result: "Reranking") -> None:
    import numpy as np
    import pandas as pd

    from curiopt.reports import units
    from curiopt.reranking.rerank import programs
    from curiopt_solvers.dispatch.solve import solve_batch
    from curiopt_solvers.program.solution import OPTIMAL

    users = np.flatnonzero(result.summary["binding"])[:PROGRAMS]
    batch = programs(scored, **options)[0]._subset(users)
    best = result.summary["objective"].to_numpy()[users]
    rows = []
    with stage("Comparing solvers", len(SOLVERS)) as advance:
        for name in SOLVERS:
            solve_batch([batch[0]], solver=name)  # Imports are not timed.
            started = time.perf_counter()
            found = solve_batch(batch, solver=name)
            seconds, gaps = time.perf_counter() - started, 1 - found.objective / best
            rows.append(
                {
                    "solver": name,
                    "proved optimal": units.share(float(np.mean(found.codes == OPTIMAL))),
                    "mean gap": units.gap(gaps.mean()),
                    "worst gap": units.gap(gaps.max()),
                    "time a list": units.duration(seconds / len(batch)),
                }
            )
            advance(1)
    _heading("The solvers")
    _text(
        f"Each solves the integer programs of {len(batch)} listeners whose budget binds, on one thread. "
        "A gap is the share of the optimum that a list misses. exact is the default.",
        spaced=True,
    )
    console.print_table(pd.DataFrame(rows))
