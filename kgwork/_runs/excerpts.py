"""The sentences that a run's pages show beside its repairs and findings, kept in excerpts.json."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from msgspec import Struct

from kgwork._base.excerpts import Excerpt
from kgwork._graph.changes import CreateNode, NodeChange
from kgwork._plan.conditions import Present
from kgwork._plan.draft import Draft
from kgwork._plan.kinds import CUT
from kgwork._plan.repair import Repair, removes
from kgwork._rules.excerpts import Sought, excerpts_for, sought_for
from kgwork._rules.forget_names import handle
from kgwork._rules.protocol import Rules
from kgwork._snapshot.disabled_sources import hidden_in
from kgwork._snapshot.findings import Found
from kgwork._snapshot.requests import Asking
from kgwork._snapshot.snapshot import Element, GraphSnapshot

EXCERPTS_VERSION = 1
# Nobody reads more one by one, and each takes about a kilobyte of the page.
MOST_REPAIRS, MOST_OF_A_CHECK = 5_000, 200
_TO_A_REPAIR = 3


class Excerpts(Struct):
    repairs: dict[int, list[tuple[str, Excerpt]]] = {}  # by id, each with the name of what it is about
    findings: dict[int, Excerpt] = {}  # by their place
    version: int = EXCERPTS_VERSION


class _Subject(NamedTuple):
    element: Element
    sources: Sequence[int] = ()  # those that a repair ties it to, in place of its own


def find_excerpts(rules: Rules, draft: Draft, findings: Found) -> Asking[Excerpts]:
    snapshot, hidden = rules.snapshot, hidden_in(rules.snapshot)
    every = ((repair, list(islice(_subjects(draft, repair), _TO_A_REPAIR))) for repair in draft.repairs)
    repairs = list(islice(((repair, subjects) for repair, subjects in every if subjects), MOST_REPAIRS))
    found = dict(_elements_of(findings))
    elements = {*found.values(), *(subject.element for _, subjects in repairs for subject in subjects)}
    known = yield from sought_for(rules, hidden, elements)
    forgotten, chunks = draft.forgotten_chunks | draft.forgotten_documents, rules.chunks_by_document()
    cut = {source.key for source in draft.forgotten.sources} if draft.forgotten else set()

    def staying(sought: Sought) -> Sought:
        """A source that is to lose sentences is no evidence for what stays."""
        sources = set(sought.sources) - forgotten
        return sought._replace(sources={s for s in sources if not (cut and handle(snapshot, s) in cut)})

    asked: list[tuple[int, str, Sought]] = []
    for repair, subjects in repairs:
        for element, sources in subjects:
            if sought := known.get(element):
                if sources:
                    sought = sought._replace(sources={c for s in sources for c in chunks.get(s) or [s]})
                if repair.support:
                    sought = sought._replace(about=repair.support.sentence, is_quote=True)
                name = snapshot.name(element)
                asked.append((repair.id, name, sought if removes(repair) else staying(sought)))
    places = [place for place, element in found.items() if element in known]
    wanted = [*(sought for *_, sought in asked), *(staying(known[found[place]]) for place in places)]
    answers = yield from excerpts_for(rules, hidden, wanted)
    excerpts = Excerpts()
    for (number, name, _), own in zip(asked, answers, strict=False):
        if own:
            excerpts.repairs.setdefault(number, []).append((name, own[0]))
    excerpts.findings = {p: own[0] for p, own in zip(places, answers[len(asked) :], strict=True) if own}
    return excerpts


def _elements_of(findings: Found) -> Iterator[tuple[int, Element]]:
    counts, first = Counter[str](), 0
    for check, rows in findings:
        about = ((place, row[2]) for place, row in enumerate(rows, first) if row[2])
        for place, element in islice(about, MOST_OF_A_CHECK - counts[check]):
            counts[check] += 1
            yield place, element
        first += len(rows)


def _subjects(draft: Draft, repair: Repair) -> Iterator[_Subject]:
    snapshot = draft.snapshot
    if repair.kind == CUT:
        return
    if repair.merge:
        yield from (_Subject(("entity", node)) for node in (repair.merge.duplicate, repair.merge.survivor))
    elif repair.edit:
        stated = {(fact.start, fact.end) for fact in repair.edit.facts}
        edges = (change.edge for change in repair.changes if not isinstance(change, NodeChange))
        facts = {edge.id: None for edge in edges if (edge.start, edge.end) in stated}
        yield from (_Subject(("fact", fact)) for fact in facts if fact is not None and fact in snapshot.fact)
        yield from (_Subject(("entity", node)) for node in repair.edit.entities if node in snapshot.names)
    elif repair.id in draft.about:
        yield _Subject(draft.about[repair.id])
    else:
        yield from islice(_changed(snapshot, repair), 1)


def _changed(snapshot: GraphSnapshot, repair: Repair) -> Iterator[_Subject]:
    """A node goes after its relationships, and a retracted fact before an end that is only its name."""
    cited = [condition.node for condition in repair.conditions if isinstance(condition, Present)]
    for change in repair.changes if repair.support or repair.renames else reversed(repair.changes):
        if isinstance(change, NodeChange):
            is_known = (
                not (repair.support or isinstance(change, CreateNode)) and change.node in snapshot.names
            )
            if is_known and snapshot.roles[change.node] in ("entity", "claim"):
                yield _Subject(snapshot.element(change.node), cited if repair.kind == "link" else ())
        elif change.edge.id is not None and change.edge.id in snapshot.fact:
            yield _Subject(("fact", change.edge.id))
        elif change.edge.id is None:  # a new link, from either end
            ends = change.edge.start, change.edge.end
            for entity, source in ends, ends[::-1]:
                if snapshot.roles.get(entity) == "entity" and snapshot.roles.get(source) in (
                    "chunk",
                    "document",
                ):
                    yield _Subject(("entity", entity), [source])
