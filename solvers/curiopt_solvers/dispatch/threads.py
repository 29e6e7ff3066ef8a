"""Running a batch on several threads."""

import os
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import TypeVar

from curiopt_solvers.program.arrays import whole_number

Result = TypeVar("Result")

# A task takes at most this many programs, so that progress can be shown.
MOST_PROGRAMS = 4096
# Threads cost more than they save on less work than this. The first programs show how much it is.
LEAST_THREADED_SECONDS, PROBED_SHARE = 0.01, 48
FINEST_SHARE = 24


def thread_count(threads: int | None) -> int:
    """The number of threads to use: every core that this process may run on, if None."""
    if threads is not None:
        return whole_number(threads, "threads", 1)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_chunks(
    task: Callable[[int, int], list[Result]], count: int, threads: int, cancel: Callable[[], None]
) -> list[Result]:
    """``task(first, last)`` over all `count` programs, on this thread and `threads - 1` more, its results joined.

    On an error or Ctrl-C, chunks not yet begun are dropped, and `cancel` is called to stop those under way.
    """
    done, probed = dict[int, list[Result]](), 0
    if threads > 1 and count > PROBED_SHARE:
        started, probed = time.perf_counter(), min(count // PROBED_SHARE, MOST_PROGRAMS)
        done[0] = task(0, probed)
        if (time.perf_counter() - started) * count / probed < LEAST_THREADED_SECONDS:
            threads = 1
    waiting = deque(_chunks(probed, count, threads))

    def work() -> None:
        try:
            while True:
                try:
                    first, last = waiting.popleft()
                except IndexError:
                    return
                done[first] = task(first, last)
        except CancelledError:  # The thread that cancelled this one raises the cause.
            return
        except BaseException:
            stop()
            raise

    def stop() -> None:
        waiting.clear()
        cancel()

    if threads == 1 or len(waiting) <= 1:
        done.update((first, task(first, last)) for first, last in waiting)
    else:
        # A pool of its own for each call, so that no thread outlives the call or is expected after a fork.
        with ThreadPoolExecutor(threads - 1) as pool:
            try:
                others = [pool.submit(work) for _ in range(min(threads, len(waiting)) - 1)]
                work()
                for other in others:
                    other.result()
            except BaseException:
                stop()
                raise
    return [result for first in sorted(done) for result in done[first]]


def _chunks(first: int, count: int, threads: int) -> list[tuple[int, int]]:
    """For threads the chunks shrink towards the end, so that all finish together."""
    chunks, least = [], max(1, count // (FINEST_SHARE * threads))
    while first < count:
        share = count if threads == 1 else max(least, (count - first) // (2 * threads))
        chunks.append((first, min(first + min(share, MOST_PROGRAMS), count)))
        first = chunks[-1][1]
    return chunks
