"""report.html: one file with nothing to fetch. A large plan is compressed, in pieces that open on demand."""

import base64
import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from html import escape
from pathlib import Path

from kgwork._plan.kinds import KINDS, is_whole
from kgwork._plan.subsets import forget_alone
from kgwork._report.content import Content, as_data
from kgwork._report.details import deleted_nodes, details_of
from kgwork._report.first_screen import cautions, first_screen, of_a_commit
from kgwork._report.forget import SURVIVORS, forget_view
from kgwork._report.lists import not_done_lists
from kgwork._report.packing import PIECE, pack
from kgwork._report.plain import Wording
from kgwork._report.rendering import render, source_of, templates
from kgwork._report.room import AMPLE, Room
from kgwork._report.rows import cuts_first, row_of
from kgwork._report.run_names import how_to_undo
from kgwork._report.soundness import is_sound
from kgwork._review.approval import APPROVAL_FILE_VERSION
from kgwork._runs.files import RunFiles
from kgwork._runs.health import failing_checks
from kgwork._runs.state import State
from kgwork._runs.summary import Summary

_SCRIPTS = (
    "page.js",
    "excerpts.js",
    "cards.js",
    "decisions.js",
    "forget.js",
    "groups.js",
    "merges.js",
    "list.js",
    "deciding.js",
    "keys.js",
    "review.js",
)
_NOTICE = b"<!--notice-->"
# For a viewer that runs no script.
_PLAIN_REPAIRS = 100
_PLAIN_ROOM = Room(200, 6, 8)


def render_card(path: Path, summary: Summary) -> str:
    """The summary, for a notebook."""
    return render("card.html", path=path, summary=summary)


def render_without_plan(path: Path, state: State, summary: Summary | None) -> str:
    """For an audit that has not finished, and for a run that was purged."""
    return render("unfinished.html", path=path, state=state, summary=summary)


def render_commit(path: Path, state: State) -> str:
    return render(
        "commit.html", path=path, state=state, screen=of_a_commit(state), undo=how_to_undo(path, state)
    )


def with_notice(page: bytes, notice: str) -> bytes:
    shown = f'<p class="card notice">{escape(notice)} <code>kgwork status</code> tells which.</p>'
    return page.replace(_NOTICE, shown.encode(), 1)


def render_report(run: RunFiles, wording: Wording, content: Content) -> Iterator[str]:
    summary, not_done = run.summary, not_done_lists(run, wording)
    script, deleted = "\n".join(map(source_of, _SCRIPTS)), deleted_nodes(run.plan)
    if view := forget_view(run, wording):
        content.lists.pop(SURVIVORS, None)  # its card has them
    data = {
        "version": APPROVAL_FILE_VERSION,
        "plan": summary.plan,
        "created": run.state.started,
        "kinds": {
            name: {"effect": kind.effect, "whole": kind.whole, "label": kind.label or name}
            for name, kind in KINDS.items()
        },
        "seen": run.read_at,
        "reviews": [
            {
                "reviewer": review.reviewer,
                "approved": review.approved,
                "rejected": review.rejected,
                "overruled": list(review.overruled),
                "swapped": review.swapped,
                "unswapped": review.unswapped,
                "comments": review.comments,
            }
            for review in run.approval.reviews
        ],
        "became": run.journal.effects.merged_into,
        "closed": run.journal.undoing,
        "forget": view and pack(view),
        "piece": PIECE,
        **as_data(content, not_done, run),
    }
    forget, decided = forget_alone(run.plan), {*run.approval.approved, *run.journal.effects.applied}
    offers_forget = bool(forget) and not decided and run.rejections.keys().isdisjoint(forget)
    template = templates().get_template("report.html")
    return template.generate(
        run=run,
        screen=first_screen(run),
        cautions=cautions(run),
        kinds_among=lambda numbers: Counter(run.plan.repairs[number - 1].kind for number in numbers),
        summary=summary,
        state=run.state,
        after=(after := None if run.journal.undoing else run.state.after),
        failing=failing_checks(summary, after),
        sound=is_sound(run),
        forget=view,
        offers_forget=offers_forget,
        mass_delete=run.excesses(forget if offers_forget else decided),
        lists=content.lists | not_done,
        approvals=_approvals(run),
        abridged=content.repairs.room if content.repairs.room != AMPLE else None,
        plain=[
            (
                row_of(repair, run, wording, _PLAIN_ROOM),
                details_of(repair, run, wording, deleted, _PLAIN_ROOM),
            )
            for repair in cuts_first(repair for repair in run.plan.repairs if not is_whole(repair.kind))[
                :_PLAIN_REPAIRS
            ]
        ],
        data=data,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _approvals(run: RunFiles) -> dict[str, Counter[str]]:
    """For each reviewer, how many repairs of each kind."""
    approvals: dict[str, Counter[str]] = defaultdict(Counter)
    for repair in run.plan.repairs:
        for reviewer in run.approved_by.get(repair.id, ()):
            approvals[reviewer][repair.kind] += 1
    return dict(approvals)
