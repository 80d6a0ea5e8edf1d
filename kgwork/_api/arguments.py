"""Checks on arguments. papermill guesses types: `false` stays a string, which is true, and 007 becomes 7."""

import os
from collections.abc import Iterable
from numbers import Integral

from kgwork._errors import KgworkError


def require_flags(**flags: object) -> None:
    for name, value in flags.items():
        if not isinstance(value, bool):
            raise KgworkError(f"{name} must be True or False, not {value!r}.")


def require_paths(**paths: object) -> None:
    for name, value in paths.items():
        if value is not None and not isinstance(value, str | os.PathLike):
            raise _not_text(name, value)


def as_texts(name: str, value: str | Iterable[str] | None) -> list[str]:
    values = [] if value is None else list(value) if isinstance(value, Iterable) else [value]
    if not all(isinstance(each, str) for each in values):
        raise _not_text(name, value)
    return [value] if isinstance(value, str) else values


def as_numbers(name: str, value: int | Iterable[int]) -> set[int]:
    values = list(value) if isinstance(value, Iterable) else [value]
    if not all(isinstance(each, Integral) and not isinstance(each, bool) for each in values):
        raise KgworkError(f"{name} must be whole numbers, not {value!r}.")
    return set(map(int, values))


def _not_text(name: str, value: object) -> KgworkError:
    return KgworkError(f"{name} must be text, not {value!r}. With papermill, pass it with -r.")
