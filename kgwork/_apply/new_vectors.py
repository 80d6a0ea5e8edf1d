"""Write the vectors that are properties in the graph, with the changes of the texts that they are made of."""

import logging
from collections.abc import Iterable, Sequence

from msgspec import structs

from kgwork._apply.working_set import DriftError, WorkingSet
from kgwork._frameworks.companions.protocol import VECTOR, vector_in
from kgwork._frameworks.companions.vectors import Embed, is_same_model, require_same_model
from kgwork._graph.changes import Change, UpdateNode, UpdateRelationship
from kgwork._graph.model import edited
from kgwork._graph.store import Vector
from kgwork._graph.values import Properties
from kgwork._plan.repair import NewVector, Plan, Repair
from kgwork._profiles.embedded import filled, stand_in_mark
from kgwork._provenance.checksums import rechecked


class NewVectors:
    def __init__(self, plan: Plan, repairs: Sequence[Repair], embed: Embed | None) -> None:
        """It asks for what it can before the first write, so a service that fails leaves all as it was."""
        texts = [vector.text for repair in repairs for vector in repair.vectors]
        texts = list(dict.fromkeys([*texts, *(text for r in repairs if r.edit for text in r.edit.texts)]))
        self._embed = embed if embed and texts and plan.samples and _fits(embed, plan) else None
        texts = list(filter(None, texts))
        self._computed = dict(zip(texts, self._embed(texts), strict=True)) if self._embed else {}

    def added(self, change: Change, vectors: Iterable[NewVector], working: WorkingSet) -> tuple[Change, int]:
        """The change with its new vectors, and how many of them are stand-ins."""
        assert isinstance(change, UpdateNode | UpdateRelationship)
        found = (
            working.node(change.node) if isinstance(change, UpdateNode) else working.relationship(change.edge)
        )
        values = edited(found.properties, change.after)
        after: Properties = {}
        for new in vectors:
            vector = self.of(filled(new.template, values))
            is_computed = vector is not None and len(vector) == new.length
            if not (is_computed or new.stand_in):
                raise DriftError(
                    "It needs the embedding service that made the other vectors. Set it in kgwork.toml."
                )
            vector = vector if vector is not None and is_computed else vector_in({VECTOR: new.stand_in})
            after |= {
                new.property: vector.tolist(),
                stand_in_mark(new.property): None if is_computed else True,
            }
        stand_ins = sum(value is True for value in after.values())
        return structs.replace(change, after=change.after | after | rechecked(values, after)), stand_ins

    def of(self, text: str) -> Vector | None:
        """The text that a cut or an edit leaves depends on which others were approved."""
        if self._embed and text not in self._computed:
            self._computed[text] = self._embed([text])[0]
        return self._computed.get(text)


def _fits(embed: Embed, plan: Plan) -> bool:
    """Where the profile does not say what was embedded, a miss may be due to the text, and stops nothing."""
    known = [(text, vector_in({VECTOR: packed})) for text, packed in plan.samples]
    if plan.profile.facts.embedded or any(spec.embedded for spec in plan.profile.nodes.values()):
        require_same_model(embed, known)
    elif not is_same_model(embed, known):
        logging.getLogger("kgwork").warning(
            "The embedding service does not give the stored vectors, so it is not used. Check its model, "
            "and say with `embedded` in a profile which text each vector is made from."
        )
        return False
    return True
