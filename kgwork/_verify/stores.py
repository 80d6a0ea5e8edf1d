"""Read every property of a graph, and every row of the tables beside it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from kgwork._base.errors import KgworkError
from kgwork._base.progress import progress
from kgwork._frameworks.address import Address
from kgwork._frameworks.lightrag.rows import ROWS
from kgwork._graph.model import Node, Relationship
from kgwork._graph.store import Store
from kgwork._profiles.schema import NodeRole
from kgwork._snapshot.roles import first_key
from kgwork._verify.records import Place, Record, Setting, Survey, Unread
from kgwork._verify.sought import Reach
from kgwork._verify.values import content_of

_SOURCE_TABLES: dict[str, NodeRole] = {"lightrag_doc_full": "document", "lightrag_doc_chunks": "chunk"}
_PROMPT, _CHUNK = "original_prompt", "chunk_id"  # in LightRAG's cache
_LEAST_CHUNKS = 2


def graph_records(store: Store, reach: Reach, survey: Survey, title: str) -> Iterator[Record]:
    """A forget that was held to one tenant says nothing of the others."""
    nodes = survey.place(f"{title}: nodes", "node")
    relationships = survey.place(f"{title}: relationships", "relationship")
    keys: dict[int, str | None] = {}  # None for a node of another tenant
    fields: set[str] = set()
    early: list[Relationship] = []

    def of_relationship(edge: Relationship) -> Iterator[Record]:
        start, end = keys.get(edge.start, ""), keys.get(edge.end, "")
        if start is not None and end is not None:
            relationships.count += 1
            fields.add(edge.type)
            content = content_of(edge.properties, fields)
            yield Record(relationships, f"{start} - {end}", "element", *content, (start, end))

    info = store.info()
    with (
        store.read() as transaction,
        progress("Verifying", info.nodes + info.relationships, "elements") as bar,
    ):
        for page in transaction.scan(None, None):
            for node in page.nodes:
                role = _role_of(node, reach)
                if info.store != "folder" and _is_another_tenants(node, role, reach):
                    keys[node.id] = None
                    continue
                nodes.count += 1
                fields.update(node.labels)
                yield from _of_node(node, role, reach, nodes, keys, fields)
            for edge in page.relationships:
                if edge.start in keys and edge.end in keys:
                    yield from of_relationship(edge)
                else:
                    early.append(edge)
            bar.update(len(page.nodes) + len(page.relationships))
    for edge in early:
        yield from of_relationship(edge)
    yield Record(nodes, "a label, a type or a property's name", "log", list(fields), [])


def _of_node(
    node: Node, role: NodeRole | None, reach: Reach, place: Place, keys: dict[int, Any], fields: set[str]
) -> Iterator[Record]:
    spec = reach.roles[role] if role else None
    key = spec and (first_key(node.properties, spec.key) or first_key(node.properties, spec.name))
    name = spec and (first_key(node.properties, spec.name) or key)
    keys[node.id] = own = str(key[1]) if key else f"#{node.id}"
    where = f"{role or ':'.join(node.labels) or 'node'} {name[1] if name and role == 'entity' else own}"
    setting: Setting = role if role in ("document", "chunk") else "element"
    properties = node.properties
    if setting != "element" and ROWS in properties:  # what an import adds, the source does not say itself
        yield Record(place, where, "element", *content_of(properties[ROWS], fields), (own,))
        properties = {name: value for name, value in properties.items() if name != ROWS}
    yield Record(place, where, setting, *content_of(properties, fields), (own,), properties)


def _role_of(node: Node, reach: Reach) -> NodeRole | None:
    for role, spec in reach.roles.items():
        is_labelled = not spec.labels or any(label in node.labels for label in spec.labels)
        is_excluded = any(label in node.labels for label in spec.without)
        if is_labelled and not is_excluded and all(name in node.properties for name in spec.has):
            return role
    return None


def _is_another_tenants(node: Node, role: NodeRole | None, reach: Reach) -> bool:
    if reach.tenant is None:
        return False
    if reach.tenant_property:
        return str(node.properties.get(reach.tenant_property, reach.tenant)) != reach.tenant
    return role == "entity" and reach.tenant not in node.labels


def table_records(
    rows: Mapping[str, Any], place: Place, role: NodeRole | None, vectors: Mapping[str, Any] = {}
) -> Iterator[Record]:
    """With a role, each row is a source."""
    wording, fields = _wording(rows), set[str]()
    for key, row in rows.items():
        place.count += 1
        chunk = row.get(_CHUNK) if isinstance(row, dict) else None
        if wording and isinstance(row, dict) and isinstance(prompt := row.get(_PROMPT), str):
            row = row | {_PROMPT: "\n".join(line for line in prompt.split("\n") if line not in wording)}
        texts, own = content_of([key, row], fields)
        setting: Setting = role if role in ("document", "chunk") else "row"
        own += [vectors[key]] if key in vectors else []
        yield Record(place, f"row {key}", setting, texts, own, (chunk if isinstance(chunk, str) else key,))
    yield Record(place, "the wording of its prompts", "prompt", list(wording), [])
    yield Record(place, "the name of a field", "log", list(fields), [])


def _wording(rows: Mapping[str, Any]) -> set[str]:
    """The lines that the prompts for most chunks have. Their examples name people too."""
    lines = defaultdict[str, set[str]](set)
    for row in rows.values():
        if isinstance(row, dict) and isinstance(row.get(_PROMPT), str) and isinstance(row.get(_CHUNK), str):
            lines[row[_CHUNK]].update(row[_PROMPT].split("\n"))
    uses = Counter(line for own in lines.values() for line in own)
    return {line for line, count in uses.items() if count >= _LEAST_CHUNKS and count > len(lines) / 2}


def database_records(address: Address, survey: Survey) -> Iterator[Record]:
    """Every table of LightRAG's, also those of other models and those that no repair writes."""
    try:
        from kgwork._graph.postgres import Database

        database = Database(address.login(), str(address), "lightrag_")
    except (KgworkError, ImportError) as error:
        survey.unread.append(Unread(str(address), str(error)))
        return
    if not database.columns:
        survey.unread.append(Unread(str(address), "It has none of LightRAG's tables."))
    try:
        for table in database.columns:
            try:
                rows = database.whole_rows(table, address.workspace)
            except KgworkError as error:
                survey.unread.append(Unread(f"PostgreSQL: {table}", str(error)))
                continue
            place = survey.place(f"PostgreSQL: {table}", "row")
            yield from table_records(rows, place, _SOURCE_TABLES.get(table))
    finally:
        database.close()
    why = "PostgreSQL keeps old rows until it vacuums, and in its log and backups. No query returns them."
    survey.unread.append(Unread("PostgreSQL's own files", why, is_fault=False))
