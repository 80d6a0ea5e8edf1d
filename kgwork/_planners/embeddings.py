"""Plan new vectors for the texts that change, where the vectors are properties in the graph.

The plan holds the text and a stand-in. The service, if there is one, is asked at the apply.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import islice
from typing import NamedTuple, TypeGuard

import numpy as np
from msgspec import structs

from kgwork._frameworks.companions.protocol import packed_vector
from kgwork._graph.changes import Change, UpdateNode, UpdateRelationship
from kgwork._graph.model import edited
from kgwork._graph.values import Properties, Value, digest
from kgwork._plan.conditions import Condition, Unprotected
from kgwork._plan.draft import Draft
from kgwork._plan.kinds import CUT, FORGET
from kgwork._plan.repair import NewVector, Repair
from kgwork._planners.forget.committed.links import links_of
from kgwork._planners.forget.edits import edited_element, read_properties
from kgwork._profiles.embedded import fields_in, filled, stand_in_mark, templates_of
from kgwork._provenance.contributions import contributions_in
from kgwork._snapshot.columns import rows
from kgwork._snapshot.requests import Asking
from kgwork._snapshot.snapshot import Element, GraphSnapshot, is_outside, stand_ins_in

OLD_STAND_IN = "A stand-in may draw on a vector that this forget removes, so it is made again."
_SAMPLES = 3  # of each kind of vector: a text may have been edited since it was embedded
_MOST_RELATED = 16


class _Step(NamedTuple):
    repair: Repair
    place: int
    change: UpdateNode | UpdateRelationship


def plan_embeddings(draft: Draft, *, can_embed: bool, for_edits: bool) -> Asking[None]:
    stand_ins = dict(stand_ins_in(draft.snapshot))
    if not (stand_ins or for_edits or draft.forgotten):
        return
    removed = draft.removed()
    steps = _steps_on_embedded_text(draft, draft.removed(FORGET)) if draft.forgotten else {}
    marked = [element for element in stand_ins if element not in removed]
    if not (steps or for_edits or (marked and (can_embed or draft.forgotten))):
        return
    unfit = {*removed, *steps, *marked}
    yield from _take_samples(draft, {role for role, _ in (*steps, *marked)}, unfit)
    yield from _replace(draft, steps, unfit, can_embed=can_embed and bool(draft.samples))
    if draft.forgotten or (can_embed and draft.samples):
        yield from _renew(draft, [element for element in marked if element not in steps], unfit)


def _steps_on_embedded_text(draft: Draft, removed: Collection[Element]) -> dict[Element, list[_Step]]:
    snapshot, steps = draft.snapshot, defaultdict(list)
    watched = {
        role: {
            name: {name, *fields_in(template)}
            for name, template in templates_of(snapshot.profile, role).items()
        }
        for role in ("fact", *snapshot.profile.nodes)
    }
    for repair in draft.repairs:
        for place, change in enumerate(repair.changes):
            if not (element := edited_element(snapshot, change)):
                continue
            assert isinstance(change, UpdateNode | UpdateRelationship)
            for name, fields in watched.get(element[0], {}).items():
                if name in snapshot.properties_of(element) and fields & change.after.keys():
                    steps[element].append(_Step(repair, place, change))
                    break
    return {element: own for element, own in steps.items() if element not in removed}


def _replace(
    draft: Draft, steps: Mapping[Element, list[_Step]], unfit: Collection[Element], *, can_embed: bool
) -> Asking[None]:
    snapshot, related = draft.snapshot, _related(draft.snapshot, steps, unfit)
    near = yield from _vectors_of(snapshot, related)
    given = _given_by_commits(draft, [number for role, number in steps if role == "entity"])
    for element, stored in (yield from read_properties(steps, None)).items():
        for name, template in templates_of(snapshot.profile, element[0]).items():
            own = [step for step in steps[element] if {name, *fields_in(template)} & step.change.after.keys()]
            if not _is_vector(old := stored.get(name)) or digest(old) in given.get(element, ()):
                continue
            for step in own:  # nobody is to read its numbers
                step.change.before.pop(name, None)
            if any(name in step.change.after for step in own) and not given.get(element):
                continue  # it goes with the only committed source that gave one
            new = NewVector(0, name, template, "", len(old), _mean(near[element], old))
            for repair in _attach(new, stored, own) if own else ():
                if not can_embed:
                    repair.notes.append(
                        f"Its {name} gets a stand-in, with which a search may miss it. {_why(draft)}"
                    )


def _attach(new: NewVector, values: Properties, steps: list[_Step]) -> Iterator[Repair]:
    """It goes with the last of the forget's steps, and with each one that a reviewer may add."""
    last = max((step.repair.id for step in steps if step.repair.kind == FORGET), default=0)
    for repair, place, change in steps:
        values = edited(values, change.after)
        if repair.kind != FORGET or repair.id == last:
            text = "" if repair.kind == CUT else filled(new.template, values)
            repair.vectors.append(structs.replace(new, change=place, text=text))
            yield repair


def _why(draft: Draft) -> str:
    if draft.samples:
        return "With [embedding_service] in kgwork.toml, it is computed."
    return "No vector is left by which to tell that a service has the right model."


def _given_by_commits(draft: Draft, entities: Collection[int]) -> dict[Element, set[Value]]:
    """The digests of the vectors that an entity's other sources gave it, each of its own text."""
    if not draft.snapshot.profile.is_own_schema or (draft.forgotten and draft.forgotten.names):
        return {}
    given = {}
    for entity, links in links_of(draft, entities).items():
        kept = contributions_in(link for link in links if link.end not in draft.forgotten_documents)
        given["entity", entity] = {own.values["embedding"] for own in kept if "embedding" in own.values}
    return given


def _renew(draft: Draft, marked: Collection[Element], unfit: Collection[Element]) -> Asking[None]:
    """Stand-ins get true vectors. In a forget, they get new stand-ins at the least."""
    snapshot, related = draft.snapshot, _related(draft.snapshot, marked if draft.forgotten else (), unfit)
    near = yield from _vectors_of(snapshot, related)
    for element, stored in (yield from read_properties(marked, None)).items():
        role, node = element
        for name, template in templates_of(snapshot.profile, role).items():
            if stand_in_mark(name) not in stored or not _is_vector(stored.get(name)):
                continue
            if role == "fact":
                edge, node = draft.edge(snapshot.fact[element[1]]), snapshot.fact[element[1]].start
                change: Change = UpdateRelationship(edge, {}, {})
            elif node in snapshot.protected:
                continue
            else:
                change = UpdateNode(node, {}, {})
            conditions: list[Condition] = [] if role == "fact" else [Unprotected(node)]
            kind, reason, mean = "embed", f"Its {name} is a stand-in. The embedding service computes it.", ""
            if draft.forgotten:
                kind, reason, mean = FORGET, OLD_STAND_IN, _mean(near[element], stored[name])
            repair = draft.add(
                kind, node, reason, [change], subject=snapshot.name(element), conditions=conditions
            )
            repair.vectors.append(
                NewVector(0, name, template, filled(template, stored), len(stored[name]), mean)
            )


def _take_samples(draft: Draft, first: Collection[str], unfit: Collection[Element]) -> Asking[None]:
    """Texts with their vectors, by which the apply tells that the service has the model that made them."""
    snapshot, profile = draft.snapshot, draft.snapshot.profile
    for role in sorted(("fact", *profile.nodes), key=lambda role: role not in first):
        for name, template in templates_of(profile, role).items():
            having = ((role, n) for n, values in rows(snapshot.of_role(role), "properties") if name in values)
            chosen = list(islice((element for element in having if element not in unfit), _SAMPLES))
            for stored in (yield from read_properties(chosen, [name, *fields_in(template)])).values():
                if _is_vector(stored.get(name)) and (text := filled(template, stored)):
                    draft.samples.append((text, packed_vector(stored[name])))


def _related(
    snapshot: GraphSnapshot, elements: Collection[Element], unfit: Collection[Element]
) -> dict[Element, list[Element]]:
    """Those whose vector stays: a fact's ends and their facts, or a node's facts and else its neighbours."""
    ends = {
        element: (snapshot.fact[element[1]].start, snapshot.fact[element[1]].end)
        if element[0] == "fact"
        else element[1:]
        for element in elements
    }
    nodes, frame = {node for own in ends.values() for node in own}, snapshot.relationships
    facts, neighbours = defaultdict[int, list[Element]](list), defaultdict(list)
    at_them = frame[frame["start"].isin(nodes) | frame["end"].isin(nodes)]
    for number, start, end, is_fact in rows(at_them, "start", "end", "fact"):
        for node, other in (start, end), (end, start):
            facts[node] += [("fact", number)] if is_fact else []
            neighbours[node].append(snapshot.element(other))

    def usable(candidates: Iterable[Element]) -> Iterator[Element]:
        for other in dict.fromkeys(candidates):
            if other not in unfit and not is_outside(other[1]):
                has = snapshot.properties_of(other).keys()
                yield from [other] if has & templates_of(snapshot.profile, other[0]).keys() else ()

    related = {}
    for element, own in ends.items():
        nearest = [("entity", node) for node in own] if element[0] == "fact" else []
        nearest += [fact for node in own for fact in facts[node]]
        found = list(islice(usable(nearest), _MOST_RELATED))
        related[element] = found or list(
            islice(usable(n for node in own for n in neighbours[node]), _MOST_RELATED)
        )
    return related


def _vectors_of(
    snapshot: GraphSnapshot, related: Mapping[Element, list[Element]]
) -> Asking[dict[Element, list[Value]]]:
    names = {name for role in snapshot.profile.nodes for name in templates_of(snapshot.profile, role)}
    found = yield from read_properties({other for own in related.values() for other in own}, names)
    return {
        element: [vector for other in own for vector in found.get(other, {}).values()]
        for element, own in related.items()
    }


def _mean(values: Iterable[Value], like: list[float]) -> str:
    """With nothing to go by, it is a vector that is near to none."""
    vectors = [np.array(value) for value in values if _is_vector(value) and len(value) == len(like)]
    mean = sum((vector / (np.linalg.norm(vector) or 1) for vector in vectors), np.zeros(len(like)))
    mean = mean if mean.any() else np.ones(len(like))
    return packed_vector(mean / np.linalg.norm(mean))


def _is_vector(value: Value) -> TypeGuard[list[float]]:
    return type(value) is list and bool(value) and {*map(type, value)} <= {float, int}
