"""The tables of a draft that describe each role's nodes, and the facts."""

from collections.abc import Collection, Iterator

from kgwork._base.errors import counted
from kgwork._graph.values import is_key
from kgwork._profiles.drafting.columns import Column, suggests
from kgwork._profiles.drafting.roles import Roles
from kgwork._profiles.drafting.survey import Kind
from kgwork._profiles.drafting.ties import name_columns, text_column
from kgwork._profiles.drafting.writing import Table, kinds_in_words, quoted
from kgwork._profiles.schema import NodeRole


def node_table(roles: Roles, role: NodeRole, cited_in: Collection[str]) -> Table:
    """`cited_in` are the role's properties that hold references or file names."""
    kinds = roles.of(role)
    size = counted(roles.survey.size(kinds), "node")
    table = Table(f"[nodes.{role}]", f"{size} with {kinds_in_words(kinds)}. {_why(roles, role)}")
    every = roles.columns(role)
    columns = {name: column for name, column in every.items() if name not in cited_in}
    _select(table, roles, role, columns)
    is_source = role in ("chunk", "document")
    text = text_column(every.values()) if is_source else None
    if text and role == "document" and "chunk" in roles.kinds and _is_title(text, columns):
        text = None  # a long title
    summaries = _of_form(columns.values(), "text") if role == "community" else []
    taken = [*cited_in, text.name if text else "", *(name for name in summaries if name != "title")]
    names = _names(roles, role, taken)
    keys = _keys(roles, role, names, taken)
    table.set("key", keys, "Nearly all differ in it.")
    if not keys:
        table.comment += " No property tells them apart, so each is known by its content and neighbours."
    table.set("name", names if names != keys or role == "document" else [], "Short, and mostly different.")
    table.set("text", text.name if text else None, "Their longest text.")
    rest = [column for name, column in columns.items() if name not in (*names, *keys)]
    if role == "entity":
        if len(kinds) == 1:
            table.set("type", _category(rest, "type kind category class label"), "A few words, which repeat.")
        table.set("stub_lacks", _lacked_by_stubs(roles, names, cited_in), "Some have nothing but a name.")
    if not is_source:
        titles = [name for name in names if role == "community" and name == "title" and name not in keys]
        prose = _of_form(rest, "text")
        table.set("prose", prose and [*titles, *prose], "Text, which a model may have written.")
    table.set("embeddings", _of_form(rest, "vector"), "Long lists of fractions.")
    return table


def _is_title(text: Column, columns: dict[str, Column]) -> bool:
    names = [column for column in name_columns(columns.values()) if column.form != "id"]
    return text in names and (len(names) == 1 or suggests([text.name], "name title"))


def fact_table(roles: Roles, cited_in: Collection[str]) -> Iterator[Table]:
    groups = [roles.survey.edges[edge] for edge in roles.facts]
    rest = [column for name, column in roles.columns("fact").items() if name not in cited_in]
    table = Table("[facts]", f"{counted(sum(map(len, groups)), 'relationship')} between entities.")
    keys = (column.name for column in rest if column.form == "id" and column.is_key and column.share > 0.9)
    table.set("key", next(keys, None), "Nearly all differ in it.")
    if len({edge.type for edge in roles.facts}) == 1:
        predicate = _category(rest, "name type predicate relation label")
        table.set("type", predicate, "All have one relationship type, and the words in this repeat.")
    table.set("prose", _of_form(rest, "text"), "Text, which a model may have written.")
    table.set("embeddings", _of_form(rest, "vector"), "Long lists of fractions.")
    yield from [table] if table.entries else []


def _why(roles: Roles, role: NodeRole) -> str:
    if (main := roles.main) is None:
        return "Nothing looks like a source, so all are entities."
    if main.source in roles.of(role):
        if main.named is None:
            return f"They have no text, but entities or facts are tied to them by {quoted(main.name)}."
        return f"Their text names {main.named:.0%} of what {quoted(main.name)} ties to them."
    return {
        "entity": "They rest on the sources, or share a label with those that do.",
        "document": "Most chunks belong to just one of them. That holds for authors too, so check it.",
        "claim": "Each has text, names an entity and rests on one chunk.",
        "community": "They group entities or facts.",
    }[role]


def _select(table: Table, roles: Roles, role: NodeRole, columns: dict[str, Column]) -> None:
    """The fewest labels that pick just these kinds."""
    kinds = set(roles.of(role))
    others = [kind for kind in roles.survey.nodes if kind not in kinds]
    foreign = {label for kind in others for label in kind}
    if () in kinds and (shared := [name for name, column in columns.items() if column.share == 1]):
        table.set("has", shared[:1], "Some have no label, but all have this property.")
        table.set("without", sorted(foreign - {label for kind in kinds for label in kind}))
        return
    kinds.discard(())
    if base := sorted(set.intersection(*map(set, kinds)) - foreign if kinds else ()):
        table.set("labels", base[:1])
        return
    labels = sorted({min(kind, key=lambda label: (label in foreign, label)) for kind in kinds})
    table.set("labels", labels, "Add to these when the graph gains a label." * (len(labels) > 1))
    # An earlier role takes its own nodes anyway.
    own, earlier = {label for kind in kinds for label in kind}, _before(roles, role)
    clashing = [kind for kind in others if not set(labels).isdisjoint(kind) and kind not in earlier]
    table.set("without", sorted({min(extra) for kind in clashing if (extra := set(kind) - own)}))
    if role == "entity" and len(labels) > 1:
        table.set("labels_are_types", True, "They share no label.")


def in_order(roles: Roles) -> list[NodeRole]:
    """A node takes the first role that fits. Sources come first, so that none is deleted as an entity."""
    order: tuple[NodeRole, ...] = ("document", "chunk", "community", "claim", "entity")
    return [role for role in order if roles.of(role)]


def _before(roles: Roles, role: NodeRole) -> list[Kind]:
    order = in_order(roles)
    return roles.of(*order[: order.index(role)])


def _names(roles: Roles, role: NodeRole, taken: Collection[str]) -> list[str]:
    if role in ("chunk", "claim"):
        return []
    if role == "document":
        columns = [c for c in name_columns(roles.columns(role).values()) if c.name not in taken]
        return [column.name for column in columns if column.form != "id" and column.distinct > 0.7][:3]
    # A kind with few nodes follows the larger ones, where it has their property.
    names: list[str] = []
    for kind in sorted(roles.of(role), key=lambda kind: -roles.survey.size([kind])):
        columns = [c for c in name_columns(roles.survey.nodes[kind].columns.values()) if c.name not in taken]
        if columns and not any(column.name in names and column.share > 0.5 for column in columns):
            names.append(columns[0].name)
    return names


def _keys(roles: Roles, role: NodeRole, names: list[str], taken: Collection[str]) -> list[str]:
    kinds, survey = set(roles.of(role)), roles.survey
    cited = {p.key.name for p in roles.pointers if p.target in kinds and p.key.form != "number"}

    def rank(column: Column) -> tuple[float, bool, bool, bool]:
        return round(column.share, 2), column.form == "id", column.name in cited, column.name in names

    def best(columns: Collection[Column]) -> Column | None:
        keys = [
            column
            for column in columns
            if column.is_key and column.name not in taken
            if column.form in ("id", "name", "file")
            or column.name in names
            or _is_cited_number(roles, column)
        ]
        return max(keys, key=rank, default=None)

    if (shared := best(roles.columns(role).values())) and shared.share > 0.9:
        return [shared.name]
    if role == "entity" and set.intersection(*map(set, kinds)):
        return [shared.name] if shared else []
    # Each kind has keys of its own.
    keys = {kind: best(survey.nodes[kind].columns.values()) for kind in sorted(kinds)}
    chosen = list(dict.fromkeys(key.name for key in keys.values() if key))
    first = (
        (next(c for name in chosen if (c := survey.nodes[k].columns.get(name))), k) for k in kinds if keys[k]
    )
    is_shadowed = any(not column.is_key for column, _ in first)
    is_misread = any(
        name in survey.nodes[kind].columns for kind in kinds if not keys[kind] for name in chosen
    )
    return [] if is_shadowed or is_misread else chosen


def _is_cited_number(roles: Roles, column: Column) -> bool:
    """A position or a year may be unique by chance."""
    ties = (tie for ties in roles.ties.values() for tie in ties if tie.how in ("cites", "fact cites"))
    is_cited = (tie.is_borne_out for tie in ties if tie.pointers[0].key is column)
    return column.form == "number" and (suggests([column.name], "id key") or any(is_cited))


def _category(columns: Collection[Column], usual_names: str) -> str | None:
    found = [
        column
        for column in columns
        if column.form == "name" and not column.is_list and column.share > 0.8 and column.length < 30
        if (len(column.values) > 1 and column.distinct <= 0.5) or suggests([column.name], usual_names)
    ]
    best = max(
        found, key=lambda column: (suggests([column.name], usual_names), len(column.values)), default=None
    )
    return best.name if best else None


def _of_form(columns: Collection[Column], form: str) -> list[str]:
    return [column.name for column in columns if column.form == form]


def _lacked_by_stubs(roles: Roles, names: list[str], cited_in: Collection[str]) -> list[str]:
    """An import makes such a node for the missing end of a fact."""
    sample = [node.properties for kind in roles.of("entity") for node in roles.survey.nodes[kind].sample]
    whole = [set(properties) - {*names} for properties in sample if properties.keys() - {*names}]
    if not len(sample) / 2 < len(whole) < len(sample):
        return []
    usual = set.intersection(*whole)
    ids = sorted(name for name in usual - {*cited_in} if all(is_key(p.get(name, 0)) for p in sample))
    return [*ids[:1], *sorted(usual & {*cited_in})] if ids and usual & {*cited_in} else []
