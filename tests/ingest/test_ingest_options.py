"""A corpus keeps its extractor and options until others are named."""

import json
import shutil
from pathlib import Path

import pytest

import kgwork
from tests.helpers.corpora import edit_source, ingest, labelled, names, outcomes, reasons, sources, write
from tests.helpers.extractions import facts
from tests.helpers.graphs import content
from tests.ingest.test_extractors import ADA, completion

MET = ("Ada Lovelace", "met", "Charles Babbage")


@pytest.fixture
def graph(embedded_graph, service, monkeypatch):
    """With a corpus that a model has read."""
    monkeypatch.setenv("OPENAI_BASE_URL", service.url)
    service.answer = lambda _: completion([(MET[0], "Person"), (MET[2], "Person")], [(*MET, ADA)])
    path = str(Path(embedded_graph).resolve())
    ingest(write({"a.txt": ADA}), path, extractor="llm", model="m")
    return path


def as_released(graph, *, with_runs=False):
    for source in sources(graph):
        edit_source(graph, source, corpus_options=None, document_options=None)
    if not with_runs:
        shutil.rmtree("reports")


@pytest.mark.slow
def test_every_kind_of_run_keeps_the_model(graph, service, command, monkeypatch):
    for flags in [], ["--reprocess"], ["--rescore"]:
        write({"a.txt": f"{ADA} {flags}"})
        status, said = command("ingest", "docs", "--graph", graph, *flags)
        assert (status, facts(graph)) == (0, [MET])
        assert "Options taken from the corpus: --extractor llm --model m\n" in said
    write({"b.txt": ADA})
    monkeypatch.chdir(write({"kgwork.toml": ""}, "elsewhere"))
    assert ingest("../docs/b.txt", graph)["remembered"] == {"extractor": "llm", "model": "m"}
    assert (facts(graph), {request.json["model"] for request in service.received}) == ([MET] * 2, {"m"})


def test_options_are_named_one_by_one_and_can_be_taken_back(graph, command, monkeypatch):
    write({"names.csv": "name\nLondon", "mine.toml": ""}, ".")
    ingest("docs", graph, names="names.csv", domain="mine.toml", model="n", match=False, timeout=5)
    files = {"domain": str(Path("mine.toml").resolve()), "names": str(Path("names.csv").resolve())}
    monkeypatch.chdir(write({"kgwork.toml": ""}, "elsewhere"))
    kept = files | {"match": False, "timeout": 5}
    assert ingest("../docs", graph)["remembered"] == {"extractor": "llm", "model": "n", **kept}
    done = ingest("../docs", graph, extractor="names", rescore=True)
    assert (done["remembered"], done["removed"]) == (kept, {"entities": 2, "facts": 1})
    none = ["--no-names", "--domain", "default", "--match", "--timeout", "120"]
    assert "whole corpus is read without --domain" in command("ingest", "../docs", "--graph", graph, *none)[1]
    assert ingest("../docs", graph)["remembered"] == {}


@pytest.mark.parametrize("is_changed", [False, True])
def test_an_option_that_cannot_be_honoured_changes_nothing(graph, monkeypatch, is_changed):
    Path("names.csv").write_text("name\nLondon")
    ingest("docs", graph, names="names.csv")
    write({"a.txt": "It rained."} if is_changed else {})
    before = content(graph), sorted(Path("reports").iterdir())
    monkeypatch.delenv("OPENAI_BASE_URL")
    with pytest.raises(kgwork.KgworkError, match=r"keeps --extractor llm .* Set OPENAI_BASE_URL"):
        ingest("docs", graph)
    Path("names.csv").unlink()
    with pytest.raises(kgwork.KgworkError, match=r"There is no file .*names\.csv.* --no-names"):
        ingest("docs", graph, extractor="names")
    assert (content(graph), sorted(Path("reports").iterdir())) == before


def test_a_corpus_whose_documents_were_all_set_aside_keeps_its_model(graph, service):
    answer, service.answer = service.answer, lambda _: (400, {}, b"")
    ingest(write({"a.txt": f"{ADA} It rained."}, "other"), graph, extractor="llm", model="m")
    service.answer = answer
    assert (outcomes(ingest("other", graph)), facts(graph)) == ({"a.txt": "new"}, [MET] * 2)


@pytest.mark.parametrize(("with_runs", "model"), [(True, "m"), (False, "m-2026")])
def test_a_corpus_with_no_record_goes_by_its_runs_or_its_facts(graph, service, with_runs, model):
    as_released(graph, with_runs=with_runs)
    ingest("docs", graph, reprocess=True)
    assert (facts(graph), service.received[-1].json["model"]) == ([MET], model)


def test_what_a_corpus_with_no_record_does_not_tell_must_be_named(graph):
    Path("names.csv").write_text("name\nLondon")
    write({"song.txt": "pallavi\nrAma nAmamE\nMeaning\nHis name.", "b.txt": ADA})
    ingest("docs/b.txt", graph, extractor="names", names="names.csv")
    ingest("docs/song.txt", graph, extractor="names", domain="carnatic")
    as_released(graph)
    with pytest.raises(kgwork.KgworkError, match="was read by llm, names"):
        ingest("docs", graph, reprocess=True)
    with pytest.raises(kgwork.KgworkError, match=r"--domain .* and --names"):
        ingest("docs", graph, extractor="names")
    assert MET in facts(graph)
    ingest("docs", graph, extractor="names", names=False, domain="carnatic")
    assert ingest("docs", graph)["remembered"] == {"domain": "carnatic"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stored", "cause"),
    [
        ({"names": "//127.0.0.1/share/names.csv"}, "may be on a server"),
        ({"domain": "\\\\127.0.0.1\\share\\mine.toml"}, "may be on a server"),
        ({"extractor": "mine.py"}, "cannot be read"),
        ({"timeout": -1}, "cannot be read"),
    ],
)
def test_stored_options_name_no_code_and_no_server(graph, stored, cause):
    edit_source(graph, "docs:a.txt", corpus_options=json.dumps(stored))
    with pytest.raises(kgwork.KgworkError, match=cause):
        ingest("docs", graph, reprocess=True)
    ingest("docs", graph, extractor="llm", model="m", names=False, domain="default")
    assert json.loads(labelled(graph, "Document")[0]["corpus_options"]) == {"extractor": "llm", "model": "m"}
    assert names(graph) == [MET[0], MET[2]]


def test_options_named_for_one_file_are_that_files_alone(graph, command):
    write({"b.txt": ADA, "c.txt": ADA})
    status, said = command("ingest", "docs/b.txt", "--graph", graph, "--extractor", "names", "--no-match")
    assert (status, "for this document alone" in said, "whole corpus" in said) == (0, True, False)
    status, said = command("ingest", "docs", "--graph", graph)
    assert (status, "were not applied" in said) == (0, False)
    assert "Options taken from the corpus: --extractor llm --model m\n" in said
    ingest("docs/b.txt", graph, reprocess=True)
    extractors = {document["id"]: document["extractor"] for document in labelled(graph, "Document")}
    assert extractors == {"docs:a.txt": "llm", "docs:b.txt": "names", "docs:c.txt": "llm"}


@pytest.mark.slow
@pytest.mark.parametrize("mode", [{}, {"reprocess": True}, {"rescore": True}])
@pytest.mark.parametrize("is_released", [False, True])
def test_a_files_own_options_give_way_only_to_named_ones(graph, service, mode, is_released):
    if is_released:
        as_released(graph, with_runs=True)
    ingest(f"{write({'b.txt': ADA})}/b.txt", graph, model="large")
    write({"b.txt": f"{ADA} It rained."})
    service.received.clear()
    shutil.rmtree("reports/answers")
    done = ingest("docs", graph, **mode)
    assert "It keeps --model large" in reasons(done)["b.txt"]
    assert [request.json["model"] for request in service.received] == ["m"] * len(mode)
    done = ingest("docs/b.txt", graph)
    assert (outcomes(done), reasons(done)) == ({"b.txt": "replaced"}, {})
    assert service.received[-1].json["model"] == "large"
    assert reasons(ingest("docs", graph, model="m", reprocess=True)) == {}
    assert ingest("docs/b.txt", graph)["remembered"] == {"extractor": "llm", "model": "m"}


@pytest.mark.slow
@pytest.mark.parametrize("flag", ["--reprocess", "--rescore", None])
@pytest.mark.parametrize("answered", [[], [("Nobody Here", "Person")]])
def test_a_model_that_finds_nothing_any_more_wipes_nothing(graph, service, command, flag, answered):
    answer, service.answer = service.answer, lambda _: completion(answered, [])
    shutil.rmtree("reports/answers")
    write({} if flag else {"a.txt": f"{ADA} It rained."})
    before = content(graph)
    status, said = command("ingest", "docs", "--graph", graph, *filter(None, [flag]))
    assert (status, "a.txt: No entity was found" in said, content(graph)) == (1, True, before)
    service.answer = answer
    assert (reasons(ingest("docs", graph, retry=True)), facts(graph)) == ({}, [MET])


def test_a_text_that_names_nobody_is_committed_with_no_entity(graph, service):
    service.answer = lambda _: completion([], [])
    done = ingest(write({"a.txt": "It is withdrawn.", "b.txt": "It rained."}), graph)
    assert (outcomes(done), names(graph)) == ({"a.txt": "replaced", "b.txt": "new"}, [])
    assert reasons(ingest("docs", graph, reprocess=True)) == {}
