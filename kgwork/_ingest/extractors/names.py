"""The default extractor: known names and a plain rule for new ones, related by co-occurrence."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeAlias

from kgwork._base.text import fold_name
from kgwork._ingest.extractors.found import (
    BY_CO_OCCURRENCE,
    GUESSED,
    Annotation,
    Extractor,
    Note,
    Occurrence,
    Text,
    co_occurring,
)
from kgwork._ingest.extractors.known_names import Lexicon
from kgwork._ingest.job import Job, Thing
from kgwork._ingest.structure import capitals
from kgwork._ingest.structure.candidates import KnownNames, candidates_for, named_in
from kgwork._ingest.structure.lyrics import INTRODUCTION
from kgwork._ingest.structure.passages import TITLE
from kgwork._ingest.structure.prose import prose_of
from kgwork._ingest.structure.usage import WordCounts
from kgwork._matching.records import Record
from kgwork._matching.verdicts import VerdictIndex

# For each sentence of a text, its mentions.
Finder: TypeAlias = Callable[[Text, Note], list[list[Occurrence]]]

_VERSION = "2"  # raise it when the rules find something else


def names_extractor(job: Job) -> Extractor:
    finder = finder_for(job)

    def find(text: Text, note: Note) -> Iterator[Annotation]:
        for (passage, numbers, _), mentions in zip(text.sentences(), finder(text, note), strict=True):
            yield co_occurring(passage, numbers, mentions, "names", _VERSION)

    return Extractor(BY_CO_OCCURRENCE, find)


def finder_for(job: Job) -> Finder:
    """A domain that has patterns goes by those alone: a transliterated lyric has capitals everywhere."""
    if not job.domain.mentions:
        return partial(_by_names, Lexicon(job.known))
    types = {"", *map(fold_name, job.domain.mentions)}
    things = [
        thing for thing in job.known if fold_name(thing.type) in types and (thing.external_id or thing.entity)
    ]
    records = [Record(thing.name, thing.type, aliases=thing.aliases) for thing in things]
    known = KnownNames(list(map(str, range(len(things)))), records)
    return partial(_by_patterns, job, things, known, VerdictIndex(job.verdicts or ()))


def _by_names(lexicon: Lexicon, text: Text, _: Note) -> list[list[Occurrence]]:
    prose = prose_of(text.passages)
    usage = capitals.Usage(prose, text.usage or WordCounts())
    return [
        _in_sentence(blanked, _known_in(sentence, blanked, lexicon, usage), usage)
        for (*_, sentence), blanked in zip(text.sentences(), prose, strict=True)
    ]


def _known_in(sentence: str, prose: str, lexicon: Lexicon, usage: capitals.Usage) -> list[Occurrence]:
    """A name that is known only by its capitals counts only where those would make a new one."""

    def counts(mention: Occurrence) -> bool:
        written = sentence[mention.start : mention.end]
        if prose[mention.start : mention.end] != written:
            return False
        return " " in written or not capitals.is_ordinary(written, usage)

    return [hit for hit in lexicon.mentions(sentence) if not hit.thing.needs_capitals or counts(hit)]


def _in_sentence(sentence: str, known: list[Occurrence], usage: capitals.Usage) -> list[Occurrence]:
    """One known word may be part of another name, as London is of Jack London."""
    loose = {mention.span: mention for mention in known if _is_one_word(sentence, mention)}
    mentions = [mention for mention in known if mention.span not in loose]
    for whole in capitals.runs_in(sentence, [mention.span for mention in mentions]):
        run = whole if capitals.span_of(whole) in loose else capitals.without_common_words(whole, usage)
        if len(run) > 1 and capitals.is_doubtful(run[0], usage) and capitals.span_of(run[1:]) in loose:
            run = run[1:]
        if run and (span := capitals.without_footnote_mark(run, usage)) in loose:
            mentions.append(loose[span])
        elif capitals.is_name(run, usage):
            mentions.append(
                Occurrence(span.start, span.stop, Thing(sentence[span.start : span.stop]), GUESSED)
            )
        else:
            around = capitals.span_of(whole)
            mentions += [hit for hit in loose.values() if hit.start in around]
    return mentions


def _is_one_word(sentence: str, mention: Occurrence) -> bool:
    """And not joined to another, as in London-based."""
    written = sentence[mention.start : mention.end]
    beside = sentence[max(mention.start - 1, 0) : mention.start] + sentence[mention.end : mention.end + 1]
    return written.isalpha() and written.istitle() and not re.search("[-/&]", beside)


def _by_patterns(
    job: Job, things: list[Thing], known: KnownNames, verdicts: VerdictIndex, text: Text, note: Note
) -> list[list[Occurrence]]:
    """A name is a known one where the resolver is confident of one alone."""
    named = [
        list(named_in(line, job.domain, anywhere=_is_about(line, text.passages[index].section, job)))
        for index, _, line in text.sentences()
    ]
    every = [(name, kind) for some in named for _, name, kind in some]
    meant = {}
    for name_and_kind, candidates in candidates_for(
        every, job.domain, text.origins, known, job.matching, verdicts
    ).items():
        confident = [candidate for candidate in candidates if candidate.band == "confident"]
        if len(confident) == 1:
            meant[name_and_kind] = things[int(confident[0].id)], confident[0].score / 100
        elif candidates:
            note(f"{name_and_kind[0]} may be {candidates[0].name}. If so, give that name this alias.")
    return [
        [
            Occurrence(start, start + len(name), *meant.get((name, kind), (Thing(name, kind), GUESSED)))
            for start, name, kind in some
        ]
        for some in named
    ]


def _is_about(line: str, section: str | None, job: Job) -> bool:
    marks = job.domain.parts.values()
    return section in (TITLE, INTRODUCTION) or any(re.search(mark, line, re.IGNORECASE) for mark in marks)
