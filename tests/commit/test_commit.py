"""What one extraction result becomes."""

import copy
import json
from pathlib import Path

import pytest

import kgwork
from devtools.biored import extraction_results
from kgwork._commit.input.properties import rebuilt
from tests.helpers.extractions import assert_clean, commit, counters, facts, letters, nodes, related, result
from tests.helpers.graphs import add, content, node, read, titled, undo

pytestmark = pytest.mark.keeps_indexes


@pytest.mark.keeps_indexes(False)
def test_it_makes_entities_facts_templates_and_citations(graph):
    made = commit(letters(), graph)
    entities, templates = nodes(graph), nodes(graph, "Template")
    by_type = {(a, name): values for a, name, _, values in related(graph)}
    assert made["nodes"] == [entities["Ada"]["id"], entities["Byron"]["id"]]
    assert sorted(made["templates"]) == sorted(template["id"] for template in templates.values())
    assert sorted(made["edges"]) == sorted(values["id"] for values in by_type.values() if "id" in values)
    assert facts(graph) == [
        ("Ada", "child_of", "Byron"),
        ("Ada", "wrote_about", "Byron"),
        ("Byron", "parent_of", "Ada"),
    ]
    assert {name: template["description"] for name, template in templates.items()} == {
        "Person": "A human being",
        "parent_of": "Has as a child",
        "wrote_about": "Wrote About",
        "child_of": "Child Of",
    }
    tracked = {"source_document_id": "docid-7", "source_document_name": "letters.pdf", "source_type": "pdf"}
    assert entities["Ada"].items() >= (tracked | {"template_id": templates["Person"]["id"]}).items()
    cited = {"chunk_id": "docid-7-c0", "confidence": 0.9, "extraction_method": "ai_extraction"}
    assert by_type["Ada", "SOURCE"].items() >= cited.items()
    assert by_type["Ada", "SOURCE"]["context_snippet"] == "Ada was Byron's child. She wrote."
    stated = {"context_snippet": "Ada was Byron's child.", "confidence": 0.8, "justification": "child"}
    assert by_type["Byron", "parent_of"].items() >= stated.items()
    inverse = {"inverse_of": "parent_of", "template_id": templates["child_of"]["id"]}
    assert by_type["Ada", "child_of"].items() >= (stated | inverse).items()
    assert nodes(graph, "Chapter")["docid-7-c0"]["status"] == "active"
    figures = {"nodes_created": 2, "edges_created": 3, "templates_created": 4, "total_content_length": 33}
    assert nodes(graph, "Document")["letters.pdf"].items() >= (figures | {"enabled": True}).items()
    assert_clean(graph)
    undo(made["run"], graph)
    assert content(graph) == {}


@pytest.mark.long_on_neo4j
def test_biored_commits_audits_clean_and_finds_a_gene(graph, shared_data, command):
    lines = map(json.dumps, extraction_results(shared_data / "biored" / "Dev.PubTator"))
    Path("biored.jsonl").write_text("\n".join(lines))
    status, said = command("commit", "biored.jsonl", "--graph", graph)
    assert (status, "100 sources committed. In all: 966 entities, 1,162 facts" in said) == (0, True)
    assert_clean(graph)
    status, said = command("search", "NIS", "--graph", graph)
    first, sentence, *_ = said.splitlines()
    assert first == " 1. sodium/iodide symporter (entity, GeneOrGeneProduct)"
    assert sentence.endswith("from abnormalities of the sodium/iodide symporter (NIS).")


def test_a_dry_run_tells_what_the_commit_then_does(graph):
    commit(letters(), graph)
    before, second = content(graph), result("docid-7", "Ada", "Mary", facts=[("Ada", "met", "Nobody")])
    preview = commit(second, graph, dry_run=True)
    assert (content(graph), len(list(Path("reports").iterdir()))) == (before, 1)
    assert preview == commit(second, graph) | {"run": None}
    assert preview["sources"][0]["removed"] == 2 + 3 + 4


def test_a_dry_run_creates_no_file():
    assert len(commit(letters(), "new.db", dry_run=True)["nodes"]) == 2
    assert list(Path().iterdir()) == []


def test_drop_orphan_entities_keeps_order_and_remaps():
    entities = [{"name": name, "id": f"e-{name}"} for name in "abcdef"]
    relationships = [
        {"source": 3, "target": 1, "type": "by position"},
        {"from": "B", "to": "e", "source": 4, "type": "by name"},
        {"source": "e-f", "target": 1, "type": "by id"},
        {"source": 2, "target": 9, "type": "dangling"},
        {"source": -1, "target": 0, "type": "negative"},
    ]
    given = copy.deepcopy((entities, relationships))
    assert kgwork.drop_orphan_entities(entities, relationships, enabled=False) == (*given, 0)
    assert kgwork.drop_orphan_entities(entities, relationships, enabled=True) == (
        [entities[place] for place in (1, 3, 4, 5)],
        [
            {"source": 1, "target": 0, "type": "by position"},
            {"from": "B", "to": "e", "source": 0, "type": "by name"},
            {"source": "e-f", "target": 0, "type": "by id"},
        ],
        2,
    )
    assert (entities, relationships) == given


@pytest.mark.parametrize(("drop", "left"), [(False, ["a", "b", "c"]), (True, ["a", "b"])])
def test_orphans_go_only_on_request_and_after_the_names_are_resolved(embedded_graph, drop, left):
    given = result("d", "c", "a", "b", "A", facts=[("a", "knows", "B"), ("c", "knows", "nobody")])
    made = commit(given, embedded_graph, drop_orphans=drop)
    assert (sorted(nodes(embedded_graph)), facts(embedded_graph)) == (left, [("a", "knows", "b")])
    source = kgwork.sources(embedded_graph).iloc[0]
    assert (source["orphan_entities_filtered"], source["relationships_unresolved"]) == (int(drop), 1)
    assert [n["item"] for n in made["notes"] if n["counter"].startswith("orphan")] == ["c"] * drop
    assert source["citations_created"] == len(left) + 2


def test_an_end_is_never_guessed(embedded_graph):
    entities = [
        {"name": "Paris", "type": "City", "aliases": ["Lutetia"]},
        {"name": "Paris", "type": "Person"},
    ]
    ways = [("Paris", "is_in", "France"), ("lutetia", "was_in", "FRANCE")]
    made = commit(result("d", *entities, "France", facts=ways), embedded_graph)
    assert (facts(embedded_graph), counters(made)["relationships_ambiguous"]) == (
        [("Paris", "was_in", "France")],
        1,
    )


def test_templates_are_matched_exactly_and_give_their_required_properties(embedded_graph):
    required = [{"name": name, "required": True} for name in ("title", "content", "year", "pages")]
    suggested = [{"name": "Research Paper", "properties": [*required, "venue"]}, {"name": "research paper"}]
    suggested += [{"name": name} for name in ("Unknown", " untitled", "N/A", "None", "")]
    entities = [
        {"name": "a", "type": "RESEARCH PAPER", "description": "On a", "properties": {"pages": 0}},
        {"name": "b", "type": "Research Papers", "description": "On b"},
        {"name": "c", "type": "unknown"},
    ]
    given = result("d", *entities, facts=[("a", "N/A", "b")], suggested_templates=suggested)
    made = commit(given | {"suggested_edge_templates": [{"name": "unused"}]}, embedded_graph)
    (template,), (a, b, c) = nodes(embedded_graph, "Template").values(), nodes(embedded_graph).values()
    assert a.items() >= {"template_id": template["id"], "title": "a", "content": "On a", "pages": 0}.items()
    assert (a["year"], "venue" in a, "definition" in a) == ("", False, False)
    assert [(entity["template_id"], entity["definition"]) for entity in (b, c)] == [
        ("system_template_item", "On b"),
        ("system_template_item", "c"),
    ]
    assert related(embedded_graph)[-1][3]["template_id"] == "system_template_link"
    assert counters(made) == {
        "templates_invalid": 6,
        "templates_repeated": 1,
        "edge_templates_unused": 1,
        "entities_without_template": 2,
        "required_properties_empty": 1,
    }
    other = commit(result("e", entities[0], suggested_templates=suggested), embedded_graph)
    assert other["templates"] != made["templates"]


def test_every_value_is_stored_and_none_takes_a_reserved_name(graph):
    given = {"tags": ["x", 1, None], "nicknames": "one", "fields": ["maths", 2.5], "born": {"year": 1815}}
    given |= {"huge": 2**63, "none": None, "id": "mine", "name": "a", "[note]": "doc://gone", "": 1}
    made = commit(
        result("d", {"name": "a", "properties": given})
        | {
            "relationships": [
                {"source": 0, "target": 0, "type": "SOURCE", "properties": {"id": 1, "w": [1, 2]}}
            ]
        },
        graph,
    )
    stored = {"tags": ["x", "1"], "nicknames": ["one"], "fields": "maths, 2.5", "born": '{"year":1815}'}
    stored |= {"huge": str(2**63), "extracted_id": "mine", "extracted_[note]": "doc://gone", "extracted_": 1}
    assert nodes(graph)["a"].items() >= stored.items()
    (fact,) = [values for _, name, _, values in related(graph) if name == "source"]
    assert (fact["extracted_id"], fact["w"], counters(made)["names_reserved"]) == (1, "1, 2", 5)
    assert_clean(graph)


def test_no_inverse_is_made_of_a_symmetric_or_a_stated_fact(embedded_graph):
    ways = [("a", "interacts_with", "b"), ("a", "parent_of", "b"), ("b", "child_of", "a"), ("a", "Owns", "b")]
    inverses = {"interacts_with": "interacts_with", "parent_of": "child_of", "child_of": "parent_of"}
    commit(
        result("d", "a", "b", facts=ways, inverse_relationships=inverses | {"owns": "owned_by"}),
        embedded_graph,
    )
    assert facts(embedded_graph) == sorted([*ways, ("b", "owned_by", "a")])


def test_a_repeat_is_a_further_citation_and_loses_nothing(embedded_graph):
    first, second = {"name": "Ada", "description": "one"}, {"name": "ADA ", "description": "two"}
    given = result("d", first, second | {"properties": {"born": 1815}}, facts=[("Ada", "is", "Ada")] * 2)
    given["relationships"][1] |= {"sent_ref": "S2", "properties": {"weight": 2}}
    commit(given, embedded_graph)
    (ada,), (link, fact) = nodes(embedded_graph).values(), (row[3] for row in related(embedded_graph))
    assert (ada["description"], ada["aliases"], ada["born"]) == ("one", ["ADA"], 1815)
    assert json.loads(link["further_citations"])[0]["values"] == {"description": "two"}
    assert json.loads(fact["further_citations"])[0].items() >= {"sent_ref": "S2", "weight": 2}.items()


@pytest.mark.parametrize(
    ("reference", "text"),
    [("S3", "c"), ("S2-S4", "b c d"), ("S2-4", "b c d"), ("S4, s1; S1", "a d")]
    + [(bad, None) for bad in ("S0", "S5", "S1,S5", "S3-S2", "3", "S1,", "S1 S2", "S" + "9" * 5000)],
)
def test_sentences_are_rebuilt_whole_or_not_at_all(reference, text):
    assert rebuilt(reference, list("abcd")) == text


def test_a_citation_that_leads_nowhere_is_counted(embedded_graph):
    made = commit(
        result("d", {"name": "a", "chunk_index": -1}, {"name": "b", "sent_ref": "S9"}), embedded_graph
    )
    assert (counters(made)["chunk_indexes_invalid"], counters(made)["sentences_missing"]) == (1, 2)
    assert not any("context_snippet" in row[3] for row in related(embedded_graph))


def test_any_name_reads_back_as_live_and_stays_text(graph):
    sources = [
        "a",
        "a b",
        "a,b",
        "a-c0",
        " a ",
        "a?p=1",
        "kg://x",
        "O'Brien",
        "C:\\users\\u0060`",
        "名前",
        '"',
        7,
    ]
    hostile = "x`]->() DETACH DELETE x //\\u0060 doc://gone"
    given = {"name": hostile, "description": "kg://gone", "type": hostile, "properties": {hostile: 1}}
    commit([result(source, given, facts=[(hostile, hostile, hostile)]) for source in sources], graph)
    assert facts(graph) == [(hostile,) * 3] * len(sources)
    assert_clean(graph)


def test_another_writers_chunk_is_promoted_or_left_alone(graph):
    add(
        graph,
        [
            node("Document", "d", name="mine.txt"),
            node("Chapter", "d-c0", text="a is in d.", status="indexed"),
        ],
    )
    before = content(graph)
    with pytest.raises(kgwork.KgworkError, match=r"`chunks\[0\]`: another writer's chunk"):
        commit(result("d", "b"), graph)
    assert content(graph) == before
    commit(result("d", "a"), graph)
    assert (nodes(graph, "Chapter")["d-c0"]["status"], list(nodes(graph, "Document"))) == (
        "active",
        ["mine.txt"],
    )


def test_a_frameworks_graph_is_refused(graph):
    undo(commit(letters(), graph)["run"], graph)  # which leaves the indexes
    add(graph, [node("__Document__", "d"), node("Document", "e"), titled("a")])
    with pytest.raises(kgwork.KgworkError, match="no way to disable"):
        kgwork.disable_source("e", graph)
    with pytest.raises(kgwork.KgworkError, match="a graph of graphrag"):
        commit(letters(), graph)


def test_only_what_the_extractor_took_for_one_entity_is_joined(embedded_graph, caplog):
    entities = [{"name": "John", "id": 101}, {"name": "John", "id": 102}]
    entities += [{"name": name, "external_id": "N/A"} for name in "ab"]
    given = result("d", *entities, relationships=[{"source": 101, "target": "102", "type": "Father Of"}])
    made = commit(
        [result("d", "x"), given | {"inverse_relationships": {"father_of": "son_of"}}], embedded_graph
    )
    assert (len(made["nodes"]), counters(made)["external_ids_invalid"]) == (4, 2)
    assert [
        (relationship.type, relationship.start != relationship.end)
        for relationship in read(embedded_graph)[1][-2:]
    ] == [
        ("Father Of", True),
        ("son_of", True),
    ]
    assert "Result 2 has the source id of Result 1" in caplog.text
