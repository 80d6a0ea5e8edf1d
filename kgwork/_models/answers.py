"""The cache of answers: a folder with one file for each. The questions are not kept."""

import contextlib
import shutil
from pathlib import Path

import msgspec
from msgspec import Struct

from kgwork._base.files import write_whole
from kgwork._models.structured import Answer


class _Kept(Struct):
    answer: msgspec.Raw
    model: str


def kept_answer(folder: Path, key: str, shape: type[Struct]) -> Answer | None:
    """A file that is damaged, or of another release's making, is asked for again."""
    try:
        kept = msgspec.json.decode((folder / f"{key}.json").read_bytes(), type=_Kept)
        return Answer(msgspec.json.decode(kept.answer, type=shape), kept.model)
    except (FileNotFoundError, msgspec.DecodeError, UnicodeError):
        return None


def keep_answer(folder: Path, key: str, answer: Answer) -> None:
    make_private(folder)
    write_whole(folder / f"{key}.json", msgspec.json.encode({"answer": answer.value, "model": answer.model}))


def make_private(folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)


def erase(folder: Path) -> None:
    with contextlib.suppress(FileNotFoundError):
        shutil.rmtree(folder)
