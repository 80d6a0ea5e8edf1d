"""The tables of a draft that tie things to their sources.

To leave out a real source is as harmful as to take a live id for dead. So an id is allowed to be dead only
where the values bear the guess out, and a possible source that is left out becomes one of the `doubts`.
"""

from collections import defaultdict
from dataclasses import dataclass, field

from kgwork._base.errors import counted
from kgwork._profiles.drafting.citations import (
    Cited,
    allow_dead,
    citation_table,
    find_cited,
    is_numeric,
    likeliest_first,
    names_others,
    plural,
    repeats,
    ties_of,
    why_none_is_dead,
)
from kgwork._profiles.drafting.columns import suggests
from kgwork._profiles.drafting.roles import (
    COUNT_WORDS,
    SOURCE_WORDS,
    Roles,
    is_number_of_document,
)
from kgwork._profiles.drafting.ties import Tie, name_columns
from kgwork._profiles.drafting.writing import Table, quoted
from kgwork._profiles.schema import NodeRole, Role


@dataclass
class References:
    roles: Roles
    tables: list[Table] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    used: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))  # properties, by role
    supports: dict[str, list[Tie]] = field(default_factory=lambda: defaultdict(list))  # by the holder's role
    citations: list[Cited] = field(default_factory=list)


def guess_references(roles: Roles) -> References:
    found = References(roles)
    pairs: tuple[tuple[NodeRole, NodeRole], ...] = (
        ("entity", "chunk"),
        ("entity", "document"),
        ("chunk", "document"),
        ("claim", "chunk"),
    )
    for on, to in pairs:
        _add_links(found, on, to)
    cited = sorted(find_cited(roles), key=likeliest_first)
    forward = [one for one in cited if (one.on, one.to) in (*pairs, ("fact", "chunk"), ("fact", "document"))]
    for one in forward:
        _add_reference(found, one)
    for one in cited:
        if one not in forward and (one.on in ("chunk", "document", "community")):
            _add_back_reference(found, one)
    _add_members(found)
    _add_mentions(found, cited)
    return found


def _add_links(found: References, on: NodeRole, to: NodeRole) -> None:
    roles, by_type = found.roles, defaultdict(list)
    for tie in (tie for source in roles.of(to) for tie in roles.ties.get(source, [])):
        if tie.how == "link" and not set(tie.holders).isdisjoint(roles.of(on)):
            by_type[tie.name, tie.from_source].append(tie)
    main, taken = roles.main, list[tuple[Table, Tie]]()
    for (name, from_source), ties in sorted(by_type.items(), key=lambda item: -sum(t.held for t in item[1])):
        held = sum(tie.held for tie in ties)
        table = Table("[[links]]", f"It ties {counted(held, on, plural(on))} to {plural(to)}.")
        for key, value in ("type", name), ("on", on), ("to", to), ("from_source", from_source):
            table.set(key, value)
        if on == "entity":
            is_beside_main = main is not None and (main.name == name or _agrees_with(roles, ties[0], main))
            table.is_left_out = not (is_beside_main or any(tie.is_borne_out for tie in ties))
        else:  # any other, such as one to a document's first chunk, says less
            table.is_left_out = bool(taken) and all(set(t.holders) <= set(taken[0][1].holders) for t in ties)
        if table.is_left_out:
            table.comment = f"Left out, because nothing shows that this ties {plural(on)} to their sources."
        else:
            taken.append((table, ties[0]))
            found.supports[on] += ties
        found.tables.append(table)
    for table, _ in taken if on == "entity" and len(taken) > 1 else ():
        table.set("never_added", True, "With several types, a repair cannot tell which to add.")


def _agrees_with(roles: Roles, tie: Tie, main: Tie) -> bool:
    """Whether it ties the same entities as the main way does, such as to their documents."""
    return tie.coverage >= 0.5 and (tie.source != main.source or main.how != "link")


def _add_reference(found: References, cited: Cited) -> None:
    roles, on, name = found.roles, cited.on, cited.column.name
    ties = ties_of(roles, cited)
    earlier = [other for other in found.citations if other.on == on]
    is_first = not earlier and not found.supports[on]
    is_borne_out = any(tie.is_borne_out for tie in ties)
    is_file_name = any(tie.is_by_file_name for tie in ties)
    is_name = cited.pointers[0].key.form != "number" and not cited.is_by_id and cited.to == "document"
    if (is_file_name or is_name) and not is_first:
        return  # a file's name, which `file_names` takes up
    if on == "entity" and cited.column.is_key and name == next(iter(_names(found, on)), None):
        return  # an entity that bears a document's title
    table = citation_table("[[references]]", cited)
    is_suggested = suggests([name], f"{SOURCE_WORDS} source") or any(map(_is_named_after_target, ties))
    if is_numeric(cited) and not is_borne_out:
        is_taken = roles.main in ties or (on == "chunk" and is_number_of_document(roles, cited.pointers[0]))
        may_be = cited.column.is_list or (is_suggested and not suggests([name], COUNT_WORDS))
        if not (is_taken or may_be) or (on == "chunk" and not (is_taken and is_first)):
            return  # any count is some node's number
    elif on in ("entity", "fact"):
        has_text = any(tie.named is not None for tie in ties)
        is_taken = (
            is_borne_out or is_suggested or roles.main in ties or (not has_text and cited.column.share > 0.5)
        )
    else:
        is_taken = True
    if not is_taken:
        table.is_left_out = True
        table.comment += " Left out, because no text bears it out."
        found.doubts.append(f"The {quoted(name)} of {plural(on)} may hold their sources, and is left out.")
    else:
        is_rival = any(other.to == cited.to and not repeats(roles, cited, other) for other in earlier)
        allow_dead(table, cited, why_none_is_dead(roles, cited, ties, is_rival=is_rival))
        found.supports[on] += ties
        found.citations.append(cited)
    found.used[on].add(name)
    found.tables.append(table)


def _is_named_after_target(tie: Tie) -> bool:
    return suggests([tie.name], " ".join(label.lower() for label in tie.source))


def _names(found: References, role: Role) -> list[str]:
    return [column.name for column in name_columns(found.roles.columns(role).values())]


def _add_back_reference(found: References, cited: Cited) -> None:
    owns = (cited.on, cited.to) in (("chunk", "entity"), ("document", "entity"), ("document", "chunk"))
    owns = owns and not found.supports[cited.to] and cited.column.is_list
    main = found.roles.main
    is_main = main is not None and main.how == "lists" and main.name == cited.column.name
    if not (is_main or (cited.is_by_id and not cited.column.is_key) or (owns and not is_numeric(cited))):
        return
    table = citation_table("[[back_references]]", cited)
    table.set("owns", owns or is_main, f"Nothing else ties {plural(cited.to)} to their sources.")
    is_mixed = len(cited.ids.keys() & cited.keys) < len(cited.ids) / 2 or is_numeric(cited)
    is_mixed |= names_others(found.roles, cited)
    allow_dead(table, cited, "some of these ids may be those of something else" if is_mixed else None)
    found.used[cited.on].add(cited.column.name)
    found.tables.append(table)
    if owns or is_main:
        holders = [
            tie
            for ties in found.roles.ties.values()
            for tie in ties
            if tie.pointers[:1] == cited.pointers[:1]
        ]
        found.supports[cited.to] += [
            tie for tie in holders if (tie.how, tie.name) == ("lists", cited.column.name)
        ]


def _add_members(found: References) -> None:
    roles = found.roles
    communities, members = set(roles.of("community")), set(roles.of("entity", "community"))
    ways = {
        (edge.type, edge.end not in communities)
        for edge in roles.survey.edges
        if edge.start in members and edge.end in members and {edge.start, edge.end} & communities
    }
    for name, from_community in sorted(ways):
        table = Table("[[members]]", "It joins communities to entities, or to each other.")
        table.set("type", name)
        table.set("from_community", from_community)
        found.tables.append(table)


def _add_mentions(found: References, cited: list[Cited]) -> None:
    for on in "fact", "claim":
        names = [
            one.column.name for one in cited if (one.on, one.to) == (on, "entity") and not is_numeric(one)
        ]
        if names:
            table = Table("[[merge.mentions]]", "These repeat an entity's key, so a merge rewrites them.")
            table.set("on", on)
            table.set("properties", names)
            found.tables.append(table)
            found.used[on].update(names)
