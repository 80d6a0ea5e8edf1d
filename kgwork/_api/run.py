"""A finished audit, as users see it."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from kgwork._api.arguments import check
from kgwork._base.deferred import nx, pd
from kgwork._base.errors import KgworkError
from kgwork._base.files import plain_os_errors
from kgwork._plan.repair import Plan
from kgwork._report import frames, pages, stored_findings
from kgwork._report.report import render_card
from kgwork._runs import folder, history, lifecycle
from kgwork._runs.folder import StrPath
from kgwork._runs.outputs import require_replaceable
from kgwork._runs.settings import reports_folder
from kgwork._runs.support import read_support


class Run:
    """The folder of one audit. It can be passed wherever a run's path is expected."""

    @plain_os_errors()
    def __init__(self, path: StrPath | None = None) -> None:
        """Open the run in `path`, or else the newest one."""
        self.path = Path(path) if check("run", path, StrPath | None) and path else _newest()
        self._summary = folder.read_summary(self.path)

    @property
    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        summary: dict[str, Any] = msgspec.to_builtins(self._summary)
        return summary

    @property
    @plain_os_errors()
    def state(self) -> str:
        """How far the run has come, such as "waiting", "applied" or "undone"."""
        return lifecycle.present_state(self.path).stage

    @plain_os_errors()
    def repairs(self) -> pd.DataFrame:
        """A row for each repair, with whether it is rejected, and for a merge its score and survivor."""
        run = pages.read_run(self.path, self._plan)
        return frames.repairs_frame(self._plan, run.rejections, run.survivors)

    def changes(self) -> pd.DataFrame:
        """A row for each change that they make: repair, action, element, name, property, before, after."""
        return frames.changes_frame(self._plan)

    @plain_os_errors()
    def findings(self) -> pd.DataFrame:
        """A row for each finding: check, subject, detail, and whether it is new since the audit before."""
        folder.require_unpurged(self.path)
        return stored_findings.frame_of(self.path)

    @plain_os_errors()
    def fixed(self) -> pd.DataFrame:
        """A row for each finding of the audit before that is gone: check, subject, detail."""
        return frames.findings_frame(stored_findings.fixed_in(self.path))

    @plain_os_errors()
    def export_findings(self, path: StrPath) -> None:
        """Write the findings as CSV, in which no name can be taken for a formula."""
        begins = r'"check","subject","detail","new"\r?\n'
        require_replaceable(Path(path), "list of findings", begins, self._summary.graph.location)
        for _ in stored_findings.writing_csv(self.path, Path(path)):
            pass

    @plain_os_errors()
    def support(self) -> pd.DataFrame:
        """A row for each fact and document that it cites: start, type, end, document, score, sentence.

        Only an audit with `facts` has them. A score of 1 is stated, and NaN was not judged.
        """
        folder.require_unpurged(self.path)
        if not self._summary.facts:
            raise KgworkError(f"{self.path} judged no facts. Audit with --facts, or facts=True.")
        try:
            return frames.support_frame(read_support(self.path / folder.SUPPORT))
        except ValueError as error:
            raise KgworkError(f"{self.path / folder.SUPPORT} cannot be read: {error}.") from error

    def to_networkx(self) -> nx.MultiDiGraph[int]:
        """The nodes and relationships that the repairs touch, each with its `action` and its `repair`."""
        return frames.plan_network(self._plan)

    def checks(self) -> pd.DataFrame:
        """A row for each health check: check, looks_for, examined, found."""
        return frames.checks_frame(self._summary)

    @plain_os_errors()
    def write_report(self) -> Path:
        """Write report.html for the run as it now stands, and return its path."""
        with folder.locked(self.path):
            return pages.write_report(self.path)

    @cached_property
    @plain_os_errors()
    def _plan(self) -> Plan:
        return folder.read_plan(self.path, self._summary.plan)

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"<Run {self.path}: {self._summary.verdict}>"

    def _repr_html_(self) -> str:
        return render_card(self.path, self._summary)


def _newest() -> Path:
    reports = reports_folder()
    finished = [run.path for run in history.list_runs() if run.summary]
    if not finished:
        raise KgworkError(f"There is no run in {reports}. Audit a graph first, or name a run's folder.")
    return finished[0]
