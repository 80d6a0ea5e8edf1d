"""What a name given to --forget means, and when it is refused."""

import pytest

import kgwork
from tests.helpers import frameworks
from tests.helpers.frameworks import lightrag_sources
from tests.helpers.graphs import add, audit, edit, planned, remove


@pytest.mark.parametrize(
    ("story", "name", "path"), [("llamaindex", "file_name", "file_path"), ("langchain", "filename", "source")]
)
def test_a_bare_name_of_two_files_is_refused(embedded_graph, story, name, path):
    add(embedded_graph, *frameworks.STORIES[story]())
    for folder in "old", "new":
        edit(embedded_graph, f"{folder} chunk", **{name: "README.md", path: f"/{folder}/README.md"})
    with pytest.raises(kgwork.KgworkError, match=r"several files: /new/README\.md, /old/README\.md"):
        audit(embedded_graph, forget="README.md")
    assert audit(embedded_graph, forget="/old/README.md").summary["forget_removes"]["chunk"] == 1


def test_an_accent_matches_however_it_is_encoded_and_a_slip_gets_the_nearest_name(embedded_graph):
    add(embedded_graph, *frameworks.graph_builder())
    edit(embedded_graph, "old", fileName="Caf\u00e9.md")
    removes = audit(embedded_graph, forget="Cafe\u0301.md").summary["forget_removes"]
    assert removes == {"document": 1, "chunk": 1, "entity": 1, "fact": 1}
    with pytest.raises(kgwork.KgworkError, match=r"The nearest: 'new\.txt'"):
        audit(embedded_graph, forget="NEW.txt")


def test_a_half_deleted_document_answers_to_the_key_that_its_chunks_remember(embedded_graph):
    add(embedded_graph, *frameworks.lightrag())
    sources = lightrag_sources(full_docs={"doc-new": {"file_path": "new.txt"}})
    assert ("forget", "Byron") in planned(audit(embedded_graph, sources=sources, forget="doc-old"))


def test_without_chunks_a_forget_is_refused(embedded_graph):
    add(embedded_graph, *frameworks.graphrag())
    remove(embedded_graph, "old chunk", "new chunk")
    with pytest.raises(kgwork.KgworkError, match="no source at all"):
        audit(embedded_graph, forget="old.txt")
