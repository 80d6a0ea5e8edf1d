"""The error that users see, and the wording of messages."""

from collections.abc import Iterable

from kgwork._base.option_names import PARAMETERS, reworded

_LISTED = 3


class KgworkError(Exception):
    """An expected failure. Its message names the cause and the way out."""

    def _render_traceback_(self) -> list[str]:
        """What a notebook shows in place of a traceback. The cell still fails, and so does papermill."""
        return [reworded(str(self), PARAMETERS)]


class AtWorkError(KgworkError):
    """A framework is writing the graph or the stores beside it. A later try may succeed."""


class MassDeleteError(KgworkError):
    """The guard against mass deletion has stopped an apply."""


class Stopped(Exception):
    """Another thread asked for a stop."""


def counted(count: int, singular: str, plural: str = "") -> str:
    """A count with its noun, for messages: `1 entity`, `2,000 entities`."""
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def listing(items: Iterable[object]) -> str:
    """A few of these, for a sentence."""
    distinct = list(dict.fromkeys(map(str, items)))
    more = f" and {len(distinct) - _LISTED:,} more" if len(distinct) > _LISTED else ""
    return ", ".join(distinct[:_LISTED]) + more
