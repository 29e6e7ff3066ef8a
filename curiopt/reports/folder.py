"""A study's folder: its tables as CSV, its page, and on request each plot as a file."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import pandas as pd

from curiopt.data.atomic import PathLike
from curiopt.data.overwriting import filling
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
    *,
    settings: Settings | None = None,
) -> None:
    """Write NAME.csv for each table, report.html, each plot in each format of `figures`, and any settings.toml."""
    formats = check_figure_formats(figures)
    with filling(folder) as scratch:
        write_tables({scratch / f"{name}.csv": table for name, table in tables.items()})
        page.write(scratch / "report.html")
        for plot in plots:
            for suffix in formats:
                save_figure(plot.draw, scratch / f"{plot.name}.{suffix}", size=plot.size)
        if settings is not None:
            settings.save(scratch / "settings.toml")
