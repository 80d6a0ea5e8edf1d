"""Guess which kinds of node are chunks, documents, entities, claims and communities."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from kgwork._base.text import fold_for_search
from kgwork._profiles.drafting.columns import Column, suggests
from kgwork._profiles.drafting.survey import Edge, Kind, Survey, columns_of, spread
from kgwork._profiles.drafting.ties import (
    Pointer,
    Tie,
    find_pointers,
    find_ties,
    group_of,
    is_named_in,
    name_columns,
    text_column,
)
from kgwork._profiles.schema import NodeRole, Role

CHUNK_WORDS = "chunk passage paragraph snippet excerpt"
DOCUMENT_WORDS = "document doc file"
SOURCE_WORDS = f"{CHUNK_WORDS} document doc"
COUNT_WORDS = "count num n total index idx order position pos page size length offset"
_CANDIDATES = 20  # kinds, and ties of each, whose text is read
_LONG_TEXT = 500  # a shorter one that names its own node describes a thing


@dataclass
class Roles:
    survey: Survey
    pointers: list[Pointer]
    ties: dict[Kind, list[Tie]]
    kinds: dict[NodeRole, list[Kind]] = field(default_factory=dict)
    main: Tie | None = None  # by which most entities rest on their sources
    possible_sources: list[Kind] = field(default_factory=list)  # those that were not taken
    _columns: dict[Role, dict[str, Column]] = field(default_factory=dict)

    @cached_property
    def pointers_of(self) -> dict[Kind | Edge, list[Pointer]]:
        by_holder = defaultdict(list)
        for pointer in self.pointers:
            by_holder[pointer.holder].append(pointer)
        return by_holder

    def columns(self, role: Role) -> dict[str, Column]:
        """Once the roles are settled."""
        if role not in self._columns:
            groups = self.facts if role == "fact" else self.of(role)
            self._columns[role] = columns_of([group_of(self.survey, group) for group in groups])
        return self._columns[role]

    def of(self, *roles: NodeRole) -> list[Kind]:
        return [kind for role in roles for kind in self.kinds.get(role, [])]

    def without_sources(self) -> "Roles":
        """Every node is an entity, but for a tool's own records."""
        entities = [
            kind for kind in self.survey.nodes if self.survey.neighbours[kind] or not _is_bookkeeping(kind)
        ]
        possible = [self.main.source] if self.main else self.possible_sources
        return Roles(self.survey, self.pointers, self.ties, {"entity": entities}, None, possible)

    @property
    def unassigned(self) -> list[Kind]:
        taken = set(self.of(*self.kinds))
        return [kind for kind in self.survey.nodes if kind not in taken]

    @cached_property
    def facts(self) -> list[Edge]:
        entities = set(self.of("entity"))
        return [edge for edge in self.survey.edges if edge.start in entities and edge.end in entities]


def guess_roles(survey: Survey) -> Roles:
    pointers = find_pointers(survey)
    roles = Roles(survey, pointers, find_ties(survey, pointers))
    widest = {kind: max(tie.held for tie in ties) for kind, ties in roles.ties.items() if kind}
    candidates = [_entity_tie(roles, kind) for kind in sorted(widest, key=lambda k: -widest[k])[:_CANDIDATES]]
    accepted = sorted((tie for tie in candidates if _is_source(roles, tie)), key=lambda t: -_score(roles, t))
    if not accepted:
        roles.possible_sources = [tie.source for tie in candidates if _may_be_source(roles, tie)]
        roles.possible_sources += [kind for kind in survey.nodes if suggests(kind, SOURCE_WORDS)]
        return roles.without_sources()
    _assign(roles, accepted)
    roles.possible_sources = [tie.source for tie in accepted if tie.source in roles.unassigned]
    return roles


def cited_by_facts(roles: Roles, source: Kind) -> list[Tie]:
    return [
        tie
        for tie in roles.ties.get(source, [])
        if tie.how == "fact cites" and (not tie.is_numeric or tie.is_borne_out)
    ]


def has_name_of_a_source(tie: Tie) -> bool:
    return suggests([*tie.source, *([] if tie.how == "link" else [tie.name])], SOURCE_WORDS)


def describes_a_thing(survey: Survey, kind: Kind) -> bool:
    """Whether its text is short and names the node itself, as a description does and a passage does not."""
    columns = survey.nodes[kind].columns.values()
    text, sample = text_column(columns), spread(survey.nodes[kind].sample, 100)
    if text is None or text.length > _LONG_TEXT:
        return False
    names = [column.name for column in name_columns(columns) if column is not text and column.form != "file"]
    named = (
        any(is_named_in(said, str(node.properties.get(name, ""))) for name in names)
        for node in sample
        for said in [fold_for_search(str(node.properties.get(text.name, "")))]
    )
    return sum(named) > len(sample) / 2


def _entity_tie(roles: Roles, source: Kind) -> Tie:
    """If this kind were the source, the way by which its entities would rest on it."""

    def rank(tie: Tie) -> tuple[int, bool, bool, bool, int]:
        is_plausible = (not tie.is_numeric or tie.is_borne_out) + (not tie.is_by_file_name)
        have_facts = bool(tie.related_holders)
        is_own = tie.how in ("link", "cites") and tie.coverage >= 0.3
        return (
            is_plausible,
            have_facts and tie.is_borne_out,
            tie.is_borne_out + have_facts > 0,
            is_own,
            tie.held,
        )

    return max(sorted(roles.ties[source], key=lambda tie: -tie.held)[:_CANDIDATES], key=rank)


def _is_source(roles: Roles, tie: Tie) -> bool:
    cited, is_suggested = cited_by_facts(roles, tie.source), has_name_of_a_source(tie)
    if tie.is_numeric and not tie.is_borne_out:
        is_count = suggests([tie.name], COUNT_WORDS)
        return suggests(tie.source, SOURCE_WORDS) and suggests([tie.name], SOURCE_WORDS) and not is_count
    if describes_a_thing(roles.survey, tie.source) and not is_suggested:
        return False
    if tie.is_borne_out or any(citing.is_borne_out for citing in cited):
        return tie.coverage >= 0.2 or bool(cited) or is_suggested
    return is_suggested or bool(cited and tie not in cited and tie.coverage >= 0.5)


def _may_be_source(roles: Roles, tie: Tie) -> bool:
    text = text_column(roles.survey.nodes[tie.source].columns.values())
    has_long_text = text is not None and text.length > _LONG_TEXT
    return has_long_text or any(
        cited.pointers[0].key.form == "id" for cited in cited_by_facts(roles, tie.source)
    )


def _score(roles: Roles, tie: Tie) -> float:
    survey = roles.survey
    others = len(survey.kind_of) - survey.size([tie.source])
    return (
        2 * tie.coverage * survey.size(tie.holders) / (others or 1)
        + 2 * tie.is_borne_out
        + 2 * bool(cited_by_facts(roles, tie.source))
        + {"cites": 1, "link": 1, "fact cites": 0.5, "lists": 0}[tie.how]
        + (_parent(roles, tie.source, tie.entities) is not None)
        + 0.5 * (max(tie.sources_of_each.values(), default=0) > 1)
        + 0.25 * has_name_of_a_source(tie)
        - 2 * tie.is_by_file_name
    )


def _assign(roles: Roles, accepted: Sequence[Tie]) -> None:
    survey, main = roles.survey, accepted[0]
    for finer in accepted[1:]:  # entities may be tied to their documents as well as to their chunks
        is_part = finer.how != "lists" and _parent(roles, finer.source, finer.entities) == main.source
        if is_part and (
            _is_like_a_file(survey, main.source) or not _parent(roles, main.source, main.entities)
        ):
            main = finer if finer.coverage >= 0.5 and finer.is_borne_out else main
    roles.main = main
    chunks = [main.source, *(tie.source for tie in accepted if _is_further_source(roles, main, tie))]
    taken = [tie for tie in accepted if tie.source in chunks]
    entities = {kind for tie in taken for kind in tie.entities}
    parents = {parent for chunk in chunks if (parent := _parent(roles, chunk, entities))} - {*chunks}
    if parents or not _has_own_title(survey, main.source):
        roles.kinds |= {"document": sorted(parents)} if parents else {}
        roles.kinds["chunk"] = chunks
    else:
        roles.kinds["document"] = chunks
    roles.kinds["entity"] = _entities(roles, {kind for tie in taken for kind in tie.holders})
    for kind in roles.unassigned:
        if role := _lesser_role(roles, kind):
            roles.kinds.setdefault(role, []).append(kind)


def _is_further_source(roles: Roles, main: Tie, tie: Tie) -> bool:
    """Such as tables beside passages. A community's summary names entities too, but none of its own."""
    if tie is main or tie.source in main.holders or tie.how == "lists":
        return False
    own_parent, parent = (_parent(roles, t.source, t.entities) for t in (tie, main))
    if tie.source == parent or own_parent == main.source:
        return False
    own = tie.sources_of_each.keys() - main.sources_of_each.keys()
    is_alike = (tie.how, tie.name) == (main.how, main.name) or (parent is not None and own_parent == parent)
    return is_alike or (tie.is_borne_out and len(own) >= 0.3 * len(tie.sources_of_each))


def _parent(roles: Roles, chunk: Kind, entities: Collection[Kind]) -> Kind | None:
    """The kind of which each chunk has one. An author is such a kind too, so documents must look the part."""
    survey = roles.survey

    def rank(found: tuple[Kind, Tie]) -> tuple[bool, bool, bool, int]:
        kind, tie = found
        has_text = text_column(survey.nodes[kind].columns.values()) is not None
        return _is_like_a_file(survey, kind), tie.comes_in_runs, has_text, survey.size([kind])

    found = [
        (kind, tie)
        for tie in roles.ties.get(chunk, [])
        if tie.is_one_to_a_source
        for kind in tie.holders
        if kind and kind not in entities and survey.size([kind]) <= 2 * survey.size([chunk]) + 1
        if not tie.is_borne_out or any(rank((kind, tie))[:3])  # a chunk may quote its document's title
        if not tie.is_numeric
        or any(is_number_of_document(roles, p) for p in tie.pointers if p.target == kind)
        if not _lists_several(roles, kind, entities)
    ]
    return max(found, key=rank)[0] if found else None


def is_number_of_document(roles: Roles, pointer: Pointer) -> bool:
    """A chunk's page and its position are small numbers too."""
    name, holder, target = pointer.column.name, pointer.holder, pointer.target
    if isinstance(holder, Edge) or isinstance(target, Edge) or suggests([name], COUNT_WORDS):
        return False
    if suggests([name], " ".join([DOCUMENT_WORDS, "source", *map(str.lower, target)])):
        return True
    ours, theirs = pointer.column.values.keys(), pointer.key.values.keys()
    in_runs = (tie.comes_in_runs for tie in roles.ties[holder] if (tie.how, tie.name) == ("lists", name))
    is_same_range = len(ours & theirs) >= 0.7 * len(ours | theirs) and len(ours) < pointer.column.present
    return is_same_range and _is_like_a_file(roles.survey, target) and any(in_runs)


def _lists_several(roles: Roles, kind: Kind, entities: Collection[Kind]) -> bool:
    """As a community lists its entities or facts."""
    lists = [p for p in roles.pointers_of[kind] if p.key.form == "id" and p.column.is_list]
    of_others = {p.column for p in lists if not isinstance(p.target, Edge) and p.target not in entities}
    return any(pointer.column not in of_others for pointer in lists)


def _is_like_a_file(survey: Survey, kind: Kind) -> bool:
    columns = survey.nodes[kind].columns.values()
    return any(c.form == "file" and c.distinct > 0.75 for c in columns) or suggests(kind, DOCUMENT_WORDS)


def _has_own_title(survey: Survey, kind: Kind) -> bool:
    """A chunk may record its file, but it has no title that is its alone."""
    columns = survey.nodes[kind].columns.values()
    text = text_column(columns)
    titles = [c for c in name_columns(columns) if c is not text and c.form in ("name", "text") and c.is_key]
    return bool(titles) and not suggests(kind, CHUNK_WORDS) and not any(c.form == "file" for c in columns)


def _entities(roles: Roles, tied: set[Kind]) -> list[Kind]:
    free, sources = set(roles.unassigned), roles.of("chunk", "document")
    # What only shares a property with them, and has no relationship at all, is something else.
    core = {
        kind
        for kind in tied & free
        if roles.survey.neighbours[kind] and not _lists_several(roles, kind, tied - {kind})
    }
    core = core or tied & free
    for tie in (tie for source in sources for tie in roles.ties.get(source, [])):
        if tie.is_borne_out and tie.how != "lists":
            core |= {kind for kind in free.intersection(tie.holders) if _has_facts_with(roles, kind, core)}
    core |= {
        kind for kind in tied & free if not _lesser_role(roles, kind, core) and _is_like(roles, kind, core)
    }
    base = set.intersection(*map(set, core)) if core else set()
    base -= {label for kind in sources for label in kind}
    return sorted(core | {kind for kind in free if not base.isdisjoint(kind)})


def _has_facts_with(roles: Roles, kind: Kind, entities: Collection[Kind]) -> bool:
    """A statement that is a node of its own has relationships with entities too, but no name."""
    names = name_columns(roles.survey.nodes[kind].columns.values())
    is_related = not roles.survey.neighbours[kind].isdisjoint(entities)
    return is_related and any(c.form == "name" for c in names) and not _members_of(roles, kind, entities)


def _is_like(roles: Roles, kind: Kind, entities: Collection[Kind]) -> bool:
    known = {name for entity in entities for name in roles.survey.nodes[entity].columns}
    own = roles.survey.nodes[kind].columns.keys()
    return known.issuperset(own) and not _is_like_a_file(roles.survey, kind)


def _members_of(roles: Roles, kind: Kind, entities: Collection[Kind]) -> Tie | None:
    ties = (tie for tie in roles.ties.get(kind, []) if tie.how == "link" and {*tie.holders} & {*entities})
    return next(ties, None) if suggests(kind, "community communitie cluster") else None


def _lesser_role(roles: Roles, kind: Kind, entities: Collection[Kind] | None = None) -> NodeRole | None:
    entities = roles.of("entity") if entities is None else entities
    own = roles.pointers_of[kind]
    if kind and (_lists_several(roles, kind, entities) or _members_of(roles, kind, entities)):
        return "community"
    has_one_chunk = any(
        kind in tie.holders and tie.how in ("link", "cites") and not tie.is_numeric and tie.coverage > 0.5
        for chunk in roles.of("chunk")
        for tie in roles.ties.get(chunk, [])
        if max(tie.sources_of_each.values(), default=0) == 1
    )
    names_an_entity = any(pointer.target in entities and pointer.key.form != "number" for pointer in own)
    has_text = text_column(roles.survey.nodes[kind].columns.values()) is not None
    return "claim" if kind and has_one_chunk and names_an_entity and has_text else None


def _is_bookkeeping(kind: Kind) -> bool:
    return bool(kind) and all(label.startswith("_") for label in kind)
