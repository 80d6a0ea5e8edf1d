"""verify: look for what a forget should have removed."""

import logging
from collections.abc import Iterable
from pathlib import Path

from kgwork._api.arguments import checked, run_folder
from kgwork._base.files import in_words, not_fatal
from kgwork._graph.connect import locate
from kgwork._report.soundness import failed_check
from kgwork._runs import folder
from kgwork._runs.folder import StrPath
from kgwork._verify.checking import Verified, check_run
from kgwork._verify.receipt import Receipt
from kgwork._verify.sought import SOUGHT

# For callers in Python, who may not look at the result. A command prints the whole result instead.
VERDICTS = logging.getLogger("kgwork.verdicts")


@checked
def verify(run: StrPath, graph: StrPath | None = None) -> Receipt:
    """Search the graph and all that lies beside it for what the run forgot. It changes only the run.

    It writes receipt.html and receipt.json there, and also works after `purge`. The result's `clean` says
    whether the check passed, and printing it says why.
    """
    return verify_run(run, graph).stored


def verify_run(run: StrPath, graph: StrPath | None) -> Verified:
    path = run_folder(run)
    folder.read_summary(path)
    location = graph_of(path, graph)
    with folder.locked(path):
        return _check(path, location)


def _check(path: Path, graph: str, exported: Iterable[Path] = ()) -> Verified:
    """The report tells of a check that fails. A large one is slow to write, so only if that has changed."""
    before = failed_check(path)
    verified = check_run(path, graph, exported)
    if failed_check(path) != before and (path / folder.REPORT).exists():
        from kgwork._report.pages import write_report  # it is slow to import

        with not_fatal("The report was not updated."):
            write_report(path)
    return verified


def graph_of(path: Path, graph: StrPath | None) -> str:
    """With no graph named, the run's own file. Never its server: a run must not decide where a login goes."""
    audited = folder.graph_of_run(path)
    return locate(graph or (None if "://" in audited else audited))


def verify_after(path: Path, graph: StrPath | None = None, exported: Iterable[Path] = ()) -> Verified | None:
    """At the end of an apply, an export or a purge, which it never fails. The caller holds the run's lock.

    None if the run has no forget in force, or if the check could not be made, which it then says.
    """
    if not ((path / SOUGHT).exists() and folder.read_state(path).applied):
        return None
    try:
        return _check(path, graph_of(path, graph), exported)
    except Exception as error:  # the work is done, and must not be reported as failed
        logging.getLogger("kgwork").warning(
            "The forget was not verified. %s Run `kgwork verify`.", in_words(error)
        )
        return None
