"""Checks on arguments. papermill guesses types: `false` stays a string, which is true, and 007 becomes 7."""

import os
from collections.abc import Iterable
from numbers import Integral
from pathlib import Path

from kgwork._base.errors import KgworkError
from kgwork._runs.settings import LONGEST_WAIT


def require_flags(**flags: object) -> None:
    for name, value in flags.items():
        if not isinstance(value, bool):
            raise KgworkError(f"{name} must be True or False, not {value!r}.")


def require_paths(**paths: object) -> None:
    for name, value in paths.items():
        if value is not None and not isinstance(value, str | os.PathLike):
            raise _not_text(name, value)


def require_text(**texts: object) -> None:
    for name, value in texts.items():
        if not isinstance(value, str):
            raise _not_text(name, value)
        if value != value.encode(errors="replace").decode():
            raise KgworkError(f"{name} is not valid UTF-8. Check the terminal's encoding.")


def as_texts(name: str, value: str | Iterable[str] | None) -> list[str]:
    values = [] if value is None else list(value) if isinstance(value, Iterable) else [value]
    if not all(isinstance(value, str) for value in values):
        raise _not_text(name, value)
    return [value] if isinstance(value, str) else values


def as_numbers(name: str, value: int | Iterable[int]) -> set[int]:
    values = list(value) if isinstance(value, Iterable) else [value]
    if not all(isinstance(value, Integral) and not isinstance(value, bool) for value in values):
        raise KgworkError(f"{name} must be whole numbers, not {value!r}.")
    return set(map(int, values))


def as_seconds(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= LONGEST_WAIT:
        raise KgworkError(f"{name} must be a number of seconds, up to a year, not {value!r}.")
    return value


def run_folder(run: str | os.PathLike[str]) -> Path:
    require_paths(run=run)
    if not run:
        raise KgworkError("No run was named. Give the folder that the audit wrote.")
    return Path(run)


def _not_text(name: str, value: object) -> KgworkError:
    return KgworkError(f"{name} must be text, not {value!r}. With papermill, pass it with -r.")
