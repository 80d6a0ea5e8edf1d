"""Keep references in step where an entity or a fact goes, or takes another's id."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from kgwork._graph.values import Properties, Value, is_key
from kgwork._profiles.schema import Profile
from kgwork._provenance.attributes import with_entity_renamed, without_entity
from kgwork._provenance.id_lists import renamed_ids, without_ids
from kgwork._provenance.references import Resolver
from kgwork._snapshot.roles import first_key


class Renames:
    """The ids that go, and those that references must hold in their place."""

    def __init__(
        self, profile: Profile, duplicate: Properties, survivor: Properties, cited: Collection[str]
    ) -> None:
        self._profile = profile
        self._rules = [
            citation for citation in (*profile.references, *profile.back_references) if citation.on != "fact"
        ]
        self._ids: dict[tuple[str, str], dict[Value, Value]] = defaultdict(dict)
        self._dropped: dict[str, list[Properties]] = defaultdict(list)
        self._note("entity", duplicate, survivor)
        old, new = (first_key(side, profile.nodes["entity"].key) for side in (duplicate, survivor))
        self._keys: Mapping[Value, Value] = {old[1]: new[1]} if old and new and old[1] != new[1] else {}
        self._resolver = Resolver((), [*cited, *([str(old[1])] if old else [])])

    def note_fact(self, duplicate: Properties, survivor: Properties) -> None:
        self._note("fact", duplicate, survivor)

    def drop(self, role: str, properties: Properties) -> None:
        self._dropped[role].append(properties)

    def on_fact(self, properties: Properties) -> Properties:
        return properties | dict(self._mentions(properties, on_fact=True))

    def on_node(self, properties: Properties) -> Properties:
        after = properties | dict(self._mentions(properties, on_fact=False))
        for rule in self._rules:
            if rule.property in after and (ids := self._ids.get((rule.to, rule.by))):
                after[rule.property] = renamed_ids(after[rule.property], ids, rule.separator)
            if rule.property in after and self._dropped[rule.to]:
                dropped = {key for gone in self._dropped[rule.to] if is_key(key := gone.get(rule.by))}
                after[rule.property] = without_ids(after[rule.property], dropped, rule.separator)
        prefix = self._profile.attribute_prefix
        for name in (name for name in after if prefix and name.startswith(prefix)):
            for old, new in self._keys.items():
                after[name] = with_entity_renamed(after[name], str(old), str(new), self._resolver)
            for entity in self._dropped["entity"]:
                if key := first_key(entity, self._profile.nodes["entity"].key):
                    after[name] = without_entity(after[name], str(key[1]), self._resolver)
        return after

    def _note(self, role: str, duplicate: Properties, survivor: Properties) -> None:
        for by in {rule.by for rule in self._rules if rule.to == role}:
            if is_key(old := duplicate.get(by)) and is_key(new := survivor.get(by)) and old != new:
                self._ids[role, by][old] = new

    def _mentions(self, properties: Properties, *, on_fact: bool) -> Iterator[tuple[str, Value]]:
        for mention in (
            mention for mention in self._profile.merge.mentions if (mention.on == "fact") == on_fact
        ):
            for name in mention.properties:
                if is_key(value := properties.get(name)) and value in self._keys:
                    yield name, self._keys[value]
