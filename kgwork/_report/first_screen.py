"""The top of a report, for a reader who got it by mail: what is wrong, what is asked, what to do with it."""

from collections import Counter
from typing import NamedTuple

from kgwork._base.errors import counted
from kgwork._base.nouns import NOUNS, some
from kgwork._plan.kinds import CUT, FORGET, KINDS, NEW_ENTITY
from kgwork._report.check_words import check_title
from kgwork._report.plain import without_hashes
from kgwork._report.run_names import run_title
from kgwork._report.soundness import failed_check
from kgwork._report.words import kinds_in_words
from kgwork._runs.files import RunFiles
from kgwork._runs.health import failing_checks
from kgwork._runs.state import State
from kgwork._runs.summary import Summary

_PROBLEMS_SHOWN = 3
_WRONG, _HAPPENED = "What is wrong", "What happened"
_SEND_BACK = (
    "Decide on this page. Then enter your name below the list, download your approval, "
    "and send that file to whoever sent you this one."
)
_KEEP = "Keep it as a record, or delete it. There is nothing to send back."
_MISSING = (
    "entity that a fact names is missing from the graph, and can be added",
    "entities that facts name are missing from the graph, and can be added",
)
_OPEN = ("proposed", "not approved")


class FirstScreen(NamedTuple):
    title: str
    heading: str  # of the lines
    lines: list[str]
    asked: str
    with_the_file: str = _KEEP
    link: tuple[str, str] | None = None  # where to begin, and its words


def first_screen(run: RunFiles) -> FirstScreen:
    summary, journal = run.summary, run.journal
    title = without_hashes(run_title(run.state, summary))
    if not run.plan.repairs:
        return _without_repairs(summary, title)
    undecided = Counter(r.kind for r in run.plan.repairs if run.statuses[r.id].word in _OPEN)
    if title.startswith("Audit"):  # its lines say the same
        title = f"{counted(len(run.plan.repairs), 'repair')} {'to review' if undecided else 'reviewed'}"
    if journal.header is None:
        lines = _to_forget(summary) if summary.repairs.get(FORGET) else _problems(run)
        screen = FirstScreen(title, _WRONG, [*filter(None, [summary.obstacle]), *lines], _decided(run))
    elif journal.closed is None:
        asked = "Tell whoever looks after the graph. Some repairs may be made, and others not."
        return FirstScreen(
            run.progress or "", _HAPPENED, ["The work on the graph stopped part of the way."], asked
        )
    else:
        screen = _afterwards(run, title)
    if journal.undoing or not undecided:
        return screen
    link = "#repairs", "Review the forget" if FORGET in undecided else "Review the repairs"
    return screen._replace(asked=_question(undecided, summary), with_the_file=_SEND_BACK, link=link)


def _without_repairs(summary: Summary, title: str) -> FirstScreen:
    found = {name: check for name, check in summary.checks.items() if check.found}
    if summary.obstacle or summary.forgets:
        title = title if summary.forgets else "The graph could not be checked"
        return FirstScreen(title, _WRONG, [summary.verdict], "Tell whoever looks after the graph.")
    if not found and summary.passed:
        return FirstScreen("Nothing to repair", "What was found", [summary.verdict], "Nothing.")
    failed = [
        f"{check_title(name, check.title)}: {check.found:,}" for name, check in found.items() if check.failed
    ]
    return FirstScreen(
        "Nothing to repair, but some things to look at"
        if summary.passed
        else "A person should look at this graph",
        "What was found",
        [summary.verdict, *failed[:_PROBLEMS_SHOWN]],
        "There is nothing to approve. Look through the findings for what is wrong.",
        "Tell whoever sent it to you what should be corrected. There is no file to send back.",
        ("#health", "See the findings"),
    )


def _problems(run: RunFiles) -> list[str]:
    """What was asked for in particular comes first, which is the end of the table."""
    counts = Counter(
        _MISSING if r.kind == "link" and r.subject.endswith(NEW_ENTITY) else KINDS[r.kind].problem
        for r in run.plan.repairs
    )
    problems = [
        *filter(counts.get, dict.fromkeys([*(kind.problem for kind in reversed(KINDS.values())), _MISSING]))
    ]
    shown = problems[: _PROBLEMS_SHOWN + (len(problems) == _PROBLEMS_SHOWN + 1)]
    lines = [f"{counted(counts[problem], *problem)}." for problem in shown]
    others = sum(counts[problem] for problem in problems[len(shown) :])
    return lines + [f"There {'is' if others == 1 else 'are'} {counted(others, 'other problem')}."] * bool(
        others
    )


def _to_forget(summary: Summary) -> list[str]:
    one = "This document" if summary.forget else "This entity"
    what, it = (
        (f"{one} is", "it") if len(summary.forget + summary.forget_entities) == 1 else ("These are", "them")
    )
    effect = _effect(summary, "removes", "rewrites")
    return [f"{what} to be forgotten, but the graph still holds {it}. Forgetting {effect}."]


def _effect(summary: Summary, removes: str, rewrites: str) -> str:
    gone, changed = summary.forget_removes, summary.forget_rewrites
    things = [some(gone[role], role) for role in NOUNS if gone.get(role)]
    things += [counted(changed["sentence"], "sentence")] if changed.get("sentence") else []
    texts = [counted(changed[what], what) for what in ("description", "report") if changed.get(what)]
    parts = [f"{verb} {_joined(what)}" for verb, what in ((removes, things), (rewrites, texts)) if what]
    return ", and ".join(parts) or f"{removes} what is left of it"


def _joined(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def _question(undecided: Counter[str], summary: Summary) -> str:
    others = undecided.total() - undecided[FORGET] - undecided[CUT]
    parts = ["Approve or reject the forget, as a whole."] * bool(undecided[FORGET])
    if cuts := undecided[CUT]:
        parts.append(f"Decide on {counted(cuts, 'sentence')} that may or may not mean the entity.")
    if others and summary.forgets:
        parts.append(f"The audit also proposes {counted(others, 'other repair')}.")
    elif others:
        some_decided = others < sum(summary.repairs.values())
        which = counted(others, "undecided repair" if some_decided else "proposed repair")
        parts.append(f"Approve or reject {'the' if others == 1 else 'each of the'} {which}.")
    return " ".join([*parts, "Only what is approved is changed."])


def _decided(run: RunFiles) -> str:
    if any(status.word == "approved" for status in run.statuses.values()):
        return "Nothing more. All is decided, and whoever looks after the graph can apply what is approved."
    return "Nothing. All that was proposed is rejected, so the graph stays as it is."


def _afterwards(run: RunFiles, title: str) -> FirstScreen:
    summary, progress = run.summary, run.progress or ""
    words = Counter(status.word for status in run.statuses.values())
    failed = failed_check(run.path)
    if summary.repairs.get(FORGET):
        lines = [_of_the_forget(run)] + [f"The check afterwards did not pass. {failed}"] * bool(failed)
        lines += [f"In all: {progress}"] * (summary.repairs[FORGET] < len(run.plan.repairs))
    elif run.journal.undoing:
        left = f", but {words['not undone']:,} could not be" * bool(words["not undone"])
        title, lines = progress, [f"Repairs that had been made were taken back{left}."]
    else:
        made = Counter(repair.kind for repair in run.plan.repairs if repair.id in run.journal.effects.applied)
        title, lines = (
            progress,
            [f"These repairs were made: {kinds_in_words(made)}." if made else "The graph was not changed."],
        )
        if run.state.after and (failing := failing_checks(summary, run.state.after)):
            lines.append(f"{counted(len(failing), 'check still finds', 'checks still find')} faults.")
    if words["not undone"] or words["skipped"]:
        anchor = "#not_undone" if words["not undone"] else "#skipped"
        asked = "Look at what could not be done, and tell whoever looks after the graph if it matters."
        return FirstScreen(title, _HAPPENED, lines, asked, link=(anchor, "See what was not done"))
    if failed:
        asked = "Tell whoever looks after the graph. The receipt of this forget says where to look."
        return FirstScreen(title, _HAPPENED, lines, asked)
    waits = words["approved"] and not run.journal.undoing
    return FirstScreen(
        title, _HAPPENED, lines, _decided(run) if waits else "Nothing. This report is a record."
    )


def _of_the_forget(run: RunFiles) -> str:
    words = {run.statuses[repair.id].word for repair in run.plan.repairs if repair.kind == FORGET}
    if words == {"applied"}:
        beside = " Stores beside the graph may still hold it: see the end of this page."
        is_left = run.summary.elsewhere or run.summary.imported_as
        return f"The forget was made. It {_effect(run.summary, 'removed', 'rewrote')}." + beside * bool(
            is_left
        )
    if words == {"undone"}:
        return "The forget was made, and then taken back. The graph holds it all again."
    if words & {"undone", "not undone"}:
        return (
            "The forget was only partly taken back."
            if "undone" in words
            else "The forget could not be taken back."
        )
    how = "only partly" if "applied" in words else "not"
    return f"The forget was {how} made, so the graph still holds what was to go."


def of_a_commit(state: State) -> FirstScreen:
    """It names no document, so that the purge of a forget finds nothing in it."""
    documents = counted(state.applied, "document")
    happened = {
        "committed": f"What a model extracted from {documents} was written to the graph.",
        "undone": "What a model had extracted was written to the graph, and then taken back.",
        "partly undone": "What a model had extracted was written to the graph, and partly taken back.",
    }.get(state.stage)
    asked = "Nothing. This report is a record." if happened else "Tell whoever looks after the graph."
    return FirstScreen(run_title(state, None), _HAPPENED, [happened or "The work has not finished."], asked)


def cautions(run: RunFiles) -> tuple[list[str], list[str]]:
    """The audit's warnings for any reader, and those that name an option or a setting."""
    warnings = run.summary.warnings if run.journal.header is None else []
    technical = [warning for warning in warnings if " --" in warning or "kgwork.toml" in warning]
    large = [warning.partition(", so apply")[0] + "." for warning in technical if "mass-delete" in warning]
    return [*large, *(warning for warning in warnings if warning not in technical)], technical
