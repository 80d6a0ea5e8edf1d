"""Check the arguments of the public functions against their annotations.

papermill guesses types: `false` stays a string, which is true, and 007 becomes 7.
"""

import contextlib
import functools
import inspect
import os
from collections.abc import Callable, Iterable, Mapping
from numbers import Integral
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, ParamSpec, TypeVar, Union, get_args, get_origin

import msgspec

from kgwork._base.errors import KgworkError
from kgwork._base.files import plain_os_errors

P = ParamSpec("P")
T = TypeVar("T")

# For each annotation, the type that msgspec checks, and the words for a message.
_TYPES: dict[object, tuple[object, str]] = {
    NoneType: (None, ""),
    bool: (bool, "True or False"),
    int: (int, "a whole number"),
    str: (str, "text"),
    os.PathLike[str]: (str, "text"),
    Iterable[int]: (list[int], "several whole numbers"),
    Iterable[str]: (list[str], "several texts"),
    Mapping[int, str]: (dict[int, str], "a dict with a text for each number"),
}


def checked(function: Callable[P, T]) -> Callable[P, T]:
    """Refuse a wrong argument before any work, and turn an error of the file system into a message.

    The function gets plain values: a Path or a Run as text, and a Series or a generator as a list.
    It checks for itself an argument whose annotation is not made of `_TYPES`, Literal and Annotated.
    """
    signature = inspect.signature(function)

    @functools.wraps(function)
    def with_checks(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            bound = signature.bind(*args, **kwargs)
        except TypeError as error:
            raise TypeError(f"{function.__name__}() {error}") from None
        for name, value in bound.arguments.items():
            annotation = signature.parameters[name].annotation
            # Not through `get_type_hints`, which would import pandas for the type of the result.
            if isinstance(annotation, str):
                annotation = eval(annotation, function.__globals__)
            bound.arguments[name] = check(name, value, annotation)
        with plain_os_errors():
            return function(*bound.args, **bound.kwargs)

    return with_checks


def check(name: str, value: Any, annotation: object) -> Any:
    """Returns the plain value."""
    members = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else [annotation]
    types = [known for member in members if (known := _known(member))]
    if len(types) < len(members):
        return value
    is_table = isinstance(value, Mapping) and Mapping[int, str] in members
    plain = {_plain(key): _plain(text) for key, text in value.items()} if is_table else _plain(value)
    if isinstance(plain, str) and os.PathLike[str] not in members:
        require_utf8(name, plain)
    for shape, _ in types:
        with contextlib.suppress(msgspec.ValidationError):
            if plain is shape or (shape is not False and msgspec.convert(plain, shape) == plain):
                return plain
    expected = " or ".join(dict.fromkeys(words for _, words in types if words))
    if value is None:
        raise KgworkError(
            f"No {name} was given. Set `{name}` to {'a path' if os.PathLike[str] in members else expected}."
        )
    cause = f"{name} must be {expected}, not {plain!r:.80}."
    raise KgworkError(f"{cause} With papermill, pass it with -r." if str in members else cause)


def listed(value: T | Iterable[T] | None) -> list[T]:
    """An argument that may be one value, several or none."""
    if isinstance(value, Iterable) and not isinstance(value, str):
        return list(value)
    return [] if value is None else [value]


def require_utf8(name: str, text: str) -> None:
    if text != text.encode(errors="replace").decode():
        raise KgworkError(f"{name} is not valid UTF-8. Check the terminal's encoding.")


def run_folder(run: str | os.PathLike[str]) -> Path:
    if not run:
        raise KgworkError("No run was named. Give the folder that the audit wrote.")
    return Path(run)


def _known(member: object) -> tuple[object, str] | None:
    if member == Literal[False]:  # which msgspec has no type for
        return False, "False"
    if get_origin(member) is Literal:
        return member, f"one of {', '.join(get_args(member))}"
    if get_origin(member) is Annotated:
        return member, get_args(member)[1].description
    return _TYPES.get(member)


def _plain(value: object) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, str):
        return str.__str__(value)  # also of a subclass, such as numpy's
    if isinstance(value, float):
        return float(value)
    if isinstance(value, Integral) and not isinstance(value, bool):
        return int(value)
    if isinstance(value, Iterable) and not isinstance(value, bytes):
        return [_plain(item) for item in value]
    return value
