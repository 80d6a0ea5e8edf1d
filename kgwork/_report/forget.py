"""A forget as one decision: what goes, what is rewritten and what stays."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias

from msgspec import Struct

from kgwork._base.errors import listing
from kgwork._base.nouns import NOUNS, some
from kgwork._graph.changes import CreateNode, DeleteNode, DeleteRelationship, UpdateNode, UpdateRelationship
from kgwork._plan.kinds import FORGET
from kgwork._plan.repair import Plan, Repair, removes
from kgwork._report.changes import is_bookkeeping, show_all
from kgwork._report.plain import Wording, without_hashes
from kgwork._report.rows import title_of
from kgwork._report.run_names import run_title
from kgwork._report.stored_findings import pages_in
from kgwork._report.words import shortened
from kgwork._runs.files import RunFiles

SURVIVORS = "forget_survivors"
_LONGEST = 200  # characters of a line
_WARNINGS_SHOWN = 10


class Line(NamedTuple):
    name: str
    steps: list[int]  # whose details a click shows
    remark: str = ""
    connection: int | None = None  # of a fact that goes with an entity: its place among those of that step


class Listed(Struct):
    title: str
    lines: list[Line]


class Part(Struct):
    title: str
    explanation: str
    lists: list[Listed]


class ForgetView(Struct):
    name: str  # of what is forgotten
    parts: list[Part]
    warnings: list[str]


# By role, and then by what tells one element from another.
_Lines: TypeAlias = defaultdict[str, dict[object, Line]]


def forget_view(run: RunFiles, wording: Wording) -> ForgetView | None:
    plan = run.plan
    if not (steps := [repair for repair in plan.repairs if repair.kind == FORGET]):
        return None
    goes, rewritten, stays = (_no_lines() for _ in range(3))
    copies, tidying, notes = [], [], defaultdict(list)
    for step in steps:
        line = Line(shortened(title_of(step, wording), _LONGEST), [step.id])
        if _is_about_a_copy(step):
            copies.append(line)
        elif removes(step):
            for role, element, name, connection in _removed_by(step, run.plan, wording):
                goes[role][element] = Line(shortened(name, _LONGEST), [step.id], "", connection)
        elif _says_something_else(step, run.plan, wording):
            rewritten[step.role].setdefault(_element_of(step), Line(line.name, [])).steps.append(step.id)
        else:
            tidying.append((step, line.name))
        for note in step.notes:
            notes[wording.line(note)].append(line.name)
    for finding in (finding for page in pages_in(run.path) for finding in page.findings):
        if finding.check == SURVIVORS:
            name, why = (shortened(text, _LONGEST) for text in wording.finding(finding))
            role, number = finding.element or ("", len(stays[""]))
            stays[role][role, number] = Line(name, [], why)
    for step, name in tidying:
        lines = rewritten if _element_of(step) in rewritten[step.role] else stays
        lines[step.role].setdefault(_element_of(step), Line(name, [])).steps.append(step.id)
    overlap = any(stays[role].keys() & lines.keys() for role, lines in rewritten.items())
    also = " Some of them also get a new text, and are listed above too." * overlap
    parts = [
        Part("What goes", "Open a list, and then a line, to see what it says.", _lists(goes)),
        Part(
            "What is rewritten",
            "These stay, and lose what is forgotten. Open one to see it before and after.",
            _lists(rewritten) + [Listed("Caches and copies", copies)] * bool(copies),
        ),
        Part(
            "What stays", f"The forget touches these, but something else supports them.{also}", _lists(stays)
        ),
    ]
    warnings = [f"{listing(names)}: {note}" for note, names in notes.items()]
    if more := len(warnings[_WARNINGS_SHOWN:]):
        warnings[_WARNINGS_SHOWN:] = [f"The lists below have {more:,} more warnings."]
    name = without_hashes(run_title(run.state, run.summary)).removeprefix("Forget ")
    return ForgetView(name, [part for part in parts if part.lists], warnings)


def _no_lines() -> _Lines:
    return defaultdict(dict)


def _is_about_a_copy(step: Repair) -> bool:
    """A cache, stand-in vectors, or the imported folder, for whose export the graph gets a record."""
    return not (step.role or removes(step)) and all(isinstance(change, CreateNode) for change in step.changes)


def _element_of(step: Repair) -> object:
    """As a finding has it, if the step changes the graph. Namesakes have one subject."""
    for change in step.changes:
        if isinstance(change, UpdateNode):
            return step.role, change.node
        if isinstance(change, UpdateRelationship):
            return step.role, change.edge.id
    return step.subject


def _says_something_else(step: Repair, plan: Plan, wording: Wording) -> bool:
    """Or else only its lists of sources or members, or its counts, change."""
    names = (shown.property.partition(" in ")[0] for shown in show_all(step, plan.nodes) if shown.property)
    return any(
        not (wording.is_about_sources(name) or is_bookkeeping(name) or wording.is_technical(name, None))
        for name in names
    )


def _removed_by(step: Repair, plan: Plan, wording: Wording) -> Iterator[tuple[str, object, str, int | None]]:
    """Each with its role, a key, its name and its connection. A community takes its report along."""
    key = ("fact", next(iter(step.facts))) if step.role == "fact" and step.facts else step.id
    yield step.role, key, title_of(step, wording), None
    edges = [change.edge for change in step.changes if isinstance(change, DeleteRelationship)]
    for place, edge in enumerate(edges if step.role != "fact" else ()):
        if edge.id in step.facts:
            yield "fact", ("fact", edge.id), wording.edge(edge, plan.nodes).replace("—related→", "→"), place
    for change in step.changes[:-1]:
        if isinstance(change, DeleteNode) and (role := wording.role_of(node := plan.nodes[change.node])):
            yield role, (role, change.node), wording.node(node), None


def _lists(by_role: _Lines) -> list[Listed]:
    roles = filter(by_role.get, [*NOUNS, *sorted(by_role.keys() - NOUNS.keys())])
    return [Listed(some(len(by_role[role]), role), _numbered(by_role[role].values())) for role in roles]


def _numbered(lines: Iterable[Line]) -> list[Line]:
    """In the order of their names. Those with one name are counted."""
    ordered = sorted(lines, key=lambda line: line.name.strip('"').casefold())
    total, seen = Counter(line.name for line in ordered), Counter[str]()
    for place, line in enumerate(ordered):
        if total[line.name] > 1:
            seen[line.name] += 1
            ordered[place] = line._replace(name=f"{line.name} ({seen[line.name]:,} of {total[line.name]:,})")
    return ordered
