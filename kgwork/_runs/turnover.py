"""How many entities and facts a graph has gained and lost since its last audit, and which were lost.

Only a graph's latest audit keeps its names. Without them, or without a journal that is needed to tell a
loss from a forget, the totals are compared and nothing is named.
"""

import contextlib
import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from kgwork._base.compression import Compressed, compress
from kgwork._base.errors import KgworkError
from kgwork._base.files import in_words, not_fatal
from kgwork._plan.repair import Plan
from kgwork._profiles.schema import Profile
from kgwork._runs import folder, history, past_forgets
from kgwork._runs.files import AuditScope, Listed, scope_in, scope_of
from kgwork._runs.own_changes import OwnChanges, folded, last_written, no_changes, read_own_changes
from kgwork._runs.purge.related import reports_folders
from kgwork._runs.settings import reports_folder
from kgwork._runs.state import Tally
from kgwork._runs.summary import Summary, Turnover
from kgwork._snapshot.census import (
    TENANT_END,
    Census,
    Difference,
    Named,
    compare_censuses,
    facts_in,
    take_census,
)
from kgwork._snapshot.findings import Checked, Row
from kgwork._snapshot.snapshot import GraphSnapshot

_PARTS = {"entities": 1, "facts": 3}  # of a name
_NAMES_IN_SUMMARY = 100  # every listing of the runs reads it, and the findings have them all


class Compared(NamedTuple):
    census: Compressed  # as it is to be stored
    last: Listed | None = None
    turnover: Mapping[str, Turnover] = {}
    lost: tuple[Checked, Checked] = Checked(), Checked()
    has_forgotten: bool = False  # a forget was applied meanwhile


def compare_names(snapshot: GraphSnapshot, started: str) -> Compared:
    census, scope = take_census(snapshot), scope_in(snapshot.graph, snapshot.profile.name, snapshot.tenant)
    runs = []
    with not_fatal("This audit was not compared with the one before."):
        runs = history.list_runs()
        runs += past_forgets.deleted_forgets(reports_folder(), runs)
        runs.sort(key=lambda run: run.state.started, reverse=True)
    earlier = (run for run in runs if run.summary and run.state.started < started)
    last = next((run for run in earlier if run.summary and scope_of(run.summary) == scope), None)
    if last is None:
        return Compared(_packed(census))
    writers = [run for run in runs if run.summary and _may_change(run.summary, scope, snapshot.graph.store)]
    since = [run for run in writers if (last_written(run) or "") > last.state.started]
    compared = None
    if (last.path / folder.NAMES).exists() and not any(run.state.tally for run in since):
        # A repair of an imported graph reaches its folder only with the export, whenever that is.
        exported = [run for run in writers if run.summary and scope_of(run.summary)[0] != scope[0]]
        try:
            paths = {run.path for run in (*since, *exported)}
            compared = _by_name(folder.read_census(last.path), census, last, paths, snapshot.profile)
        except (KgworkError, OSError) as error:
            logging.getLogger("kgwork").warning("What was lost is not named. %s", in_words(error))
    compared = compared or _by_totals(snapshot, census, last, since)
    was_applied = any(run.summary and run.summary.forgets for run in since)
    is_seen = any(turnover.forgotten for turnover in compared.turnover.values())
    return compared._replace(has_forgotten=was_applied or is_seen)


def drop_earlier_names(summary: Summary, started: str) -> None:
    """Each is as large as the graph has names, and would keep those that are forgotten later."""
    for run in history.list_runs():
        if run.summary and scope_of(run.summary) == scope_of(summary) and run.state.started < started:
            (run.path / folder.NAMES).unlink(missing_ok=True)


def record_forget(path: Path, plan: Plan | None, *, in_force: bool) -> None:
    """Once some of a run's forget is applied or undone."""
    with not_fatal("If this run is deleted, the next audit may name what it has forgotten."):
        tally = None
        if in_force:
            profile = (plan or folder.read_plan(path, folder.read_summary(path).plan)).profile
            tally = _tally(read_own_changes(path, profile)[0], folder.exactly_now())
        past_forgets.record(path, tally)


def tally_before_purge(path: Path) -> Tally | None:
    """Audits from before its last change have names that only its journal accounts for, so those go too."""
    runs = history.list_runs(reports_folders(path)[0])
    purged = next((run for run in runs if run.path.samefile(path)), None)
    if not (purged and purged.summary and (written := last_written(purged))):
        return None
    latest = {scope_of(run.summary): run for run in reversed(runs) if run.summary}
    may_await_export = bool(purged.summary.forgets and purged.summary.imported_as)
    stale = [
        run
        for scope, run in latest.items()
        if run.summary
        and (run.state.started < written or (may_await_export and run.summary.graph.store == "folder"))
        and _may_change(purged.summary, scope, run.summary.graph.store)
    ]
    for run in stale:
        (run.path / folder.NAMES).unlink(missing_ok=True)
    if stale and not purged.state.tally:
        with contextlib.suppress(KgworkError, OSError):  # then its removals pass for losses
            profile = folder.read_plan(path, purged.summary.plan).profile
            return _tally(read_own_changes(path, profile)[0], written)
    return purged.state.tally


def _may_change(run: Summary, scope: AuditScope, store: str) -> bool:
    """Whether that run's repairs can show in this scope. It may have had another profile."""
    graph, _, tenant = scope
    is_same = scope_of(run)[0] == graph or (store == "folder" and run.imported_as is not None)
    return is_same and (tenant is None or run.tenant in (None, tenant))


def _by_name(
    before: Census, now: Census, last: Listed, writers: Iterable[Path], profile: Profile
) -> Compared:
    difference = compare_censuses(before, now, undirected=profile.facts.undirected)
    gone, come, spelt = _beyond_letter_case(difference, profile)
    own = no_changes()
    for path in writers if gone or come else ():
        for changes in read_own_changes(path, profile):
            for total, part in zip(own, changes, strict=True):
                total.update(part)
    new_names = {pair[0]: pair[1] for pair in own.edited}  # a journal goes by the names at its audit
    own_added = Counter(_renamed(named, new_names, profile) for named in own.added.elements())
    forgotten, removed, added = _take(gone, own.forgotten), _take(gone, own.removed), _take(come, own_added)
    removed += _take_renamed(gone, come, own.edited, profile)
    forgotten += _take_renamed(gone, come, own.renamed, profile)
    turnover, lost = {}, []
    for what, examined in ("entities", before.entities), ("facts", len(facts_in(before))):
        names = (spelt[named] for named in gone.elements() if len(named) == _PARTS[what])
        rows = sorted(_row(named, profile) for named in names)
        turnover[what] = Turnover(
            gained=_count(come, what),
            lost=len(rows),
            forgotten=_count(forgotten, what),
            removed_by_repairs=_count(removed, what),
            added_by_repairs=_count(added, what),
            lost_names=[subject for subject, *_ in rows[:_NAMES_IN_SUMMARY]],
        )
        lost.append(Checked(examined, rows))
    return Compared(_packed(now), last, turnover, (lost[0], lost[1]))


def _by_totals(snapshot: GraphSnapshot, census: Census, last: Listed, writers: Sequence[Listed]) -> Compared:
    assert last.summary
    tallies = []
    for run in writers:
        with contextlib.suppress(KgworkError, OSError):
            tallies.append(run.state.tally or _tally(read_own_changes(run.path, snapshot.profile)[0], ""))
    turnover, lost = {}, []
    for what, now in ("entities", len(snapshot.of_role("entity"))), ("facts", len(snapshot.facts)):
        forgotten, removed, added = (sum(tally.counts[what][part] for tally in tallies) for part in range(3))
        before = last.summary.examined[what]
        gain = now - before + forgotten + removed - added
        turnover[what] = Turnover(max(gain, 0), max(-gain, 0), forgotten, removed, added, by_name=False)
        lost.append(Checked(before, unnamed=max(-gain, 0)))
    return Compared(_packed(census), last, turnover, (lost[0], lost[1]))


def _packed(census: Census) -> Compressed:
    return compress(msgspec.json.encode(census))


def _beyond_letter_case(
    difference: Difference, profile: Profile
) -> tuple[Counter[Named], Counter[Named], dict[Named, Named]]:
    """What is gone and what has come, by folded names; and how each of the first was spelt."""
    gone, come, spelt = Counter[Named](), Counter[Named](), {}
    for named, count in difference.gone.items():
        gone[key := folded(named, profile)] += count
        spelt[key] = named
    for named, count in difference.come.items():
        come[folded(named, profile)] += count
    return gone - come, come - gone, spelt


def _take(names: Counter[Named], own: Counter[Named]) -> Counter[Named]:
    """Take out of `names` those that kgwork accounts for. A journal does not say of which tenant they are."""
    taken = Counter[Named]()
    for named in list(names) if own else ():
        bare = tuple(part.rpartition(TENANT_END)[2] for part in named)
        if count := min(names[named], own[bare]):
            names[named] -= count
            own[bare] -= count
            taken[bare] += count
    return taken


def _take_renamed(
    gone: Counter[Named], come: Counter[Named], renames: Iterable[Named], profile: Profile
) -> Counter[Named]:
    """Take out what has only changed its name. Returns the rest that has an old name, which is not shown."""
    new_names, forgotten = {pair[0]: pair[1] for pair in renames}, Counter[Named]()
    for named in list(gone) if new_names else ():
        if (now := _renamed(named, new_names, profile)) != named:
            same = min(gone[named], come[now])
            come[now] -= same
            forgotten[named] += gone.pop(named) - same
    return forgotten


def _renamed(named: Named, new_names: Mapping[str, str], profile: Profile) -> Named:
    parts = [part.rpartition(TENANT_END) for part in named]
    return folded(tuple(tenant + end + new_names.get(name, name) for tenant, end, name in parts), profile)


def _tally(own: OwnChanges, at: str) -> Tally:
    return Tally(at, {what: [_count(part, what) for part in own[:3]] for what in _PARTS})


def _count(names: Counter[Named], what: str) -> int:
    return sum(count for named, count in names.items() if len(named) == _PARTS[what])


def _row(named: Named, profile: Profile) -> Row:
    """A fact is called as other findings call it."""
    tenant = named[0].rpartition(TENANT_END)[0]
    start, *rest = (part.rpartition(TENANT_END)[2] or "(no name)" for part in named)
    where = f"in {tenant}" if tenant else ""
    if not rest:
        return start, where, None
    kind, end = rest
    if profile.facts.type:
        return f"{start} —{kind}→ {end}", where, None
    return f"{start} → {end}", f"{kind} {where}".strip(), None
