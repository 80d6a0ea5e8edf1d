"""A forget rebuilds what a model wrote, from the surviving sources alone."""

import json
from pathlib import Path

import numpy as np
import pytest

from kgwork._planners.forget.rebuilding.wording import chosen
from tests.helpers import corpora
from tests.helpers import graphrag_folders as graphrag
from tests.helpers import lightrag_index as lightrag
from tests.helpers.frameworks import episode, person, relates
from tests.helpers.graphs import (
    add,
    audit,
    chunk,
    edit,
    empty,
    found,
    node,
    properties,
    read,
    repair,
    settings,
    skipped,
    titled,
    undo,
)

SECRET = "Nia Holt", "sabotaged", "Amber Weir"
DOCUMENTS = {
    "secret.txt": [SECRET, ("Nia Holt", "bribed", "Otto Crane")],
    "weir.txt": [("Nia Holt", "tends", "Amber Weir"), ("Amber Weir", "feeds", "Slate Canal")],
}
FACT = "Amber Weir", "Nia Holt"


def summarised():
    """No part of the old text can be told to be one document's."""
    index = lightrag.new_index(DOCUMENTS)
    index["nodes"]["Nia Holt"] |= {
        "description": "The keeper who wrecked the weir.",
        "entity_type": "saboteur",
    }
    index["edges"][FACT] |= {"description": "She keeps and wrecked it.", "weight": 3.0}
    return index


def cache(folder, **lines):
    rows = {
        f"default:extract:{name}": {
            "cache_type": "extract",
            "original_prompt": folder.load()["full_docs"][lightrag.document_id(f"{name}.txt")]["content"],
            "chunk_id": f"{lightrag.document_id(f'{name}.txt')}-chunk-000",
            "return": "\n".join(line.replace("|", "<|#|>") for line in own) + "\n<|COMPLETE|>",
        }
        for name, own in lines.items()
    }
    Path(folder.folder, "kv_store_llm_response_cache.json").write_text(json.dumps(rows, indent=2))


def test_a_summary_is_rebuilt_from_the_surviving_sentences_and_undone_exactly():
    folder = lightrag.Folder().save(summarised())
    before, old = folder.exactly(), folder.load()
    run = folder.repair(forget="secret.txt")

    lightrag.assert_in_step(index := folder.load())
    assert index["nodes"]["Nia Holt"]["description"] == "Nia Holt tends Amber Weir."
    fact = index["edges"][FACT]
    assert (fact["description"], fact["keywords"], fact["weight"]) == (
        "Nia Holt tends Amber Weir.",
        "tends",
        1.5,
    )
    assert index["nodes"]["Slate Canal"] == old["nodes"]["Slate Canal"]
    assert run.summary["forget_rewrites"] == {"description": 3}
    folder.undo(run)
    assert folder.exactly() == before


@pytest.mark.parametrize("batch_size", [1, 1000])
def test_a_stand_in_owes_nothing_to_the_vectors_that_the_forget_replaces(batch_size):
    settings(f"batch_size = {batch_size}")

    def stand_ins(index):
        folder = lightrag.Folder(f"folder-{len(list(Path().iterdir()))}").save(index)
        folder.repair(forget="secret.txt")
        assert len(found(folder.audit(), "stand_in_vectors")) == 3
        return {store: folder.load()[store] for store in lightrag.VECTOR_STORES}

    other = summarised()
    for store, names in ("vdb_entities", FACT[:1]), ("vdb_entities", FACT[1:]), ("vdb_relationships", FACT):
        other[store][lightrag.vector_key(*names)]["vector"] = lightrag.embedding("something else")
    assert stand_ins(summarised()) == stand_ins(other)


def test_cached_extractions_come_before_sentences_and_give_the_type_and_the_weight():
    folder = lightrag.Folder().save(summarised())
    cache(
        folder, weir=["entity|Nia Holt|person|A keeper.", "relation|Nia Holt|Amber Weir|upkeep|She keeps it."]
    )
    folder.repair(forget="secret.txt")
    index = folder.load()
    assert (index["nodes"]["Nia Holt"]["description"], index["nodes"]["Nia Holt"]["entity_type"]) == (
        "A keeper.",
        "person",
    )
    assert [index["edges"][FACT][name] for name in ("description", "keywords", "weight")] == [
        "She keeps it.",
        "upkeep",
        1,
    ]


def test_a_part_that_a_person_wrote_stays_where_no_summary_has_mixed_the_parts():
    index = lightrag.new_index(DOCUMENTS)
    index["nodes"]["Nia Holt"]["description"] = "Born at sea.<SEP>A wrecker.<SEP>A keeper."
    folder = lightrag.Folder().save(index)
    cache(folder, secret=["entity|Nia Holt|thing|A wrecker."])
    folder.repair(forget="secret.txt")
    assert folder.load()["nodes"]["Nia Holt"]["description"] == "Born at sea.<SEP>A keeper."


def test_a_model_sees_only_what_survives_and_its_text_gets_a_true_vector(service):
    def answer(request):
        if request.path.endswith("/embeddings"):
            body = {"data": [{"embedding": lightrag.embedding(text)} for text in request.json["input"]]}
        else:
            said = {
                "description": f"In short: {request.json['messages'][-1]['content']}",
                "keywords": ["care"],
            }
            body = {"choices": [{"finish_reason": "stop", "message": {"content": json.dumps(said)}}]}
        return 200, {"Content-Type": "application/json"}, body

    service.answer = answer
    settings(
        "".join(f'[{kind}_service]\nurl = "{service.url}"\nmodel = "m"\n' for kind in ("chat", "embedding"))
    )
    folder = lightrag.Folder().save(summarised())
    folder.audit()
    assert service.received == []
    folder.repair(forget="secret.txt")

    sent = json.dumps([request.json for request in service.received])
    assert not [word for word in ("sabot", "wreck", "bribed", "Otto") if word in sent]
    index = folder.load()
    assert index["nodes"]["Nia Holt"]["description"] == "In short: Nia Holt Nia Holt tends Amber Weir."
    assert index["edges"][FACT]["keywords"] == "care"
    for row in (*index["vdb_entities"].values(), *index["vdb_relationships"].values()):
        assert np.allclose(row["vector"], lightrag.embedding(row["content"]), atol=1e-5)


def test_a_report_is_rebuilt_in_every_form_and_an_untouched_one_stays():
    rows = graphrag.sound_rows()
    for report in rows["community_reports"]:
        findings = [{"summary": "Orla", "explanation": "Orla grinds.", "sources": "1"}]
        report |= dict.fromkeys(["title", "summary", "rating_explanation"], "On Orla") | {
            "findings": findings
        }
        report["full_content_json"] = json.dumps({"title": "On Orla", "rating": 4.5})
    for report in rows["community_reports"][1::2]:
        report |= json.loads(json.dumps(report).replace("Orla", "Ida"))
    project = graphrag.write_project(rows)
    before = graphrag.everything()
    run = repair(project, forget="mill.txt")

    graphrag.assert_in_step()
    reports = {row["community"]: row for row in graphrag.rows_in()["community_reports"]}
    assert [reports.pop(1), reports.pop(3)] == rows["community_reports"][1::2]
    assert "orla" not in str(reports).lower()
    assert reports[0]["title"] == "CRUMB BAKERY, HARROW MILL, PIET LOM"
    assert "Crumb Bakery buys flour from Harrow Mill." in reports[2]["findings"][0]["explanation"]
    assert reports[2]["findings"][0]["explanation"] in reports[2]["full_content"]
    assert json.loads(reports[2]["full_content_json"])["rating"] == 4.5
    assert audit(project).summary["passed"]
    assert skipped(undo(run, project)) == {}
    assert graphrag.everything() == before


def test_a_community_on_neo4j_holds_its_own_report_and_loses_its_findings(embedded_graph):
    nodes = [node("__Document__", name) for name in "ab"]
    nodes += [chunk("one", "a", text="Ada is ill."), chunk("two", "b", text="Ada sings.")]
    nodes += [titled("ADA", "one", "two", description="An ailing singer.")]
    nodes += [
        node("__Community__", "k", summary="Illness."),
        node("Finding", tag="f", explanation="Illness."),
    ]
    add(embedded_graph, nodes, [("ADA", "IN_COMMUNITY", "k"), ("k", "HAS_FINDING", "f")])
    repair(embedded_graph, forget="a")
    left = properties(embedded_graph)
    assert left["k"]["summary"] == "This community is about ADA. Ada sings."
    assert "f" not in left


def test_each_of_several_facts_gets_its_own_sentence_and_a_true_one_is_left(embedded_graph):
    stays = "Ada hired Bob in May. Ada married Bob."
    nodes = [
        episode("P1", content="Ada secretly hired Bob."),
        episode("P2", content=stays),
        *map(person, ["Ada", "Bob"]),
    ]
    facts = {"hired": "Ada has secretly hired Bob", "married": "Ada married Bob"}
    links = [(p, "MENTIONS", name) for p in ("P1", "P2") for name in ("Ada", "Bob")]
    add(
        embedded_graph,
        nodes,
        [*links, *(relates("Ada", "Bob", "P1", "P2", uuid=k, fact=v) for k, v in facts.items())],
    )
    repair(embedded_graph, forget="P1")
    assert sorted(
        edge.properties["fact"] for edge in read(embedded_graph)[1] if edge.type == "RELATES_TO"
    ) == [
        "Ada hired Bob in May.",
        "Ada married Bob",
    ]


@pytest.mark.parametrize(
    ("parts", "room", "expected"),
    [
        (["b c", "a\x0c b", "b c"], 99, ["b c", "a b"]),
        (["one two", "one two one", "three four"], 18, ["one two", "three four"]),
        (["far too long"], 0, ["far too long"]),
    ],
)
def test_parts_are_chosen_for_what_they_add(parts, room, expected):
    assert chosen(parts, room) == expected


def test_an_earlier_stand_in_is_made_again_without_what_a_later_forget_removes():
    def vectors(word):
        index = lightrag.new_index(DOCUMENTS | {"mill.txt": [("Amber Weir", "drives", "Old Mill")]})
        index["vdb_relationships"][lightrag.vector_key("Amber Weir", "Old Mill")]["vector"] = (
            lightrag.embedding(word)
        )
        folder = lightrag.Folder(word).save(index)
        folder.repair(forget="secret.txt")
        before, run = folder.exactly(), folder.repair(forget="mill.txt")
        left = {store: folder.load()[store] for store in lightrag.VECTOR_STORES}
        folder.undo(run)
        assert folder.exactly() == before
        return left

    assert vectors("one") == vectors("other")


@pytest.mark.parametrize(
    ("written", "left"), [("Our best customer.", None), ("A bankrupt firm.", "Acme sells anvils.")]
)
def test_a_text_that_no_commit_gave_stays_unless_it_draws_on_the_forgotten_one(embedded_graph, written, left):
    for name, text in ("a", "Acme is bankrupt."), ("b", "Acme sells anvils."):
        Path("docs").mkdir(exist_ok=True)
        Path("docs", f"{name}.txt").write_text(text)
    Path("names.csv").write_text("name\nAcme\n")
    corpora.ingest("docs", embedded_graph, names="names.csv")
    (key,) = (name for name, values in properties(embedded_graph).items() if values.get("name") == "Acme")
    edit(embedded_graph, key, description=written)
    repair(embedded_graph, forget="a.txt")
    assert properties(embedded_graph)[key]["description"] == (left or written)


def test_a_protected_community_keeps_its_findings(embedded_graph):
    nodes = [node("__Document__", name, title=name) for name in "ab"]
    nodes += [chunk(f"{name} chunk", name, text="Otto rows.") for name in "ab"]
    nodes += [
        titled("Otto", "a chunk", "b chunk"),
        node("__Community__", "c", summary="Old."),
        node("Finding", "f"),
    ]
    add(embedded_graph, nodes, [("Otto", "IN_COMMUNITY", "c"), ("c", "HAS_FINDING", "f")])
    settings('[[protect]]\nproperties = { id = "c" }')
    assert found(repair(embedded_graph, forget="a"), "forget_leftovers") == ["community c"]
    assert "f" in properties(embedded_graph)


def test_a_cache_is_cleaned_in_the_tenant_of_the_audit_and_not_in_the_first_of_the_graph(embedded_graph):
    place = lightrag.Apart(embedded_graph).save(lightrag.new_index(DOCUMENTS))
    cache(place, secret=["entity|Nia Holt|thing|A wrecker."])
    nodes, relationships = read(embedded_graph)
    empty(embedded_graph)
    names = {stored.id: stored.properties["entity_id"] for stored in nodes}
    add(embedded_graph, [node("other", tag="theirs", entity_id="Elm", source_id="chunk-1")])
    add(
        embedded_graph,
        [node("base", tag=names[stored.id], **stored.properties) for stored in nodes],
        [(names[edge.start], edge.type, names[edge.end], edge.properties) for edge in relationships],
    )
    place.repair(forget="secret.txt", tenant="base")
    assert "wrecker" not in Path(place.folder, "kv_store_llm_response_cache.json").read_text()
