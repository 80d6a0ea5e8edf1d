"""Find the facts that are stored more than once: with the same ends and type, and saying the same."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np

from kgwork._base.arrays import Mask, Numbers, among, paired, run_starts
from kgwork._graph.model import Relationship, Subgraph
from kgwork._graph.values import Properties, digest, same
from kgwork._profiles.schema import DATES, EDITED, MERGED_FROM, Profile
from kgwork._provenance.contributions import owner_of
from kgwork._provenance.id_lists import read_ids
from kgwork._snapshot.columns import relationships_of
from kgwork._snapshot.requests import Asking, ReadElements
from kgwork._snapshot.snapshot import GraphSnapshot
from kgwork._snapshot.source_values import shown_date

T = TypeVar("T")

_FACTS_AT_ONCE = 1_000  # each may hold an embedding


class Repeat(NamedTuple):
    facts: list[Relationship]  # read whole, the oldest first
    differing: list[str]  # the properties that keep them from being joined, although text and sources agree


def find_repeats(snapshot: GraphSnapshot, take: Callable[[Repeat], None]) -> Asking[None]:
    """Only facts that share their ends and type are read, and no page of them is kept."""
    for page in _pages(_candidates(snapshot)):
        read: Subgraph = yield ReadElements(relationships=[fact.id for group in page for fact in group])
        whole = {(fact.id, fact.start, fact.type, fact.end): fact for fact in read.relationships}
        for group in page:
            present = (whole.get((fact.id, fact.start, fact.type, fact.end)) for fact in group)
            for repeat in _repeats(snapshot.profile, sorted(filter(None, present), key=_oldest_first)):
                take(repeat)


def share_their_ends(starts: Numbers, ends: Numbers) -> Mask:
    """In either direction."""
    pairs = paired(np.minimum(starts, ends), np.maximum(starts, ends))
    in_order = np.sort(pairs)
    in_order = in_order[~run_starts(in_order)]
    return among(pairs, in_order)


def _candidates(snapshot: GraphSnapshot) -> list[list[Relationship]]:
    """Each committed fact is one source's word, however many say the same."""
    facts, spec = snapshot.facts, snapshot.profile.facts

    def way(fact: Relationship) -> Hashable:
        ends = sorted((fact.start, fact.end)) if spec.undirected else (fact.start, fact.end)
        return *ends, fact.type, str(fact.properties.get(spec.type or ""))

    sharing = relationships_of(facts[share_their_ends(facts["start"].to_numpy(), facts["end"].to_numpy())])
    groups = _grouped((fact for fact in sharing if not owner_of(fact.properties)), way)
    return [group for group in groups if len(group) > 1]


def _pages(groups: Iterable[list[T]]) -> Iterator[list[list[T]]]:
    page, size = [], 0
    for group in groups:
        page.append(group)
        if (size := size + len(group)) >= _FACTS_AT_ONCE:
            yield page
            page, size = [], 0
    if page:
        yield page


def _repeats(profile: Profile, facts: list[Relationship]) -> Iterator[Repeat]:
    def text_and_sources(fact: Relationship) -> Hashable:
        cited = [
            sorted(map(str, read_ids(fact.properties.get(rule.property), rule.separator)))
            for rule in profile.references
            if rule.on == "fact"
        ]
        return digest([cited, [fact.properties.get(name) for name in profile.facts.prose]])

    alike = _grouped(facts, lambda fact: digest(_statement(profile, fact.properties)))
    yield from (Repeat(group, []) for group in alike if len(group) > 1)
    # A model that is asked twice may date one sentence in two ways.
    with_text = [group[0] for group in alike if any(map(group[0].properties.get, profile.facts.prose))]
    for group in (group for group in _grouped(with_text, text_and_sources) if len(group) > 1):
        first, *others = (_statement(profile, fact.properties) for fact in group)
        names = {
            name for other in others for name in first | other if not same(first.get(name), other.get(name))
        }
        yield Repeat(group, sorted(names))


def _statement(profile: Profile, properties: Properties) -> Properties:
    """What a fact says, without what only identifies it or tells where and when it came from."""
    spec, references = profile.facts, [rule for rule in profile.references if rule.on == "fact"]
    lists = [rule for rule in references if not rule.single]
    incidental = {
        *(spec.key, *spec.embeddings, *DATES, *profile.derived, MERGED_FROM, EDITED),
        *(profile.merge.facts.keys() - set(spec.prose)),
        *(place.property for rule in lists for place in (rule, rule.full_list, rule.cut_mark) if place),
        *(name for rule in profile.file_names if rule.separator for name in rule.properties),
    }
    said = {name: value for name, value in properties.items() if name not in incidental}
    # One that cites nothing may have been made by hand. Joined, it would go with the other's source.
    return said | {
        rule.property: bool(read_ids(properties.get(rule.property), rule.separator)) for rule in lists
    }


def _oldest_first(fact: Relationship) -> tuple[bool, str, str]:
    """Element ids play no part, so that another audit plans the same."""
    date = next(filter(None, map(fact.properties.get, DATES)), None)
    return date is None, shown_date(date), digest(fact.properties)


def _grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())
