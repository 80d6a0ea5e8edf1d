"""Run a user's `PipelineLogic`, and check what it gives."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import Any, TypeVar, cast

import msgspec
from msgspec import Struct
from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_chain, wait_fixed

from kgwork._base.stop import pause
from kgwork._base.text import as_json
from kgwork._base.user_code import breakage, load_file
from kgwork._commit.input.properties import EXTRACTION_METHOD
from kgwork._ingest.extractors.api import scored
from kgwork._ingest.extractors.found import Annotation, Extractor, Text
from kgwork._ingest.job import HaltError, Item, PassingError
from kgwork._ingest.protocol import DocumentId, PipelineLogic
from kgwork._ingest.structure.passages import Passage, groups_of

T = TypeVar("T")

PAUSES = (0.2, 1)  # before each further try of a call that raised
METHODS = [name for name in vars(PipelineLogic) if name.startswith("get_")]


class _GivenSentence(Struct):
    sentence: str
    mentions: list[dict[str, Any]] | None = None


class _GivenSentences(Struct):
    sentences: list[_GivenSentence]


def load_logic(path: str) -> PipelineLogic:
    try:
        module = load_file(path, "logic")
        classes = [
            value
            for value in vars(module).values()
            if inspect.isclass(value) and value.__module__ == module.__name__ and not lacking(value)
        ]
        logic: Any = classes[0]() if len(classes) == 1 else module
    except (Exception, SystemExit) as error:
        raise HaltError(f"{path} {breakage(error)}") from error
    if lacking(logic):
        raise HaltError(f"{path} needs four functions, or one class with four methods: {', '.join(METHODS)}.")
    return cast(PipelineLogic, logic)


def lacking(logic: object) -> list[str]:
    """A class that inherits from the protocol has its empty methods."""
    own = {name: getattr(logic, name, None) for name in METHODS}
    return [
        name
        for name, method in own.items()
        if not callable(method) or getattr(method, "__func__", method) is getattr(PipelineLogic, name)
    ]


def logic_items(logic: PipelineLogic, since: datetime | None, until: datetime | None) -> list[Item]:
    name = "get_new_unprocessed_document_ids"
    given = _call(name, lambda: list(logic.get_new_unprocessed_document_ids(since, until)))
    items = {}
    for raw, checked in zip(given, _as(name, given, list[DocumentId]), strict=True):
        key = f"{checked['sourceId']}/{checked['docId']}"
        items[key] = Item(key, as_json(_as(name, raw, dict[str, Any])), str(checked.get("version", "")))
    return list(items.values())


def logic_passages(logic: PipelineLogic, item: Item) -> list[Passage]:
    name = "get_document_sentences"
    answer = _call(name, lambda: logic.get_document_sentences(msgspec.json.decode(item.place)))
    given = _as(name, answer, _GivenSentences).sentences
    texts, mentions = [item.sentence for item in given], [item.mentions or [] for item in given]
    return [Passage(texts[some], " ".join(texts[some]), mentions=mentions[some]) for some in groups_of(texts)]


def logic_extractor(logic: PipelineLogic) -> Extractor:
    def score(sentence: str, given: Sequence[Any]) -> object:
        mentions = given or _call("get_sentence_entities", lambda: logic.get_sentence_entities(sentence))
        return _call("get_scoring", lambda: logic.get_scoring(sentence, mentions))

    def find(text: Text, _: object) -> Iterator[Annotation]:
        for passage, numbers, sentence in text.sentences():
            given = text.passages[passage].mentions
            yield scored(
                score(sentence, given[numbers.start] if given else []), passage, numbers, "logic", {}
            )

    return Extractor(EXTRACTION_METHOD, find)


def _call(name: str, function: Callable[[], T]) -> T:
    @retry(
        sleep=pause,
        stop=stop_after_attempt(len(PAUSES) + 1),
        wait=wait_chain(*map(wait_fixed, PAUSES)),
        retry=retry_if_exception_type(PassingError),
        reraise=True,
    )
    def attempt() -> T:
        try:
            return function()
        except (Exception, SystemExit) as error:
            raise PassingError(f"{name} {breakage(error)}") from error

    return attempt()


def _as(name: str, value: object, shape: type[T]) -> T:
    try:
        return msgspec.convert(msgspec.to_builtins(value), shape)
    except (TypeError, msgspec.ValidationError) as error:
        raise PassingError(
            f"What {name} returned is not as docs/reference/ingest.md describes it: {error}."
        ) from error
