"""Rebuild what a model wrote of a community, from what its members are left with."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

import msgspec

from kgwork._base.sentences import sentences_in
from kgwork._graph.values import Properties
from kgwork._models.chat import Question
from kgwork._planners.forget.rebuilding.wording import (
    MODEL_READS,
    Rebuilt,
    Report,
    ReportFinding,
    chosen,
    one_line,
    reporting,
)
from kgwork._snapshot.snapshot import Element, GraphSnapshot

TITLES = "title", "name"
_MOST_MEMBERS, _MOST_FACTS = 100, 300  # that are read for one report
_REPORT_ROOM, _SUMMARY_ROOM, _LEAST_ROOM = 8_000, 1_000, 400  # characters, unless the old text was longer
_NAMED = 5  # members, in a summary
_NOT_RATED = "The rating was given before the report was last rebuilt."


class Outline(NamedTuple):
    """What a report is to cover."""

    members: list[Element]  # entities, or else sources. Those with the most facts come first.
    facts: list[int]


def members_of(
    snapshot: GraphSnapshot, memberships: Iterable[tuple[Element, Element]]
) -> dict[int, set[Element]]:
    """By community, with those of the communities below it, and the ends of the facts that it lists."""
    direct = defaultdict(set)
    for member, (_, community) in memberships:
        direct[community].add(member)
        if member[0] == "fact":
            fact = snapshot.fact[member[1]]
            direct[community].update([("entity", fact.start), ("entity", fact.end)])
    children = {node: [number for role, number in own if role == "community"] for node, own in direct.items()}
    every = {}
    for community in direct:
        below, waiting = {community}, [community]
        while waiting:
            new = set(children.get(waiting.pop(), ())) - below
            below |= new
            waiting += new
        every[community] = set().union(*(direct.get(node, ()) for node in below))
    return every


def outlines_of(
    snapshot: GraphSnapshot, members: Mapping[int, set[Element]], removed: Collection[Element]
) -> Iterator[tuple[int, Outline]]:
    facts = snapshot.facts.drop([number for role, number in removed if role == "fact"], errors="ignore")
    degrees = Counter([*facts["start"].tolist(), *facts["end"].tolist()])
    for community, own in members.items():
        kept = [member for member in own if member[0] not in ("fact", "community") and member not in removed]
        kept.sort(key=lambda member: (-degrees[member[1]], snapshot.names[member[1]], member))
        numbers = [number for _, number in kept[:_MOST_MEMBERS]]
        starts, ends = facts["start"].isin(numbers), facts["end"].isin(numbers)
        # A fact that leads out of the community is in its report too, as far as there is room.
        covered = [*facts.index[starts & ends].tolist(), *facts.index[starts ^ ends].tolist()]
        yield community, Outline(kept[:_MOST_MEMBERS], covered[:_MOST_FACTS])


def rebuild_report(
    snapshot: GraphSnapshot,
    element: Element,
    stored: Properties,
    outline: Outline,
    said: Mapping[Element, list[str]],
) -> Rebuilt:
    """`stored` has its prose, and `said` the parts of the text that each member and fact is left with."""
    about = {member[1]: list(said.get(member, ())) for member in outline.members}
    for number in outline.facts:
        fact = snapshot.fact[number]
        holder = fact.start if fact.start in about else fact.end
        about[holder] += said.get(("fact", number)) or [f"{snapshot.name(('fact', number))}."]
    longest = max(map(len, filter(_is_text, stored.values())), default=0)
    findings = list(_findings(snapshot, about, max(longest, _REPORT_ROOM)))
    names = [snapshot.names[number].strip('"') for _, number in outline.members]
    leading_names = ", ".join(names[:_NAMED]) + " and others" * bool(names[_NAMED:])
    summary = f"This community is about {leading_names}." if names else "This community has no member left."
    room = max(len(str(stored.get("summary", ""))), _SUMMARY_ROOM)
    leading = chosen((part for parts in list(about.values())[:_NAMED] for part in parts), room)
    opening = [] if leading and outline.members[0][0] != "entity" else [summary]  # a saga's are its episodes
    plain = Report(", ".join(names[:3]) or "Empty community", " ".join([*opening, *leading]), findings)

    def from_answer(answer: Report) -> Properties | None:
        return _as_properties(answer, stored) if answer.title.strip() and answer.summary.strip() else None

    def question() -> Question | None:
        lines = [f"{own.summary}: {own.explanation}" for own in _findings(snapshot, about, MODEL_READS)]
        return reporting(lines) if lines else None

    basis = "what its members and their facts are left with"
    return Rebuilt(element, stored, _as_properties(plain, stored), basis, question, from_answer)


def parts_of(text: str, separator: str) -> list[str]:
    return [sentence for part in text.split(separator) for sentence in sentences_in(part)]


def _findings(snapshot: GraphSnapshot, about: Mapping[int, list[str]], room: int) -> Iterator[ReportFinding]:
    """One for each member. What one does not use of its share passes to the next."""
    used: set[str] = set()
    for place, (member, parts) in enumerate(about.items()):
        new = [part for part in map(one_line, parts) if part not in used] if room > 0 else []
        share = max(room // (len(about) - place), _LEAST_ROOM)
        if taken := chosen(new, share):
            used.update(taken)
            room -= sum(map(len, taken))
            yield ReportFinding(snapshot.names[member].strip('"'), " ".join(taken))


def _as_properties(report: Report, stored: Properties) -> Properties:
    """A property's name says which form of the report it holds. Any other holds the summary."""
    sections = "\n\n".join(f"## {finding.summary}\n\n{finding.explanation}" for finding in report.findings)
    whole = msgspec.to_builtins(report) | {"rating": _rating(stored), "rating_explanation": _NOT_RATED}
    forms = dict.fromkeys(TITLES, one_line(report.title)) | {
        "findings": _like_old_findings(whole["findings"], stored.get("findings")),
        "full_content": f"# {report.title}\n\n{report.summary}\n\n{sections}",
        "full_content_json": json.dumps(whole, indent=4, ensure_ascii=False),
        "rating_explanation": _NOT_RATED,
        "rank_explanation": _NOT_RATED,
    }
    lines = [f"{finding.summary}: {finding.explanation}" for finding in report.findings]
    texts = {name: forms.get(name, report.summary) for name, value in stored.items() if _is_text(value)}
    return texts | {name: lines for name, value in stored.items() if value and isinstance(value, list)}


def _like_old_findings(findings: list[Properties], old: object) -> str:
    """As a table gives them back: sorted, and with every field that its column has."""
    try:
        fields = dict.fromkeys(json.loads(str(old))[0].keys())
    except (ValueError, LookupError, TypeError, AttributeError):
        fields = {}
    return json.dumps([fields | finding for finding in findings], ensure_ascii=False, sort_keys=True)


def _rating(stored: Properties) -> object:
    try:
        rating = json.loads(stored["full_content_json"])["rating"]
    except (KeyError, TypeError, ValueError):
        return None
    return rating if isinstance(rating, int | float) else None


def _is_text(value: object) -> bool:
    return isinstance(value, str)
