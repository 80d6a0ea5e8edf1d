"""What the graph holds of a source, and of the entities that its next version names. All of it is locked."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from kgwork._base.errors import KgworkError
from kgwork._base.text import fold_name
from kgwork._commit.input.version import Version
from kgwork._graph.model import Lookup, Node, Relationship
from kgwork._graph.store import Transaction
from kgwork._graph.values import Properties
from kgwork._profiles.schema import Selector
from kgwork._provenance.checksums import CHECKSUMS
from kgwork._provenance.contributions import (
    CHUNK,
    DOCUMENT,
    ENTITY,
    FORMER_LINK,
    LINK,
    OWNER,
    REMOVED_FROM,
    TEMPLATE,
    contribution_in,
    owner_of,
    sources_shown,
)

LOOKUPS = (
    *(Lookup(label, "id") for label in (DOCUMENT, CHUNK, TEMPLATE, ENTITY)),
    *(Lookup(label, OWNER) for label in (CHUNK, TEMPLATE, ENTITY)),
    Lookup(ENTITY, "external_id"),
    Lookup(None, OWNER, relationships=True),  # Neo4j has no index across types, and goes by the ends
)


class SourceRefusedError(KgworkError):
    """Something in the graph is in the way of this source, and of no other."""


@dataclass
class Previous:
    document: Node | None
    parts: dict[str, dict[str, Node]]  # chunks and templates, by label and key
    entities: dict[int, Node]
    node_of: dict[str, int]  # for an entity's id, the node that has it, or that it was merged into
    links: list[Relationship] = field(default_factory=list)
    facts: list[Relationship] = field(default_factory=list)

    def nodes(self) -> list[Node]:
        parts = [node for by_key in self.parts.values() for node in by_key.values()]
        return [*filter(None, [self.document]), *parts, *self.entities.values()]


def read_previous(transaction: Transaction, version: Version, protect: Sequence[Selector]) -> Previous:
    source = version.source
    document = by_key(transaction, DOCUMENT, [source]).get(source)
    parts = {
        label: _parts(transaction, label, source, [row["id"] for row in rows])
        for label, rows in [(CHUNK, version.chunks), (TEMPLATE, version.templates)]
    }
    _require_own_chunks(version, parts[CHUNK])
    named = by_key(transaction, ENTITY, [claim.id for claim in version.claims])
    named = _merged_away(transaction, version, named, protect) | named
    entities = {node.id: node for node in named.values()}
    previous = Previous(document, parts, entities, {key: node.id for key, node in named.items()})

    links = transaction.relationships_at([document.id]) if document else []
    links = [
        link
        for link in links
        if link.type in (LINK, FORMER_LINK) and link.start != link.end == (document and document.id)
    ]
    # Its document or a link may have been deleted by hand, and the rest left behind.
    led = {node for _, node in transaction.find(Lookup(ENTITY, OWNER), [source])}
    for node in transaction.nodes({*led, *(link.start for link in links)} - entities.keys()):
        entities[node.id] = node
    for link in links:
        if (given := contribution_in(link.properties)) and given.entity not in version.apart:
            previous.node_of[given.entity] = link.start
        # A bare one is what a `link` repair put in its place.
        is_restored = not link.properties and source in sources_shown(entities[link.start].properties)
        if given or is_restored or CHECKSUMS in link.properties:
            previous.links.append(link)
    own = {link.start for link in previous.links}
    own |= {node for node in led & entities.keys() if _is_committed(entities[node])}
    previous.entities = {n: entities[n] for n in sorted({*own, *previous.node_of.values()})}
    if document or own or any(parts.values()):
        for owner in source, REMOVED_FROM + source:
            facts = transaction.relationships_from(previous.entities, having=(OWNER, owner))
            previous.facts += [fact for fact in facts if owner_of(fact.properties) == source]
    return previous


def by_key(transaction: Transaction, label: str, keys: Collection[str]) -> dict[str, Node]:
    found: dict[str, Node] = {}
    for node in transaction.nodes({node for _, node in transaction.find(Lookup(label, "id"), keys)}):
        key = node.properties.get("id", "")  # read again, under the lock
        if label in node.labels and found.setdefault(key, node) is not node:
            raise SourceRefusedError(
                f"Several {label} nodes have the id {key}. Remove or rename all but one."
            )
    return found


def _merged_away(
    transaction: Transaction, version: Version, present: Collection[str], protect: Sequence[Selector]
) -> dict[str, Node]:
    """For claims with no node of their own: the one that a person named, or that has their external id."""
    absent = [claim for claim in version.claims if claim.id not in present and claim.id not in version.apart]
    confirmed = by_key(transaction, ENTITY, set(version.resolved.values())) if version.resolved else {}
    found = {
        claim.id: confirmed[key] for claim in absent if (key := version.resolved.get(claim.id)) in confirmed
    }
    external = {_external(claim.values): claim.id for claim in absent if "external_id" in claim.values}
    holders = (
        transaction.find(Lookup(ENTITY, "external_id"), {key for _, key in external}) if external else []
    )
    nodes = transaction.nodes({node for _, node in holders})
    for node in sorted(joinable(transaction, nodes, protect), key=lambda node: node.id, reverse=True):
        if _external(node.properties) in external:
            found[external[_external(node.properties)]] = node
    return found


def joinable(transaction: Transaction, entities: Sequence[Node], protect: Sequence[Selector]) -> list[Node]:
    """Not one that is protected. Nor one with no source, which would go when its first source does."""
    free = [
        node
        for node in entities
        if not any(selector.matches(node.labels, node.properties) for selector in protect)
    ]
    foreign = [node.id for node in free if OWNER not in node.properties]
    linked = {link.start for link in transaction.relationships_from(foreign, LINK)}
    return [node for node in free if OWNER in node.properties or node.id in linked]


def _external(values: Properties) -> tuple[str, str]:
    return fold_name(str(values.get("type", ""))), str(values.get("external_id"))


def _parts(transaction: Transaction, label: str, source: str, keys: Collection[str]) -> dict[str, Node]:
    parts = by_key(transaction, label, keys)
    ids = {node for _, node in transaction.find(Lookup(label, OWNER), [source, REMOVED_FROM + source])}
    for node in transaction.nodes(ids - {node.id for node in parts.values()}):
        if owner_of(node.properties) == source:
            parts[node.properties["id"]] = node
    return parts


def _require_own_chunks(version: Version, stored: dict[str, Node]) -> None:
    """A chunk that another writer stored beforehand is promoted, if it is the same text."""
    for index, chunk in enumerate(version.chunks):
        found = stored.get(chunk["id"])
        if (
            found
            and not owner_of(found.properties)
            and found.properties.get("text") not in (None, chunk["text"])
        ):
            raise SourceRefusedError(
                f"`chunks[{index}]`: another writer's chunk has the id {chunk['id']}, and another text. "
                "Give this source another id, or forget that document first."
            )


def _is_committed(entity: Node) -> bool:
    return entity.properties.get(OWNER) in sources_shown(entity.properties)
