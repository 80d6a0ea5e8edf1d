"""What the canvas is sent: nodes and edges with their places and colours, a legend, and a caption."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from kgwork._api.network import Network
from kgwork._base.deferred import nx
from kgwork._base.text import one_line
from kgwork._report.words import brief, shortened

Place = tuple[float, float]  # from -1 to 1, across and down

_COLOURS = (
    *("#4c8be0", "#f08c2e", "#3fae6b", "#d9568f", "#9a72d6"),
    *("#2bb3c0", "#d4b106", "#a9714b", "#e0524a", "#8aa832"),
)
_PLAIN, _OTHER = "#a9b0b8", "#6b7280"
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))


class Node(NamedTuple):
    id: str
    name: str
    about: str  # shown with the name, on pointing at it
    size: float  # in pixels
    types: Mapping[str, float]  # their shares of its circle; "" stands for none
    findings: Mapping[str, float]
    place: Place | None = None
    near: str | None = None  # without a place, the browser finds room beside this node
    style: str = ""


class Edge(NamedTuple):
    id: str
    source: str
    target: str
    name: str
    about: str
    type: str = ""
    finding: str = ""
    width: float = 1.5
    style: str = ""


def scene(
    key: int, network: Network, nodes: Sequence[Node], edges: Sequence[Edge], caption: str
) -> dict[str, Any]:
    """While the key stays the same, what is drawn already keeps its place."""
    types = _colours((name for node in nodes for name in node.types), network.usual_types)
    found = [*(name for node in nodes for name in node.findings), *(edge.finding for edge in edges)]
    findings = _colours(found, network.checks)
    kinds = Counter(edge.type for edge in edges if edge.type)
    spare = [colour for colour in _COLOURS if colour not in types.values()] if len(kinds) > 1 else []
    lines = dict(zip((name for name, _ in kinds.most_common()), spare, strict=False))
    return {
        "key": key,
        "caption": caption,
        "nodes": [
            _texts(node)
            | {"colours": {"type": _pie(node.types, types), "finding": _pie(node.findings, findings)}}
            for node in nodes
        ],
        "edges": [
            _texts(edge)
            | {"type": _short(edge.type, 24)}
            | {"colours": {"type": lines.get(edge.type, _PLAIN), "finding": findings[edge.finding]}}
            for edge in edges
        ],
        "legend": {
            "type": _legend(types, "No type", "Other types") + _legend(lines, "", "", "stroke"),
            "finding": _legend(findings, "No finding", "Other findings"),
        },
    }


def ring(count: int) -> list[Place]:
    angles = (2 * math.pi * (step + 0.25 * (count > 2)) / count for step in range(count))
    reach = min(1.0, 0.55 + count / 25)
    return [(reach * math.cos(angle), reach * math.sin(angle)) for angle in angles]


def disc(count: int) -> list[Place]:
    """Evenly spread, as a sunflower's seeds are, so that each has room for its name."""
    polar = ((math.sqrt((step + 0.5) / max(count, 8)), step * _GOLDEN_ANGLE) for step in range(count))
    return [(far * math.cos(angle), far * math.sin(angle)) for far, angle in polar]


def grid(count: int) -> list[Place]:
    """Up to 23 places in staggered rows, which leave room for a long title. The middle fills first."""
    places = [(x / 4, y / 2) for y in range(-2, 3) for x in range(-4, 5) if (x + y) % 2 == 0]
    return sorted(places, key=lambda place: math.hypot(*place))[:count] if count > 7 else disc(count)


def arranged(nodes: Sequence[int], links: Iterable[tuple[int, int]], places: list[Place]) -> dict[int, Place]:
    """Gives each node one of the places, so that linked nodes are close."""
    from scipy.optimize import linear_sum_assignment  # slow to import

    if not nodes:
        return {}
    graph: nx.Graph[int] = nx.empty_graph(nodes)
    graph.add_edges_from(links)
    pulled = nx.spring_layout(graph, seed=0)
    wanted = np.array([pulled[node] for node in nodes])
    _, chosen = linear_sum_assignment(((wanted[:, None] - np.array(places)) ** 2).sum(axis=2))
    return {node: places[number] for node, number in zip(nodes, chosen, strict=True)}


def _short(text: str, limit: int) -> str:
    return shortened(one_line(brief(text)), limit)


def _texts(part: Node | Edge) -> dict[str, Any]:
    fields = {name: value for name, value in part._asdict().items() if not isinstance(value, Mapping)}
    return fields | {"name": _short(part.name, 120), "about": _short(part.about, 240)}


def _colours(drawn: Iterable[str], usual: Sequence[str]) -> dict[str, str]:
    """The first of the usual names have one colour in every picture. Others take what is left."""
    uses, fixed = Counter(drawn), dict(zip(usual, _COLOURS, strict=False))
    colours = {name: colour for name, colour in fixed.items() if name in uses}
    spare = (colour for colour in reversed(_COLOURS) if colour not in colours.values())
    for name, _ in uses.most_common():
        if name and name not in colours:
            colours[name] = next(spare, _OTHER)
    return colours | ({"": _PLAIN} if "" in uses else {})


def _pie(shares: Mapping[str, float], colours: Mapping[str, str]) -> list[tuple[str, float]]:
    slices, total = dict[str, float](), sum(shares.values())
    for name in sorted(shares, key=lambda name: (not name, -shares[name])):
        slices[colours[name]] = slices.get(colours[name], 0) + 100 * shares[name] / total
    return list(slices.items())


def _legend(colours: Mapping[str, str], none: str, other: str, shape: str = "dot") -> list[list[str]]:
    names = {colour: other if colour == _OTHER else name or none for name, colour in colours.items()}
    return [[_short(name, 40), colour, shape] for colour, name in names.items()]
