"""The files that `kgwork ingest` read the forgotten sources from. They may lie anywhere."""

import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from kgwork._frameworks.companions.forgotten import Forgotten
from kgwork._graph.model import Lookup
from kgwork._graph.store import Store
from kgwork._graph.values import Properties
from kgwork._provenance.contributions import CHUNK, DOCUMENT, owner_of
from kgwork._verify.folders import file_records
from kgwork._verify.receipt import Masker
from kgwork._verify.records import Record, Survey
from kgwork._verify.sought import Sought
from kgwork._verify.words import Hasher


def inputs_of(store: Store, forgotten: Forgotten, sought: Sought) -> list[list[str | int]]:
    """Before the apply, which takes their paths out of the graph. Each is as `Sought.inputs` has it."""
    with store.read() as transaction:

        def properties(label: str, keys: set[str]) -> list[Properties]:
            found = transaction.find(Lookup(label, "id"), keys)
            return [node.properties for node in transaction.nodes([node for _, node in found])]

        keys = {source.key for source in forgotten.sources}
        documents = properties(DOCUMENT, keys | {*filter(None, map(owner_of, properties(CHUNK, keys)))})
    paths = set()
    for document in documents:
        corpus, path = document.get("corpus_location"), document.get("path")
        if isinstance(corpus, str) and isinstance(path, str) and "://" not in path:
            paths.add(Path(os.path.dirname(corpus) if os.path.isfile(corpus) else corpus, path))
    mask, hashed = cache(Masker(sought)), Hasher(sought.salt).of_text
    return [
        [*(part if mask(part) == part else hashed(part) for part in path.parent.parts), hashed(path.name)]
        for path in sorted(paths)
    ]


def input_records(sought: Sought, survey: Survey) -> Iterator[Record]:
    """Of those that are still there."""
    hasher = Hasher(sought.salt)

    @cache
    def names_in(folder: Path) -> dict[str | int, str]:
        try:
            return {hasher.of_text(name): name for name in os.listdir(folder)}
        except OSError:
            return {}

    for parts in sought.inputs:
        path = Path()
        for part in parts:
            if not (name := part if isinstance(part, str) else names_in(path).get(part)):
                break
            path /= name
        else:
            place = survey.place(f"{path.parent}/", "file", "input")
            yield from file_records(path, path.name, "stray", place, survey)
