"""The cache of answers: a folder with one file for each. The questions are not kept."""

import contextlib
import hashlib
import shutil
from collections.abc import Iterable, Set
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from kgwork._base.files import write_whole


class Answer(NamedTuple):
    value: Any  # of the shape that was asked for
    model: str  # as the service names it, often with a version


class _Kept(Struct):
    answer: msgspec.Raw
    model: str


def key_of(*request: object) -> str:
    """Of plain values: all that decides an answer."""
    return hashlib.sha256(ascii(request).encode()).hexdigest()


def kept_answer(folder: Path, key: str, shape: type[Struct]) -> Answer | None:
    """A file that cannot be read is asked for again."""
    try:
        kept = msgspec.json.decode((folder / f"{key}.json").read_bytes(), type=_Kept)
        return Answer(msgspec.json.decode(kept.answer, type=shape), kept.model)
    except (OSError, msgspec.DecodeError, UnicodeError):
        return None


def keep_answer(folder: Path, key: str, answer: Answer) -> None:
    make_private(folder)
    write_whole(folder / f"{key}.json", msgspec.json.encode({"answer": answer.value, "model": answer.model}))


def drop_answers(folder: Path, keys: Iterable[str]) -> None:
    for key in keys:
        with contextlib.suppress(OSError):
            (folder / f"{key}.json").unlink()


def make_private(folder: Path) -> None:
    for missing in reversed([place for place in (folder, *folder.parents) if not place.exists()]):
        missing.mkdir(mode=0o700, exist_ok=True)


def erase(folder: Path, spared: Set[Path] = frozenset()) -> None:
    """With all that is in it, at any depth, but for the `spared` files."""
    with contextlib.suppress(FileNotFoundError):
        if not any(folder in file.parents for file in spared):
            shutil.rmtree(folder)
            return
        for path in set(folder.iterdir()) - spared:
            if path.is_dir():
                erase(path, spared)
            else:
                path.unlink(missing_ok=True)
