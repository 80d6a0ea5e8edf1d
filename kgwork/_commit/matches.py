"""Match a source's new entities with those that the graph has, and take apart a merge that was rejected."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice

from msgspec import Struct
from rapidfuzz import fuzz, utils

from kgwork._base.errors import KgworkError
from kgwork._commit.input.version import Claim, Version
from kgwork._graph.model import Lookup, Node, Probe, Projection
from kgwork._graph.store import NamedNode, Store, Transaction
from kgwork._graph.values import Properties
from kgwork._matching.cannot_link import keep_apart
from kgwork._matching.decisions import confirmed_survivor, decided_pairs, with_decisions
from kgwork._matching.records import Match, Matching, Pair, Record
from kgwork._matching.resolver import judge_pairs
from kgwork._matching.verdicts import VerdictIndex, text_digest
from kgwork._planners.merge.records import with_affinity_by_name
from kgwork._profiles.schema import Profile, Selector
from kgwork._provenance.contributions import (
    CHUNK,
    DOCUMENT,
    ENTITY,
    LINK,
    OWNER,
    Contribution,
    contribution_in,
    contributions_in,
    sources_shown,
)
from kgwork._provenance.entity_records import record_of, uninformative

_CANDIDATES = 5  # for each new entity, to read and to score
_BEARERS = 1_000  # of a confirmed name, among which its documents pick the entity
_ALIASES = 3  # that are looked up too
_LEAST_SIMILARITY = 65  # most hits share one word and nothing else

log = logging.getLogger("kgwork")


class Proposal(Struct):
    name: str
    id: str
    existing_name: str
    existing_id: str
    score: float
    band: str  # confident or review; or confirmed, and then they were committed as one
    reasons: list[str]


def try_to_propose(
    store: Store,
    version: Version,
    profile: Profile,
    settings: Matching,
    verdicts: VerdictIndex | None,
    protect: Sequence[Selector],
) -> list[Proposal]:
    """No `verdicts` means no matching. It rests on the search index, whose failure fails no commit."""
    if verdicts is None:
        return []
    try:
        separate_the_rejected(store, version, verdicts)
        return _propose(store, version, profile, settings, verdicts, protect)
    except KgworkError as error:
        log.warning("The entities of %s were not matched with the graph's. %s", version.source, error)
        return []


def _propose(
    store: Store,
    version: Version,
    profile: Profile,
    settings: Matching,
    verdicts: VerdictIndex,
    protect: Sequence[Selector],
) -> list[Proposal]:
    """The best match for each. One that a person confirmed is entered in `version.resolved`."""
    with store.read() as transaction:
        if not transaction.exists(Probe(ENTITY)):
            return []
        known = version.resolved.keys() | {
            key for key, _ in transaction.find(Lookup(ENTITY, "id"), [claim.id for claim in version.claims])
        }
        documents = [node for _, node in transaction.find(Lookup(DOCUMENT, "id"), [version.source])]
        known |= {
            contribution.entity for contribution in contributions_in(transaction.relationships_at(documents))
        }  # if merged
    claims, index = [claim for claim in version.claims if claim.id not in known], store.search_index()
    if not (claims and index.exists()):
        return []
    spellings = list(dict.fromkeys(name for claim in claims for name in _names(claim)))
    hits = dict(zip(spellings, index.resembling(spellings), strict=True))
    found = [_closest(claim, [hit for name in _names(claim) for hit in hits[name]]) for claim in claims]
    bound: set[int] = set()  # the nodes that a confirmation of this source's entities may mean
    named: set[str] = set()  # the documents of those confirmations
    for claim, candidates in zip(claims, found, strict=True):
        for name in islice(verdicts.confirmed_as(claim.values["name"]), _CANDIDATES):
            candidates += index.named(name, _CANDIDATES)
        placed = verdicts.about([_record(claim.values, version.source)])
        sides = [side for verdict in placed if verdict.same for side in verdict.pair]
        named.update(*(side.documents for side in sides))
        for name in {side.name for side in sides}:
            candidates += (bearers := index.named(name, _BEARERS))
            bound.update(bearers)
    with store.read() as transaction:
        nodes = _entities(
            transaction, {node for candidate in found for node in candidate}, version.source, protect
        )
        linked = _documents_of(transaction, bound)
        digests = {key: _digest_of(transaction, key) for key in named & set().union(*linked.values())}
    if bound:
        digests[version.source] = text_digest(chunk["text"] for chunk in version.chunks)
    if not nodes:
        return []

    claims, found = (
        [claim for claim, some in zip(claims, found, strict=True) if some],
        [some for some in found if some],
    )
    # The source's other entities come last. They are not matched, but may be namesakes of those that are.
    matched = {claim.id for claim in claims}
    others = [claim for claim in version.claims if claim.id not in matched] if bound else []
    records = [
        *_claim_records(profile, version, claims, digests),
        *_node_records(profile, nodes, linked, digests),
        *_claim_records(profile, version, others, digests),
    ]
    places = {node.id: place for place, node in enumerate(nodes, len(claims))}
    pairs = {
        (new, places[node]) for new, candidates in enumerate(found) for node in candidates if node in places
    }
    settings = with_affinity_by_name(settings, [(version.source, version.document["name"])])
    matches, rejected = with_decisions(
        judge_pairs(records, sorted(pairs), settings, across_types=True), records, verdicts, settings
    )
    matches = sorted((match for match in matches if match[:2] in pairs), key=lambda m: (m.score, -m.right))
    best = {match.left: match for match in matches}
    decided = decided_pairs(records, verdicts) if bound else {}
    chosen = _bound_to_one(matches, decided)
    # Where two that were rejected as a pair would meet in a third, nothing says which of them belongs there.
    contested = {match.right for match in keep_apart(chosen, rejected, settings) if not match.confident}
    confirmed = {match.left: match for match in chosen if match.right not in contested}

    proposals = []
    for new, match in sorted((best | confirmed).items()):
        claim, key = claims[new], nodes[match.right - len(claims)].properties["id"]
        band = "confirmed" if new in confirmed else "confident" if match.confident else "review"
        if new in confirmed:
            version.resolved[claim.id] = key
            if confirmed_survivor(records, match[:2], decided[match[:2]]) == new:
                version.surviving.add(claim.id)
        names = records[new].name, records[match.right].name
        proposals.append(
            Proposal(names[0], claim.id, names[1], key, round(match.score, 1), band, match.reasons)
        )
    return proposals


def _bound_to_one(matches: Sequence[Match], decided: Collection[Pair]) -> list[Match]:
    """For each new entity, the match that a confirmation binds it to, unless there are several."""
    bound = defaultdict(list)
    for match in matches:
        if match[:2] in decided:
            bound[match.left].append(match)
    return [found[0] for found in bound.values() if len(found) == 1]


def _documents_of(transaction: Transaction, nodes: Collection[int]) -> dict[int, set[str]]:
    """All of them. An entity's own properties name only those whose values show."""
    links = transaction.relationships_from(nodes, LINK) if nodes else []
    ends = transaction.nodes({link.end for link in links}, Projection(frozenset(["id"]))) if links else []
    keys = {end.id: str(end.properties.get("id")) for end in ends if DOCUMENT in end.labels}
    documents = defaultdict(set)
    for link in links:
        if link.end in keys:
            documents[link.start].add(keys[link.end])
    return documents


def _digest_of(transaction: Transaction, source: str) -> str:
    chunks = {node for _, node in transaction.find(Lookup(CHUNK, OWNER), [source])}
    read = transaction.nodes(chunks, Projection(frozenset(["text"])))
    return text_digest(chunk.properties.get("text") for chunk in read)


def _closest(claim: Claim, hits: Sequence[NamedNode]) -> list[int]:
    own = [utils.default_process(spelling) for spelling in _names(claim)]
    close = []
    for node, names in dict(hits).items():
        pairs = [(a, b) for b in map(utils.default_process, names) for a in own]
        if any(fuzz.token_set_ratio(a, b, score_cutoff=_LEAST_SIMILARITY) for a, b in pairs):
            close.append((-max(fuzz.ratio(a, b) for a, b in pairs), node))
    return [node for _, node in sorted(close)[:_CANDIDATES]]


def _names(claim: Claim) -> list[str]:
    return [claim.values["name"], *claim.values.get("aliases", ())[:_ALIASES]]


def _entities(
    transaction: Transaction, ids: set[int], source: str, protect: Sequence[Selector]
) -> list[Node]:
    """Those of other sources, in an order that no store's numbering changes."""
    nodes = [
        node
        for node in transaction.nodes(ids)
        if ENTITY in node.labels
        and all(type(node.properties.get(name)) is str for name in ("id", "name"))
        and node.properties.get(OWNER) != source
        and not any(selector.matches(node.labels, node.properties) for selector in protect)
    ]
    return sorted(nodes, key=lambda node: str(node.properties["id"]))


def _claim_records(
    profile: Profile, version: Version, claims: Sequence[Claim], digests: Mapping[str, str]
) -> Iterator[Record]:
    ignored = uninformative(profile)
    for claim in claims:
        values = claim.values | {"embedding": claim.embedding}
        yield record_of(
            profile, ignored, claim.values["name"], values, sources=[version.source], digests=digests
        )


def _node_records(
    profile: Profile, nodes: Sequence[Node], documents: Mapping[int, set[str]], digests: Mapping[str, str]
) -> Iterator[Record]:
    ignored = uninformative(profile)
    for node in nodes:
        sources = documents.get(node.id) or sources_shown(node.properties)
        yield record_of(
            profile, ignored, node.properties["name"], node.properties, sources=sources, digests=digests
        )


def separate_the_rejected(store: Store, version: Version, verdicts: VerdictIndex) -> None:
    """Enters them in `version.apart`. A rejection of other bearers of the names takes nothing apart."""
    doubted = {
        claim.id
        for claim in version.claims
        if any(not verdict.same for verdict in verdicts.about([_record(claim.values, version.source)]))
    }
    if not doubted:
        return
    with store.read() as transaction:
        documents = [node for _, node in transaction.find(Lookup(DOCUMENT, "id"), [version.source])]
        for link in transaction.relationships_at(documents):
            given = contribution_in(link.properties)
            if not given or given.entity not in doubted:
                continue
            for node in transaction.nodes([link.start]):
                if node.properties.get("id") == given.entity:
                    continue
                if reviewer := _who_rejected(transaction, given, node, verdicts):
                    version.apart.add(given.entity)
                    said = "%s of %s is taken out of %s, since %s rejected that merge."
                    log.warning(
                        said, given.values.get("name"), version.source, node.properties.get("name"), reviewer
                    )


def _who_rejected(
    transaction: Transaction, given: Contribution, node: Node, verdicts: VerdictIndex
) -> str | None:
    members = contributions_in(transaction.relationships_from([node.id], LINK))
    records = [_record(given.values, given.source)]
    records += [_record(member.values, member.source) for member in members if member.entity != given.entity]
    if all(member.entity != node.properties.get("id") for member in members):
        # Another writer made it.
        records.append(_record(node.properties, *_documents_of(transaction, [node.id]).get(node.id, ())))
    decided = decided_pairs(records, verdicts, anywhere=False)
    return next(
        (verdict.reviewer for pair, verdict in decided.items() if 0 in pair and not verdict.same), None
    )


def _record(values: Properties, *sources: str) -> Record:
    return Record(str(values.get("name", "")), str(values.get("type", "")), sources=frozenset(sources))
