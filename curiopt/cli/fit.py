"""`curiopt fit`: from a log to a saved model."""

from pathlib import Path
from typing import Annotated

import typer

from curiopt.cli import console
from curiopt.cli.candidates import PastItems, RecommenderFlags
from curiopt.cli.curiosity import CuriosityFlags
from curiopt.cli.inputs import EventsPath, FileFlags
from curiopt.cli.serving import Scheduler, Seed, refuse_overwriting
from curiopt.data.atomic import check_file
from curiopt.errors import InputError
from curiopt.progress import stage


def fit(
    events: EventsPath,
    output: Annotated[Path, typer.Option("-o", "--output", metavar="FILE", help="The model to write.")],
    candidates: RecommenderFlags,
    curiosity: CuriosityFlags,
    files: FileFlags,
    settings: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A settings file, for its candidates table.")
    ] = None,
    curiosity_only: Annotated[
        bool, typer.Option("--curiosity-only", help="Train no recommender; rerank needs none.")
    ] = False,
    past_items: PastItems = None,
    seed: Seed = 0,
    scheduler: Scheduler = None,
) -> None:
    """Fit the curiosity model and a recommender, and save both for recommend --model and rerank --model."""
    from curiopt import pipeline
    from curiopt.reranking.settings import Settings

    source = candidates.over(Settings.load(settings).candidates if settings else {}, past_items)
    if source and (curiosity_only or scheduler):
        raise InputError(
            "With --curiosity-only or --scheduler no recommender is trained. Leave its flags out."
        )
    refuse_overwriting([output], [events, files.items, settings])
    files.check(events)
    if scheduler is not None:
        from curiopt.cli import cluster

        cluster.fit(scheduler, events, curiosity, files, output)
        return
    check_file(output)
    pipeline.check_source(source)
    model, log = curiosity.fit(events, files, seed=seed)
    both = None if curiosity_only else pipeline.fit_recommender(log, model, source, seed=seed)
    with stage("Writing"):
        (both or model).save(output)
    held = f"the curiosity model and {pipeline.describe(both.recommender)}" if both else "the curiosity model"
    console.say(f"Wrote {held} to {output}: {len(log.users):,} users, {len(log.items):,} items.")
    console.say(console.time_by_stage())
