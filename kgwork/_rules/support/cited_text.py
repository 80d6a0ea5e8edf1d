"""Under the `support` rules: the chunks that entities, facts and claims cite."""

import numpy as np

from kgwork._base.arrays import (
    Lists,
    Numbers,
    distinct,
    followed,
    joined,
    lists_by,
    lists_of,
    narrow,
    numbers,
    paired,
    unpaired,
)
from kgwork._rules.support.evidence import SupportEvidence
from kgwork._snapshot.citations import ByRole, Citations, with_ends


class CitedText:
    def __init__(self, evidence: SupportEvidence) -> None:
        self._evidence, sources = evidence, evidence.sources.sources
        self._chunks, self._documents = (
            lists_of({place: own.targets for place, own in enumerate(sources) if own.to == role})
            for role in ("chunk", "document")
        )
        whole = {
            document: [document] for document in evidence.snapshot.in_any_tenant("document").index.tolist()
        }
        self._parts = lists_of(whole | {document: list(own) for document, own in evidence.chunks_of.items()})
        self._owners = lists_by(*lists_of(evidence.chunks_of).pairs()[::-1])

    def citations(self, elements: ByRole) -> Citations:
        snapshot, none = self._evidence.snapshot, numbers(())
        sourceless = none if snapshot.profile.facts_cite_sources else elements.get("fact", none)
        asked = with_ends(snapshot, elements, sourceless)
        return Citations(snapshot, {role: self._of(role, own) for role, own in asked.items()}, sourceless)

    def _of(self, role: str, elements: Numbers) -> Lists:
        table = self._evidence.sources
        cited = self._cited(paired(*table.of_each(role, elements)))
        if role == "entity":  # one that cites nothing takes what its facts do
            lacking = np.flatnonzero(np.bincount(unpaired(cited)[0], minlength=len(elements)) == 0)
            ends, facts = self._evidence.facts_of.items(elements[lacking])
            at, sources = table.of_each("fact", facts)
            cited = joined([cited, self._cited(paired(lacking[ends[at]], sources))])
        places, nodes = unpaired(distinct(cited))
        return lists_by(elements[places], narrow(nodes))

    def _cited(self, sources: Numbers) -> Numbers:
        """Both are pairs. A document stands for its chunks, unless one of them is cited."""
        chunks, documents = followed(sources, self._chunks), followed(sources, self._documents)
        whole = (
            documents[~np.isin(documents, followed(chunks, self._owners))] if len(documents) else documents
        )
        return joined([chunks, followed(whole, self._parts)])
