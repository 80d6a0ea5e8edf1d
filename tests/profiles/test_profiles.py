"""Each built-in profile on both stores, how one is detected, and a user's own."""

from pathlib import Path

import pytest

from kgwork import KgworkError
from tests.helpers import frameworks
from tests.helpers.frameworks import ENTITIES, STORIES, lightrag_sources
from tests.helpers.graphs import (
    add,
    audit,
    content,
    edges,
    found,
    node,
    planned,
    properties,
    read,
    remove,
    repair,
    undo,
)


@pytest.fixture(params=STORIES)
def story(request, graph):
    """The profile's name, and the options that its audit needs."""
    add(graph, *STORIES[request.param]())
    return request.param.split()[0], {"sources": lightrag_sources()} if request.param == "lightrag" else {}


def told(graph):
    facts = [(a, b) for a, _, b in edges(graph) if a in ENTITIES and b in ENTITIES]
    return sorted(properties(graph).keys() & ENTITIES.keys()), facts


WITHOUT_OLD = ["Ada", "Carl", "Engine"], [("Ada", "Carl"), ("Carl", "Engine")]


def test_a_fresh_graph_is_detected_and_sound(graph, story):
    summary = audit(graph, **story[1]).summary
    assert (summary["profile"], summary["passed"], summary["health"]["share"]) == (story[0], True, 1)
    assert summary["profile_reason"].startswith("detected by")


def test_forget_removes_what_the_document_alone_states_and_undo_restores_it(graph, story):
    original = content(graph)
    run = repair(graph, forget="old.txt", **story[1])
    assert told(graph) == WITHOUT_OLD
    assert set(run.repairs()["kind"]) == {"forget"}
    assert "old.txt" not in str(content(graph))
    assert {"entity Ada", "entity Carl"} <= set(found(run, "forget_survivors"))
    assert planned(audit(graph, **story[1])) == []
    undo(run, graph)
    assert content(graph) == original


def test_after_a_document_and_its_chunk_are_deleted_the_leftovers_go(graph, story):
    remove(graph, "old", "old chunk")
    lightrag_sources(["new"])
    unlabelled = all(stored.labels != ("Thing", "__Entity__") for stored in read(graph)[0])
    expected = told(graph) if story[0] == "langchain" and unlabelled else WITHOUT_OLD  # then it only reports
    run = repair(graph, **story[1])
    assert told(graph) == expected
    assert found(run, "untraced_entities")[-1] == "Byron"
    assert planned(audit(graph, **story[1])) == []


def test_documents_to_forget_can_come_from_a_file(embedded_graph):
    add(embedded_graph, *frameworks.graph_builder())
    Path("retired.txt").write_bytes("old.txt \r\n\r\nnew.txt".encode("utf-8-sig"))
    repair(embedded_graph, forget_from="retired.txt")
    assert not content(embedded_graph)
    Path("retired.txt").write_text("\n")
    with pytest.raises(KgworkError, match="names no document"):
        audit(embedded_graph, forget_from="retired.txt")


def test_two_keyless_documents_with_one_name_are_told_apart_by_a_handle(embedded_graph):
    add(embedded_graph, *frameworks.neo4j_graphrag())
    add(embedded_graph, [node("Document", tag="again", path="texts/old.txt", createdAt="2026")])
    with pytest.raises(KgworkError, match=r"names 2 documents, with the keys #7, #9 \(2026\)"):
        audit(embedded_graph, forget="old.txt")
    assert planned(audit(embedded_graph, forget="#9")) == [("forget", "texts/old.txt")]


def test_a_graph_that_shows_two_frameworks_names_both(embedded_graph):
    add(embedded_graph, *frameworks.graphiti())
    add(embedded_graph, *frameworks.llamaindex())
    with pytest.raises(KgworkError, match=r"Several profiles.*--profile one of graphiti, llamaindex,"):
        audit(embedded_graph)


def test_a_profile_can_extend_a_built_in_one(embedded_graph):
    add(embedded_graph, *frameworks.neo4j_graphrag())
    remove(embedded_graph, "old")
    assert planned(audit(embedded_graph)) == []
    Path("strict.toml").write_text('extends = "neo4j-graphrag"\nevery_chunk_has_document = true')
    assert repair(embedded_graph, profile="strict.toml").summary["profile"] == "strict"
    assert told(embedded_graph) == WITHOUT_OLD


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("tenent = 'team'", "tenent"),
        ("rules = 'suport'", r"\$.rules"),
        ("[nodes.entity]\nlabels = 'Topic'", r"nodes.entity.*\$.labels"),
        ("[nodes.entitty]\nlabels = ['Topic']", "nodes.entitty"),
        ("[[references]]\non = 'fact'\nto = 'chunk'", r"`property`.*references\[0\]"),
        ("[[references]]\non = 'fact'\nto = 'chunk'\nproperty = 'p'\nshape = '('", "`shape`"),
        ("[[links]]\ntype = 'IN'\nto = 'claim'", "nodes.claim"),
    ],
)
def test_a_mistake_in_a_profile_is_reported_with_its_key(embedded_graph, text, key):
    Path("mine.toml").write_text(f'extends = "neo4j-graphrag"\n{text}')
    with pytest.raises(KgworkError, match=f"mine.toml has a mistake.*{key}"):
        audit(embedded_graph, profile="mine.toml")


def test_a_second_look_needs_the_text(embedded_graph):
    tables = (
        "[nodes.entity]\nlabels = ['E']\n[nodes.chunk]\nlabels = ['C']\n[[links]]\ntype = 'IN'\nto = 'chunk'"
    )
    Path("mine.toml").write_text(f"name = 'mine'\nrules = 'support'\nincomplete = ['entity']\n{tables}")
    with pytest.raises(KgworkError, match=r"mine\.toml has a mistake.*nodes\.chunk\.text"):
        audit(embedded_graph, profile="mine.toml")


@pytest.mark.parametrize(
    ("options", "message"), [({"tenant": "a"}, "no tenants"), ({"sources": "."}, "in the graph")]
)
def test_an_option_that_the_profile_has_no_use_for_is_refused(embedded_graph, options, message):
    add(embedded_graph, *frameworks.graph_builder())
    with pytest.raises(KgworkError, match=message):
        audit(embedded_graph, **options)


OWN = """rules = "support"
nodes.entity = { labels = ["Topic"], key = ["name"] }
nodes.chunk = { labels = ["Passage"], key = ["id"] }
links = [{ type = "MENTIONS", to = "chunk", from_source = true }]
references = [{ on = "fact", property = "passages", to = "chunk" }]
"""


@pytest.fixture
def topics(embedded_graph):
    nodes = [node("Passage", "p"), node("Topic", name="a"), node("Topic", name="b"), node("Topic", name="c")]
    add(
        embedded_graph, nodes, [*(("p", "MENTIONS", n) for n in "abc"), ("a", "IS", "b", {"passages": ["p"]})]
    )
    return embedded_graph


@pytest.mark.parametrize(
    ("right", "wrong", "key"),
    [
        ("MENTIONS", "MENTION", "links[0]"),
        ("passages", "passage", "references[0]"),
        ('"name"', '"Name"', "nodes.entity.key"),
    ],
)
def test_a_part_that_matches_nothing_is_named_and_confirms_no_deletion(topics, command, right, wrong, key):
    Path("own.toml").write_text(OWN)
    assert audit(topics, profile="own.toml").summary["passed"]
    Path("own.toml").write_text(OWN.replace(right, wrong))
    run = audit(topics, profile="own.toml")
    assert f"`{key}` matches nothing" in run.summary["warnings"][0]
    assert not run.summary["passed"]
    assert run.repairs()["unconfirmed"].all()
    _, said = command("approve", run.path, "--all", "--reviewer", "Ann")
    assert (f"Unconfirmed: {len(run.repairs())} of those approved." in said) == bool(len(run.repairs()))
    _, said = command("audit", "--graph", topics, "--profile", "own.toml", "--no-report")
    assert (f"Unconfirmed: {len(run.repairs())} of them." in said) == bool(len(run.repairs()))


def test_a_link_that_runs_the_other_way_is_refused(topics):
    Path("own.toml").write_text(OWN.replace(", from_source = true", ""))
    with pytest.raises(KgworkError, match=r"`links\[0\]`.*Set `from_source = true`"):
        audit(topics, profile="own.toml")
