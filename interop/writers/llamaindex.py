"""LlamaIndex's PropertyGraphIndex on its Neo4j store."""

import contextlib
from pathlib import Path

from llama_index.core import Document, PropertyGraphIndex, StorageContext
from llama_index.core.embeddings import MockEmbedding
from llama_index.core.indices.property_graph import (
    ImplicitPathExtractor,
    LLMSynonymRetriever,
    SimpleLLMPathExtractor,
)
from llama_index.core.llms import CompletionResponse, MockLLM
from llama_index.core.node_parser import TextSplitter
from llama_index.core.storage.docstore import SimpleDocumentStore
from llama_index.graph_stores.neo4j import Neo4jPropertyGraphStore

from interop import corpus
from interop.writers import model
from interop.writers.serving import connection, serve

DOCSTORE = "docstore.json"  # where deleting looks up a document's chunks


class Model(MockLLM):
    def complete(self, prompt, *_, **__):
        triples = [f"({', '.join(fact)})" for fact in model.extract(prompt).facts]
        return CompletionResponse(text="\n".join(triples))


class Paragraphs(TextSplitter):
    def split_text(self, text):
        return text.split(corpus.SEPARATOR)


@contextlib.contextmanager
def opened(implicit_paths):
    uri, username, password = connection()
    store = Neo4jPropertyGraphStore(username, password, uri, refresh_schema=False, telemetry_disabled=True)
    docstore = SimpleDocumentStore.from_persist_path(DOCSTORE) if Path(DOCSTORE).exists() else None
    extractors = [SimpleLLMPathExtractor(llm=Model())]
    index = PropertyGraphIndex.from_existing(
        store,
        llm=Model(),
        embed_model=MockEmbedding(model.DIMENSIONS),
        kg_extractors=[*extractors, ImplicitPathExtractor()] if implicit_paths else extractors,
        transformations=[Paragraphs()],
        storage_context=StorageContext.from_defaults(docstore=docstore),
    )
    yield index
    index.docstore.persist(DOCSTORE)
    store.close()


def ingest(document, implicit_paths):
    with opened(implicit_paths) as index:
        text = corpus.text_of(document)
        index.insert(Document(id_=document_id(document), text=text, metadata={"file_name": document}))


def delete(document, implicit_paths):
    with opened(implicit_paths) as index:
        index.delete_ref_doc(document_id(document))


def search(queries, implicit_paths):
    """For each name, the entity with that id, and the facts that its keyword retriever finds."""
    found = []
    with opened(implicit_paths) as index:
        store = index.property_graph_store
        for query in queries:
            retriever = LLMSynonymRetriever(
                store, False, llm=Model(), output_parsing_fn=lambda _, q=query: [q]
            )
            triples = [result.text.split(" -> ") for result in retriever.retrieve(query)]
            entities = [(e.name, e.label, e.properties.get("description")) for e in store.get(ids=[query])]
            found.append((entities, [(start, end, kind) for start, kind, end in triples]))
    return found


def document_id(document):
    """Not the file name, so that forgetting by name has to go through the chunks."""
    return f"document-{list(corpus.DOCUMENTS).index(document)}"


serve(ingest, delete, search)
