"""Under the `support` rules: what stays although it lost a source, and why."""

from collections.abc import Collection, Iterable

from kgwork._base.errors import listing
from kgwork._plan.draft import Draft
from kgwork._rules.follow_ups import note_prose, note_sourceless_facts
from kgwork._rules.forget_names import names_of
from kgwork._rules.support.impact import SupportImpact
from kgwork._rules.support.source_table import Source
from kgwork._rules.tracing import (
    reachable,
)
from kgwork._snapshot.requests import Asking
from kgwork._snapshot.snapshot import Element, GraphSnapshot, is_outside


def note_survivors(impact: SupportImpact, draft: Draft) -> Asking[None]:
    """An entity's prose draws on its facts too, so their losses are its own."""
    snapshot, evidence = impact.snapshot, impact.evidence
    lost = {
        element: any(map(impact.is_forgotten, table[element]))
        for table in ((evidence.sources, evidence.back_references) if evidence.has_sources else ())
        for element in table.with_any(impact.is_dead)
        if element not in snapshot.unexamined
    }
    for (role, number), forgotten in list(lost.items()):
        if role == "fact":
            for end in snapshot.fact[number].start, snapshot.fact[number].end:
                lost["entity", end] = lost.get(("entity", end), False) or forgotten
    survivors = {survivor: forgotten for survivor, forgotten in lost.items() if survivor not in impact.gone}
    for element, forgotten in survivors.items():
        if element[0] in ("entity", "fact", "claim"):
            note_prose(draft, element, forgotten=forgotten)
        if forgotten and element[0] in ("entity", "fact"):
            draft.losing.add(element)
        if forgotten and element[0] != "community" and not is_outside(element[1]):
            _note_why_it_stays(impact, draft, element)
    of_forget = impact.forgotten | {element for element, forgotten in lost.items() if forgotten}
    _note_communities(impact, draft, {*impact.gone, *lost} - of_forget, of_forget)
    _note_nodes_without_role(impact, draft)
    if not snapshot.profile.facts_cite_sources:
        touched = {
            number for (role, number), forgotten in survivors.items() if forgotten and role == "entity"
        }
        note_sourceless_facts(draft, touched, (yield from _with_an_unlisted_end(impact, touched)))


def _note_why_it_stays(impact: SupportImpact, draft: Draft, element: Element) -> None:
    snapshot, (role, number) = impact.snapshot, element
    elements = impact.evidence.with_facts(number) if role == "entity" else [element]
    sources = [
        source for element in elements for source in impact.sources(element) if not impact.is_dead(source)
    ]
    if role != "fact" and number in snapshot.protected:
        draft.note("forget_leftovers", element, "It is protected, so it stays as it is.")
    elif role in ("chunk", "document") and not any(map(impact.is_forgotten, impact.sources(element))):
        return  # it only listed something that goes
    elif documents := [
        name for source in sources if impact.is_live(source) for name in _origins(impact, source)
    ]:
        draft.note("forget_survivors", element, f"Supported by {listing(documents)}.")
    elif other := snapshot.supported_elsewhere.get(element):
        draft.note("forget_survivors", element, f"The profile {other} supports it.")
    elif impact.seen_in(elements):
        draft.note("forget_survivors", element, "Another text names it.")
    else:
        why = (
            "One of its sources is unknown, or was entered by hand."
            if sources
            else "Another has the same key, so it is left alone."
        )
        draft.note("forget_leftovers", element, why)


def _origins(impact: SupportImpact, source: Source) -> Iterable[str]:
    """What a reviewer calls the documents behind a source."""
    snapshot = impact.snapshot
    if source.to == "chunk" and not snapshot.profile.chunks_need_documents:
        return [_file_of(snapshot, chunk) for chunk in impact.surviving(source)]
    documents = [
        document
        for document in impact.evidence.documents_of(source)
        if ("document", document) not in impact.gone
    ]
    return [snapshot.names[document] for document in documents or impact.surviving(source)]


def _file_of(snapshot: GraphSnapshot, chunk: int) -> str:
    names, properties = names_of(snapshot, chunk), snapshot.properties[chunk]
    recorded = (properties.get(name) for rule in snapshot.profile.file_names for name in rule.properties)
    return next((name for name in recorded if isinstance(name, str) and name in names), snapshot.names[chunk])


def _note_communities(
    impact: SupportImpact, draft: Draft, affected: set[Element], of_forget: set[Element]
) -> None:
    memberships = list(impact.evidence.memberships()) if affected or of_forget else []
    outdated = reachable(memberships, of_forget) if of_forget else set()
    for element in sorted(outdated | reachable(memberships, affected) if affected else outdated):
        if element[0] != "community" or element in impact.snapshot.unexamined or element in impact.gone:
            continue
        if element in outdated:
            draft.outdated.add(element)
        else:
            why = "It has lost a member or a source. Its summary, and any report on it, may repeat them."
            draft.note("needs_regeneration", element, why)


def _note_nodes_without_role(impact: SupportImpact, draft: Draft) -> None:
    """What a forgotten source links to as it would to an entity, but the profile gives no role."""
    snapshot = impact.snapshot
    frame, forgotten = snapshot.relationships, impact.chunks | impact.documents
    for link in (link for link in snapshot.profile.links if link.on == "entity" and forgotten):
        source, other = ("start", "end") if link.from_source else ("end", "start")
        for node in (
            frame.loc[(frame["type"] == link.type) & frame[source].isin(forgotten), other].unique().tolist()
        ):
            if snapshot.roles[node] is None:
                why = "It came from the forgotten text, but kgwork does not know it as an entity."
                draft.note("forget_leftovers", snapshot.element(node), why, subject=snapshot.names[node])


def _with_an_unlisted_end(impact: SupportImpact, touched: Collection[int]) -> Asking[list[int]]:
    """Where a chunk need not be linked to both ends of a fact that it states, one touched end is a sign."""
    if "fact" not in impact.snapshot.profile.incomplete:
        return []
    facts = sorted(
        {("fact", fact) for entity in touched for fact in impact.evidence.facts_of.of(entity).tolist()}
        - impact.gone
    )
    yield from impact.search_source_text(facts)
    return [
        fact.id
        for fact in (impact.snapshot.fact[number] for _, number in facts)
        if not impact.forgotten.isdisjoint(impact.text_matches["fact", fact.id].reaches())
        or not all(impact.sources(("entity", end)) for end in (fact.start, fact.end))
    ]
