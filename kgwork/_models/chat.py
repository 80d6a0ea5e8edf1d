"""A chat service that speaks OpenAI's protocol."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from msgspec import Struct


class Question(NamedTuple):
    instruction: str
    text: str  # the user's text, which the model is told to take as data
    shape: type[Struct]  # of the answer


class Ask(Protocol):
    def __call__(self, questions: Sequence[Question], /) -> list[Any]:
        """An answer to each, of its shape. It says how many calls it will make, and refuses too many."""
