"""Microsoft GraphRAG indexes a project, kgwork repairs it in place, and GraphRAG queries and updates it."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

import kgwork
from interop import corpus
from interop.service import serving_model
from interop.writers import model
from tests.helpers.graphrag_folders import assert_in_step, everything, rows_in, texts_to_embed, vectors_in
from tests.helpers.graphs import apply, approved, audit, found, repair, skipped, undo

SECOND_SPELLING = corpus.Chunk(
    "The Old-Mill faces the Ferry Steps.", ["Old-Mill", "Ferry Steps"], [("Old-Mill", "FACES", "Ferry Steps")]
)
NAMES = {name.upper() for chunks in corpus.DOCUMENTS.values() for c in chunks for name in corpus.named_in(c)}


def completion(prompt):
    if "Description List:" in prompt:
        return " ".join(json.loads(re.search(r"Description List: (.*)", prompt)[1]))
    if "rating_explanation" in prompt:
        members = ", ".join(sorted(name for name in NAMES if name in prompt))
        findings = [{"summary": members, "explanation": members}]
        report = {"title": members, "summary": members, "findings": findings}
        return json.dumps(report | {"rating": 5, "rating_explanation": "None."})
    if '"points"' in prompt:
        return json.dumps({"points": [{"description": "A point.", "score": 50}]})
    if "<|COMPLETE|>" not in prompt:
        return "An answer."
    chunk = SECOND_SPELLING if SECOND_SPELLING.text in prompt else model.extract(prompt)
    rows = [
        ('"entity"', name, corpus.type_of(name), f"{name} is in {chunk.text[:20]}.")
        for name in chunk.entities
    ]
    rows += [('"relationship"', fact[0], fact[2], corpus.sentence(fact), "1") for fact in chunk.facts]
    return "##".join(f"({'<|>'.join(row)})" for row in rows) + "<|COMPLETE|>"


@pytest.fixture(scope="module")
def service():
    with serving_model(completion, model.embed) as server:
        yield server


@pytest.fixture(scope="module")
def graphrag(writer_of):
    call = writer_of("graphrag")
    return lambda action, folder="project", **arguments: call(action, Path(folder).resolve(), **arguments)


@pytest.fixture(scope="module")
def indexed(graphrag, service, tmp_path_factory):
    root = tmp_path_factory.mktemp("graphrag")
    (root / "input").mkdir()
    for name in corpus.DOCUMENTS:
        (root / "input" / name).write_text(corpus.text_of(name))
    (root / "input" / "steps.txt").write_text(SECOND_SPELLING.text)
    mock = {"model_provider": "openai", "api_key": "none", "api_base": service.url}
    settings = {
        "completion_models": {"default_completion_model": mock | {"model": "gpt-4"}},
        "embedding_models": {"default_embedding_model": mock | {"model": "text-embedding-3-small"}},
        "chunking": {"encoding_model": "cl100k_base"},
        "extract_graph": {"max_gleanings": 0},
        "cluster_graph": {"max_cluster_size": 3, "use_lcc": False},
        "vector_store": {"db_uri": "output/lancedb", "vector_size": model.DIMENSIONS},
        "local_search": {"top_k_entities": 99},
    }
    (root / "settings.yaml").write_text(json.dumps(settings))
    graphrag("index", root)
    return root


@pytest.fixture
def project(indexed, tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("NEO4J_", "KGWORK_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(indexed, "project")


def merge(project):
    run = audit(project, duplicates=True)
    repairs = run.repairs()
    merges = repairs[(repairs["kind"] == "merge") & repairs["subject"].str.contains("OLD-MILL")]
    kgwork.approve(run, repairs=merges["repair"].tolist(), reviewer="test")
    assert apply(run, project)["outcome"].tolist() == ["applied"]
    return run


def test_a_fresh_index_is_in_step(project):
    assert_in_step()
    run = audit(project)
    assert [found(run, check) for check in ("missing_embeddings", "stale_vectors", "dead_references")] == [
        []
    ] * 3


def test_its_searches_find_what_is_left_after_a_forget_and_all_after_the_undo(project, graphrag):
    before, whole = everything(), graphrag("retrieve")
    run = repair(project, forget=corpus.REMOVED)
    assert_in_step()
    left = graphrag("retrieve")
    assert {"NORTH LIGHT", "ROPE YARD"} <= {*whole["entities"]} - {*left["entities"]}
    assert {"OLD MILL", "TEAL RIVER", "SALT QUAY"} <= {*left["entities"]}
    assert {*whole["texts"]} - {*left["texts"]} == {corpus.text_of(corpus.REMOVED)}
    assert left["reports_without_vector"] == 0
    assert skipped(undo(run, project)) == {}
    assert everything() == before
    assert graphrag("retrieve") == whole


def test_a_new_index_after_a_forget_pays_only_for_the_extraction_of_what_was_forgotten(
    project, graphrag, service
):
    repair(project, forget=corpus.REMOVED)
    service.received.clear()
    graphrag("index")  # the input file is still there
    prompts = [str(request.json.get("messages")) for request in service.received]
    extracted = [prompt for prompt in prompts if "<|COMPLETE|>" in prompt]
    assert [corpus.DOCUMENTS[corpus.REMOVED][0].text in prompt for prompt in extracted] == [True]


def test_a_merged_entity_is_found_by_a_stand_in_and_then_gets_the_models_vector(project, graphrag, service):
    merge(project)
    assert_in_step()
    assert [name for name in graphrag("retrieve")["entities"] if "MILL" in name] == ["OLD MILL"]
    assert found(audit(project), "stand_in_vectors") == ["entity OLD MILL"]
    Path("kgwork.toml").write_text(f'[embedding_service]\nurl = "{service.url}"\nmodel = "mock"\n')
    repair(project)
    stored = {row["id"]: row["vector"] for row in vectors_in()["entity_description"]}
    for key, text in texts_to_embed(rows_in())["entity_description"]:
        ratios = [ours / theirs for ours, theirs in zip(stored[key], model.embed(text), strict=True)]
        assert ratios == pytest.approx([ratios[0]] * len(ratios), rel=1e-4)
    assert found(audit(project), "stand_in_vectors") == []


def test_it_updates_a_repaired_index_and_an_approval_outlasts_that(project, graphrag):
    merge(project)
    run = approved(project, forget="bridges.txt")
    Path(project, "input", "later.txt").write_text(f"Later: {corpus.DOCUMENTS['mills.txt'][0].text}")
    graphrag("index", update=True)
    updated = everything()
    assert skipped(apply(run, project)) == {}
    left = graphrag("retrieve")
    assert corpus.text_of("bridges.txt") not in left["texts"]
    assert any(text.startswith("Later") for text in left["texts"])
    assert skipped(undo(run, project)) == {}
    assert everything() == updated
