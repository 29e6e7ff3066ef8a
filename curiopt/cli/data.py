"""`curiopt data`: public data sets."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from curiopt.cli import console
from curiopt.data import downloads

app = typer.Typer(help="Get public data sets.")


@app.command()
def fetch(
    name: Annotated[str, typer.Argument(metavar="NAME", help=f"One of: {', '.join(downloads.DATA_SETS)}.")],
    folder: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="DIR", help="It goes in DIR/NAME.", show_default="your cache"),
    ] = None,
    mirror: Annotated[
        str | None, typer.Option(metavar="URL", help="A web folder that holds the publisher's archive.")
    ] = None,
) -> None:
    """Show a data set's terms, download it from its publisher, check it and unpack it."""
    console.say(f"Terms: {downloads.data_set(name).terms}", style="bold")
    files = downloads.fetch(name, folder, mirror=mirror)
    console.say(f"The full terms are in {files.readme}. To make lists from it:")
    items = ["--items", str(files.items)] if files.items else []
    command = ["curiopt", "recommend", str(files.events), *items, "-o", "lists.csv"]
    console.out.print(shlex.join(command), soft_wrap=True)
