"""The command approve."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator

import click

from kgwork._api import approving
from kgwork._api.arguments import run_folder
from kgwork._base.errors import counted, listing
from kgwork._base.text import one_line
from kgwork._cli.options import (
    Command,
    at_most_one,
)
from kgwork._cli.output import say
from kgwork._plan.kinds import KINDS, MERGE
from kgwork._plan.repair import count_unconfirmed, needs_a_person
from kgwork._report.words import apply_command, shortened
from kgwork._review.approval import same_reviewer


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
    say(f"{review.reviewer} approved {len(own):,} of {proposed}{rejected}.{earlier}")
    if others := [other.reviewer for other in files.approval.reviews[:-1]]:
        together = f"{len(approved):,} approved and {len(files.rejections):,} rejected"
        say(f"With the decisions of {listing(others)}: {together}.")
    for line in (*_caveats(recorded, bulk), *approving.survivors_in_words(recorded), *_comments(recorded)):
        say(line)
    if approved:
        if too_many := files.excesses(approved | files.journal.effects.applied):
            say(f"What is approved removes {' and '.join(too_many)}, which is more than a fifth.")
        say(f"Next: {apply_command(run, files.state.graph or files.summary.graph.location, too_many)}")
    return 0


def _comments(recorded: approving.Recorded) -> Iterator[str]:
    """The merges of a group share their comment, which is printed once."""
    review, together = recorded.review, defaultdict(list)
    approved, rejected = set(review.approved), set(review.rejected)
    for number, comment in sorted(review.comments.items()):
        repair = recorded.run.plan.repairs[number - 1]
        decision = "approved" if number in approved else "rejected" if number in rejected else "undecided"
        together[("group", repair.merge.group) if repair.merge else number, decision, comment].append(repair)
    for (_, decision, comment), repairs in together.items():
        about = f"{repairs[0].kind} {shortened(repairs[0].subject, 80)}" + ", and others" * (len(repairs) > 1)
        numbers = listing(repair.id for repair in repairs)
        yield one_line(f"Comment on repair {numbers} ({about}), {decision}: {comment}")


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
    if unconfirmed := count_unconfirmed(taken):
        yield f"Unconfirmed: {unconfirmed:,} of those approved. Read their notes before you apply."
    at_hand = approved | run.journal.effects.applied
    if waiting := sum(not at_hand.issuperset(repair.needs) for repair in taken):
        yield f"Apply will skip {waiting:,} of them, since a repair that they need is not approved."
