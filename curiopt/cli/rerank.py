"""`curiopt rerank`: from any recommender's candidates to lists."""

from pathlib import Path
from typing import Annotated

import typer

from curiopt.cli.curiosity import CuriosityFlags
from curiopt.cli.inputs import FileFlags
from curiopt.cli.program import ProgramFlags, check_scores
from curiopt.cli.serving import Scheduler, Seed, ServingFlags, check_stimuli, close
from curiopt.errors import InputError


def rerank(
    candidates: Annotated[
        Path, typer.Argument(metavar="CANDIDATES", help="A user, an item and a score in each row.")
    ],
    serving: ServingFlags,
    program: ProgramFlags,
    curiosity: CuriosityFlags,
    files: FileFlags,
    model: Annotated[Path | None, typer.Option(metavar="FILE", help="A file of curiopt fit.")] = None,
    events: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A log to fit the curiosity model on.")
    ] = None,
    score_column: Annotated[
        str | None, typer.Option(metavar="NAME", help="The candidates' relevance.")
    ] = None,
    seed: Seed = 0,
    scheduler: Scheduler = None,
) -> None:
    """Pick each user's list from your own candidates.

    Novelty comes from --model or --events. Without either, the file must hold novelty, curiousness and atp,
    or else scores alone are reranked, with --theta 0 --no-budget.
    """
    if model is not None and events is not None:
        raise InputError("Give --model or --events, not both.")
    if events is None:
        curiosity.refuse("without --events")
    settings = program.settings()
    serving.check(settings, [candidates, model, events, files.items, program.file])
    files.check(events, candidates)
    check_scores(score_column, settings)
    files = files.keeping(settings, curiosity.stimulus)
    if scheduler is not None:
        from curiopt.cli import cluster

        cluster.rerank(
            scheduler,
            candidates,
            serving,
            settings,
            curiosity,
            files,
            model=model,
            events=events,
            score_column=score_column,
        )
        return

    from curiopt import pipeline

    table = files.load_candidates(
        candidates,
        score_column=score_column,
        beside_log=events is not None,
        lower_is_better=settings.lower_is_better,
    )
    shown, unfitted = serving.pages(files), curiosity.model()
    if not files.timeless:
        check_stimuli(table.columns, candidates, settings, computed=bool(model or events))
    log, items = (None, files.load_items()) if events is None else curiosity.read_log(events, files)
    result = pipeline.rerank_table(
        table, settings, {**serving.solving(), "threads": serving.threads}, model=model, log=log, items=items,
        curiosity=unfitted, derive_tags=curiosity.derive_tags, seed=seed, at=serving.time(), shown=shown,
        outputs=serving.outputs(), **program.given(),
    )  # fmt: skip
    close(result.describe(), result.status)
