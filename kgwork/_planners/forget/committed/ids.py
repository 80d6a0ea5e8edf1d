"""Replace the ids that spell a forgotten name, in all that cites them."""

import json
import re
from collections.abc import Collection, Mapping

from kgwork._base.text import as_json
from kgwork._graph.values import Properties, Value
from kgwork._plan.kinds import FORGET
from kgwork._planners.forget.edits import Edits, is_protected, read_properties
from kgwork._provenance.contributions import (
    FURTHER_CITATIONS,
    OF_AN_INGEST,
    OWNER,
    REMOVED_FROM,
    VALUES,
    nameless_id,
)
from kgwork._snapshot.requests import Asking
from kgwork._snapshot.snapshot import Element

_IDS = "id", OWNER, "chunk_id", "entity_id"


def change_ids_with_the_name(edits: Edits, holders: Collection[Element]) -> Asking[None]:
    """Whatever cites such an id has the name too, and so is among the `holders`."""
    draft, snapshot = edits.draft, edits.draft.snapshot
    if not (snapshot.profile.is_own_schema and draft.forgotten):
        return
    mentions, staying = draft.forgotten.mentions(), set(holders) - draft.removed(FORGET)
    # A protected entity is not edited, so what it cites keeps its id.
    fixed = " ".join(str(snapshot.properties[e[1]]) for e in staying if is_protected(snapshot, e))
    keys = (snapshot.keys[number] for role, number in staying if role in ("entity", "document"))
    if ids := {key: nameless_id(key) for key in keys if key and mentions(key) and key not in fixed}:
        yield from change_ids(edits, ids, staying)
    # A file that was moved or is listed in a manifest has a path that is not its document's id.
    documents = edits.editable({element for element in staying if element[0] == "document"})
    for element, stored in sorted((yield from read_properties(documents, OF_AN_INGEST)).items()):
        if any(mentions(str(stored.get(name, ""))) for name in ("document_id", "path")):
            before = edits.current(element, stored)
            edits.add(element, "Its file has the forgotten name.", before, dict.fromkeys(OF_AN_INGEST))


def change_ids(edits: Edits, ids: Mapping[str, str], holders: Collection[Element]) -> Asking[None]:
    spelt = {
        form: new for old, new in ids.items() for form in (old, as_json(old)[1:-1], json.dumps(old)[1:-1])
    }
    any_id = f"({'|'.join(map(re.escape, sorted(spelt, key=len, reverse=True)))})(?![^\\W_])"
    whole, cited = re.compile(f"^({REMOVED_FROM}|){any_id}"), re.compile(f'(://|_id": ?"){any_id}')

    def changed(name: str, value: Value) -> Value:
        is_json = name in (VALUES, FURTHER_CITATIONS) or name.startswith("[")
        if not (isinstance(value, str) and (is_json or name in _IDS)):
            return value
        return (cited if is_json else whole).sub(lambda found: found[1] + spelt[found[2]], value)

    for element, stored in sorted((yield from read_properties(edits.editable(holders), None)).items()):
        before = edits.current(element, stored)
        after: Properties = {name: changed(name, value) for name, value in before.items()}
        if element[0] == "document" and after.get("id") != before.get("id"):  # its file goes by the old id
            after |= dict.fromkeys(OF_AN_INGEST)
        edits.add(element, "It has or cites an id that spells the forgotten name.", before, after)
