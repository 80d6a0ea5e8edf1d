"""Take from what stays the names and the values that only the forgotten text gave it.

Nothing records which source gave these, so the text decides. What a model wrote as prose is rebuilt instead.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

import msgspec

from kgwork._base.errors import listing
from kgwork._base.text import as_json
from kgwork._graph.changes import Edge
from kgwork._graph.model import edited
from kgwork._graph.values import Properties, Value, same
from kgwork._plan.conditions import Linked
from kgwork._plan.draft import Draft
from kgwork._planners.forget.committed.links import links_of
from kgwork._planners.forget.edits import Edits, read_properties
from kgwork._planners.forget.stated import Text, kept_text_of, lost_text, words_of
from kgwork._profiles.schema import DATES, MERGED_FROM, Profile
from kgwork._provenance.contributions import TRACKING, combined, contribution_in, merges_in, owner_of
from kgwork._provenance.edit_records import former_names, without_former_names
from kgwork._provenance.entity_records import ALIAS_PROPERTIES
from kgwork._provenance.id_lists import read_ids, without_ids
from kgwork._rules.protocol import Rules
from kgwork._snapshot.columns import relationships_of, rows
from kgwork._snapshot.requests import Asking
from kgwork._snapshot.roles import first_key
from kgwork._snapshot.snapshot import Element

_LEAST_NUMBER = 1_000  # a smaller one is in any text
_IDENTIFIER = re.compile(r"(?![0-9])\S*(?:[0-9]{3}|@|://)\S*")


class _Evidence(NamedTuple):
    lost: Text
    kept: Text  # of the element's own sources
    given: Properties  # by the committed sources that stay
    has_sources: bool  # or else a person made it

    def is_lost_name(self, name: Value) -> bool:
        is_given = name == self.given.get("name") or any(
            name in self.given.get(n, ()) for n in ALIAS_PROPERTIES
        )
        if is_given or not (isinstance(name, str) and self.kept.text):
            return False
        return self.lost.names(name) and not self.kept.has_all_of(name)

    def is_lost_value(self, value: Value, *, in_part: bool = False) -> bool:
        """With `in_part`, one word that only the forgotten text has is enough."""
        words = words_of(value) if _may_be_quoted(value) and self.kept.text else set()
        return bool((words & self.lost.words) - self.kept.words) and (in_part or words <= self.lost.words)

    def may_be_reworded(self, value: Value) -> bool:
        """Whether a model may have made it from the forgotten text. It makes up no id and no address."""
        if not self.has_sources or (isinstance(value, str) and _IDENTIFIER.fullmatch(value)):
            return self.lost.states(value) and not self.kept.states(value)
        return not self.kept.states(value)


def remove_values(edits: Edits, rules: Rules) -> Asking[None]:
    draft, snapshot, lost = edits.draft, edits.draft.snapshot, lost_text(edits.draft)
    touched = edits.editable(e for e in draft.losing | draft.outdated if e[0] in ("entity", "fact"))
    stored = yield from read_properties(touched, None)
    current = {
        e: edits.current(e, stored[e]) for e in sorted(stored) if e[0] != "fact" or not owner_of(stored[e])
    }
    given, fixed = (
        _given(edits, [n for role, n in current if role == "entity"]),
        _structural_names(snapshot.profile),
    )
    attributes = {
        e: _attributes(values, {*fixed, *snapshot.properties_of(e)}, given.get(e, {}))
        for e, values in current.items()
    }
    doubted = [
        e for e in current if _needs_its_sources(draft, e, current[e], attributes[e], given.get(e, {}), lost)
    ]
    texts = yield from kept_text_of(draft, rules, doubted)
    cites = yield from rules.sources_of(doubted)
    copied = yield from _copied_metadata(draft, rules, attributes)
    for element, before in current.items():
        after = dict.fromkeys(copied.get(element, ()))
        if element in texts:
            evidence = _Evidence(lost, texts[element], given.get(element, {}), bool(cites[element]))
            after = dict(_values(snapshot.profile, element[0], before, attributes[element], evidence)) | after
            after |= _names(draft, element[1], before, evidence) if element[0] == "entity" else {}
            after |= _merge_record(before, after, evidence)
            _note_what_a_merge_mixed(draft, element, edited(before, after), attributes[element], evidence)
        step = edits.add(element, "No source that stays states these values.", before, after)
        if step and snapshot.beside and element[0] == "entity" and element[1] in draft.renamed:
            step.conditions += _facts_at(draft, element[1])


def _facts_at(draft: Draft, entity: int) -> list[Linked]:
    """Their rows beside the graph have its name, and must follow."""
    facts, removed = draft.snapshot.facts, draft.removed()
    own = relationships_of(facts[(facts["start"] == entity) | (facts["end"] == entity)])
    return [
        Linked(Edge(None, fact.start, fact.type, fact.end))
        for fact in own
        if ("fact", fact.id) not in removed
    ]


def _needs_its_sources(
    draft: Draft, element: Element, values: Properties, attributes: Properties, given: Properties, lost: Text
) -> bool:
    """Most need no text read: a name that is the key was in each source that the entity has."""
    profile = draft.snapshot.profile
    if MERGED_FROM in values or (attributes and _not_from_the_model(profile, element[0]) is not None):
        return True
    has_aliases = any(not same(values.get(name), given.get(name)) for name in ALIAS_PROPERTIES)
    name = first_key(values, profile.nodes["entity"].name) if element[0] == "entity" else None
    may_be_renamed = name and name[1] not in (draft.snapshot.keys[element[1]], given.get("name"))
    return (
        has_aliases
        or bool(may_be_renamed)
        or any(words_of(value) & lost.words for value in attributes.values())
    )


def _values(
    profile: Profile, role: str, values: Properties, attributes: Properties, evidence: _Evidence
) -> Iterator[tuple[str, Value]]:
    """A model rewords, so an attribute that it filled in stays only if the text that stays has it."""
    exempt, mixed = (
        _not_from_the_model(profile, role),
        {name for merge in merges_in(values) for name in merge.mixed},
    )
    for name, value in attributes.items():
        items = value if isinstance(value, list) else [value]
        if exempt is not None:
            left = [item for item in items if name in exempt or not evidence.may_be_reworded(item)]
        else:
            left = [item for item in items if not evidence.is_lost_value(item, in_part=name in mixed)]
        if len(left) < len(items):
            yield name, left or None


def _names(draft: Draft, entity: int, values: Properties, evidence: _Evidence) -> Properties:
    """Its aliases without the forgotten ones. If its name is one, it takes what the other sources call it."""
    snapshot, profile = draft.snapshot, draft.snapshot.profile
    spec, separator = profile.nodes["entity"], profile.merge.separator if profile.merge.joined_lists else None
    aliases = [alias for name in ALIAS_PROPERTIES for alias in read_ids(values.get(name), separator)]
    aliases += former_names(values)
    unwanted, after = list(filter(evidence.is_lost_name, aliases)), Properties()
    if (found := first_key(values, (*spec.name, *spec.key))) and evidence.is_lost_name(old := str(found[1])):
        is_key = old == snapshot.keys[entity]
        taken = {key for _, key in rows(snapshot.of_role("entity"), "key")} if is_key else set()
        usable = (alias for alias in aliases if isinstance(alias, str) and alias not in taken)
        new = max(filter(evidence.kept.names, usable), key=len, default=None)
        if new := new or (None if is_key else evidence.kept.shorter_name(old)):
            after = {name: new for name in (*spec.name, *spec.key) if values.get(name) == old}
            draft.renamed[entity] = old, new
            unwanted.append(new)
        else:
            why = "Only the forgotten text has its name, and the sources that stay give it no other."
            draft.note("forget_leftovers", ("entity", entity), why)
    listed = (name for name in ALIAS_PROPERTIES if name in values and unwanted)
    after |= {name: without_ids(values[name], unwanted, separator) or None for name in listed}
    return after | without_former_names(values, unwanted)


def _merge_record(values: Properties, after: Properties, evidence: _Evidence) -> Properties:
    """`merged_from` without the forgotten names and values. A value that lost returns if the winner goes."""
    if not merges_in(values):
        return {}
    entries, returned = msgspec.json.decode(values[MERGED_FROM]), Properties()
    for entry in entries:
        conflicts = entry.pop("conflicts", {})
        if evidence.is_lost_name(entry.get("name")):  # all that it brought is then in doubt
            conflicts = {name: value for name, value in conflicts.items() if evidence.kept.states(value)}
            for part in "name", "key", "labels":
                entry.pop(part, None)
        conflicts = {
            n: value for n, value in conflicts.items() if not evidence.is_lost_value(value, in_part=True)
        }
        for name in [name for name in conflicts if after.get(name, True) is None and name not in returned]:
            returned |= {name: conflicts.pop(name)} if _may_be_quoted(conflicts[name]) else {}
        entry |= {"conflicts": conflicts} if conflicts else {}
    is_same = entries == msgspec.json.decode(values[MERGED_FROM])
    return returned | ({} if is_same else {MERGED_FROM: as_json(entries)})


def _note_what_a_merge_mixed(
    draft: Draft, element: Element, values: Properties, attributes: Collection[str], evidence: _Evidence
) -> None:
    """Those of its values that no text has, forgotten or not."""
    merges = merges_in(values)
    mixed = (
        {name for merge in merges for name in merge.mixed} & {*attributes, *ALIAS_PROPERTIES} & values.keys()
    )
    if names := sorted(name for name in mixed if not evidence.kept.states(values[name])):
        others = listing(merge.name for merge in merges if merge.name) or "another"
        why = f"It was merged with {others}. These may have come from the forgotten document"
        draft.note("forget_leftovers", element, f"{why}: {', '.join(names)}.")


def _copied_metadata(
    draft: Draft, rules: Rules, attributes: Mapping[Element, Properties]
) -> Asking[dict[Element, list[str]]]:
    """The properties that a writer copied from a forgotten source, and from none that stays."""
    snapshot, gone = draft.snapshot, draft.forgotten_chunks | draft.forgotten_documents
    if not snapshot.profile.copies_metadata:
        return {}
    cites = yield from rules.sources_of(attributes)
    names = {name for values in attributes.values() for name in values}
    sources = yield from read_properties({snapshot.element(n) for own in cites.values() for n in own}, names)

    def origins(element: Element, name: str) -> set[int]:
        value = attributes[element][name]
        return {n for n in cites[element] if same(sources.get(snapshot.element(n), {}).get(name), value)}

    return {
        e: [name for name in own if origins(e, name) and origins(e, name) <= gone]
        for e, own in attributes.items()
    }


def _given(edits: Edits, entities: Collection[int]) -> dict[Element, Properties]:
    draft = edits.draft
    links = links_of(draft, entities) if draft.snapshot.profile.is_own_schema else {}
    given = {}
    for entity, own in links.items():
        kept = (link for link in own if link.end not in draft.forgotten_documents)
        found = (contribution_in(edits.current(("link", link.id), link.properties)) for link in kept)
        given["entity", entity] = combined(filter(None, found), draft.snapshot.keys[entity])
    return given


def _structural_names(profile: Profile) -> set[str]:
    """The properties that mean something to the profile, beside those that a snapshot has."""
    copies = (name for mention in profile.merge.mentions for name in mention.properties)
    counted = (*profile.derived, *profile.merge.entities, *profile.merge.facts, profile.facts.weight or "")
    dates = () if profile.copies_metadata else DATES
    times = msgspec.structs.astuple(profile.validity) if profile.validity else ()
    return {
        profile.tenant or "",
        *copies,
        *counted,
        *dates,
        *times,
        *TRACKING,
        *ALIAS_PROPERTIES,
        MERGED_FROM,
    }


def _attributes(values: Properties, structure: Collection[str], given: Properties) -> Properties:
    return {
        name: value
        for name, value in values.items()
        if name not in structure
        and not name.startswith(("__", "[", "kgwork_"))
        and not same(value, given.get(name))
        and not (isinstance(value, list) and any(type(item) is float for item in value))
    }


def _not_from_the_model(profile: Profile, role: str) -> tuple[str, ...] | None:
    return (profile.facts if role == "fact" else profile.nodes["entity"]).attributes_besides


def _may_be_quoted(value: Value) -> bool:
    return type(value) is str or (type(value) in (int, float) and abs(value) >= _LEAST_NUMBER)
