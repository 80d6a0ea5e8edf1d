"""What was forgotten, told without the forget's run: by what a folder has and its imported graph has lost."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from kgwork._base.mentions import Mentions
from kgwork._base.sentences import sentences_in
from kgwork._frameworks.companions.forgotten import Forgotten, ForgottenSource, Names
from kgwork._frameworks.graphrag.tables import LABELS
from kgwork._frameworks.lightrag import rows
from kgwork._frameworks.lightrag.transfer.carried_text import text_in
from kgwork._graph.model import Subgraph
from kgwork._graph.values import Properties

_ROLES = {
    rows.CHUNK: "chunk",
    rows.DOCUMENT: "document",
    LABELS["text_units"]: "chunk",
    LABELS["documents"]: "document",
}
_ENTITIES = {rows.ENTITY, LABELS["entities"]}
_PROSE = "description", "summary", "full_content", "findings", "rating_explanation", "source_text"


class _Content(NamedTuple):
    sources: dict[tuple[str, str], Properties]  # by role and key
    items: dict[Names, list[Properties]]  # entities and facts
    prose: set[str]


def forgotten_since(before: Subgraph, after: Subgraph, *, has_entities: bool) -> Forgotten:
    """What other repairs have removed counts too, since nothing tells it apart."""
    old, new = _content(before), _content(after)
    touched = sorted(
        names for names, own in old.items.items() if _stated(own) != _stated(new.items.get(names, []))
    )
    stated = defaultdict(list)
    for names in touched:
        for chunk in {chunk for item in old.items[names] for chunk in _cited(item)}:
            stated[chunk].append(names)
    sources = []
    for (role, key), values in old.sources.items():
        text, left = _text(values), _text(new.sources[role, key]) if (role, key) in new.sources else None
        lost = (
            [] if left in (None, text) else [s.strip() for s in sentences_in(text) if s.strip() not in left]
        )
        files = [values[name] for name in ("file_path", "title") if isinstance(values.get(name), str)]
        if left is None or lost:
            sources.append(ForgottenSource(role, key, text, lost, files=files, stated=stated[key]))
    forgotten = Forgotten(sources, touched=touched, old_texts=sorted(old.prose - new.prose))
    if has_entities:
        gone = [names[0] for names in touched if len(names) == 1 and names not in new.items]
        staying = [names[0] for names in new.items if len(names) == 1]
        forgotten.longer_names = list(filter(Mentions(gone), staying))
        left = "\n".join(map(_text, new.sources.values()))
        forgotten.names = [name for name in gone if not Mentions([name], (), forgotten.longer_names)(left)]
    return forgotten


def has_any(graph: Subgraph, forgotten: Forgotten) -> bool:
    """Whether the graph has one of these sources or entities, as it does after an undo."""
    content, mentions = _content(graph), forgotten.mentions()
    return any(mentions(names[0]) for names in content.items if len(names) == 1) or any(
        source.goes or mentions(_text(content.sources[source.role, source.key]))
        for source in forgotten.sources
        if (source.role, source.key) in content.sources
    )


def _content(graph: Subgraph) -> _Content:
    content, names = _Content({}, defaultdict(list), set()), {}
    for node in graph.nodes:
        content.prose.update(_prose(values := node.properties))
        if role := next((_ROLES[label] for label in node.labels if label in _ROLES), None):
            content.sources[role, str(values.get("id"))] = values
        elif not _ENTITIES.isdisjoint(node.labels):
            names[node.id] = str(values.get("entity_id", values.get("title", values.get("name"))))
            content.items[names[node.id],].append(values)
    for fact in graph.relationships:
        content.prose.update(_prose(fact.properties))
        if fact.start in names and fact.end in names:
            content.items[tuple(sorted((names[fact.start], names[fact.end])))].append(fact.properties)
    return content._replace(items=dict(content.items))


def _stated(items: list[Properties]) -> list[tuple[list[str], list[str]]]:
    return sorted((list(_prose(item)), sorted(_cited(item))) for item in items)


def _prose(values: Properties) -> Iterator[str]:
    return (text for name in _PROSE if isinstance(text := values.get(name), str) and text.strip())


def _cited(item: Properties) -> list[str]:
    listed = item.get("text_unit_ids") or item.get(rows.CHUNK_IDS)
    return list(map(str, listed)) if listed else str(item.get("source_id", "")).split(rows.SEPARATOR)


def _text(source: Properties) -> str:
    own = (source.get(name) for name in ("text", "content", "raw_content"))
    return next((text for text in own if isinstance(text, str)), None) or text_in(source) or ""
