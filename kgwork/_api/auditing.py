"""audit: read a graph and propose repairs."""

from collections.abc import Iterable

from kgwork._api import folder
from kgwork._api.arguments import as_texts, require_flags, require_paths
from kgwork._api.collector import collecting_rarely
from kgwork._api.folder import StrPath
from kgwork._api.run import Run
from kgwork._api.settings import read_settings
from kgwork._audit.snapshot import Snapshot, take_snapshot
from kgwork._errors import KgworkError, counted
from kgwork._files import plain_os_errors, write_readable_json
from kgwork._formats.load import require_no_import
from kgwork._graph.connect import open_store
from kgwork._graph.store import Store
from kgwork._provenance.profile import Profile, built_in_profiles, fitting_profiles, load_profile, names_of
from kgwork._repair.planning import assess, seal
from kgwork._repair.summary import summarize


@plain_os_errors()
@collecting_rarely()
def audit(
    graph: StrPath | None = None,
    *,
    profile: StrPath | None = None,
    run: StrPath | None = None,
    forget: str | Iterable[str] = (),
    report: bool = True,
) -> Run:
    """Examine a graph and plan its repairs. The graph is only read.

    `graph` is a file or a Neo4j address, by default NEO4J_URI. `profile` is a name or a TOML file, by
    default the one that fits. `run` is a new folder, by default reports/<time>. `forget` names
    documents, to plan as if they were gone.
    """
    require_paths(graph=graph, profile=profile, run=run)
    require_flags(report=report)
    forget = as_texts("forget", forget)
    settings = read_settings()
    with open_store(graph) as store:
        require_no_import(store)
        chosen, reason = choose_profile(store, profile or settings.profile)
        snapshot = take_snapshot(store, chosen, settings.protect)
        assessment = assess(snapshot, forget)
        plan = seal(assessment.draft, store)
    examined = {
        "entities": len(snapshot.of_role("entity")),
        "facts": len(snapshot.facts),
        "references": sum(totals.references for totals in plan.totals.values()),
        "chunks": len(snapshot.of_role("chunk")),
        "documents": len(snapshot.of_role("document")),
    }
    warning = _warning(snapshot, examined["entities"], has_sources=assessment.has_sources)

    path = folder.new_folder(run)
    with folder.locked(path):
        folder.require_unused(path)
        digest = folder.write_plan(path, plan)
        folder.write_findings(path, assessment.findings)
        summary = summarize(
            plan,
            digest,
            assessment.findings,
            examined=examined,
            warning=warning,
            profile_reason=reason,
            forget=forget,
        )
        write_readable_json(path / folder.SUMMARY, summary)  # last: it marks the audit as finished
    if report:
        folder.write_report(path, plan)
    return Run(path)


def choose_profile(store: Store, named: StrPath | None) -> tuple[Profile, str]:
    """The profile, and why it was taken."""
    if named:
        return load_profile(named), "as asked"
    labels, _ = store.vocabulary()
    if not store.info().nodes:
        return load_profile("links"), "the default for an empty graph"
    fitting = fitting_profiles(labels)
    if len(fitting) == 1:
        evidence = [label for group in fitting[0].detect.labels for label in group if label in labels]
        return fitting[
            0
        ], f"detected by the {'label' if len(evidence) == 1 else 'labels'} {', '.join(evidence)}"
    problem = (
        "Several profiles fit this graph" if fitting else "Nothing to examine: no profile fits this graph"
    )
    raise KgworkError(
        f"{problem}. Give --profile one of {names_of(fitting or built_in_profiles())}, or a TOML file."
    )


def _warning(snapshot: Snapshot, entities: int, *, has_sources: bool) -> str | None:
    if snapshot.nodes.empty:
        return "Nothing to examine: the graph is empty."
    if not entities:
        labels = " or ".join(snapshot.profile.nodes["entity"].labels)
        name = snapshot.profile.name
        return f"Nothing to examine: no node has the label {labels}, so the profile {name} does not fit."
    if not has_sources:
        return (
            f"The graph has {counted(entities, 'entity', 'entities')} but no source at all. "
            "Its sources may be lost or kept elsewhere, so no prune or delete is planned."
        )
    return None
