"""Reference URIs taken by their spelling alone. These four names are public."""

import re

EMBEDDED_REFERENCE_URI_RE = re.compile(r'\b(?:doc|kg|inno)://[^\s<>"\')]+')

_URI = re.compile(r"(doc|kg|inno)://(\S.*)")
_FRAGMENT = re.compile(r"(.+)-c[0-9]+(-p[0-9]+)?", re.DOTALL)
_PARAGRAPH = re.compile("-p[0-9]+$")
BARE_DOCUMENT = re.compile(r"docid-[0-9]\S*")


def parse_reference_uri(uri: str) -> tuple[str, str] | None:
    """The label and id that a `doc://`, `kg://` or `inno://` URI names, without its qualifier.

    >>> parse_reference_uri("doc://docid-106-c0-p2")
    ('Paragraph', 'docid-106-c0-p2')
    >>> parse_reference_uri("kg://ada/name")
    ('Entity', 'ada')
    >>> parse_reference_uri("https://example.org") is None
    True
    """
    match = _URI.fullmatch(uri.strip()) if isinstance(uri, str) else None
    if not match:
        return None
    scheme, rest = match.groups()
    node_id = rest.partition("?p=" if scheme == "doc" else "/")[0]
    if not node_id:
        return None
    if scheme != "doc":
        return "Entity", node_id
    fragment = _FRAGMENT.fullmatch(node_id)
    return "Document" if not fragment else "Paragraph" if fragment[2] else "Chapter", node_id


def build_reference_uri(node_label: str, node_id: str, qualifier: str | None = None) -> str | None:
    """The URI of a node, or None if its label has no scheme.

    >>> build_reference_uri("Document", "docid-42", "p-3")
    'doc://docid-42?p=p-3'
    >>> build_reference_uri("Entity", "ada", "name")
    'kg://ada/name'
    """
    if not node_id:
        return None
    if node_label in ("Document", "Chapter", "Paragraph"):
        return f"doc://{node_id}?p={qualifier}" if qualifier else f"doc://{node_id}"
    if scheme := {"Entity": "kg", "Innovator": "inno"}.get(node_label):
        return f"{scheme}://{node_id}/{qualifier}" if qualifier else f"{scheme}://{node_id}"
    return None


def resolve_source_reference(fragment_id_or_uri: str) -> tuple[str, str] | None:
    """The Document or Entity behind a URI or a bare fragment id.

    >>> resolve_source_reference("docid-19-c7-p3")
    ('Document', 'docid-19')
    >>> resolve_source_reference("inno://inno-42")
    ('Entity', 'inno-42')
    """
    text = fragment_id_or_uri.strip() if isinstance(fragment_id_or_uri, str) else ""
    parsed = parse_reference_uri(f"doc://{text}" if BARE_DOCUMENT.fullmatch(text) else text)
    if parsed is None or parsed[0] == "Entity":
        return parsed
    return "Document", root_document_id(parsed[1])


def chapter_id(fragment_id: str) -> str:
    """`ID-cN` for `ID-cN-pN`. Any other id stays."""
    return _PARAGRAPH.sub("", fragment_id)


def root_document_id(fragment_id: str) -> str:
    """`ID` for `ID-cN` and `ID-cN-pN`. Any other id is its own root."""
    fragment = _FRAGMENT.fullmatch(fragment_id)
    return fragment[1] if fragment else fragment_id
