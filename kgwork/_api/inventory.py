"""What the tables and charts count in one reading: where things came from, and which share a name."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from kgwork._api.exploring import Exploration
from kgwork._api.network import Network, network_of
from kgwork._base.errors import listing
from kgwork._base.text import fold_for_search
from kgwork._rules.forget_names import handle, names_of
from kgwork._rules.tracing import SourcePath
from kgwork._snapshot.columns import ends_of, rows


class Contribution(NamedTuple):
    key: str  # as `--forget` takes it
    name: str
    entities: list[int]
    alone: list[int]  # those of them that come from no other document
    facts: int


class Inventory:
    """It works out nothing until it is asked."""

    def __init__(self, exploration: Exploration) -> None:
        self.exploration, self.snapshot = exploration, exploration.snapshot
        self._keys: dict[int, list[str]] = {}

    @property
    def network(self) -> Network:
        return network_of(self.exploration)

    @cached_property
    def names_of_ends(self) -> list[dict[int, str]]:
        """By fact, the name of its start; and likewise of its end."""
        facts = self.snapshot.in_any_tenant("fact")
        names = (self.snapshot.names_of("entity", ends) for ends in ends_of(facts))
        return [dict(zip(facts.index.tolist(), own, strict=True)) for own in names]

    @cached_property
    def degrees(self) -> dict[int, int]:
        """The number of facts of each entity. The best-connected come first."""
        degrees = self.network.degrees
        return dict(zip(degrees.index.tolist(), degrees.tolist(), strict=True))

    @cached_property
    def fact_types(self) -> dict[int, str]:
        return self.network.fact_types(self.network.facts)

    def documents_of(self, source: int) -> list[str]:
        """The keys, in `Exploration.documents`, of a document or of a chunk's documents."""
        if source not in self._keys:
            snapshot, known = self.snapshot, self.exploration.documents
            nodes = self.exploration.documents_of.get(source, [source])
            keys = [handle(snapshot, node) for node in nodes if snapshot.roles[node] in ("chunk", "document")]
            files = sorted(names_of(snapshot, source), key=len)[-1:] if keys else []
            self._keys[source] = [k for k in keys if k in known] or [file for file in files if file in known]
        return [] if source in self.exploration.hidden.nodes else self._keys[source]

    def document_names(self, keys: Iterable[str]) -> str:
        return listing(sorted(self.exploration.documents[key] for key in keys))

    @cached_property
    def origins(self) -> dict[int, set[str]]:
        """The keys of each entity's documents."""
        found = self.exploration.assessment.rules.origins()
        return {
            entity: {key for source in found.get(entity, ()) for key in self.documents_of(source)}
            for entity in self.degrees
        }

    @cached_property
    def contributions(self) -> list[Contribution]:
        """The document with most entities comes first."""
        entities, alone = defaultdict(list), defaultdict(list)
        for entity, keys in self.origins.items():
            for key in keys:
                entities[key].append(entity)
                if len(keys) == 1:
                    alone[key].append(entity)
        shown = set(self.network.facts.index.tolist())
        cited = {
            (key, holder)
            for holder, is_fact, source, _ in self.exploration.assessment.rules.source_references()
            if is_fact and isinstance(source, int) and holder in shown
            for key in self.documents_of(source)
        }
        facts = Counter(key for key, _ in cited)
        every = (
            Contribution(key, name, entities[key], alone[key], facts[key])
            for key, name in self.exploration.documents.items()
        )
        return sorted(every, key=lambda own: -len(own.entities))

    def same_as(self, earlier: "Inventory", entity: int) -> int | None:
        """The entity that has the name and the key of one in an earlier reading, if only one has."""
        now, then = self.snapshot, earlier.snapshot
        entities = now.of_role("entity")
        named = entities.index[entities["name"] == then.names[entity]].tolist()
        known = then.keys[entity], then.tenants[entity]
        same = {n for n in named if (now.keys[n], now.tenants[n]) == known} - self.exploration.hidden.nodes
        return same.pop() if len(same) == 1 else None

    def has_namesake(self, entity: int) -> bool:
        return self._bearers[fold_for_search(self.snapshot.names[entity])] > 1

    def told_apart(self, entity: int) -> str:
        """What tells it from the entities that share its name. Empty if none does."""
        if entity not in self.degrees or not self.has_namesake(entity):
            return ""
        traits = (
            self.network.types.get(entity),
            self.document_names(self.origins[entity]),
            self.key_of(entity),
        )
        return " · ".join(filter(None, traits))

    def key_of(self, entity: int) -> str:
        """With its tenant. Without a key of its own, its id."""
        snapshot = self.snapshot
        key = snapshot.keys[entity] if snapshot.keys[entity] != snapshot.names[entity] else None
        return " · ".join(filter(None, [snapshot.tenants[entity], key or f"#{entity}"]))

    @cached_property
    def _bearers(self) -> Counter[str]:
        entities = rows(self.snapshot.of_role("entity"), "name")
        hidden = self.exploration.hidden.nodes
        return Counter(fold_for_search(name) for entity, name in entities if entity not in hidden)


def source_in(path: SourcePath) -> int | None:
    """The chunk that a path leads through, or else its document."""
    return next((step.node for step in path if step.role in ("chunk", "document")), None)
