"""audit: read a graph and propose repairs."""

import contextlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from kgwork._api.arguments import as_texts, require_flags, require_paths
from kgwork._api.purging import purge_expired
from kgwork._api.reading import Scope, examine
from kgwork._api.run import Run
from kgwork._base.errors import KgworkError, Stopped
from kgwork._base.files import in_words, plain_os_errors, read_text, write_readable_json
from kgwork._graph.connect import locate, written_as
from kgwork._plan.repair import Plan
from kgwork._report import pages
from kgwork._runs import folder, history
from kgwork._runs.files import Findings
from kgwork._runs.folder import StrPath
from kgwork._runs.settings import read_settings
from kgwork._runs.summary import Summary


@plain_os_errors()
def audit(
    graph: StrPath | None = None,
    *,
    profile: StrPath | None = None,
    sources: StrPath | None = None,
    tenant: str | None = None,
    run: StrPath | None = None,
    forget: str | Iterable[str] = (),
    forget_from: StrPath | None = None,
    duplicates: bool = False,
    report: bool = True,
) -> Run:
    """Examine a graph and plan its repairs. The graph is only read.

    `graph` is a file or a Neo4j address, by default NEO4J_URI. `profile` is a name or a TOML file, by
    default the one that fits. `sources` is the folder of chunks and documents that are kept outside the
    graph. `tenant` holds the audit to one. `run` is a new folder, by default reports/<time>. `forget` names
    documents, to plan as if they were gone, and `forget_from` is a file with one such name to a line.
    `duplicates` proposes merges too.
    """
    require_paths(
        graph=graph, profile=profile, sources=sources, tenant=tenant, run=run, forget_from=forget_from
    )
    require_flags(duplicates=duplicates, report=report)
    forget, location = as_texts("forget", forget), locate(graph)
    path = folder.new_folder(run)
    with failure_recorded(path, location, report=report), folder.locked(path):
        folder.require_unused(path)
        settings = read_settings(location)
        _begin(path, location, report=report)
        forget += _names_in(Path(forget_from)) if forget_from else []
        plan, findings, summary = examine(
            path, location, Scope(profile, sources, tenant), forget, settings, duplicates=duplicates
        )
        _record(path, plan, findings, summary)
        if report:
            pages.write_report(path, plan)
    if settings.retention_days:
        with pages.not_fatal("Old runs were not purged."):
            purge_expired(settings.retention_days)
    if report:
        pages.update_index()
    return Run(path)


@contextlib.contextmanager
def failure_recorded(path: Path, graph: str, *, report: bool) -> Iterator[None]:
    """A scheduled audit has nobody to read its error, so the run keeps it."""
    try:
        yield
    except BaseException as error:
        stage = "stopped" if isinstance(error, Stopped | KeyboardInterrupt) else "failed"
        with contextlib.suppress(KgworkError, OSError), folder.locked(path, wait=0):
            folder.require_unused(path)
            folder.update_state(path, stage=stage, graph=written_as(graph), error=in_words(error))
            if report:
                pages.write_report(path)
            history.register(path)
            if report:
                pages.write_index()
        raise


def _begin(path: Path, graph: str, *, report: bool) -> None:
    for name in (folder.REPORT, folder.PLAN, folder.FINDINGS, folder.STATE):  # of an audit that failed here
        (path / name).unlink(missing_ok=True)
    folder.update_state(path, stage="auditing", graph=written_as(graph))
    with pages.not_fatal("This run will not be listed with the others."):
        history.register(path)
    if report:
        pages.write_report(path)  # what stays if the process is killed


def _record(path: Path, plan: Plan, findings: Findings, summary: Summary) -> None:
    summary.plan = folder.write_plan(path, plan)
    with pages.not_fatal("This audit was not compared with the one before."):
        history.compare_with_last(summary, findings, folder.read_state(path).started)
    folder.write_findings(path, findings)
    write_readable_json(path / folder.SUMMARY, summary)  # it marks the audit as finished
    undecided = len(plan.repairs) - summary.rejected_earlier
    stage = "waiting" if undecided else "reviewed" if summary.rejected_earlier else "nothing to repair"
    folder.update_state(path, stage=stage, undecided=undecided)


def _names_in(path: Path) -> list[str]:
    names = [name for line in read_text(path).split("\n") if (name := line.strip())]
    if not names:
        raise KgworkError(f"{path} names no document. Write one key or name to a line.")
    return names
