"""What `recommend` and `rerank` share: the flags for solving and for results, and the closing summary."""

import math
import sys
from collections.abc import Container, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from curiopt.cli import console
from curiopt.cli.inputs import FileFlags
from curiopt.cli.program import number_or_none
from curiopt.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from curiopt.pipeline.outputs import Outputs
    from curiopt.reranking.settings import Settings

Scheduler = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS", help="Work on the Dask cluster at this address, or on one started here: local."
    ),
]
Seed = Annotated[int, typer.Option(min=0, metavar="N", help="The seed of whatever is drawn at random.")]

_STIMULI = ("novelty", "curiousness", "atp")
_WITHOUT_LISTS = {
    "infeasible": "it is proved that none keep the rules and budgets",
    "unknown": "none were found, though some may exist",
}


class NoListsError(Exception):
    """The input was sound, but no user got a list."""


def _flag(*names: str, metavar: str, text: str, panel: str = "Solving", **more: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, rich_help_panel=panel, **more)


@dataclass(frozen=True)
class ServingFlags:
    """How to solve the programs, and where the results go."""

    output: Annotated[
        Path | None,
        _flag(
            "-o",
            "--output",
            metavar="FILE",
            text="The lists: .csv, .tsv, .jsonl or .parquet. Without it, CSV goes to standard output.",
            panel="Results",
        ),
    ] = None
    summary: Annotated[
        Path | None,
        _flag(
            "--summary",
            metavar="FILE",
            text="A row for each user: status, bound, gap, budget.",
            panel="Results",
        ),
    ] = None
    costs: Annotated[
        Path | None,
        _flag("--costs", metavar="FILE", text="A row for each rule: what it costs.", panel="Results"),
    ] = None
    prices: Annotated[
        Path | None,
        _flag(
            "--prices",
            metavar="FILE",
            text="A row for each limit of the rules across users: its use and its price.",
            panel="Results",
        ),
    ] = None
    export: Annotated[
        Path | None,
        _flag(
            "--export",
            metavar="DIR",
            text="Also write the programs, for another solver.",
            panel="Results",
        ),
    ] = None
    export_format: Annotated[
        str, _flag("--export-format", metavar="FORMAT", text="lp or mps.", panel="Results")
    ] = "lp"
    solver: Annotated[
        str,
        _flag(
            "--solver", metavar="NAME", text="auto, exact, lagrangian, greedy, cbc, highs, cvxpy or cpsat."
        ),
    ] = "auto"
    time_limit: Annotated[
        float | None,
        _flag(
            "--time-limit", metavar="SECONDS", text="For each user or, under a rule across users, the search."
        ),
    ] = None
    work_limit: Annotated[
        float | None,
        _flag(
            "--work-limit",
            metavar="UNITS",
            text="Stop each user's search after so much work, with a true gap. none lifts the limit.",
            parser=number_or_none,
            show_default="1",
        ),
    ] = None
    gap: Annotated[
        float | None,
        _flag(
            "--gap",
            metavar="SHARE",
            text="With a rule across users, stop at this certified gap.",
            show_default="0.001",
        ),
    ] = None
    threads: Annotated[
        int | None,
        _flag("--threads", metavar="N", text="Threads that solve.", min=1, show_default="all cores"),
    ] = None
    at: Annotated[
        str | None,
        _flag(
            "--at",
            metavar="TIME",
            text="When the lists are shown: ISO 8601 or Unix time.",
            show_default="just after each user's last event",
        ),
    ] = None

    shown: Annotated[
        list[Path] | None,
        _flag(
            "--shown",
            metavar="FILE",
            text="An earlier page, as user, item and rank, whose items are not offered again. Repeat it in order.",
        ),
    ] = None

    def check(self, settings: "Settings", inputs: Iterable[Path | None]) -> None:
        """Refuse bad flags and unusable paths before the long work."""
        from curiopt_solvers.dispatch.registry import resolve

        self.outputs().check([*inputs, *(self.shown or ())])
        if not any(rule.shared for rule in settings.rules):
            for flag in ("prices", "gap"):
                if getattr(self, flag) is not None:
                    raise InputError(
                        f"--{flag} needs a rule across users: ItemCapacity or Exposure, in --settings."
                    )
        if self.gap is not None and not 0 <= self.gap <= 1:
            raise InputError(f"--gap is {self.gap}. Give a share from 0 to 1: 0.01 is 1%.")
        if self.time_limit is not None and not self.time_limit > 0:
            raise InputError(f"--time-limit is {self.time_limit}. Give a number of seconds above 0.")
        if self.work_limit is not None and not self.work_limit > 0:
            raise InputError(f"--work-limit is {self.work_limit}. Give a number above 0, or none.")
        resolve(self.solver)
        self.time()

    def solving(self) -> dict[str, Any]:
        """The arguments of `rerank` that say how to solve, on one machine or on a cluster."""
        given: dict[str, Any] = {"solver": self.solver, "time_limit": self.time_limit}
        if self.work_limit is not None:
            given["work_limit"] = None if self.work_limit == math.inf else self.work_limit
        return given if self.gap is None else {**given, "gap": self.gap}

    def time(self) -> object:
        """The time of --at, as the curiosity model takes it."""
        import numpy as np

        from curiopt.data.times import instant

        return None if self.at is None else np.datetime64(instant(self.at, "--at"), "us")

    def outputs(self) -> "Outputs":
        """Where the results go."""
        from curiopt.pipeline.outputs import Outputs

        lists = self.output or sys.stdout
        return Outputs(lists, self.summary, self.prices, self.export, self.export_format, self.costs)

    def pages(self, files: FileFlags) -> "pd.DataFrame | None":
        """The files of --shown as one table. Each is read as candidates are, with the rank in place of the score."""
        from curiopt.candidates.shown import in_sequence
        from curiopt.data.cleaning.cleaner import Cleaner, Options
        from curiopt.data.formats.layout import Layout
        from curiopt.data.reading import read_table

        if not self.shown:
            return None
        unable = ("score-column", "header", "sheet", "encoding", "delimiter", "decimal", "no-quotes", "where")
        flags: dict[str, str | None] = {f"--{name}": None for name in unable}
        options = Options(**files.candidate_ids(beside_log=True), score_column="rank", flags=flags)
        pages = []
        for path in self.shown:
            with console.without_notices():
                table = read_table(path, Layout(), Cleaner("candidates", str(path), options))
            console.say(f"{path}: {len(table):,} shown items.", style="dim")
            pages.append(table.rename(columns={"score": "rank", "file_score": "score"}))
        return in_sequence(pages)


def check_stimuli(
    columns: Container[str],
    path: Path,
    settings: "Settings",
    *,
    computed: bool = False,
    remedy: str = "--model or --events",
) -> None:
    """Say which of the candidates' columns a model replaces or, without one, refuse a lack of them."""
    held = [name for name in _STIMULI if name in columns]
    if computed and held:
        console.say(f"{path}: its {', '.join(held)} will be computed anew.", style="dim")
    if not computed and (lacking := [name for name in settings.curiosity_columns if name not in held]):
        flags = ["--theta 0"] * (settings.theta > 0 and settings.objective in lacking)
        flags += ["--no-budget"] * (settings.c is not None and bool({"novelty", "atp"} & set(lacking)))
        raise InputError(
            f"{path}: no {' or '.join(lacking)} column. Give {remedy} to compute them, or "
            f"{' '.join(flags)} to do without."
        )


def close(lines: Iterable[str], status: str) -> None:
    """Print the closing summary, and fail if the whole program's `status` is one without lists."""
    for line in (*lines, console.time_by_stage()):
        console.say(line)
    if status in _WITHOUT_LISTS:
        raise NoListsError(f"no lists were written: {_WITHOUT_LISTS[status]}. The lines above say why.")
