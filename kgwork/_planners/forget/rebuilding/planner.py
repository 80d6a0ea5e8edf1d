"""Plan the steps that rebuild what stays: descriptions first, and then the reports that rest on them."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from kgwork._frameworks.companions.forgotten import Extracted, Forgotten
from kgwork._graph.values import Properties
from kgwork._models.chat import Ask
from kgwork._plan.draft import Draft
from kgwork._plan.kinds import FORGET
from kgwork._planners.forget.edits import Edits, read_properties
from kgwork._planners.forget.imported import imported_stores
from kgwork._planners.forget.rebuilding.communities import read_prose, rebuilt_reports
from kgwork._planners.forget.rebuilding.descriptions import (
    NAME_ALONE,
    Cited,
    rebuild_description,
    without_mentions,
)
from kgwork._planners.forget.rebuilding.surviving import Surviving
from kgwork._planners.forget.rebuilding.wording import Rebuilt
from kgwork._planners.forget.spellings import Spellings
from kgwork._provenance.entity_records import ALIAS_PROPERTIES
from kgwork._rules.forget_names import handle
from kgwork._rules.protocol import Rules
from kgwork._snapshot.columns import rows
from kgwork._snapshot.requests import Asking, FindNames, ReadTexts
from kgwork._snapshot.snapshot import Element, GraphSnapshot, is_outside

_NOTHING_LEFT = "No surviving text names it. Whatever else its old text said, even by hand, goes too."
_MOST_SOURCES = 200  # of one entity. They say more than any description has room for.


def plan_rebuilding(
    edits: Edits, rules: Rules, forgotten: Forgotten, cut: Mapping[int, str], ask: Ask | None
) -> Asking[None]:
    """`cut` has what is left of each source that loses sentences. It adds to `forgotten` what it replaces."""
    draft, snapshot = edits.draft, edits.draft.snapshot
    gone = draft.removed(FORGET)
    touched = sorted(element for element in gone | draft.outdated if _is_described(snapshot, element))
    cites = yield from rules.sources_of(touched)
    ends = {("entity", end) for element in touched for end in Spellings(snapshot).ends(element)}
    wanted = [*snapshot.profile.prose_of("entity"), *ALIAS_PROPERTIES, snapshot.profile.nodes["entity"].type]
    stored = yield from read_properties({*touched, *ends}, list(filter(None, wanted)))
    spellings = Spellings(snapshot, stored)
    forgotten.touched += sorted(set(map(spellings.names, touched)))
    _note_what_they_stated(snapshot, forgotten, spellings, cites)

    old = {element: stored[element] for element in touched if element in stored}
    current = {
        element: edits.current(element, old[element])
        for element in edits.editable(old)
        if not draft.in_doubt.get(element)
    }
    rebuilt = yield from _rebuilt_descriptions(draft, forgotten, spellings, current, cites, cut)
    rebuilt += yield from rebuilt_reports(draft, rules, rebuilt, cut)

    others = [element for element in gone if element[0] in ("claim", "community", "report")]
    old |= yield from read_prose(
        snapshot, [*others, *(new.element for new in rebuilt if new.element not in old)]
    )
    forgotten.old_texts += _texts_in(snapshot, old)
    for new in _by_the_model(rebuilt, forgotten, ask) if ask else rebuilt:
        reason = f"What it says may come from the forgotten text. It is written again from {new.basis}."
        if step := edits.add(new.element, reason, new.before, new.after):
            draft.rebuilt.add(new.element)
            step.notes += [_NOTHING_LEFT] if new.basis == NAME_ALONE else []


def _rebuilt_descriptions(
    draft: Draft,
    forgotten: Forgotten,
    spellings: Spellings,
    current: Mapping[Element, Properties],
    cites: Mapping[Element, Collection[int]],
    cut: Mapping[int, str],
) -> Asking[list[Rebuilt]]:
    snapshot, lost_text = draft.snapshot, "\n\n".join(source.lost for source in forgotten.sources)
    # It cites no source, and the forgotten text does not name it. So all that it can have is the name.
    unsourced = {
        element
        for element in (current if forgotten.names else ())
        if not (cites[element] or element in draft.losing)
        if not all(spellings.mentions(end)(lost_text) for end in spellings.ends(element))
    }
    cited = yield from _surviving_sources(
        draft, spellings, {e: cites[e] for e in current if e not in unsourced}
    )
    sources = {source for own in cited.values() for source in own.kept} - cut.keys()
    texts = (yield ReadTexts(sorted(sources))) | dict(cut)
    extractions = yield from cached_extractions(snapshot, sources, forgotten)
    if snapshot.profile.merge.joined_lists:  # by these, the forgotten parts of a description are known
        lost = {source for own in cited.values() for source in own.lost}
        extractions |= yield from cached_extractions(snapshot, lost, Forgotten())
    surviving = Surviving(spellings, texts, extractions, forgotten)
    return [
        *(without_mentions(snapshot, element, current[element], forgotten) for element in sorted(unsourced)),
        *(
            rebuild_description(snapshot, surviving, element, current[element], own)
            for element, own in cited.items()
            if element not in draft.by_hand
            or surviving.draws_on_forgotten(_texts_in(snapshot, {element: current[element]}), own.kept)
        ),
    ]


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
    draft: Draft, spellings: Spellings, cites: Mapping[Element, Collection[int]]
) -> Asking[dict[Element, Cited]]:
    """What has no source of its own left goes by the texts that name it."""
    snapshot, removed = draft.snapshot, draft.removed()

    def kept(sources: Collection[int]) -> list[int]:
        staying = (source for source in sources if snapshot.element(source) not in removed)
        return sorted(staying, key=lambda source: (snapshot.keys[source] or "", source))

    own = {element: kept(sources) for element, sources in cites.items()}
    if sought := {element: spellings.names(element) for element in own if not own[element]}:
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


def cached_extractions(
    snapshot: GraphSnapshot, sources: Collection[int], forgotten: Forgotten
) -> Asking[dict[int, list[Extracted]]]:
    if not (sources and (beside := snapshot.beside or (yield from imported_stores(snapshot)))):
        return {}
    nodes = {handle(snapshot, source): source for source in sources}
    found = beside.caches.extractions(beside.companion, nodes.keys(), forgotten)
    return {nodes[key]: lines for key, lines in found.items()}


def _texts_in(snapshot: GraphSnapshot, stored: Mapping[Element, Properties]) -> list[str]:
    values = (own.get(name) for (role, _), own in stored.items() for name in snapshot.profile.prose_of(role))
    return sorted({value for value in values if isinstance(value, str) and value.strip()})


def _by_the_model(rebuilt: list[Rebuilt], forgotten: Forgotten, ask: Ask) -> list[Rebuilt]:
    """An answer that is empty, or names a forgotten entity from the model's own memory, is not taken."""
    asked = {place: question for place, new in enumerate(rebuilt) if (question := new.question())}
    names_forgotten, improved = forgotten.mentions(), list(rebuilt)
    for place, answer in zip(asked, ask(list(asked.values())) if asked else [], strict=True):
        new = rebuilt[place]
        after = answer and new.from_answer(answer)
        if after and not any(names_forgotten(value) for value in after.values() if isinstance(value, str)):
            improved[place] = new._replace(after=after, basis=f"{new.basis}, by the chat service")
    return improved
