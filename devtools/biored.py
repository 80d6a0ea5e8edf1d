"""BioRED's abstracts as extraction results: python -m devtools.biored Dev.PubTator > biored.jsonl

The mentions, concept ids and relations are NCBI's labels (Luo et al. 2022). BioRED ties a relation to an
abstract and not to a sentence, so one is cited only where a sentence mentions both ends.
"""

import json
import re
import sys
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_SENTENCE_END = re.compile(r"(?<=[.?!]) (?=[A-Z])")


def extraction_results(pubtator: Path) -> Iterator[dict[str, Any]]:
    for block in pubtator.read_text(encoding="utf-8").strip().split("\n\n"):
        title, abstract, *labels = block.split("\n")
        key, _, title = title.split("|", 2)
        yield _result(key, title, abstract.split("|", 2)[2], [line.split("\t") for line in labels])


def _result(key: str, title: str, abstract: str, labels: list[list[str]]) -> dict[str, Any]:
    text = f"{title} {abstract}"
    starts = sorted({0, len(title) + 1, *(found.end() for found in _SENTENCE_END.finditer(text))})
    entities, relationships = [], []
    place_of: dict[str, int] = {}
    sentences_of = defaultdict(set)
    for _, start, _, name, kind, concepts in (label for label in labels if label[1].isdigit()):
        number = bisect_right(starts, int(start))
        for concept in concepts.split(","):
            place_of.setdefault(concept, len(entities))
            sentences_of[concept].add(number)
            external = {} if concept == "-" else {"external_id": concept}
            entities.append(
                {"name": name, "type": kind, "chunk_index": 0, "sent_ref": f"S{number}", **external}
            )
    for _, kind, start, end, novelty in (label for label in labels if not label[1].isdigit()):
        both = sentences_of[start] & sentences_of[end]
        fact = {"source": place_of[start], "target": place_of[end], "type": kind, "chunk_index": 0}
        fact |= {"properties": {"novel": novelty == "Novel"}, "sent_ref": f"S{min(both)}" if both else None}
        relationships.append(fact)
    sentences = [
        text[first:last].strip() for first, last in zip(starts, [*starts[1:], len(text)], strict=True)
    ]
    return {
        "source": {"id": f"pmid-{key}", "name": title, "type": "abstract"},
        "chunks": [{"text": text, "sentences": sentences}],
        "entities": entities,
        "relationships": relationships,
        "suggested_templates": [{"name": kind} for kind in sorted({entity["type"] for entity in entities})],
    }


if __name__ == "__main__":
    for result in extraction_results(Path(sys.argv[1])):
        print(json.dumps(result))
