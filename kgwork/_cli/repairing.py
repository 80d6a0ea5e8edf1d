"""The commands audit, approve, apply and undo. Each returns its exit status."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, get_args

import click

from kgwork._api import approving, auditing, repairing
from kgwork._api.arguments import run_folder
from kgwork._api.reading import profile_of
from kgwork._api.verifying import graph_of, verify_after
from kgwork._apply.journal import Action
from kgwork._base.deferred import pd
from kgwork._base.errors import counted, listing
from kgwork._base.files import command_line, not_fatal
from kgwork._checks.registry import CHECKS
from kgwork._cli.options import (
    FOUND_SOMETHING,
    SKIPPED_SOMETHING,
    Command,
    at_most_one,
    graph_option,
    report_option,
    run_graph_option,
    scope_options,
    what_to_approve,
)
from kgwork._cli.verifying import print_receipt
from kgwork._frameworks.connect import open_graph
from kgwork._frameworks.origin import ORIGIN, origin_among
from kgwork._graph.connect import locate
from kgwork._plan.kinds import COMMIT, FORGET, KINDS, MERGE
from kgwork._plan.mass_delete import excesses_with_forget
from kgwork._plan.repair import Repair, needs_a_person
from kgwork._plan.subsets import forget_alone, offered_sentences
from kgwork._report.frames import DONE, outcomes_frame
from kgwork._report.words import apply_command, audit_in_words
from kgwork._review.approval import same_reviewer
from kgwork._runs import folder
from kgwork._runs.settings import JudgeName, read_settings
from kgwork._verify.receipt import WITHHELD, Receipt, read_receipt
from kgwork._workbench.notebooks import run_notebook

_SKIPS_SHOWN = 10


@click.command(cls=Command)
@graph_option
@scope_options
@click.option(
    "--run",
    metavar="DIR",
    help="A new folder for the run. The default is reports/<time>. A run is never overwritten.",
)
@click.option(
    "--forget",
    metavar="DOCUMENT",
    multiple=True,
    help="Plan the removal of this document, and of all that rests on it alone. "
    "Give its key or its name. Repeat the option for several documents.",
)
@click.option(
    "--forget-from",
    metavar="FILE",
    help="Plan the removal of the documents in this UTF-8 file, which has one key or name to a line.",
)
@click.option(
    "--forget-entity",
    metavar="NAME",
    multiple=True,
    help="Plan the erasure of this person or other entity: its facts, and each sentence that names it. "
    "Give its name or its key. Repeat the option for several entities.",
)
@click.option(
    "--edits",
    metavar="FILE",
    help="Plan the corrections in this TOML or CSV file that are not in force. The default is the file that "
    "`edits` in kgwork.toml names.",
)
@click.option("--duplicates", is_flag=True, help="Also look for duplicate entities, and propose merges.")
@click.option(
    "--facts",
    is_flag=True,
    help="Also judge each fact by the text that it cites, write support.csv, and propose to retract those "
    "that are not stated.",
)
@click.option(
    "--judge",
    metavar="JUDGE",
    type=click.Choice(get_args(JudgeName)),
    help="With --facts: words, local (a model on this machine) or llm (the chat service in kgwork.toml). "
    "The default is the one in kgwork.toml, or local if the extra `facts` is installed, or else words.",
)
@click.option(
    "--limit",
    metavar="N",
    type=int,
    help="With --facts: judge at most this many facts, the most doubtful first. Those that an earlier "
    "audit has judged do not count.",
)
@click.option(
    "--check",
    is_flag=True,
    help="Exit with 3 if there is a repair or a finding of a kind that fails, or nothing to examine. "
    "Thresholds in kgwork.toml change what fails.",
)
@report_option
def audit(
    graph: str | None, profile: str | None, run: str | None, check: bool, no_report: bool, **scope: Any
) -> int:
    """Examine a graph and propose repairs.

    An audit only reads the graph. It writes a run: a folder with its findings, its plan and a report.
    """
    report = not no_report
    scope |= {name: list(scope[name]) for name in ("forget", "forget_entity")}
    if scope["limit"] is not None and scope["limit"] < 1:
        raise click.UsageError("--limit must be 1 or more.")
    if not scope["facts"] and (given := [name for name in ("judge", "limit") if scope[name]]):
        raise click.UsageError(f"--{given[0]} needs --facts.")
    if scope["facts"] and (scope["forget"] or scope["forget_from"] or scope["forget_entity"]):
        raise click.UsageError(auditing.NOT_WITH_A_FORGET)
    graph = locate(graph)  # refuses a password, before it could reach a notebook's parameters
    if report:
        path = folder.new_folder(run)
        try:
            with open_graph(graph) as store:  # fail before there is a kernel to wait for
                profile_of(store, profile or read_settings().profile)
            run_notebook("audit", path, graph=graph, profile=profile, run=str(path), **scope)
        except BaseException as error:
            auditing.record_failure(path, graph, error, report=True)
            raise
        run_notebook("preview", path, run=str(path))
    else:
        path = auditing.audit(graph, profile=profile, run=run, report=False, **scope).path

    summary = folder.read_summary(path)
    print(summary.verdict, *audit_in_words(summary), *summary.warnings, sep="\n")
    print(f"Profile: {summary.profile} ({summary.profile_reason})")
    _print_counts("Repairs", summary.repairs)
    plan = folder.read_plan(path, summary.plan)
    if count := _unconfirmed(plan.repairs):
        print(f"Unconfirmed: {count:,} of them. Read their notes in the report before you approve.")
    titles = {name: (summary.checks.get(name) or CHECKS[name]).title for name in summary.findings}
    _print_counts("Findings", {titles[name]: count for name, count in summary.findings.items()})
    if check:
        print("The check passed." if summary.passed else "The check failed:", *summary.failures, sep="\n  ")
    print(f"Report: {path / folder.REPORT}" if report else f"Run: {path}")
    if summary.facts:
        print(f"Scores: {path / folder.SUPPORT}")
    is_open = sum(summary.repairs.values()) > summary.rejected_earlier + summary.left_to_a_person
    if cuts := len(offered_sentences(plan)):
        sentences = counted(cuts, "sentence that may mean the entity", "sentences that may mean the entity")
        print(
            f"First: decide in the report on {sentences}, and hand in your decisions: "
            f"kgwork approve {command_line(path)} --from FILE"
        )
        print("The commands below leave each one that you have not approved.")
    if is_open and (summary.repairs[FORGET] or not summary.forgets):
        print(f"Next: kgwork approve {command_line(path)} {what_to_approve(summary)} --reviewer NAME")
        if steps := forget_alone(plan):
            print(
                f"Then: {apply_command(path, folder.graph_of_run(path), excesses_with_forget(plan, steps))}"
            )
    if summary.left_to_a_person and not cuts:
        print(f"Once the report is reviewed: kgwork approve {command_line(path)} --from FILE")
    return FOUND_SOMETHING if check and not summary.passed else 0


@click.command(cls=Command)
@click.argument("run")
@click.option(
    "--all",
    "everything",
    is_flag=True,
    help="Approve every repair, except those that were rejected earlier, those that need such a repair, "
    "and merges that are not confident.",
)
@click.option(
    "--kind",
    "kinds",
    metavar="KIND...",
    type=click.Choice(list(KINDS)),
    multiple=True,
    help=f"Approve as --all does, but only repairs of these kinds, and those that a forget needs. "
    f"The kinds are: {', '.join(kind for kind in KINDS if KINDS[kind].in_bulk != 'never')}. "
    f"These are only decided one by one, in the report: "
    f"{', '.join(kind for kind in KINDS if KINDS[kind].in_bulk == 'never')}.",
)
@click.option(
    "--from",
    "file",
    metavar="FILE",
    help="Take the decisions in this approval file, which the run's report writes.",
)
@click.option(
    "--reviewer",
    metavar="NAME",
    help="Who approves. It is required, unless the approval file holds a name. "
    "That name wins, and this one is then recorded as having handed the file in.",
)
def approve(
    run: str, everything: bool, kinds: tuple[str, ...], file: str | None, reviewer: str | None
) -> int:
    """Record which repairs may be applied.

    RUN is the folder that an audit wrote. Give one of --all, --kind and --from. An approval replaces that
    reviewer's earlier one, and adds to those of other reviewers.
    """
    at_most_one({"--all": everything, "--kind": kinds, "--from": file})
    if not (everything or kinds) and file is None:
        raise click.UsageError("Say what to approve, with --all, --kind or --from.")
    if file is None and reviewer is None:
        raise click.UsageError("Give --reviewer NAME, unless --from names a file that holds the name.")
    path = run_folder(run)
    bulk = list(KINDS) if everything else kinds or ()
    recorded = approving.record_review(path, approving.decisions_in(path, file, reviewer), bulk)
    files, review = recorded.run, recorded.review
    approved = set(files.approval.approved)
    own = approved.intersection(review.approved) - files.journal.effects.applied
    rejected = f", and rejected {len(review.rejected):,}" if review.rejected else ""
    earlier = " This replaces their earlier decisions." if recorded.replaced else ""
    proposed = counted(len(files.plan.repairs), "repair")
    print(f"{review.reviewer} approved {len(own):,} of {proposed}{rejected}.{earlier}")
    if others := [other.reviewer for other in files.approval.reviews[:-1]]:
        together = f"{len(approved):,} approved and {len(files.rejections):,} rejected"
        print(f"With the decisions of {listing(others)}: {together}.")
    for line in (*_caveats(recorded, bulk), *approving.survivors_in_words(recorded)):
        print(line)
    if approved:
        if too_many := excesses_with_forget(files.plan, approved | files.journal.effects.applied):
            print(f"What is approved removes {' and '.join(too_many)}, which is more than a fifth.")
        print(f"Next: {apply_command(run, files.state.graph or files.summary.graph.location, too_many)}")
    return 0


def _unconfirmed(repairs: Collection[Repair]) -> int:
    """A doubtful merge is counted as left to a person."""
    return sum(repair.unconfirmed and not repair.merge for repair in repairs)


def _caveats(recorded: approving.Recorded, bulk: Collection[str]) -> Iterator[str]:
    """Where the outcome is not simply what the reviewer asked for."""
    run, review = recorded.run, recorded.review
    approved, named = set(run.approval.approved), set(review.approved)
    asked = [repair for repair in run.plan.repairs if repair.kind in bulk or repair.id in named]
    missing = [repair for repair in asked if repair.id not in approved]
    doubtful = sum(needs_a_person(r) and r.id not in named and r.id not in run.rejections for r in missing)
    if doubtful:
        if all(repair.merge for repair in missing if needs_a_person(repair)):
            which = f"{counted(doubtful, MERGE)}, not being confident"
        else:
            which = f"{counted(doubtful, 'repair')} that cannot be approved in bulk"
        yield f"Left to a person: {which}. Decide them in the report."
    if left_out := len(missing) - doubtful:
        who = (
            listing(rejection.reviewer for r in missing for rejection in run.rejections.get(r.id, ()))
            or "someone"
        )
        yield (
            f"Left out: {left_out:,} that {who} rejected, or that need such a repair. "
            "To overrule a rejection, approve that repair in the run's present report."
        )
    overruled = {
        number: rejection.reviewer
        for number, ended in review.overruled.items()
        for rejection in ended
        if not same_reviewer(rejection.reviewer, review.reviewer)
    }
    if overruled:
        yield f"Overruled: the rejection of repair {listing(overruled)} by {listing(overruled.values())}."
    taken = [repair for repair in asked if repair.id in approved]
    if unconfirmed := _unconfirmed(taken):
        yield f"Unconfirmed: {unconfirmed:,} of those approved. Read their notes before you apply."
    at_hand = approved | run.journal.effects.applied
    if waiting := sum(not at_hand.issuperset(repair.needs) for repair in taken):
        yield f"Apply will skip {waiting:,} of them, since a repair that they need is not approved."


@click.command(cls=Command)
@click.argument("run")
@run_graph_option
@click.option(
    "--allow-mass-delete",
    is_flag=True,
    help="Go ahead even if the repairs remove more than a fifth of the graph.",
)
@report_option
def apply(run: str, graph: str | None, allow_mass_delete: bool, no_report: bool) -> int:
    """Make the approved repairs.

    RUN is the folder that an audit wrote. A repair whose part of the graph has changed since the audit is
    skipped. If an apply was interrupted, the same command finishes it.
    """
    path, report = Path(run), not no_report
    digest, graph = folder.read_summary(path).plan, graph_of(path, graph)
    if report:
        folder.require_approval(path, digest)
        run_notebook("apply", path, run=run, graph=graph, allow_mass_delete=allow_mass_delete)
        outcomes = outcomes_frame("apply", folder.read_result(path))
        receipt = _named_receipt(path, graph)
    else:
        outcomes, verified = repairing.apply_run(
            run, graph, allow_mass_delete=allow_mass_delete, report=False
        )
        receipt = verified.named if verified else None
    if outcomes.empty:
        print("Nothing to apply: no approved repair is left. The graph is unchanged.")
        print_receipt(path, receipt)
        return 0
    if status := _print_outcomes("apply", outcomes):
        print("A new audit plans afresh what was skipped.")
    if not (outcomes["outcome"] == "applied").any():
        return status
    if count := sum(entry.stand_ins for entry in folder.read_result(path)):
        print(
            f"Stand-ins: {counted(count, 'vector')}, with which a search may miss things. For true ones, "
            "set [embedding_service] in kgwork.toml, and audit again."
        )
    for store, how in folder.read_summary(path).elsewhere.items():
        if not (receipt and any(one.place == store for one in receipt.absent)):  # its lines have those
            print(f"Not updated: {store}. {how}")
    _print_export_step(path, graph)
    print(f"Changed keys: {path / folder.CHANGED}")
    if report:
        print(f"Report: {path / folder.REPORT}")
    print_receipt(path, receipt)
    print(f"To take it back: kgwork undo {command_line(run)} --graph {command_line(graph)}")
    return status


@click.command(cls=Command)
@click.argument("run")
@run_graph_option
@click.option(
    "--reject",
    is_flag=True,
    help="Also remember the run's repairs as rejected, so that later runs leave them out.",
)
@report_option
def undo(run: str, graph: str | None, reject: bool, no_report: bool) -> int:
    """Take back what a run applied or committed.

    RUN is the folder that an audit or a commit wrote. Repeating the command retries whatever was skipped.
    A forget is undone whole or not at all.
    """
    outcomes = repairing.undo(run, graph, reject=reject, report=not no_report)
    if (reject or folder.state_to_undo(Path(run)).unattended) and Path(run, folder.PLAN).exists():
        whose, file = "this run" if reject else "maintain", folder.decision_files(Path(run))[0]
        print(f"The repairs that {whose} made are remembered as rejected, in {file}.")
    if outcomes.empty:
        print("Nothing to undo: no change of this run is in force. The graph is unchanged.")
        return 0
    status = _print_outcomes("undo", outcomes)
    if not reject and (outcomes["kind"] == MERGE).any():
        print("A pair that was confirmed stays so. If these are no duplicates, undo again with --reject.")
    if status:
        print("The journal keeps what was not restored. Clear the way, and undo again.")
        print("If a later run has changed the same things, undo that one first.")
    if Path(run, folder.SUMMARY).exists():
        _print_export_step(Path(run), graph_of(Path(run), graph))
    return status


def _named_receipt(run: Path, graph: str) -> Receipt | None:
    """No file has the names that the notebook's check withheld, so only another check can give them."""
    if not ((receipt := read_receipt(run)) and WITHHELD in str(receipt)):
        return receipt
    with folder.locked(run):
        verified = verify_after(run, graph)
    return verified.named if verified else receipt


def _print_export_step(run: Path, graph: str) -> None:
    if format := folder.read_summary(run).imported_as:
        origin = None
        with (
            not_fatal("The imported folder is not known."),
            open_graph(graph) as store,
            store.read() as reading,
        ):
            origin = origin_among(node.properties for node in reading.nodes(reading.labelled(ORIGIN)))
        target = (origin and origin.folder) or "FOLDER"  # kgwork 0.1 did not record it
        command = command_line("kgwork", "export", target, "--graph", graph, "--format", format)
        print(f"To bring the imported folder into step, stop what uses it and run: {command}")


def _print_counts(title: str, counts: dict[str, int]) -> None:
    if any(counts.values()):
        print(f"{title}:")
        for name, count in counts.items():
            if count:
                print(f"{count:>9,}  {name}")


def _print_outcomes(action: Action, outcomes: pd.DataFrame) -> int:
    skipped = outcomes[outcomes["outcome"] == "skipped"]
    noun = "commit" if (outcomes["kind"] == COMMIT).all() else "repair"
    done = f"{counted(len(outcomes) - len(skipped), noun)} {DONE[action]}"
    print(f"{done}, {len(skipped):,} skipped:" if len(skipped) else f"{done}.")
    # The steps of a forget that is skipped whole have one reason.
    is_repeat = (skipped["kind"] == FORGET) & skipped.duplicated(["kind", "reason"])
    steps = skipped[skipped["kind"] == FORGET]["reason"].value_counts()
    shown, count = skipped[~is_repeat].head(_SKIPS_SHOWN), 0
    for row in shown.itertuples():
        count += (alike := int(steps[str(row.reason)]) if row.kind == FORGET else 1)
        what = f"{row.repair!s} ({row.kind!s} {row.subject!s})"
        print(f"  {what if alike == 1 else f'{alike:,} steps of the forget'}: {row.reason!s}")
    if len(skipped) > count:
        print(f"  and {len(skipped) - count:,} more, in the report and the journal")
    return SKIPPED_SOMETHING if len(skipped) else 0
