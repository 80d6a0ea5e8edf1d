"""The check on names that name nothing."""

import re

from kgwork._checks.check import Examined, check
from kgwork._checks.types import entity_types
from kgwork._snapshot.columns import rows
from kgwork._snapshot.findings import Checked

# Not US, WHO or Mine, which are names too.
_PRONOUNS = frozenset(
    """i me my myself you your yourself he him his himself she her hers herself it its itself we our ourselves
    they them their themselves this that these those someone somebody something anyone everyone
    我 我们 你 你们 他 她 它 他们""".split()  # noqa: SIM905
)
_PLACEHOLDERS = frozenset(
    """n/a nan none null undefined unknown unnamed unspecified entity relationship entity_name entity_type
    entity_description source_entity target_entity content_keywords""".split()  # noqa: SIM905
) | {"entity name", "source entity", "target entity", "not specified", "not mentioned"}
_DELIMITER = re.compile(r"<\||\|>|<sep>|##|```|_delimiter\}|^\(\"?(?:entity|relationship)\b")
_PLACEHOLDER = re.compile(r"<[\w ]+>|\{[\w ]+\}")
_LETTER = re.compile(r"[^\W\d_]")
_FULL_STOP = re.compile(r"[^\W\d_]{3}(?<!inc)(?<!ltd)(?<!corp)\.$")
_IS_NUMERIC = re.compile("date|time|year|number|amount|quantity|value|money|price|percent|version|code", re.I)
_SENTENCE, _TOO_LONG = 5, 20  # words: with a full stop, and without


@check(
    "Junk names",
    "Entities whose name is a pronoun, a bare number, punctuation, a sentence or a piece of the prompt.",
    among="entities",
    quotes=True,
)
def junk_names(graph: Examined) -> Checked:
    snapshot = graph.snapshot
    entities = snapshot.of_role("entity")
    junk = {entity: why for entity, name in rows(entities, "name") if (why := _why_junk(name))}
    typed = entity_types(snapshot) if "is a bare number" in junk.values() else ()
    meant = {
        entity
        for entity, name in typed
        if junk.get(entity) == "is a bare number" and _IS_NUMERIC.search(name)
    }
    found = [
        snapshot.row(entity, f"The name {why}.")
        for entity, why in junk.items()
        if entity not in meant and ("entity", entity) not in snapshot.by_hand
    ]
    return Checked(len(entities), found)


def _why_junk(written: str) -> str | None:
    bare = written.strip("\"' \t\n")
    name = bare.lower()
    if name in _PRONOUNS and bare != "IT":
        return "is a pronoun"
    if name in _PLACEHOLDERS or (name[:1] in "<{" and _PLACEHOLDER.fullmatch(name)):
        return "is a placeholder"
    if not name.replace(" ", "").isalnum() and _DELIMITER.search(name):
        return "has a delimiter of the prompt"
    if not (name[:1].isalpha() or _LETTER.search(name)):
        return (
            "is a bare number"
            if any(map(str.isdigit, name))
            else "is only punctuation"
            if name
            else "is empty"
        )
    words = name.count(" ") + 1
    if words > _TOO_LONG or "\u3002" in name or (words >= _SENTENCE and _FULL_STOP.search(name)):
        return "is a whole sentence"
    return None
