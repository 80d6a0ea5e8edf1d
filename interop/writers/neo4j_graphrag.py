"""neo4j-graphrag's SimpleKGPipeline. It offers no way to delete."""

import json

import neo4j
from neo4j_graphrag.components.text_splitters.base import TextSplitter
from neo4j_graphrag.components.types import TextChunk, TextChunks
from neo4j_graphrag.embeddings import Embedder
from neo4j_graphrag.experimental.pipeline.kg_builder import SimpleKGPipeline
from neo4j_graphrag.llm import LLMInterface, LLMResponse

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


async def ingest(document):
    uri, *credentials = connection()
    with neo4j.GraphDatabase.driver(uri, auth=tuple(credentials), telemetry_disabled=True) as driver:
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


serve(ingest)
