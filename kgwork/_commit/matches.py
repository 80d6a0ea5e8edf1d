"""Match a source's new entities with those that the graph has. The text index gives the candidates."""

import logging
from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct
from rapidfuzz import fuzz, utils

from kgwork._audit.identities import with_affinity_by_name
from kgwork._commit.version import Claim, Version
from kgwork._errors import KgworkError
from kgwork._graph.model import Lookup, Node, Probe
from kgwork._graph.search_index import Named
from kgwork._graph.store import Store, Transaction
from kgwork._identity.records import Matching, Record
from kgwork._identity.remembered import (
    Verdict,
    confirmed_names,
    decided_pairs,
    differ_for_certain,
    name_key,
)
from kgwork._identity.resolver import judge_pairs
from kgwork._provenance.contributions import DOCUMENT, ENTITY, OWNER, contributions_in, sources_shown
from kgwork._provenance.entity_records import record_of, uninformative
from kgwork._provenance.profile import Profile, Selector

_CANDIDATES = 5  # for each new entity, to read and to score
_ALIASES = 3  # that are looked up too
_LEAST_LIKENESS = 65  # most hits share one word and nothing else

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
    verdicts: Sequence[Verdict] | None,
    protect: Sequence[Selector],
) -> list[Proposal]:
    """No `verdicts` means no matching. It rests on the search index, whose failure fails no commit."""
    if verdicts is None:
        return []
    try:
        return _propose(store, version, profile, settings, verdicts, protect)
    except KgworkError as error:
        log.warning("The entities of %s were not matched with the graph's. %s", version.source, error)
        return []


def _propose(
    store: Store,
    version: Version,
    profile: Profile,
    settings: Matching,
    verdicts: Sequence[Verdict],
    protect: Sequence[Selector],
) -> list[Proposal]:
    """The best match for each. One that a person confirmed is entered in `version.resolved`."""
    with store.read() as transaction:
        if not transaction.exists(Probe(ENTITY)):
            return []
        known = version.resolved.keys() | {
            key for key, _ in transaction.find(Lookup(ENTITY, "id"), [each.id for each in version.claims])
        }
        documents = [node for _, node in transaction.find(Lookup(DOCUMENT, "id"), [version.source])]
        known |= {
            each.entity for each in contributions_in(transaction.relationships_at(documents))
        }  # if merged
    claims, index = [each for each in version.claims if each.id not in known], store.search_index()
    if not (claims and index.exists()):
        return []
    spellings = list(dict.fromkeys(name for each in claims for name in _names(each)))
    hits = dict(zip(spellings, index.resembling(spellings), strict=True))
    found = [_closest(claim, [hit for name in _names(claim) for hit in hits[name]]) for claim in claims]
    partners = confirmed_names(verdicts)
    for claim, candidates in zip(claims, found, strict=True):
        for name in partners.get(name_key(claim.values["name"]), ()):
            candidates += index.named(name, _CANDIDATES)
    with store.read() as transaction:
        nodes = _entities(transaction, {node for each in found for node in each}, version.source, protect)

    if not nodes:
        return []
    claims, found = (
        [each for each, some in zip(claims, found, strict=True) if some],
        [some for some in found if some],
    )
    records = _records(profile, version, claims, nodes)
    places = {node.id: place for place, node in enumerate(nodes, len(claims))}
    pairs = {
        (new, places[node]) for new, candidates in enumerate(found) for node in candidates if node in places
    }
    decided = decided_pairs(records, verdicts)
    settings = with_affinity_by_name(settings, [(version.source, version.document["name"])])
    best = {
        each.left: (each.right, each.score, "confident" if each.confident else "review", each.reasons)
        for each in sorted(
            judge_pairs(records, sorted(pairs - decided.keys()), settings), key=lambda m: (m.score, -m.right)
        )
    }
    confirmed = defaultdict(list)
    for (new, old), verdict in decided.items():
        if verdict.same and (new, old) in pairs and not differ_for_certain(records[new], records[old]):
            confirmed[new].append((old, 100.0, "confirmed", [f"{verdict.reviewer} confirmed this pair."]))
    # With several bearers of the confirmed name, it is not known which one was meant.
    chosen = {new: found[0] for new, found in confirmed.items() if len(found) == 1}
    # Nor may two that were rejected as a pair meet in a third.
    clashing = [(a, b) for (a, b), each in decided.items() if not each.same and a in chosen and b in chosen]
    barred = {new for a, b in clashing if chosen[a][0] == chosen[b][0] for new in (a, b)}
    best |= {new: match for new, match in chosen.items() if new not in barred}

    proposals = []
    for new, (old, score, band, reasons) in sorted(best.items()):
        claim, key = claims[new], nodes[old - len(claims)].properties["id"]
        if band == "confirmed":
            version.resolved[claim.id] = key
        proposals.append(
            Proposal(records[new].name, claim.id, records[old].name, key, round(score, 1), band, reasons)
        )
    return proposals


def _closest(claim: Claim, hits: Sequence[Named]) -> list[int]:
    own = [utils.default_process(each) for each in _names(claim)]
    close = []
    for node, names in dict(hits).items():
        pairs = [(a, b) for b in map(utils.default_process, names) for a in own]
        if any(fuzz.token_set_ratio(a, b, score_cutoff=_LEAST_LIKENESS) for a, b in pairs):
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
        and not any(each.matches(node.labels, node.properties) for each in protect)
    ]
    return sorted(nodes, key=lambda node: str(node.properties["id"]))


def _records(
    profile: Profile, version: Version, claims: Sequence[Claim], nodes: Sequence[Node]
) -> list[Record]:
    ignored = uninformative(profile)
    return [
        *(
            record_of(
                profile,
                ignored,
                c.values["name"],
                c.values | {"embedding": c.embedding},
                sources=[version.source],
            )
            for c in claims
        ),
        *(
            record_of(
                profile, ignored, n.properties["name"], n.properties, sources=sources_shown(n.properties)
            )
            for n in nodes
        ),
    ]
