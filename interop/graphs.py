"""A graph as its framework's user has it. It is read back without kgwork, so that kgwork is no witness."""

from collections import Counter
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

import kgwork
from interop import corpus


class Knowledge(NamedTuple):
    """In the corpus's spelling. A fact is its two ends, sorted, since LightRAG's facts have no direction."""

    entities: set[str]
    facts: set[tuple[str, str]]

    @classmethod
    def of(cls, entities, pairs):
        return cls({name.title() for name in entities}, {tuple(sorted(map(str.title, p))) for p in pairs})

    def plus(self, entities=(), facts=()):
        pairs = [(start, end) for start, _, end in facts]
        return self.of([*self.entities, *entities, *corpus.ends(facts)], [*self.facts, *pairs])


class Neo4jGraph:
    def __init__(self, setup, writer, folder, uri, cypher):
        self.setup, self.writer, self.folder, self.uri, self.cypher = setup, writer, folder, uri, cypher
        self.options = dict(setup.options)

    def call(self, action, **arguments):
        return self.writer(action, self.folder, **self.options, **arguments)

    def ingest(self, *documents, **settings):
        for document in documents:
            self.call("ingest", document=document, **settings)

    def add(self, documents):
        """Texts by their names, which only the rewording model can read."""
        for name, text in documents.items():
            self.ingest(name, text=text)

    def own_delete(self, document, **options):
        self.call("delete", document=document, **options)

    def detach_delete(self, document, chunks=True):
        """Remove a document behind the framework's back. Returns the ids by which it could be cited."""
        matches = filter(None, [self.setup.match_document, self.setup.match_chunks if chunks else None])
        found = " UNION ".join(f"{match} RETURN n" for match in matches)
        delete = f"CALL () {{ {found} }} WITH n, coalesce(n.uuid, n.id) AS id DETACH DELETE n RETURN id"
        rows = self.cypher(delete, name=document)
        assert rows
        return [key for (key,) in rows if key]

    def stated_by(self, documents):
        chunks = [chunk for document in documents for chunk in corpus.DOCUMENTS[document]]
        listed = [name for chunk in chunks for name in chunk.entities if self.setup.stores_lone_entities]
        return Knowledge.of([], []).plus(listed, [fact for chunk in chunks for fact in chunk.facts])

    def knowledge(self):
        label, name = self.setup.entity_label, self.setup.name_property
        a, b = (f"{node}:{label}" if label else f"{node}.text IS NULL" for node in "ab")
        entities = self.cypher(f"MATCH (a) WHERE {a} RETURN a.{name}")
        facts = self.cypher(f"MATCH (a)-->(b) WHERE {a} AND {b} RETURN a.{name}, b.{name}")
        return Knowledge.of([entity for (entity,) in entities], facts)

    def content(self):
        """Every label, property, value type and relationship, without element ids."""

        def text(element):
            kind = element.type if hasattr(element, "type") else sorted(element.labels)
            return repr((kind, sorted(element.items())))

        rows = self.cypher("MATCH (n) RETURN n") + self.cypher("MATCH (a)-[r]->(b) RETURN a, r, b")
        return Counter(" ".join(map(text, row)) for row in rows)

    def stores(self):
        """What the framework keeps beside the graph."""
        return {}

    def holders_of(self, *words):
        return [element for element in self.content() if any(word in element for word in words)]

    def audit(self, **options):
        return self._audit(self.uri, **options)

    def apply(self, run, kinds=None):
        kgwork.approve(run, all=not kinds, kinds=kinds, reviewer="interop")
        outcomes = kgwork.apply(run, self.location(run), allow_mass_delete=True, report=False)
        assert set(outcomes["outcome"]) == {"applied"}, _skipped(outcomes)

    def undo(self, run):
        outcomes = kgwork.undo(run, self.location(run), report=False)
        assert set(outcomes["outcome"]) == {"undone"}, _skipped(outcomes)

    def _audit(self, location, **options):
        return kgwork.audit(location, **{"report": False} | options)

    def location(self, run):
        return self.uri


class Graphiti(Neo4jGraph):
    def add(self, documents):
        for name, text in documents.items():
            self.ingest(name, text=text, saga="firm")
        self.call("summarize")

    def vectors(self):
        """Each vector, after the text that it should be computed from."""
        names = self.cypher("MATCH (n:Entity|Community) RETURN n.name, n.name_embedding")
        return names + self.cypher("MATCH ()-[r:RELATES_TO]->() RETURN r.fact, r.fact_embedding")


class Imported:
    """Each audit imports the folder anew, and each apply and undo is exported over it."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self._imports = {}

    def audit(self, **options):
        location = Path(mkdtemp(dir=self.folder.parent), "graph.db")
        kgwork.import_graph(self.folder, location)
        run = self._audit(location, **options)
        self._imports[run.path] = location
        return run

    def apply(self, run, kinds=None):
        super().apply(run, kinds)
        kgwork.export_graph(self.folder, self.location(run), format=self.setup.framework)

    def undo(self, run):
        super().undo(run)
        kgwork.export_graph(self.folder, self.location(run), format=self.setup.framework)

    def location(self, run):
        return self._imports[run.path]


def _skipped(outcomes):
    return outcomes.query("outcome == 'skipped'").to_string()


def planned(run):
    return sorted(run.repairs()[["kind", "subject"]].itertuples(index=False, name=None))


def found(run, check):
    findings = run.findings()
    return sorted(findings.loc[findings["check"] == check, "subject"])


def repair(graph, forget=(), **options):
    """Audit and apply, checking that this leaves nothing to repair and that undo reverses it.

    Returns the run. The graph is left repaired, by a second run.
    """
    before, run = graph.content(), graph.audit(forget=forget, **options)
    assert run.summary["profile"] == graph.setup.framework
    if not planned(run):
        return run
    graph.apply(run)
    assert planned(graph.audit(**options)) == []
    graph.undo(run)
    assert graph.content() == before
    again = graph.audit(forget=forget, **options)
    assert again.summary["repairs"] == run.summary["repairs"]
    graph.apply(again)
    return again
