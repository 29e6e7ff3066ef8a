"""`curiopt explain`: why one user gets their list."""

import dataclasses
from pathlib import Path
from typing import Annotated, Any

import typer

from curiopt.cli import console
from curiopt.cli.candidates import PastItems, RecommenderFlags
from curiopt.cli.curiosity import CuriosityFlags
from curiopt.cli.inputs import FileFlags
from curiopt.cli.program import ProgramFlags, check_scores
from curiopt.cli.serving import Seed, ServingFlags
from curiopt.cli.study import CandidatesFile, FolderFlags, ScoreColumn, TimeLimit, WorkLimit, check_own
from curiopt.errors import InputError


def explain(
    user: Annotated[str, typer.Option(metavar="ID", help="Whose list to explain.", show_default=False)],
    folder: FolderFlags,
    program: ProgramFlags,
    candidates: RecommenderFlags,
    curiosity: CuriosityFlags,
    files: FileFlags,
    events: Annotated[
        Path | None,
        typer.Argument(
            metavar="[EVENTS]",
            help="The log. With --candidates-file, --theta 0 and --no-budget it can be left out.",
            show_default=False,
        ),
    ] = None,
    item: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Say why of this item. Repeatable.")
    ] = None,
    candidates_file: CandidatesFile = None,
    score_column: ScoreColumn = None,
    past_items: PastItems = None,
    shown: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="An earlier page, as user, item and rank. Repeat it in order."),
    ] = None,
    time_limit: TimeLimit = None,
    work_limit: WorkLimit = 1.0,
    seed: Seed = 0,
) -> None:
    """Show what was swapped or moved in one user's list and why, what gave way, and what the rules cost."""
    from curiopt import pipeline
    from curiopt.reports.explain import report
    from curiopt.studies.explain import study as explanation
    from curiopt.studies.solving import solving

    if events is None and candidates_file is None:
        raise InputError("Give EVENTS, to train a recommender on, or your own ranker's --candidates-file.")
    if events is None:
        curiosity.refuse("without EVENTS")
    check_own(candidates_file, score_column, candidates)
    if candidates_file is not None and (candidates != RecommenderFlags() or past_items):
        raise InputError("--candidates-file is taken as it is. Leave the flags that make candidates out.")
    settings = program.settings()
    settings = dataclasses.replace(settings, candidates=candidates.over(settings.candidates, past_items))
    check_scores(score_column, settings)
    pipeline.check_source(settings.candidates)
    options: dict[str, Any] = {"time_limit": time_limit, "work_limit": work_limit}
    solving(**options)
    folder.check(report.FILES, [events, files.items, program.file, candidates_file, *(shown or ())])
    files.check(events, candidates_file)
    options["about"], options["shown"] = item or (), ServingFlags(shown=shown).pages(files)
    if candidates_file is None:
        assert events is not None
        model, log = curiosity.fit(events, files, seed=seed)
        found = explanation.explain_recommendation(model, log, user, settings, seed=seed, **options)
    else:
        table = files.load_candidates(
            candidates_file,
            score_column=score_column,
            beside_log=events is not None,
            lower_is_better=settings.lower_is_better,
        )
        fitted = None if events is None else curiosity.fit(events, files, seed=seed)[0]
        items = files.load_items() if fitted is None else None
        found = explanation.explain(fitted, table, user, settings=settings, items=items, **options)
    numbers, reasons = report.item_tables(found)
    for rows, formats in (
        (numbers, report.FORMATS),
        (reasons, {}),
        (report.parts_table(found), report.PART_FORMATS),
    ):
        if len(rows):
            console.print_table(rows, formats=formats)
            console.out.print()
    folder.finish(found, report.write_explanation)
