"""The files of a run, written chunk by chunk. None replaces an old file until all are whole."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import pandas as pd

from curiopt.data.atomic import PathLike, replacing
from curiopt.data.overwriting import filling, refuse_overwriting
from curiopt.data.progress import stage
from curiopt.data.streaming import appending
from curiopt.data.writing import Append, appending_text, check_table_path, guard_lines
from curiopt.pipeline import exporting
from curiopt.pipeline.results import has_lists
from curiopt.reranking.reasons import costs
from curiopt.reranking.result import Reranking


@dataclass(frozen=True)
class Outputs:
    """Where results go. `lists` may be a text stream, for CSV, and `export` is a folder."""

    lists: Path | IO[str]
    summary: Path | None = None
    prices: Path | None = None
    export: Path | None = None
    export_format: str = "lp"
    costs: Path | None = None

    def check(self, inputs: Iterable[PathLike | None] = ()) -> None:
        """Refuse unusable paths, and those that would destroy one of the run's inputs, before the long work."""
        paths = [
            path for path in (self.lists, self.summary, self.prices, self.costs) if isinstance(path, Path)
        ]
        for path in paths:
            check_table_path(path)
        refuse_overwriting([*paths, self.export, self.export and self.export / exporting.VARIABLES], inputs)
        exporting.check(self.export, self.export_format)

    @contextmanager
    def opened(self, users: int) -> Iterator["Writer"]:
        """A writer for so many users. The files move into place if the block succeeds."""
        with ExitStack() as placing, ExitStack() as writing:
            yield (writer := Writer(self, users, placing, writing))
            writer.finish()
            with stage("Writing"):
                writing.close()


class Writer:
    """Opens each file when it first has a table for it, so that a run without lists leaves the old ones."""

    def __init__(self, outputs: Outputs, users: int, placing: ExitStack, writing: ExitStack) -> None:
        self._outputs, self._users, self._placing, self._writing = outputs, users, placing, writing
        self._appenders: dict[Path | IO[str], Append] = {}
        self._rows, self._programs = Counter[Path | IO[str]](), 0
        self._guarded, self._costs = Counter[str](), list[pd.DataFrame]()
        self._folder = outputs.export and placing.enter_context(filling(outputs.export))

    def add(self, result: Reranking, lists: pd.DataFrame) -> None:
        """Write one chunk. Without lists its summary is still written, since that says why."""
        outputs = self._outputs
        if self._folder is not None:
            variables, count = exporting.write(
                result, self._folder, outputs.export_format, written=self._programs, users=self._users
            )
            self._programs += count
            self._append(self._folder / exporting.VARIABLES, variables)
        if outputs.costs is not None:
            with stage("Costs"):
                self._costs.append(result._cost_sums())
        with stage("Writing"):
            if has_lists(result):
                self._append(outputs.lists, lists)
            if outputs.summary is not None:
                self._append(outputs.summary, result.summary)
            if outputs.prices is not None and has_lists(result):
                self._append(outputs.prices, result.prices)

    def finish(self) -> None:
        """Write what is a total over all chunks."""
        if self._outputs.costs is not None:
            self._append(self._outputs.costs, costs.table(self._costs))

    def describe(self) -> list[str]:
        """A sentence for each file."""
        outputs, count = self._outputs, self._programs
        paths = [
            p for p in (outputs.lists, outputs.summary, outputs.prices, outputs.costs) if isinstance(p, Path)
        ]
        lines = costs.in_words(costs.table(self._costs)) if self._costs else []
        lines += [f"Wrote {self._rows[path]:,} rows to {path}." for path in paths if path in self._rows]
        lines += guard_lines(self._guarded)
        if outputs.export is None:
            return lines
        return [
            f"Wrote {count:,} program{'s' * (count != 1)} and {exporting.VARIABLES} to {outputs.export}.",
            *lines,
        ]

    def _append(self, target: Path | IO[str], table: pd.DataFrame) -> None:
        if target not in self._appenders:
            self._appenders[target] = self._open(target)
        name = target.name if isinstance(target, Path) else "the lists"
        self._guarded[name] += self._appenders[target](table)
        self._rows[target] += len(table)

    def _open(self, target: Path | IO[str]) -> Append:
        if not isinstance(target, Path):
            return appending_text(target)
        return self._writing.enter_context(appending(self._placing.enter_context(replacing(target))))
