"""Overlap Python's work with that of a server or a disk."""

from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from itertools import islice
from typing import TypeVar

T = TypeVar("T")


def ahead(items: Iterator[T], count: int = 1) -> Generator[T, None, None]:
    """The same items. A thread makes up to `count` more while the caller is busy with one."""
    thread, context = ThreadPoolExecutor(1), copy_context()  # which says when to stop

    def next_one() -> list[T]:
        return context.run(lambda: list(islice(items, 1)))

    try:
        coming = deque(thread.submit(next_one) for _ in range(count))
        while made := coming.popleft().result():
            coming.append(thread.submit(next_one))
            yield made.pop()
    finally:
        thread.shutdown(cancel_futures=True)
