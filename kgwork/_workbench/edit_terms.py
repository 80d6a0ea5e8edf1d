"""What an edit may say of one reading of a graph: its entities, facts, sources, types and properties."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import Any

from kgwork._api.exploring import Exploration
from kgwork._base.errors import KgworkError
from kgwork._base.text import fold_name
from kgwork._checks.content import entity_types
from kgwork._profiles.schema import MERGED_FROM, Profile
from kgwork._provenance.contributions import FURTHER_CITATIONS, TRACKING
from kgwork._report.changes import is_bookkeeping
from kgwork._snapshot.census import type_of
from kgwork._snapshot.snapshot import rows

_MOST_OFFERED = 200  # types
_OF_A_COMMIT = *TRACKING, FURTHER_CITATIONS, "id", "chunk_id", "chunk_index", "sent_ref", "inverse_of"


class Terms:
    def __init__(self, exploration: Exploration) -> None:
        self.exploration, self.snapshot = exploration, exploration.snapshot
        self.facts_have_types = not self.snapshot.profile.companions
        self._called: dict[str, dict[str, set[int]]] = {}

    def entity(self, node: int) -> dict[str, Any]:
        """The cells that name it. A name outlasts a new index, and a key may not."""
        name, within = self.snapshot.names[node], self.within(self.snapshot.tenants[node])
        if len(alike := self._fitting(name, node)) > 1 and node in alike:
            others = {fold_name(kind) for other in alike - {node} for kind in self.types_of(other)}
            if own := [kind for kind in self.types_of(node) if fold_name(kind) not in others]:
                return {"entity": name, "type": own[0], **within}
        return {"entity": self.name(node), **within}

    def fact(self, start: int, kind: str, end: int) -> dict[str, Any]:
        middle = [kind] if self.facts_have_types else []
        return {
            "fact": [self.name(start), *middle, self.name(end)],
            **self.within(self.snapshot.tenants[start]),
        }

    def name(self, node: int) -> str:
        """Of an entity or a document: its name, or its key if another has that name."""
        for term in self.snapshot.names[node], self.snapshot.keys[node]:
            if term and self._fitting(term, node) == {node}:
                return term
        raise KgworkError(
            f"An edit cannot tell this {self.snapshot.names[node]} from another: "
            "they have one name, and no key of their own."
        )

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

    def _fitting(self, term: str, like: int) -> set[int]:
        """Those of this node's role and tenant. Letter case counts only where it must."""
        whole = self.exploration.assessment.rules.snapshot  # as an audit sees it, with the disabled sources
        role = str(whole.roles[like])
        if role not in self._called:
            called = self._called[role] = defaultdict(set)
            for node, name, key in rows(whole.in_any_tenant(role), "name", "key"):
                for known in filter(None, (name, key)):
                    called[fold_name(known)].add(node)
        alike = self._called[role].get(fold_name(term), set())
        alike = {node for node in alike if whole.tenants[node] == whole.tenants[like]}
        return {node for node in alike if term.strip() in (whole.names[node], whole.keys[node])} or alike


def editable(profile: Profile, role: str, names: Iterable[str]) -> list[str]:
    """Those of these properties that a person may set, with the model's prose first."""
    fixed, prefixes = _fixed(profile, role), ("kgwork_", *filter(None, [profile.attribute_prefix]))
    free = [
        name for name in names if not (name in fixed or name.startswith(prefixes) or is_bookkeeping(name))
    ]
    return sorted(free, key=lambda name: name not in profile.prose_of(role))


def _fixed(profile: Profile, role: str) -> Collection[str | None]:
    entity, facts = profile.nodes["entity"], profile.facts
    fixed = {*profile.derived, profile.tenant, MERGED_FROM}
    fixed |= (
        {facts.key, facts.type, *facts.embeddings}
        if role == "fact"
        else {*entity.key, *entity.name, entity.type, *entity.embeddings}
    )
    fixed.update(_OF_A_COMMIT if profile.is_own_schema else ())
    for rule in profile.references:
        fixed |= (
            {rule.property, rule.cut_mark.property if rule.cut_mark else None} if rule.on == role else set()
        )
    fixed.update(rule.by for rule in profile.back_references if rule.to == role)
    fixed.update(name for rule in profile.file_names if role in rule.on for name in rule.properties)
    fixed.update(name for rule in profile.merge.mentions if rule.on == role for name in rule.properties)
    return fixed
