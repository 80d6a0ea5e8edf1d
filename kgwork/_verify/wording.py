"""What a check found, as a receipt."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from kgwork._base.errors import counted
from kgwork._base.files import now
from kgwork._runs import folder
from kgwork._runs.summary import Summary
from kgwork._verify.evidence import Leftover
from kgwork._verify.receipt import (
    INPUTS_STAY,
    Examined,
    Found,
    Noted,
    Outcome,
    Receipt,
    kinds_in_words,
)
from kgwork._verify.records import Keeper, Survey
from kgwork._verify.sought import SOUGHT, Sought

UNDONE = "The forget was undone."
_FOUND_SHOWN = 50  # in one place
_KEPT: dict[Keeper, str] = {
    "run": "Undo needs the text, until `kgwork purge` removes it.",
    "other run": "Another run of this graph may have the text, until `kgwork purge` removes it.",
    "answers": "A model's cached answers may have the text, until `kgwork purge` removes them.",
    "record": "It is kgwork's record of decisions or of runs. `kgwork purge` takes the text out of it.",
    "versions": "No search reads them. `kgwork purge` removes them.",
}
_STILL_KEPT = "It still has some of the text, and no search reads it. Purge or delete it."
_INPUTS = "The input f"  # how the profiles' stores of input files are called. The check reads those itself.
_RECORDS = folder.SUMMARY, folder.STATE, SOUGHT
_BACK = {"text": "the forgotten text is a source", "name": "a later source names the forgotten entity"}


class Result(NamedTuple):
    graph: str
    survey: Survey
    leftovers: list[Leftover]
    fault: str | None  # why the forget is not in force
    excused: int


def receipt_for(
    run: Path, summary: Summary, sought: Sought, result: Result, mask: Callable[[str], str]
) -> Receipt:
    is_purged, survey = folder.read_state(run).stage == "purged", result.survey
    by_place = defaultdict(list)
    for leftover in result.leftovers:
        by_place[leftover.place].append(leftover)
    places, kept, found = [], [], []
    for place in survey.places.values():
        own = by_place[place]
        if place.keeper == "input":
            kept += [Noted(mask(place.name + one.where), _about_inputs(summary)) for one in own]
        elif place.keeper and (own or not place.is_read):
            kept.append(Noted(mask(place.name), _STILL_KEPT if is_purged else _KEPT[place.keeper]))
        elif place.count or own:
            first = sorted(own, key=lambda one: not one.back)[:_FOUND_SHOWN]
            shown = [Found(mask(one.where), described(one)) for one in first]
            places.append(Examined(mask(place.name), counted(place.count, place.unit), len(own), shown))
            found += own
    noted = {one: Noted(mask(one.place), mask(one.why) if one.is_fault else one.why) for one in survey.unread}
    unreadable = [note for one, note in noted.items() if one.is_fault]
    out_of_reach = [note for one, note in noted.items() if not one.is_fault]
    stores = [Noted(store, how) for store, how in summary.elsewhere.items() if not store.startswith(_INPUTS)]
    out_of_reach += [one for one in stores if one.place not in sought.absent]
    absent = [one for one in stores if one.place in sought.absent]
    outcome, verdict = _verdict(result.fault, found, unreadable, out_of_reach, absent, sought.cuts_left)
    notes = []
    if result.excused:
        notes.append(
            f"Sources that were added since say {result.excused:,} of these things themselves. "
            "Those do not count."
        )
    if not any(sought.terms.values()):
        notes.append("There was nothing to look for: the other sources say all that the forgotten text did.")
    next_steps = list(_next_steps(run, found, unreadable, sought.cuts_left, is_purged))
    rebuilt = dict(summary.forget_rewrites)
    removed = Counter(summary.forget_removes | {"sentence": rebuilt.pop("sentence", 0)})
    is_done = bool(sought.applied) and not sought.steps_left and result.fault != UNDONE
    return Receipt(
        outcome=outcome,
        verdict=verdict,
        run=mask(str(run.resolve())),
        graph=mask(result.graph),
        store=summary.graph.version if summary.graph.store == "folder" else summary.graph.store,
        tenant=summary.tenant and mask(summary.tenant),
        approvals=sought.approvals,
        applied=sought.applied,
        purged=is_purged,
        checked=now(),
        kgwork=version("kgwork"),
        forgotten={what: count for what, count in sought.counts.items() if count},
        removed=dict(removed + Counter(sought.removed_by_cuts)) if is_done else {},
        rebuilt=rebuilt if is_done else {},
        sentences_left=sought.cuts_left,
        looked_for={kind: len(values) for kind, values in sought.terms.items() if values},
        places=places,
        unreadable=unreadable,
        out_of_reach=out_of_reach,
        absent=absent,
        kept=kept,
        notes=notes,
        next_steps=[] if result.fault else next_steps,
    )


def described(leftover: Leftover) -> str:
    kinds = kinds_in_words({str(kind): count for kind, count in leftover.kinds.items()})
    return f"{_BACK[leftover.back]} ({kinds})" if leftover.back else kinds


def _about_inputs(summary: Summary) -> str:
    """A file that names a person may say much else."""
    ways = ["delete each forgotten document's file"] * bool(summary.forget)
    ways += ["take the sentences on the forgotten entity out of each"] * bool(summary.forget_entities)
    way = ", and ".join(ways).capitalize()
    return f"{INPUTS_STAY} {way}, or the next index brings the text back."


def _verdict(
    fault: str | None,
    found: list[Leftover],
    unreadable: list[Noted],
    out_of_reach: list[Noted],
    absent: list[Noted],
    cuts_left: int,
) -> tuple[Outcome, str]:
    retrievable = f"Forgotten text can still be retrieved: it is in {counted(len(found), 'place')}."
    if fault:
        return "not in force", f"{fault} {retrievable}" if found else fault
    outcome: Outcome
    subject = "Nothing that names the forgotten entity" if cuts_left else "Nothing that was forgotten"
    if found:
        backs = {one.back for one in found}
        said = ["The forgotten entity's name is back in the graph."] * ("name" in backs)
        said += ["The forgotten text has been indexed again."] * ("text" in backs)
        outcome, said = "found", [*said, retrievable]
    elif unreadable:
        missed = counted(len(unreadable), "place")
        outcome = "incomplete"
        said = [f"The check is incomplete. Nothing was found, but {missed} could not be read."]
    elif out_of_reach:
        beyond = counted(len(out_of_reach), "other place is", "other places are")
        outcome = "clean where read"
        said = [f"{subject} can be retrieved from what was read. {beyond} out of reach."]
    elif absent:
        outcome = "clean where read"
        said = [f"{subject} can be retrieved from the graph or from the stores that it has here."]
    else:
        outcome, said = "clean", [f"{subject} can be retrieved."]
    if cuts_left:
        sentences = counted(cuts_left, "sentence that may mean it was", "sentences that may mean it were")
        said.append(f"{sentences} offered for review and not cut, and can still be retrieved.")
    return outcome, " ".join(said)


def _next_steps(
    run: Path, found: list[Leftover], unreadable: list[Noted], cuts_left: int, is_purged: bool
) -> Iterator[str]:
    """For a forget that is in force."""
    records = [one for one in found if one.place.name == str(run.resolve()) and one.where in _RECORDS]
    if records:
        yield (
            "The run's own files have it, as they do if the run or the graph is named after it. "
            "Rename that, and change it in those files too, without deleting them. Then run `kgwork verify`."
        )
    if any(one.back for one in found):
        yield (
            "Mend the input file, and forget it once more. If its return is wanted, "
            f"delete {SOUGHT} in the run's folder, which ends the search."
        )
    elif len(found) > len(records):
        yield (
            "Take the text out of each place that was found, or delete that file. If it is an entity that "
            "should go, audit with --forget-entity. Then run `kgwork verify`."
        )
    if unreadable:
        yield "Make each such place readable, or look at it and move it away. Then run `kgwork verify`."
    if cuts_left and not is_purged:
        yield (
            "If those sentences should go, approve their cuts in the run's report, and apply again. "
            "After the purge they are not offered again."
        )
