"""audit: read a graph and propose repairs."""

import contextlib
from collections.abc import Iterable
from pathlib import Path

from msgspec import structs

from kgwork._api.arguments import checked, listed
from kgwork._api.purging import purge_expired
from kgwork._api.reading import Audited, Scope, examine
from kgwork._api.run import Run
from kgwork._base.compression import decompress
from kgwork._base.errors import KgworkError
from kgwork._base.files import not_fatal, read_text, write_readable_json, write_whole
from kgwork._graph.connect import locate, written_as
from kgwork._plan.packing import unpack
from kgwork._plan.repair import Plan
from kgwork._planners.edit.file import Edits, read_edits
from kgwork._planners.forget.planner import ToForget
from kgwork._report import pages
from kgwork._runs import folder, history, lifecycle
from kgwork._runs.findings_file import write_findings
from kgwork._runs.folder import StrPath
from kgwork._runs.memory import keep
from kgwork._runs.places import new_folder, require_unused
from kgwork._runs.settings import JudgeName, Limit, read_settings
from kgwork._runs.state import State
from kgwork._runs.turnover import drop_earlier_names
from kgwork._snapshot.findings import pages_of

NOT_WITH_A_FORGET = (
    "The facts cannot be judged in the same audit as a forget, since the run would quote what is to be "
    "forgotten. Apply the forget first."
)


@checked
def audit(
    graph: StrPath | None = None,
    *,
    profile: StrPath | None = None,
    sources: StrPath | None = None,
    tenant: str | None = None,
    run: StrPath | None = None,
    forget: str | Iterable[str] | None = (),
    forget_from: StrPath | None = None,
    forget_entity: str | Iterable[str] | None = (),
    duplicates: bool = False,
    edits: Edits | None = None,
    facts: bool = False,
    judge: JudgeName | None = None,
    limit: Limit | None = None,
    report: bool = True,
) -> Run:
    """Examine a graph and plan its repairs. The graph is only read.

    `graph` is a file or a Neo4j address, by default NEO4J_URI. `profile` is a name or a TOML file, by
    default the one that fits. `sources` is the folder or the PostgreSQL address of what is kept outside the
    graph. `tenant` holds the audit to one. `run` is a new folder, by default reports/<time>. `forget` names
    documents, to plan as if they were gone, and `forget_from` is a file with one such name to a line.
    `forget_entity` names entities, to plan their erasure from every document. `duplicates` proposes
    merges too. `edits` are corrections by hand: a TOML or CSV file, a DataFrame, or a list of dicts. By
    default they are those of the file that kgwork.toml names. `facts` judges each fact by the text that it
    cites, and proposes to retract those that are not stated. `judge` is "words", "local" or "llm", and
    `limit` is the most facts to judge anew. By default they are those under [facts] in kgwork.toml.
    """
    forget, location = listed(forget), locate(graph)
    entities: list[str] = listed(forget_entity)
    judging = {name: value for name, value in [("judge", judge), ("limit", limit)] if value}
    if judging and not facts:
        raise KgworkError(f"Only an audit of the facts has a {next(iter(judging))}. Give facts=True too.")
    if facts and (forget or forget_from or entities):
        raise KgworkError(NOT_WITH_A_FORGET)
    path = new_folder(run)
    with folder.locked(path):
        require_unused(path)
        for name in (
            folder.REPORT,
            folder.PLAN,
            folder.FINDINGS,
            folder.NAMES,
            folder.EXCERPTS,
            folder.SUPPORT,
            folder.STATE,
        ):  # of an audit that failed here
            (path / name).unlink(missing_ok=True)
        try:
            with lifecycle.working(path, "audit", graph=written_as(location)) as state:
                if report:
                    pages.write_report(path)  # what stays if the process is killed
                settings = read_settings(location)
                settings.facts = structs.replace(settings.facts, **judging)
                forget += _names_in(Path(forget_from)) if forget_from else []
                edits = settings.edits if edits is None else edits
                audited = examine(
                    path,
                    location,
                    Scope(profile, sources, tenant),
                    ToForget(forget, entities),
                    settings,
                    duplicates=duplicates,
                    edits=None if edits is None else read_edits(edits),
                    facts=facts,
                    report=report,
                )
                plan = _record(path, state, audited)
                del audited  # with its snapshot, which leaves room for the report
        except BaseException:
            if report:
                _show_failure(path)
            raise
        if report:
            unpack(plan)
            pages.write_report(path, plan)
    if settings.retention_days:
        with not_fatal("Old runs were not purged."):
            purge_expired(settings.retention_days, path)
    if report:
        pages.update_index()
    return Run(path)


def record_failure(path: Path, graph: str, error: BaseException, *, report: bool) -> None:
    """For an error outside `audit` itself. A scheduled audit has nobody to read it, so the run keeps it."""
    with contextlib.suppress(KgworkError, OSError), folder.locked(path, wait=0):
        require_unused(path)
        lifecycle.record_failure(path, "audit", error, graph=written_as(graph))
        if report:
            _show_failure(path)


def _show_failure(path: Path) -> None:
    with contextlib.suppress(KgworkError, OSError):
        pages.write_report(path)
        pages.write_index()


def _record(path: Path, state: State, audited: Audited) -> Plan:
    plan, found, head, summary, compared = audited
    summary.plan = folder.write_plan(path, plan)
    keep(path / folder.PLAN, summary.plan, plan)
    if compared.last:
        history.compare_with_last(summary, head, found, compared.last, compared.turnover)
    if compared.has_forgotten:  # a finding that went with the forget would name what it removed
        head.fixed = []
    write_whole(path / folder.NAMES, decompress(compared.census))
    write_findings(path / folder.FINDINGS, head, pages_of(found))
    write_readable_json(path / folder.SUMMARY, summary)  # it marks the audit as finished
    with not_fatal("An earlier audit still has its list of names."):
        drop_earlier_names(summary, state.started)
    state.undecided = len(plan.repairs) - summary.rejected_earlier
    if not state.undecided:
        state.stage = "reviewed" if summary.rejected_earlier else "nothing to repair"
    return plan


def _names_in(path: Path) -> list[str]:
    names = [name for line in read_text(path).split("\n") if (name := line.strip())]
    if not names:
        raise KgworkError(f"{path} names no document. Write one key or name to a line.")
    return names
