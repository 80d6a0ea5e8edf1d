"""Facts that their text states and facts that it does not: WebRED's, real errors, and planted faults."""

import csv
import hashlib
import json
import random
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.facts_folders import facts_in
from kgwork._judges.claims import Claim, claim_text

STATED = "stated"
_LABELS = Path(__file__).with_name("facts_labels.csv")
_AUXILIARY = re.compile(r"\b(?:is|are|was|were|can|will|may|must)\b(?! not)")
_COUNT = re.compile(r"\b(?:[0-9]+|two|three|four|five|six|seven|forty)\b")
_BIORED_TYPES = {
    "Association": "ASSOCIATED_WITH",
    "Positive_Correlation": "IS_POSITIVELY_CORRELATED_WITH",
    "Negative_Correlation": "IS_NEGATIVELY_CORRELATED_WITH",
    "Bind": "BINDS_TO",
}
# Between a chemical and a disease these are read as verbs, so that some facts have a direction.
_DRUG_TYPES = {"Positive_Correlation": "INDUCES", "Negative_Correlation": "TREATS"}
_NEGATED = {"INDUCES": "DOES_NOT_INDUCE", "TREATS": "DOES_NOT_TREAT", "BINDS_TO": "DOES_NOT_BIND_TO"}


class Case(NamedTuple):
    claim: Claim
    texts: tuple[str, ...]
    kind: str  # STATED, or the fault


def half_of(cases: list[Case], is_held_out: bool) -> list[Case]:
    """Split by the text, so that no passage is in both halves. The order is random, and always the same."""
    half = [case for case in cases if _hash(case.texts[0])[0] % 2 == is_held_out]
    return sorted(half, key=lambda case: _hash(repr(case)))


def webred(data: Path) -> list[Case]:
    rows = map(json.loads, (data / "webred/facts.jsonl").read_text(encoding="utf-8").splitlines())
    return [
        Case(
            Claim(row["subject"], row["predicate"], row["object"]),
            (row["passage"],),
            STATED if row["supported"] else "not stated",
        )
        for row in rows
    ]


def real_errors(data: Path) -> list[Case]:
    """A model-labelled sample of four folders. A fact is known by its place in its file, from 0."""
    rows = list(csv.DictReader(_LABELS.read_text(encoding="utf-8").splitlines()))
    facts = {folder: list(facts_in(data / folder)) for folder in {row["folder"] for row in rows}}
    return [Case(*facts[row["folder"]][int(row["row"])], row["label"]) for row in rows]


def graphrag(data: Path) -> list[Case]:
    """Nobody has labelled these facts. They count as stated, though the extractor made some of them up."""
    facts = [Case(*fact, STATED) for fact in facts_in(data / "graphrag-verbs")]
    names = defaultdict(set)
    for claim, texts, _ in facts:
        names[texts[0]] |= {claim.start, claim.end}
    chance = random.Random(0)
    faults = (fault for fact in facts for fault in _described_faults(fact, names, chance))
    return [*facts, *faults]


def _described_faults(fact: Case, names: dict[str, set[str]], chance: random.Random) -> Iterator[Case]:
    claim, texts, _ = fact
    yield Case(claim, (chance.choice([text for text in names if text not in texts]),), "wrong chunk")
    said = claim_text(claim)
    ends = re.compile(rf"\b(?:({re.escape(claim.start)})|({re.escape(claim.end)}))\b", re.IGNORECASE)
    written = {found.lastindex: found[0] for found in ends.finditer(said)}
    if _COUNT.search(said) and "\u2013" not in said:
        yield Case(claim._replace(description=_another_number(said)), texts, "changed number")
    if len(written) < 2 or "\u2013" in said:
        return
    # "A and B are brothers" is as true the other way round.
    if not re.search(rf"(?:{ends.pattern}) and (?:the )?(?:{ends.pattern})", said, re.IGNORECASE):
        swapped = ends.sub(lambda found: written[3 - found.lastindex], said)
        yield Case(claim._replace(description=swapped), texts, "swapped ends")
    if others := sorted(name for name in names[texts[0]] if name.lower() not in said.lower()):
        other = chance.choice(others)
        replaced = ends.sub(lambda found: found[1] or other.title(), said)
        yield Case(claim._replace(end=other, description=replaced), texts, "wrong end")
    if _AUXILIARY.search(said):
        yield Case(claim._replace(description=_AUXILIARY.sub(r"\g<0> not", said, 1)), texts, "negation")


def biored(data: Path) -> list[Case]:
    blocks = (data / "biored/Dev.PubTator").read_text(encoding="utf-8").strip().split("\n\n")
    texts = [" ".join(line.split("|", 2)[2] for line in block.splitlines()[:2]) for block in blocks]
    chance = random.Random(0)
    return [case for pair in zip(blocks, texts, strict=True) for case in _abstract(*pair, texts, chance)]


def _abstract(block: str, text: str, texts: list[str], chance: random.Random) -> Iterator[Case]:
    rows = [line.split("\t")[1:] for line in block.splitlines()[2:]]
    names, kinds = defaultdict(dict), {}
    for _, _, name, kind, concepts in (row for row in rows if row[0].isdigit()):
        for concept in concepts.split(","):
            names[concept][name], kinds[concept] = None, kind
    relations = [row[:3] for row in rows if not row[0].isdigit()]
    related = {frozenset(ends) for _, *ends in relations}

    def case(start: str, type: str, end: str, kind: str) -> Case:
        (first, *its_aliases), (second, *aliases) = names[start], names[end]
        return Case(Claim(first, type, second, "", tuple(its_aliases), tuple(aliases)), (text,), kind)

    for relation, *ends in relations:
        if relation not in _BIORED_TYPES or not all(end in kinds for end in ends):
            continue
        start, end = sorted(ends, key=kinds.get)
        is_drug = (kinds[start], kinds[end]) == ("ChemicalEntity", "DiseaseOrPhenotypicFeature")
        type = (_BIORED_TYPES | _DRUG_TYPES if is_drug else _BIORED_TYPES)[relation]
        yield (fact := case(start, type, end, STATED))
        yield Case(fact.claim, (chance.choice([other for other in texts if other != text]),), "wrong chunk")
        yield case(start, _NEGATED.get(type, "IS_NOT_" + type.removeprefix("IS_")), end, "negation")
        if type in _DRUG_TYPES.values():
            yield case(end, type, start, "swapped ends")
        alike = [other for other in kinds if kinds[other] == kinds[end] and other != start]
        if unrelated := [other for other in alike if frozenset([start, other]) not in related]:
            yield case(start, type, chance.choice(unrelated), "wrong end")
        if (changed := _another_number(fact.claim.end)) not in text:
            yield Case(fact.claim._replace(end=changed, end_aliases=()), (text,), "changed number")


def _another_number(text: str) -> str:
    return _COUNT.sub(lambda found: str(int(found[0]) + 7) if found[0].isdigit() else "nine", text, 1)


def _hash(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()
