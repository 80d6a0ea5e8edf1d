"""Within one command, a run's large files are decoded once, or not at all if that command wrote them."""

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TypeVar

from kgwork._base.files import stamp_of

T = TypeVar("T")

_kept: ContextVar[dict[object, Any] | None] = ContextVar("kept", default=None)


@contextlib.contextmanager
def keeping() -> Iterator[None]:
    """Outside it nothing is kept, since a long session would hold every plan that it has seen."""
    token = _kept.set({})
    try:
        yield
    finally:
        _kept.reset(token)


def is_keeping() -> bool:
    return _kept.get() is not None


def once(file: Path, what: str, read: Callable[[], T]) -> T:
    """`what` tells apart the things that are read from one file. A file that has changed is read again."""
    if (kept := _kept.get()) is None:
        return read()
    if (key := _key(file, what)) not in kept:
        kept[key] = read()
    value: T = kept[key]
    return value


def is_kept(file: Path, what: str) -> bool:
    return _key(file, what) in (_kept.get() or ())


def _key(file: Path, what: str) -> object:
    return file.resolve(), stamp_of(file), what


def keep(file: Path, what: str, value: object) -> None:
    """Of a file that was just written from this."""
    once(file, what, lambda: value)
