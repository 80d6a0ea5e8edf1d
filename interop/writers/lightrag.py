"""LightRAG, with its graph in its working folder or on Neo4j. Its other stores are always in the folder."""

import contextlib

import lightrag.kg.neo4j_impl
import lightrag.kg.networkx_impl  # noqa: F401 (LightRAG would import its storages anew in every fork)
import numpy
from lightrag import LightRAG, QueryParam
from lightrag.tools import rebuild_vdb
from lightrag.utils import EmbeddingFunc, Tokenizer, compute_mdhash_id

from interop import corpus
from interop.writers import model
from interop.writers.serving import serve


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


@contextlib.asynccontextmanager
async def opened(storage, **settings):
    rag = LightRAG(
        working_dir=".",
        graph_storage=storage,
        llm_model_func=complete,
        embedding_func=EmbeddingFunc(embedding_dim=model.DIMENSIONS, func=embed),
        tokenizer=Tokenizer("characters", Characters()),
        entity_extract_max_gleaning=0,
        **settings,
    )
    await rag.initialize_storages()
    yield rag
    await rag.finalize_storages()


async def ingest(document, storage, **settings):
    async with opened(storage, **settings) as rag:
        text = corpus.text_of(document)
        await rag.ainsert(text, corpus.SEPARATOR, split_by_character_only=True, file_paths=document)


async def delete(document, storage, **options):
    async with opened(storage) as rag:
        result = await rag.adelete_by_doc_id(compute_mdhash_id(document, prefix="doc-"), **options)
        assert result.status == "success", result


async def rename(old, new, storage):
    async with opened(storage) as rag:
        await rag.aedit_entity(old, {"entity_name": new})


async def add_triplet(fact, storage):
    start, predicate, end = fact
    async with opened(storage) as rag:
        for name in (start, end):
            if not await rag.chunk_entity_relation_graph.has_node(name):
                await rag.acreate_entity(name, {"description": name, "entity_type": corpus.type_of(name)})
        await rag.acreate_relation(start, end, {"description": corpus.sentence(fact), "keywords": predicate})


async def clear_cache(storage):
    async with opened(storage) as rag:
        await rag.aclear_cache()


async def delete_tracking_rows(entities, facts, storage):
    keys = list(map("<SEP>".join, facts))
    async with opened(storage) as rag:
        for store, rows in ((rag.entity_chunks, entities), (rag.relation_chunks, keys)):
            await store.delete(rows)
            await store.index_done_callback()


async def rebuild_vectors(storage):
    """What the rebuild_vdb tool runs. Its menu takes the embedding model from a server's settings."""
    async with opened(storage) as rag:
        await rebuild_vdb.rebuild_entities_vdb(rag.chunk_entity_relation_graph, rag.entities_vdb, {})
        await rebuild_vdb.rebuild_relationships_vdb(
            rag.chunk_entity_relation_graph, rag.relationships_vdb, {}
        )


async def retrieve(storage):
    """What a query over the graph and the chunks finds. Its limits exceed the corpus."""
    everything = QueryParam(
        mode="mix", top_k=99, chunk_top_k=99, hl_keywords=["trade"], ll_keywords=["bay"], enable_rerank=False
    )
    async with opened(storage) as rag:
        return (await rag.aquery_data("What is there on the estuary?", everything))["data"]


serve(ingest, delete, rename, add_triplet, clear_cache, delete_tracking_rows, rebuild_vectors, retrieve)
