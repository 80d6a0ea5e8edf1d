"""All that a search may find in a graph, read once through its profile's roles and held in memory."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec import Struct

from kgwork._base.stop import with_checkpoints
from kgwork._graph.model import Node, Projection, Relationship
from kgwork._graph.store import NAMES, Store, text_of
from kgwork._profiles.schema import MERGED_FROM, Profile
from kgwork._provenance.contributions import merges_in, was_removed
from kgwork._rules.origins import Origins
from kgwork._rules.protocol import Rules
from kgwork._search.query import spaced
from kgwork._snapshot.disabled_sources import hidden_in, unquotable
from kgwork._snapshot.reader import SourceTexts
from kgwork._snapshot.snapshot import Element, ids, rows

_TAGS = ("tags", "descriptors")
_STATED = ("description", "justification")  # of a fact that was committed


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


class Catalog:
    """It has nothing of a disabled source, or of a tenant that was not asked for."""

    def __init__(self, store: Store, rules: Rules, texts: SourceTexts) -> None:
        self.rules, self.hidden = rules, hidden_in(rules.snapshot)
        self.snapshot = self.hidden.renamed(rules.snapshot)
        self.withheld = unquotable(rules.snapshot, self.hidden)
        self.entries = [*self._in_graph(store), *self._sources(texts)]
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

    def _shown(self, role: str) -> set[int]:
        own = rows(self.snapshot.of_role(role), "properties")
        kept = {node for node, values in own if role == "entity" or not was_removed(values)}
        return kept - self.hidden.nodes

    def _in_graph(self, store: Store) -> Iterator[Entry]:
        snapshot, profile = self.snapshot, self.snapshot.profile
        entities, templates = self._shown("entity"), self._shown("template")
        facts, spec = ids(snapshot.facts) - self.hidden.facts, profile.nodes["entity"]
        stated = profile.facts.prose or (_STATED if profile.is_own_schema else ())
        on_nodes = [*NAMES, MERGED_FROM, *_TAGS, "kind", "description", spec.type, *spec.prose]
        wanted = (
            Projection(frozenset(filter(None, own))) for own in (on_nodes, [*stated, profile.facts.type])
        )
        names = {entity: spaced(snapshot.names[entity]) for entity in entities}
        with store.read() as transaction:
            for page in with_checkpoints(transaction.scan(*wanted)):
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


def _fact(profile: Profile, fact: Relationship, ends: str, stated: Sequence[str]) -> Entry:
    # Where facts have no direction, all have one type, such as RELATED, which says nothing.
    kind = text_of(fact.properties, [profile.facts.type or ""]) or fact.type * (not profile.facts.undirected)
    said = text_of(fact.properties, stated).replace(profile.merge.separator, "\n")
    return Entry("fact", fact.id, kind, said, "", ends, ends + spaced(f"{kind} {said}"))


def _type_by_label(profile: Profile, labels: Sequence[str]) -> str:
    own = labels if profile.tenant_is_label else profile.nodes["entity"].role_labels
    return ", ".join(label for label in labels if label not in own and not label.startswith("__"))
