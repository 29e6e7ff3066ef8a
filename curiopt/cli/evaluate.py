"""`curiopt evaluate`: models with and without reranking, judged on the end of the log."""

import dataclasses
from typing import Annotated

import typer

from curiopt.cli import console
from curiopt.cli.candidates import PastItems, RecommenderFlags
from curiopt.cli.curiosity import CuriosityFlags
from curiopt.cli.inputs import EventsPath, FileFlags, split_list
from curiopt.cli.program import ProgramFlags
from curiopt.cli.serving import Seed
from curiopt.cli.study import FolderFlags, StudyFlags


def evaluate(
    events: EventsPath,
    folder: FolderFlags,
    study: StudyFlags,
    program: ProgramFlags,
    candidates: RecommenderFlags,
    curiosity: CuriosityFlags,
    files: FileFlags,
    also: Annotated[
        str, typer.Option(metavar="NAME,NAME", help="More recommenders to judge, with their default options.")
    ] = "",
    past_items: PastItems = None,
    seed: Seed = 0,
) -> None:
    """Judge lists with and without reranking on the end of a log, beside popularity and replay."""
    from curiopt.reports.before_after import changes_in_words
    from curiopt.reports.evaluate.report import FILES, FORMATS, baselines_in_words, in_brief, write_evaluation
    from curiopt.studies.evaluate import study as evaluation

    study.check(candidates)
    settings, own = program.settings(), study.candidates_file is not None
    settings = dataclasses.replace(settings, candidates=candidates.over(settings.candidates, past_items))
    models = split_list(also) if own else [None, *split_list(also)]
    evaluation.check(settings, models, own=own, metric=study.metric, min_gain=study.min_gain)
    folder.check(FILES, [events, files.items, program.file, study.candidates_file])
    found = evaluation.evaluate(
        **study.read(events, files, curiosity, settings), models=models, settings=settings, seed=seed
    )
    console.print_table(in_brief(found.results), formats=FORMATS)
    console.out.print()
    if len(found.baselines):
        for table in baselines_in_words(found.baselines):
            console.print_table(table)
            console.out.print()
    console.print_table(changes_in_words(found.changes), title="Before and after reranking")
    folder.finish(found, write_evaluation)
