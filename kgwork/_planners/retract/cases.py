"""Each fact as a claim, with the evidence for it in each document that it cites."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from kgwork._base.progress import progress
from kgwork._base.stop import checkpoint
from kgwork._graph.model import Relationship, Subgraph
from kgwork._graph.values import digest
from kgwork._judges.claims import Claim
from kgwork._judges.evidence import Evidence, evidence_for
from kgwork._planners.edit.types import type_of_fact
from kgwork._provenance.entity_records import aliases_of
from kgwork._rules.protocol import Rules
from kgwork._snapshot.disabled_sources import hidden_in, unquotable
from kgwork._snapshot.requests import Asking, ReadElements, ReadTexts
from kgwork._snapshot.roles import first_key
from kgwork._snapshot.snapshot import GraphSnapshot

_FACTS_AT_ONCE = 500  # the texts of all their sources are in memory together


@dataclass(slots=True)
class Case:
    document: int  # or a chunk that has none
    claim: Claim  # with that part of a joined description which the document has most of
    evidence: Evidence | None  # None if there is no text to judge by
    score: float | None = None


class CitedFact(NamedTuple):
    id: int
    claim: Claim
    cases: list[Case]
    sources: dict[int, str | None]  # each with the digest of its text, if that was read

    def readable(self) -> list[tuple[Case, Evidence]]:
        return [(case, case.evidence) for case in self.cases if case.evidence]

    def best(self) -> Case | None:
        """None until each document that has a text is judged."""
        cases = [case for case, _ in self.readable()]
        if not cases or any(case.score is None for case in cases):
            return None
        return max(cases, key=lambda case: case.score or 0)


def read_cases(rules: Rules) -> Asking[list[CitedFact]]:
    """Every examined fact, in the graph's order. Of a text, only the best sentences are kept."""
    snapshot, hidden = rules.snapshot, hidden_in(rules.snapshot)
    withheld = unquotable(snapshot, hidden)
    numbers = snapshot.facts.index.tolist()
    cited = yield from rules.sources_of([("fact", number) for number in numbers])
    sources = {number: sorted(cited.get(("fact", number), ())) for number in numbers}
    documents = defaultdict(list)
    for document, chunks in rules.chunks_by_document().items():
        for chunk in chunks:
            documents[chunk].append(document)
    found = {}
    by_source = sorted(numbers, key=sources.__getitem__)  # so that most texts are read and split once
    with progress("Finding the sentences", len(numbers), "facts") as bar:
        for first in range(0, len(numbers), _FACTS_AT_ONCE):
            page = by_source[first : first + _FACTS_AT_ONCE]
            read: Subgraph = yield ReadElements(relationships=page)
            whole = {fact.id: fact for fact in read.relationships}
            texts = yield ReadTexts(sorted({source for n in page for source in sources[n]} - withheld))
            digests = {source: digest(text) for source, text in texts.items() if text.strip()}
            for number in page:
                checkpoint()
                fact = snapshot.fact[number]
                now = whole.get(number)
                can_judge = number not in hidden.facts and _is_named(snapshot, fact) and _is_same(fact, now)
                claim = _claim(snapshot, now if now and can_judge else fact)
                cases = list(
                    _cases(_by_part(snapshot, claim), sources[number], documents, texts if can_judge else {})
                )
                found[number] = CitedFact(number, claim, cases, {s: digests.get(s) for s in sources[number]})
                bar.update()
    return [found[number] for number in numbers]


def _cases(
    claims: Sequence[Claim],
    sources: Sequence[int],
    documents: Mapping[int, Collection[int]],
    texts: Mapping[int, str],
) -> Iterator[Case]:
    by_document = defaultdict(list)
    for source in sources:
        for document in documents.get(source) or [source]:
            by_document[document].append(texts.get(source, ""))
    for document, own in by_document.items():
        claim, evidence = max(
            ((claim, evidence_for(claim, own)) for claim in claims), key=lambda pair: pair[1].words
        )
        yield Case(document, claim, evidence if evidence.passage else None)


def _by_part(snapshot: GraphSnapshot, claim: Claim) -> list[Claim]:
    """Where a store joins what each chunk said of a fact, a retraction would delete all of that."""
    merge = snapshot.profile.merge
    parts = filter(str.strip, claim.description.split(merge.separator)) if merge.joined_lists else ()
    return [claim._replace(description=part) for part in dict.fromkeys(parts)] or [claim]


def _claim(snapshot: GraphSnapshot, fact: Relationship) -> Claim:
    profile = snapshot.profile
    names = profile.facts.prose or ("description",)
    prose = (fact.properties.get(name) for name in names if name != profile.facts.keywords)
    return Claim(
        snapshot.names[fact.start],
        type_of_fact(profile, fact),
        snapshot.names[fact.end],
        next((text for text in prose if isinstance(text, str) and text.strip()), ""),
        tuple(aliases_of(profile, snapshot.properties[fact.start])),
        tuple(aliases_of(profile, snapshot.properties[fact.end])),
    )


def _is_named(snapshot: GraphSnapshot, fact: Relationship) -> bool:
    """A key that only stands in for a missing name would be in no text."""
    spec = snapshot.profile.nodes["entity"]
    return all(first_key(snapshot.properties[end], spec.name or spec.key) for end in (fact.start, fact.end))


def _is_same(scanned: Relationship, now: Relationship | None) -> bool:
    """Both stores give the id of a deleted relationship to a later one."""
    return now is not None and (now.start, now.type, now.end) == (scanned.start, scanned.type, scanned.end)
