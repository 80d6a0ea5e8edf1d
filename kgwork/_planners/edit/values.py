"""The values that a person gives, in the form that the graph can hold, and those that a new fact needs."""

import contextlib
import datetime as dt
import difflib
import math
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import msgspec

from kgwork._graph.model import Projection, Subgraph
from kgwork._graph.values import Properties, Value, tag_of
from kgwork._plan.edit import Statement
from kgwork._planners.edit.file import RowError
from kgwork._planners.edit.preview import Preview
from kgwork._planners.edit.splitting import derived_id, numbered
from kgwork._planners.edit.types import unquoted
from kgwork._profiles.schema import DATES, MERGED_FROM, Profile
from kgwork._provenance.contributions import OWNER
from kgwork._snapshot.columns import ids
from kgwork._snapshot.requests import Asking, ReadElements

_TIMES = {"date": dt.date, "localdatetime": dt.datetime, "datetime": dt.datetime}
_IN_WORDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text", list: "a list"}
_ZEROS = re.compile(r"(\.[0-9]*?[1-9])0+\b")


def reserved(profile: Profile, role: str) -> set[str]:
    """The properties that tie the graph together, or follow from others."""
    spec = profile.facts if role == "fact" else profile.nodes["entity"]
    keys = [profile.facts.key] if role == "fact" else profile.nodes["entity"].key
    names = {
        *keys,
        *spec.embeddings,
        *profile.derived,
        profile.tenant,
        profile.unfinished,
        MERGED_FROM,
        OWNER,
    }
    names |= {name for copy in profile.merge.mentions if copy.on == role for name in copy.properties}
    for rule in *profile.references, *profile.back_references:
        names |= {rule.property if rule.on == role else None, rule.by if rule.to == role else None}
    names |= {"source", "target"} if role == "fact" and profile.companions == "graphrag" else set()
    return set(filter(None, names))


class Values:
    def __init__(self, preview: Preview) -> None:
        self._preview, self._profile = preview, preview.profile
        self._columns: dict[tuple[str, str], Value] = {}  # a value of each, where the graph is tables
        self._numbers: dict[str, int] = {}
        self.doubts: list[str] = []  # for the reviewer of the next step

    def fitted(self, role: str, given: Properties, present: Properties) -> Asking[Properties]:
        """A value takes the type of the one that it replaces, since a cell of a CSV file is always text."""
        self.doubts = []
        fitted, is_table = {}, self._profile.companions == "graphrag"
        for name, value in given.items():
            if (
                name in reserved(self._profile, role)
                or name.startswith(("__", "kgwork_"))
                or not name.strip()
            ):
                raise RowError(f"kgwork or the framework looks after `{name}`, so no edit may set it.")
            if name not in present and (near := difflib.get_close_matches(name.lower(), present, 1, 0.8)):
                if near[0].casefold() == name.casefold():
                    raise RowError(f"The property is spelt `{near[0]}`, and `{name}` would be a second one.")
                self.doubts.append(f"`{name}` is a new property. It has `{near[0]}`, which stays as it is.")
            like = present.get(name)
            if like is None and is_table and value is not None:
                like = yield from self._column(role, name)
            fitted[name] = None if value is None else self._like(name, value, like, strictly=is_table)
            if is_table and value is not None:
                self._columns[role, name] = fitted[name]
        return fitted

    def of_new_fact(self, row: str, fact: Statement, words: str) -> Properties:
        """What the framework expects of every fact. `words` say what it is."""
        profile, spec, region = self._profile, self._profile.facts, self._preview.region
        start, end = (region.node(node).properties for node in (fact.start, fact.end))
        names = [unquoted(self._preview.name(node)) for node in (fact.start, fact.end)]
        values: Properties = {spec.key: derived_id(row, names)} if spec.key else {}
        values |= {spec.type: fact.predicate} if spec.type else {}
        values |= {spec.weight: 1.0} if spec.weight else {}
        values |= {profile.tenant: start.get(profile.tenant)} if profile.tenant else {}
        if spec.prose and (profile.companions or spec.type):  # where the text is the fact
            values[spec.prose[0]] = f"{names[0]} {words.replace('_', ' ').lower()} {names[1]}."
        values |= {spec.keywords: words.removeprefix("is ")} if spec.keywords else {}
        for rule in (rule for rule in profile.references if rule.on == "fact" and not rule.single):
            values[rule.property] = next(iter(rule.placeholders), "") if rule.separator else []
            copies = (name for own in profile.file_names if "fact" in own.on for name in own.properties)
            values |= dict.fromkeys(copies, values[rule.property]) if rule.separator else {}
        now = dt.datetime.now(dt.UTC).replace(microsecond=0)
        for name in start.keys() & DATES:
            is_number, is_text = isinstance(start[name], int), isinstance(start[name], str)
            values[name] = int(now.timestamp()) if is_number else now.isoformat() if is_text else _time(now)
        for copy in (copy for copy in profile.merge.mentions if copy.on == "fact"):
            keys = self._preview.key(fact.start), self._preview.key(fact.end)
            pairs = zip(
                copy.properties, keys * len(copy.properties), strict=False
            )  # a start's, then an end's
            values |= {name: key for name, key in pairs if name in self._some_fact}
        values |= numbered(profile, self._some_fact or end, self.free_numbers("fact", 1))
        return {name: value for name, value in values.items() if value is not None}

    def vector_lengths(self) -> dict[str, int]:
        """Of a new fact's vectors. Where no other fact was read, they are as long as an entity's."""
        known, spec = self._preview.read.vector_lengths, self._profile.nodes["entity"]
        of_ends = next((known[name] for name in spec.embeddings if name in known), None)
        lengths = {name: known.get(name, of_ends) for name in self._profile.facts.embeddings}
        return {name: length for name, length in lengths.items() if length}

    def free_numbers(self, role: str, count: int) -> int:
        """The first of so many short ids that nothing has."""
        if role not in self._numbers:
            every = self._preview.snapshot.in_any_tenant(role)["properties"] if self._profile.short_id else ()
            used = (str(properties.get(self._profile.short_id)) for properties in every)
            self._numbers[role] = 1 + max(map(int, filter(str.isdecimal, used)), default=-1)
        self._numbers[role] += count
        return self._numbers[role] - count

    @cached_property
    def _some_fact(self) -> Properties:
        read, facts = self._preview.read, self._preview.snapshot.fact
        own = (found.properties for found in read.relationships.values() if found.id in facts)
        return next(own, None) or next((fact.properties for fact in facts.values()), {})

    def _column(self, role: str, name: str) -> Asking[Value]:
        if (role, name) not in self._columns:
            every = ids(self._preview.snapshot.of_role(role))
            found: Subgraph = yield (
                ReadElements(relationships=every)
                if role == "fact"
                else ReadElements(every, Projection(frozenset([name])))
            )
            values = (own.properties.get(name) for some in (found.nodes, found.relationships) for own in some)
            self._columns[role, name] = next((value for value in values if value is not None), None)
        return self._columns[role, name]

    def _like(self, name: str, value: Any, like: Value, *, strictly: bool) -> Value:
        merging = self._profile.merge
        if isinstance(value, str) and (kind := _TIMES.get(tag_of(like) or "")):
            value = _converted(name, value, kind, "a date such as 2024-03-31, with or without a time")
        if isinstance(value, dt.date):
            return (
                value.isoformat()
                if self._profile.companions
                else _time(value, zoned=tag_of(like) == "datetime")
            )
        if isinstance(value, str) and type(like) is list:
            value = list(_items(value))
        if isinstance(value, list):
            items = [
                self._like(
                    name,
                    item,
                    next(iter(like or ()), None) if type(like) is list else None,
                    strictly=strictly,
                )
                for item in value
            ]
            if len({*map(type, items)}) > 1 or list in map(type, items):
                raise RowError(f"The items of `{name}` must all be of one type, and no lists.")
            value = merging.separator.join(map(str, items)) if merging.joined_lists else items
        elif type(value) not in _IN_WORDS or (type(value) is float and not math.isfinite(value)):
            raise RowError(f"`{name}` must be text, a number, true or false, a date, or a list of these.")
        elif type(value) is int and abs(value) >= 2**63:
            raise RowError(f"`{name}` is too large a number. Write it as text.")
        if type(like) in (bool, int, float) and (strictly or type(value) is not float or value.is_integer()):
            return _converted(name, value, type(like), _IN_WORDS[type(like)])
        if strictly and type(like) in (str, list) and type(value) is not type(like):
            return _converted(
                name, str(value) if type(value) in (int, float) else value, type(like), _IN_WORDS[type(like)]
            )
        return value


def _converted(name: str, value: Value, kind: type, in_words: str) -> Any:
    with contextlib.suppress(ValueError):
        if kind in (dt.date, dt.datetime):
            return kind.fromisoformat(value)
        converted: Any = msgspec.convert(value, kind, strict=False)
        if type(converted) is not float or math.isfinite(converted):
            return converted
    raise RowError(f"`{name}` holds {in_words}, and {value!r:.60} is not that.")


def _items(cell: str) -> Iterator[Value]:
    try:
        yield from msgspec.json.decode(cell, type=list)
    except msgspec.DecodeError:
        yield from filter(None, map(str.strip, cell.split("|")))


def _time(moment: dt.date, *, zoned: bool = False) -> Value:
    """As Neo4j spells it, so that undo finds the value that was written."""
    if zoned and not getattr(moment, "tzinfo", None):
        moment = dt.datetime.fromisoformat(moment.isoformat()).replace(tzinfo=dt.UTC)
    tag = ("datetime" if moment.tzinfo else "localdatetime") if isinstance(moment, dt.datetime) else "date"
    return {tag: _ZEROS.sub(r"\1", moment.isoformat()).replace("+00:00", "Z")}
