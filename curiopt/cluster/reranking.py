"""`rerank` on a cluster: the client's side."""

import math
import os
import shutil
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from curiopt.candidates.arrays import COLUMNS
from curiopt.cluster import notices, tasks
from curiopt.cluster.blocks import blocks_of
from curiopt.cluster.inputs import Given, Inputs
from curiopt.cluster.job import Done, Job, hold, needs_of
from curiopt.cluster.model import PartitionedModel
from curiopt.cluster.partitions import check_count, split
from curiopt.cluster.result import ClusterReranking
from curiopt.cluster.source import Reader, Source
from curiopt.curiosity.model import CuriosityModel
from curiopt.data import arguments
from curiopt.data.atomic import PathLike, replacing, restrict
from curiopt.data.overwriting import refuse_overwriting
from curiopt.data.progress import stage
from curiopt.data.tables import Table, as_frame, require_columns
from curiopt.data.writing import check_table_path, join_parquet
from curiopt.errors import InputError
from curiopt.reranking.across_users.rows import SharedRows
from curiopt.reranking.across_users.solving import coupled_of, decide
from curiopt.reranking.method import GAP, WORK_LIMIT, Method
from curiopt.reranking.result import Coupled
from curiopt.reranking.settings import Settings
from curiopt_solvers.dispatch.protocol import CompiledSolver, SolverLike


def rerank(
    candidates: Source | PathLike | Table,
    model: PartitionedModel | None = None,
    *,
    output: PathLike,
    client: tasks.Client,
    items: Table | None = None,
    at: object = None,
    shown: Table | None = None,
    history: CuriosityModel | Table | None = None,
    partitions: int | None = None,
    solver: SolverLike = "auto",
    time_limit: float | None = None,
    work_limit: float | None = WORK_LIMIT,
    gap: float = GAP,
    **settings: Any,
) -> ClusterReranking:
    """Score and rerank candidates on the workers of a Dask cluster, with the lists that `curiopt.rerank` gives.

    Parameters
    ----------
    candidates : path, Source or table
        A Parquet file or folder that the workers can reach, or a table. Without a `model` they must hold novelty,
        curiousness and atp, unless theta is 0 and c is None.
    model : PartitionedModel, optional
        From `curiopt.cluster.fit`. It also gives the item table, and the histories for a `Calibration`.
    output : path
        The Parquet file for the lists, in a folder that the workers can reach. If no user gets a list, nothing is
        written.
    client : distributed.Client
    items : table, optional
        Without a model: item_id, and the columns that rules and terms read.
    at : time, optional
        With a model: when the lists are shown. By default, just after each user's last event.
    shown, history, solver, time_limit, work_limit, gap
        As in `curiopt.rerank`.
    partitions : int, optional
        How many parts the users are split into, rounded up to a multiple of the model's. By default each has about
        two million candidates. The number changes no list.
    **settings
        k, theta, c, rules, terms, discount, relevance, on_infeasible, on_conflict, lower_is_better, slack and
        objective, as in `curiopt.rerank`.

    Returns
    -------
    ClusterReranking
        With a `summary` of each user, and the `status`, `objective`, `bound` and `gap` of the whole.

    References
    ----------
    Zhao and Lee, "How Much Novelty is Relevant? It Depends on Your Curiosity", SIGIR 2016.
    """
    program, gap = Settings(**settings), arguments.number(gap, "gap", 0, 1)
    check_output(output)
    check_count(partitions)
    # Dask runs as many tasks as a worker has threads, so each task keeps to one.
    method = Method.of(solver, time_limit, work_limit, 1)
    given = Given.of(model, items, at, shown, history)
    inputs: list[PathLike] = [model.folder] if model else []
    source: Reader | pd.DataFrame
    if isinstance(candidates, Source | str | os.PathLike):
        source = Reader(candidates, "candidates", lower_is_better=program.lower_is_better)
        inputs.append(source.source.path)
    else:
        source = as_frame(candidates, "candidates")
    refuse_overwriting([output], inputs)
    _check_columns(source, program, computed=model is not None)
    kept = [] if shown is None else [column for _, column in notices.reaches(program)]
    with scratch_beside(output, copy_of=inputs) as folder:
        parts = split(client, source, folder, partitions, model.partitions if model else 1, kept)
        job, numbers = Job(Inputs.written(parts, given), program, method), parts.sizes.nonzero()[0].tolist()
        if any(rule.shared for rule in program.rules):
            done, coupled = _together(client, job, numbers, gap)
        else:
            done, coupled = list(tasks.run(client, "Reranking", job.serve, zip(numbers))), None
        notices.issue(
            [part.notices for part in done], program, model, 0 if given.shown is None else len(given.shown)
        )
        if files := [part.lists for part in done if part.rows]:
            with stage("Writing"), replacing(output) as draft:
                join_parquet(files, draft)
    return ClusterReranking(done, program, coupled)


def check_output(output: PathLike) -> None:
    """Refuse a place for the lists that is no Parquet file."""
    if check_table_path(output) != "parquet":
        raise InputError(f"{output}: a cluster writes Parquet only. Name a .parquet file.")


@contextmanager
def scratch_beside(output: PathLike, *, copy_of: Iterable[PathLike] = ()) -> Iterator[Path]:
    """A folder that lasts for the block. Unlike the system's temporary one, the workers can reach it."""
    folder = Path(output).resolve().with_name(f".curiopt-{uuid.uuid4().hex[:8]}")
    folder.mkdir()
    try:
        restrict(folder, [output, *copy_of])
        yield folder
    finally:
        # Renamed first, since after an error some tasks may still be writing to it.
        shutil.rmtree(folder.rename(folder.with_suffix(".old")), ignore_errors=True)


def _check_columns(source: Reader | pd.DataFrame, settings: Settings, *, computed: bool) -> None:
    if isinstance(source, pd.DataFrame):
        require_columns(source, COLUMNS, "candidates")
        if source.empty:
            raise InputError("candidates has no rows.")
        where, held = "candidates", set(map(str, source))
    else:
        where, held = source.where, source.roles
    if not computed and (lacking := [name for name in settings.curiosity_columns if name not in held]):
        raise InputError(
            f"{where}: no {' or '.join(lacking)} column. Give a model to compute them, or set "
            f"{settings.without_curiosity()}."
        )


def _together(client: tasks.Client, job: Job, numbers: list[int], gap: float) -> tuple[list[Done], Coupled]:
    """The steps of `solve_together`, with a part for each partition."""
    started, parts = time.perf_counter(), tasks.submit(client, job.part, zip(numbers))
    needs, checksums = zip(*tasks.run(client, "Reranking", needs_of, zip(parts)), strict=True)
    shared = SharedRows.of(needs)
    held = tasks.submit(
        client, hold, [(part, shared, own) for part, own in zip(parts, checksums, strict=True)]
    )
    del parts
    # Any other solver is slow enough to be worth the messages, however few the users are.
    size = shared.size if isinstance(job.method.solver, CompiledSolver) else math.inf
    with stage("Pricing") as advance:
        blocks = blocks_of(client, held, size, advance)
        verdict = decide(blocks, shared, job.method, time.perf_counter() - started, gap)
    verdicts = [replace(verdict, selections=[bits]) for bits in verdict.selections]
    done = tasks.run(client, "Writing", job.finish, zip(numbers, held, verdicts, strict=True))
    return list(done), coupled_of(verdict, shared)
