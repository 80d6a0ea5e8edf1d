"""The extractor llm against a mock: the user's terms, the services' ways, and what is paid for."""

import csv
import json
import re
import shutil
import threading
import time
from pathlib import Path

import pytest

import kgwork
from kgwork._ingest.extractors.kept_answers import KeptAnswers, mark_for_workers
from kgwork._ingest.extractors.known_names import Lexicon
from kgwork._ingest.extractors.llm_answer import AnswerReader
from kgwork._ingest.extractors.llm_question import ModelAnswer
from kgwork._ingest.extractors.terms import Terms
from kgwork._ingest.job import Thing
from kgwork._models import client
from kgwork._models.answers import Answer
from kgwork._runs.settings import read_settings
from tests.helpers.corpora import ingest, names, outcomes, reasons, started, wait_until, write
from tests.helpers.extractions import facts
from tests.helpers.graphs import apply, approved, content, undo
from tests.test_docs import page

ADA, ALAN, GRACE = (
    "Ada Lovelace met Charles Babbage.",
    "Alan Turing met Joan Clarke.",
    "Grace Hopper met Howard Aiken.",
)
TERMS = """[llm_extractor]
entity_types = ["Person", "Place"]
instructions = "Ships are no people."
[llm_extractor.relationship_types]
MET = { from = "person", to = ["Person"] }
lives_in = { to = "Place" }
"""


def fact(source, kind, target, quote, confidence=0.8):
    return {"source": source, "type": kind, "target": target, "quote": quote, "confidence": confidence}


def reply(entities, found, wrap="{}"):
    answer = {"entities": [{"name": name, "type": kind} for name, kind in entities], "facts": found}
    return {"choices": [{"message": {"content": wrap.format(json.dumps(answer))}}]}


def text_of(request):
    return request.json["messages"][1]["content"]


def who_met(request, wrap="{}"):
    pairs = list(re.finditer(r"(\w+ \w+) met (\w+ \w+)", text_of(request)))
    people = [(name, "Person") for pair in pairs for name in pair.groups()]
    return reply(people, [fact(pair[1], "met", pair[2], pair[0]) for pair in pairs], wrap)


def chunks(*texts):
    return "".join(f"# Part\n\n{text}\n\n" for text in texts)


@pytest.fixture
def graph(embedded_graph, service, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{service.url}/openai/v1")
    service.answer, service.pauses = who_met, []
    monkeypatch.setattr(client, "pause", service.pauses.append)
    return embedded_graph


@pytest.fixture
def paid(graph, service):
    """Ingests, and gives the chunks that it asked about."""

    def run(**options):
        service.received.clear()
        run.done = ingest("docs", graph, extractor="llm", model="m", **options)
        return sorted(map(text_of, service.received))

    return run


def cached():
    return " ".join(file.read_text() for file in Path("reports/answers").rglob("*") if file.is_file())


def test_no_chunk_is_paid_for_twice(paid, graph, service):
    service.answer = lambda request: time.sleep(0.1) or who_met(request)
    write({"a.md": chunks(ADA, ALAN, ADA), "b.md": chunks(ADA)})
    assert (paid(concurrency=2), len(facts(graph))) == ([ADA, ALAN], 3)
    write({"a.md": chunks(GRACE, ADA, ALAN)})
    Path("docs/b.md").rename("docs/c.md")
    assert (paid(), outcomes(paid.done)["a.md"]) == ([GRACE], "replaced")
    undo(paid.done["run"], graph)
    assert (len(facts(graph)), paid(), len(facts(graph))) == (3, [], 4)
    assert paid(reprocess=True) == []
    write({"kgwork.toml": "[llm_extractor]\nmin_confidence = 0.9"}, ".")
    assert (paid(rescore=True), facts(graph)) == ([], [])
    assert "its confidence of 0.8 is below `min_confidence`, 0.9" in paid.done["documents"][0]["notes"][0]


@pytest.mark.slow
def test_a_kill_costs_only_the_call_that_it_cuts_off(paid, graph, service):
    reached = threading.Event()
    service.answer = lambda request: (
        (reached.set() or time.sleep(1)) if ALAN in text_of(request) else who_met(request)
    )
    write({"a.md": chunks(ADA, ALAN)})
    with started("ingest", "docs", "--graph", graph, "--extractor", "llm", "--model", "m") as process:
        wait_until(reached.is_set, process)
    service.answer = who_met
    assert (paid(), len(facts(graph))) == ([ALAN], 2)


def test_a_failed_or_empty_answer_does_not_stay(paid, graph, service):
    answers = {ALAN: reply([], []), GRACE: reply([], [], "No.")}
    service.answer = lambda request: answers.get(text_of(request)) or who_met(request)
    write({"a.md": chunks(ADA, ALAN, GRACE), "b.md": chunks(ALAN)})
    assert (paid(), "not the JSON" in reasons(paid.done)["a.md"]) == ([ADA, ALAN, GRACE], True)
    del answers[GRACE]
    assert paid() == [ALAN, GRACE]  # all that b.md got was empty
    answers.clear()
    assert (paid(reprocess=True), len(facts(graph))) == ([ALAN], 4)


@pytest.mark.slow
@pytest.mark.parametrize("forget", [{"forget": "a.md"}, {"forget_entity": ["Grace Hopper", "Ada Lovelace"]}])
def test_a_purged_forget_leaves_only_the_answers_about_what_stays(paid, graph, service, forget):
    other = "Mary Somerville met John Herschel."
    adds_a_name = reply([("Mary Somerville", "Person"), ("Grace Hopper", "Person")], [])
    service.answer = lambda request: adds_a_name if other in text_of(request) else who_met(request)
    write({"a.md": chunks(ADA, "Ada Lovelace met Michael Faraday.", ALAN), "b.md": chunks(ALAN, other)})
    paid()
    write({"a.md": chunks(ADA, GRACE, ALAN)})
    paid()
    apply(run := approved(graph, **forget), graph)
    kgwork.purge(run.path, yes=True)
    assert set(re.findall("Ada|Faraday|Grace|Alan", cached())) == {"Alan"}
    assert kgwork.verify(run.path).clean
    Path("docs/a.md").unlink()
    assert paid(reprocess=True) == [other]


def test_the_purge_of_an_ingest_spares_what_a_later_one_has_used(paid):
    write({"a.md": chunks(ADA, ALAN)})
    paid(run="reports/first")
    write({"a.md": chunks(ALAN, GRACE)})
    paid(run="reports/second")
    kgwork.purge("reports/first")
    assert set(re.findall("Ada|Grace|Alan", cached())) == {"Alan", "Grace"}
    kgwork.purge("reports/second")
    assert cached() == ""


def test_the_purge_of_an_ingest_spares_what_only_an_earlier_one_has_used(paid):
    write({"a.md": chunks(ADA)})
    paid(run="reports/first")
    write({"b.md": chunks(GRACE)})
    paid(run="reports/second")
    kgwork.purge("reports/second")
    assert set(re.findall("Ada|Grace", cached())) == {"Ada"}
    kgwork.purge("reports/first")
    assert cached() == ""


def test_a_purged_forget_leaves_no_note_and_no_file_name_of_a_moved_document(paid, graph, service):
    def rename(old, new):
        Path("docs", old).rename(Path("docs", new))
        paid()

    write({"a.md": ADA})
    paid()
    rename("a.md", "b.md")
    service.answer = lambda _: reply([("Alan Turing", "Person"), ("Dropped", "Person")], [])
    write({"b.md": ALAN})
    paid()
    assert "Dropped" in str(paid.done["documents"])
    rename("b.md", "Alan Turing.md")
    apply(run := approved(graph, forget="docs:a.md"), graph)
    kgwork.purge(run.path, yes=True)
    files = [file for file in Path("reports").rglob("*") if file.is_file()]
    assert [file for file in files if re.search(b"Turing|Dropped", file.read_bytes())] == []


def test_a_worker_writes_answers_only_to_the_ingests_own_folder():
    answer, mark = Answer(Thing("x"), "m"), mark_for_workers(Path("shared"))
    for given in "", f"{mark}-of-another-machine":
        kept = KeptAnswers().or_shared(given)
        kept.put("key", answer)
        assert (kept.get("key", Thing), list(Path().rglob("key.json"))) == (answer, [])
    KeptAnswers().or_shared(mark).put("key", answer)
    assert KeptAnswers(Path("shared")).get("key", Thing) == answer


def test_busy_answers_are_outlasted_and_a_refused_schema_is_tried_once(paid, graph, service):
    busy = [(429, {"retry-after-ms": "1500"}, b""), *[(429, {}, b""), (529, {}, b"")] * 4]

    def answer(request):
        if request.json["response_format"]["type"] == "json_schema":
            return 400, {}, {"error": {"message": "This response_format type is unavailable now"}}
        return busy.pop(0) if busy else who_met(request, "<think>{{}}</think>Here:\n```json\n{}\n```")

    service.answer = answer
    write({"a.md": chunks(ADA), "b.md": chunks(ALAN)})
    assert (paid().count(ALAN), len(facts(graph))) == (1, 2)
    assert (service.pauses[0], sum(service.pauses) > 120) == (1.5, True)
    assert {request.path for request in service.received} == {"/openai/v1/chat/completions"}
    assert "JSON" in service.received[-1].json["messages"][0]["content"]


def read(entities, found, terms="", known=()):
    Path("kgwork.toml").write_text(terms)
    reader = AnswerReader(read_settings().llm_extractor.terms() or Terms(), Lexicon(known))
    notes, sentences = [], [ADA, "She lives in London, at Acme."]
    answer = ModelAnswer([{"name": name, "type": kind} for name, kind in entities], found)
    annotations = list(reader.annotations(answer, "m", 0, sentences, notes.append))
    things = {thing.name: thing.type for one in annotations for thing, _ in one.things}
    return things, [(f.type, f.score, f.is_doubtful) for one in annotations for f in one.facts], notes


A, B = "Ada Lovelace", "Charles Babbage"
ENTITIES = [(A, "PERSON"), (B, "Person"), ("London", "place"), ("Acme", "Company")]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (fact(A, "met", B, ADA, 0.5), ("MET", 0.5, False)),
        (fact(A, "met", B, ADA, "95"), ("MET", 0.95, False)),
        (fact(A, "met", B, "met Charles Babbage"), ("MET", 0.8, True)),
        (fact(A, "Lives In", "London", "She lives in London"), ("lives_in", 0.8, True)),
        (fact(A, "met", B, "at Acme"), ("MET", 0.8, True)),
        (fact(A, "met", B, "at Acme", 0.05), "confidence of 0.05 is below `min_confidence`, 0.5"),
        (fact(A, "met", B, ADA, -1), "not between 0 and 1"),
        (fact(A, "met", B, ADA, "high"), "not as it was asked for"),
        ("Ada met Charles", "not as it was asked for"),
        (fact(A, "met", B, "They met."), "its quote is not in the text"),
        (fact(A, "loves", B, ADA), "its type is not in `relationship_types`"),
        (fact(A, "met", "London", ADA), "MET goes to Person, not to Place"),
        (fact("London", "met", A, ADA), "MET goes from Person, not from Place"),
        (fact(A, "lives_in", "Acme", ADA), "'Acme' is none of the chunk's entities"),
    ],
)
def test_the_terms_are_enforced_on_an_answer(given, expected):
    things, found, (on_acme, *notes) = read(ENTITIES, [given], TERMS)
    assert things == {A: "Person", B: "Person", "London": "Place"}
    assert "its type 'Company' is not in `entity_types`" in on_acme
    if type(expected) is tuple:
        assert (found, notes) == ([expected], [])
    else:
        assert (found, [expected in note for note in notes]) == ([], [True])


def test_a_listed_name_counts_as_its_listed_type():
    given = fact(A, "lives_in", "Acme", ADA)
    assert read(ENTITIES, [given], TERMS, [Thing("Acme", "Place", "Q1")])[1:] == (
        [("lives_in", 0.8, True)],
        [],
    )


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ('entity_types = "Person"', "Expected `array"),
        ('entity_types = ["Person", "person"]', "one type twice, as Person and as person"),
        ('relationship_types = ["a\\nb"]', "no line break"),
        (
            'entity_types = ["Person"]\nrelationship_types.met.to = "Persn"',
            "met.to` has 'Persn'.*mean Person",
        ),
        ('relationship_types.met.from = "Person"', "not in `entity_types`. List it there"),
        ('relationship_types.met.source = "Person"', "unknown field `source`"),
        ("min_confidence = 50", "<= 1.0.*min_confidence"),
        ('instruction = "x"', "unknown field `instruction`"),
    ],
)
def test_a_mistake_in_the_settings_is_named(setting, message):
    Path("kgwork.toml").write_text(f"[llm_extractor]\n{setting}")
    with pytest.raises(kgwork.KgworkError, match=f"kgwork.toml has a mistake: .*{message}"):
        read_settings()


def test_the_manuals_settings_are_valid():
    Path("kgwork.toml").write_text(
        re.search(r"toml\n(\[llm_extractor].*?)```", page("reference/settings"), re.S)[1]
    )
    assert read_settings().llm_extractor.terms().relationship_types[0].starts == ("Person",)


def test_a_corpus_keeps_its_terms(paid, graph, service, command, monkeypatch):
    write({"kgwork.toml": TERMS}, ".")
    write({"a.md": ADA})
    paid()
    asked = service.received[0].json
    lists = asked["response_format"]["json_schema"]["schema"]["properties"]
    types = [lists[name]["items"]["properties"]["type"]["enum"] for name in ("entities", "facts")]
    assert types == [["Person", "Place", "other"], ["MET", "lives_in", "other"]]
    for part in (
        "Person, Place",
        "MET, which leads from a named Person to a named Person",
        "Ships are no people.",
    ):
        assert part in asked["messages"][0]["content"]

    write({"b.md": ALAN})
    monkeypatch.chdir(write({"kgwork.toml": "[llm_extractor]\nmax_tokens = 9"}, "elsewhere"))
    said = command("ingest", "../docs", "--graph", graph)[1]
    assert "taken from the corpus: entity_types, relationship_types, instructions" in said
    assert service.received[-1].json["messages"][0] == asked["messages"][0]

    write({"kgwork.toml": '[llm_extractor]\nentity_types = ["Person"]'}, ".")
    before = content(graph)
    with pytest.raises(kgwork.KgworkError, match=r"other entity_types, relationship_types, .* --rescore"):
        ingest("../docs", graph)
    assert content(graph) == before
    said = command("ingest", "../docs", "--graph", graph, "--extractor", "llm")[1]
    assert ("From this run on" in said, "not applied to 2 unchanged documents" in said) == (True, True)
    shutil.rmtree("reports")
    ingest("../docs", graph, rescore=True)
    assert {kind for _, kind, _ in facts(graph)} == {"met"}


def test_doubtful_facts_are_committed_counted_and_listed(graph, service, command):
    people = [f"Name{n}" for n in range(30)]
    sentence = f"=HYPERLINK is by {', '.join(people)}."
    found = [fact("=HYPERLINK", "by", name, "is by") for name in people]
    found.append(fact("=HYPERLINK", "by", "Name0", sentence))
    found += [{"source": "Name0"}, *(fact("Dropped", "by", name, "is by") for name in people)]
    service.answer = lambda _: reply([(name, "T") for name in ("=HYPERLINK", "Dropped", *people)], found)
    write({"a.txt": sentence})
    status, said = command(
        "ingest", "docs", "--graph", graph, "--extractor", "llm", "--model", "m", "--run", "r"
    )
    assert (status, len(facts(graph)), len(names(graph))) == (0, 30, 31)
    assert "Dropped 31 facts that the model gave." in said
    assert (
        f"29 facts are doubtful, since their quotes do not name both ends: {Path('r/doubtful.csv')}" in said
    )
    rows = list(csv.reader(Path("r/doubtful.csv").read_text().splitlines()))
    assert (len(rows), rows[1]) == (30, ["'=HYPERLINK", "by", "Name1", "docs:a.txt", "0.8", f"'{sentence}"])
    again = ingest("docs", graph, rescore=True)  # it changes nothing, so it has no journal to be purged by
    assert again["doubtful"][0]["end"] == "Name1"
    apply(run := approved(graph, forget="a.txt"), graph)
    kgwork.purge(run.path, yes=True)
    files = [file for file in Path().glob("r*/**/*.*") if file.is_file()]
    assert [file for file in files if re.search(b"HYPERLINK|Dropped", file.read_bytes())] == []
