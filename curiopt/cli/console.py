"""What the commands show: progress, notices and summaries on standard error, tables on standard output."""

import logging
import time
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    SpinnerColumn,
    TaskProgressColumn,
    TextColumn,
    TimeElapsedColumn,
)
from rich.table import Table
from rich.text import Text

from curiopt.data import progress
from curiopt.errors import CurioptWarning

if TYPE_CHECKING:
    import pandas as pd

# Users' text is never markup.
out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)

_seconds: dict[str, float] = {}
_UNWRAPPED = 10_000


def say(message: str, *, style: str = "") -> None:
    """One line on standard error."""
    err.print(" ".join(message.splitlines()), style=style, soft_wrap=True)


def print_table(
    frame: "pd.DataFrame",
    *,
    title: str | None = None,
    formats: Mapping[str, str] | None = None,
    console: Console = out,
) -> None:
    """Show a table. `formats` maps a column to a format such as "{:.1%}"; other floats get four digits."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for name in frame.columns:
        side: Any = "right" if frame[name].dtype.kind in "iuf" else "left"
        table.add_column(Text(str(name)), justify=side, overflow="fold")
    patterns = [(formats or {}).get(name) for name in frame.columns]
    for row, gaps in zip(frame.itertuples(index=False), frame.isna().to_numpy(), strict=True):
        cells = zip(row, gaps, patterns, strict=True)
        table.add_row(*(Text("" if gap else _cell(value, pattern)) for value, gap, pattern in cells))
    if title:
        console.print(title, style="bold", soft_wrap=True)
    if not console.is_terminal:  # A pipe has no width to fit.
        table.width = console.measure(table, options=console.options.update_width(_UNWRAPPED)).maximum
    console.print(table, crop=False)


def _cell(value: object, pattern: str | None) -> str:
    if pattern:
        return pattern.format(value)
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def time_by_stage() -> str:
    """The seconds that each outermost stage of this command has taken, as one line."""
    return "Time: " + ", ".join(f"{name.lower()} {seconds:.2f} s" for name, seconds in _seconds.items())


@contextmanager
def reporting() -> Iterator[None]:
    """Draw the library's stages, and print each of its reports and warnings as a line."""
    logger, handler = logging.getLogger("curiopt"), _Notices()
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    _seconds.clear()
    try:
        with warnings.catch_warnings(), progress.listening(_Stages()):
            warnings.simplefilter("default", CurioptWarning)
            warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}", style="yellow")
            yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


@contextmanager
def without_notices() -> Iterator[None]:
    """Hold back the library's reports, but not its warnings."""
    logger = logging.getLogger("curiopt")
    level = logger.level
    logger.setLevel(logging.WARNING)
    try:
        yield
    finally:
        logger.setLevel(level)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage(), style="dim")


class _Stages:
    """A bar for each running stage, in a terminal. The bars are gone whenever no stage runs."""

    def __init__(self) -> None:
        self.bars = Progress(
            SpinnerColumn(),
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TimeElapsedColumn(),
            console=err,
            transient=True,
            redirect_stdout=False,
            refresh_per_second=5,
        )

    @contextmanager
    def __call__(self, name: str, total: int | None) -> Iterator[progress.Advance]:
        outermost, started = not self.bars.tasks, time.perf_counter()
        task = self.bars.add_task(name, total=total)
        if outermost and err.is_interactive:
            self.bars.start()
        try:
            yield lambda steps: self.bars.advance(task, steps)
        finally:
            self.bars.remove_task(task)
            if outermost:
                _seconds[name] = _seconds.get(name, 0.0) + time.perf_counter() - started
                if err.is_interactive:
                    self.bars.stop()
