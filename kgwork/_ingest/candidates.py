"""The names in a document, and which known names each may be."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct, structs

from kgwork._identity.records import Matching, Record
from kgwork._identity.remembered import Verdict, decided_pairs, name_key
from kgwork._identity.resolver import find_matches
from kgwork._ingest.document import Document, Structure
from kgwork._ingest.domain import Domain
from kgwork._ingest.structure import INTRODUCTION

_MOST_CANDIDATES = 5  # of one mention
_WORD = re.compile(r"[^\W_]+(?:[-'\u2019/&][^\W_]+)*[+#]*")
_POSSESSIVE = re.compile("['\u2019]s$")


class Candidate(Struct):
    mention: str
    type: str
    id: str
    name: str
    score: float
    band: str  # confident or review
    reasons: list[str]


class Known(NamedTuple):
    ids: list[str]
    records: list[Record]


def candidates_in(
    document: Document,
    structure: Structure,
    domain: Domain,
    origins: frozenset[str],
    known: Known,
    settings: Matching,
    verdicts: Sequence[Verdict],
) -> list[Candidate]:
    """`origins` are what the document's source is called, for affinity."""
    found = _by_patterns(document, structure, domain) if domain.mentions else _by_capitals(structure)
    distinct = {(name_key(name), kind): (name, kind) for name, kind in found}
    mentions = [Record(name, kind, sources=origins) for name, kind in distinct.values()]
    settings = structs.replace(settings, affinity=(*settings.affinity, *domain.affinity))
    scored = {
        (each.left, each.right): (each.score, each.confident, each.reasons)
        for each in find_matches(mentions, settings, known.records)
        if each.score >= min(settings.with_metadata, settings.by_name)
    }
    for (place, other), verdict in decided_pairs([*mentions, *known.records], verdicts).items():
        if place < len(mentions) <= other:
            scored.pop(pair := (place, other - len(mentions)), None)
            scored |= (
                {pair: (100.0, True, [f"{verdict.reviewer} confirmed this pair."])} if verdict.same else {}
            )
    by_mention = defaultdict(list)
    for (place, other), (score, confident, reasons) in sorted(scored.items()):
        mention, record, band = mentions[place], known.records[other], "confident" if confident else "review"
        kind = mention.type or record.type
        by_mention[place].append(
            Candidate(mention.name, kind, known.ids[other], record.name, score, band, reasons)
        )
    ranked = (sorted(some, key=lambda each: (-each.score, each.name)) for some in by_mention.values())
    return [each for some in ranked for each in some[:_MOST_CANDIDATES]]


def _by_patterns(document: Document, structure: Structure, domain: Domain) -> Iterator[tuple[str, str]]:
    """In the title, the introduction and the marks of parts. A lyric or a note may use the same words."""
    sections = [section for variant in structure.variants for section in variant.sections]
    lines = [structure.title, *structure.metadata.get(INTRODUCTION, "").split("\n")]
    lines += [
        each.text[part.start :].partition("\n")[0] for each in sections for part in each.parts if part.name
    ]
    for kind, patterns in domain.mentions.items():
        # A line that begins as a field is one wherever it stands, as under the lyric.
        fields = [line for block in document.blocks for line in block.text.split("\n") if ":" in line[:20]]
        for pattern in patterns:
            matches = [
                *(re.search(pattern, each, re.IGNORECASE) for each in lines),
                *(re.match(pattern, each, re.IGNORECASE) for each in fields),
            ]
            yield from ((name, kind) for each in matches if each and (name := each["name"].strip(" .")))


def _by_capitals(structure: Structure) -> Iterator[tuple[str, str]]:
    """Runs of words that have a capital. A sentence's first has one anyway, so it is also left out."""
    for sentence in (
        s.text for variant in structure.variants for each in variant.sections for s in each.sentences
    ):
        runs: list[list[re.Match[str]]] = []
        for word in (each for each in _WORD.finditer(sentence) if each[0] != each[0].lower()):
            last = runs[-1][-1] if runs else None
            gap = sentence[last.end() : word.start()] if last else ""
            is_joined = (
                last
                and not _POSSESSIVE.search(last[0])
                and (gap in (" ", " of ") or (gap == ". " and len(last[0]) == 1))
            )
            runs[-1].append(word) if is_joined else runs.append([word])
        for run in runs:
            for words in [run, run[1:]] if run[0].start() == 0 and len(run) > 1 else [run]:
                yield _POSSESSIVE.sub("", sentence[words[0].start() : words[-1].end()]), ""
