"""What the audit established for a repair, and apply checks again."""

from collections.abc import Iterator, Sequence

from kgwork._base.errors import listing
from kgwork._graph.changes import CreateRelationship, Edge
from kgwork._graph.values import Key
from kgwork._plan.conditions import (
    CompanionUnchanged,
    Linked,
    Missing,
    NoNewMention,
    Present,
    PropertyUnchanged,
)
from kgwork._plan.repair import Plan, Repair
from kgwork._report.changes import edge_name
from kgwork._report.plain import Wording


def evidence_in_words(repair: Repair, plan: Plan, wording: Wording) -> Iterator[str]:
    """The part that tells a reviewer more than the reason does."""
    for condition in repair.conditions:
        if isinstance(condition, Linked):
            yield f"It keeps its source {wording.node(plan.nodes[condition.edge.end])}."
        elif isinstance(condition, NoNewMention):
            yield f"No text that stays names {' together with '.join(condition.names)}."


def technical_evidence(repair: Repair, plan: Plan) -> Iterator[str]:
    missing: dict[tuple[Key, ...], list[str]] = {}
    for condition in repair.conditions:
        match condition:
            case Missing():
                lookup = plan.lookups[condition.lookup]
                label = None if plan.profile.tenant_is_label else lookup.label  # a workspace names no kind
                what = label or ("relationship" if lookup.relationships else "node")
                missing.setdefault(condition.keys, []).append(what)
            case Present():
                where = f", in {condition.part_of}" if condition.part_of else ""
                yield f"The source {plan.nodes[condition.node].name} exists{where}."
            case PropertyUnchanged(element=Edge() as fact):
                yield f"{edge_name(fact, plan.nodes)} cites the source in {condition.property}."
            case CompanionUnchanged():
                yield f"Checked against {condition.file}."
    for keys, labels in missing.items():
        shown = _stems(keys) if plan.profile.is_own_schema else keys
        yield f"No {' or '.join(dict.fromkeys(labels))} has the key {listing(shown)}."
    for change in repair.changes:
        if isinstance(change, CreateRelationship) and plan.profile.is_own_schema:
            target = plan.nodes[change.edge.end]
            yield f"The {target.label or 'node'} {target.name} exists."


def _stems(keys: Sequence[Key]) -> list[str]:
    """The end of an id in a text is uncertain, so the longer readings are looked up too."""
    stems: list[str] = []
    for key in sorted(map(str, keys)):
        if not (stems and key.startswith(stems[-1]) and not key[len(stems[-1]) :][:1].isalnum()):
            stems.append(key)
    return stems
