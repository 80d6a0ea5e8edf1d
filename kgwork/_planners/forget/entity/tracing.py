"""Trace the entities that are to be forgotten through the graph and its sources."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from kgwork._base.mentions import Mentions
from kgwork._base.sentences import words_in
from kgwork._frameworks.companions.forgotten import Forgotten
from kgwork._graph.model import Subgraph
from kgwork._graph.values import Properties, texts_in
from kgwork._planners.forget.edits import is_protected, read_properties
from kgwork._planners.forget.entity.dependants import Doubt, dependants_of
from kgwork._planners.forget.entity.names import Chosen, choose_entities, unknown_entity
from kgwork._planners.forget.entity.sentences import (
    Sentences,
    Signs,
    is_variant,
    logins_of,
    may_be_inflected,
    parts_of_names,
    sentences_about,
    with_fragments,
)
from kgwork._planners.forget.spellings import Spellings
from kgwork._provenance.entity_records import ALIAS_PROPERTIES
from kgwork._rules.forget_names import Forgetting
from kgwork._rules.protocol import Rules
from kgwork._snapshot.columns import rows
from kgwork._snapshot.requests import Asking, FindValues, ReadTexts
from kgwork._snapshot.snapshot import Element, GraphSnapshot, is_outside

_SOURCES = "chunk", "document"


@dataclass
class Erasure:
    forgotten: Forgotten = field(default_factory=Forgotten)  # its names, so far
    forgetting: Forgetting = field(default_factory=Forgetting)  # what goes whole
    sentences: dict[int, Sentences] = field(default_factory=dict)  # of the sources that stay
    # By such a source, the text that other text may be rebuilt from.
    trusted: dict[int, str] = field(default_factory=dict)
    outdated: set[Element] = field(default_factory=set)
    in_doubt: dict[Element, Doubt] = field(default_factory=dict)
    holders: set[Element] = field(default_factory=set)  # some property of theirs has the name
    similar: list[int] = field(default_factory=list)  # entities that stay, and may be the same


def trace_entities(rules: Rules, given: Sequence[str], documents: Forgetting) -> Asking[Erasure]:
    """`documents` are forgotten in the same plan."""
    snapshot = rules.snapshot
    entities = snapshot.of_role("entity").index.tolist()
    spellings = Spellings(
        snapshot, (yield from read_properties([("entity", n) for n in entities], ALIAS_PROPERTIES))
    )
    chosen = choose_entities(snapshot, spellings, given)
    parts = [part for part in parts_of_names(chosen.names) if part not in chosen.names]
    inflected = list(filter(may_be_inflected, chosen.names))
    sought = [*chosen.names, *parts, *logins_of(chosen.names)]
    found = yield from _values_with(snapshot, Mentions(sought, inflected=inflected))
    sources = [number for role, number in found if role in _SOURCES]
    families = [[document, *chunks] for document, chunks in rules.chunks_by_document().items()]
    families = [family for family in families if not set(sources).isdisjoint(family)]
    texts = yield ReadTexts(sorted({*sources, *(source for family in families for source in family)}))

    longer = [spellings.name(entity) for entity in chosen.longer]
    forgotten = Forgotten(
        names=chosen.names,
        capitalised=_capitalised(chosen.names, given, texts),
        longer_names=[*longer, *chosen.shared],
    )
    mentions = forgotten.mentions()
    holders = {e for e, values in found.items() if any(map(mentions, texts_in(list(values.values()))))}
    for name in chosen.in_text_only:
        if not any(map(Mentions([name]), texts_in(list(found.values())))):
            raise unknown_entity(name, spellings, entities)

    has_part = Mentions(parts)
    others = {
        entity: name
        for entity in entities
        if entity not in chosen.entities and has_part(name := spellings.name(entity))
    }
    variants = [entity for entity, name in others.items() if is_variant(name, chosen.names)]
    different = [*longer, *others.values()]
    different = [name for name in different if name not in {others[entity] for entity in variants}]
    hints = Mentions(sought, parts, different, inflected)
    own = yield from _sources_of_theirs_alone(rules, spellings, chosen, families)
    with_shared = Mentions(chosen.names, forgotten.capitalised, longer)
    sentences = {
        source: sentences_about(text, Signs(with_shared if source in own else mentions, hints))
        for source, text in texts.items()
    }
    for family in families:
        sentences |= with_fragments(sentences, family)
    sentences = {source: own for source, own in sentences.items() if own.named or own.doubtful}

    forgetting = _emptied(snapshot, sentences, documents)
    gone = forgetting.documents | forgetting.chunks
    gone |= {
        chunk for document in forgetting.documents for chunk in rules.chunks_by_document().get(document, ())
    }
    forgetting.elements, outdated, in_doubt = yield from dependants_of(
        rules, spellings, chosen.entities, sentences, gone, hints
    )
    for element in sorted(holders - forgetting.elements.keys()):
        if element[0] == "claim" and not is_protected(snapshot, element):
            forgetting.elements[element] = "It names the forgotten entity."
        elif any(
            map(
                mentions,
                texts_in([found[element].get(name) for name in snapshot.profile.prose_of(element[0])]),
            )
        ):
            outdated.add(element)
            in_doubt |= {element: in_doubt[element]._replace(keeps_text=False)} if element in in_doubt else {}
    trusted = {source: own.undoubted for source, own in sentences.items()}
    similar = sorted({*chosen.longer, *variants})
    return Erasure(forgotten, forgetting, sentences, trusted, outdated, in_doubt, holders, similar)


def _values_with(snapshot: GraphSnapshot, mentions: Mentions) -> Asking[dict[Element, Properties]]:
    """Of the elements that the audit examines, and of the sources outside the graph."""
    found: Subgraph = yield FindValues(mentions)
    examined = {node for node, is_examined in rows(snapshot.nodes, "examined") if is_examined}
    values = {snapshot.element(node.id): node.properties for node in found.nodes if node.id in examined}
    for relationship in found.relationships:
        if (
            relationship.id in snapshot.relationships.index
            and {relationship.start, relationship.end} <= examined
        ):
            values["fact" if relationship.id in snapshot.fact else "link", relationship.id] = (
                relationship.properties
            )
    for element, row in _outside_rows(snapshot):
        if having := {name: value for name, value in row.items() if any(map(mentions, texts_in(value)))}:
            values[element] = values.get(element, {}) | having
    return values


def _outside_rows(snapshot: GraphSnapshot) -> Iterator[tuple[Element, Properties]]:
    for role, spec in snapshot.profile.nodes.items():
        for file in spec.files if snapshot.outside else ():
            assert snapshot.outside
            stored = snapshot.outside.rows(file)
            for node, key in rows(snapshot.of_role(role), "key"):
                if is_outside(node) and key in stored:
                    yield (role, node), stored[key]


def _capitalised(names: Sequence[str], given: Sequence[str], texts: Mapping[int, str]) -> list[str]:
    """Will is not will. But what the user or all the texts write in lower case counts so."""
    single = [name for name in names if len(words_in(name)) == 1 and name.lower() not in given]
    return [name for name in single if any(map(Mentions([name], [name]), texts.values()))]


def _sources_of_theirs_alone(
    rules: Rules, spellings: Spellings, chosen: Chosen, families: list[list[int]]
) -> Asking[set[int]]:
    """A name that may be another's means the forgotten entity only in the sources that it alone cites."""
    if not chosen.shared:
        return set()
    is_shared, entities = Mentions(chosen.shared), rules.snapshot.of_role("entity").index.tolist()
    bearers = [("entity", entity) for entity in entities if any(map(is_shared, spellings.every(entity)))]
    cites = yield from rules.sources_of(bearers)
    own, others = (
        {
            source
            for element in bearers
            if (element[1] in chosen.entities) == goes
            for source in cites[element]
        }
        for goes in (True, False)
    )
    whole = (family for family in families if not own.isdisjoint(family) and others.isdisjoint(family))
    return (own - others).union(*whole)


def _emptied(
    snapshot: GraphSnapshot, sentences: Mapping[int, Sentences], documents: Forgetting
) -> Forgetting:
    """A source with no sentence left goes whole."""
    empty = {source for source, own in sentences.items() if not words_in(own.left)} - snapshot.protected
    of_documents = {source for source in empty if snapshot.roles[source] == "document"}
    return Forgetting(documents.documents | of_documents, documents.chunks | (empty - of_documents))
