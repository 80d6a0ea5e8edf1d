"""The command audit."""

from __future__ import annotations

from typing import Any, get_args

import click

from kgwork._api import auditing
from kgwork._base.errors import counted
from kgwork._base.files import command_line
from kgwork._checks.registry import CHECKS
from kgwork._cli.options import (
    FOUND_SOMETHING,
    Command,
    graph_option,
    report_option,
    scope_options,
)
from kgwork._cli.output import say
from kgwork._graph.connect import locate
from kgwork._plan.kinds import FORGET
from kgwork._report.next_steps import what_to_approve
from kgwork._report.words import apply_command, audit_in_words
from kgwork._runs import folder
from kgwork._runs.memory import keeping
from kgwork._runs.places import new_folder
from kgwork._runs.settings import JudgeName
from kgwork._workbench.notebooks import run_notebook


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
    help="Plan the removal of the documents in this file, which has one key or name to a line.",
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
        path = new_folder(run)
        with keeping():
            try:
                run_notebook("audit", path, graph=graph, profile=profile, run=str(path), **scope)
            except BaseException as error:
                auditing.record_failure(path, graph, error, report=True)
                raise
            run_notebook("preview", path, run=str(path))
    else:
        path = auditing.audit(graph, profile=profile, run=run, report=False, **scope).path

    summary = folder.read_summary(path)
    say(summary.verdict, *audit_in_words(summary), *summary.warnings)
    say(f"Profile: {summary.profile} ({summary.profile_reason})")
    _print_counts("Repairs", summary.repairs)
    if count := summary.unconfirmed:
        say(f"Unconfirmed: {count:,} of them. Read their notes in the report before you approve.")
    titles = {name: (summary.checks.get(name) or CHECKS[name]).title for name in summary.findings}
    _print_counts("Findings", {titles[name]: count for name, count in summary.findings.items()})
    if check:
        say("The check passed." if summary.passed else "The check failed:", *summary.failures, sep="\n  ")
    say(f"Report: {path / folder.REPORT}" if report else f"Run: {path}")
    if summary.facts:
        say(f"Scores: {path / folder.SUPPORT}")
    is_open = sum(summary.repairs.values()) > summary.rejected_earlier + summary.left_to_a_person
    if cuts := summary.sentences_to_decide:
        sentences = counted(cuts, "sentence that may mean the entity", "sentences that may mean the entity")
        say(
            f"First: decide in the report on {sentences}, and hand in your decisions: "
            f"kgwork approve {command_line(path)} --from FILE"
        )
        say("The commands below leave each one that you have not approved.")
    if is_open and (summary.repairs[FORGET] or not summary.forgets):
        say(f"Next: kgwork approve {command_line(path)} {what_to_approve(summary)} --reviewer NAME")
        if summary.forget_excesses is not None:
            say(f"Then: {apply_command(path, folder.graph_of_run(path), summary.forget_excesses)}")
    if summary.left_to_a_person and not cuts:
        say(f"Once the report is reviewed: kgwork approve {command_line(path)} --from FILE")
    return FOUND_SOMETHING if check and not summary.passed else 0


def _print_counts(title: str, counts: dict[str, int]) -> None:
    if any(counts.values()):
        say(f"{title}:")
        for name, count in counts.items():
            if count:
                say(f"{count:>9,}  {name}")
