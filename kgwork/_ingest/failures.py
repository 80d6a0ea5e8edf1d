"""What a failure means for the document, and for the run. A plain `KgworkError` is a fault of the file."""

from kgwork._errors import KgworkError


class PassingError(KgworkError):
    """This document is set aside, and the next run tries it again."""


class HaltError(KgworkError):
    """No other document would fare better, so the run stops."""
