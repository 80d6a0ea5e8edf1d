"""What a check or a planner finds in a snapshot."""

from typing import NamedTuple, TypeAlias

from msgspec import Struct

Row: TypeAlias = tuple[str, str]  # a subject and a detail


class Finding(Struct, array_like=True, gc=False):
    check: str
    subject: str
    detail: str = ""


class Checked(NamedTuple):
    """The result of one check. No rows among none examined is no clean bill."""

    examined: int
    rows: list[Row]
