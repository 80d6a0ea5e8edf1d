"""The three promises, on random damaged graphs in each framework's shape.

A random corpus says what each chunk states. Each framework's writer records as much of that as the framework
does. What must survive is read from the corpus, never from the graph.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import pytest
from hypothesis import assume

import kgwork
from tests.helpers.frameworks import chunk_id, episode, lightrag_sources, person, relates
from tests.helpers.graphs import (
    add,
    apply,
    audit,
    content,
    edges,
    found,
    node,
    planned,
    properties,
    remove,
    renumber,
    repair,
    settings,
    sha,
    skipped,
    undo,
)
from tests.helpers.random_cases import on_random_cases
from tests.helpers.random_graphs import VALUES

NAMES = ["O'Brien", "AC/DC", "Ada", "Ada Lovelace", "José", "1843", *(f"E{n}x" for n in range(10))]
DOCUMENTS = [f"d{n}.txt" for n in range(5)]


@dataclass
class Chunk:
    key: str
    documents: list[str]
    facts: list[tuple[str, str]]
    listed: list[str]  # the entities that are tied to it, which need not be all the ends of its facts

    @property
    def names(self):
        return {*self.listed, *(end for fact in self.facts for end in fact)}

    @property
    def text(self):
        return ". ".join([*(f"{a} knows {b}" for a, b in self.facts), *self.listed]).upper()


class Corpus:
    """d0 is deleted with its own chunks, d1 loses its document node alone, and d2 loses one chunk."""

    def __init__(self, chance, *, shared_chunks, unlisted_ends):
        self.chance = chance
        self.chunks = []
        pairs = sorted({tuple(sorted(chance.sample(NAMES, 2))) for _ in range(14)})
        for number, document in enumerate(DOCUMENTS * 2):
            shared = shared_chunks and number >= len(DOCUMENTS) and chance.random() < 0.4
            documents = sorted({document, chance.choice(DOCUMENTS)}) if shared else [document]
            facts = chance.sample(pairs, min(len(pairs), chance.choice([1, 2])))
            ends = [end for fact in facts for end in fact if not unlisted_ends or chance.random() < 0.7]
            self.chunks.append(Chunk(f"c{number}", documents, facts, sorted({*ends, chance.choice(NAMES)})))
        self.chunks[0].listed.append("Orphan")  # so that there is always something to repair
        self.gone = {"d0.txt", "d1.txt", "c2", *(c.key for c in self.chunks if c.documents == ["d0.txt"])}

        names = sorted({name for chunk in self.chunks for name in chunk.names})
        facts = sorted({fact for chunk in self.chunks for fact in chunk.facts})
        self.entities = {name: [c for c in self.chunks if name in c.listed] for name in names}
        self.facts = {fact: [c for c in self.chunks if fact in c.facts] for fact in facts}
        self.mentions = [(chunk.key, name) for chunk in self.chunks for name in chunk.listed]
        self.parts = [(chunk.key, document) for chunk in self.chunks for document in chunk.documents]

    def surviving(self, forgotten=()):
        """The chunks that a document still holds, and those that had none left to be forgotten with."""
        there = [(c, set(c.documents) - self.gone) for c in self.chunks if c.key not in self.gone]
        return [chunk for chunk, documents in there if not documents or documents - set(forgotten)]


def plain_facts(corpus):
    return [(a, "KNOWS", b) for a, b in corpus.facts]


def neo4j_graphrag(corpus):
    nodes = [node("__Entity__:Thing", name=name) for name in corpus.entities]
    nodes += [node("Chunk", tag=chunk.key, index=0, text=chunk.text) for chunk in corpus.chunks]
    nodes += [node("Document", tag=document, path=f"texts/{document}") for document in DOCUMENTS]
    links = [(name, "FROM_CHUNK", chunk) for chunk, name in corpus.mentions]
    links += [(chunk, "FROM_DOCUMENT", document) for chunk, document in corpus.parts]
    return nodes, [*links, *plain_facts(corpus)]


def graph_builder(corpus):
    nodes = [node("__Entity__:Thing" if own else "__Entity__", name) for name, own in corpus.entities.items()]
    nodes += [
        node("Chunk", chunk.key, text=chunk.text, fileName=chunk.documents[-1]) for chunk in corpus.chunks
    ]
    nodes += [node("Document", tag=document, fileName=document) for document in DOCUMENTS]
    links = [(chunk, "HAS_ENTITY", name) for chunk, name in corpus.mentions]
    links += [(chunk, "PART_OF", document) for chunk, document in corpus.parts]
    return nodes, [*links, *plain_facts(corpus)]


def langchain(corpus, typed="__Entity__:Thing", untyped="__Entity__"):
    """Its ids may be integers."""
    nodes = [
        node(typed if own else untyped, int(name) if name.isdigit() else name, tag=name)
        for name, own in corpus.entities.items()
    ]
    nodes += [
        node("Document", chunk.key, text=chunk.text, source=chunk.documents[0]) for chunk in corpus.chunks
    ]
    return nodes, [*((chunk, "MENTIONS", name) for chunk, name in corpus.mentions), *plain_facts(corpus)]


def llamaindex(corpus):
    """Only the first source of anything is recorded."""

    def first(chunks):
        return {"triplet_source_id": chunks[0].key, "file_name": chunks[0].documents[0]} if chunks else {}

    nodes = [node("__Node__:__Entity__", n, name=n, **first(own)) for n, own in corpus.entities.items()]
    nodes += [node("__Node__:Chunk", c.key, text=c.text, file_name=c.documents[0]) for c in corpus.chunks]
    nodes += [node("__Node__:Chunk", f"stub of {document}", tag=document) for document in DOCUMENTS]
    links = [(own[0].key, "MENTIONS", name) for name, own in corpus.entities.items() if own]
    links += [(chunk, "SOURCE", document) for chunk, document in corpus.parts]
    return nodes, [*links, *((a, "KNOWS", b, first(own)) for (a, b), own in corpus.facts.items())]


def lightrag(corpus):
    """As an imported folder. Some lists are cut, and only some of those are also kept in full."""

    def cited(chunks):
        keys = [chunk_id(chunk.key) for chunk in chunks]
        cut = corpus.chance.random() < 0.4
        values = {
            "source_id": "<SEP>".join(keys[:1] if cut else keys),
            "file_path": "<SEP>".join(sorted({chunk.documents[-1] for chunk in chunks})),
            "truncate": "KEEP Old" if cut else "",
        }
        return (values | corpus.chance.choice([{}, {"__chunk_ids__": keys}])) if keys else {}

    nodes = [node("base", tag=name, entity_id=name, **cited(own)) for name, own in corpus.entities.items()]
    for piece in corpus.chunks:
        values = {"content": piece.text, "full_doc_id": f"doc-{piece.documents[-1]}"}
        nodes.append(node("__TextChunk__", chunk_id(piece.key), tag=piece.key, **values))
    for file in DOCUMENTS:
        own = [chunk_id(chunk) for chunk, document in corpus.parts if document == file]
        nodes.append(node("__FullDoc__", f"doc-{file}", tag=file, file_path=file, chunks_list=own))
    return nodes, [(a, "DIRECTED", b, cited(own)) for (a, b), own in corpus.facts.items()]


def lightrag_with_sources(corpus):
    """As on Neo4j: the chunks and documents are rows in a folder."""
    nodes, facts = lightrag(corpus)

    def rows(label):
        return {row["id"]: row for labels, row in nodes if label in labels and row["tag"] not in corpus.gone}

    lightrag_sources(text_chunks=rows("__TextChunk__"), full_docs=rows("__FullDoc__"))
    return [(labels, values) for labels, values in nodes if "base" in labels], facts


def graphiti(corpus):
    nodes = [*map(person, corpus.entities)]
    nodes += [episode(c.key, entity_edges=[f"{a}-{b}" for a, b in c.facts]) for c in corpus.chunks]
    facts = [relates(*pair, *(chunk.key for chunk in own)) for pair, own in corpus.facts.items()]
    return nodes, [*((chunk, "MENTIONS", name) for chunk, name in corpus.mentions), *facts]


def graphrag_facts(corpus):
    return [
        (a, "RELATED", b, {"id": sha(a + b)[:32], "text_unit_ids": [sha(chunk.key) for chunk in own]})
        for (a, b), own in corpus.facts.items()
    ]


def graphrag_tables(corpus):
    nodes = [
        node("__Entity__", sha(name)[:32], title=name, text_unit_ids=[sha(chunk.key) for chunk in own])
        for name, own in corpus.entities.items()
    ]
    for chunk in corpus.chunks:
        values = {
            "document_ids": chunk.documents,
            "entity_ids": [sha(name)[:32] for name in chunk.listed],
            "relationship_ids": [sha(a + b)[:32] for a, b in chunk.facts],
        }
        nodes.append(node("__Chunk__", sha(chunk.key), tag=chunk.key, **values))
    return [*nodes, *(node("__Document__", document) for document in DOCUMENTS)], graphrag_facts(corpus)


def graphrag_on_neo4j(corpus):
    nodes = [node("__Entity__:Thing", sha(name)[:32], tag=name, name=name) for name in corpus.entities]
    nodes += [node("__Chunk__", sha(chunk.key), tag=chunk.key) for chunk in corpus.chunks]
    nodes += [node("__Document__", document) for document in DOCUMENTS]
    links = [(chunk, "HAS_ENTITY", name) for chunk, name in corpus.mentions]
    links += [(chunk, "PART_OF", document) for chunk, document in corpus.parts]
    return nodes, [*links, *graphrag_facts(corpus)]


@dataclass
class Shape:
    profile: str
    write: Callable
    shared_chunks: bool = False
    unlisted_ends: bool = True
    options: dict = field(default_factory=dict)


SHAPES = {
    "neo4j-graphrag": Shape("neo4j-graphrag", neo4j_graphrag, unlisted_ends=False),
    "graph-builder": Shape("graph-builder", graph_builder, shared_chunks=True),
    "langchain": Shape("langchain", langchain),
    "langchain-unmarked": Shape("langchain", partial(langchain, typed="Thing", untyped="Thing")),
    "llamaindex": Shape("llamaindex", llamaindex),
    "lightrag": Shape("lightrag", lightrag, shared_chunks=True),
    "lightrag-sources": Shape(
        "lightrag", lightrag_with_sources, shared_chunks=True, options={"sources": "sources"}
    ),
    "graphiti": Shape("graphiti", graphiti),
    "graphrag-tables": Shape("graphrag", graphrag_tables, shared_chunks=True),
    "graphrag-neo4j": Shape("graphrag", graphrag_on_neo4j, shared_chunks=True),
}


@pytest.fixture
def graph(embedded_graph):
    return embedded_graph


@pytest.fixture(params=SHAPES)
def shape(request):
    return SHAPES[request.param]


def fill(graph, chance, shape):
    settings(f"batch_size = {chance.choice([7, 40, 5000])}")
    corpus = Corpus(chance, shared_chunks=shape.shared_chunks, unlisted_ends=shape.unlisted_ends)
    nodes, relationships = shape.write(corpus)
    nodes = [(labels, values | {"extra": chance.choice(VALUES)}) for labels, values in nodes]
    add(graph, nodes, relationships)
    remove(graph, *corpus.gone)
    return corpus


def some_documents(chance, *counts):
    return chance.sample(DOCUMENTS[2:], chance.choice(counts))


def options(shape, corpus, forget=()):
    if shape.profile == "graphiti":  # its chunks are its documents
        forget = [
            chunk for chunk, document in corpus.parts if document in forget and chunk not in corpus.gone
        ]
    return {"profile": shape.profile, "forget": forget, **shape.options}


def approve_some(run, chance):
    """At least one repair, and a forget whole or not at all."""
    rows = list(run.repairs().itertuples())
    assume(rows)
    first = chance.choice(rows)
    forget = first.kind == "forget" or chance.random() < 0.8
    chosen = [
        row.repair
        for row in rows
        if (forget if row.kind == "forget" else row is first or chance.random() < 0.7)
    ]
    kgwork.approve(run, repairs=chosen, reviewer="test")
    return chosen


def delete_outside_rows(run):
    """As the report tells the user to: kgwork only reads the folder of --sources."""
    listed = {
        subject.split()[1] for subject in found(run, "not_updated") if subject.startswith(("chunk", "doc"))
    }
    for path in Path("sources").iterdir():
        path.write_text(
            json.dumps({k: row for k, row in json.loads(path.read_text()).items() if k not in listed})
        )


def lost(graph, chunks):
    """The entities and facts that these chunks state, and the graph lacks."""
    stated = {element for chunk in chunks for element in (*chunk.names, *chunk.facts)}
    assert stated
    return stated - {*properties(graph), *((start, end) for start, _, end in edges(graph))}


@pytest.mark.slow
@on_random_cases(4)
def test_apply_then_undo_restores_the_graph_for_any_subset(graph, chance, shape):
    corpus = fill(graph, chance, shape)
    original = content(graph)
    forget = some_documents(chance, 0, 1, 2)
    run = audit(graph, **options(shape, corpus, forget))
    chosen = approve_some(run, chance)
    if chance.random() < 0.5:
        renumber(graph)

    outcomes = apply(run, graph)
    assert sorted(outcomes["repair"]) == chosen
    assert all("needs repair" in reason for reason in skipped(outcomes).values())
    assert (content(graph) != original) == any(outcomes["outcome"] != "skipped")
    if chance.random() < 0.5:
        renumber(graph)
    assert skipped(undo(run, graph)) == {}
    assert content(graph) == original


@pytest.mark.slow
@on_random_cases(4)
def test_a_second_audit_proposes_nothing(graph, chance, shape):
    corpus = fill(graph, chance, shape)
    run = repair(graph, **options(shape, corpus, some_documents(chance, 0, 1, 2)))
    assume(planned(run))
    if "sources" in shape.options:
        delete_outside_rows(run)
    assert planned(audit(graph, **options(shape, corpus))) == []


@pytest.mark.slow
@on_random_cases(4)
def test_nothing_that_a_surviving_document_states_is_lost(graph, chance, shape):
    """First under any subset of the plain repairs, then under the rest of them with a forget."""
    corpus = fill(graph, chance, shape)
    run = audit(graph, **options(shape, corpus))
    approve_some(run, chance)
    apply(run, graph)
    assert lost(graph, corpus.surviving()) == set()

    forget = some_documents(chance, 1, 2)
    repair(graph, **options(shape, corpus, forget))
    assert lost(graph, corpus.surviving(forget)) == set()
