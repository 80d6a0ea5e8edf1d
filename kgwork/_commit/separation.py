"""Take a source's entity out of the one that it was merged into, once a person has rejected that pair.

An ingest cannot be undone, so this is the way back from what it merged.
"""

import logging
from collections.abc import Sequence

from kgwork._commit.version import Version
from kgwork._graph.model import Lookup, Node
from kgwork._graph.store import Store
from kgwork._graph.values import Properties
from kgwork._identity.records import Record
from kgwork._identity.remembered import Verdict, decided_pairs, index_of
from kgwork._provenance.contributions import DOCUMENT, LINK, Contribution, contribution_in, contributions_in

log = logging.getLogger("kgwork")


def separate_the_rejected(store: Store, version: Version, verdicts: Sequence[Verdict]) -> None:
    """Enters them in `version.apart`."""
    index = index_of(verdicts)
    doubted = {
        claim.id for claim in version.claims if index.has_rejection_of(_record(claim.values, version.source))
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
                members = contributions_in(transaction.relationships_from([node.id], LINK))
                if reviewer := _who_rejected(given, node, members, verdicts):
                    version.apart.add(given.entity)
                    said = "%s of %s is taken out of %s, since %s rejected that merge."
                    log.warning(
                        said, given.values.get("name"), version.source, node.properties.get("name"), reviewer
                    )


def _who_rejected(
    given: Contribution, node: Node, members: Sequence[Contribution], verdicts: Sequence[Verdict]
) -> str | None:
    records = [_record(given.values, given.source)]
    records += [_record(member.values, member.source) for member in members if member.entity != given.entity]
    if all(member.entity != node.properties.get("id") for member in members):
        records.append(_record(node.properties))  # another writer made it
    decided = decided_pairs(records, verdicts)
    return next(
        (verdict.reviewer for pair, verdict in decided.items() if 0 in pair and not verdict.same), None
    )


def _record(values: Properties, *sources: str) -> Record:
    return Record(str(values.get("name", "")), str(values.get("type", "")), sources=frozenset(sources))
