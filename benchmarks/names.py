"""Precision and recall of the names that an ingest finds in a labelled set, beside spaCy's small model.

A file is in the format of Universal NER, or in that of CoNLL 2003 with the label last on each line.
"""

import argparse
import contextlib
import re
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import kgwork
from devtools.neo4j_server import CACHE
from kgwork._graph.connect import open_store
from kgwork._provenance.contributions import ENTITY, OWNER

_NEW_DOCUMENT = re.compile(r"^(?:# newdoc|-DOCSTART-).*\n", re.MULTILINE)


class Labelled(NamedTuple):
    text: str  # a sentence to a paragraph
    names: set[str]


def read_labelled(path: Path) -> list[Labelled]:
    documents = []
    for part in filter(str.strip, _NEW_DOCUMENT.split(path.read_text(encoding="utf-8"))):
        sentences, names = [], set[str]()
        for block in part.strip().split("\n\n"):
            given = re.search(r"^# text = (.*)", block, re.MULTILINE)
            rows = [line for line in block.split("\n") if line and not (given and line.startswith("# "))]
            fields = [row.split("\t")[1:3] if given else row.split() for row in rows]
            sentences.append(given[1] if given else _as_written([field[0] for field in fields]))
            names.update(map(comparable, _names_in([(field[0], field[-1]) for field in fields])))
        documents.append(Labelled("\n\n".join(sentences), names))
    return documents


def _as_written(tokens: Sequence[str]) -> str:
    text = re.sub(r'" (.*?) "', r'"\1"', " ".join(tokens))
    return re.sub(r" (?=[.,;:!?%)\]]|'s\b|n't\b|' )|(?<=[(\[$]) ", "", text)


def _names_in(tokens: Sequence[tuple[str, str]]) -> Iterator[str]:
    words: list[str] = []
    kind = ""
    for token, label in (*tokens, ("", "O")):
        if words and (label.startswith("B-") or label[2:] != kind):
            yield " ".join(words)
            words = []
        if kind := label[2:]:
            words.append(token)


def comparable(name: str) -> str:
    """Without what depends on how a set splits its tokens, or on whether it labels an article."""
    return re.sub(r"^the | ?['\u2019]s$|\W", "", name.casefold())


def found_by(extractor: str, documents: Sequence[Labelled]) -> list[set[str]]:
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):  # away from any kgwork.toml
        Path("set").mkdir()
        for number, document in enumerate(documents):
            Path(f"set/{number}.txt").write_text(document.text, encoding="utf-8")
        done = kgwork.ingest("set", "graph.db", extractor=extractor, match=False, report=False)
        assert not done["set_aside"], done["set_aside"]
        with open_store("graph.db") as store, store.read() as transaction:
            entities = transaction.nodes(transaction.labelled(ENTITY))
    found: dict[str, set[str]] = {f"set:{number}.txt": set() for number in range(len(documents))}
    for entity in entities:
        found[entity.properties[OWNER]].add(comparable(entity.properties["name"]))
    return list(found.values())


def scores(documents: Sequence[Labelled], found: Sequence[set[str]]) -> str:
    right = sum(len(document.names & names) for document, names in zip(documents, found, strict=True))
    labelled, given = sum(len(document.names) for document in documents), sum(map(len, found))
    return (
        f"{given:,} names, precision {right / max(given, 1):.3f}, recall {right / labelled:.3f}, "
        f"F1 {2 * right / (given + labelled):.3f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--no-spacy", action="store_true")
    options = parser.parse_args()
    sys.path += [str(found.parent) for found in CACHE.glob("spacy/**/en_core_web_sm-*.dist-info")]
    for path in options.files:
        documents = read_labelled(path)
        print(f"{path.name}: {len(documents)} documents, {sum(len(one.names) for one in documents):,} names")
        for extractor in ["names"] if options.no_spacy else ["names", "ner"]:
            print(f"  {extractor}: {scores(documents, found_by(extractor, documents))}", flush=True)


if __name__ == "__main__":
    main()
