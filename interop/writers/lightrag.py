"""LightRAG, with its graph in its folder or on Neo4j. Its other stores are there or in PostgreSQL."""

import contextlib
import itertools
import os

import lightrag.kg.neo4j_impl
import lightrag.kg.networkx_impl
import lightrag.kg.postgres_impl  # noqa: F401 (LightRAG would import its storages anew in every fork)
import numpy
from lightrag import LightRAG, QueryParam
from lightrag.utils import EmbeddingFunc, Tokenizer, compute_mdhash_id

from interop import corpus
from interop.writers import model, rewording
from interop.writers.serving import serve

MODES = ["local", "global", "hybrid", "mix", "naive"]


class Characters:
    """The default tokenizer downloads its vocabulary."""

    def encode(self, text):
        return list(map(ord, text))

    def decode(self, tokens):
        return "".join(map(chr, tokens))


async def complete(prompt, **_):
    chunk = model.extract(prompt)
    rows = [("entity", name, corpus.type_of(name), chunk.text) for name in chunk.entities]
    rows += [("relation", fact[0], fact[2], fact[1], corpus.sentence(fact)) for fact in chunk.facts]
    return "\n".join([*map("<|#|>".join, rows), "<|COMPLETE|>"])


async def embed(texts, **_):
    return numpy.array([model.embed(text) for text in texts])


async def complete_rewording(prompt, system_prompt=None, history_messages=(), **_):
    history = [message["content"] for message in history_messages or ()]
    return rewording.for_lightrag("\n".join([system_prompt or "", *history, prompt]))


async def embed_words(texts, **_):
    return numpy.array([rewording.embed(text) for text in texts])


QUOTING = {
    "llm_model_func": complete,
    "embedding_func": EmbeddingFunc(model.DIMENSIONS, embed, model_name="Toy-1"),
    "entity_extract_max_gleaning": 0,
}
REWORDING = {
    "llm_model_func": complete_rewording,
    "embedding_func": EmbeddingFunc(rewording.DIMENSIONS, embed_words, model_name="Words-1"),
    "force_llm_summary_on_merge": 3,
}


@contextlib.asynccontextmanager
async def opened(storage, postgres=None, rewords=False, **settings):
    if postgres:
        os.environ.update({f"POSTGRES_{name.upper()}": value for name, value in postgres.items()})
        settings |= {
            "kv_storage": "PGKVStorage",
            "vector_storage": "PGVectorStorage",
            "doc_status_storage": "PGDocStatusStorage",
        }
    rag = LightRAG(
        working_dir=".",
        graph_storage=storage,
        tokenizer=Tokenizer("characters", Characters()),
        **(REWORDING if rewords else QUOTING),
        **settings,
    )
    await rag.initialize_storages()
    yield rag
    await rag.finalize_storages()


async def ingest(document, name=None, text=None, **settings):
    async with opened(**settings) as rag:
        text = text or corpus.text_of(document)
        await rag.ainsert(text, corpus.SEPARATOR, split_by_character_only=True, file_paths=name or document)


async def delete(document, **place):
    async with opened(**place) as rag:
        result = await rag.adelete_by_doc_id(compute_mdhash_id(document, prefix="doc-"))
        assert result.status == "success", result


async def rename(old, new, **place):
    async with opened(**place) as rag:
        await rag.aedit_entity(old, {"entity_name": new})


async def describe(name, description, **place):
    async with opened(**place) as rag:
        await rag.aedit_entity(name, {"description": description})


async def add_triplet(fact, **place):
    start, predicate, end = fact
    async with opened(**place) as rag:
        for name in (start, end):
            if not await rag.chunk_entity_relation_graph.has_node(name):
                await rag.acreate_entity(name, {"description": name, "entity_type": corpus.type_of(name)})
        await rag.acreate_relation(start, end, {"description": corpus.sentence(fact), "keywords": predicate})


async def clear_cache(**place):
    async with opened(**place) as rag:
        await rag.aclear_cache()


async def custom_kg(fact, **place):
    start, predicate, end = fact
    text, source = corpus.sentence(fact), {"source_id": "notes", "file_path": "notes.txt"}
    graph = {
        "chunks": [{"content": text} | source],
        "entities": [{"entity_name": name, "description": text} | source for name in (start, end)],
        "relationships": [
            {"src_id": start, "tgt_id": end, "description": text, "keywords": predicate} | source
        ],
    }
    async with opened(**place) as rag:
        await rag.ainsert_custom_kg(graph)


async def nearest(text, **place):
    """The entity whose vector is nearest to this text's."""
    async with opened(**place) as rag:
        return (await rag.entities_vdb.query(text, top_k=1))[0]["entity_name"]


async def retrieve(**place):
    """What a query over the graph and the chunks finds. Its limits exceed the corpus."""
    everything = QueryParam(
        mode="mix", top_k=99, chunk_top_k=99, hl_keywords=["trade"], ll_keywords=["bay"], enable_rerank=False
    )
    async with opened(**place) as rag:
        return (await rag.aquery_data("What is there on the estuary?", everything))["data"]


async def ask(questions, **place):
    """For each mode, its answers, which it caches. Also what it finds in the graph, and in the chunks."""
    found = {mode: [] for mode in [*MODES, "entities", "relationships", "chunks"]}
    async with opened(**place) as rag:
        for question, mode in itertools.product(questions, MODES):
            found[mode].append(await rag.aquery(question, QueryParam(mode=mode, enable_rerank=False)))
        for question in questions:
            data = (await rag.aquery_data(question, QueryParam(mode="mix", enable_rerank=False)))["data"]
            for part in ("entities", "relationships", "chunks"):
                found[part] += map(str, data.get(part, []))
    return {place: "\n".join(texts) for place, texts in found.items()}


async def search(queries, **place):
    """For each query, the entities that it finds, the nearest first, and the facts."""
    found = []
    async with opened(**place) as rag:
        for query in queries:
            asked = QueryParam(mode="hybrid", hl_keywords=[query], ll_keywords=[query], enable_rerank=False)
            data = (await rag.aquery_data(query, asked))["data"]
            entities = [
                (e["entity_name"], e["entity_type"], e["description"]) for e in data.get("entities", [])
            ]
            facts = [(r["src_id"], r["tgt_id"], r["description"]) for r in data.get("relationships", [])]
            found.append((entities, facts))
    return found


serve(ingest, delete, rename, describe, add_triplet, clear_cache, custom_kg, nearest, retrieve, ask, search)
