"""The tutorial's data: a graph of moons with every kind of damage."""

import json

from kgwork._graph.model import Node, Relationship, Subgraph

_DOCUMENTS = {
    "docid-1": ("jupiter.pdf", "Jupiter", "Io Europa Ganymede Callisto Amalthea Himalia Thebe Metis Elara"),
    "docid-2": (
        "saturn.pdf",
        "Saturn",
        "Titan Rhea Iapetus Dione Tethys Enceladus Mimas Hyperion Phoebe Janus",
    ),
    "docid-3": (
        "uranus.pdf",
        "Uranus",
        "Titania Oberon Umbriel Ariel Miranda Puck Portia Juliet Belinda Cressida Rosalind Desdemona Bianca",
    ),
    "docid-4": ("mars.pdf", "Mars", "Phobos Deimos"),
}
_TEXTS = {
    "docid-1": "Jupiter is the largest planet. In 1610 Galileo Galilei saw its four large moons: Io, "
    "Europa, Ganymede and Callisto. Io has active volcanoes, and Europa has an ocean under its ice. Metis, "
    "Amalthea and Thebe orbit close to the planet, and Himalia and Elara far from it.",
    "docid-2": "Titan is the largest moon of Saturn, and its air is mostly nitrogen. Mimas, Enceladus, "
    "Tethys, Dione, Rhea and Iapetus are mostly ice. Hyperion tumbles, Phoebe orbits backwards, and Janus "
    "shares its orbit with another moon. Atlas orbits near the A ring.",
    "docid-3": "The five large moons of Uranus are Miranda, Ariel, Umbriel, Titania and Oberon. Voyager 2 "
    "found smaller ones, among them Puck, Portia, Juliet, Belinda, Cressida, Rosalind, Desdemona and Bianca.",
    "docid-4": "Mars has two small moons. Phobos orbits it three times a day, and Deimos in thirty hours.",
}
_GONE = "doc://docid-9"  # a document that was deleted


def _attribute(*entries: tuple[str, str]) -> str:
    return json.dumps([{"value": value, "source_id": source} for value, source in entries])


def sample_graph() -> Subgraph:
    graph = Subgraph([], [])
    nodes: dict[str, Node] = {}

    def add(key: str, *labels: str, **properties: str) -> None:
        nodes[key] = Node(len(nodes), labels, {"id": key, **properties})
        graph.nodes.append(nodes[key])

    def entity(name: str, *entries: tuple[str, str]) -> None:
        add(name.lower(), "Entity", name=name, **{"[description]": _attribute(*entries)})

    def relate(start: str, name: str, end: str, **properties: float) -> None:
        graph.relationships.append(Relationship(0, name, nodes[start].id, nodes[end].id, dict(properties)))

    for document, (file, planet, moons) in _DOCUMENTS.items():
        add(document, "Document", name=file)
        add(f"{document}-c0", "Chapter", text=_TEXTS[document])
        entity(planet, ("A planet", f"doc://{document}"))
        relate(planet.lower(), "SOURCE", document)
        for moon in moons.split():
            entity(moon, (f"A moon of {planet}", f"doc://{document}"))
            relate(moon.lower(), "SOURCE", document)
            relate(moon.lower(), "ORBITS", planet.lower())

    # A moon that the model made up. Its references are intact, but its document never names it.
    entity("Themis", ("A moon of Saturn", "doc://docid-2"))
    relate("themis", "SOURCE", "docid-2")
    relate("themis", "ORBITS", "saturn")
    # A link that stops at a paragraph, and one whose document is gone.
    add("docid-2-c0-p3", "Paragraph", text="Pan orbits Saturn in the Encke Gap.")
    entity("Pan", ("Orbits in the Encke Gap", "doc://docid-2-c0-p3"))
    relate("pan", "SOURCE", "docid-2-c0-p3", confidence=0.9)
    relate("pan", "ORBITS", "saturn")
    add("docid-9-c1", "Chapter")
    relate("phoebe", "SOURCE", "docid-9-c1")
    # Live references without their links.
    entity("Atlas", ("Orbits near the A ring of kg://saturn.", "doc://docid-2?p=p-4"))
    relate("atlas", "ORBITS", "saturn")
    # Dead references: a token, a whole entry, and a URI in a text.
    nodes["io"].properties["[activity]"] = _attribute(("Has active volcanoes", f"doc://docid-1,{_GONE}"))
    nodes["europa"].properties["[ocean]"] = _attribute(
        ("Has an ocean under its ice", "doc://docid-1"), ("Resembles kg://enceladus", _GONE)
    )
    nodes["titan"].properties["[air]"] = _attribute((f"Mostly nitrogen ({_GONE}-c1)", "doc://docid-2"))
    # Entities that lost their only document, or never had one.
    entity("Neptune", ("A planet", _GONE))
    entity("Triton", ("A moon of Neptune", _GONE))
    relate("triton", "ORBITS", "neptune")
    relate("neptune", "RESEMBLES", "uranus")
    entity("Charon", ("A moon of Pluto", "https://example.org/pluto"))
    # What kgwork cannot confirm, and leaves alone.
    add("nereid", "Entity", name="Nereid", **{"[description]": "a moon of Neptune, but not JSON"})
    entity("Hale-Bopp", ("Brighter than kg://Halley's_Comet", "doc://docid-8"))
    add(
        "inno-1",
        "Entity",
        "Innovator",
        name="Galileo Galilei",
        **{"[work]": _attribute(("Saw four moons", _GONE))},
    )
    relate("inno-1", "DISCOVERED", "io")
    return graph
