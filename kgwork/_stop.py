"""Let another thread stop long work, at points where that does no harm."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import TypeVar

from kgwork._errors import Stopped

T = TypeVar("T")

_event: ContextVar[threading.Event | None] = ContextVar("stop", default=None)


@contextlib.contextmanager
def stopped_by(event: threading.Event) -> Iterator[None]:
    token = _event.set(event)
    try:
        yield
    finally:
        _event.reset(token)


@contextlib.contextmanager
def on_signal(act: Callable[[], object]) -> Iterator[None]:
    """Ctrl-C and SIGTERM do this, and nothing else."""
    before = {each: signal.signal(each, lambda *_: act()) for each in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)


def checkpoint() -> None:
    if (event := _event.get()) and event.is_set():
        raise Stopped


def pause(seconds: float) -> None:
    if (_event.get() or threading.Event()).wait(seconds):
        raise Stopped


def with_checkpoints(items: Iterator[T]) -> Iterator[T]:
    """It costs nothing where nobody can ask for a stop."""
    event = _event.get()
    return _until(event, items) if event else items


def _until(event: threading.Event, items: Iterator[T]) -> Iterator[T]:
    for item in items:
        if event.is_set():
            raise Stopped
        yield item
