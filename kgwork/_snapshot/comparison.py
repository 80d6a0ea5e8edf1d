"""How a graph and its companion differ: items without a vector, and rows without an item."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from msgspec import Struct

from kgwork._frameworks.companions.protocol import STAND_IN, Item, Lost, VectorPlace
from kgwork._provenance.contributions import merges_in
from kgwork._snapshot.columns import rows
from kgwork._snapshot.snapshot import Element, GraphSnapshot


class LostItem(NamedTuple):
    """What a companion still has of something that the graph lacks."""

    name: str
    rows: list[tuple[str, str]]  # each a table and a key
    lost: Lost
    sources: list[Element]  # those of its sources that exist
    is_last_copy: bool  # it has text, and nothing shows that it was meant to go


class Comparison(Struct):
    vectors: int = 0  # how many there should be
    rows: int = 0
    missing: dict[Element, VectorPlace] = {}
    stand_ins: dict[Element, VectorPlace] = {}
    lost: list[LostItem] = []
    places: dict[Element, VectorPlace] = {}


def compare(snapshot: GraphSnapshot) -> Comparison:
    """Nothing is compared while the framework is at work, since it writes its stores one by one."""
    beside = snapshot.beside
    if beside is None or snapshot.sign_of_work:
        return Comparison()
    companion, framework = beside.companion, beside.framework
    tables = companion.tables().intersection(framework.VECTOR_TABLES)
    scans = {table: beside.rows(table) for table in tables}
    stored: dict[tuple[str, Hashable], bool] = {
        (table, handle): bool(row.get(STAND_IN))
        for table, scan in scans.items()
        for key, row in scan.items()
        for handle in (key, framework.vector_handle(table, key, row))
    }
    items = dict(_items(snapshot))
    places = ((element, framework.vector_place(item)) for element, item in items.items())
    wanted = {element: place for element, place in places if place and place.table in tables}
    missing, stand_ins = {}, {}
    for element, place in wanted.items():
        is_stand_in = stored.get((place.table, place.handle), stored.get((place.table, place.key)))
        if is_stand_in is None and not (element[0] == "entity" and is_stub(snapshot, element[1])):
            missing[element] = place
        elif is_stand_in:
            stand_ins[element] = place
    lost = list(_lost_items(snapshot, framework.lost_rows(beside.rows, items.values())))
    return Comparison(len(wanted), sum(map(len, scans.values())), missing, stand_ins, lost, wanted)


def _items(snapshot: GraphSnapshot) -> Iterator[tuple[Element, Item]]:
    properties = snapshot.properties
    for node, labels in rows(snapshot.nodes[snapshot.nodes["examined"]], "labels"):
        yield snapshot.element(node), Item(labels, properties[node])
    for fact, name, start, end, values in rows(snapshot.facts, "type", "start", "end", "properties"):
        yield ("fact", fact), Item((name,), values, (properties[start], properties[end]))


def is_stub(snapshot: GraphSnapshot, node: int) -> bool:
    return snapshot.profile.nodes["entity"].is_stub(snapshot.properties[node])


def _lost_items(snapshot: GraphSnapshot, found: Iterable[tuple[str, str, Lost]]) -> Iterator[LostItem]:
    by_item: dict[Hashable, list[tuple[str, str, Lost]]] = defaultdict(list)
    for table, key, lost in found:
        by_item[lost.names or (table, key, None)].append((table, key, lost))
    if not by_item:
        return
    sources = {(role, key): node for node, role, key in rows(snapshot.nodes, "role", "key")}
    filled = {role for role, _ in sources}  # a store that is emptied or out of reach confirms no absence
    merged_away = {
        merge.name
        for _, values in rows(snapshot.of_role("entity"), "properties")
        for merge in merges_in(values)
    } - {key for role, key in sources if role == "entity"}
    for own in by_item.values():
        lost = max((lost for _, _, lost in own), key=lambda lost: (lost.item is not None, lost.has_text))
        cited = dict.fromkeys(source for _, _, other in own for source in other.sources)
        present = [(role, sources[role, key]) for role, key in cited if (role, key) in sources]
        all_gone = bool(cited) and all(
            role in filled and (role, key) not in sources and _is_an_id(snapshot, role, key)
            for role, key in cited
        )
        is_last_copy = lost.has_text and not all_gone and merged_away.isdisjoint(lost.names)
        name = " → ".join(lost.names) or own[0][1]
        yield LostItem(name, [(table, key) for table, key, _ in own], lost, present, is_last_copy)


def _is_an_id(snapshot: GraphSnapshot, role: str, key: str) -> bool:
    """Any other word, such as a placeholder, names a source that cannot be seen to be gone."""
    return any(re.fullmatch(rule.shape, key) for rule in snapshot.profile.references if rule.to == role)
