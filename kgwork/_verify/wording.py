"""What a check found, as a receipt."""

from collections import defaultdict
from importlib.metadata import version
from pathlib import Path

from kgwork._base.errors import counted
from kgwork._base.files import now
from kgwork._runs import folder
from kgwork._runs.summary import Summary
from kgwork._verify.evidence import Leftover
from kgwork._verify.receipt import (
    Examined,
    Found,
    Masker,
    Noted,
    Outcome,
    Receipt,
    kinds_in_words,
)
from kgwork._verify.records import Keeper, Survey
from kgwork._verify.sought import Sought

_FOUND_SHOWN = 50  # in one place
_KEPT: dict[Keeper, str] = {
    "input": "It is an input file, which kgwork leaves. Delete it, or the next index brings the text back.",
    "run": "Undo needs the text, until `kgwork purge` removes it.",
    "other run": "Another run of this graph may have the text, until `kgwork purge` removes it.",
    "answers": "A model's cached answers may have the text, until `kgwork purge` removes them.",
    "record": "It is kgwork's record of decisions or of runs. `kgwork purge` takes the text out of it.",
    "versions": "No search reads them. `kgwork purge` removes them.",
}
_STILL_KEPT = "It still has some of the text, and no search reads it. Purge or delete it."


def receipt_for(
    run: Path,
    summary: Summary,
    sought: Sought,
    survey: Survey,
    leftovers: list[Leftover],
    fault: str | None,
    excused: int,
) -> Receipt:
    mask, is_purged = Masker(sought), folder.read_state(run).stage == "purged"
    by_place = defaultdict(list)
    for leftover in leftovers:
        by_place[leftover.place].append(leftover)
    places, kept = [], []
    for place in survey.places.values():
        own = by_place[place]
        if place.keeper == "input":
            kept += [Noted(mask(place.name + one.where), _KEPT["input"]) for one in own[:_FOUND_SHOWN]]
        elif place.keeper and (own or not place.is_read):
            kept.append(Noted(mask(place.name), _STILL_KEPT if is_purged else _KEPT[place.keeper]))
        elif place.count or own:
            found = [Found(mask(one.where), described(one)) for one in own[:_FOUND_SHOWN]]
            places.append(Examined(mask(place.name), counted(place.count, place.unit), len(own), found))
    noted = {one: Noted(mask(one.place), mask(one.why) if one.is_fault else one.why) for one in survey.unread}
    unreadable = [note for one, note in noted.items() if one.is_fault]
    out_of_reach = [note for one, note in noted.items() if not one.is_fault]
    out_of_reach += [Noted(store, how) for store, how in summary.elsewhere.items() if "input" not in store]
    outcome, verdict = _verdict(fault, sum(place.count for place in places), unreadable, out_of_reach)
    notes = []
    if excused:
        notes.append(
            f"Sources that were added since say {excused:,} of these things themselves. Those do not count."
        )
    if not any(sought.terms.values()):
        notes.append("There was nothing to look for: the other sources say all that the forgotten text did.")
    return Receipt(
        outcome=outcome,
        verdict=verdict,
        run=mask(str(run.resolve())),
        graph="",
        store=summary.graph.version if summary.graph.store == "folder" else summary.graph.store,
        tenant=summary.tenant and mask(summary.tenant),
        approvals=sought.approvals,
        applied=sought.applied,
        purged=is_purged,
        checked=now(),
        kgwork=version("kgwork"),
        forgotten={what: count for what, count in sought.counts.items() if count},
        looked_for={kind: len(values) for kind, values in sought.terms.items() if values},
        places=places,
        unreadable=unreadable,
        out_of_reach=out_of_reach,
        kept=kept,
        notes=notes,
    )


def withheld_places(sought: Sought, leftovers: list[Leftover]) -> list[str]:
    """As they are really called, for whoever must find them. No receipt has these."""
    mask = Masker(sought)
    wanted = [one for one in leftovers if one.place.keeper in (None, "input")][:_FOUND_SHOWN]
    names = (one.place.name + ("" if one.place.name.endswith("/") else ", ") + one.where for one in wanted)
    return [name for name in names if mask(name) != name]


def described(leftover: Leftover) -> str:
    kinds = kinds_in_words({str(kind): count for kind, count in leftover.kinds.items()})
    return f"the forgotten text is a source ({kinds})" if leftover.is_back else kinds


def _verdict(
    fault: str | None, found: int, unreadable: list[Noted], out_of_reach: list[Noted]
) -> tuple[Outcome, str]:
    retrievable = f"Forgotten text can still be retrieved: it is in {counted(found, 'place')}."
    if fault:
        return "not in force", f"{fault} {retrievable}" if found else fault
    if found:
        return "found", retrievable
    if unreadable:
        missed = counted(len(unreadable), "place")
        return "incomplete", f"The check is incomplete. Nothing was found, but {missed} could not be read."
    if out_of_reach:
        beyond = counted(len(out_of_reach), "other place is", "other places are")
        return "clean where read", (
            f"Nothing that was forgotten can be retrieved from what was read. {beyond} out of reach."
        )
    return "clean", "Nothing that was forgotten can be retrieved."
