"""What a worker does with one partition of the candidates: score, solve, and write its lists."""

import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from curiopt.cluster.blocks import Held
from curiopt.cluster.inputs import Inputs
from curiopt.cluster.notices import Notices
from curiopt.data.writing import write_table
from curiopt.errors import InputError
from curiopt.pipeline.results import count_discovery, has_lists, unknown_ids
from curiopt.pipeline.scoring import KNOWN, Scorer
from curiopt.reranking.across_users.rows import Needs, Part, SharedRows
from curiopt.reranking.across_users.solving import finished, solve_alone
from curiopt.reranking.method import Method
from curiopt.reranking.plan import make_plan
from curiopt.reranking.result import Reranking
from curiopt.reranking.settings import Settings
from curiopt.reranking.tally import Tally
from curiopt_solvers.decomposition.coordinator import Verdict


class Done(NamedTuple):
    """What the client learns of a finished partition. `unknown` holds the users and items that are new to a model."""

    lists: Path
    rows: int
    summary: pd.DataFrame
    tally: Tally
    magnitude: float
    notices: Notices
    discovery: Counter[str]
    unknown: list[Any] | None


@dataclass(frozen=True, eq=False)
class Job:
    """One run. Its files lie in the candidates' folder."""

    inputs: Inputs
    settings: Settings
    method: Method

    def serve(self, number: int) -> Done:
        """The whole work, where no rule reaches across users."""
        with self._naming(number):
            scorer = self.inputs.scorer(number, self.settings)
            candidates = self.inputs.read(number, scorer, self.settings)
            result = Reranking(make_plan(candidates, self.settings, self.method))
        return self._write(number, scorer, result)

    def part(self, number: int) -> Part:
        """Under rules across users: the first step, as in `solve_together`."""
        with self._naming(number):
            candidates = self.inputs.read(number, self.inputs.scorer(number, self.settings), self.settings)
            part = solve_alone(candidates, self.settings, self.method)
        # The programs are built, and the histories would keep the partition's whole log in memory.
        candidates.history = None
        return part

    def finish(self, number: int, held: Held, verdict: Verdict) -> Done:
        """The last, with a verdict that holds this partition's selections alone."""
        result = finished(held.part, held.users, verdict.selections[0], verdict)
        return self._write(number, self.inputs.scorer(number, self.settings), result)

    def _write(self, number: int, scorer: Scorer, result: Reranking) -> Done:
        path, candidates = self.inputs.candidates.folder / f"lists-{number}.parquet", result._plan.candidates
        write_table(lists := scorer.lists(result, candidates.frame), path)
        return Done(
            path,
            len(lists),
            result.summary,
            result._tally(),
            result._magnitude() if has_lists(result) else 0.0,
            Notices.of(candidates, self.settings, scored=scorer.curiosity is not None),
            count_discovery(lists, scorer.curiosity),
            unknown_ids(candidates.frame) if set(KNOWN) <= set(candidates.frame.columns) else None,
        )

    @contextmanager
    def _naming(self, number: int) -> Iterator[None]:
        """Say where an error was met, since the users and rows that it counts are one partition's."""
        try:
            yield
        except InputError as error:
            raise InputError(f"Partition {number + 1} of {self.inputs.candidates.count}: {error}") from None


def needs_of(part: Part) -> tuple[Needs, int]:
    """What a part tells the others, and a checksum of its programs."""
    return part.needs(), _checksum(part)


def hold(part: Part, shared: SharedRows, checksum: int) -> Held:
    """The second step under rules across users, once all the parts have agreed on the rows."""
    if _checksum(part) != checksum:
        raise InputError("A worker was lost, and the time limit kept its work from being repeated. Raise it.")
    return Held(part, *part.block(shared))


def _checksum(part: Part) -> int:
    """Of all that a time limit can change in the programs: who has one, and what gave way."""
    found = part.plan.columns
    allowances = np.array([outcome.allowances for outcome in part.plan.outcomes])
    return zlib.crc32(
        b"".join(each.tobytes() for each in (part.served, found.length, found.budget, allowances))
    )
