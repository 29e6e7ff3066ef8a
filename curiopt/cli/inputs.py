"""The flags that say how to read a user's files, shared by every command."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    import pandas as pd

EventsPath = Annotated[
    Path,
    typer.Argument(
        metavar="EVENTS", help="The log: a user, an item and a time in each row.", show_default=False
    ),
]


def _flag(name: str, metavar: str, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text, rich_help_panel="Reading files", show_default=False)


@dataclass(frozen=True)
class FileFlags:
    """How to read the events, the items and the candidates."""

    items: Annotated[
        Path | None, _flag("--items", "FILE", "The item table: artist, tags, anything else.")
    ] = None

    def load(self, events: Path) -> "tuple[pd.DataFrame, pd.DataFrame | None]":
        """The events and the item table, if there is one."""
        from curiopt.data.reading import read_events, read_items

        return read_events(events), None if self.items is None else read_items(self.items)

    def load_candidates(self, path: Path) -> "pd.DataFrame":
        """The candidates."""
        from curiopt.data.reading import read_candidates

        return read_candidates(path)
