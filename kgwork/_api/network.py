"""The entities and facts of one reading that may be shown, arranged so that a part is quick to pick."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from weakref import WeakKeyDictionary

import pandas as pd

from kgwork._api.exploring import Exploration
from kgwork._checks.types import entity_types
from kgwork._planners.edit.types import facts_have_types
from kgwork._snapshot.census import type_of
from kgwork._snapshot.columns import rows
from kgwork._snapshot.snapshot import Element


class Network:
    def __init__(self, exploration: Exploration) -> None:
        snapshot, hidden = exploration.snapshot, exploration.hidden
        self.names, self.profile = snapshot.names, snapshot.profile
        entities = snapshot.of_role("entity").index.difference(list(hidden.nodes))
        facts = snapshot.facts.drop(list(hidden.facts), errors="ignore")
        self.facts = facts[facts["start"].isin(entities) & facts["end"].isin(entities)]
        ends = pd.concat([self.facts["start"], self.facts["end"][self.facts["start"] != self.facts["end"]]])
        degrees = ends.value_counts().reindex(entities, fill_value=0)
        # The number of facts of each entity. The best-connected come first.
        self.degrees: pd.Series[int] = degrees.sort_values(ascending=False, kind="stable")
        self.types = _types(exploration)
        self.usual_types = [name for name, _ in Counter(self.types.values()).most_common()]
        # The titles of the checks that found something. Those that fail come first.
        checks = sorted(exploration.checks.values(), key=lambda check: not check.failed)
        self.checks = [check.title for check in checks if check.found]
        self.findings = _findings(exploration, self.checks)

    def best_connected(self, entities: Collection[int]) -> list[int]:
        return self.degrees.index[self.degrees.index.isin(entities)].tolist()

    def neighbours(self, entity: int) -> list[int]:
        """The best-connected first."""
        start, end = self.facts["start"], self.facts["end"]
        return self.best_connected({*end[start == entity], *start[end == entity]} - {entity})

    def facts_among(self, entities: Collection[int]) -> pd.DataFrame:
        return self.facts[self.facts["start"].isin(entities) & self.facts["end"].isin(entities)]

    def fact_types(self, facts: pd.DataFrame) -> dict[int, str]:
        """Empty where a framework gives its facts none."""
        typed = rows(facts, "type", "properties") if facts_have_types(self.profile) else ()
        return {fact: type_of(self.profile, name, properties) for fact, name, properties in typed}


_networks: WeakKeyDictionary[Exploration, Network] = WeakKeyDictionary()


def network_of(exploration: Exploration) -> Network:
    """The pictures of one reading share it."""
    if exploration not in _networks:
        _networks[exploration] = Network(exploration)
    return _networks[exploration]


def _types(exploration: Exploration) -> dict[int, str]:
    """An entity with several is shown under the first."""
    snapshot, hidden = exploration.snapshot, exploration.hidden
    found = dict(reversed(list(entity_types(snapshot))))
    name = snapshot.profile.nodes["entity"].type
    for entity in hidden.shared:
        if name in snapshot.properties[entity]:  # a disabled source may have given it
            found[entity] = str(hidden.shown(entity, snapshot.properties[entity]).get(name) or "")
    return {entity: kind for entity, kind in found.items() if kind.strip() and entity not in hidden.nodes}


def _findings(exploration: Exploration, titles: list[str]) -> Mapping[Element, list[str]]:
    found: dict[Element, set[str]] = defaultdict(set)
    for finding in exploration.findings:
        if finding.element and finding.check in exploration.checks:
            found[finding.element].add(exploration.checks[finding.check].title)
    return {element: sorted(own, key=titles.index) for element, own in found.items()}
