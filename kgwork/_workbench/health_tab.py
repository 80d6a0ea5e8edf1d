"""The dashboard's tab of checks and their findings."""

from collections import Counter
from functools import partial
from html import escape
from pathlib import Path

from kgwork._api.exploring import Exploration
from kgwork._api.inventory import Inventory
from kgwork._base.errors import counted
from kgwork._report.frames import findings_frame, write_csv
from kgwork._report.words import (
    in_text_counts,
    kinds_in_words,
    most_names_missing,
    percent,
    traced_counts,
)
from kgwork._runs.summary import CheckSummary
from kgwork._workbench.finding_rows import Visit, findings_table
from kgwork._workbench.parts import (
    button,
    column,
    html,
    row,
    show_if,
    text,
    working,
)


class HealthTab:
    def __init__(self, inventory: Inventory, visit: Visit) -> None:
        self._exploration = exploration = inventory.exploration
        self._title, self._message = html(text("No check found anything.", "quiet")), html()
        self._rows = findings_table(inventory, visit, ("finding", "findings"), 6)
        found = {name: check for name, check in exploration.checks.items() if check.found}
        self._buttons = {
            name: button(c.title, partial(self.open, name), "link-button") for name, c in found.items()
        }
        checks = [row(self._buttons[name], html(_bar(check)), style="line") for name, check in found.items()]
        save = button("Save all findings as CSV", self._save)
        self.widget = column(
            html(_tiles(exploration), *(text(warning, "warning") for warning in exploration.warnings)),
            row(
                column(*checks, html(_quiet_checks(exploration)), save, self._message, style="third"),
                column(self._title, self._rows.widget, style="half"),
            ),
        )
        show_if(self._rows.widget, found)
        if found:
            self.open(next(iter(found)))

    def open(self, name: str) -> None:
        check = self._exploration.checks[name]
        self._title.value = text(f"{check.title}: {check.found:,}", "heading") + text(
            check.looks_for, "quiet"
        )
        self._rows.show([finding for finding in self._exploration.findings if finding.check == name])
        for other, choice in self._buttons.items():
            (choice.add_class if other == name else choice.remove_class)("chosen")

    def _save(self) -> None:
        with working(self._message, "Saving…"):
            names = (Path(f"findings{f'-{n}' if n > 1 else ''}.csv") for n in range(1, 10_000))
            path = next(name for name in names if not name.exists())
            write_csv(findings_frame(self._exploration.findings), path)
            self._message.value = text(
                f"Saved {counted(len(self._exploration.findings), 'finding')} as {path}."
            )


def _tiles(exploration: Exploration) -> str:
    kinds = Counter(repair.kind for repair in exploration.assessment.draft.repairs)
    failed = sum(check.failed for check in exploration.checks.values())
    measured, in_text = exploration.measured, exploration.measured.in_text
    assert in_text  # only a stored run can lack it
    traced = "" if measured.health.share is None else traced_counts(measured)
    tiles = [
        (percent(measured.health.share), "references intact: they trace back to a live source", traced),
        (
            percent(in_text.share),
            "found in their text",
            most_names_missing(measured) or in_text_counts(in_text),
        ),
        (
            f"{failed} of {len(exploration.checks)}",
            "checks fail",
            "Choose one to see its rows." * any(c.found for c in exploration.checks.values()),
        ),
        (f"{kinds.total():,}", "repairs to propose", kinds_in_words(kinds)),
    ]
    shown = (f"<div>{text(big, 'big')}{text(what)}{text(more, 'quiet')}</div>" for big, what, more in tiles)
    return f'<div class="tiles">{"".join(shown)}</div>'


def _bar(check: CheckSummary) -> str:
    share = min(check.found / max(check.examined, 1), 1)
    bar = f'<span class="bar{" fails" * check.failed}"><i style="width: {share:.1%}"></i></span>'
    among = f'<span class="quiet">of {check.examined:,} {escape(check.among)}</span>'
    return f"<p>{bar} <b>{check.found:,}</b> {among}</p>"


def _quiet_checks(exploration: Exploration) -> str:
    quiet = [check for check in exploration.checks.values() if not check.found]
    lines = (
        text(
            f"{check.title}: " + (f"0 of {check.examined:,}" if check.examined else "nothing to examine"),
            "quiet",
        )
        for check in quiet
    )
    idle = sum(not check.examined for check in quiet)
    title = f"{counted(len(quiet) - idle, 'check')} found nothing"
    title += f", and {idle} had nothing to examine" if idle else ""
    return f"<details><summary>{title}</summary>{''.join(lines)}</details>"
