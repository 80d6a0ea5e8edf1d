"""What a reader calls the ids that a run mentions. A stored plan or finding keeps the ids themselves."""

import re
from collections import defaultdict
from collections.abc import Container

import msgspec

from kgwork._rules.forget_names import names_of
from kgwork._rules.protocol import Rules
from kgwork._snapshot.snapshot import GraphSnapshot, rows

# Whatever ASCII character is not part of a word parts two words.
_WORDS = bytes(byte if byte > 127 or chr(byte).isalnum() or byte == ord("-") else 32 for byte in range(256))
_PIECE = re.compile(rb"(?s).{1,1000000}[^ ]*")


def names_for_ids(rules: Rules, stored: object, nodes: Container[int]) -> dict[str, str]:
    """For each id of a document, a chunk or a cited entity that is somewhere in `stored`, its name.

    A chunk among `nodes` whose name others have too, such as "Chunk 0", is listed as `#` and its number.
    """
    snapshot, text = rules.snapshot, msgspec.json.encode(stored)
    words = _words_in(text)

    def mentioned(role: str) -> list[tuple[str, int]]:
        every = rows(snapshot.of_role(role), "key", "name")
        ids = ((own, node) for node, *both in every for own in dict.fromkeys(both) if own)
        return [(own, node) for own, node in ids if words.issuperset(own.encode().translate(_WORDS).split())]

    called: dict[str, set[str]] = defaultdict(set)
    if b"kg://" in text or b"inno://" in text:
        for own, entity in mentioned("entity"):
            if own != snapshot.names[entity]:
                called[f"kg://{own}"].add(snapshot.names[entity])
    for own, document in mentioned("document"):
        if name := _document_name(snapshot, document):
            called[own].add(name)
    if chunks := mentioned("chunk"):
        documents = {chunk: document for document, own in rules.chunks_by_document().items() for chunk in own}
        passages = {}
        for own, chunk in chunks:
            if chunk in documents:
                document = documents[chunk]
                file = _document_name(snapshot, document) or snapshot.keys[document]
            else:
                file = max(sorted(names_of(snapshot, chunk) - _unnamed(snapshot)), key=len, default="")
            passages[chunk] = f"a passage of {file}" if file else snapshot.names[chunk]
            called[own].add(passages[chunk])
        called |= {
            f"#{chunk}": {passages[chunk]} for own, chunk in chunks if len(called[own]) > 1 and chunk in nodes
        }
    return {own: name for own, (name, *others) in called.items() if not others and name != own}


def _words_in(text: bytes) -> set[bytes]:
    """A piece at a time, since a list of them all would take ten times the memory of the text."""
    words: set[bytes] = set()
    for piece in _PIECE.finditer(text.translate(_WORDS)):
        words.update(piece[0].split())
    return words


def _document_name(snapshot: GraphSnapshot, document: int) -> str:
    name = snapshot.names[document]
    return "" if name in _unnamed(snapshot) else name


def _unnamed(snapshot: GraphSnapshot) -> set[str]:
    return {name for spec in snapshot.profile.nodes.values() for name in spec.unnamed}
