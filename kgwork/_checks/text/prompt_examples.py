"""The names in the examples of the frameworks' prompts, which a model may copy into its answer."""

import tomllib
from collections.abc import Sequence
from functools import cache
from importlib import resources

from kgwork._base.words import words_of


def prompt_of(words: Sequence[str]) -> str | None:
    """The framework whose prompt has the name with these words."""
    return _examples().get(tuple(words))


@cache
def _examples() -> dict[tuple[str, ...], str]:
    listed = tomllib.loads(resources.files(__package__).joinpath("prompt_examples.toml").read_text("utf-8"))
    return {tuple(words_of(name)): framework for framework, names in listed.items() for name in names}
