"""Search in each framework's graph and in one that no profile fits."""

import pytest

import kgwork
from kgwork._graph.connect import open_store
from tests.helpers import frameworks
from tests.helpers.frameworks import STORIES, lightrag_sources
from tests.helpers.graphs import add, content, node
from tests.helpers.schemas import NAMES, filings


@pytest.mark.parametrize("story", STORIES)
def test_each_framework_gives_entities_and_facts_with_their_documents(graph, story):
    add(graph, *STORIES[story]())
    options, before = {"sources": lightrag_sources()} if story == "lightrag" else {}, content(graph)
    hits = kgwork.search("BYRON", graph, **options)
    has_text = story not in ("graphiti", "graphrag")
    assert hits["kind"].iloc[0] == "entity"
    assert sorted(hits["kind"]) == ["chunk"] * has_text + ["entity", "fact"]
    assert all(len(names) == 1 and names[0].endswith("old.txt") for names in hits["sources"])
    assert set(hits["sentence"]) == {frameworks.TEXTS["old"] * has_text}
    assert len(kgwork.search("carl", graph, **options)["sources"][0]) == (1 if story == "llamaindex" else 2)
    assert kgwork.search("byr", graph, **options).empty
    assert kgwork.search("byron engine", graph, **options).empty
    with open_store(graph) as store:
        assert (store.search_index().exists(), store.has_keys(), content(graph)) == (False, False, before)


def test_a_graph_that_no_profile_fits_is_searched_and_listed_by_its_draft(embedded_graph, caplog):
    add(embedded_graph, *filings()[:2])
    first = kgwork.search(NAMES[-1].lower(), embedded_graph).iloc[0]
    assert (first["name"], first["type"], first["source_name"]) == (NAMES[-1], "Firm", "Case D")
    assert NAMES[-1] in first["sentence"]
    assert "goes by a draft" in caplog.text
    assert kgwork.sources(embedded_graph)["chunks_created"].tolist() == [6] * 4


def test_a_search_says_when_it_has_no_chunks_to_read(embedded_graph, command):
    add(embedded_graph, *frameworks.lightrag())
    status, said = command("search", "Byron", "--graph", embedded_graph)
    assert (status, "1. Byron (entity)" in said, "give --sources" in said) == (0, True, True)


def test_a_tenant_gets_only_its_own_hits(embedded_graph):
    nodes = [frameworks.episode(group, group, content=f"Zoe is in {group}.") for group in "ab"]
    nodes += [
        node("Entity", tag=f"zoe {group}", uuid=f"z{group}", name="Zoe", group_id=group) for group in "ab"
    ]
    add(embedded_graph, nodes, [(group, "MENTIONS", f"zoe {group}") for group in "ab"])
    hits = kgwork.search("zoe", embedded_graph, tenant="b")
    assert hits[["kind", "sentence"]].to_numpy().tolist() == [
        ["entity", "Zoe is in b."],
        ["document", "Zoe is in b."],
    ]
