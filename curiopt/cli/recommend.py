"""`curiopt recommend`: from a log, or a saved model, to lists."""

import dataclasses
from pathlib import Path
from typing import Annotated, Any

import typer

from curiopt.cli.candidates import PastItems, RecommenderFlags
from curiopt.cli.curiosity import CuriosityFlags
from curiopt.cli.inputs import FileFlags, split_list
from curiopt.cli.program import ProgramFlags
from curiopt.cli.serving import Scheduler, Seed, ServingFlags, close
from curiopt.errors import InputError


def recommend(
    serving: ServingFlags,
    program: ProgramFlags,
    candidates: RecommenderFlags,
    curiosity: CuriosityFlags,
    files: FileFlags,
    events: Annotated[
        Path | None, typer.Argument(metavar="EVENTS", help="The log: a user, an item and a time in each row.")
    ] = None,
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Serve from a file of curiopt fit, in place of a log.")
    ] = None,
    users: Annotated[
        str | None, typer.Option(metavar="ID,ID", help="Serve these users.", show_default="everyone")
    ] = None,
    past_items: PastItems = None,
    seed: Seed = 0,
    scheduler: Scheduler = None,
) -> None:
    """Make each user's list from a log: train a recommender, then solve each user's program."""
    _check_origin(events, model)
    settings = program.settings()
    source = candidates.over(settings.candidates, past_items)
    serving.check(settings, [events, model, files.items, program.file])
    chosen = None if users is None else split_list(users)
    if chosen == []:
        raise InputError("--users names nobody. Give ids, separated by commas.")

    from curiopt import pipeline

    # A saved model's options are checked against the file.
    pipeline.check_source(source if model is None else {**source, "options": {}})
    if scheduler is not None:
        from curiopt.cli import cluster

        cluster.check(serving)
    job: dict[str, Any] = {"settings": dataclasses.replace(settings, candidates=source), **program.given()}
    job |= {"users": chosen, "exclude_items": files.excluded(), "seed": seed, "at": serving.time()}
    log, items, shown = None, None, serving.pages(files)
    if events is not None:
        files.check(events)
        job |= {"curiosity": curiosity.model(), "derive_tags": curiosity.derive_tags}
        log, items = curiosity.read_log(events, files.keeping(settings, curiosity.stimulus))
    else:
        curiosity.refuse("on a saved model")
        files.refuse_all_but_exclusions("on a saved model")
        job["model"] = model
    if scheduler is None:
        job |= {"shown": shown, "output": serving.outputs(), "threads": serving.threads, **serving.solving()}
        result = pipeline.recommend(log, items, **job)
        close(result.describe(), result.status)
    else:
        scored, settings, scorer = pipeline.scored_candidates(log, items, **job)
        cluster.serve(scheduler, scored, serving, settings, scorer, shown)


def _check_origin(events: Path | None, model: Path | None) -> None:
    if events is None and model is None:
        raise InputError("Name a log (curiopt recommend EVENTS), or a file of curiopt fit (--model FILE).")
    if events is not None and model is not None:
        raise InputError(
            f"Give a log or a saved --model, not both. To choose a recommender: --recommender {model}."
        )
