"""LightRAG, with its graph in its working folder or on Neo4j. Its other stores are always in the folder."""

import contextlib

import lightrag.kg.neo4j_impl
import lightrag.kg.networkx_impl  # noqa: F401 (LightRAG would import its storages anew in every fork)
import numpy
from lightrag import LightRAG, QueryParam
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
async def opened(storage, cache=True):
    rag = LightRAG(
        working_dir=".",
        graph_storage=storage,
        llm_model_func=complete,
        embedding_func=EmbeddingFunc(embedding_dim=model.DIMENSIONS, func=embed),
        tokenizer=Tokenizer("characters", Characters()),
        entity_extract_max_gleaning=0,
        enable_llm_cache=cache,
        enable_llm_cache_for_entity_extract=cache,
    )
    await rag.initialize_storages()
    yield rag
    await rag.finalize_storages()


async def ingest(document, **options):
    async with opened(**options) as rag:
        text = corpus.text_of(document)
        await rag.ainsert(text, corpus.SEPARATOR, split_by_character_only=True, file_paths=document)


async def delete(document, **options):
    async with opened(**options) as rag:
        result = await rag.adelete_by_doc_id(compute_mdhash_id(document, prefix="doc-"))
        assert result.status == "success", result


async def retrieve(**options):
    """What a query over the graph and the chunks finds. The limits exceed the corpus, so that is everything."""
    everything = QueryParam(
        mode="mix", top_k=99, chunk_top_k=99, hl_keywords=["trade"], ll_keywords=["bay"], enable_rerank=False
    )
    async with opened(**options) as rag:
        return (await rag.aquery_data("What is there on the estuary?", everything))["data"]


serve(ingest, delete, retrieve)
