"""Under the `support` rules: an element's properties and links, once it gains or loses sources."""

import uuid
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from kgwork._frameworks.companions.changes import UpdateRow
from kgwork._graph.changes import CreateRelationship, Edge
from kgwork._graph.values import Properties, Value, same
from kgwork._plan.draft import Draft
from kgwork._profiles.schema import Citation, Link
from kgwork._provenance.id_lists import read_ids, with_ids, without_ids
from kgwork._rules.forget_names import names_of
from kgwork._rules.support.evidence import SupportEvidence, is_at_limit
from kgwork._rules.support.impact import SupportImpact
from kgwork._rules.support.source_table import Source
from kgwork._snapshot.columns import ids
from kgwork._snapshot.snapshot import Element, GraphSnapshot, is_outside


def trimmed(
    impact: SupportImpact, element: Element, properties: Properties, dead: Iterable[Source]
) -> Properties:
    """The edits that take these sources out."""
    unwanted: dict[Citation, set[Value]] = defaultdict(set)
    for source in dead:
        if isinstance(source.rule, Citation) and source.editable:
            unwanted[source.rule].add(source.value)
    edits: Properties = {}
    for rule, keys in unwanted.items():
        before = properties.get(rule.property)
        after = without_ids(before, keys, rule.separator)
        if rule.full_list and not read_ids(after, rule.separator):
            # The ids that survive were past the cut, and take the place of those that go.
            live = [
                source.value for source in impact.sources(element) if impact.is_live(source) and source.value
            ]
            after = with_ids(after, list(dict.fromkeys(live))[: rule.limit], rule.separator)
        if "" in rule.placeholders and not (
            read_ids(after, rule.separator) or element in impact.snapshot.by_hand
        ):
            continue  # an empty list would read as made by hand, and support its holder for good
        edits[rule.property] = after
        # Once it is shorter, only the mark can tell that the list was cut.
        mark = rule.cut_mark
        if mark and element in impact.evidence.cut and is_at_limit(before, rule):
            edits[mark.property] = properties.get(mark.property) or mark.value
    return _changed(properties, edits)


def in_rows(
    impact: SupportImpact, draft: Draft, element: Element, before: Properties, after: Properties
) -> Iterator[UpdateRow]:
    """Those of these edits that are made in the companion: to an outside source, or to a full list."""
    snapshot, (role, number) = impact.snapshot, element
    if role != "fact" and is_outside(number):
        for table, row in draft.rows_of(number).items():
            if names := [name for name in after if name in row]:
                sides = ({name: side[name] for name in names} for side in (before, after))
                yield UpdateRow(table, str(snapshot.keys[number]), *sides)
    for rule in snapshot.profile.references if element in impact.evidence.full_lists else ():
        if rule.on == role and (full := rule.full_list) and full.property in after:
            sides = ({full.field: side[full.property]} for side in (before, after))
            yield UpdateRow(full.file, snapshot.row_key(element, rule), *sides)


def forgotten_file_names(impact: SupportImpact) -> set[str]:
    """The names of the files that go, but for any that a surviving one shares."""
    snapshot = impact.snapshot
    named = ids(snapshot.in_any_tenant("document")) | impact.evidence.loose_chunks
    forgotten = impact.documents | impact.chunks
    kept = {name for node in named - forgotten for name in names_of(snapshot, node)}
    return {name for node in forgotten for name in names_of(snapshot, node)} - kept


def without_file_names(
    impact: SupportImpact, role: str, properties: Properties, names: Collection[str]
) -> Properties:
    edits = {
        name: without_ids(properties.get(name), names, rule.separator)
        for rule in impact.snapshot.profile.file_names
        if role in rule.on
        for name in rule.properties
    }
    return _changed(properties, edits)


def citing(impact: SupportImpact, entity: int, rule: Citation, targets: list[int]) -> Properties:
    """The edits by which an entity that has no source left cites these."""
    properties = impact.evidence.properties_of(("entity", entity))
    keys = list(dict.fromkeys(impact.snapshot.properties[target].get(rule.by) for target in targets))
    keys = [key for key in keys if key is not None]
    if not keys:
        return {}
    edits = {
        rule.property: keys[0]
        if rule.single
        else with_ids(properties.get(rule.property), keys, rule.separator)
    }
    if rule.full_list and rule.full_list.property in properties:
        edits[rule.full_list.property] = with_ids(properties[rule.full_list.property], keys, None)
    return edits


def linking(impact: SupportImpact, entity: int, rule: Link, target: int) -> CreateRelationship:
    snapshot = impact.snapshot
    source = snapshot.properties[target]
    properties = {name: source[name] for name in rule.copies if name in source}
    if rule.key:
        name = f"{snapshot.keys[target]} {rule.type} {snapshot.keys[entity]}"
        properties[rule.key] = str(uuid.uuid5(uuid.NAMESPACE_URL, name))
    start, end = (target, entity) if rule.from_source else (entity, target)
    return CreateRelationship(Edge(None, start, rule.type, end, properties), unless="any")


def ways_to_cite(evidence: SupportEvidence) -> list[Citation | Link]:
    """A new link takes each form that the graph's other entities use, or else the profile's first."""
    profile = evidence.snapshot.profile
    rules: list[Citation | Link] = [*profile.references, *profile.links]
    rules = [rule for rule in rules if rule.on == "entity"]
    used = {id(source.rule) for source in evidence.sources.sources}
    rules = [rule for rule in rules if id(rule) in used] or rules[:1]
    return [rule for rule in rules if not (isinstance(rule, Link) and rule.never_added)]


def missing_ends(snapshot: GraphSnapshot, entities: Iterable[int], ways: list[Citation | Link]) -> list[int]:
    """The stubs among these, if to cite a source would make an entity of one."""
    spec = snapshot.profile.nodes["entity"]
    if not any(isinstance(rule, Citation) and rule.property in spec.stub_lacks for rule in ways):
        return []
    return [entity for entity in entities if spec.is_stub(snapshot.properties[entity])]


def _changed(properties: Properties, edits: Properties) -> Properties:
    return {name: value for name, value in edits.items() if not same(value, properties.get(name))}
