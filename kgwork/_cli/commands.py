"""What each command does and prints. Each returns its exit status."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import Any

from kgwork._api import approving, auditing, folder, repairing, transfer
from kgwork._api.settings import read_settings
from kgwork._audit.findings import CHECKS
from kgwork._deferred import pd
from kgwork._errors import counted
from kgwork._graph.connect import locate, open_store
from kgwork._provenance.catalog import choose_profile
from kgwork._repair.journal import Action
from kgwork._report.frames import DONE, outcomes_frame
from kgwork._report.words import audit_in_words
from kgwork._workbench.notebooks import run_notebook

FOUND_SOMETHING = 3
SKIPPED_SOMETHING = 4
_SKIPS_SHOWN = 10


def import_(path: str, graph: str | None) -> int:
    size = transfer.import_graph(path, graph)
    print(f"Imported {counted(size['nodes'], 'node')} and {counted(size['relationships'], 'relationship')}.")
    return 0


def export(path: str, graph: str | None, format: transfer.Format) -> int:
    notes = transfer.export_graph(path, graph, format=format)
    print(f"Exported to {path}.", *notes, sep="\n")
    return 0


def audit(
    graph: str | None,
    *,
    profile: str | None = None,
    run: str | None = None,
    check: bool = False,
    report: bool = True,
    **scope: Any,
) -> int:
    """`scope` holds sources, tenant, forget, forget_from and duplicates, which are passed on as they are."""
    graph = locate(graph)  # refuses a password, before it could reach a notebook's parameters
    if report:
        path = folder.new_folder(run)
        with auditing.failure_recorded(path, graph, report=True):
            with open_store(graph) as store:  # fail before there is a kernel to wait for
                choose_profile(store, profile or read_settings().profile)
            run_notebook("audit", path, graph=graph, profile=profile, run=str(path), **scope)
        run_notebook("preview", path, run=str(path))
    else:
        path = auditing.audit(graph, profile=profile, run=run, report=False, **scope).path

    summary = folder.read_summary(path)
    print(summary.verdict, *audit_in_words(summary), *summary.warnings, sep="\n")
    print(f"Profile: {summary.profile} ({summary.profile_reason})")
    _print_counts("Repairs", summary.repairs)
    titles = {name: (summary.checks.get(name) or CHECKS[name]).title for name in summary.findings}
    _print_counts("Findings", {titles[name]: count for name, count in summary.findings.items()})
    if check:
        print("The check passed." if summary.passed else "The check failed:", *summary.failures, sep="\n  ")
    print(f"Report: {path / folder.REPORT}" if report else f"Run: {path}")
    if sum(summary.repairs.values()) > summary.rejected_earlier + summary.merges_to_review:
        print(f"Next: kgwork approve {shlex.quote(str(path))} --all --reviewer NAME")
    if summary.merges_to_review:
        print(f"Once the report is reviewed: kgwork approve {shlex.quote(str(path))} --from FILE")
    return FOUND_SOMETHING if check and not summary.passed else 0


def approve(
    run: str, everything: bool, kinds: list[str] | None, file: str | None, reviewer: str | None
) -> int:
    replaces = Path(run, folder.APPROVAL).exists()
    approved = approving.approve(run, reviewer=reviewer, all=everything, kinds=kinds, file=file)
    summary = folder.read_summary(Path(run))
    approval = folder.require_approval(Path(run), summary.plan)
    rejected = f", and rejected {len(approval.rejected):,}" if approval.rejected else ""
    earlier = " This replaces the earlier approval." if replaces else ""
    proposed = counted(sum(summary.repairs.values()), "repair")
    print(f"{approval.reviewer} approved {len(approved):,} of {proposed}{rejected}.{earlier}")
    asked = sum(count for kind, count in summary.repairs.items() if everything or kind in (kinds or ()))
    asked += len(set(folder.read_approval(Path(file), summary.plan).approved)) if file else 0
    if doubtful := summary.merges_to_review * (everything or "merge" in (kinds or ())):
        print(
            f"Left to a person: {counted(doubtful, 'merge')}, not being confident. Decide them in the report."
        )
    if (asked := asked - doubtful) > len(approved):
        print(f"Left out: {asked - len(approved):,} that were rejected earlier, or need one that was.")
    if unconfirmed := int((approved["unconfirmed"] & (approved["kind"] != "merge")).sum()):
        print(f"Unconfirmed: {unconfirmed:,} of them. Read their notes in the report before you apply.")
    chosen = set(approved["repair"])
    if waiting := sum(not chosen.issuperset(needs) for needs in approved["needs"]):
        print(f"Apply will skip {waiting:,} of them, unless the repairs that they need were applied before.")
    if len(approved):
        print(f"Next: kgwork apply {shlex.quote(run)} --graph {shlex.quote(summary.graph.location)}")
    return 0


def apply(run: str, graph: str | None, allow_mass_delete: bool, report: bool) -> int:
    path = Path(run)
    digest, graph = folder.read_summary(path).plan, repairing.graph_of(path, graph)
    if report:
        folder.require_approval(path, digest)
        run_notebook("apply", path, run=run, graph=graph, allow_mass_delete=allow_mass_delete)
        outcomes = outcomes_frame("apply", folder.read_result(path))
    else:
        outcomes = repairing.apply(run, graph, allow_mass_delete=allow_mass_delete, report=False)
    if outcomes.empty:
        print("Nothing to apply: no approved repair is left. The graph is unchanged.")
        return 0
    if status := _print_outcomes("apply", outcomes):
        print("A new audit plans afresh what was skipped.")
    for store, how in folder.read_summary(path).elsewhere.items():
        print(f"Not updated: {store}. {how}")
    _print_export_step(path, graph)
    print(f"Changed keys: {path / folder.CHANGED}")
    if report:
        print(f"Report: {path / folder.REPORT}")
    print(f"To take it back: kgwork undo {shlex.quote(run)} --graph {shlex.quote(graph)}")
    return status


def undo(run: str, graph: str | None, report: bool, reject: bool = False) -> int:
    outcomes = repairing.undo(run, graph, reject=reject, report=report)
    if (reject or folder.read_state(Path(run)).unattended) and Path(run, folder.PLAN).exists():
        whose, file = "this run" if reject else "maintain", folder.decisions_file(Path(run))
        print(f"The repairs that {whose} made are remembered as rejected, in {file}.")
    if outcomes.empty:
        print("Nothing to undo: no change of this run is in force. The graph is unchanged.")
        return 0
    status = _print_outcomes("undo", outcomes)
    if not reject and (outcomes["kind"] == "merge").any():
        print("A pair that was confirmed stays so. If these are no duplicates, undo again with --reject.")
    if status:
        print("The journal keeps what was not restored. Clear the way, and undo again.")
    if Path(run, folder.SUMMARY).exists():
        _print_export_step(Path(run), repairing.graph_of(Path(run), graph))
    return status


def _print_export_step(run: Path, graph: str) -> None:
    if format := folder.read_summary(run).imported_as:
        command = f"kgwork export FOLDER --graph {shlex.quote(graph)} --format {format}"
        print(f"To bring the imported folder into step, stop what uses it and run: {command}")


def _print_counts(title: str, counts: dict[str, int]) -> None:
    if any(counts.values()):
        print(f"{title}:")
        for name, count in counts.items():
            if count:
                print(f"{count:>9,}  {name}")


def _print_outcomes(action: Action, outcomes: pd.DataFrame) -> int:
    skipped = outcomes[outcomes["outcome"] == "skipped"]
    noun = "commit" if (outcomes["kind"] == "commit").all() else "repair"
    done = f"{counted(len(outcomes) - len(skipped), noun)} {DONE[action]}"
    print(f"{done}, {len(skipped):,} skipped:" if len(skipped) else f"{done}.")
    for row in skipped.head(_SKIPS_SHOWN).itertuples():
        print(f"  {row.repair!s} ({row.kind!s} {row.subject!s}): {row.reason!s}")
    if len(skipped) > _SKIPS_SHOWN:
        print(f"  and {len(skipped) - _SKIPS_SHOWN:,} more, in the report and the journal")
    return SKIPPED_SOMETHING if len(skipped) else 0
