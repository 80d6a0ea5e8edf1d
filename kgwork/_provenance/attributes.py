"""Read and prune attributes: JSON arrays of entries with a `value` and a `source_id`."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import TypeAlias

import msgspec

from kgwork._base.text import as_json
from kgwork._graph.values import Properties, Value
from kgwork._provenance.references import Reference, Resolver

IsDead: TypeAlias = Callable[[Reference], bool]

# A JSON string. It is an object's key if a colon follows.
_STRING = re.compile(r'("(?>(?:[^"\\]++|\\.)*)")(\s*:)?')
# An escape that could hide a reference, or half a surrogate pair, which makes a string unreadable.
_DOUBTFUL_ESCAPE = re.compile(r"\\(?:/|u00[0-7]|u[dD])")
_MAY_NAME_AN_ENTITY = re.compile(r"kg:|inno:|\\u00[0-7]", re.IGNORECASE)  # an escape could hide it


class _StoredEntry(msgspec.Struct, gc=False):
    value: msgspec.Raw = msgspec.Raw(b"null")
    source_id: str | None = None


class _SourceOnly(msgspec.Struct, gc=False):
    source_id: str | None = None


class AttributeEntry(msgspec.Struct, gc=False):
    sources: tuple[Reference, ...]  # the tokens of `source_id`
    mentions: tuple[Reference, ...]  # the URIs in `value`
    references: tuple[Reference, ...]  # both

    def lost_its_sources(self, is_dead: IsDead) -> bool:
        return bool(self.sources) and all(map(is_dead, self.sources))


_decode_entries = msgspec.json.Decoder(list[_StoredEntry]).decode
_decode_sources = msgspec.json.Decoder(list[_SourceOnly]).decode
_decode_raw_entries = msgspec.json.Decoder(list[msgspec.Raw]).decode
_decode_raw_keys = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_decode_string = msgspec.json.Decoder(str).decode


def attribute_name(name: str) -> str:
    """For a sentence: without the brackets that mark a property as an attribute."""
    return name[1:-1] if name.startswith("[") and name.endswith("]") else name


def read_attribute(attribute: Value, resolver: Resolver) -> list[AttributeEntry] | None:
    """The references of each entry, or None if this is not such an array."""
    if not isinstance(attribute, str):
        return None
    entries = []
    try:
        for stored in _decode_entries(attribute):
            sources, value = resolver.in_source_id(stored.source_id or ""), bytes(stored.value).decode()
            mentions = _mentions(value, resolver) if _may_mention(value) else ()
            entries.append(AttributeEntry(sources, mentions, sources + mentions))
    except (msgspec.DecodeError, RecursionError):
        return None
    return entries


def only_source_ids(attribute: Value) -> list[str] | None:
    """The quick way: each entry's `source_id`, if it is plain that no reference stands anywhere else."""
    if type(attribute) is not str or ("\\" in attribute and _DOUBTFUL_ESCAPE.search(attribute)):
        return None
    try:
        found = [entry.source_id or "" for entry in _decode_sources(attribute)]
    except (msgspec.DecodeError, RecursionError):
        return None
    return found if attribute.count("://") == " ".join(found).count("://") else None


def prune_attribute(attribute: str, drop: Sequence[bool], resolver: Resolver, is_dead: IsDead) -> str | None:
    """The attribute without the entries to `drop` and without dead references. None if nothing is left.

    Raw JSON is carried over, so that numbers and whatever else needs no repair keep their spelling.
    """
    kept = [
        _prune_entry(raw, resolver, is_dead)
        for raw, dropped in zip(_decode_raw_entries(attribute), drop, strict=True)
        if not dropped
    ]
    return f"[{', '.join(kept)}]" if kept else None


def with_entity_renamed(attribute: Value, old: str, new: str, resolver: Resolver) -> Value:
    """With each reference to one entity's id changed to another's. All else keeps its spelling."""

    def renamed(string: re.Match[str]) -> str:
        text = before = _decode_string(string[1])
        for reference in reversed(resolver.in_text(text) if not string[2] else ()):
            if (reference.state, reference.role, reference.key) == ("live", "entity", old):
                start = reference.start + reference.text.index("://") + len("://")
                text = text[:start] + new + text[start + len(old) :]
        return string[0] if text == before else as_json(text)

    return attribute if read_attribute(attribute, resolver) is None else _STRING.sub(renamed, attribute)


def without_entity(attribute: Value, key: str, resolver: Resolver) -> Value:
    """Without the references to one entity, and without the entries that had no other source."""

    def is_it(reference: Reference) -> bool:
        return (reference.state, reference.role, reference.key) == ("live", "entity", key)

    entries = read_attribute(attribute, resolver) or []
    if not any(is_it(reference) for entry in entries for reference in entry.references):
        return attribute
    return prune_attribute(attribute, [entry.lost_its_sources(is_it) for entry in entries], resolver, is_it)


def divide_attribute(attribute: Value, documents: Collection[str], resolver: Resolver) -> tuple[Value, Value]:
    """What the other sources say, and what these documents do. An entry of both is in both."""

    def moves(reference: Reference) -> bool:
        return (reference.state, reference.role) == ("live", "document") and reference.key in documents

    def stays(reference: Reference) -> bool:
        return not moves(reference)

    entries = read_attribute(attribute, resolver) or []
    if not any(moves(source) for entry in entries for source in entry.sources):
        return attribute, None
    stored, sides = list(zip(_decode_raw_entries(attribute), entries, strict=True)), []
    for is_own, is_other in (stays, moves), (moves, stays):
        own = [
            _prune_entry(raw, resolver, is_other, in_value=False)
            for raw, entry in stored
            if any(map(is_own, entry.sources)) or (is_own is stays and not entry.sources)
        ]
        sides.append(f"[{', '.join(own)}]" if own else None)
    return sides[0], sides[1]


def entities_named(properties: Properties, prefix: str, resolver: Resolver) -> set[str]:
    """The ids of the entities that these attributes refer to."""
    return {
        reference.key
        for name, value in properties.items()
        if name.startswith(prefix) and type(value) is str and _MAY_NAME_AN_ENTITY.search(value)
        for entry in read_attribute(value, resolver) or ()
        for reference in entry.references
        if (reference.state, reference.role) == ("live", "entity")
    }


def _may_mention(value: str) -> bool:
    return "://" in value or "\\" in value  # an escape could hide one


def _mentions(value: str, resolver: Resolver) -> tuple[Reference, ...]:
    return tuple(
        reference
        for string in _STRING.finditer(value)
        for reference in _judge_string(_decode_string(string[1]), bool(string[2]), resolver)
    )


def _judge_string(text: str, is_key: bool, resolver: Resolver) -> list[Reference]:
    references = resolver.in_text(text)
    dead = [reference for reference in references if reference.state == "dead"]
    if not dead:
        return references
    if not is_key and _cuts_cleanly(text, references, dead, resolver):  # a cut must not rename a key
        return references
    return [
        msgspec.structs.replace(reference, state="unknown") if reference in dead else reference
        for reference in references
    ]


def _cuts_cleanly(text: str, references: list[Reference], cut: list[Reference], resolver: Resolver) -> bool:
    """The text around a cut must not join into another reference."""
    others = [(reference.state, reference.key) for reference in references if reference not in cut]
    return others == [(reference.state, reference.key) for reference in resolver.in_text(_cut(text, cut))]


def _cut(text: str, references: Iterable[Reference]) -> str:
    pieces, position = [], 0
    for reference in references:
        pieces.append(text[position : reference.start])
        position = max(position, reference.end)
    return "".join([*pieces, text[position:]])


def _prune_entry(raw: msgspec.Raw, resolver: Resolver, is_dead: IsDead, *, in_value: bool = True) -> str:
    stored = {name: bytes(value).decode() for name, value in _decode_raw_keys(raw).items()}
    pruned = dict(stored)
    if stored.get("source_id", "null") != "null":
        source_id = _decode_string(stored["source_id"])
        if (shorter := _prune_source_id(source_id, resolver, is_dead)) != source_id:
            pruned["source_id"] = as_json(shorter)
    if in_value and _may_mention(stored.get("value", "")):
        pruned["value"] = _STRING.sub(
            lambda string: _prune_string(string, resolver, is_dead), stored["value"]
        )
    if pruned == stored:
        return bytes(raw).decode()
    return "{" + ", ".join(f"{as_json(name)}: {value}" for name, value in pruned.items()) + "}"


def _prune_source_id(source_id: str, resolver: Resolver, is_dead: IsDead) -> str:
    tokens = resolver.in_source_id(source_id)
    unclear = [token for token in tokens if token.state == "unknown"]
    kept = [
        place
        for place, token in enumerate(tokens)
        if not is_dead(token) or any(reference.start <= token.start < reference.end for reference in unclear)
    ]
    if len(kept) in (0, len(tokens)):  # an entry that must stay keeps the record of its source
        return source_id
    # A token goes with all that follows it up to the next, such as `#page-3` and its separator.
    ends = [*(token.start for token in tokens[1:]), len(source_id)]
    pieces = [source_id[: tokens[0].start], *(source_id[tokens[place].start : ends[place]] for place in kept)]
    if (last := kept[-1]) < len(tokens) - 1:
        pieces[-1] = tokens[last].text + source_id[tokens[last].end : ends[last]].rstrip(" \t\n,;|")
    return "".join(pieces)


def _prune_string(string: re.Match[str], resolver: Resolver, is_dead: IsDead) -> str:
    if string[2] or not _may_mention(string[1]):
        return string[0]
    text = _decode_string(string[1])
    references = _judge_string(text, False, resolver)
    dead = list(filter(is_dead, references))
    forgotten = any(reference.state != "dead" for reference in dead)
    if forgotten and not _cuts_cleanly(text, resolver.in_text(text), dead, resolver):  # then those stay
        dead = [reference for reference in dead if reference.state == "dead"]
    return as_json(_cut(text, dead)) if dead else string[0]
