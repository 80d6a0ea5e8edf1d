"""What a reader calls the ids that a run mentions. A stored plan or finding keeps the ids themselves."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import msgspec

from kgwork._base.arrays import PAGE, pages
from kgwork._plan.packing import in_pages
from kgwork._plan.repair import Plan
from kgwork._rules.forget_names import names_of
from kgwork._rules.protocol import Rules
from kgwork._snapshot.columns import rows
from kgwork._snapshot.findings import Found, Rows
from kgwork._snapshot.snapshot import GraphSnapshot

# Whatever ASCII character is not part of a word parts two words.
_WORDS = bytes(byte if byte > 127 or chr(byte).isalnum() or byte == ord("-") else 32 for byte in range(256))


def names_for_ids(rules: Rules, plan: Plan, found: Found) -> dict[str, str]:
    """For each id of a document, a chunk or a cited entity that is in the plan or the findings, its name.

    A chunk that either is about, and whose name others have too, such as "Chunk 0", is listed as `#` and its
    number.
    """
    snapshot = rules.snapshot
    words, cites_entities = _words_among(_ids(snapshot, "document", "chunk"), _texts(plan, found))
    if cites_entities:
        words |= _words_among(_ids(snapshot, "entity"), _texts(plan, found))[0]
    nodes = {element[1] for _, own in found if not isinstance(own, Rows) for *_, element in own if element}

    def mentioned(role: str) -> list[tuple[str, int]]:
        return [(own, node) for own, node in _ids(snapshot, role) if words.issuperset(_words_of(own))]

    called: dict[str, set[str]] = defaultdict(set)
    if cites_entities:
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
            f"#{chunk}": {passages[chunk]}
            for own, chunk in chunks
            if len(called[own]) > 1 and (chunk in nodes or chunk in plan.nodes)
        }
    return {own: name for own, (name, *others) in called.items() if not others and name != own}


def _ids(snapshot: GraphSnapshot, *roles: str) -> Iterator[tuple[str, int]]:
    every = chain.from_iterable(rows(snapshot.of_role(role), "key", "name") for role in roles)
    return ((own, node) for node, *both in every for own in dict.fromkeys(both) if own)


def _words_of(text: str) -> list[bytes]:
    return text.encode().translate(_WORDS).split()


def _texts(plan: Plan, found: Found) -> Iterator[bytes]:
    """All that a reader is shown, in pieces."""
    encode, names = msgspec.json.encode, (node.name for node in plan.nodes.values())
    yield from in_pages(plan.repairs)
    yield from map(encode, iter(lambda: list(islice(names, PAGE)), []))
    for _, items in found:
        if isinstance(items, Rows):
            yield from map(encode, items.texts())
        else:
            yield from (encode(items[page]) for page in pages(len(items), 2_000))


def _words_among(ids: Iterable[tuple[str, int]], texts: Iterable[bytes]) -> tuple[set[bytes], bool]:
    """The words of these ids that are in the texts, and whether those refer to an entity."""
    sought = {word for own, _ in ids for word in _words_of(own)}
    unseen, cites_entities = set(sought), False
    for text in texts:
        unseen.difference_update(text.translate(_WORDS).split())
        cites_entities = cites_entities or b"kg://" in text or b"inno://" in text
    return sought - unseen, cites_entities


def _document_name(snapshot: GraphSnapshot, document: int) -> str:
    name = snapshot.names[document]
    return "" if name in _unnamed(snapshot) else name


def _unnamed(snapshot: GraphSnapshot) -> set[str]:
    return {name for spec in snapshot.profile.nodes.values() for name in spec.unnamed}
