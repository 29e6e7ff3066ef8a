"""A study's folder: its tables as CSV, its page, and on request each plot as a file."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from curiopt.data.atomic import PathLike, check_folder
from curiopt.data.writing import write_tables
from curiopt.reports.figures import SIZE, Draw, Size, check_figure_formats, save_figure
from curiopt.reports.page import Page
from curiopt.reranking.settings import Settings


class Plot(NamedTuple):
    """A figure, with the stem of its file."""

    name: str
    draw: Draw
    caption: str
    size: Size = SIZE

    def onto(self, page: Page) -> None:
        page.figure(self.draw, caption=self.caption, size=self.size)


def write_folder(
    folder: PathLike,
    page: Page,
    tables: Mapping[str, pd.DataFrame],
    plots: Iterable[Plot],
    figures: Iterable[str],
) -> None:
    """Write NAME.csv for each table, report.html, and each plot in each format of `figures`."""
    formats, target = check_figure_formats(figures), Path(folder)
    check_folder(target)
    target.mkdir(parents=True, exist_ok=True)
    write_tables({target / f"{name}.csv": table for name, table in tables.items()})
    page.write(target / "report.html")
    for plot in plots:
        for suffix in formats:
            save_figure(plot.draw, target / f"{plot.name}.{suffix}", size=plot.size)


def described(settings: Settings) -> dict[str, object]:
    """The program's settings, for the foot of a page."""
    rules = ", ".join(rule.name for rule in settings.rules) or None
    source = {f"candidates: {key}": value for key, value in settings.candidates.items()}
    return {**settings.options(), "rules": rules, **source}
