"""`curiopt fit`: from a log to a saved model."""

from pathlib import Path
from typing import Annotated

import typer

from curiopt.cli import console
from curiopt.cli.candidates import PastItems, RecommenderFlags
from curiopt.cli.curiosity import CuriosityFlags
from curiopt.cli.inputs import EventsPath, FileFlags
from curiopt.cli.serving import Scheduler, Seed
from curiopt.data.atomic import check_file, replacing
from curiopt.data.overwriting import refuse_overwriting
from curiopt.data.progress import stage
from curiopt.errors import InputError


def fit(
    events: EventsPath,
    output: Annotated[Path, typer.Option("-o", "--output", metavar="FILE", help="The model to write.")],
    candidates: RecommenderFlags,
    curiosity: CuriosityFlags,
    files: FileFlags,
    settings: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="A settings file: its candidates, and the item vectors that it needs."
        ),
    ] = None,
    curiosity_only: Annotated[
        bool, typer.Option("--curiosity-only", help="Train no recommender; rerank needs none.")
    ] = False,
    item_vectors: Annotated[
        bool,
        typer.Option("--item-vectors", help="Keep the item factors in the item table, as the column vector."),
    ] = False,
    past_items: PastItems = None,
    seed: Seed = 0,
    scheduler: Scheduler = None,
) -> None:
    """Fit the curiosity model and a recommender, and save both for recommend --model and rerank --model."""
    from curiopt import pipeline
    from curiopt.reranking.settings import Settings
    from curiopt.terms import Diversity

    given = Settings.load(settings) if settings else Settings()
    source = candidates.over(given.candidates, past_items)
    if (source or item_vectors) and (curiosity_only or scheduler):
        raise InputError(
            "With --curiosity-only or --scheduler no recommender is trained. Leave its flags out."
        )
    refuse_overwriting([output], [events, files.items, settings])
    files.check(events)
    files = files.keeping(given, curiosity.stimulus)
    if scheduler is not None:
        from curiopt.cli import cluster

        cluster.fit(scheduler, events, curiosity, files, output)
        return
    check_file(output)
    pipeline.check_source(source)
    if curiosity_only:
        model, log = curiosity.fit(events, files, seed=seed)
        save, held = model.save, "the curiosity model"
    else:
        # The rules and other terms may be for rerank, whose candidates bring their own columns.
        item_vectors |= any("vector" in part.vector_columns for part in (*given.rules, *given.terms))
        needs = Settings(terms=(Diversity("vector", 1),) * item_vectors, candidates=source)
        model = curiosity.model()
        log, items = curiosity.read_log(events, files)
        both = pipeline.fit(log, items, needs, curiosity=model, derive_tags=curiosity.derive_tags, seed=seed)
        first = "the log" if both.timeless else "the curiosity model"
        save, held = both.save, f"{first} and {pipeline.describe(both.recommender)}"
    with stage("Writing"), replacing(output, copy_of=filter(None, [events, files.items])) as scratch:
        save(scratch)
    console.say(f"Wrote {held} to {output}: {len(log.users):,} users, {len(log.items):,} items.")
    console.say(console.time_by_stage())
