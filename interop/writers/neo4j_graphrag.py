"""neo4j-graphrag's SimpleKGPipeline. It offers no way to delete."""

import json

import neo4j
from neo4j_graphrag.components.text_splitters.base import TextSplitter
from neo4j_graphrag.components.types import TextChunk, TextChunks
from neo4j_graphrag.embeddings import Embedder
from neo4j_graphrag.experimental.pipeline.kg_builder import SimpleKGPipeline
from neo4j_graphrag.indexes import create_vector_index
from neo4j_graphrag.llm import LLMInterface, LLMResponse
from neo4j_graphrag.retrievers import VectorCypherRetriever

from interop import corpus
from interop.writers import model
from interop.writers.serving import connection, serve


class Model(LLMInterface):
    def invoke(self, input, *_, **__):
        chunk = model.extract(input)
        # Relationships name nodes by id, so every end has to be listed.
        nodes = [
            {"id": name, "label": corpus.type_of(name), "properties": {"name": name}}
            for name in corpus.named_in(chunk)
        ]
        facts = [{"start_node_id": a, "type": predicate, "end_node_id": b} for a, predicate, b in chunk.facts]
        return LLMResponse(content=json.dumps({"nodes": nodes, "relationships": facts}))

    async def ainvoke(self, input, *_, **__):
        return self.invoke(input)


class Embeddings(Embedder):
    def embed_query(self, text):
        return model.embed(text)


class Paragraphs(TextSplitter):
    async def run(self, text: str) -> TextChunks:
        paragraphs = enumerate(text.split(corpus.SEPARATOR))
        return TextChunks(chunks=[TextChunk(text=paragraph, index=index) for index, paragraph in paragraphs])


def connected():
    uri, *credentials = connection()
    return neo4j.GraphDatabase.driver(uri, auth=tuple(credentials), telemetry_disabled=True)


async def ingest(document):
    with connected() as driver:
        pipeline = SimpleKGPipeline(
            llm=Model("stub"),
            driver=driver,
            embedder=Embeddings(),
            text_splitter=Paragraphs(),
            schema="FREE",
            from_file=False,
            on_error="RAISE",
        )
        await pipeline.run_async(file_path=f"texts/{document}", text=corpus.text_of(document))


def search(queries):
    """Its retriever goes from the chunks to their entities and facts. The limit exceeds the corpus."""
    around = """MATCH (node)<-[:FROM_CHUNK]-(n) WITH DISTINCT n WHERE n.name = $name
        RETURN [n.name, [l IN labels(n) WHERE NOT l STARTS WITH '__'][0], n.description] AS entity,
        [(n)-[r]-(:__Entity__) | [startNode(r).name, endNode(r).name, type(r)]] AS facts"""
    found = []
    with connected() as driver:
        create_vector_index(driver, "chunks", "Chunk", "embedding", model.DIMENSIONS, "cosine")
        driver.execute_query("CALL db.awaitIndexes()")
        retriever = VectorCypherRetriever(driver, "chunks", around, Embeddings())
        for query in queries:
            rows = retriever.get_search_results(
                query_text=query, top_k=99, query_params={"name": query}
            ).records
            found.append(([row["entity"] for row in rows], [fact for row in rows for fact in row["facts"]]))
    return found


serve(ingest, search)
