"""The check on facts that cannot both hold: A acquired B, and B acquired A."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

from kgwork._base.text import fold_for_search
from kgwork._checks.check import Examined, check
from kgwork._graph.model import Projection, Relationship
from kgwork._graph.store import whole_pages
from kgwork._rules.repeated_facts import share_their_ends
from kgwork._snapshot.columns import ends_of, rows, values_of
from kgwork._snapshot.findings import Checked, rows_about
from kgwork._snapshot.snapshot import GraphSnapshot

# Two may well know, cite or supply each other, so only what is known to run one way counts. Words in one
# line mean the same.
_ONE_WAY = {
    word: line.split()[0]
    for line in """acquired acquire acquires bought buys purchased
    owns own owned owner
    founded founder founds established
    created creator creates invented inventor
    wrote written author authored
    built builds manufactured manufactures produced produces developed develops
    employs employed employer hired
    manages managed manager supervises supervised supervisor leads led
    succeeded succeeds successor replaced replaces supersedes superseded
    preceded precedes predecessor
    contains contained includes included
    orbits orbited
    killed murdered
    parent father mother
    child son daughter""".splitlines()
    for word in line.split()
}
_ONE_WAY |= {
    word: word
    for word in """ancestor descendant subsidiary division part member capital ceo president employee located
    based headquartered born subclass instance older younger larger smaller""".split()  # noqa: SIM905
}
_ONE_WAY_PHRASES = {"works for", "works at", "worked for", "worked at", "reports to", "belongs to"}
_AUXILIARIES = frozenset("a an the is are was were has have had been of in by than also later".split())  # noqa: SIM905
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W_]+")
_LONGEST_GAP = 40  # characters between the names in a description

_Statement = tuple[int, str, int]


@check(
    "Facts that contradict each other",
    "Facts that run both ways where only one can hold, as when each of two has acquired the other.",
    among="facts",
    quotes=True,
)
def contradicting_facts(graph: Examined) -> Checked:
    snapshot, stating = graph.snapshot, defaultdict(list)
    for fact in _read(graph, _candidates(snapshot)):
        for statement in set(_statements(snapshot, fact)):
            stating[statement].append(fact.id)
    details = {
        fact: f"{snapshot.names[start]} and {snapshot.names[end]} are related both ways by '{verb}'."
        for (start, verb, end), facts in sorted(stating.items())
        if (end, verb, start) in stating
        for fact in facts
        if ("fact", fact) not in snapshot.by_hand
    }
    return Checked(len(snapshot.facts), rows_about(snapshot, "fact", details))


def _candidates(snapshot: GraphSnapshot) -> list[int]:
    """Those that share their ends with another, or that hold what several chunks said."""
    profile, facts = snapshot.profile, snapshot.facts
    is_loop = (facts["start"] == facts["end"]).to_numpy()
    shared = facts[share_their_ends(*ends_of(facts)) & ~is_loop]
    found = {
        fact
        for fact, name, values in rows(shared, "type", "properties")
        if _one_way(str(values.get(profile.facts.type, name))) or values.keys() & profile.facts.prose
    }
    for rule in profile.references:
        if profile.merge.one_fact and rule.on == "fact" and rule.separator:
            every = values_of(facts[~is_loop], rule.property)
            found |= {fact for fact, listed in every if rule.separator in str(listed)}
    return sorted(found)


def _read(graph: Examined, facts: list[int]) -> Iterator[Relationship]:
    """Without those that have ended: a firm may be bought back."""
    spec, validity = graph.snapshot.profile.facts, graph.snapshot.profile.validity
    ended = {validity.until, validity.expired} if validity else set()
    wanted = Projection(frozenset(filter(None, [*spec.prose, spec.type, *ended])))
    for page in whole_pages(facts):
        with graph.source_texts.open_store() as store, store.read() as transaction:
            found = transaction.relationships(page, wanted)
        yield from (fact for fact in found if not any(map(fact.properties.get, ended)))


def _statements(snapshot: GraphSnapshot, fact: Relationship) -> Iterator[_Statement]:
    """By its type, if it has a direction, and by what its description has between the two names."""
    spec, names = snapshot.profile.facts, snapshot.names
    if fact.start not in names or fact.end not in names:  # its id was used again since the scan
        return
    said = (
        []
        if spec.undirected
        else [(fact.start, str(fact.properties.get(spec.type or "", fact.type)), fact.end)]
    )
    text = fold_for_search("|".join(str(fact.properties.get(name, "")) for name in spec.prose))
    for start, end in ((fact.start, fact.end), (fact.end, fact.start)) if text else ():
        first, second = (fold_for_search(names[node]).strip('" ') for node in (start, end))
        for rest in text.split(f"{first} ")[1:] if first else ():
            between, named, _ = rest[: _LONGEST_GAP + len(second)].partition(f" {second}")
            said += [(start, between, end)] if named else []
    for start, words, end in said:
        if way := _one_way(words):
            yield (end, way[0], start) if way[1] else (start, way[0], end)


@lru_cache(maxsize=10_000)
def _one_way(relation: str) -> tuple[str, bool] | None:
    """Its verb, and whether it is turned round, as in OWNED_BY and HAS_OWNER."""
    words = [word.lower() for word in _WORD.findall(relation)]
    said = " ".join(word for word in words if word not in _AUXILIARIES)
    if (verb := said if said in _ONE_WAY_PHRASES else _ONE_WAY.get(said)) is None:
        return None
    has_noun = words[0] == "has" and words[-1] == said and not said.endswith(("ed", "ght", "ilt", "ten"))
    return verb, words[-1] == "by" or has_noun
