"""The flags of the curiosity model."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from curiopt.cli.candidates import parse_options
from curiopt.cli.inputs import FileFlags
from curiopt.data.progress import stage
from curiopt.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from curiopt.curiosity.model import CuriosityModel
    from curiopt.data.log import Log

_PANEL = "The curiosity model"


@dataclass(frozen=True)
class CuriosityFlags:
    """How to fit the curiosity model."""

    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--curiosity",
            metavar="NAME=VALUE",
            help="A setting of the model, as in window_days=90 or stimulus=COLUMN. Repeatable.",
            rich_help_panel=_PANEL,
        ),
    ] = None
    derive_tags: Annotated[
        int | None,
        typer.Option(
            "--derive-tags",
            metavar="N",
            min=2,
            help="Tag the items that have no tags with N clusters of what users have together.",
            rich_help_panel=_PANEL,
        ),
    ] = None

    def options(self) -> dict[str, Any]:
        """The arguments of `CuriosityModel`, checked."""
        import inspect

        from curiopt.curiosity.model import CuriosityModel

        options = parse_options(self.settings or [], "--curiosity")
        known = [
            name for name in inspect.signature(CuriosityModel).parameters if not name.endswith("_column")
        ]
        for name in options.keys() - known:
            raise InputError(f"--curiosity has no setting {name!r}. Choose from: {', '.join(known)}.")
        CuriosityModel(**options)
        return options

    def model(self) -> "CuriosityModel":
        """The model, not yet fitted."""
        from curiopt.curiosity.model import CuriosityModel

        return CuriosityModel(**self.options())

    def fit(self, events: Path, files: FileFlags, *, seed: int = 0) -> "tuple[CuriosityModel, Log]":
        """Read the log, and have the pipeline fit the model to it."""
        from curiopt import pipeline

        model = self.model()
        log, items = self.read_log(events, files)
        return pipeline.fit_curiosity(model, log, items, derive_tags=self.derive_tags, seed=seed), log

    def refuse(self, reason: str) -> None:
        """Stop if any of these flags was given where it can have no effect."""
        if self != CuriosityFlags():
            raise InputError(f"--curiosity and --derive-tags have no effect {reason}. Leave them out.")

    @property
    def stimulus(self) -> str | None:
        """The column that takes novelty's place, if any."""
        return self.model()._settings.stimulus

    def read_log(self, events: Path, files: FileFlags) -> "tuple[Log, pd.DataFrame | None]":
        """The log as codes, which frees its table, and the item table."""
        from curiopt.data.log import as_log

        with stage("Reading"):
            table, items = files.load(events, self.stimulus)
            return as_log(table, self.stimulus), items
