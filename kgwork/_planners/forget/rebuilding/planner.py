"""Plan the steps that rebuild what stays: descriptions first, and then the reports that rest on them."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from kgwork._base.errors import listing
from kgwork._frameworks.companions.forgotten import Extracted, Forgotten
from kgwork._graph.values import Properties
from kgwork._models.chat import Ask
from kgwork._plan.draft import Draft
from kgwork._plan.kinds import FORGET
from kgwork._planners.forget.edits import Edits, is_protected, prose_of, read_properties
from kgwork._planners.forget.imported import imported_stores
from kgwork._planners.forget.rebuilding.descriptions import NAME_ALONE, Cited, rebuild_description
from kgwork._planners.forget.rebuilding.reports import (
    TITLES,
    members_of,
    outlines_of,
    parts_of,
    rebuild_report,
)
from kgwork._planners.forget.rebuilding.surviving import Surviving
from kgwork._planners.forget.rebuilding.wording import Rebuilt
from kgwork._planners.forget.spellings import Spellings
from kgwork._provenance.entity_records import ALIAS_PROPERTIES
from kgwork._rules.forget_names import handle
from kgwork._rules.protocol import Rules
from kgwork._rules.support.communities import reports_by_community
from kgwork._snapshot.requests import Asking, FindNames, ReadTexts
from kgwork._snapshot.snapshot import Element, GraphSnapshot, is_outside, rows

_NOTHING_LEFT = "No surviving text names it. Whatever else its old text said, even by hand, goes too."
_MOST_SOURCES = 200  # of one entity. They say more than any description has room for.


def plan_rebuilding(
    edits: Edits, rules: Rules, forgotten: Forgotten, cut: Mapping[int, str], ask: Ask | None
) -> Asking[None]:
    """`cut` has what is left of each source that loses sentences. It adds to `forgotten` what it replaces."""
    draft, snapshot = edits.draft, edits.draft.snapshot
    gone, removed = draft.removed(FORGET), draft.removed()
    touched = sorted(element for element in gone | draft.outdated if _is_described(snapshot, element))
    staying = [element for element in touched if element not in removed]
    cites = yield from rules.sources_of(touched)
    ends = {("entity", end) for element in touched for end in Spellings(snapshot, {}).ends(element)}
    wanted = [
        *prose_of(snapshot, "entity"),
        *ALIAS_PROPERTIES,
        *filter(None, [snapshot.profile.nodes["entity"].type]),
    ]
    stored = yield from read_properties({*touched, *ends}, wanted)
    spellings = Spellings(snapshot, stored)
    forgotten.touched += sorted(set(map(spellings.names, touched)))
    _note_what_they_stated(snapshot, forgotten, spellings, cites)

    cited = yield from _surviving_sources(
        rules, spellings, [e for e in staying if e in stored], cites, removed
    )
    sources = {source for own in cited.values() for source in own.kept} - cut.keys()
    lost = {source for own in cited.values() for source in own.lost}
    texts = (yield ReadTexts(sorted(sources))) | dict(cut)
    extractions = yield from _extractions(snapshot, sources, forgotten)
    if snapshot.profile.merge.joined_lists:  # by these, the forgotten parts of a description are known
        extractions |= yield from _extractions(snapshot, lost, Forgotten())
    surviving = Surviving(spellings, texts, extractions, forgotten)
    rebuilt = [
        rebuild_description(
            snapshot, surviving, element, edits.current(element, stored[element]), cited[element]
        )
        for element in cited
        if not is_protected(snapshot, element)
        if element not in draft.by_hand
        or surviving.draws_on_forgotten(_texts_in(snapshot, {element: stored[element]}), cited[element].kept)
    ]
    rebuilt += yield from _rebuilt_reports(draft, rules, rebuilt, cut)

    others = [element for element in gone if element[0] in ("claim", "community", "report")]
    old = {element: stored[element] for element in touched if element in stored}
    old |= yield from _read_prose(
        snapshot, [*others, *(new.element for new in rebuilt if new.element not in old)]
    )
    forgotten.old_texts += _texts_in(snapshot, old)
    for new in _by_the_model(rebuilt, forgotten, ask) if ask else rebuilt:
        names = listing(name for name, value in new.after.items() if value != new.before.get(name))
        reason = f"The forgotten text may have shaped its {names}. The new value is made from {new.basis}."
        if step := edits.add(new.element, reason, new.before, new.after):
            draft.rebuilt.add(new.element)
            step.notes += [_NOTHING_LEFT] if new.basis == NAME_ALONE else []


def _is_described(snapshot: GraphSnapshot, element: Element) -> bool:
    return element[0] == "entity" or (element[0] == "fact" and element[1] in snapshot.fact)


def _note_what_they_stated(
    snapshot: GraphSnapshot,
    forgotten: Forgotten,
    spellings: Spellings,
    cites: Mapping[Element, Collection[int]],
) -> None:
    stated = defaultdict(set)
    for element, sources in cites.items():
        for source in sources:
            stated[snapshot.roles[source], handle(snapshot, source)].add(spellings.names(element))
    for own in forgotten.sources:
        own.stated = sorted(stated[own.role, own.key])


def _surviving_sources(
    rules: Rules,
    spellings: Spellings,
    elements: list[Element],
    cites: Mapping[Element, Collection[int]],
    removed: Collection[Element],
) -> Asking[dict[Element, Cited]]:
    """What has no source of its own left goes by the texts that name it."""
    snapshot = rules.snapshot

    def kept(sources: Collection[int]) -> list[int]:
        staying = (source for source in sources if snapshot.element(source) not in removed)
        return sorted(staying, key=lambda source: (snapshot.keys[source] or "", source))

    own = {element: kept(cites[element]) for element in elements}
    if sought := {element: spellings.names(element) for element in elements if not own[element]}:
        found = yield FindNames(set(sought.values()), whole_words=True)
        chunks = snapshot.of_role(snapshot.profile.source_role)
        nodes = {key if is_outside(node) else node: node for node, key in rows(chunks, "key")}
        own |= {
            element: kept([nodes[c] for c in found[names] if c in nodes]) for element, names in sought.items()
        }
    return {
        element: Cited(
            sources if element[0] == "fact" else sources[:_MOST_SOURCES],
            sorted({*cites[element]} - {*sources}),
        )
        for element, sources in own.items()
    }


def _extractions(
    snapshot: GraphSnapshot, sources: Collection[int], forgotten: Forgotten
) -> Asking[dict[int, list[Extracted]]]:
    if not (sources and (beside := snapshot.beside or (yield from imported_stores(snapshot)))):
        return {}
    nodes = {handle(snapshot, source): source for source in sources}
    found = beside.caches.extractions(beside.companion, nodes.keys(), forgotten)
    return {nodes[key]: lines for key, lines in found.items()}


def _rebuilt_reports(
    draft: Draft, rules: Rules, rebuilt: list[Rebuilt], cut: Mapping[int, str]
) -> Asking[list[Rebuilt]]:
    snapshot, removed = draft.snapshot, draft.removed()
    members = members_of(snapshot, rules.memberships())
    changed = draft.removed(FORGET) | draft.outdated | set(map(snapshot.element, cut))
    touched = {
        node: members.get(node, set())
        for node in snapshot.of_role("community").index.tolist()
        if ("community", node) in changed or not changed.isdisjoint(members.get(node, ()))
    }
    _remove_findings(draft, touched)
    if not (prose_of(snapshot, "community") or prose_of(snapshot, "report")):
        why = "If it has a summary, that may repeat the forgotten text. The profile names none under `prose`."
        for node in (node for node in touched if ("community", node) not in removed):
            draft.note("needs_regeneration", ("community", node), why)
    reports = reports_by_community(snapshot)
    holders = {
        node: [("community", node), *(("report", n) for n in reports.get(node, ()))] for node in touched
    }
    stored = yield from _read_prose(
        snapshot, [e for own in holders.values() for e in own if e not in removed]
    )
    # A title alone is a number, or the user's own.
    stored = {element: values for element, values in stored.items() if values.keys() - set(TITLES)}
    for element in [element for element in stored if is_protected(snapshot, element)]:
        draft.note("forget_leftovers", element, "It is protected, so it stays as it is.")
        del stored[element]
    needed = {node: own for node, own in touched.items() if not stored.keys().isdisjoint(holders[node])}
    outlines = dict(outlines_of(snapshot, needed, removed))

    covered = {e for own in outlines.values() for e in (*own.members, *(("fact", n) for n in own.facts))}
    prose = yield from _read_prose(snapshot, covered)
    prose |= {new.element: new.before | new.after for new in rebuilt}
    texts = (yield ReadTexts([number for role, number in covered if role in ("chunk", "document")])) | dict(
        cut
    )
    separator, keywords = snapshot.profile.merge.separator, snapshot.profile.facts.keywords
    said = {snapshot.element(node): parts_of(text, separator) for node, text in texts.items()}
    for element in covered & prose.keys():
        names = (
            ()
            if element in draft.outdated and is_protected(snapshot, element)
            else prose_of(snapshot, element[0])
        )
        values = (prose[element].get(name) for name in names if name != keywords)
        said.setdefault(
            element, [p for text in values if isinstance(text, str) for p in parts_of(text, separator)]
        )
    return [
        rebuild_report(snapshot, element, stored[element], outline, said)
        for node, outline in outlines.items()
        for element in holders[node]
        if element in stored
    ]


def _remove_findings(draft: Draft, communities: Collection[int]) -> None:
    """Where each finding is a node of its own. The rebuilt report has the new ones in its text."""
    snapshot, frame = draft.snapshot, draft.snapshot.relationships
    link = snapshot.profile.nodes["community"].findings if communities else None
    nodes = (
        set(frame.loc[(frame["type"] == link) & frame["start"].isin(communities), "end"].tolist())
        if link
        else set()
    )
    draft.prepare_deletions(nodes := nodes - snapshot.protected)
    for node in sorted(nodes):
        draft.delete(FORGET, node, "It is a finding of a report that may repeat the forgotten text.")


def _read_prose(snapshot: GraphSnapshot, elements: Collection[Element]) -> Asking[dict[Element, Properties]]:
    names = {role: prose_of(snapshot, role) for role, _ in elements}
    with_prose = [e for e in elements if not snapshot.properties_of(e).keys().isdisjoint(names[e[0]])]
    found = yield from read_properties(with_prose, {name for own in names.values() for name in own})
    prose = {e: {name: values[name] for name in names[e[0]] if name in values} for e, values in found.items()}
    for element in (e for e in prose if e[0] == "community"):
        if (spec := snapshot.profile.nodes["community"]).is_named_by_user(snapshot.labels[element[1]]):
            prose[element] = {name: value for name, value in prose[element].items() if name not in spec.name}
    return prose


def _texts_in(snapshot: GraphSnapshot, stored: Mapping[Element, Properties]) -> list[str]:
    values = (own.get(name) for (role, _), own in stored.items() for name in prose_of(snapshot, role))
    return sorted({value for value in values if isinstance(value, str) and value.strip()})


def _by_the_model(rebuilt: list[Rebuilt], forgotten: Forgotten, ask: Ask) -> list[Rebuilt]:
    """An answer that is empty, or names a forgotten entity from the model's own memory, is not taken."""
    asked = {place: question for place, new in enumerate(rebuilt) if (question := new.question())}
    names_forgotten, bettered = forgotten.mentions(), list(rebuilt)
    for place, answer in zip(asked, ask(list(asked.values())) if asked else [], strict=True):
        new = rebuilt[place]
        after = answer and new.from_answer(answer)
        if after and not any(names_forgotten(value) for value in after.values() if isinstance(value, str)):
            bettered[place] = new._replace(after=after, basis=f"{new.basis}, by the chat service")
    return bettered
