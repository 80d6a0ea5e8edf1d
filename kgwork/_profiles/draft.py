"""Draft a profile for a graph that nobody has described, from its structure and its values."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from kgwork._base.errors import KgworkError, counted
from kgwork._graph.model import Relationship
from kgwork._graph.store import Store
from kgwork._graph.values import Key, is_key
from kgwork._profiles.drafting.citations import plural
from kgwork._profiles.drafting.columns import Column, separators_in, suggests
from kgwork._profiles.drafting.nodes import fact_table, in_order, node_table
from kgwork._profiles.drafting.references import References, guess_references
from kgwork._profiles.drafting.roles import SOURCE_WORDS, Roles, guess_roles, has_name_of_a_source
from kgwork._profiles.drafting.survey import Survey, spread
from kgwork._profiles.drafting.ties import ids_in, name_columns, split_ids, text_column
from kgwork._profiles.drafting.writing import Table, as_toml, kinds_in_words, quoted
from kgwork._profiles.schema import Profile, Role

_TOKEN = re.compile(r"\w[\w.#-]*\w")
_CITERS: tuple[Role, ...] = ("entity", "fact")
_SHORTEST_CUT = 10  # no writer cuts its lists shorter


class NoDraftError(KgworkError):
    """As when no label and no property picks the nodes of a role."""


class DraftedProfile(NamedTuple):
    text: str
    profile: Profile
    doubts: list[str]  # what a person should settle


def draft(store: Store, preface: str = "") -> DraftedProfile:
    info = store.info()
    if not info.nodes:
        raise KgworkError("The graph is empty, so there is nothing to draft a profile from.")
    with store.read() as transaction:
        roles = guess_roles(Survey(transaction, info.nodes + info.relationships))
        found = guess_references(roles)
        if roles.main and not (found.supports["entity"] or found.supports["fact"]):
            roles = roles.without_sources()
            found = References(roles)
        found.tables += _file_names(found) if roles.main else []
        found.doubts += [*_doubts_about_roles(roles), *_unread_ids(found)]
        top = _top_level(found, preface)
        nodes = [node_table(roles, role, found.used[role]) for role in in_order(roles)]
        tables = [top, *nodes, *fact_table(roles, found.used["fact"]), *found.tables, *_without_role(roles)]
    if any({"labels", "has"}.isdisjoint(key for key, _, _ in table.entries) for table in nodes):
        raise NoDraftError("No profile can be drafted, since the nodes have no label and share no property.")
    text = as_toml([*tables, *_protected(nodes)])
    try:
        return DraftedProfile(
            text, msgspec.convert({"name": "draft"} | tomllib.loads(text), Profile), found.doubts
        )
    except msgspec.ValidationError as error:
        raise NoDraftError(
            f"No profile can be drafted for this graph, since {error}. Write one by hand."
        ) from error


def _top_level(found: References, preface: str) -> Table:
    roles = found.roles
    comment = "Drafted by `kgwork profile`. Every line is a guess, so read it before you approve a repair."
    top = Table("", f"{comment}\n{preface}")
    if roles.main is None:
        top.comment += "".join(f"\nUnsure: {doubt}" for doubt in found.doubts)
        top.set("rules", "none", "No sources were found, so nothing is traced and nothing is deleted.")
        return top
    top.set("rules", "support", "An entity stays for as long as a source supports it or one of its facts.")
    incomplete = dict(_incomplete(found))
    source = roles.of("chunk") or roles.of("document")
    texts = {
        column and column.name
        for k in source
        for column in [text_column(roles.survey.nodes[k].columns.values())]
    }
    if incomplete and text_column(found.roles.columns("chunk" if roles.of("chunk") else "document").values()):
        why = " ".join([*incomplete.values(), "So the surviving text is searched before a deletion."])
        top.set("incomplete", list(incomplete), why)
    if len(texts) > 1 or None in texts:  # then the search cannot make up for it
        unrecorded = (why for role, why in incomplete.items() if found.supports[role] and "cut" in why)
        found.doubts += [f"{why} There is no one text to search instead." for why in unrecorded]
    top.set("sourceless_by_design", *_sourceless_by_design(found))
    if roles.of("document") and roles.of("chunk"):
        owned = {kind for tie in found.supports["chunk"] for kind in tie.holders}
        top.set(
            "documents_are_optional",
            not owned.issuperset(roles.of("chunk")),
            "Some kinds of chunk have none.",
        )
    top.set("tenant", _tenant(found), "Everything has it, and no relationship joins two of its values.")
    why = "While any is listed, every repair is unconfirmed and `--check` fails. Settle each, and delete it."
    top.set("doubts", found.doubts, why)
    return top


def _incomplete(found: References) -> Iterator[tuple[str, str]]:
    """The roles of which some sources may have gone unrecorded, each with the sign of that."""
    for role in "entity", "fact":
        ties = found.supports[role]
        lists = [cited for cited in found.citations if cited.on == role]
        sizes = Counter(
            len(split_ids(value, cited.separator)) for cited in lists for value in cited.column.sample
        )
        longest = max(sizes, default=0)
        has_several = longest > 1 or any(
            max(tie.sources_of_each.values(), default=0) > 1 for tie in ties if tie.how != "fact cites"
        )
        if ties and not has_several:
            yield role, f"No {role} has two sources, so perhaps only the first is recorded."
        elif longest >= _SHORTEST_CUT and (longest % 50 == 0 or sizes[longest] > sizes[longest - 1] + 1):
            yield role, f"The longest lists of {plural(role)} have {longest:,} ids, and may have been cut."
        elif role == "fact" and not ties and _has_fact_without_common_source(found):
            yield role, "The ends of some facts share no source."


def _has_fact_without_common_source(found: References) -> bool:
    sources: dict[int, set[int]] = {}
    for holder, source in (pair for tie in found.supports["entity"] for pair in tie.pairs):
        sources.setdefault(holder[0], set()).add(source)
    facts = (fact for edge in found.roles.facts for fact in found.roles.survey.edges[edge].sample)
    return any(
        sources.get(fact.start, set()).isdisjoint(sources.get(fact.end, ()))
        for fact in facts
        if isinstance(fact, Relationship)
    )


def _sourceless_by_design(found: References) -> tuple[list[str], str]:
    roles = found.roles
    ties = [*found.supports["entity"], *found.supports["fact"]]
    entities, tied = roles.of("entity"), {kind for tie in ties for kind in tie.holders}
    if not found.supports["fact"] and sum(tie.held for tie in ties) < roles.survey.size(entities) / 2:
        return ["all"], "Most entities have no source, so one that has facts is only reported."
    base = set.intersection(*map(set, entities))
    is_untyped = any(set(kind) == base and kind not in tied for kind in entities)
    return ["untyped"] * is_untyped, "No entity without a type has a source, so those are only reported."


def _tenant(found: References) -> str | None:
    roles, survey = found.roles, found.roles.survey
    kinds = set(roles.of("entity", "chunk", "document"))
    edges = [group for edge, group in survey.edges.items() if edge.start in kinds and edge.end in kinds]
    ends = spread([pair for group in edges for pair in zip(group.starts, group.ends, strict=True)], 2_000)
    for name, column in found.roles.columns("entity").items():
        is_everywhere = all(
            (own := survey.nodes[kind].columns.get(name)) and own.share == 1 for kind in kinds
        )
        is_free = not column.is_list and all(name not in used for used in found.used.values())
        if is_everywhere and is_free and ends and 1 < len(column.values) <= column.present / 2:
            read = survey.properties({node for pair in ends for node in pair})
            if all(read[start].get(name) == read[end].get(name) for start, end in ends):
                return name
    return None


def _file_names(found: References) -> Iterator[Table]:
    """Properties that repeat a document's name or, where there are no documents, the file of a chunk."""
    documents = name_columns(found.roles.columns("document").values())
    names: set[Key] = {name for column in documents if column.form != "id" for name in column.values}
    holders: tuple[Role, ...] = ("chunk", "entity", "fact")
    for role in holders:
        columns = found.roles.columns(role)
        own = [column.name for column in name_columns(columns.values())][:1] if role == "entity" else []
        own += [text.name] if role == "chunk" and (text := text_column(columns.values())) else []
        for column in (c for name, c in columns.items() if name not in (*found.used[role], *own)):
            is_first = role == "chunk" and not documents and _may_name_a_file(column)
            names |= set(column.values) if is_first else set()
            readings = {separator: ids_in(column, separator) for separator in (None, *separators_in(column))}
            separator = max(
                readings, key=lambda one: sum(n for key, n in readings[one].items() if key in names)
            )
            if len(readings[separator].keys() & names) > len(readings[separator]) / 3:
                why = "It names a file. A forget takes the name out" + ", and goes by it." * is_first
                table = Table("[[file_names]]", why if is_first else f"{why}.")
                table.set("on", [role])
                table.set("properties", [column.name])
                table.set("separator", separator)
                found.used[role].add(column.name)
                yield table


def _may_name_a_file(column: Column) -> bool:
    is_suggested = suggests([column.name], "source file filename path doc document title url")
    return not column.is_list and (column.form == "file" or (is_suggested and column.form in ("name", "id")))


def _doubts_about_roles(roles: Roles) -> Iterator[str]:
    if (main := roles.main) and not main.is_borne_out and not has_name_of_a_source(main):
        cited = (tie for tie in roles.ties[main.source] if tie.how == "fact cites")
        if not any(tie.is_borne_out for tie in cited):
            yield f"No text bears out that the nodes with {kinds_in_words([main.source])} are sources."
    if roles.possible_sources and main is None:
        yield f"The nodes with {kinds_in_words(roles.possible_sources)} may be sources."


def _unread_ids(found: References) -> Iterator[str]:
    """Properties that may name sources in a way that no rule of the draft reads."""
    roles = found.roles
    sources = [roles.survey.nodes[kind].columns.values() for kind in roles.of("chunk", "document")]
    keys = {key for columns in sources for c in columns if c.is_key and c.form == "id" for key in c.values}
    for role in _CITERS:
        for name, column in found.roles.columns(role).items():
            if name in found.used[role]:
                continue
            if keys and any(not keys.isdisjoint(_TOKEN.findall(str(value))) for value in column.sample):
                yield f"The {quoted(name)} of {plural(role)} has ids of sources in a form that no rule reads."
            elif roles.main is None and _are_ids_of_something(column):
                yield f"The {quoted(name)} of {plural(role)} may name sources that are not in the graph."


def _are_ids_of_something(column: Column) -> bool:
    if column.form not in ("id", "file") or column.share < 0.3:
        return False
    are_several = column.is_list or bool(separators_in(column))
    is_hash = all(is_key(key) and len(str(key)) >= 32 for key in column.values)
    is_suggested = suggests([column.name], f"{SOURCE_WORDS} source")
    return is_suggested or ((are_several or is_hash) and column.distinct < 1)


def _protected(nodes: list[Table]) -> Iterator[Table]:
    """An emptied community is deleted, and a person's list of entities looks just like one."""
    for table in (table for table in nodes if table.header == "[nodes.community]"):
        lists = (value for key, value, _ in table.entries if key == "labels" and isinstance(value, list))
        for label in next(lists, []):
            why = "A person may have made these groups, so no repair changes them. If none did, delete this."
            protect = Table("[[protect]]", why)
            protect.set("label", label)
            yield protect


def _without_role(roles: Roles) -> Iterator[Table]:
    if kinds := roles.unassigned:
        size = counted(roles.survey.size(kinds), "node")
        comment = f"No role for {size} with {kinds_in_words(kinds)}. No repair changes them, and to delete "
        comment += "anything that is related to one is unconfirmed."
        if roles.main and roles.possible_sources:
            comment += f" Those with {kinds_in_words(roles.possible_sources)} may be further sources."
        yield Table("", comment)
