"""Letting Ctrl-C, SIGTERM and a cancelled batch through while a general solver works.

Python runs signal handlers on the main thread, and only between its own instructions. So the solver gets a thread
of its own, and the caller waits.
"""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, wait
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

POLL_SECONDS = 0.05
# A solver that takes longer than this to stop is left to end by itself.
STOP_SECONDS = 0.5

_cancelled: ContextVar[Callable[[], bool]] = ContextVar("cancelled", default=lambda: False)


@contextmanager
def cancelled_when(condition: Callable[[], bool]) -> Iterator[None]:
    """Within this block, `interruptible` raises `CancelledError` once the condition holds."""
    token = _cancelled.set(condition)
    try:
        yield
    finally:
        _cancelled.reset(token)


def interruptible(work: Callable[[], T], stop: Callable[[], object] | None) -> T:
    """Do the work on a new thread. If the wait for it is interrupted or cancelled, call `stop` and raise."""
    result: Future[T] = Future()

    def run() -> None:
        try:
            result.set_result(work())
        except BaseException as error:
            result.set_exception(error)

    try:
        threading.Thread(target=run, daemon=True).start()
        while not wait([result], POLL_SECONDS).done:
            if _cancelled.get()():
                raise CancelledError
    except BaseException:
        # A solver that has not yet begun can miss the first request.
        for _ in range(round(STOP_SECONDS / POLL_SECONDS)):
            if stop is None or result.done():
                break
            stop()
            wait([result], POLL_SECONDS)
        raise
    return result.result()


@contextmanager
def exiting_on_sigterm() -> Iterator[None]:
    """Where SIGTERM would end the process on the spot, leaving its children running, make it raise `SystemExit`."""
    if (
        threading.current_thread() is not threading.main_thread()
        or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL
    ):
        yield
        return
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
