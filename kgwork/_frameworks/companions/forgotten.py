"""What a forget removes, in terms that outlast the audit: keys, names and text."""

from typing import NamedTuple, TypeAlias

from msgspec import Struct

from kgwork._base.mentions import Mentions

Names: TypeAlias = tuple[str, ...]  # an entity's name, or the sorted names of a fact's ends


class ForgottenSource(Struct, omit_defaults=True):
    """A document or a chunk that goes, or that loses some of its sentences."""

    role: str
    key: str
    text: str = ""  # all that it had
    sentences: list[str] = []  # those that it loses. With none, it goes whole.
    doubtful: list[str] = []  # those that may mean the entity, and that a reviewer decides on
    files: list[str] = []  # the names of its file
    stated: list[Names] = []  # the entities and facts that rested on what it loses

    @property
    def lost(self) -> str:
        return "\n".join(self.sentences) if self.sentences or self.doubtful else self.text

    @property
    def goes(self) -> bool:
        return not (self.sentences or self.doubtful)


class Forgotten(Struct, omit_defaults=True):
    sources: list[ForgottenSource] = []
    names: list[str] = []  # of the forgotten entities, with their aliases
    capitalised: list[str] = []  # those of them that do not count in lower case
    longer_names: list[str] = []  # of other entities, which stay although they contain one
    touched: list[Names] = []  # the entities and facts that go, or whose text is rebuilt
    old_texts: list[str] = []  # what a model wrote of those, and of their communities
    old_vectors: list[str] = []  # those that go or are replaced, each as `vector_name` gives it

    def mentions(self) -> Mentions:
        return Mentions(self.names, self.capitalised, self.longer_names)


class Extracted(NamedTuple):
    """What a model said of one entity or fact in one chunk, as the framework's cache has it."""

    names: Names
    description: str
    type: str = ""  # of an entity
    keywords: str = ""
    weight: float | None = None
