"""What an edit may say of one reading of a graph: its entities, facts, sources, types and properties."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from kgwork._api.exploring import Exploration
from kgwork._api.inventory import Inventory
from kgwork._base.errors import KgworkError
from kgwork._checks.types import entity_types
from kgwork._planners.edit.types import facts_have_types
from kgwork._planners.edit.values import reserved
from kgwork._planners.forget.spellings import fold_unquoted
from kgwork._profiles.schema import Profile
from kgwork._provenance.contributions import FURTHER_CITATIONS, TRACKING
from kgwork._report.changes import is_bookkeeping
from kgwork._snapshot.census import type_of
from kgwork._snapshot.columns import rows

_MOST_OFFERED = 200  # types
_OF_A_COMMIT = *TRACKING, FURTHER_CITATIONS, "id", "chunk_id", "chunk_index", "sent_ref", "inverse_of"


class Terms:
    def __init__(self, exploration: Exploration) -> None:
        self.exploration, self.snapshot = exploration, exploration.snapshot
        self.inventory = Inventory(exploration)
        self.facts_have_types = facts_have_types(self.snapshot.profile)
        self._called: dict[str, dict[str, set[int]]] = {}

    def entity(self, node: int) -> dict[str, Any]:
        (name,), more = self._names([node])
        return {"entity": name, **more}

    def fact(self, start: int, kind: str, end: int) -> dict[str, Any]:
        (first, last), more = self._names([start, end])
        return {"fact": [first, kind, last] if self.facts_have_types else [first, last], **more}

    def merge(self, lost: int, kept: int) -> dict[str, Any]:
        name, pair = self.snapshot.names[kept], [lost, kept]
        if self._fitting(name, kept) == {*pair} and not all(map(self._own_term, pair)):
            names, more = [name, name], self.within(self.snapshot.tenants[kept])  # twice means both
        else:
            names, more = self._names(pair)
        return {"entities": names, "into": names[1], **more}

    def name(self, node: int) -> str:
        """Of an entity or a document: its name, or its key if another has that name."""
        if term := self._own_term(node):
            return term
        raise KgworkError(
            f"An edit cannot tell this {self.snapshot.names[node]} from another: "
            "they have one name, and no key of their own."
        )

    def is_taken(self, name: str, entity: int) -> bool:
        return bool(self._fitting(name, entity) - {entity})

    def within(self, tenant: str) -> dict[str, str]:
        return {"tenant": tenant} if tenant and self._has_tenants else {}

    def types_of(self, entity: int) -> list[str]:
        return self._entity_types.get(entity, [])

    def usual_types(self, role: str) -> list[str]:
        uses = self.types[role]
        return sorted(uses, key=lambda name: -uses[name].total())[:_MOST_OFFERED]

    @cached_property
    def types(self) -> dict[str, dict[str, Counter[str]]]:
        """By role and type, how often each tenant has it."""
        snapshot, hidden = self.snapshot, self.exploration.hidden
        found: dict[str, dict[str, Counter[str]]] = {
            "entity": defaultdict(Counter),
            "fact": defaultdict(Counter),
        }
        for entity, names in self._entity_types.items():
            for name in () if entity in hidden.nodes else names:
                found["entity"][name][snapshot.tenants[entity]] += 1
        if self.facts_have_types:
            for fact, start, name, properties in rows(snapshot.facts, "start", "type", "properties"):
                if fact not in hidden.facts:
                    found["fact"][type_of(snapshot.profile, name, properties)][snapshot.tenants[start]] += 1
        return found

    @cached_property
    def _entity_types(self) -> dict[int, list[str]]:
        found = defaultdict(list)
        for entity, name in entity_types(self.snapshot):
            if name.strip():
                found[entity].append(name)
        return found

    @cached_property
    def _has_tenants(self) -> bool:
        return self.snapshot.in_any_tenant("entity")["tenant"].nunique() > 1

    def _names(self, entities: list[int]) -> tuple[list[str], dict[str, str]]:
        """With the cells that tell them from namesakes. A name outlasts a new index, and a key may not."""
        names, more = self.snapshot.names, self.within(self.snapshot.tenants[entities[0]])
        unclear = [node for node in entities if self._fitting(names[node], node) != {node}]
        # A row has one `type`, so it goes to an entity that has no key to go by.
        for node in sorted(unclear, key=lambda node: bool(self._own_term(node))):
            if kind := self._own_type(node):
                return [names[n] if n == node else self.name(n) for n in entities], {"type": kind, **more}
        return list(map(self.name, entities)), more

    def _own_term(self, node: int) -> str | None:
        terms = self.snapshot.names[node], self.snapshot.keys[node]
        return next((term for term in terms if term and self._fitting(term, node) == {node}), None)

    def _own_type(self, entity: int) -> str | None:
        alike = self._fitting(self.snapshot.names[entity], entity)
        taken = {fold_unquoted(kind) for other in alike - {entity} for kind in self.types_of(other)}
        own = (kind for kind in self.types_of(entity) if fold_unquoted(kind) not in taken)
        return next(own, None) if entity in alike else None

    def _fitting(self, term: str, like: int) -> set[int]:
        """Those of this node's role and tenant. Letter case counts only where it must."""
        whole = self.exploration.assessment.rules.snapshot  # as an audit sees it, with the disabled sources
        role = str(whole.roles[like])
        if role not in self._called:
            called = self._called[role] = defaultdict(set)
            for node, name, key in rows(whole.in_any_tenant(role), "name", "key"):
                for known in filter(None, (name, key)):
                    called[fold_unquoted(known)].add(node)
        alike = self._called[role].get(fold_unquoted(term), set())
        alike = {node for node in alike if whole.tenants[node] == whole.tenants[like]}
        return {node for node in alike if term.strip() in (whole.names[node], whole.keys[node])} or alike


def editable(profile: Profile, role: str, names: Iterable[str]) -> list[str]:
    """Those of these properties that a person may set, with the model's prose first."""
    fixed, prefixes = _fixed(profile, role), ("kgwork_", *filter(None, [profile.attribute_prefix]))
    free = [
        name for name in names if not (name in fixed or name.startswith(prefixes) or is_bookkeeping(name))
    ]
    return sorted(free, key=lambda name: name not in profile.prose_of(role))


def _fixed(profile: Profile, role: str) -> set[str | None]:
    """What the planner refuses, what has an action of its own, and what tells of a source."""
    entity = profile.nodes["entity"]
    return {
        *reserved(profile, role),
        *([profile.facts.type] if role == "fact" else [*entity.name, entity.type]),
        *(rule.cut_mark.property for rule in profile.references if rule.cut_mark),
        *(name for rule in profile.file_names if role in rule.on for name in rule.properties),
        *(_OF_A_COMMIT if profile.is_own_schema else ()),
    }
