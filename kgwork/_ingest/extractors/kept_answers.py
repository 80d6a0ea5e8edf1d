"""A model's answers about chunks. They go by a chunk's text, whichever document has it and wherever."""

import contextlib
import os
import threading
import uuid
from collections import OrderedDict
from collections.abc import Iterable
from pathlib import Path
from weakref import WeakValueDictionary

from msgspec import Struct

from kgwork._models.answers import Answer, drop_answers, keep_answer, kept_answer, key_of, make_private

_MOST_IN_MEMORY = 10_000
_DIGEST_LENGTH = 32
_MARK = ".folder-"  # and a random id: the name of an empty file


def answer_name(text: str, key: str) -> str:
    """It begins with the chunk's digest, so that a purge can tell whether the graph still has that text."""
    return f"{chunk_digest(text)}-{key[:_DIGEST_LENGTH]}"


def chunk_digest(text: str) -> str:
    return key_of(text)[:_DIGEST_LENGTH]


def chunk_digest_in(file: Path) -> str:
    return file.name[:_DIGEST_LENGTH]


def mark_for_workers(folder: Path) -> str:
    """The path of a file in it. A worker that sees this file has this very folder, and not its namesake."""
    make_private(folder)
    mark = next(folder.glob(f"{_MARK}*"), folder / f"{_MARK}{uuid.uuid4().hex}")
    mark.touch(mode=0o600)
    return str(mark.resolve())


class KeptAnswers:
    """With no folder they are in memory. That is for a worker, whose own files no purge would reach."""

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder
        self._in_memory: OrderedDict[str, Answer] = OrderedDict()
        self._turns: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        self._lock = threading.Lock()

    def or_shared(self, mark: str) -> "KeptAnswers":
        """The ingest's own folder, if this process can write to it."""
        file = Path(mark)
        is_reached = file.name.startswith(_MARK) and os.access(file, os.W_OK)
        return KeptAnswers(file.parent) if is_reached else self

    def turn(self, key: str) -> threading.Lock:
        """Two documents that are read at once may have the same chunk."""
        with self._lock:
            return self._turns.setdefault(key, threading.Lock())

    def get(self, key: str, shape: type[Struct]) -> Answer | None:
        if self._folder is None:
            return self._in_memory.get(key)
        with contextlib.suppress(OSError):  # the purge of an ingest spares what a later one has used
            os.utime(self._folder / f"{key}.json")
        return kept_answer(self._folder, key, shape)

    def put(self, key: str, answer: Answer) -> None:
        if self._folder:
            keep_answer(self._folder, key, answer)
            return
        with self._lock:
            self._in_memory[key] = answer
            if len(self._in_memory) > _MOST_IN_MEMORY:
                self._in_memory.popitem(last=False)

    def drop(self, keys: Iterable[str]) -> None:
        if self._folder:
            drop_answers(self._folder, keys)
            return
        with self._lock:
            for key in keys:
                self._in_memory.pop(key, None)
