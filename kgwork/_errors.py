"""The error that users see."""


class KgworkError(Exception):
    """An expected failure. Its message names the cause and the way out."""


def counted(count: int, singular: str, plural: str = "") -> str:
    """A count with its noun, for messages: `1 entity`, `2,000 entities`."""
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"
