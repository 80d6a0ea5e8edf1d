"""The names under which a text or a cache may have an entity."""

from collections.abc import Mapping

from kgwork._base.mentions import Mentions
from kgwork._base.text import fold_name
from kgwork._frameworks.companions.forgotten import Names
from kgwork._graph.values import Properties
from kgwork._provenance.entity_records import aliases_of
from kgwork._snapshot.roles import first_key
from kgwork._snapshot.snapshot import Element, GraphSnapshot


class Spellings:
    def __init__(self, snapshot: GraphSnapshot, stored: Mapping[Element, Properties] = {}) -> None:
        """`stored` has the aliases of those entities that have any."""
        self._snapshot, self._stored = snapshot, stored
        self._mentions: dict[int, Mentions] = {}

    def ends(self, element: Element) -> tuple[int, ...]:
        fact = self._snapshot.fact[element[1]] if element[0] == "fact" else None
        return (fact.start, fact.end) if fact else (element[1],)

    def name(self, entity: int) -> str:
        spec = self._snapshot.profile.nodes["entity"]
        found = first_key(self._snapshot.properties[entity], (*spec.name, *spec.key))
        return str(found[1]) if found else self._snapshot.names[entity]

    def names(self, element: Element) -> Names:
        return tuple(sorted(map(self.name, self.ends(element))))

    def every(self, entity: int) -> list[str]:
        aliases = aliases_of(self._snapshot.profile, self._stored.get(("entity", entity), {}))
        return list(dict.fromkeys([self.name(entity), *aliases]))

    def mentions(self, entity: int) -> Mentions:
        if entity not in self._mentions:
            self._mentions[entity] = Mentions(self.every(entity))
        return self._mentions[entity]


def fold_unquoted(name: str) -> str:
    """Some writers keep the quotes that a model put around a name."""
    return fold_name(name).strip("\"' ")
