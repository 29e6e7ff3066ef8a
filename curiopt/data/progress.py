"""How long stages announce themselves. The library prints nothing; the command line listens and draws."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

Advance = Callable[[int], None]
Listener = Callable[[str, int | None], AbstractContextManager[Advance]]

_listener: ContextVar[Listener | None] = ContextVar("curiopt_progress", default=None)


@contextmanager
def stage(name: str, total: int | None = None) -> Iterator[Advance]:
    """Mark a stage of `total` steps. Call the yielded function with the steps just done."""
    listener = _listener.get()
    if listener is None:
        yield lambda steps: None
    else:
        with listener(name, total) as advance:
            yield advance


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send the stages that begin inside this block to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
