"""What a disabled source hides from exploration. An audit sees all of it."""

import dataclasses
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from kgwork._graph.model import Relationship, edited
from kgwork._graph.values import Properties
from kgwork._provenance.contributions import OWNER, is_disabled, without_sources
from kgwork._provenance.uris import root_document_id
from kgwork._snapshot.columns import relationships_of, rows
from kgwork._snapshot.snapshot import GraphSnapshot


class Hidden(NamedTuple):
    documents: frozenset[int]
    nodes: frozenset[int]
    facts: frozenset[int]
    shared: Mapping[int, list[Relationship]]  # the links of each entity that an enabled source has too

    def shown(self, node: int, properties: Properties) -> Properties:
        """Without the values that only disabled sources gave."""
        if node not in self.shared:
            return properties
        return edited(properties, without_sources(properties, self.shared[node], self.documents))

    def renamed(self, snapshot: GraphSnapshot) -> GraphSnapshot:
        if not self.shared:
            return snapshot
        nodes = snapshot.nodes.copy()
        nodes.loc[list(self.shared), "name"] = [
            str(self.shown(node, snapshot.properties[node]).get("name", snapshot.names[node]))
            for node in self.shared
        ]
        return dataclasses.replace(snapshot, nodes=nodes)


NOTHING = Hidden(frozenset(), frozenset(), frozenset(), {})


def unquotable(snapshot: GraphSnapshot, hidden: Hidden) -> set[int]:
    """No run may hold the text of a disabled source, or another tenant's, whose purge would miss it."""
    return {*hidden.nodes, *(node for role, node in snapshot.unexamined if role != "fact")}


def hidden_in(snapshot: GraphSnapshot) -> Hidden:
    documents = rows(snapshot.of_role("document"), "key", "properties")
    disabled = {node: key for node, key, values in documents if is_disabled(values)}
    if not disabled or not snapshot.profile.is_own_schema:
        return NOTHING
    keys, frame = set(disabled.values()), snapshot.relationships
    nodes = set(disabled)
    for role in ("chunk", "template"):
        parts = rows(snapshot.of_role(role), "key", "properties")
        nodes.update(
            n for n, key, values in parts if str(values.get(OWNER) or root_document_id(key or "")) in keys
        )

    frame = frame[frame["type"] == snapshot.profile.links[0].type]
    links = defaultdict(list)
    for link in relationships_of(frame[frame["start"].isin(frame.loc[frame["end"].isin(nodes), "start"])]):
        links[link.start].append(link)
    alone = {entity for entity, own in links.items() if all(link.end in nodes for link in own)}
    nodes |= alone
    facts = (
        fact
        for fact, start, end, values in rows(snapshot.facts, "start", "end", "properties")
        if start in nodes or end in nodes or str(values.get(OWNER)) in keys
    )
    shared = {entity: own for entity, own in links.items() if entity not in alone}
    return Hidden(frozenset(disabled), frozenset(nodes), frozenset(facts), shared)
