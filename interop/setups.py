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
    on_neo4j: bool = True
    in_place: bool = True  # or else it is imported and exported
    ingests: bool = True  # one document at a time, or else it indexes a folder
    searches: bool = False  # its writer has the rewording model, and answers questions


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


def _lightrag(name, **fields):
    storage = "Neo4JStorage" if fields["on_neo4j"] else "NetworkXStorage"
    fields |= {"adds_facts_by_hand": True, "searches": True}
    return Setup(name, "lightrag", None, "entity_id", {"storage": storage}, **fields)


def _graphrag(name, **fields):
    return Setup(name, "graphrag", None, "title", on_neo4j=False, ingests=False, searches=True, **fields)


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
    _lightrag("lightrag-folder", on_neo4j=False),
    _lightrag("lightrag-imported", on_neo4j=False, in_place=False),
    _lightrag("lightrag-neo4j", on_neo4j=True),
    _lightrag("lightrag-postgres", on_neo4j=True),
    Setup(
        "graphiti",
        "graphiti",
        "Entity",
        "name",
        match_document="MATCH (n:Episodic {name: $name})",
        adds_facts_by_hand=True,
        searches=True,
    ),
    _graphrag("graphrag-folder"),
    _graphrag("graphrag-imported", in_place=False),
]
