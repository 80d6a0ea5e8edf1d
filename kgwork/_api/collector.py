"""Python's cycle collector, which would walk a large snapshot again and again."""

import contextlib
import gc
from collections.abc import Iterator

_ALLOCATIONS_BETWEEN_RUNS = 2_000_000


@contextlib.contextmanager
def collecting_rarely() -> Iterator[None]:
    """An audit makes millions of objects that stay in use, and hardly any cycles."""
    thresholds = gc.get_threshold()
    gc.set_threshold(_ALLOCATIONS_BETWEEN_RUNS)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
