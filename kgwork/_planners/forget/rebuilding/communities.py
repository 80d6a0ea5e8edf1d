"""Which communities a forget touches, and what their reports are rebuilt from."""

from collections.abc import Collection, Mapping

from kgwork._graph.values import Properties
from kgwork._plan.draft import Draft
from kgwork._plan.kinds import FORGET
from kgwork._planners.forget.edits import is_protected, read_properties
from kgwork._planners.forget.rebuilding.reports import (
    TITLES,
    members_of,
    outlines_of,
    parts_of,
    rebuild_report,
)
from kgwork._planners.forget.rebuilding.wording import Rebuilt
from kgwork._rules.protocol import Rules
from kgwork._rules.support.communities import reports_by_community
from kgwork._snapshot.requests import Asking, ReadTexts
from kgwork._snapshot.snapshot import Element, GraphSnapshot


def rebuilt_reports(
    draft: Draft, rules: Rules, rebuilt: list[Rebuilt], cut: Mapping[int, str]
) -> Asking[list[Rebuilt]]:
    snapshot, removed = draft.snapshot, draft.removed(FORGET)
    members = members_of(snapshot, rules.memberships())
    changed = removed | draft.outdated | set(map(snapshot.element, cut))
    touched = {
        node: members.get(node, set())
        for node in snapshot.of_role("community").index.tolist()
        if ("community", node) in changed or not changed.isdisjoint(members.get(node, ()))
    }
    _remove_findings(draft, touched.keys() - snapshot.protected)
    if not (snapshot.profile.prose_of("community") or snapshot.profile.prose_of("report")):
        why = "If it has a summary, that may repeat the forgotten text. The profile names none under `prose`."
        for node in (node for node in touched if ("community", node) not in removed):
            draft.note("needs_regeneration", ("community", node), why)
    reports = reports_by_community(snapshot)
    holders = {
        node: [("community", node), *(("report", n) for n in reports.get(node, ()))] for node in touched
    }
    stored = yield from read_prose(snapshot, [e for own in holders.values() for e in own if e not in removed])
    # A title alone is a number, or the user's own.
    stored = {element: values for element, values in stored.items() if values.keys() - set(TITLES)}
    for element in [element for element in stored if is_protected(snapshot, element)]:
        draft.note("forget_leftovers", element, "It is protected, so it stays as it is.")
        del stored[element]
    needed = {node: own for node, own in touched.items() if not stored.keys().isdisjoint(holders[node])}
    outlines = dict(outlines_of(snapshot, needed, draft.removed() | draft.in_doubt.keys()))

    covered = {e for own in outlines.values() for e in (*own.members, *(("fact", n) for n in own.facts))}
    prose = yield from read_prose(snapshot, covered)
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
            else snapshot.profile.prose_of(element[0])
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


def read_prose(snapshot: GraphSnapshot, elements: Collection[Element]) -> Asking[dict[Element, Properties]]:
    names = {role: snapshot.profile.prose_of(role) for role, _ in elements}
    with_prose = [e for e in elements if not snapshot.properties_of(e).keys().isdisjoint(names[e[0]])]
    found = yield from read_properties(with_prose, {name for own in names.values() for name in own})
    prose = {e: {name: values[name] for name in names[e[0]] if name in values} for e, values in found.items()}
    for element in (e for e in prose if e[0] == "community"):
        if (spec := snapshot.profile.nodes["community"]).is_named_by_user(snapshot.labels[element[1]]):
            prose[element] = {name: value for name, value in prose[element].items() if name not in spec.name}
    return prose
