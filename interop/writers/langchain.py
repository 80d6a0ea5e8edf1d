"""LangChain's Neo4jGraph.add_graph_documents. It offers no way to delete."""

from langchain_core.documents import Document
from langchain_neo4j import Neo4jGraph
from langchain_neo4j.graphs.graph_document import GraphDocument, Node, Relationship

from interop import corpus
from interop.writers.serving import connection, serve


def node(name):
    return Node(id=name, type=corpus.type_of(name))


def ingest(document, base_label):
    extracted = [
        GraphDocument(
            nodes=[node(name) for name in chunk.entities],
            relationships=[
                Relationship(source=node(start), type=predicate, target=node(end))
                for start, predicate, end in chunk.facts
            ],
            source=Document(chunk.text, metadata={"source": f"texts/{document}"}),
        )
        for chunk in corpus.DOCUMENTS[document]
    ]
    graph = Neo4jGraph(*connection(), refresh_schema=False, driver_config={"telemetry_disabled": True})
    graph.add_graph_documents(extracted, include_source=True, baseEntityLabel=base_label)
    graph.close()


def search(queries, base_label):
    """As its Cypher chain does it, which knows only the labels and types of the schema that it has read."""
    graph = Neo4jGraph(*connection(), driver_config={"telemetry_disabled": True})
    schema, found = graph.get_structured_schema, []
    known = {"labels": list(schema["node_props"]), "types": [own["type"] for own in schema["relationships"]]}
    entities = (
        "MATCH (n {id: $id}) UNWIND labels(n) AS l WITH * WHERE l IN $labels RETURN n.id, l, n.description"
    )
    facts = """MATCH (a)-[r]->(b) WHERE $id IN [a.id, b.id] AND type(r) IN $types AND NOT a:Document
        RETURN a.id, b.id, type(r)"""
    for query in queries:
        results = (graph.query(cypher, known | {"id": query}) for cypher in (entities, facts))
        found.append([[list(row.values()) for row in rows] for rows in results])
    graph.close()
    return found


serve(ingest, search)
