"""A run's programs as LP or MPS files, with a table that names each variable's item."""

from pathlib import Path

import numpy as np
import pandas as pd

from curiopt.data.overwriting import check_ours
from curiopt.data.progress import stage
from curiopt.errors import InputError
from curiopt.reranking.result import Reranking
from curiopt_solvers.backends.export import export

VARIABLES = "variables.csv"
_FORMATS = ("lp", "mps")


def check(folder: Path | None, suffix: str) -> None:
    """Refuse an unknown format, and a folder in which two runs' programs would mix."""
    if suffix not in _FORMATS:
        raise InputError(f"--export-format is {suffix!r}. Choose lp or mps.")
    if folder is None:
        if suffix != _FORMATS[0]:
            raise InputError("--export-format needs a folder to write in; add --export DIR.")
        return
    if any(path.suffix[1:] in _FORMATS for path in folder.glob("program*")):
        raise InputError(f"{folder} holds the programs of an earlier run. Empty it, or name another folder.")
    check_ours(folder, [VARIABLES])


def write(
    result: Reranking, folder: Path, suffix: str, *, written: int, users: int
) -> tuple[pd.DataFrame, int]:
    """Write a program for each user or, if a rule joins them, one for all. Returns their variables and number.

    Files are numbered on from those `written`, up to `users`: an id may hold anything, and two may differ only
    in case.
    """
    plan = result._plan
    if any(rule.shared for rule in plan.settings.rules) and not all(
        map(plan.conflict, range(len(plan.outcomes)))
    ):
        with stage("Exporting"):
            variables = result.export(folder / f"program.{suffix}")
        variables.insert(0, "file", f"program.{suffix}")
        return variables, 1
    batch, width = plan.programs(), len(str(users))
    names = [f"program-{written + number + 1:0{width}}.{suffix}" for number in range(len(batch))]
    with stage("Exporting", len(batch)) as advance:
        for problem, name in zip(batch, names, strict=True):
            export(problem, folder / name)
            advance(1)
    rows, sizes = plan.candidates.rows, np.diff(batch.offsets)
    variables = plan.candidates.frame[["user_id", "item_id"]].iloc[rows]
    places = np.arange(len(rows)) - np.repeat(batch.offsets[:-1], sizes)
    variables.insert(0, "file", np.repeat(names, sizes))
    variables.insert(1, "variable", [f"y{place}" for place in places.tolist()])
    return variables, len(names)
