"""`curiopt rerank`: from any recommender's candidates to lists."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from curiopt.cli import console
from curiopt.cli.curiosity import CuriosityFlags
from curiopt.cli.inputs import FileFlags
from curiopt.cli.program import ProgramFlags
from curiopt.cli.serving import Scheduler, Seed, ServingFlags
from curiopt.errors import InputError
from curiopt.progress import stage

if TYPE_CHECKING:
    import pandas as pd

_STIMULI = ("novelty", "curiousness", "atp")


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

    Novelty comes from --model or --events. Without either, the file must hold novelty, curiousness and atp.
    """
    if model is not None and events is not None:
        raise InputError("Give --model or --events, not both.")
    if events is None:
        curiosity.refuse("without --events")
    settings = program.settings()
    serving.check(settings, [candidates, model, events, files.items, program.file])
    files.check(events, candidates)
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
    from curiopt.curiosity.model import CuriosityModel

    table = files.load_candidates(candidates, score_column=score_column, beside_log=events is not None)
    _check_stimuli(table, candidates, computed=bool(model or events))
    if events is not None:
        table = serving.score(curiosity.fit(events, files, seed=seed)[0], table)
    elif model is not None:
        with stage("Reading"):
            saved = CuriosityModel.load(model)
        table = serving.score(saved.update(None, files.load_items()) if files.items else saved, table)
    elif serving.at is not None:
        raise InputError("--at has no effect without --model or --events. Leave it out.")
    elif (items := files.load_items()) is not None:
        table = pipeline.with_item_columns(table, items)
    serving.serve(table, settings)


def _check_stimuli(table: "pd.DataFrame", path: Path, *, computed: bool) -> None:
    held = [name for name in _STIMULI if name in table]
    if computed and held:
        console.say(f"{path}: its {', '.join(held)} will be computed anew.", style="dim")
    if not computed and len(held) < len(_STIMULI):
        lacking = " or ".join(name for name in _STIMULI if name not in held)
        raise InputError(f"{path}: no {lacking} column. Give --model or --events to compute them.")
