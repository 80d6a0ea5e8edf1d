"""audit: read a graph and propose repairs."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

from kgwork._api import folder
from kgwork._api.arguments import as_texts, require_flags, require_paths
from kgwork._api.collector import not_collecting
from kgwork._api.folder import StrPath
from kgwork._api.run import Run
from kgwork._api.settings import read_settings
from kgwork._audit.scan import take_snapshot
from kgwork._audit.second_look import sightings, texts_of
from kgwork._errors import KgworkError
from kgwork._files import plain_os_errors, read_text, write_readable_json
from kgwork._formats.folder_swap import require_finished
from kgwork._formats.load import require_no_import
from kgwork._graph.connect import open_store
from kgwork._provenance.catalog import choose_profile
from kgwork._repair.planning import assess
from kgwork._repair.sealing import seal
from kgwork._repair.summary import summarize


@plain_os_errors()
@not_collecting()
def audit(
    graph: StrPath | None = None,
    *,
    profile: StrPath | None = None,
    sources: StrPath | None = None,
    tenant: str | None = None,
    run: StrPath | None = None,
    forget: str | Iterable[str] = (),
    forget_from: StrPath | None = None,
    report: bool = True,
) -> Run:
    """Examine a graph and plan its repairs. The graph is only read.

    `graph` is a file or a Neo4j address, by default NEO4J_URI. `profile` is a name or a TOML file, by
    default the one that fits. `sources` is the folder of chunks and documents that are kept outside the
    graph. `tenant` holds the audit to one. `run` is a new folder, by default reports/<time>. `forget` names
    documents, to plan as if they were gone, and `forget_from` is a file with one such name to a line.
    """
    require_paths(
        graph=graph, profile=profile, sources=sources, tenant=tenant, run=run, forget_from=forget_from
    )
    require_flags(report=report)
    forget = [*as_texts("forget", forget), *(_names_in(Path(forget_from)) if forget_from else [])]
    settings = read_settings()
    with open_store(graph) as store:
        require_no_import(store)
        chosen, reason = choose_profile(store, profile or settings.profile)
        snapshot = take_snapshot(
            store, chosen, settings.protect, sources=Path(sources) if sources else None, tenant=tenant
        )
        if snapshot.outside:
            require_finished(snapshot.outside.folder)
        assessment = assess(snapshot, forget, partial(sightings, store, snapshot.outside, texts_of(chosen)))
        plan = seal(assessment.draft, store)

    path = folder.new_folder(run)
    with folder.locked(path):
        folder.require_unused(path)
        digest = folder.write_plan(path, plan)
        folder.write_findings(path, assessment.findings)
        summary = summarize(assessment, plan, digest, profile_reason=reason, forget=forget)
        write_readable_json(path / folder.SUMMARY, summary)  # last: it marks the audit as finished
    if report:
        folder.write_report(path, plan)
    return Run(path)


def _names_in(path: Path) -> list[str]:
    names = [name for line in read_text(path).split("\n") if (name := line.strip())]
    if not names:
        raise KgworkError(f"{path} names no document. Write one key or name to a line.")
    return names
