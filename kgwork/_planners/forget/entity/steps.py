"""Plan the steps that take a forgotten entity's sentences and name out of what stays."""

import json
from collections.abc import Callable, Collection, Mapping
from functools import partial

from kgwork._base.errors import counted, listing
from kgwork._base.mentions import Mentions
from kgwork._base.sentences import sentences_in, without, without_sentences
from kgwork._graph.values import Properties, Value, texts_in
from kgwork._plan.kinds import FORGET
from kgwork._planners.forget.edits import Edits, is_protected, read_properties
from kgwork._planners.forget.entity.tracing import Erasure
from kgwork._provenance.contributions import OWNER
from kgwork._snapshot.requests import Asking
from kgwork._snapshot.snapshot import GraphSnapshot, is_outside

REMOVED = "[removed]"


def remove_mentions(edits: Edits, erasure: Erasure) -> Asking[None]:
    """It comes after the rebuilding, which has dealt with what a model wrote."""
    draft, snapshot, mentions = edits.draft, edits.draft.snapshot, erasure.forgotten.mentions()
    removed = draft.removed(FORGET)
    losing = {snapshot.element(source) for source, own in erasure.sentences.items() if own.named}
    elements = sorted(e for e in (losing | erasure.holders) - removed if e[0] != "link")
    elements += edits.editable(e for e in erasure.holders if e[0] == "link")
    stored = yield from read_properties([e for e in elements if not is_outside(e[1])], None)
    for element in elements:
        role, number = element
        sentences = erasure.sentences[number].named if element in losing else []
        before = edits.current(element, stored.get(element, {}))
        tables = draft.rows_of(number) if role != "fact" and is_outside(number) else {}
        tables = {
            table: edits.current_row(table, str(snapshot.keys[number]), row) for table, row in tables.items()
        }
        if is_protected(snapshot, element):
            draft.note(
                "forget_leftovers", element, "It is protected, so it still names the forgotten entity."
            )
            continue
        fixed = _identifiers(snapshot, role)
        if kept := [
            name for own in (before, *tables.values()) for name in fixed if _has(own.get(name), mentions)
        ]:
            why = f"Its {listing(kept)} has the forgotten name, and stays, since it is an identifier."
            draft.note("forget_leftovers", element, why)

        def cleaned(values: Properties, role: str = role, sentences: list[str] = sentences) -> Properties:
            return cleaned_values(snapshot, role, values, sentences, mentions)

        reason = f"It has {counted(len(sentences), 'sentence')} with the name of the forgotten entity."
        rows = {table: (row, cleaned(row)) for table, row in tables.items() if snapshot.beside}
        edits.add(
            element, reason if sentences else "It names the forgotten entity.", before, cleaned(before), rows
        )
    for entity in erasure.similar:
        if ("entity", entity) not in removed:
            why = "Its name is like the forgotten entity's. If it is the same, it must be forgotten too."
            draft.note("forget_leftovers", ("entity", entity), why)


def cleaned_values(
    snapshot: GraphSnapshot, role: str, values: Properties, sentences: Collection[str], mentions: Mentions
) -> Properties:
    profile = snapshot.profile
    spec = next((spec for name, spec in profile.nodes.items() if name == role), None)
    labels = {
        *(spec.name if spec else ()),
        *(name for rule in profile.file_names for name in rule.properties),
    }

    def in_label(text: str) -> str:
        return mentions.replaced(text, REMOVED)

    def in_prose(text: str) -> str:
        left = without_sentences(text, sentences) if sentences else text
        left = without(left, mentions) if mentions(left) else left
        return in_label(left) if left or not text else REMOVED

    return {
        name: _each_text(value, in_label if name in labels else in_prose, mentions, is_source=bool(sentences))
        for name, value in editable_values(snapshot, role, values).items()
    }


def _each_text(value: Value, clean: Callable[[str], str], mentions: Mentions, *, is_source: bool) -> Value:
    """Also inside JSON, which stays valid. An item of a list that has nothing left goes.

    In a source, so does a record that has lost a whole value, since it is a row on the entity.
    """
    each = partial(_each_text, clean=clean, mentions=mentions, is_source=is_source)

    def is_emptied(item: Value) -> bool:
        return item == REMOVED or (is_source and _is_emptied_record(item))

    if isinstance(value, list):
        return [
            new for old, new in zip(value, map(each, value), strict=True) if new == old or not is_emptied(new)
        ]
    if isinstance(value, dict):
        return {mentions.replaced(name, REMOVED): each(inner) for name, inner in value.items()}
    if not isinstance(value, str):
        return value
    try:
        parsed = json.loads(value) if value.startswith(("[", "{")) else None
    except (ValueError, RecursionError):
        parsed = None
    if parsed is None:
        return clean(value)
    new = each(parsed)
    return value if new == parsed else json.dumps(new, ensure_ascii=False)


def _is_emptied_record(item: Value) -> bool:
    """One with prose keeps the sentences that do not name the entity."""
    is_emptied = isinstance(item, dict) and REMOVED in item.values()
    return is_emptied and all(len(sentences_in(text)) < 2 for text in texts_in(item))


def editable_values(snapshot: GraphSnapshot, role: str, values: Mapping[str, Value]) -> Properties:
    """What an import adds is its own to keep in step."""
    fixed = _identifiers(snapshot, role)
    return {name: value for name, value in values.items() if name not in fixed and not name.startswith("__")}


def _identifiers(snapshot: GraphSnapshot, role: str) -> set[str]:
    """The properties by which elements find each other."""
    profile = snapshot.profile
    keys = {str(name): spec.key for name, spec in profile.nodes.items()} | {
        "fact": (profile.facts.key or "",)
    }
    citations = (*profile.references, *profile.back_references)
    own = (OWNER, "chunk_id", "entity_id") if profile.is_own_schema else ()
    return {"_id", *own, *keys.get(role, ()), *(rule.property for rule in citations if rule.on == role)}


def _has(value: Value, mentions: Mentions) -> bool:
    return any(map(mentions, texts_in(value)))
