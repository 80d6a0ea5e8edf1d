"""The ways of using the frameworks that are tested."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Setup:
    name: str
    framework: str  # also the name of its profile
    entity_label: str | None  # without one, an entity is whatever has no text
    name_property: str
    options: dict = field(default_factory=dict)  # for its writer
    # Each of these queries takes a document's `$name`.
    match_document: str | None = None
    match_chunks: str | None = None
    has_own_delete: bool = True
    adds_facts_by_hand: bool = False
    facts_have_sources: bool = True
    stores_lone_entities: bool = True  # those that are in no fact
    keeps_documents_outside: bool = False  # where kgwork reads them, but cannot remove them


def _langchain(name, base_label):
    return Setup(
        name,
        "langchain",
        "__Entity__" if base_label else None,
        "id",
        {"base_label": base_label},
        match_chunks="MATCH (n:Document {source: 'texts/' + $name})",
        has_own_delete=False,
        facts_have_sources=False,
    )


def _llamaindex(name, implicit_paths):
    return Setup(
        name,
        "llamaindex",
        "__Entity__",
        "name",
        {"implicit_paths": implicit_paths},
        match_document="MATCH (:Chunk {file_name: $name})-[:SOURCE]->(n)" if implicit_paths else None,
        match_chunks="MATCH (n:Chunk {file_name: $name})",
        stores_lone_entities=False,
    )


SETUPS = [
    Setup(
        "neo4j-graphrag",
        "neo4j-graphrag",
        "__Entity__",
        "name",
        match_document="MATCH (n:Document {path: 'texts/' + $name})",
        match_chunks="MATCH (n:Chunk)-[:FROM_DOCUMENT]->(:Document {path: 'texts/' + $name})",
        has_own_delete=False,
        facts_have_sources=False,
    ),
    _langchain("langchain-base-label", True),
    _langchain("langchain-no-base-label", False),
    _llamaindex("llamaindex-implicit-paths", True),
    _llamaindex("llamaindex-no-implicit-paths", False),
    Setup(
        "lightrag-folder",
        "lightrag",
        None,
        "entity_id",
        {"storage": "NetworkXStorage"},
        adds_facts_by_hand=True,
    ),
    Setup(
        "lightrag-neo4j",
        "lightrag",
        None,
        "entity_id",
        {"storage": "Neo4JStorage"},
        adds_facts_by_hand=True,
        keeps_documents_outside=True,
    ),
    Setup(
        "graphiti",
        "graphiti",
        "Entity",
        "name",
        match_document="MATCH (n:Episodic {name: $name})",
        adds_facts_by_hand=True,
    ),
]
