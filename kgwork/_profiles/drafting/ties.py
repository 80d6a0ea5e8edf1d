"""Every way in which something may rest on a kind of node, and whether that node's text bears it out."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Literal, NamedTuple, TypeAlias

from kgwork._base.text import fold_for_search
from kgwork._graph.model import Node
from kgwork._graph.values import Key, Properties, Value, is_key
from kgwork._profiles.drafting.columns import Column, separators_in, suggests
from kgwork._profiles.drafting.survey import Edge, Group, Kind, Survey, spread

# A relationship; an id on the holder, or on a fact; or the holder's id on the source.
How: TypeAlias = Literal["link", "cites", "fact cites", "lists"]
Pair: TypeAlias = tuple[tuple[int, ...], int]  # a holder, or both ends of a fact, and its source

_PAIRS = 200


class Pointer(NamedTuple):
    """A property whose values are keys of a kind of node."""

    holder: Kind | Edge
    column: Column
    separator: str | None
    target: Kind | Edge
    key: Column


@dataclass(eq=False)
class Tie:
    """One type of relationship, or one property, by which things would rest on the `source` kind."""

    survey: Survey
    source: Kind
    how: How
    name: str
    from_source: bool = False
    edges: list[Edge] = field(default_factory=list)
    pointers: list[Pointer] = field(default_factory=list)

    @cached_property
    def holders(self) -> list[Kind]:
        """Of a fact, its ends."""
        if self.how == "link":
            return sorted({edge.end if self.from_source else edge.start for edge in self.edges})
        groups = {pointer.target if self.how == "lists" else pointer.holder for pointer in self.pointers}
        return sorted({kind for group in groups for kind in _kinds_in(group)})

    @cached_property
    def related_holders(self) -> list[Kind]:
        """Those with relationships among them. A document may list its chunks just as an entity does."""
        holders = set(self.holders)
        return [kind for kind in self.holders if not holders.isdisjoint(self.survey.neighbours[kind])]

    @property
    def entities(self) -> list[Kind]:
        return self.related_holders or self.holders

    @cached_property
    def pairs(self) -> list[Pair]:
        """All of a link, and those of the sample otherwise."""
        found: list[Pair] = []
        for group in (self.survey.edges[edge] for edge in self.edges):
            holders, sources = (group.ends, group.starts) if self.from_source else (group.starts, group.ends)
            found += [((holder,), source) for holder, source in zip(holders, sources, strict=True)]
        for pointer in self.pointers:
            for element in group_of(self.survey, pointer.holder).sample:
                own = (element.id,) if isinstance(element, Node) else (element.start, element.end)
                cited = split_ids(element.properties.get(pointer.column.name), pointer.separator)
                for other in (pointer.key.holder.get(key) for key in cited):
                    if other is not None:
                        found.append(((other,), element.id) if self.how == "lists" else (own, other))
        return sorted(set(found))

    @cached_property
    def held(self) -> int:
        """How many holders have it."""
        if self.how in ("cites", "fact cites"):
            return sum(column.present for column in {pointer.column for pointer in self.pointers})
        if self.how == "lists":
            return len(
                {key for p in self.pointers for key in ids_in(p.column, p.separator) if key in p.key.holder}
            )
        return len({holder for holder, _ in self.pairs})

    @property
    def coverage(self) -> float:
        return min(1, self.held / self.survey.size(self.holders))

    @cached_property
    def sources_of_each(self) -> Counter[tuple[int, ...]]:
        return Counter(holder for holder, _ in self.pairs)

    @cached_property
    def is_one_to_a_source(self) -> bool:
        """As a document is to its chunks: most sources have a holder, and few have two."""
        sources, group = Counter(source for _, source in self.pairs), self.survey.nodes[self.source]
        examined = len(group.sample) if self.how == "lists" else len(group)
        if self.how == "cites":  # a sample of the holders reaches only some of the sources
            examined *= sum(len(self.survey.nodes[kind].sample) for kind in self.holders)
            examined //= self.survey.size(self.holders)
        return (
            self.how != "fact cites" and len(sources) >= examined / 3 and sources.total() <= 2 * len(sources)
        )

    @cached_property
    def comes_in_runs(self) -> bool:
        """Whether the sources of one holder were written one after another, as a document's chunks are."""
        holders = [holder for holder, _ in sorted(self.pairs, key=lambda pair: pair[1])]
        runs = sum(1 for _ in groupby(holders))
        return runs <= 1.2 * len(set(holders)) and runs < len(holders)

    @cached_property
    def named(self) -> float | None:
        """The share of holders whose name is in their source's text. None if there is no text."""
        return self._share_named(spread(self.pairs, _PAIRS))

    @property
    def is_borne_out(self) -> bool:
        """Numbers match by chance, so with them the right source must do better than another."""
        if not self.named or self.named < 1 / 3:  # models reword many names
            return False
        if not self.is_numeric:
            return True
        pairs, sources = spread(self.pairs, _PAIRS), sorted(self.survey.nodes[self.source].ids)
        cited, across = set(self.pairs), len(sources) // 2
        other = dict(zip(sources, sources[across:] + sources[:across], strict=True))
        by_chance = self._share_named([(h, other[s]) for h, s in pairs if (h, other.get(s, s)) not in cited])
        return len(pairs) >= 4 and self.named >= 0.7 and self.named - (by_chance or 0) >= 0.3

    @property
    def is_numeric(self) -> bool:
        return bool(self.pointers) and all(pointer.key.form == "number" for pointer in self.pointers)

    @property
    def is_by_file_name(self) -> bool:
        return any(pointer.key.form == "file" for pointer in self.pointers)

    def _share_named(self, pairs: Sequence[Pair]) -> float | None:
        text = text_column(self.survey.nodes[self.source].columns.values())
        if text is None or not pairs:
            return None
        read = self.survey.properties({node for holder, source in pairs for node in (*holder, source)})
        texts = {source: fold_for_search(str(read[source].get(text.name, ""))) for _, source in pairs}
        named = (
            any(is_named_in(texts[source], name) for node in holder for name in self._names(node, read[node]))
            for holder, source in pairs
        )
        return sum(named) / len(pairs)

    def _names(self, node: int, properties: Properties) -> list[str]:
        columns = name_columns(self.survey.nodes[self.survey.kind_of[node]].columns.values())
        return [value for column in columns if type(value := properties.get(column.name)) is str]


def is_named_in(folded_text: str, name: str) -> bool:
    name = fold_for_search(name).strip("\"' ")
    whole = f"(?<![a-z0-9]){re.escape(name)}(?![a-z0-9])"
    return bool(name) and name in folded_text and bool(re.search(whole, folded_text))


def text_column(columns: Iterable[Column]) -> Column | None:
    texts = [
        column for column in columns if column.form == "text" and not column.is_list and column.share >= 0.3
    ]
    return max(texts, key=lambda column: column.length, default=None)


def name_columns(columns: Iterable[Column]) -> list[Column]:
    """Those that could name a thing, the likeliest first. A name such as BRCA1 looks like an id."""
    names = [
        column
        for column in columns
        if column.form in ("name", "id", "file", "text")
        and not column.is_list
        and column.length <= {"id": 24, "text": 120}.get(column.form, 200)
        and (column.distinct > 0.3 or suggests([column.name], "name title"))
    ]
    return sorted(
        names,
        key=lambda column: (
            column.share < 0.5,
            column.form == "id",
            column.distinct < 0.7,
            not suggests([column.name], "name title"),
            column.form != "name",
            -round(column.share * column.distinct, 1),
            column.length,
        ),
    )


def group_of(survey: Survey, group: Kind | Edge) -> Group:
    return survey.edges[group] if isinstance(group, Edge) else survey.nodes[group]


def split_ids(value: Value, separator: str | None) -> list[Key]:
    keys = filter(is_key, value if type(value) is list else [value])
    parts = (key.split(separator) if separator and type(key) is str else [key] for key in keys)
    return [part for some in parts for part in some if part != ""]


def ids_in(column: Column, separator: str | None) -> Counter[Key]:
    ids: Counter[Key] = Counter()
    for value, count in column.values.items():
        for key in split_ids(value, separator):
            ids[key] += count
    return ids


def find_pointers(survey: Survey) -> list[Pointer]:
    groups: list[tuple[Kind | Edge, Group]] = [*survey.nodes.items(), *survey.edges.items()]
    owners: dict[Key, list[tuple[Kind | Edge, Column]]] = defaultdict(list)
    for name, group in groups:
        keys = [column for column in group.columns.values() if column.is_key]
        for key in keys:
            # Positions and counts are unique too, so a number is a key only for want of an id.
            is_spare = key.form == "number" and any(other.form == "id" for other in keys)
            if key.form == "id" or not (is_spare or isinstance(name, Edge)):
                for value in key.holder:
                    owners[value].append((name, key))
    copies = {key for shared in owners.values() if len(shared) > 1 for key in _copies_among(shared)}
    return [
        pointer
        for name, group in groups
        for column in group.columns.values()
        if not (column.is_bulky or _is_only_key(column, group, name))
        for pointer in _pointers(name, column, owners)
        if pointer.key not in copies
    ]


def _copies_among(owners: list[tuple[Kind | Edge, Column]]) -> list[Column]:
    """Where each chunk gave one fact, the facts' references are unique too."""
    copies = [
        key for name, key in owners if key.form == "id" and (isinstance(name, Edge) or key.distinct < 1)
    ]
    return copies if len(copies) < len(owners) else []


def _is_only_key(column: Column, group: Group, name: Kind | Edge) -> bool:
    """Two kinds may have the same keys, and neither points to the other."""
    keys = [other for other in group.columns.values() if other.is_key]
    return not isinstance(name, Edge) and keys == [column]


def _pointers(
    holder: Kind | Edge, column: Column, owners: dict[Key, list[tuple[Kind | Edge, Column]]]
) -> Iterator[Pointer]:
    readings = []
    for separator in (None, *separators_in(column)):
        ids = ids_in(column, separator)
        readings.append((sum(count for key, count in ids.items() if key in owners), separator, ids))
    _, separator, ids = max(readings, key=lambda reading: reading[0])
    hits = Counter(owner for key in ids for owner in owners.get(key, ()) if owner[0] != holder)
    for (target, key), count in sorted(hits.items(), key=lambda hit: (str(hit[0][0]), hit[0][1].name)):
        # One id is no accident. A word or a number may be.
        if key.form == "id" or count >= len(ids) / 2:
            yield Pointer(holder, column, separator, target, key)


def find_ties(survey: Survey, pointers: Iterable[Pointer]) -> dict[Kind, list[Tie]]:
    """By source."""
    ties: dict[tuple[Kind, How, str, bool, str], Tie] = {}

    def tie(source: Kind, how: How, name: str, from_source: bool = False, by: str = "") -> Tie:
        return ties.setdefault(
            (source, how, name, from_source, by), Tie(survey, source, how, name, from_source)
        )

    for edge in survey.edges:
        if edge.start != edge.end:
            tie(edge.start, "link", edge.type, True).edges.append(edge)
            tie(edge.end, "link", edge.type).edges.append(edge)
    for pointer in pointers:
        holder, target, name, by = pointer.holder, pointer.target, pointer.column.name, pointer.key.name
        if isinstance(target, Edge):
            continue
        if not isinstance(holder, Edge):
            tie(target, "cites", name, by=by).pointers.append(pointer)
            tie(holder, "lists", name, by=by).pointers.append(pointer)
        elif target not in (holder.start, holder.end):
            tie(target, "fact cites", name, by=by).pointers.append(pointer)
    by_source = defaultdict(list)
    for (source, *_), found in sorted(ties.items()):
        by_source[source].append(found)
    return by_source


def _kinds_in(group: Kind | Edge) -> tuple[Kind, ...]:
    return (group.start, group.end) if isinstance(group, Edge) else (group,)
