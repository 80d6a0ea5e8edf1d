"""A model's answers for documents that are not committed yet, so that another try pays only for the rest."""

from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from kgwork._ingest.job import id_digest, source_id
from kgwork._models.answers import Answer, erase, keep_answer, kept_answer


class KeptAnswers:
    """With no folder they are in memory. That is for a worker, whose files no purge would reach."""

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder
        self._in_memory: dict[str, dict[str, Answer]] = {}

    def answer(
        self, corpus: str, document: str, key: str, shape: type[Struct], ask: Callable[[], Answer]
    ) -> Answer:
        name = _name_of(corpus, document)
        if self._folder is None:
            answers = self._in_memory.setdefault(name, {})
            return answers.get(key) or answers.setdefault(key, ask())
        if not (answer := kept_answer(self._folder / name, key, shape)):
            keep_answer(self._folder / name, key, answer := ask())
        return answer

    def drop(self, corpus: str, document: str) -> None:
        name = _name_of(corpus, document)
        self._in_memory.pop(name, None)
        if self._folder:
            erase(self._folder / name)


def _name_of(corpus: str, document: str) -> str:
    return id_digest(source_id(corpus, document))[:16]
