"""Follow a name that a forget changes into the texts that it has rebuilt, and into claims and ids."""

from kgwork._base.mentions import Mentions
from kgwork._base.text import as_json
from kgwork._graph.changes import UpdateNode, UpdateRelationship
from kgwork._plan.kinds import FORGET
from kgwork._planners.forget.committed.ids import change_ids
from kgwork._planners.forget.edits import Edits, read_properties
from kgwork._provenance.contributions import (
    nameless_id,
)
from kgwork._snapshot.columns import rows
from kgwork._snapshot.requests import Asking


def follow_new_names(edits: Edits) -> Asking[None]:
    draft, snapshot = edits.draft, edits.draft.snapshot
    names = [name for _, name in rows(snapshot.nodes, "name")] if draft.renamed else []
    for entity, (old, new) in draft.renamed.items():
        old_name, key = (
            Mentions([old], longer=[name for name in names if old in name != old]),
            snapshot.keys[entity],
        )
        _in_rebuilt_texts(edits, old_name, new)
        if key == old:
            copies = {name for copy in snapshot.profile.merge.mentions for name in copy.properties}
            claims = [("claim", node) for node in snapshot.of_role("claim").index.tolist()]
            for claim, stored in (
                yield from read_properties(set(claims) - draft.removed(FORGET), copies)
            ).items():
                before = edits.current(claim, stored)
                after = {name: new for name in copies if before.get(name) == old}
                edits.add(claim, "It is about an entity that takes another name.", before, after)
        if snapshot.profile.is_own_schema and key and old_name(key):
            entities = rows(snapshot.of_role("entity"), "properties")
            citers = {("entity", node) for node, values in entities if f"://{key}" in str(values)}
            yield from change_ids(
                edits, {key: new if key == old else nameless_id(key)}, {("entity", entity), *citers}
            )


def _in_rebuilt_texts(edits: Edits, old: Mentions, new: str) -> None:
    """They were made while it had its old name."""
    snapshot = edits.draft.snapshot
    prose = {name for role in ("fact", *snapshot.profile.nodes) for name in snapshot.profile.prose_of(role)}
    texts: dict[str, str] = {}
    for change in (change for step in edits.draft.repairs if step.kind == FORGET for change in step.changes):
        if isinstance(change, UpdateNode | UpdateRelationship):
            for name in prose & change.after.keys():
                if isinstance(text := change.before.get(name), str):  # an earlier step may have set it
                    change.before[name] = texts.get(text, text)
                if isinstance(text := change.after[name], str):
                    spelt = as_json(new)[1:-1] if text.startswith(("[", "{")) else new
                    change.after[name] = texts[text] = old.replaced(text, spelt)
    edits.read_again()
