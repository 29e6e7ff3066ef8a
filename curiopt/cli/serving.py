"""What `recommend` and `rerank` share: solving, writing the lists, and the closing summary."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from curiopt.cli import console
from curiopt.cli.inputs import FileFlags
from curiopt.data.atomic import check_folder
from curiopt.errors import InputError
from curiopt.progress import stage

if TYPE_CHECKING:
    import pandas as pd

    from curiopt.curiosity.model import CuriosityModel
    from curiopt.reranking.settings import Settings

Scheduler = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS", help="Work on the Dask cluster at this address, or on one started here: local."
    ),
]
Seed = Annotated[int, typer.Option(min=0, metavar="N", help="The seed of whatever is drawn at random.")]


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
    export: Annotated[
        Path | None,
        _flag(
            "--export",
            metavar="DIR",
            text="Also write each user's program, for another solver.",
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
        float | None, _flag("--time-limit", metavar="SECONDS", text="For each program.")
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

    def check(self, settings: "Settings", inputs: Iterable[Path | None]) -> None:
        """Refuse bad flags and unusable paths before the long work."""
        from curiopt.data.writing import check_table_path
        from curiopt_solvers.registry import resolve

        for path in filter(None, (self.output, self.summary)):
            check_table_path(path)
        refuse_overwriting([self.output, self.summary], inputs)
        if self.export is not None:
            self._check_export(self.export, settings)
        if self.solver != "auto":
            resolve(self.solver)
        if self.time_limit is not None and not self.time_limit > 0:
            raise InputError(f"--time-limit is {self.time_limit}. Give a number of seconds above 0.")
        self.time()

    def time(self) -> object:
        """The time of --at, as the curiosity model takes it."""
        import numpy as np

        from curiopt.data.times import instant

        return None if self.at is None else np.datetime64(instant(self.at, "--at"), "us")

    def score(self, curiosity: "CuriosityModel", candidates: "pd.DataFrame") -> "pd.DataFrame":
        """The candidates with their novelty and curiousness."""
        with stage("Scoring"):
            return curiosity.score(candidates, at=self.time())

    def serve(self, scored: "pd.DataFrame", settings: "Settings") -> None:
        """Rerank, write the results, and say how it went."""
        from curiopt import pipeline
        from curiopt.data.writing import write_table
        from curiopt.reranking.rerank import rerank

        with stage("Reranking"):
            result = rerank(
                scored,
                **settings.options(),
                solver=self.solver,
                time_limit=self.time_limit,
                threads=self.threads,
            )
            lists = result.lists.drop(columns=["known_user", "known_item"], errors="ignore")
        closing = result.describe()
        if {"known_user", "known_item"} <= set(scored.columns):
            closing.append(_unknown(*pipeline.count_unknown(scored)))
        if self.export is not None:
            count = pipeline.export_programs(scored, settings, self.export, self.export_format)
            closing.append(f"Wrote {count:,} programs and variables.csv to {self.export}.")
        if self.summary is not None:
            write_table(result.summary, self.summary)
        if len(lists):
            closing.append(self._write(lists))
        for line in (*closing, console.time_by_stage()):
            console.say(line)
        if lists.empty:
            raise InputError(
                f"No user got a list ({result.status}), so none was written. The lines above say why."
            )

    def on_cluster(self, files: FileFlags, settings: "Settings") -> dict[str, Any]:
        """The arguments that the cluster's commands share."""
        if self.output is None:
            raise InputError("--scheduler needs -o, a Parquet file for the lists.")
        if self.export is not None or self.threads is not None:
            raise InputError("--export and --threads do not work with --scheduler. Leave them out.")
        solving = {"solver": self.solver, "time_limit": self.time_limit, "at": self.time()}
        return {
            "files": files,
            "settings": settings,
            "output": self.output,
            "summary": self.summary,
            **solving,
        }

    def _write(self, lists: "pd.DataFrame") -> str:
        from curiopt.data.writing import write_csv, write_table

        with stage("Writing"):
            if self.output is None:
                write_csv(lists, sys.stdout)
                sys.stdout.flush()
            else:
                write_table(lists, self.output)
        return f"Wrote {len(lists):,} rows to {self.output or 'standard output'}."

    def _check_export(self, folder: Path, settings: "Settings") -> None:
        check_folder(folder)
        if self.export_format not in ("lp", "mps"):
            raise InputError(f"--export-format is {self.export_format!r}. Choose lp or mps.")
        if any(folder.glob("program-*")):
            raise InputError(
                f"{folder} holds the programs of an earlier run. Empty it, or name another folder."
            )


def refuse_overwriting(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Stop a run that would write over one of its inputs, or write two results to one file."""
    taken = {path.resolve() for path in inputs if path is not None and path.is_file()}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise InputError(
                f"{path} is named twice, and would be overwritten. Choose another name for the result."
            )
        taken.add(path.resolve())


def _unknown(users: int, items: int) -> str:
    if not (users or items):
        return "No unknown users or items."
    return f"Unknown users: {users:,} (given the population's curve). Unknown items: {items:,} (wholly new)."
