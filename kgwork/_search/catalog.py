"""All that a search may find in a graph or in a part of it, read through its profile's roles."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from msgspec import Struct

from kgwork._base.stop import with_checkpoints
from kgwork._graph.model import Node, Projection, Relationship, Subgraph
from kgwork._graph.store import NAMES, Store, text_of
from kgwork._graph.words import IN_FACTS
from kgwork._profiles.schema import MERGED_FROM, Profile
from kgwork._provenance.contributions import merges_in, was_removed
from kgwork._rules.origins import Origins
from kgwork._rules.protocol import Rules
from kgwork._search.query import spaced
from kgwork._snapshot.columns import ids, rows
from kgwork._snapshot.disabled_sources import hidden_in, unquotable
from kgwork._snapshot.reader import SourceTexts
from kgwork._snapshot.snapshot import Element

_TAGS = ("tags", "descriptors")


class Entry(Struct, gc=False):
    role: str
    number: int
    type: str
    description: str
    aliases: str  # of an entity, one to a line
    names: str  # these two are `spaced`. A fact has the names of its ends.
    words: str  # all of them

    @property
    def element(self) -> Element:
        return self.role, self.number


def searched_properties(profile: Profile) -> tuple[Projection, Projection]:
    """Of nodes, and of facts."""
    spec = profile.nodes["entity"]
    on_nodes = [*NAMES, MERGED_FROM, *_TAGS, "id", "kind", "description", spec.type, *spec.prose]
    on_facts = [*_stated(profile), profile.facts.type]
    return Projection(frozenset(filter(None, on_nodes))), Projection(frozenset(filter(None, on_facts)))


def pages_of(store: Store, profile: Profile) -> Iterator[Subgraph]:
    with store.read() as transaction:
        yield from with_checkpoints(transaction.scan(*searched_properties(profile)))


class Catalog:
    """It has nothing of a disabled source, or of a tenant that was not asked for."""

    def __init__(self, pages: Iterable[Subgraph], rules: Rules, texts: SourceTexts) -> None:
        self.rules, self.hidden = rules, hidden_in(rules.snapshot)
        self.snapshot = self.hidden.renamed(rules.snapshot)
        self.withheld = unquotable(rules.snapshot, self.hidden)
        self.entries = [*self._in_graph(pages), *self._sources(texts)]
        self.vocabulary: set[str] = set()
        for entry in with_checkpoints(iter(self.entries)):
            self.vocabulary.update(entry.words.split())

    @cached_property
    def origins(self) -> Origins:
        return Origins(self.rules)

    @cached_property
    def degrees(self) -> Counter[int]:
        facts = self.snapshot.facts.drop(list(self.hidden.facts), errors="ignore")
        return Counter([*facts["start"].tolist(), *facts["end"].tolist()])

    @cached_property
    def nodes(self) -> dict[int, Entry]:
        return {entry.number: entry for entry in self.entries if entry.role != "fact"}

    @cached_property
    def _facts(self) -> dict[int, Entry]:
        return {entry.number: entry for entry in self.entries if entry.role == "fact"}

    def has(self, entry: Entry) -> bool:
        return (self._facts if entry.role == "fact" else self.nodes).get(entry.number) == entry

    def _shown(self, role: str) -> set[int]:
        own = rows(self.snapshot.of_role(role), "properties")
        kept = {node for node, values in own if role == "entity" or not was_removed(values)}
        return kept - self.hidden.nodes

    def _in_graph(self, pages: Iterable[Subgraph]) -> Iterator[Entry]:
        snapshot, profile = self.snapshot, self.snapshot.profile
        entities, templates = self._shown("entity"), self._shown("template")
        facts, stated = ids(snapshot.facts) - self.hidden.facts, _stated(profile)
        names = {entity: spaced(snapshot.names[entity]) for entity in entities}
        for page in pages:
            for node in page.nodes:
                if node.id in entities:
                    yield self._entity(node, names[node.id])
                elif node.id in templates:
                    kind, said = (text_of(node.properties, [name]) for name in ("kind", "description"))
                    name = spaced(snapshot.names[node.id])
                    yield Entry("template", node.id, kind, said, "", name, name + spaced(said))
            for fact in page.relationships:
                if fact.id in facts and fact.start in names and fact.end in names:
                    yield _fact(profile, fact, names[fact.start] + names[fact.end], stated)

    def _entity(self, node: Node, name: str) -> Entry:
        profile = self.snapshot.profile
        values, spec = self.hidden.shown(node.id, node.properties), profile.nodes["entity"]
        aliases = text_of(values, NAMES[1:])
        if MERGED_FROM in values and node.id not in self.hidden.shared:  # it does not say whose a name was
            aliases = "\n".join([aliases, *(merge.name for merge in merges_in(values))])
        aliases = aliases.replace(profile.merge.separator, "\n")
        kind = text_of(values, [spec.type or ""]) or _type_by_label(profile, node.labels)
        said = text_of(values, spec.prose).replace(profile.merge.separator, "\n")
        names = name + spaced(aliases) if aliases else name
        rest = spaced(f"{kind} {said} {text_of(values, _TAGS)}")
        return Entry("entity", node.id, kind, said, aliases, names, names + rest)

    def _sources(self, texts: SourceTexts) -> Iterator[Entry]:
        role = self.snapshot.profile.source_role
        for source, text in texts.of_sources(sorted(self._shown(role), key=abs)):
            yield Entry(role, source, "", "", "", "", spaced(text))


def _stated(profile: Profile) -> Sequence[str]:
    return profile.facts.prose or (IN_FACTS if profile.is_own_schema else ())


def _fact(profile: Profile, fact: Relationship, ends: str, stated: Sequence[str]) -> Entry:
    # Where facts have no direction, all have one type, such as RELATED, which says nothing.
    kind = text_of(fact.properties, [profile.facts.type or ""]) or fact.type * (not profile.facts.undirected)
    said = text_of(fact.properties, stated).replace(profile.merge.separator, "\n")
    return Entry("fact", fact.id, kind, said, "", ends, ends + spaced(f"{kind} {said}"))


def _type_by_label(profile: Profile, labels: Sequence[str]) -> str:
    own = labels if profile.tenant_is_label else profile.nodes["entity"].role_labels
    return ", ".join(label for label in labels if label not in own and not label.startswith("__"))
