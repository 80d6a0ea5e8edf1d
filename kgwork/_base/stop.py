"""Let another thread stop long work, at points where that does no harm."""

import contextlib
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextvars import ContextVar, copy_context
from typing import TypeVar

from kgwork._base.errors import KgworkError, Stopped

T = TypeVar("T")

_LOOK_SECONDS = 0.1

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
    before = {number: signal.signal(number, lambda *_: act()) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def checkpoint() -> None:
    if (event := _event.get()) and event.is_set():
        raise Stopped


def pause(seconds: float) -> None:
    if (_event.get() or threading.Event()).wait(seconds):
        raise Stopped


def abandonable(work: Callable[[], T], seconds: float = math.inf) -> T:
    """For work that changes nothing, and has no checkpoint. A stop, or its time limit, leaves it behind."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=copy_context().run, args=[run], daemon=True).start()
    deadline = time.monotonic() + seconds
    while not wait([outcome], _LOOK_SECONDS).done:
        checkpoint()
        if time.monotonic() > deadline:
            raise KgworkError(f"It was not done after {seconds / 60:g} minutes.")
    return outcome.result()


def with_checkpoints(items: Iterator[T]) -> Iterator[T]:
    """It costs nothing where nobody can ask for a stop."""
    event = _event.get()
    return _until(event, items) if event else items


def _until(event: threading.Event, items: Iterator[T]) -> Iterator[T]:
    for item in items:
        if event.is_set():
            raise Stopped
        yield item
