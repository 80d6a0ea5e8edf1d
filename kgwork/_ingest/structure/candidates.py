"""The names in a document, and which known names each may be."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct, structs

from kgwork._base.text import fold_name
from kgwork._ingest.readers.document import Document, Structure
from kgwork._ingest.structure import capitals
from kgwork._ingest.structure.domain import Domain
from kgwork._ingest.structure.lyrics import INTRODUCTION
from kgwork._matching.decisions import with_decisions
from kgwork._matching.records import Matching, Record
from kgwork._matching.resolver import find_matches
from kgwork._matching.verdicts import VerdictIndex

_MOST_CANDIDATES = 5  # of one mention


class NameMatch(Struct):
    mention: str
    type: str
    id: str
    name: str
    score: float
    band: str  # confident or review
    reasons: list[str]


class KnownNames(NamedTuple):
    ids: list[str]
    records: list[Record]


def names_in(document: Document, structure: Structure, domain: Domain) -> list[tuple[str, str]]:
    """Each with its type. Spellings of one name come once."""
    found = _by_patterns(document, structure, domain) if domain.mentions else _by_capitals(structure)
    return list({(fold_name(name), kind): (name, kind) for name, kind in found}.values())


def candidates_for(
    names: Sequence[tuple[str, str]],
    domain: Domain,
    origins: frozenset[str],
    known: KnownNames,
    settings: Matching,
    verdicts: VerdictIndex,
) -> dict[tuple[str, str], list[NameMatch]]:
    """The best first. `origins` are what the document's source is called, for affinity."""
    distinct = {(fold_name(name), kind): (name, kind) for name, kind in names}
    mentions = [Record(name, kind, sources=origins) for name, kind in distinct.values()]
    settings = structs.replace(settings, affinity=(*settings.affinity, *domain.affinity))
    split = len(mentions)
    found = (
        match._replace(right=match.right + split)
        for match in find_matches(mentions, settings, known.records)
        if match.score >= min(settings.with_metadata, settings.by_name)
    )
    matches, _ = with_decisions(found, [*mentions, *known.records], verdicts, settings)
    by_mention = defaultdict(list)
    for place, right, score, confident, reasons in sorted(matches):
        if not place < split <= right:
            continue
        other = right - split
        mention, record, band = mentions[place], known.records[other], "confident" if confident else "review"
        kind = mention.type or record.type
        by_mention[fold_name(mention.name), mention.type].append(
            NameMatch(mention.name, kind, known.ids[other], record.name, score, band, reasons)
        )
    return {
        (name, kind): sorted(
            by_mention[fold_name(name), kind], key=lambda candidate: (-candidate.score, candidate.name)
        )[:_MOST_CANDIDATES]
        for name, kind in names
    }


def named_in(line: str, domain: Domain, *, anywhere: bool) -> Iterator[tuple[int, str, str]]:
    """The place, name and type of each. A line that begins as a field is one wherever it stands."""
    if anywhere or ":" in line[:20]:
        for kind, patterns in domain.mentions.items():
            matches = (
                (re.search if anywhere else re.match)(pattern, line, re.IGNORECASE) for pattern in patterns
            )
            for found in filter(None, matches):
                if name := (found["name"] or "").strip(" ."):
                    yield line.index(name, found.start("name")), name, kind


def _by_patterns(document: Document, structure: Structure, domain: Domain) -> Iterator[tuple[str, str]]:
    """In the title, the introduction and the marks of parts. A lyric or a note may use the same words."""
    sections = [section for variant in structure.variants for section in variant.sections]
    about = [structure.title, *structure.metadata.get(INTRODUCTION, "").split("\n")]
    about += [
        section.text[part.start :].partition("\n")[0]
        for section in sections
        for part in section.parts
        if part.name
    ]
    every = [line for block in document.blocks for line in block.text.replace("\t", " ").split("\n")]
    lines = [*((line, True) for line in about), *((line, False) for line in every)]
    found = [mention[1:] for line, anywhere in lines for mention in named_in(line, domain, anywhere=anywhere)]
    yield from (key for kind in domain.mentions for key in found if key[1] == kind)


def _by_capitals(structure: Structure) -> Iterator[tuple[str, str]]:
    """A sentence's first word has a capital anyway, so it is also left out."""
    sections = (section for variant in structure.variants for section in variant.sections)
    for sentence in (sentence.text for section in sections for sentence in section.sentences):
        for run in capitals.runs_in(sentence):
            for words in [run, run[1:]] if run[0].start() == 0 and len(run) > 1 else [run]:
                span = capitals.span_of(words)
                yield sentence[span.start : span.stop], ""
