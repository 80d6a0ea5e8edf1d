"""The GraphML of a working folder as a graph of its own. The folder's other files are its companion."""

import json
from collections.abc import Iterator
from pathlib import Path

from kgwork._base.deferred import nx
from kgwork._base.errors import KgworkError
from kgwork._frameworks.companions.protocol import POSITION
from kgwork._frameworks.lightrag import files, rows
from kgwork._frameworks.lightrag.graphml import GraphmlGraph, graphml_bytes
from kgwork._frameworks.lightrag.transfer.importing import graphml_properties, read_network
from kgwork._graph.model import Node, Relationship, Subgraph
from kgwork._graph.values import Properties, to_native

HEADER = "__Graphml__"  # a node for what belongs to the file as a whole
_OWN_ID = "__entity_id__"  # where the file's `entity_id` is not the node's id: that, or false for none


def read_graph(folder: Path) -> Subgraph:
    network, path = read_network(folder), folder / files.GRAPH
    numbers = {name: number for number, name in enumerate(network)}
    graph = Subgraph([], [])
    for name, data in network.nodes(data=True):
        properties = graphml_properties(data, name, path) | {"entity_id": name, POSITION: numbers[name]}
        properties |= {} if data.get("entity_id") == name else {_OWN_ID: data.get("entity_id", False)}
        graph.nodes.append(Node(numbers[name], (rows.ENTITY,), properties))
    for position, (start, end, data) in enumerate(network.edges(data=True)):
        properties = graphml_properties(data, f"{start} - {end}", path) | {POSITION: position}
        graph.relationships.append(Relationship(0, rows.FACT, numbers[start], numbers[end], properties))
    header = {"directed": network.is_directed(), "data": json.dumps(network.graph)}
    graph.nodes.append(Node(len(numbers), (HEADER,), header))
    return graph


def graph_files(graph: Subgraph, folder: Path) -> Iterator[tuple[str, bytes]]:
    (header,) = (node.properties for node in graph.nodes if HEADER in node.labels)
    network: GraphmlGraph = nx.DiGraph() if header["directed"] else nx.Graph()
    network.graph.update(json.loads(header["data"]))
    entities = {node.id: node.properties for node in graph.nodes if HEADER not in node.labels}
    for properties in entities.values():
        data = _data(properties) | {"entity_id": properties.get(_OWN_ID, properties["entity_id"])}
        if data["entity_id"] is False:
            del data["entity_id"]
        network.add_nodes_from([(properties["entity_id"], data)])
    network.add_edges_from(
        (entities[fact.start]["entity_id"], entities[fact.end]["entity_id"], _data(fact.properties))
        for fact in graph.relationships
    )
    if (len(network), network.number_of_edges()) != (len(entities), len(graph.relationships)):
        raise KgworkError(
            f"{folder} would have two entities of one name, or two facts between the same entities, "
            "which LightRAG cannot hold. Audit it again."
        )
    yield files.GRAPH, graphml_bytes(network)


def _data(properties: Properties) -> Properties:
    return {name: to_native(value) for name, value in properties.items() if not rows.is_hidden(name)}
