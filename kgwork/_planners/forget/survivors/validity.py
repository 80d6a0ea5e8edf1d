"""Work out again from when and until when a fact holds, where the forgotten text had a part in that.

A source that contradicts a fact ends it at the time at which its own fact begins, and lists it without
stating it. A fact that arrives after its successor is ended in the same way, and no list shows that.
"""

import calendar
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import UTC, datetime

from kgwork._graph.values import Properties, Value, plain
from kgwork._planners.forget.edits import Edits, read_properties
from kgwork._planners.forget.stated import Text, kept_text_of
from kgwork._profiles.schema import Citation, Validity
from kgwork._provenance.id_lists import read_ids
from kgwork._rules.protocol import Rules
from kgwork._snapshot.columns import rows
from kgwork._snapshot.requests import Asking
from kgwork._snapshot.snapshot import GraphSnapshot

_EVER = datetime.min.replace(tzinfo=UTC)


def restore_validity(edits: Edits, rules: Rules) -> Asking[None]:
    draft, snapshot = edits.draft, edits.draft.snapshot
    if not (spec := snapshot.profile.validity):
        return
    timeline = _Timeline(snapshot, spec, draft.removed())
    near = timeline.near_the_forgotten()
    yield from timeline.read(near)
    dated = [fact for fact in near - timeline.gone if timeline.is_dated_by_forgotten(fact)]
    ended = [fact for fact in near - timeline.gone if _time(timeline.facts[fact].get(spec.until))]
    doubted = sorted({*dated, *timeline.ended_by_forgotten(ended, dated)})
    yield from timeline.read(timeline.near(doubted))
    texts = yield from kept_text_of(draft, rules, [("fact", fact) for fact in doubted])
    starts = {fact: timeline.new_start(fact, texts["fact", fact]) for fact in dated}
    for fact in doubted:
        before = edits.current(("fact", fact), timeline.facts[fact])
        after = starts.get(fact, {}) | timeline.new_end(fact, texts["fact", fact], starts)
        start, end = (_time((before | after).get(name)) for name in (spec.since, spec.until))
        if spec.since in after and start and end and start >= end:
            after[spec.since] = None
        reason = "The forgotten text gave its times. They now follow from the sources that stay."
        if end is None and spec.expired in after:
            reason = "Only the forgotten text ended this fact, so it holds again."
        edits.add(("fact", fact), reason, before, after)


class _Timeline:
    def __init__(self, snapshot: GraphSnapshot, spec: Validity, removed: Collection[tuple[str, int]]) -> None:
        self.snapshot, self.spec, profile = snapshot, spec, snapshot.profile
        self.gone = {number for role, number in removed if role == "fact" and number in snapshot.fact}
        self.gone_sources = {number for role, number in removed if role == profile.source_role}
        self.facts: dict[int, Properties] = {}
        self.sources: dict[int, Properties] = {}
        self.stated_by = _listed(snapshot, (rule for rule in profile.references if rule.on == "fact"))
        self.lists = _listed(snapshot, (rule for rule in profile.back_references if rule.to == "fact"))
        self.states, self.listed_by = _inverse(self.stated_by), _inverse(self.lists)
        self.at = _inverse({fact.id: [fact.start, fact.end] for fact in snapshot.fact.values()})

    def near_the_forgotten(self) -> set[int]:
        own = {fact for source in self.gone_sources for fact in self.states[source]} | self.gone
        sources = self.gone_sources.union(*(self.stated_by[fact] for fact in own))
        listed = {fact for source in sources for fact in self.lists[source]}
        return own | listed | {other for fact in own for other in self._beside(fact)}

    def near(self, facts: Iterable[int]) -> set[int]:
        """Those that may have ended these, or their successors."""
        stated = {other for fact in facts for source in self._enders(fact) for other in self.states[source]}
        later = (source for fact in self.gone for source in self._enders(fact))
        return stated.union(*(self.states[source] for source in later))

    def read(self, facts: set[int]) -> Asking[None]:
        new, role = facts - self.facts.keys(), self.snapshot.profile.source_role
        sources = {source for fact in new for source in (*self.stated_by[fact], *self.listed_by[fact])}
        wanted = [*(("fact", fact) for fact in new), *((role, source) for source in sources)]
        names = [self.spec.source_time, *self.snapshot.profile.nodes[role].date]
        found = yield from read_properties(wanted, names)
        self.facts |= {fact: found.get(("fact", fact), {}) for fact in new}
        self.sources |= {source: found.get((role, source), {}) for source in sources}

    def is_dated_by_forgotten(self, fact: int) -> bool:
        """A later source that repeats a fact leaves its times alone."""
        return not self.gone_sources.isdisjoint(self.stated_by[fact][:1]) and bool(self._kept_times(fact))

    def ended_by_forgotten(self, ended: Iterable[int], dated: Iterable[int]) -> Iterator[int]:
        """Those that it may have ended. `dated` are the facts that stay, and whose start it gave."""
        starting = defaultdict(set)
        for cause in (*self.gone, *dated):
            starting[self._start(cause)].add(cause)
        for fact in ended:
            causes = starting.get(_time(self.facts[fact].get(self.spec.until)) or _EVER)
            if not self.gone_sources.isdisjoint(self._enders(fact)) or (
                causes and causes & self._related(fact)
            ):
                yield fact

    def new_start(self, fact: int, text: Text) -> Properties:
        """What the first source that stays says held when it was written."""
        spec, values, first = self.spec, self.facts[fact], self._kept_times(fact)[0]
        after = {spec.said: first} if spec.said and spec.said in values else {}
        is_kept = spec.since not in values or self._is_stated(fact, spec.since, text)
        return after if is_kept else after | {spec.since: first}

    def new_end(self, fact: int, text: Text, starts: Mapping[int, Properties]) -> Properties:
        spec, values = self.spec, self.facts[fact]
        if not _time(values.get(spec.until)):
            return {}
        causes = [cause for source in self._enders(fact) for cause in self._causes(fact, source)]
        if not self._starting_at_its_end(fact, causes):
            if self._is_stated(fact, spec.until, text):
                return {}
            causes += self._likeliest(fact, self._starting_at_its_end(fact, self._related(fact)))
        last = self._starting_at_its_end(fact, causes)
        if last and self.gone.isdisjoint(last) and starts.keys().isdisjoint(last):
            return {}
        others = [source for source in self._enders(fact) if source not in self.gone_sources]
        if not last and any(not self._causes(fact, source) for source in others):
            return {}  # a source that stays ended it, and does not show when
        # Where several fit as the cause, one that goes is enough.
        lost = set(last) - self.gone if not self.gone.isdisjoint(last) else set()
        lost -= {cause for source in others for cause in self._surviving_causes(fact, source)}
        ends = [end for cause in set(causes) - lost for end in self._ends_from(cause, starts, set())]
        if ends:
            return {spec.until: min(ends, key=lambda end: _time(end) or _EVER)}
        return {spec.until: None} | ({} if self._had_expired_before(fact) else {spec.expired: None})

    def _surviving_causes(self, fact: int, source: int) -> list[int]:
        causes = self._causes(fact, source)
        return causes if self.gone.isdisjoint(causes) else []

    def _ends_from(self, cause: int, starts: Mapping[int, Properties], seen: set[int]) -> Iterator[Value]:
        """When it begins. If it goes, what replaced it in turn takes its place."""
        if cause not in self.gone:
            yield from filter(None, [(self.facts[cause] | starts.get(cause, {})).get(self.spec.since)])
        elif cause not in seen:
            for later in (later for source in self._enders(cause) for later in self._causes(cause, source)):
                yield from self._ends_from(later, starts, seen | {cause})

    def _enders(self, fact: int) -> list[int]:
        return [source for source in self.listed_by[fact] if source not in self.stated_by[fact]]

    def _causes(self, fact: int, source: int) -> list[int]:
        """Those of the source's facts by which it may have ended this one."""
        start, end = (
            _time(self.facts[fact].get(name)) or _EVER for name in (self.spec.since, self.spec.until)
        )
        later = [other for other in self.states[source] if start < self._start(other) >= end]
        exact = self._starting_at_its_end(fact, later)
        return self._likeliest(fact, exact or later)

    def _likeliest(self, fact: int, others: Collection[int]) -> list[int]:
        """Those that share the most of its ends and its predicate."""

        def parts(number: int) -> set[object]:
            one = self.snapshot.fact[number]
            return {
                one.start,
                one.end,
                str(one.properties.get(self.snapshot.profile.facts.type or "", one.type)),
            }

        shared = {other: len(parts(fact) & parts(other)) for other in others}
        return [other for other in others if shared[other] == max(shared.values())]

    def _related(self, fact: int) -> set[int]:
        return self._beside(fact).union(*(self.states[source] for source in self._enders(fact))) - {fact}

    def _beside(self, fact: int) -> set[int]:
        return {*self.at[self.snapshot.fact[fact].start], *self.at[self.snapshot.fact[fact].end]}

    def _starting_at_its_end(self, fact: int, others: Iterable[int]) -> list[int]:
        return [
            other for other in others if self._start(other) == _time(self.facts[fact].get(self.spec.until))
        ]

    def _start(self, fact: int) -> datetime:
        return _time(self.facts.get(fact, {}).get(self.spec.since)) or _EVER

    def _kept_times(self, fact: int) -> list[Value]:
        kept = (source for source in self.stated_by[fact] if source not in self.gone_sources)
        return [self.sources.get(source, {}).get(self.spec.source_time) for source in kept]

    def _is_stated(self, fact: int, name: str, text: Text) -> bool:
        """Whether a source that stays has this time of the fact, in its text or as its own."""
        time = _time(self.facts[fact].get(name))
        return time is None or time in map(_time, self._kept_times(fact)) or _is_in(time, text)

    def _had_expired_before(self, fact: int) -> bool:
        """It then came with an end of its own, which the forgotten source has overwritten."""
        dates = self.snapshot.profile.nodes[self.snapshot.profile.source_role].date
        stored = [_time(self.sources[source].get(name)) for source in self._enders(fact) for name in dates]
        expired, first = (
            _time(self.facts[fact].get(self.spec.expired)),
            min(filter(None, stored), default=None),
        )
        return bool(expired and first and expired < first)


def _listed(snapshot: GraphSnapshot, rules: Iterable[Citation]) -> dict[int, list[int]]:
    """By holder, the elements that it lists, in order."""
    listed: dict[int, list[int]] = defaultdict(list)
    for rule in rules:
        named = {str(values.get(rule.by)): n for n, values in rows(snapshot.of_role(rule.to), "properties")}
        for holder, values in rows(snapshot.of_role(rule.on), "properties"):
            keys = map(str, read_ids(values.get(rule.property), rule.separator))
            listed[holder] += [named[key] for key in keys if key in named]
    return listed


def _inverse(lists: Mapping[int, list[int]]) -> dict[int, list[int]]:
    holders = defaultdict(list)
    for holder, listed in lists.items():
        for item in listed:
            holders[item].append(holder)
    return holders


def _time(value: Value) -> datetime | None:
    try:
        time = datetime.fromisoformat(str(plain(value)).partition("[")[0])
    except ValueError:
        return None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def _is_in(time: datetime, text: Text) -> bool:
    """A model gives the first of the year or the month where the text has no more."""
    has_month = any(
        map(text.states, (calendar.month_name[time.month], calendar.month_abbr[time.month], time.month))
    )
    has_day = time.day == 1 or any(text.states(f"{time.day}{end}") for end in ("", "st", "nd", "rd", "th"))
    return text.states(time.year) and ((time.month, time.day) == (1, 1) or (has_month and has_day))
