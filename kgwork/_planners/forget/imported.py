"""A graph that was imported from a folder carries copies of its text, which must follow a forget."""

from collections import defaultdict
from collections.abc import Collection
from functools import partial
from pathlib import Path

from kgwork._base.errors import counted
from kgwork._frameworks.companions.forgotten import Forgotten, Names
from kgwork._frameworks.companions.protocol import POSITION, Item
from kgwork._frameworks.connect import Beside
from kgwork._frameworks.lightrag import rows
from kgwork._frameworks.lightrag.transfer.carried_text import cleaned, following, renamed, without_names
from kgwork._frameworks.lightrag.transfer.unowned_rows import carried_in, name_of, repeating
from kgwork._frameworks.origin import (
    ENTITY_LEVEL,
    OF_ENTITY,
    ORIGIN,
    Forget,
    forget_properties,
    forgets_in,
    origin_among,
)
from kgwork._frameworks.origin import FORGET as RECORD
from kgwork._graph.changes import CreateNode, UpdateNode, UpdateRelationship
from kgwork._graph.model import Node, Subgraph, edited
from kgwork._graph.values import Properties
from kgwork._plan.draft import Draft
from kgwork._plan.kinds import FORGET
from kgwork._planners.forget.edits import Edits, edited_element, is_protected, read_properties
from kgwork._planners.forget.entity.steps import cleaned_values
from kgwork._planners.forget.entity.tracing import Erasure
from kgwork._snapshot.requests import Asking, ReadElements
from kgwork._snapshot.snapshot import Element, GraphSnapshot


def record_forget(draft: Draft, started: str, run: Path) -> None:
    """The record comes and goes with the forget, so an export can tell what the folder must follow."""
    if draft.forgotten and _by_label(draft.snapshot)[ORIGIN]:
        forget = Forget(started, str(run.resolve().parent), bool(draft.forgotten.names))
        change = CreateNode(draft.new_node(started, RECORD, "id"), (RECORD,), forget_properties(forget))
        reason = (
            "The graph gets a record of this forget, which holds no text. By it, the next export cleans "
            "the folder's caches and copies and renews its vectors. Until then, the folder has the text."
        )
        draft.add(FORGET, None, reason, [change], subject="The imported folder")


def imported_stores(snapshot: GraphSnapshot) -> Asking[Beside | None]:
    """The folder that the graph came from has the cached extractions, from which text is best rebuilt."""
    labelled = _by_label(snapshot)
    if not (origin := origin_among(snapshot.properties[node] for node in labelled[ORIGIN])):
        return None
    from kgwork._frameworks.forget_export.not_imported import stores_in_step  # pyarrow is slow to import

    records: Subgraph = yield ReadElements(labelled[RECORD])
    return stores_in_step(origin, forgets_in(records.nodes))


def follow_in_rows(draft: Draft, erasure: Erasure) -> Asking[None]:
    """For LightRAG. It comes after every other step that edits something."""
    if (labelled := _by_label(draft.snapshot))[rows.STORES]:
        yield from _follow_edits(draft)
        yield from _clean_rows(Edits(draft), erasure, labelled)
        yield from _follow_new_names(Edits(draft), labelled[rows.DOCUMENT])


def _by_label(snapshot: GraphSnapshot) -> dict[str, list[int]]:
    found = defaultdict(list)
    for node, labels in snapshot.labels.items():
        for label in labels:
            found[label].append(node)
    return found


def _follow_edits(draft: Draft) -> Asking[None]:
    """Each step that edits an element edits its rows too."""
    snapshot = draft.snapshot
    steps = [
        (step, change, element)
        for step in draft.repairs
        for change in (step.changes if step.kind == FORGET else ())
        if isinstance(change, UpdateNode | UpdateRelationship)
        if (element := edited_element(snapshot, change))
    ]
    current = yield from read_properties({element for *_, element in steps}, None)
    last_step: dict[Element, int] = {}
    for step, change, element in steps:
        if rows.ROWS not in (before := current.get(element, {})):
            continue
        after = edited(before, change.after)
        carried = following(rows.carried_by(before), *(_item(snapshot, element, p) for p in (before, after)))
        if carried != rows.carried_by(before):
            change.before[rows.ROWS] = before[rows.ROWS]
            change.after[rows.ROWS] = after[rows.ROWS] = rows.packed(carried)
            step.needs = sorted({*step.needs, last_step.get(element, step.id)} - {step.id})
            last_step[element] = step.id
        current[element] = after


def _follow_new_names(edits: Edits, documents: list[int]) -> Asking[None]:
    """An entity's name is in its own rows, in those of its facts, and in its documents' lists."""
    draft, facts = edits.draft, edits.draft.snapshot.facts
    if not draft.renamed:
        return
    at_them = facts.index[facts["start"].isin(draft.renamed) | facts["end"].isin(draft.renamed)].tolist()
    holders = [*map(draft.snapshot.element, [*draft.renamed, *documents]), *(("fact", n) for n in at_them)]
    for element, stored in (yield from read_properties(edits.editable(holders), [rows.ROWS])).items():
        before = edits.current(element, stored)
        carried = renamed(rows.carried_by(before), dict(draft.renamed.values()))
        if carried != rows.carried_by(before):
            reason = "The rows that it carries for the folder have a name that is forgotten."
            edits.add(element, reason, before, {rows.ROWS: rows.packed(carried)})


def _item(snapshot: GraphSnapshot, element: Element, properties: Properties) -> Item:
    if element[0] != "fact":
        return Item(snapshot.labels[element[1]], properties)
    fact = snapshot.fact[element[1]]
    return Item((fact.type,), properties, (snapshot.properties[fact.start], snapshot.properties[fact.end]))


def _clean_rows(edits: Edits, erasure: Erasure, labelled: dict[str, list[int]]) -> Asking[None]:
    """What no property has: a document's text, its lists of names, and the rows of items that are lost."""
    draft, snapshot, forgotten = edits.draft, edits.draft.snapshot, erasure.forgotten
    nodes = [*labelled[rows.DOCUMENT], *labelled[rows.KEPT_ROW], *labelled[rows.STORES]]
    named = {element for element in erasure.holders if element[0] != "link"}
    stored = yield from read_properties(
        {*map(snapshot.element, [*nodes, *draft.forgotten_chunks]), *named}, None
    )
    if unwanted := _unowned_to_remove(draft, stored, forgotten):  # each of their sources has a copy
        stored |= yield from read_properties(list(map(snapshot.element, labelled[rows.CHUNK])), None)
    gone, mentions = _names_that_go(snapshot, draft.removed(FORGET)), forgotten.mentions()
    for element in sorted(stored.keys() - draft.removed(FORGET)):
        if rows.ROWS not in stored[element] or is_protected(snapshot, element):
            continue
        before = {rows.ROWS: edits.current(element, stored[element])[rows.ROWS]}
        kept = [row for row in rows.carried_by(before) if (row.file, row.position) not in unwanted]
        kept = without_names(kept, lambda names: names in gone or any(map(mentions, names)))
        own = None if element[0] == "fact" else erasure.sentences.get(element[1])
        if sentences := own.named if own else []:
            reason = f"It has {counted(len(sentences), 'sentence')} with the name of the forgotten entity."
        else:
            reason = "The rows that it carries for the folder have something that is forgotten."
        if sentences or element in named:
            kept = cleaned(
                kept, partial(cleaned_values, snapshot, element[0], sentences=sentences, mentions=mentions)
            )
        if not kept and element[0] == "node" and rows.KEPT_ROW in snapshot.labels[element[1]]:
            _delete(draft, [element[1]], reason)
        elif kept != rows.carried_by(before):
            edits.add(element, reason, before, {rows.ROWS: rows.packed(kept)})


def _unowned_to_remove(
    draft: Draft, stored: dict[Element, Properties], forgotten: Forgotten
) -> set[tuple[str, int]]:
    snapshot = draft.snapshot
    nodes = [Node(n, snapshot.labels[n], values) for (role, n), values in stored.items() if role != "fact"]
    chunks = {str(snapshot.keys[node]): node for node in _by_label(snapshot)[rows.CHUNK]}
    going, mixed = repeating(carried_in(Subgraph(nodes, [])), forgotten, chunks)
    why = (
        "It is lost from the graph, and its rows also rest on other documents. Restore it in the folder, and "
        "import that again."
    )
    for row in mixed:
        chunk = next(chunks[key] for key in rows.sources_of(row) if key in chunks)
        draft.note("forget_leftovers", snapshot.element(chunk), why, subject=name_of(row))
    return {(row.file, row.position) for row in going}


def _names_that_go(snapshot: GraphSnapshot, removed: Collection[Element]) -> set[Names]:
    facts = (snapshot.fact[number] for role, number in removed if role == "fact" and number in snapshot.fact)
    ends = [*((fact.start, fact.end) for fact in facts), *([n] for role, n in removed if role == "entity")]
    return {tuple(sorted(str(snapshot.keys[end]) for end in own)) for own in ends}


def follow_in_levels(edits: Edits) -> Asking[None]:
    """Before version 2, GraphRAG repeats an entity's row for each level of communities."""
    draft, snapshot, removed = edits.draft, edits.draft.snapshot, edits.draft.removed(FORGET)
    if not (levels := _by_label(snapshot)[ENTITY_LEVEL]):
        return
    touched = [element for element in {*removed, *draft.about.values()} if element[0] == "entity"]
    stored = yield from read_properties(touched, [POSITION, "description", "type"])
    by_position = {own[POSITION]: element for element, own in stored.items() if POSITION in own}
    found: Subgraph = yield ReadElements(levels)
    of_entities = [(node, by_position.get(node.properties.get(OF_ENTITY))) for node in found.nodes]
    reason = "It is a copy of an entity's row, in the table `nodes`."
    _delete(draft, [node.id for node, entity in of_entities if entity in removed], reason)
    for node, entity in of_entities:
        if entity and entity not in removed:
            old, new = stored[entity], edits.current(entity, stored[entity])
            after = {
                name: new.get(name) for name in old if name in node.properties and old[name] != new.get(name)
            }
            edits.add(snapshot.element(node.id), reason, node.properties, after)


def _delete(draft: Draft, nodes: list[int], reason: str) -> None:
    draft.prepare_deletions(set(nodes))
    for node in nodes:
        draft.delete(FORGET, node, reason)
