"""The snapshot as users see it: in a notebook, and in a check of their own."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from html import escape
from typing import TypeAlias

from kgwork._base.deferred import nx, pd
from kgwork._base.errors import KgworkError, counted
from kgwork._base.progress import progress
from kgwork._base.stop import checkpoint
from kgwork._graph.model import Projection
from kgwork._graph.store import Store
from kgwork._graph.values import Properties, plain
from kgwork._profiles.schema import Profile
from kgwork._snapshot import snapshot as private
from kgwork._snapshot.columns import rows
from kgwork._snapshot.disabled_sources import NOTHING, Hidden
from kgwork._snapshot.reader import SourceText, SourceTexts

Ids: TypeAlias = int | Iterable[int]


@dataclass(frozen=True, repr=False, eq=False)
class Snapshot:
    """A graph as pandas frames, without embeddings or chunk text. Each is indexed by element id.

    entities, claims, chunks, documents: name, key, labels, tenant, properties
    facts: name, start, type, end, properties
    """

    entities: pd.DataFrame
    facts: pd.DataFrame
    chunks: pd.DataFrame
    documents: pd.DataFrame
    claims: pd.DataFrame
    _texts: SourceTexts

    def source_texts(self, *, entities: Ids = (), facts: Ids = (), claims: Ids = ()) -> Iterator[SourceText]:
        """The text of each chunk or document that one of these cites, read from the graph as you iterate.

        Each argument is an id or several, such as `snapshot.facts.index`. A source comes once, with its
        `id`, `role`, `name` and `text`, and those of the given `entities`, `facts` and `claims` that cite it.
        """
        return self._texts(
            *_elements("entity", entities, self.entities, "entities"),
            *_elements("fact", facts, self.facts, "facts"),
            *_elements("claim", claims, self.claims, "claims"),
        )

    def to_networkx(self) -> nx.MultiDiGraph[int]:
        """The entities and the facts, by id, with their columns as attributes."""
        graph: nx.MultiDiGraph[int] = nx.MultiDiGraph()
        columns = list(self.entities.columns)
        for entity, *values in rows(self.entities, *columns):
            graph.add_node(entity, **dict(zip(columns, values, strict=True)))
        for fact, start, end, name, properties in rows(self.facts, "start", "end", "type", "properties"):
            graph.add_edge(start, end, fact, type=name, properties=properties)
        return graph

    def __repr__(self) -> str:
        sizes = [
            counted(len(self.entities), "entity", "entities"),
            counted(len(self.facts), "fact"),
            counted(len(self.chunks), "chunk"),
            counted(len(self.documents), "document"),
        ]
        return f"<Snapshot: {', '.join(sizes)}>"

    def _repr_html_(self) -> str:
        return f"<p>{escape(repr(self)[1:-1])}</p>{self.entities.to_html(max_rows=10)}"


def _elements(role: str, given: Ids, frame: pd.DataFrame, name: str) -> Iterator[private.Element]:
    listed = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    for number in dict.fromkeys(listed):
        if not (pd.api.types.is_integer(number) and number in frame.index):
            raise KgworkError(f"{number!r} is not in `snapshot.{name}.index`. Give `{name}` ids from there.")
        yield role, int(number)


def readable(profile: Profile) -> Projection:
    """Every property but the embeddings and the text of the sources."""
    bulky = {name for spec in profile.nodes.values() for name in (*spec.embeddings, spec.text) if name}
    names = {name for spec in profile.nodes.values() for name in (*spec.key, *spec.name)}
    return Projection(
        prefix="", without=frozenset({*bulky, *profile.facts.embeddings, "__row__", "__rows__"} - names)
    )


def view_of(store: Store, texts: SourceTexts, hidden: Hidden = NOTHING) -> Snapshot:
    """It reads the graph again, since an audit reads only the properties that its profile names."""
    snapshot = texts.snapshot
    wanted, size = readable(snapshot.profile), snapshot.graph.nodes + snapshot.graph.relationships
    of_nodes: dict[int, Properties] = {}
    of_facts: dict[int, Properties] = {}
    with store.read() as transaction, progress("Reading properties", size, "elements") as bar:
        for page in transaction.scan(wanted, wanted):
            checkpoint()
            of_nodes |= {node.id: hidden.shown(node.id, node.properties) for node in page.nodes}
            of_facts |= {relationship.id: relationship.properties for relationship in page.relationships}
            bar.update(len(page.nodes) + len(page.relationships))

    def properties(frame: pd.DataFrame, whole: dict[int, Properties]) -> pd.Series:
        found = (whole.get(number, scanned) for number, scanned in rows(frame, "properties"))
        values = [{name: plain(stored[name]) for name in stored if wanted.covers(name)} for stored in found]
        return pd.Series(values, frame.index, dtype=object)

    def nodes(role: str) -> pd.DataFrame:
        frame = snapshot.of_role(role).drop(list(hidden.nodes), errors="ignore")
        return _of_objects(frame, "name", "key", "labels", "tenant").assign(
            properties=properties(frame, of_nodes)
        )

    snapshot = hidden.renamed(snapshot)
    shown = snapshot.facts.drop(list(hidden.facts))
    facts = shown[["start", "type", "end"]].astype({"start": "int64", "type": object, "end": "int64"})
    facts = facts.assign(properties=properties(shown, of_facts))
    facts.insert(
        0, "name", pd.Series(snapshot.names_of("fact", shown.index.to_numpy()), facts.index, dtype=object)
    )
    return Snapshot(nodes("entity"), facts, nodes("chunk"), nodes("document"), nodes("claim"), texts)


def _of_objects(frame: pd.DataFrame, *columns: str) -> pd.DataFrame:
    """With plain texts, and None for a missing one."""
    values = {name: [value for _, value in rows(frame, name)] for name in columns}
    return pd.DataFrame(values, frame.index, dtype=object)
