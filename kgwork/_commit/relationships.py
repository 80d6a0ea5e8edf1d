"""Put a version's links or facts in the place of the stored ones, with what a person did to those."""

from collections.abc import Collection

from kgwork._commit.edits import Kept, by_hand, overruled, persons_work, shown, with_checksums
from kgwork._graph.changes import ALWAYS
from kgwork._graph.model import Relationship, edited
from kgwork._graph.recorder import Recorder
from kgwork._graph.values import Properties, same
from kgwork._profiles.schema import EDITED
from kgwork._provenance.checksums import CHECKSUMS
from kgwork._provenance.contributions import FORMER_LINK, LINK, OWNER, REMOVED_FROM


class Relationships:
    def __init__(self, recorder: Recorder, source: str, kept: Kept, *, is_same_version: bool) -> None:
        self._recorder, self._source, self._kept = recorder, source, kept
        self._is_same_version = is_same_version

    def put(
        self, wanted: list[Relationship], stored: list[Relationship], key: str, own: Collection[str]
    ) -> list[Relationship]:
        """`key` tells which stored one is which, and `own` are the properties that a commit writes.

        Returns the stored ones that went, with no successor and nothing of a person's.
        """
        by_key = {old.properties.get(key): old for old in stored}
        succeeded = set()
        for new in wanted:
            if old := by_key.get(new.properties[key]):
                succeeded.add(old.id)
                self._succeed(old, new, own)
            else:
                new.properties = with_checksums(new.properties)
                self._recorder.create_relationship(new)
        gone = []
        for old in (old for old in stored if old.id not in succeeded):
            if held := persons_work(old.properties, own):
                # It loses what the source said, and keeps what lets a later version or a forget find it.
                left = {key: old.properties.get(key), OWNER: REMOVED_FROM + self._source, CHECKSUMS: ""}
                name = FORMER_LINK if old.type == LINK else old.type
                remainder = Relationship(0, name, old.start, old.end, edited(left, held | _record(old)))
                self._kept.elements.append(self._in_words(remainder))
                self._replace(old, remainder)
            else:
                self._recorder.delete_relationship(old, ALWAYS)
                gone.append(old)
        return gone

    def _succeed(self, old: Relationship, new: Relationship, own: Collection[str]) -> None:
        if self._is_same_version and (old.start, old.end) == (new.start, new.end):
            return
        given, held = with_checksums(new.properties), by_hand(old.properties, own)
        if overruled(held, given):
            self._kept.note_edits(self._in_words(old), held, given)
        # A fact's id stands for the type that the source gave it, so another is a person's.
        name = LINK if old.type == FORMER_LINK else old.type
        self._replace(old, Relationship(0, name, new.start, new.end, given | held | _record(old)))

    def _replace(self, old: Relationship, new: Relationship) -> None:
        if (old.start, old.end) != (new.start, new.end) or not same(old.properties, new.properties):
            self._recorder.delete_relationship(old, ALWAYS)
            self._recorder.create_relationship(new)

    def _in_words(self, relationship: Relationship) -> str:
        start, end = (self._recorder.nodes[node] for node in (relationship.start, relationship.end))
        return f"{shown(start)} —{relationship.type}→ {shown(end)}"


def _record(old: Relationship) -> Properties:
    """By this, an audit knows that a person has edited it."""
    return {EDITED: old.properties[EDITED]} if EDITED in old.properties else {}
