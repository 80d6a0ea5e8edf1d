"""The four ways to decide on a run. Each is opened, told a reviewer's whole decisions, and handed in."""

import json
import re
from datetime import UTC, datetime
from pathlib import Path

from playwright.sync_api import expect

import kgwork
from kgwork._cli.main import main
from tests.helpers.browsers import downloaded


def rejected_now(run):
    return set(run.repairs().query("rejected")["repair"])


class InPython:
    def __init__(self, run, reviewer, browser):
        self.run, self.reviewer = run, reviewer
        stored = run.path / "approval.json"
        reviews = json.loads(stored.read_text())["reviews"] if stored.exists() else []
        self.seen = {n for review in reviews if review["reviewer"] != reviewer for n in review["rejected"]}

    def decide(self, approve, reject):
        chosen = (
            {"all": True} if approve == "all" else {"repairs": approve, "overrule": self.seen & {*approve}}
        )
        kgwork.approve(self.run, reviewer=self.reviewer, reject=reject, **chosen)


class ByCommand(InPython):
    def decide(self, approve, reject):
        if approve == "all":
            assert main(["approve", str(self.run.path), "--all", "--reviewer", self.reviewer]) == 0
            return
        file = approval_file(
            self.run,
            self.reviewer,
            approved=approve,
            rejected=reject,
            overrules=sorted(self.seen & {*approve}),
        )
        assert main(["approve", str(self.run.path), "--from", file]) == 0


def approval_file(run, reviewer, name="decided.json", **keys):
    content = {"version": 1, "plan": run.summary["plan"], "reviewer": reviewer, "approved": []}
    Path(name).write_text(json.dumps(content | {"at": datetime.now(UTC).isoformat()} | keys))
    return name


class InTheReport:
    def __init__(self, run, reviewer, browser):
        self.run, self.page = run, browser.new_page()
        self.page.goto(run.write_report().resolve().as_uri())
        self.page.fill("#reviewer", reviewer)
        expect(self.page.locator("#cards article")).to_have_count(len(run.repairs()))
        self.page.evaluate("queue")

    def decide(self, approve, reject):
        if approve == "all":
            self.page.click("#approve-shown")
        for number in () if approve == "all" else self.run.repairs()["repair"]:
            for choice, chosen in ("approve", approve), ("reject", reject):
                button = self.page.locator(f"#repair-{number} .{choice}")
                if (button.get_attribute("aria-pressed") == "true") != (number in chosen):
                    button.click()
        file = downloaded(self.page, lambda: self.page.click("#download"))
        self.states = self.page.locator("#cards .state").all_text_contents()
        self.page.close()
        assert main(["approve", str(self.run.path), "--from", str(file)]) == 0


class InTheDashboard:
    def __init__(self, run, reviewer, browser):
        self.form = kgwork.review(run)
        self.widgets(placeholder="Your name")[0].value = reviewer

    def widgets(self, **traits):
        def walk(widget):
            yield widget
            for child in getattr(widget, "children", ()):
                yield from walk(child)

        return [
            widget
            for widget in walk(self.form)
            if all(re.fullmatch(text, str(getattr(widget, trait, ""))) for trait, text in traits.items())
        ]

    def decide(self, approve, reject):
        if approve == "all":
            self.widgets(description="Approve all.*")[0].click()
        for fold in self.widgets(description="Why they match.*"):
            if "open" not in fold._dom_classes:
                fold.click()
        for label, chosen in () if approve == "all" else (("Approve", approve), ("Reject", reject)):
            for button in self.widgets(tooltip=rf"{label} repair \d+"):
                if ("chosen" in button._dom_classes) != (int(button.tooltip.split()[-1]) in chosen):
                    button.click()
        self.widgets(description="Record approval")[0].click()


WAYS = [InPython, ByCommand, InTheReport, InTheDashboard]
