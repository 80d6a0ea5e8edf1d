"""The properties that hold ids, and whether a missing one may count as dead."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from kgwork._graph.values import Key
from kgwork._profiles.drafting.columns import UUID, Column, shape_of
from kgwork._profiles.drafting.roles import (
    Roles,
    cited_by_facts,
    has_name_of_a_source,
)
from kgwork._profiles.drafting.survey import Edge, Kind
from kgwork._profiles.drafting.ties import Pointer, Tie, ids_in, split_ids
from kgwork._profiles.drafting.writing import Table, quoted
from kgwork._profiles.schema import Role

NOTHING_IS_DEAD = "(?!)"
_PLURALS = {"entity": "entities", "community": "communities"}


@dataclass
class Cited:
    """One property of one role, and the keys that it holds."""

    on: Role
    to: Role
    pointers: list[Pointer]
    column: Column
    keys: set[Key]
    separator: str | None

    @property
    def by(self) -> str:
        return self.pointers[0].key.name

    @property
    def ids(self) -> Counter[Key]:
        return ids_in(self.column, self.separator)

    @property
    def is_by_id(self) -> bool:
        return self.pointers[0].key.form == "id"


def plural(role: str) -> str:
    return _PLURALS.get(role, f"{role}s")


def likeliest_first(cited: Cited) -> tuple[bool, bool, bool, int]:
    return (
        cited.pointers[0].key.form == "file",
        cited.to != "chunk",
        not cited.is_by_id,
        -cited.column.present,
    )


def find_cited(roles: Roles) -> Iterator[Cited]:
    """For each property of each role, the keys that most of its values are."""
    role_of: dict[Kind | Edge, Role] = {kind: role for role, kinds in roles.kinds.items() for kind in kinds}
    role_of |= dict.fromkeys(roles.facts, "fact")
    readings: dict[tuple[Role, str], dict[tuple[Role, str], list[Pointer]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for pointer in roles.pointers:
        if (on := role_of.get(pointer.holder)) and (to := role_of.get(pointer.target)) and on != to:
            readings[on, pointer.column.name][to, pointer.key.name].append(pointer)
    columns = {role: roles.columns(role) for role in {*role_of.values()}}
    for (on, name), by_target in sorted(readings.items()):
        choices = []
        for (to, by), pointers in sorted(by_target.items()):
            separator = next(filter(None, (pointer.separator for pointer in pointers)), None)
            choices.append(Cited(on, to, pointers, columns[on][name], set(columns[to][by].values), separator))
        yield max(choices, key=lambda one: len(one.ids.keys() & one.keys))


def ties_of(roles: Roles, cited: Cited) -> list[Tie]:
    sources = {pointer.target for pointer in cited.pointers if not isinstance(pointer.target, Edge)}
    ties = (tie for source in sorted(sources) for tie in roles.ties[source] if tie.name == cited.column.name)
    return [tie for tie in ties if tie.how == ("fact cites" if cited.on == "fact" else "cites")]


def repeats(roles: Roles, cited: Cited, other: Cited) -> bool:
    """Whether one property is the other in short, or in another form."""
    ours, theirs = ({pair for tie in ties_of(roles, one) for pair in tie.pairs} for one in (cited, other))
    return ours <= theirs or theirs <= ours


def is_numeric(cited: Cited) -> bool:
    return cited.pointers[0].key.form == "number"


def why_none_is_dead(roles: Roles, cited: Cited, ties: list[Tie], *, is_rival: bool) -> str | None:
    missing = cited.ids.keys() - cited.keys
    if cited.on == "claim":
        return "a person may have written these nodes"
    if is_rival:
        return "another property holds more of their sources, and this one may mean something else"
    if names_others(roles, cited):
        return "some of these ids are those of other nodes"
    if len(missing) > 3 * len(cited.ids) / 4:
        return "most of these ids are not in the graph, so their sources may be kept elsewhere"
    if cited.on == "chunk":
        return None
    if any(tie.is_numeric and not tie.is_borne_out for tie in ties):
        return "numbers can match by chance"
    is_named = any(map(has_name_of_a_source, ties))
    if not is_named and not any(tie.is_borne_out for tie in ties):
        return "no text shows that these are sources, and not, say, the ids of users"
    has_several = any(max(tie.sources_of_each.values(), default=0) > 1 for tie in ties)
    is_cited_by_facts = any(cited_by_facts(roles, tie.source) for tie in ties)
    if not (is_named or has_several or is_cited_by_facts or len(roles.of("chunk", "document")) > 1):
        return "one id on each entity may be that of its owner or its group"
    return None


def citation_table(header: str, cited: Cited) -> Table:
    ids = cited.ids
    share = f"{len(ids.keys() & cited.keys):,} of {len(ids):,}"
    table = Table(header, f"Its values match the {quoted(cited.by)} of {plural(cited.to)}: {share}.")
    for key, value in ("on", cited.on), ("property", cited.column.name), ("to", cited.to), ("by", cited.by):
        table.set(key, value)
    table.set("separator", cited.separator, "Several are joined in one string.")
    return table


def allow_dead(table: Table, cited: Cited, why_not: str | None) -> None:
    column, shape = cited.column, shape_of(cited.keys)
    if table.header == "[[references]]":
        table.set("single", not column.is_list and not cited.separator, "None holds more than one.")
        table.set(
            "placeholders", _placeholders(cited, shape), "No ids, so what has one was perhaps made by hand."
        )
    if shape is None:
        why_not = why_not or "the keys have no common shape by which to tell a lost one from any other word"
    if why_not:
        instead = f" If you are sure, use {quoted(shape or '.+')}."
        table.set("shape", NOTHING_IS_DEAD, f"No id counts as dead, because {why_not}.{instead}")
        return
    table.set("shape", shape, "All the keys have it. Only an id of this shape can be dead.")
    if shape == UUID and cited.on == "fact":
        table.set("dead_from_citers", 2, "Some writers make up a UUID for a fact that is added by hand.")


def _placeholders(cited: Cited, shape: str | None) -> list[str]:
    missing = (key for key in cited.ids.keys() - cited.keys if type(key) is str)
    words = [key for key in missing if re.fullmatch(r"[A-Za-z_ /-]{1,24}|\D*0{8}[0-]*", key)] if shape else []
    words = [word for word in words if "0" in word or not re.fullmatch(str(shape), word)]
    has_empty = any(not split_ids(value, cited.separator) for value in cited.column.sample)
    return sorted(words[:0] if len(words) > 5 else words) + [""] * has_empty


def names_others(roles: Roles, cited: Cited) -> bool:
    """Whether an id that its targets lack is that of some other node."""
    missing = cited.ids.keys() - cited.keys
    keys = {p.key for p in roles.pointers if p.column.name == cited.column.name and p.key.form == "id"}
    return any(not missing.isdisjoint(key.holder) for key in keys)
