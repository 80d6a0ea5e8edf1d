"""The URLs that ingested documents were stored with, where they still hold a token."""

from kgwork._apply.hidden_urls import HiddenUrls
from kgwork._graph.model import Projection
from kgwork._graph.store import Store
from kgwork._ingest.urls import is_url, with_digest, without_secrets
from kgwork._provenance.contributions import DOCUMENT

_MAY_BE_A_URL = ("id", "name", "path", "address")


def urls_to_hide(store: Store) -> HiddenUrls:
    """Of every corpus, since an entity that documents share names them in its values."""
    with store.read() as transaction:
        wanted = Projection(frozenset(["corpus", *_MAY_BE_A_URL]))
        documents = [node.properties for node in transaction.nodes(transaction.labelled(DOCUMENT), wanted)]
    values = {
        str(document.get(name)).removeprefix(f"{document['corpus']}:")
        for document in documents
        if "corpus" in document
        for name in _MAY_BE_A_URL
    }
    plain = {url: without_secrets(url) for url in values if is_url(url)}
    harmless = {*plain.values(), *map(with_digest, plain)}
    return HiddenUrls({url: without for url, without in plain.items() if url not in harmless})
