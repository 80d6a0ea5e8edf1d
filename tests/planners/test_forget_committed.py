"""A forget on what `commit` and `ingest` write."""

import json
from pathlib import Path

import pytest

import kgwork
from tests.helpers.corpora import ingest, labelled, outcomes, reasons, write
from tests.helpers.extractions import assert_clean, commit, facts, hits, nodes, related
from tests.helpers.graphs import (
    add,
    apply,
    attribute,
    audit,
    content,
    document,
    entity,
    node,
    repair,
    skipped,
    undo,
)
from tests.helpers.merges import decide, merge_all


def left_in(graph, *words):
    stored = b"".join(path.read_bytes() for path in Path(graph).parent.glob(f"{Path(graph).name}*")).lower()
    return [word for word in words if word.lower().encode() in stored]


def complaint(**marta):
    sentence = "Marta Zsigmond, known as Marti, is a patient."
    person = {"name": "Marta Zsigmond", "type": "Patient", "aliases": ["Marti"], "external_id": "PASS-90210"}
    return {
        "source": {"id": "complaint"},
        "chunks": [{"sentences": [sentence]}],
        "entities": [person | marta],
    }


@pytest.mark.keeps_indexes
@pytest.mark.parametrize("spellings", [{}, {"name": "Marti", "aliases": ["Marta Zsigmond"]}])
def test_what_an_ingest_copied_from_the_forgotten_source_goes(embedded_graph, spellings):
    graph = embedded_graph
    commit(complaint(**spellings), graph)
    ingest(write({"memo.txt": "We thank Marti for the Harbour Plan."}), graph)
    assert len(labelled(graph, "Entity")) == 2
    original, run = content(graph), repair(graph, forget="complaint")
    assert left_in(graph, "Zsigmond", "Patient", "90210") == []
    assert (facts(graph), hits(graph, "Marti")) == ([("Marti", "co_occurs_with", "Harbour Plan")], ["Marti"])
    assert_clean(graph)
    assert (skipped(undo(run, graph)), content(graph)) == ({}, original)


def test_a_name_stays_that_a_list_or_another_source_gives(embedded_graph):
    graph = embedded_graph
    Path("names.csv").write_text("name,aliases\nAda Lovelace,Ada\n")
    write({"a.txt": "We saw Ada Lovelace.", "b.txt": "We thank Ada."})
    commit([complaint(), complaint() | {"source": {"id": "register"}}], graph)
    ingest("docs", graph, names="names.csv")
    ingest(write({"c.txt": "We thank Marti."}, "other"), graph)
    repair(graph, forget=["a.txt", "complaint"])
    assert {name: values.get("external_id") for name, values in nodes(graph).items()} == {
        "Ada Lovelace": "Ada Lovelace",
        "Marta Zsigmond": "PASS-90210",
    }


@pytest.mark.parametrize("swap", [False, True])
def test_a_merge_keeps_no_name_or_value_of_the_forgotten_document(embedded_graph, swap):
    graph = embedded_graph
    texts = {"d1": "Marta Zsigmond of Szeged earns 84,000.", "d2": "M. Zsigmond lives in Lund."}
    add(
        graph,
        [
            *map(document, texts),
            *(node("Chapter", f"{key}-c0", text=text) for key, text in texts.items()),
            entity("marta-zsigmond", "doc://d1", name="Marta Zsigmond", city="Szeged", pay=84000, desk="B"),
            entity("e2", "doc://d2", name="M. Zsigmond", city="Lund"),
            entity("e3", ("near kg://marta-zsigmond", "doc://d2"), name="Lund"),
        ],
        [("marta-zsigmond", "SOURCE", "d1"), ("e2", "SOURCE", "d2"), ("e3", "SOURCE", "d2")],
    )
    decide(("Marta Zsigmond", "d1"), ("M. Zsigmond", "d2"))
    merge_all(graph, swap=swap)
    original, run = content(graph), repair(graph, forget="d1")
    assert left_in(graph, "Marta", "Szeged", "84000") == []
    kept = nodes(graph)["M. Zsigmond"]
    assert (kept["city"], kept["desk"], f"kg://{kept['id']}" in nodes(graph)["Lund"]["[a]"]) == (
        "Lund",
        "B",
        True,
    )
    assert (skipped(undo(run, graph)), content(graph)) == ({}, original)


def minutes(source="minutes"):
    sentences = ["Marta Zsigmond sued Acme over asbestos.", "She wept.", "Acme hired Bo Lind."]
    acme = {
        "name": "Acme",
        "description": "A firm with an asbestos problem",
        "properties": {"risk": "asbestos"},
    }
    return {
        "source": {"id": source},
        "chunks": [{"sentences": sentences, "embedding": [1.0, 0.0]}],
        "entities": [
            {"name": "Marta Zsigmond", "sent_ref": "S1"},
            acme | {"sent_ref": "S1-S2"},
            {"name": "Acme", "sent_ref": "S3"},
            {"name": "Bo Lind", "sent_ref": "S3"},
        ],
        "relationships": [
            {"from": "Marta Zsigmond", "type": "sued", "to": "Acme", "sent_ref": "S1"},
            {
                "from": "Acme",
                "type": "hired",
                "to": "Bo Lind",
                "sent_ref": "S1-S3",
                "justification": "After the suit",
            },
        ],
    }


@pytest.mark.keeps_indexes
@pytest.mark.parametrize("source", ["minutes", "marta-zsigmond"])
def test_an_erased_entity_leaves_no_quote_record_or_id(embedded_graph, source, caplog):
    graph = embedded_graph
    commit(minutes(source), graph)
    marta = nodes(graph)["Marta Zsigmond"]["id"]
    notes = attribute(
        (f"mediates for kg://{marta}", f"doc://{source}"), ("Founded in 1990", f"doc://{source}")
    )
    add(graph, [node("Entity", "e9", name="Bo Lind AB", **{"[a]": notes})], [("e9", "SOURCE", source)])
    original, run = content(graph), audit(graph, forget_entity="Marta Zsigmond")
    kgwork.approve(run, repairs=run.repairs().query("kind in ('forget', 'cut')")["repair"], reviewer="test")
    assert skipped(apply(run, graph)) == {}
    assert left_in(graph, "Zsigmond", "asbestos", "sued", "wept", "the suit", "mediates") == []
    (chunk,), (hired,) = labelled(graph, "Chapter"), [row[3] for row in related(graph) if row[1] == "hired"]
    assert (chunk["sentences"], hired["context_snippet"]) == (
        ["", "", "Acme hired Bo Lind."],
        "Acme hired Bo Lind.",
    )
    assert (chunk["embedding"] != [1.0, 0.0], hits(graph, "Acme")) == (True, ["Acme"])
    assert [entry["value"] for entry in json.loads(nodes(graph)["Bo Lind AB"]["[a]"])] == ["Founded in 1990"]
    assert_clean(graph)

    erased = content(graph)
    assert commit(minutes(source), graph)["sources"][0]["outcome"] == "unchanged"
    assert (content(graph), "would bring that back" in caplog.text) == (erased, True)
    assert (skipped(undo(run, graph)), content(graph)) == ({}, original)


def test_an_ingest_does_not_bring_an_erased_entity_back_unannounced(embedded_graph):
    graph = embedded_graph
    text = "We saw Marta Zsigmond in Szeged. We saw Bo Lind in Lund."
    ingest(write({"a.txt": text, "Marta Zsigmond.txt": text + " It rained."}), graph)
    repair(graph, forget_entity=[own["id"] for own in labelled(graph, "Entity") if "Marta" in own["name"]])
    assert "would bring that back" in reasons(ingest("docs", graph))["Marta Zsigmond.txt"]
    assert outcomes(ingest("docs", graph, rescore=True)).keys() <= {"a.txt"}
    assert "would bring that back" in reasons(ingest("docs", graph, reprocess=True))["a.txt"]
    assert (left_in(graph, "Zsigmond", "Szeged"), sorted(nodes(graph))) == ([], ["Bo Lind", "Lund"])

    result = ingest(write({"a.txt": "We saw Bo Lind in Paris."}), graph)
    (changed,) = [found for found in result["documents"] if found["id"] == "a.txt"]
    assert (changed["outcome"], changed["kept"], "forget it again" in changed["notes"][0]) == (
        "replaced",
        [],
        True,
    )
