"""Reaching a Dask cluster, and running a function over many arguments on it."""

import logging
import os
import threading
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

from curiopt.data.progress import stage
from curiopt.errors import CurioptWarning, InputError

Client = Any
"""A `distributed.Client`."""
Result = TypeVar("Result")

_LOOPBACK = "127.0.0.1"

# Catching warnings changes the whole process, so a worker's threads take turns at it.
_catching = threading.Lock()


@contextmanager
def connect(scheduler: str) -> Iterator[Client]:
    """A client of the scheduler at this address or, for "local", of a cluster that lasts for the block."""
    with ExitStack() as stack:
        try:
            from distributed import Client

            target = stack.enter_context(local_cluster()) if scheduler == "local" else scheduler
        except ImportError:
            raise InputError(
                "--scheduler needs Dask and cryptography. Install them with: pip install 'curiopt[dask]'"
            ) from None
        try:
            client = Client(target, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"--scheduler {scheduler}: no Dask scheduler answers ({error}). "
                "Give its address, as in tcp://HOST:8786, or the word local."
            ) from None
        yield stack.enter_context(client)


@contextmanager
def local_cluster(workers: int | None = None) -> Iterator[Any]:
    """A worker process for each core. Only who holds its temporary TLS key can reach it."""
    import dask
    from dask.system import CPU_COUNT
    from distributed import LocalCluster

    # Scheduler and workers serve HTTP even without a dashboard. Without routes, they tell nobody anything.
    with (
        dask.config.set({f"distributed.{node}.http.routes": [] for node in ("scheduler", "worker")}),
        LocalCluster(
            n_workers=workers or CPU_COUNT,
            threads_per_worker=1,
            host=_LOOPBACK,
            protocol="tls://",
            security=True,
            dashboard_address=f"{_LOOPBACK}:0",  # Port 0 keeps two clusters from colliding.
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
        ) as cluster,
    ):
        yield cluster


def threads(client: Client) -> int:
    """How many tasks the cluster runs at once."""
    return max(1, sum(map(int, client.nthreads().values())))


def submit(client: Client, function: Callable[..., Any], calls: Iterable[tuple[Any, ...]]) -> list[Any]:
    """A future for each tuple of arguments. They are never merged with earlier ones: files may have changed."""
    # Each call gets a task group of its own. Dask would take one large group that reads a few inputs for the roots
    # of a graph, and place its tasks without regard to where those inputs lie.
    listed, group = list(calls), f"{function.__name__.strip('_')}-{uuid.uuid4().hex}"
    keys = [(group, number) for number in range(len(listed))]
    return list(client.map(function, *zip(*listed, strict=True), key=keys))


def gather(client: Client, function: Callable[..., Result], calls: Iterable[tuple[Any, ...]]) -> list[Result]:
    """The results of short calls, fetched together."""
    with _naming_lost_workers():
        return list(client.gather(submit(client, function, calls)))


def run(
    client: Client, name: str, function: Callable[..., Result], calls: Iterable[tuple[Any, ...]]
) -> Iterator[Result]:
    """The function's result for each tuple of arguments, in order, as a stage of this name."""
    if not client.nthreads():
        logging.getLogger("curiopt").info("The cluster has no worker; waiting for one.")
    futures = submit(client, function, calls)
    # A result is let go once it is passed on. A task's own error cancels the rest.
    futures.reverse()
    try:
        with stage(name, len(futures)) as advance, _naming_lost_workers():
            while futures:
                yield futures.pop().result()
                advance(1)
    finally:
        if futures:
            client.cancel(futures)


@contextmanager
def _naming_lost_workers() -> Iterator[None]:
    from distributed import KilledWorker

    try:
        yield
    except KilledWorker:
        raise InputError(
            "One task lost its worker several times over, most likely for lack of memory. "
            "Give the workers more memory or fewer threads, or use more partitions."
        ) from None


def require_visible(path: os.PathLike[str]) -> None:
    """On a worker: refuse a path that the client has and this worker lacks."""
    if not os.access(path, os.F_OK):
        raise InputError(f"{path}: a worker cannot see it. Use storage that all workers mount at one path.")


@contextmanager
def collecting(messages: list[str]) -> Iterator[None]:
    """On a worker, where nobody would read them: add the block's warnings to `messages`."""
    with _catching, warnings.catch_warnings(record=True, action="always") as caught:
        yield
    messages += [str(warning.message) for warning in caught or () if warning.category is CurioptWarning]
