"""GraphML through networkx, with a refusal wherever networkx would lose something without a word."""

import io
import re
import warnings
from pathlib import Path
from typing import Any, TypeAlias
from xml.parsers import expat

from kgwork._base.deferred import nx
from kgwork._base.errors import KgworkError

GraphmlGraph: TypeAlias = "nx.Graph[str]"

_CHILDREN = {
    "": {"graphml"},
    "graphml": {"key", "graph"},
    "key": {"default"},
    "graph": {"node", "edge", "data"},
    "node": {"data"},
    "edge": {"data"},
}
_NEEDED = {"node": {"id"}, "edge": {"source", "target"}, "data": {"key"}}
_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def read_graphml(path: Path) -> GraphmlGraph:
    content = path.read_bytes()
    try:
        _check_structure(content)
        with warnings.catch_warnings(action="ignore"):  # of a key without a type, which is a string
            network: GraphmlGraph = nx.read_graphml(io.BytesIO(content))
    except (expat.ExpatError, SyntaxError, nx.NetworkXError, ValueError, LookupError, TypeError) as error:
        cause = f"{error} is unknown" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise KgworkError(f"{path} cannot be read as GraphML: {cause}. Correct it, or restore it.") from error
    return network


def _check_structure(content: bytes) -> None:
    parser = expat.ParserCreate(namespace_separator=" ")
    open_tags = [""]
    seen: set[tuple[str, str]] = set()
    keys: set[str] = set()  # of the data of the node or edge that is open

    def mistake(text: str) -> ValueError:
        return ValueError(f"line {parser.CurrentLineNumber} has {text}")

    def doctype(*_: object) -> None:
        # Entities can only be declared there, so none is ever expanded or fetched.
        raise mistake("a DOCTYPE, which kgwork does not read")

    def start(name: str, attributes: dict[str, str]) -> None:
        tag = name.rpartition(" ")[2]
        if tag not in _CHILDREN.get(open_tags[-1], ()):
            raise mistake(f"an unexpected <{tag}>")
        if absent := _NEEDED.get(tag, set()) - attributes.keys():
            raise mistake(f"<{tag}> without {min(absent)}")
        if tag in ("graph", "node"):
            identity = tag, attributes["id"] if tag == "node" else ""
            if identity in seen:
                raise mistake(f"a second {tag} {identity[1]}".rstrip())
            seen.add(identity)
        if tag != "data":
            keys.clear()
        elif open_tags[-1] != "graph":
            if attributes["key"] in keys:
                raise mistake(f"a second value for the key {attributes['key']}")
            keys.add(attributes["key"])
        open_tags.append(tag)

    parser.StartDoctypeDeclHandler = doctype
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: open_tags.pop()
    parser.Parse(content, True)


def graphml_bytes(network: GraphmlGraph) -> bytes:
    for name, data in network.nodes(data=True):
        _require_writable(f"The entity {name!r}", data | {"its name": name})
    for start, end, data in network.edges(data=True):
        _require_writable(f"The fact between {start!r} and {end!r}", data)
    buffer = io.BytesIO()
    nx.write_graphml_xml(network, buffer)
    # A bare carriage return would be read back as a line feed.
    return buffer.getvalue().replace(b"\r", b"&#13;")


def _require_writable(subject: str, data: dict[str, Any]) -> None:
    for name, value in data.items():
        if not isinstance(value, str | int | float):
            problem = "a value other than text, a number or a boolean"
        elif found := _NOT_XML.search(f"{name}{value}"):
            problem = f"the character U+{ord(found[0]):04X}"
        else:
            continue
        raise KgworkError(
            f"{subject} has {problem} in {name}, which GraphML cannot hold. Correct it, or use --format apoc."
        )
