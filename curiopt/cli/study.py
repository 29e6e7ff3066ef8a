"""What `evaluate`, `tune` and `explain` share: the test period, and the folder of results."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from curiopt.cli import console
from curiopt.cli.candidates import RecommenderFlags
from curiopt.cli.curiosity import CuriosityFlags
from curiopt.cli.inputs import FileFlags, split_list
from curiopt.cli.program import check_scores, number_or_none
from curiopt.cli.serving import check_stimuli
from curiopt.data.overwriting import check_ours, refuse_overwriting
from curiopt.data.progress import stage
from curiopt.errors import InputError

if TYPE_CHECKING:
    from collections.abc import Callable

    from curiopt.reranking.settings import Settings


def _flag(*names: str, metavar: str, text: str, panel: str, **more: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, rich_help_panel=panel, **more)


@dataclass(frozen=True)
class FolderFlags:
    """Where a study's files go."""

    output: Annotated[
        Path | None,
        _flag(
            "-o", "--output", metavar="DIR", text="Write results.csv and report.html here.", panel="Results"
        ),
    ] = None
    figures: Annotated[
        str,
        _flag("--figures", metavar="FORMATS", text="Also write each plot: pdf, svg, png.", panel="Results"),
    ] = ""

    def check(self, names: Iterable[str], inputs: Iterable[Path | None]) -> None:
        """Refuse, before the long work, a folder in which the files of these `names` cannot be written."""
        from curiopt.reports.figures import check_figure_formats

        if check_figure_formats(split_list(self.figures)) and self.output is None:
            raise InputError("--figures needs a folder to write in; add -o DIR.")
        if self.output is not None:
            names = [*names, "report.html"]
            refuse_overwriting([self.output / name for name in names], inputs)
            check_ours(self.output, names)

    def finish(self, study: Any, write: "Callable[..., None]") -> None:
        """Write the study's folder if one was asked for, and say its conclusion."""
        if self.output is not None:
            with stage("Report"):
                write(study, self.output, figures=split_list(self.figures))
        for place, line in enumerate(study.conclusion):
            console.out.print(line, style="" if place else "bold", soft_wrap=True)
        console.say(console.time_by_stage(), style="dim")
        if self.output is not None:
            console.say(f"Wrote {self.output / 'report.html'} and the files beside it.")


TimeLimit = Annotated[
    float | None, _flag("--time-limit", metavar="SECONDS", text="For each user's program.", panel="Solving")
]
WorkLimit = Annotated[
    float,
    _flag(
        "--work-limit",
        metavar="UNITS",
        text="For each user's program. A unit is a quarter to half a second; none lifts the limit.",
        panel="Solving",
        parser=number_or_none,
    ),
]
_OWN, _VERDICT = "Your own ranker", "The verdict"
CandidatesFile = Annotated[
    Path | None,
    _flag(
        "--candidates-file",
        metavar="FILE",
        text="Your ranker's candidates: a user, an item and a score in each row.",
        panel=_OWN,
    ),
]
ScoreColumn = Annotated[
    str | None, _flag("--score-column", metavar="NAME", text="The candidates' relevance.", panel=_OWN)
]


def check_own(candidates_file: Path | None, score_column: str | None, recommender: RecommenderFlags) -> None:
    """Refuse flags that a file of candidates leaves without effect, or that need one."""
    if candidates_file is not None and (recommender.recommender or recommender.options):
        raise InputError(
            "With --candidates-file no recommender is fitted. Leave --recommender and --option out."
        )
    if score_column and candidates_file is None:
        raise InputError("--score-column has no effect without --candidates-file. Leave it out.")


@dataclass(frozen=True)
class StudyFlags:
    """What to judge, by which metric and on which events, and how to solve."""

    candidates_file: CandidatesFile = None
    made_at: Annotated[
        str | None,
        _flag(
            "--made-at",
            metavar="TIME",
            text="When your candidates were made. Later events judge them.",
            panel=_OWN,
        ),
    ] = None
    score_column: ScoreColumn = None
    metric: Annotated[
        str | None,
        _flag(
            "--metric",
            metavar="NAME",
            text="What to improve: novelty_fitness, new_share, diversity:COLUMN, miscalibration:COLUMN, "
            "mean:COLUMN and more.",
            panel=_VERDICT,
            show_default="what a term or a swept rule is for, or novelty_fitness",
        ),
    ] = None
    min_gain: Annotated[
        float,
        _flag(
            "--min-gain", metavar="SHARE", text="A smaller relative gain is called trivial.", panel=_VERDICT
        ),
    ] = 0.02
    grade: Annotated[
        str | None,
        _flag(
            "--grade-column",
            metavar="NAME",
            text="A test event's grade: 0 is no hit, and nDCG uses it.",
            panel=_VERDICT,
        ),
    ] = None
    split: Annotated[
        str,
        _flag(
            "--split",
            metavar="HOW",
            text="time: one cut for all. user: a cut for each user. last: each user's last event.",
            panel="The split",
        ),
    ] = "time"
    test: Annotated[
        float | None,
        _flag(
            "--test",
            metavar="SHARE",
            text="The last share of the events to test on.",
            panel="The split",
            show_default="0.2",
        ),
    ] = None
    test_from: Annotated[
        str | None,
        _flag(
            "--test-from", metavar="TIME", text="Or test on the events from this time on.", panel="The split"
        ),
    ] = None
    solver: Annotated[
        str, _flag("--solver", metavar="NAME", text="As in curiopt recommend.", panel="Solving")
    ] = "auto"
    threads: Annotated[
        int | None,
        _flag(
            "--threads",
            metavar="N",
            text="Threads that solve.",
            panel="Solving",
            min=1,
            show_default="all cores",
        ),
    ] = None
    time_limit: TimeLimit = None
    work_limit: WorkLimit = 1.0

    def check(self, recommender: RecommenderFlags, *, with_log: bool = True) -> None:
        """Refuse flags that contradict each other, before any file is read."""
        from curiopt.studies.evaluate.holdout import check_split
        from curiopt.studies.evaluate.own_candidates import check_period
        from curiopt.studies.solving import solving

        own = self.candidates_file is not None
        check_own(self.candidates_file, self.score_column, recommender)
        solving(
            solver=self.solver, threads=self.threads, time_limit=self.time_limit, work_limit=self.work_limit
        )
        if with_log:
            check_period(own, self.made_at, self.split, self.test, self.test_from)
        elif recommender != RecommenderFlags():
            raise InputError("The flags that make candidates need a log. Give EVENTS, or leave them out.")
        check_split(self.split, self.test, self.test_from)

    def read(
        self, events: Path | None, files: FileFlags, curiosity: CuriosityFlags, settings: "Settings"
    ) -> dict[str, Any]:
        """The files and the flags, as the arguments that `evaluate` and `tune` both take."""
        from curiopt.studies.evaluate.holdout import read_events

        given = {
            name: value
            for name, value in vars(self).items()
            if name not in ("candidates_file", "score_column")
        }
        given |= {
            "test_from": _time(self.test_from, "--test-from"),
            "made_at": _time(self.made_at, "--made-at"),
        }
        if events is None:
            curiosity.refuse("without EVENTS")
        else:
            given |= {"curiosity": curiosity.model(), "derive_tags": curiosity.derive_tags}
        check_scores(self.score_column, settings)
        files.check(events, self.candidates_file)
        files = files.keeping(settings, curiosity.stimulus)
        with stage("Reading"):
            if self.candidates_file is not None:
                given["candidates"] = files.load_candidates(
                    self.candidates_file,
                    score_column=self.score_column,
                    beside_log=events is not None,
                    lower_is_better=settings.lower_is_better,
                )
            if events is None:
                if self.candidates_file is not None:
                    check_stimuli(
                        given["candidates"].columns, self.candidates_file, settings, remedy="EVENTS"
                    )
                return {"items": files.load_items(), **given}
            table, items, roles = files.load_apart(
                events, [self.grade] if self.grade else [], curiosity.stimulus
            )
            # The reader gives a column that has a role, such as the rating, that role's name.
            given["grade"] = next((role for role, name in roles.items() if name == self.grade), self.grade)
            return {
                "events": read_events(table, items, given["grade"], given["curiosity"]),
                "items": items,
                **given,
            }


def _time(text: str | None, flag: str) -> object:
    import numpy as np

    from curiopt.data.times import instant

    return None if text is None else np.datetime64(instant(text, flag), "us")
