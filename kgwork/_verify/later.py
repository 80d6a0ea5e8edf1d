"""What every later audit looks for: the text of all the graph's forgets, in one pass."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

import msgspec

from kgwork._base.errors import KgworkError, listing
from kgwork._base.files import in_words
from kgwork._graph.store import Store
from kgwork._snapshot.findings import Checked, Row
from kgwork._snapshot.snapshot import GraphSnapshot
from kgwork._verify import evidence, runs
from kgwork._verify.folders import Depth
from kgwork._verify.narrowing import Clues, narrowed
from kgwork._verify.reading import records_of
from kgwork._verify.receipt import Masker
from kgwork._verify.records import Place, Record, Survey
from kgwork._verify.search import search
from kgwork._verify.sought import SOUGHT, Sought, read_sought
from kgwork._verify.wording import described

_NAMED = 200  # findings of one run. The others are only counted.


def still_retrievable(store: Store, snapshot: GraphSnapshot) -> Checked:
    rows: list[Row] = []
    by_reach = defaultdict[bytes, dict[Path, Sought]](dict)
    for path, sought in _forgets_of(snapshot, rows):
        if snapshot.outside and snapshot.graph.store != "folder":  # they may have moved
            sought.reach = msgspec.structs.replace(sought.reach, sources=snapshot.outside.companion.location)
        by_reach[msgspec.json.encode(sought.reach)][path] = sought
    examined = unnamed = 0
    for forgets in by_reach.values():
        survey, every = Survey(), list(forgets.values())
        depth = Depth(runs.own_paths(next(iter(forgets))))
        searched = search(records_of(store, every[0].reach, depth, survey), every)
        examined += sum(place.count for place in survey.places.values())
        found = {}
        for path, sought in forgets.items():
            own = searched[sought.salt]
            found[path], _ = evidence.leftovers(
                narrowed(sought, own, Clues()) if sought.known is None else sought, own
            )
        unread = [one.place for one in survey.unread if one.is_fault]
        if not (unread or any(found.values())):
            continue
        mask = Masker(*every)
        for path, leftovers in found.items():
            rows += [
                (
                    mask(f"{one.place.name}: {one.where}"),
                    f"{'Here' if one.back else 'It has'} {described(one)}. See {mask(str(path))}.",
                    None,
                )
                for one in leftovers[:_NAMED]
            ]
            unnamed += len(leftovers[_NAMED:])
        if unread:
            logging.getLogger("kgwork").warning(
                "Not searched for forgotten text: %s.", listing(map(mask, unread))
            )
    return Checked(examined, rows, unnamed)


def with_forgotten_text(
    snapshot: GraphSnapshot, texts: Mapping[int, list[str]], *, as_names: bool = False
) -> set[int]:
    """Which of these have what a forget removed. `as_names` counts the name of anything that rested on it."""
    every = [sought for _, sought in _forgets_of(snapshot, [])] if texts else []
    place, found = Place("", ""), set[int]()
    records = (Record(place, str(number), "element", own, []) for number, own in texts.items())
    searched = search(records, every) if every else {}
    for sought in every:
        own, rested = searched[sought.salt], {*sought.rested, *sought.gone} if as_names else set()
        found.update(int(leftover.where) for leftover in evidence.leftovers(sought, own)[0])
        found.update(
            n for n, names in texts.items() if any(own.hasher.of_keys((name,)) in rested for name in names)
        )
    return found


def _forgets_of(snapshot: GraphSnapshot, unreadable: list[Row]) -> Iterator[tuple[Path, Sought]]:
    """Those that are in force on this graph and tenant."""
    for run in runs.with_forgets():
        assert run.summary
        is_own = runs.is_same_graph(run.summary, snapshot.graph)
        if not (run.state.applied and (is_own or run.summary.imported_as)):
            continue
        try:
            sought = read_sought(run.path)
        except (KgworkError, OSError) as error:
            unreadable += (
                [(SOUGHT, f"This forget cannot be checked. {in_words(error)}", None)] if is_own else []
            )
            continue
        is_reached = sought and (is_own or snapshot.graph.location in sought.exported)
        if (
            sought
            and is_reached
            and (snapshot.tenant is None or sought.reach.tenant in (None, snapshot.tenant))
        ):
            yield run.path, sought
