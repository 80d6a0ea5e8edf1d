"""[llm_extractor] in kgwork.toml, and the terms that it sets: what a model is to find, and what counts."""

import difflib
import re
from collections.abc import Iterable, Sequence
from typing import Annotated, TypeAlias

from msgspec import Meta, Struct

from kgwork._base.text import fold_name
from kgwork._models.structured import Sampling

MIN_CONFIDENCE = 0.5  # below it, the model itself takes the fact for more likely wrong than right
LONGEST_TYPE = 100

_Confidence: TypeAlias = Annotated[float, Meta(ge=0, le=1)]
_Instructions: TypeAlias = Annotated[str, Meta(max_length=10_000)]  # each document stores them


class RelationshipType(Struct, frozen=True, omit_defaults=True):
    name: str
    # The entity types that its ends may have. With none, any.
    starts: tuple[str, ...] = ()
    ends: tuple[str, ...] = ()


class Terms(Struct, frozen=True, omit_defaults=True):
    """A corpus keeps them, and workers get them with the job. With no types, the model chooses."""

    entity_types: tuple[str, ...] = ()
    relationship_types: tuple[RelationshipType, ...] = ()
    instructions: _Instructions = ""
    min_confidence: _Confidence = MIN_CONFIDENCE


class _Ends(Struct, forbid_unknown_fields=True, frozen=True, rename={"from_": "from"}):
    from_: str | tuple[str, ...] = ()
    to: str | tuple[str, ...] = ()


class ExtractorSettings(Sampling, forbid_unknown_fields=True, frozen=True, kw_only=True):
    entity_types: tuple[str, ...] | None = None
    relationship_types: dict[str, _Ends] | tuple[str, ...] | None = None
    instructions: _Instructions | None = None
    min_confidence: _Confidence | None = None

    def __post_init__(self) -> None:
        self.terms()

    def terms(self) -> Terms | None:
        """None if the settings say nothing of them. Raises ValueError for a mistake."""
        if all(getattr(self, name) is None for name in Terms.__struct_fields__):
            return None
        entity_types, given = self.entity_types or (), self.relationship_types or ()
        _require_names("entity_types", entity_types)
        _require_names("relationship_types", given)
        with_ends = given if isinstance(given, dict) else dict.fromkeys(given, _Ends())
        relationship_types = tuple(
            RelationshipType(
                name,
                _among(entity_types, ends.from_, f"relationship_types.{name}.from"),
                _among(entity_types, ends.to, f"relationship_types.{name}.to"),
            )
            for name, ends in with_ends.items()
        )
        floor = MIN_CONFIDENCE if self.min_confidence is None else self.min_confidence
        return Terms(entity_types, relationship_types, (self.instructions or "").strip(), floor)


def differing_terms(terms: Terms, others: Terms) -> list[str]:
    """By their keys in the settings."""
    return [name for name in Terms.__struct_fields__ if getattr(terms, name) != getattr(others, name)]


def fold_type(name: str) -> str:
    """A model that is held to no schema may write works_for as Works For, or as worksFor."""
    return re.sub(r"[\s_-]", "", fold_name(name))


def _require_names(key: str, names: Iterable[str]) -> None:
    seen: dict[str, str] = {}
    for name in names:
        if not fold_type(name) or name != name.strip() or not name.isprintable() or len(name) > LONGEST_TYPE:
            raise ValueError(
                f"`{key}` has {name!r:.60}. A type has 1 to {LONGEST_TYPE} characters, "
                "with no line break, and no space at either end"
            )
        if fold_type(name) in seen:
            raise ValueError(f"`{key}` has one type twice, as {seen[fold_type(name)]} and as {name}")
        seen[fold_type(name)] = name


def _among(entity_types: Sequence[str], given: str | Sequence[str], key: str) -> tuple[str, ...]:
    """As `entity_types` spells them."""
    spelt = {fold_type(name): name for name in entity_types}
    names = [given] if isinstance(given, str) else given
    for name in names:
        if fold_type(name) not in spelt:
            nearest = difflib.get_close_matches(name, entity_types, n=1)
            way_out = f"Did you mean {nearest[0]}?" if nearest else "List it there"
            raise ValueError(f"`{key}` has {name!r:.60}, which is not in `entity_types`. {way_out}")
    return tuple(dict.fromkeys(spelt[fold_type(name)] for name in names))
