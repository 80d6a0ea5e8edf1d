"""A finished audit, as users see it."""

from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd

from kgwork._api import folder
from kgwork._api.folder import StrPath
from kgwork._api.settings import read_settings
from kgwork._errors import KgworkError
from kgwork._files import plain_os_errors
from kgwork._repair.plan import Plan
from kgwork._report import frames
from kgwork._report.page import render_card


class Run:
    """The folder of one audit. It can be passed wherever a run's path is expected."""

    @plain_os_errors()
    def __init__(self, path: StrPath | None = None) -> None:
        """Open the run in `path`, or else the newest one in the reports folder."""
        self.path = Path(path) if path else _newest()
        self._summary = folder.read_summary(self.path)

    @property
    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        summary: dict[str, Any] = msgspec.to_builtins(self._summary)
        return summary

    def repairs(self) -> pd.DataFrame:
        """A row for each proposed repair: repair, kind, subject, reason, notes, needs, unconfirmed."""
        return frames.repairs_frame(self._plan)

    def changes(self) -> pd.DataFrame:
        """A row for each change that they make: repair, action, element, name, property, before, after."""
        return frames.changes_frame(self._plan)

    @plain_os_errors()
    def findings(self) -> pd.DataFrame:
        """A row for each finding: check, subject, detail."""
        return frames.findings_frame(folder.read_findings(self.path))

    def checks(self) -> pd.DataFrame:
        """A row for each health check: check, looks_for, examined, found."""
        return frames.checks_frame(self._summary)

    @plain_os_errors()
    def write_report(self) -> Path:
        """Write report.html for the run as it now stands, and return its path."""
        return folder.write_report(self.path, self._plan)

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
    reports = Path(read_settings().reports)
    summaries = list(reports.glob(f"*/{folder.SUMMARY}"))
    if not summaries:
        raise KgworkError(f"There is no run in {reports}. Audit a graph first, or name a run's folder.")
    return max(summaries, key=lambda path: path.stat().st_mtime_ns).parent
