"""Get an answer of a given shape from a chat model, whatever its service does with a JSON schema."""

import contextlib
import re
from functools import cache
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta, Struct

from kgwork._base.http import excerpt
from kgwork._models.answers import Answer, key_of
from kgwork._models.client import Client, ServiceError, sendable

_FORMATS = ("json_schema", "json_object", None)  # from the strictest down
_FENCED = re.compile(r"```(?:json)?(.*?)```", re.DOTALL | re.IGNORECASE)
_TOO_LONG = re.compile(r"too (?:long|large)|context.(?:length|size|window)", re.IGNORECASE)
_FILTERED = "The service's content filter withheld the answer."


class FilteredError(ServiceError):
    """It is about one text, and asking again would not help."""


class Question(NamedTuple):
    instruction: str
    text: str  # the user's text, which the model is told to take as data
    shape: type[Struct]  # of the answer
    schema: dict[str, Any] | None = None  # what is asked for, if that is more than the shape requires


class Sampling(Struct, forbid_unknown_fields=True, frozen=True, kw_only=True):
    """What is not set is left to the service."""

    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None
    max_tokens: Annotated[int, Meta(ge=1)] | None = None
    reasoning_effort: Annotated[str, Meta(min_length=1)] | None = None


class _Part(Struct):
    type: str = "text"
    text: str | None = None


class _Message(Struct):
    content: str | list[_Part] | None = None
    refusal: str | None = None


class _Choice(Struct):
    message: _Message | None = None
    finish_reason: str | None = None


class _Completion(Struct):
    choices: Annotated[list[_Choice], Meta(min_length=1)]
    model: str | None = None


class _Dialect(NamedTuple):
    format: str | None = _FORMATS[0]
    limit: str = "max_tokens"  # Ollama knows only this name, and OpenAI's reasoning models only the other


def answer_key(question: Question, url: str, model: str, sampling: Sampling) -> str:
    """The token limit is no part of it, since a cut answer is never used."""
    asked = question.instruction, question.text, _schema_of(question)
    return key_of(*asked, url, model, sampling.temperature, sampling.reasoning_effort)


class ChatModel:
    """It learns from refusals what its service takes. Threads may share one."""

    def __init__(self, client: Client, model: str, sampling: Sampling) -> None:
        self._client, self._model, self._sampling = client, model, sampling
        self._accepted: _Dialect | None = None

    def answer(self, question: Question) -> Answer:
        try:
            completion = msgspec.json.decode(self._complete(question), type=_Completion)
            value = _decode(self._text_of(completion.choices[0]), question.shape)
        except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
            raise ServiceError(f"The model's answer is not the JSON that was asked for ({error}).") from None
        return Answer(value, completion.model or self._model)

    def _complete(self, question: Question) -> bytes:
        dialect, may_be_format = self._accepted or _Dialect(), self._accepted is None
        while True:
            options = self._options(question, dialect)
            try:
                body = self._client.chat(model=self._model, messages=_messages(question), **options)
            except ServiceError as error:
                if error.status not in (400, 422) or _TOO_LONG.search(error.said):
                    raise
                if "content_filter" in error.said:  # Azure's, on the question
                    raise FilteredError(_FILTERED) from None
                named = {name for name in options if name in error.said}
                if "max_tokens" in options and "max_completion_tokens" in error.said:
                    dialect = dialect._replace(limit="max_completion_tokens")
                elif dialect.format and ("response_format" in named or (may_be_format and not named)):
                    # Services word this refusal as they like, and a refused request costs nothing.
                    dialect = dialect._replace(format=_FORMATS[_FORMATS.index(dialect.format) + 1])
                else:
                    error.general = bool(named)  # every request has that setting
                    raise
            else:
                self._accepted = dialect
                return body

    def _options(self, question: Question, dialect: _Dialect) -> dict[str, Any]:
        sampling = self._sampling
        wanted: dict[str, Any] = {"type": dialect.format}
        if dialect.format == "json_schema":
            wanted["json_schema"] = {"name": "answer", "strict": True, "schema": _schema_of(question)}
        options = {
            "response_format": wanted if dialect.format else None,
            "temperature": sampling.temperature,
            dialect.limit: sampling.max_tokens,
            "reasoning_effort": sampling.reasoning_effort,
        }
        return {name: value for name, value in options.items() if value is not None}

    def _text_of(self, choice: _Choice) -> str:
        if choice.finish_reason == "content_filter":
            raise FilteredError(_FILTERED)
        if choice.finish_reason in ("length", "model_length"):
            raise ServiceError(
                "The model's answer was cut off. Give it a higher token limit or a larger context."
            )
        message, endpoint = choice.message or _Message(), self._client.endpoint
        content = message.content
        if isinstance(content, list):  # with the model's reasoning as parts of another type
            content = "".join(part.text or "" for part in content if part.type == "text")
        if not content:
            why = excerpt(message.refusal, endpoint.token, endpoint.url) if message.refusal else ""
            raise ServiceError(f"The model gave no answer. {why}".strip())
        return content


def _messages(question: Question) -> list[dict[str, str]]:
    """The prompt has the schema too, since some services ignore `response_format`."""
    schema = msgspec.json.encode(_schema_of(question)).decode()
    form = f"Answer with one JSON object, and nothing else. It must fit this JSON schema: {schema}"
    return [
        {"role": "system", "content": f"{sendable(question.instruction)}\n\n{form}"},
        {"role": "user", "content": sendable(question.text)},
    ]


def _decode(text: str, shape: type[Struct]) -> Struct:
    """A model that is held to no schema may think aloud first, and put a fence or words around its JSON."""
    said = text.split("</think>", 1)[-1]
    for candidate in text, said, *reversed(_FENCED.findall(said)):
        with contextlib.suppress(msgspec.DecodeError):
            return msgspec.json.decode(candidate, type=shape, strict=False)
    return msgspec.json.decode(said[said.find("{") : said.rfind("}") + 1] or said, type=shape, strict=False)


def object_schema(**properties: dict[str, Any]) -> dict[str, Any]:
    """As OpenAI's strict mode wants it: every property required, and no other allowed."""
    return {
        "type": "object",
        "properties": properties,
        "required": [*properties],
        "additionalProperties": False,
    }


def _schema_of(question: Question) -> dict[str, Any]:
    return question.schema or _schema(question.shape)


@cache
def _schema(shape: type[Struct]) -> dict[str, Any]:
    (root,), definitions = msgspec.json.schema_components([shape], ref_template="{name}")

    def strict(schema: dict[str, Any]) -> dict[str, Any]:
        schema = definitions[schema["$ref"]] if "$ref" in schema else schema
        schema = {key: value for key, value in schema.items() if key not in ("title", "default")}
        if "properties" in schema:
            schema |= object_schema(**{name: strict(value) for name, value in schema["properties"].items()})
        if "items" in schema:
            schema["items"] = strict(schema["items"])
        if "anyOf" in schema:
            schema["anyOf"] = [strict(option) for option in schema["anyOf"]]
        return schema

    return strict(root)
