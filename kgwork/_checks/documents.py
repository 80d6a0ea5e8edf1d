"""Checks on sources that are stored twice. They only report: which one to forget is a person's choice."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence

from kgwork._base.errors import listing
from kgwork._checks.check import Examined, check
from kgwork._graph.store import whole_pages
from kgwork._graph.values import digest
from kgwork._rules.colliding_chunks import colliding_chunks
from kgwork._rules.forget_names import handle, names_of
from kgwork._rules.protocol import Rules
from kgwork._snapshot.columns import ids
from kgwork._snapshot.findings import Checked, Row
from kgwork._snapshot.requests import Asking
from kgwork._snapshot.roles import first_key
from kgwork._snapshot.snapshot import GraphSnapshot
from kgwork._snapshot.source_values import read_dates, read_texts

_DOCUMENTS_AT_ONCE = 100  # each may hold a book
_NAMED = 4  # of a group, which may have thousands


@check(
    "Repeated documents",
    "Documents with the same text as another; or chunks, where they have no document.",
    among="documents",
)
def repeated_documents(graph: Examined) -> Checked:
    snapshot, chunks = graph.snapshot, graph.rules.chunks_by_document()
    loose = ids(snapshot.of_role("chunk")).difference(*chunks.values())
    texts = graph.ask(_digests(graph.rules, sorted(ids(snapshot.of_role("document")) | loose)))
    groups = _groups(((snapshot.tenants[source], text), source) for source, text in texts.items())
    return Checked(len(texts), _rows(graph, groups, "the same text as"))


@check(
    "Documents that share a name",
    "Documents with one name and different text, such as two versions of a file. Answers draw on both.",
    among="documents",
)
def document_versions(graph: Examined) -> Checked:
    snapshot = graph.snapshot
    documents = snapshot.of_role("document").index.tolist()
    names = {document: name for document in documents if (name := _file_name(snapshot, document))}
    namesakes = _groups(((snapshot.tenants[document], name), document) for document, name in names.items())
    texts = graph.ask(_digests(graph.rules, [document for group in namesakes for document in group]))
    with_text = ([document for document in group if document in texts] for group in namesakes)
    groups = [group for group in with_text if len({texts[document] for document in group}) > 1]
    return Checked(len(names), _rows(graph, groups, "the same name as"))


@check(
    "Repeated chunk ids",
    "Chunks that have no key, and share their id. What came from one may be linked to the others too.",
    among="chunks",
)
def repeated_chunk_ids(graph: Examined) -> Checked:
    snapshot = graph.snapshot
    groups = [group for group in colliding_chunks(snapshot) if snapshot.keys[group[0]] is None]
    owners = defaultdict(list)
    for document, chunks in graph.rules.chunks_by_document().items() if groups else ():
        for chunk in chunks:
            owners[chunk].append(snapshot.names[document])
    found = []
    for group in groups:
        where = listing(sorted(name for chunk in group for name in owners[chunk])) or "no document"
        found.append(snapshot.row(group[0], f"{len(group):,} chunks have this id, in {where}."))
    return Checked(len(snapshot.of_role("chunk")), found)


def _digests(rules: Rules, sources: Sequence[int]) -> Asking[dict[int, tuple[str, ...]]]:
    """For those that have a text: of their own, or else of each of their chunks'. No text is kept."""
    snapshot, chunks = rules.snapshot, rules.chunks_by_document()

    def read(some: Sequence[int]) -> Asking[dict[int, str]]:
        texts = yield from read_texts(snapshot, some)
        words = ((source, text.strip()) for source, text in texts.items() if isinstance(text, str))
        return {source: digest(text) for source, text in words if text}

    found: dict[int, str] = {}
    documents = [source for source in sources if snapshot.roles[source] == "document"]
    for first in range(0, len(documents), _DOCUMENTS_AT_ONCE):
        found |= yield from read(documents[first : first + _DOCUMENTS_AT_ONCE])
    parts = {source: {source} if source in found else chunks.get(source, {source}) for source in sources}
    for page in whole_pages(sorted(set[int]().union(*parts.values()).difference(documents))):
        found |= yield from read(page)
    whole = {source: sorted(found[part] for part in own if part in found) for source, own in parts.items()}
    return {source: tuple(digests) for source, digests in whole.items() if digests}


def _file_name(snapshot: GraphSnapshot, document: int) -> str | None:
    """Its path if it has one, since files in two folders may well have one name or title."""
    spec = snapshot.profile.nodes["document"]
    names = sorted(spec.name or spec.key, key=lambda name: "path" not in name.lower())
    name = first_key(snapshot.properties[document], names)
    return None if name is None or name[1] in spec.unnamed else str(name[1])


def _groups(keyed: Iterable[tuple[Hashable, int]]) -> list[list[int]]:
    groups = defaultdict(list)
    for key, source in keyed:
        groups[key].append(source)
    return [group for group in groups.values() if len(group) > 1]


def _rows(graph: Examined, groups: list[list[int]], relation: str) -> list[Row]:
    """A row for each, the oldest of a group first, with the key that `--forget` takes."""
    snapshot, chunks = graph.snapshot, graph.rules.chunks_by_document()
    dates = graph.ask(read_dates(snapshot, [source for group in groups for source in group]))
    found: list[Row] = []
    for group in groups:
        group.sort(key=lambda source: (dates.get(source, ""), handle(snapshot, source)))
        names = {source: _shown(snapshot, source, chunks.get(source, ())) for source in group}
        for source in group:
            others = [other for other in group[:_NAMED] if other != source][: _NAMED - 1]
            listed = "; ".join(_described(snapshot, other, names, dates, source) for other in others)
            more = f"; and {rest:,} more" if (rest := len(group) - 1 - len(others)) else ""
            detail = f"{_described(snapshot, source, names, dates, source)} has {relation} {listed}{more}."
            found.append((names[source], detail, snapshot.element(source)))
    return found


def _described(
    snapshot: GraphSnapshot, source: int, names: Mapping[int, str], dates: Mapping[int, str], subject: int
) -> str:
    key, name = handle(snapshot, source), names[source]
    about = ", ".join(filter(None, [name * (name not in (key, names[subject])), dates.get(source)]))
    return f"{key} ({about})" if about else key


def _shown(snapshot: GraphSnapshot, source: int, chunks: Iterable[int]) -> str:
    """Where only chunks record a file's name, by that."""
    spec, is_chunk = snapshot.profile.nodes.get("document"), snapshot.roles[source] == "chunk"
    if spec and spec.name and not is_chunk:
        return snapshot.names[source]
    recording = min(chunks, default=source)
    properties, known = snapshot.properties[recording], names_of(snapshot, recording)
    recorded = (properties.get(name) for rule in snapshot.profile.file_names for name in rule.properties)
    return next((name for name in recorded if type(name) is str and name in known), snapshot.names[source])
