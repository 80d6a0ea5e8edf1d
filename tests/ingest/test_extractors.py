"""The four extractors and a user's logic. Services are mocks on loopback, and the NER model is real."""

import json
import re
import time
from pathlib import Path

import pytest

import kgwork
from devtools.neo4j_server import CACHE, free_port
from kgwork._ingest import logic
from kgwork._ingest.extractors import names as by_names
from kgwork._ingest.extractors.found import Text
from kgwork._ingest.extractors.known_names import Lexicon, names_in_table
from kgwork._ingest.job import Thing
from kgwork._ingest.structure.passages import Passage
from kgwork._models import client
from tests.conftest import unavailable
from tests.helpers.corpora import edit_source, ingest, labelled, names, outcomes, reasons, sources, write
from tests.helpers.extractions import assert_clean, commit, facts, gene, nodes, related, result, undated
from tests.helpers.graphs import add, apply, approved, node
from tests.test_docs import page

ADA = "Ada Lovelace met Charles Babbage in London."
TOKEN = "t0ken-that-is-secret"


def stated(graph):
    return {row[:3]: row[3] for row in related(graph) if row[1] != "SOURCE"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The Royal Society met. However, it rained.", ["Royal Society"]),
        ("Results vary. In March I saw Dr. J. Smith's dog.", ["J. Smith"]),
        ("Babbage wrote. | We thank Charles Babbage.", ["Babbage", "Charles Babbage"]),
        ("Old Engines fail. | They are old.", ["Engines"]),
        ("BRCA1 binds p53 and NASA.", ["BRCA1", "NASA"]),
        ("We read Jack London in London.", ["Jack London", "=London"]),
        ("Visiting London is a London-based habit of Londoners.", ["=London", "=London", "Londoners"]),
        ("London is big.", ["=London"]),
        ("It was WAS, in new  york city or NEW YORK CITY.", ["=WAS", "=New York City"]),
        ("He took aspirin in New York.", ["=Aspirin", "=New York"]),
        ("İİ 他在北京工作。", ["İİ", "=北京"]),
        ("We saw Mercury.", ["Mercury"]),
    ],
)
def test_known_names_and_the_rule_for_new_ones(text, expected):
    known = [
        Thing(name, "", name) for name in ("London", "WAS", "New York", "New York City", "Aspirin", "北京")
    ]
    known += [Thing("Mercury", "", "planet"), Thing("Mercury", "", "metal")]
    found = by_names._by_names(Lexicon(known), Text("", "", [Passage(text.split(" | "), text)]), print)
    ordered = [mention for some in found for mention in sorted(some, key=lambda mention: mention.start)]
    assert ["=" * (mention.score == 1) + mention.thing.name for mention in ordered] == expected


@pytest.mark.keeps_indexes
def test_a_listed_name_is_one_node_in_every_corpus(graph):
    Path("names.csv").write_text("id,name,type,aliases\nQ1,Ada Lovelace,Person,Lady Byron|A. Lovelace")
    ingest(write({"a.txt": ADA, "b.txt": "We met Lady Byron."}), graph, names="names.csv")
    ingest(write({"a.txt": "We met A. Lovelace."}, "other"), graph)  # now the graph knows her
    assert names(graph) == ["Ada Lovelace", "Charles Babbage", "London"]
    assert sum(row[:2] == ("Ada Lovelace", "SOURCE") for row in related(graph)) == 3
    assert nodes(graph)["Ada Lovelace"].items() >= {"external_id": "Q1", "type": "Person"}.items()
    assert_clean(graph)


def test_the_graphs_names_are_joined_where_that_is_safe(embedded_graph):
    graph = embedded_graph
    commit([result("old", gene("BRCA1"), "Ada Lovelace", "London"), result("older", "London")], graph)
    others = [node("Entity:Innovator", "protected", name="Charles Babbage"), node("Entity", "e", name="Kew")]
    add(graph, others, [("e", "SOURCE", "old"), ("e", "SOURCE", "older")])
    before = undated(graph)
    ingest(write({"a.txt": f"{ADA} We saw brca1 in Kew."}), graph)
    assert names(graph) == [*["Ada Lovelace"] * 2, "BRCA1", *["Charles Babbage"] * 2, "Kew", *["London"] * 3]
    assert ("BRCA1", "SOURCE", "a.txt") in [row[:3] for row in related(graph)]
    apply(approved(graph, forget="a.txt"), graph)
    assert undated(graph) == before


@pytest.mark.slow
@pytest.mark.parametrize("labels", ["Entity", "Entity:Innovator"])
@pytest.mark.parametrize("listed", [None, "names.csv"])
def test_an_external_id_adopts_no_unsourced_or_protected_entity(embedded_graph, labels, listed):
    add(embedded_graph, [node(labels, "mine", name="BRCA1", type="Gene", external_id="672")])
    before = nodes(embedded_graph)["BRCA1"]
    Path("names.csv").write_text("id,name,type,aliases\n672,BRCA1,Gene,RNF53")
    for text in "We saw BRCA1.", "We saw nothing.":
        ingest(write({"a.txt": text}), embedded_graph, names=listed)
        assert before in labelled(embedded_graph, "Entity")


def test_an_alias_of_one_of_two_namesakes_is_joined_to_neither(embedded_graph):
    smiths = [{"name": "John Smith", "aliases": [alias]} for alias in ("Captain Smith", "Doctor Smithy")]
    commit([result(f"s{n}", smith) for n, smith in enumerate(smiths)], embedded_graph)
    ingest(write({"a.txt": "We met Captain Smith and Doctor Smithy."}), embedded_graph)
    assert facts(embedded_graph) == [("Captain Smith", "co_occurs_with", "Doctor Smithy")]


def test_two_lists_that_both_number_their_rows_fuse_nothing(embedded_graph):
    write({"people.csv": "id,name\n1,Ada Lovelace", "genes.csv": "id,name\n1,BRCA1"}, ".")
    ingest(write({"a.txt": ADA}), embedded_graph, names="people.csv")
    with pytest.raises(kgwork.KgworkError, match="gives BRCA1 the id 1, which Ada Lovelace has"):
        ingest(write({"b.txt": "We saw BRCA1."}), embedded_graph, names="genes.csv")


def merge_all(graph):
    run = kgwork.audit(graph, duplicates=True, report=False)
    kgwork.approve(run, repairs=list(run.repairs()["repair"]), reviewer="test")
    apply(run, graph)


@pytest.mark.slow
@pytest.mark.parametrize("listed", [None, "names.csv"])
def test_a_later_bearer_of_a_merged_name_is_proposed_and_not_joined(embedded_graph, listed):
    graph = embedded_graph
    Path("names.csv").write_text("name\nJohn Smith")
    ingest(write({"a.txt": "We met John Smith.", "b.txt": "We met Jon Smith."}), graph, names=listed)
    merge_all(graph)
    ingest("docs", graph, rescore=True)
    assert len(names(graph)) == 1

    later = ingest(write({"c.txt": "We saw Jon Smith.", "d.txt": "We saw john smith."}, "later"), graph)
    assert [document["matches"] for document in later["documents"]] == [1, 0]
    assert len(names(graph)) == 2


@pytest.mark.slow
def test_a_long_list_of_names_makes_few_facts(embedded_graph):
    listed = ", ".join(f"Name{n}" for n in range(2_000))
    ingest(write({"a.txt": f"We met {listed}"}), embedded_graph)
    assert (len(names(embedded_graph)), len(facts(embedded_graph)) < 8_000) == (2_000, True)
    assert max(len(values["context_snippet"]) for values in stated(embedded_graph).values()) <= 1_000


def test_a_domain_gives_sections_scripts_metadata_and_resolved_names(embedded_graph):
    Path("names.csv").write_text("name,type\nKalyani,raga\nrAma,raga\nTyagaraja,composer")
    lines = ["rAgaM kalyANi", "Composer: Thyagaraja", "pallavi", "rAma nAmamE", "பல்லவி", "ராம நாமமே"]
    write({"song.txt": "\n".join([*lines, "Meaning", "His name is life."])})
    (done,) = ingest("docs", embedded_graph, domain="carnatic", names="names.csv")["documents"]
    assert names(embedded_graph) == ["Kalyani", "Thyagaraja"]
    assert done["notes"] == ["Thyagaraja may be Tyagaraja. If so, give that name this alias."]
    chunks = {
        (chunk["section"], chunk.get("script")): chunk["text"]
        for chunk in labelled(embedded_graph, "Chapter")
    }
    assert (chunks["pallavi", "tamil"], chunks["meaning", None]) == ("ராம நாமமே", "His name is life.")
    assert json.loads(labelled(embedded_graph, "Document")[0]["metadata"])["meaning"] == "His name is life."
    again = ingest("docs", embedded_graph, domain="carnatic", names="names.csv", rescore=True)
    assert outcomes(again) == {"song.txt": "unchanged"}


@pytest.mark.slow
def test_a_real_ner_model(embedded_graph, monkeypatch):
    for found in CACHE.glob("spacy/**/en_core_web_sm-*.dist-info"):
        monkeypatch.syspath_prepend(found.parent)
    if not pytest.importorskip("spacy").util.is_package("en_core_web_sm"):
        unavailable("the NER test needs spaCy's en_core_web_sm")
    write({"a.txt": "In 2001 Barack Obama visited Microsoft in Seattle, and paid $5."})
    with pytest.raises(kgwork.KgworkError, match="cannot load the model none"):
        ingest("docs", embedded_graph, extractor="ner", model="none")
    ingest("docs", embedded_graph, extractor="ner")
    types = {name: values["type"] for name, values in nodes(embedded_graph).items()}
    assert types == {"Barack Obama": "Person", "Microsoft": "Organization", "Seattle": "Place"}
    fact = stated(embedded_graph)["Microsoft", "co_occurs_with", "Seattle"]
    assert (fact["extractor"], fact["model_version"]) == ("ner", "en_core_web_sm 3.8.0")

    ingest("docs", embedded_graph, model="en_core_web_sm")
    assert ingest("docs", embedded_graph, rescore=True)["unchanged"] == 1
    Path("mine.py").write_text("open('ran', 'w')")
    monkeypatch.syspath_prepend(Path.cwd())
    for model in "mine", "pytest", str(Path.cwd()):
        edit_source(
            embedded_graph, "docs:a.txt", corpus_options=json.dumps({"extractor": "ner", "model": model})
        )
        with pytest.raises(kgwork.KgworkError, match="loaded only if you name it"):
            ingest("docs", embedded_graph, rescore=True)
    assert not Path("ran").exists()


def completion(entities=(), facts=(), **choice):
    content = {
        "entities": [{"name": name, "type": kind} for name, kind in entities],
        "facts": [
            dict(zip(["source", "type", "target", "quote"], fact, strict=True), confidence=0.8)
            for fact in facts
        ],
    }
    return {"model": "m-2026", "choices": [{"message": {"content": json.dumps(content)}, **choice}]}


@pytest.fixture
def by_llm(service, monkeypatch, embedded_graph):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{service.url}/v1/")
    monkeypatch.setenv("OPENAI_API_KEY", TOKEN)
    pauses = service.pauses = []
    monkeypatch.setattr(client, "pause", pauses.append)
    write({"a.txt": f"{ADA} She admired him. It rained."})
    yield lambda **options: ingest("docs", embedded_graph, extractor="llm", model="m", **options)
    assert not any(TOKEN.encode() in file.read_bytes() for file in Path().rglob("*") if file.is_file())


def test_what_a_model_invents_is_dropped(by_llm, service, embedded_graph):
    people = [
        ("Ada Lovelace", "Person"),
        ("charles babbage", "Person"),
        ("Lord Byron", "Person"),
        ("Lon", "Place"),
    ]
    service.answer = lambda _: completion(
        people,
        [
            ("Ada Lovelace", "Looks up to", "Charles Babbage", "in London. She admired him."),
            ("Ada Lovelace", "married", "Charles Babbage", "Ada married Charles."),
            ("Ada Lovelace", "child_of", "Lord Byron", ADA),
        ],
    )
    assert len(by_llm()["documents"][0]["notes"]) == 4
    assert names(embedded_graph) == ["Ada Lovelace", "Charles Babbage"]
    ((key, fact),) = stated(embedded_graph).items()
    assert key == ("Ada Lovelace", "looks_up_to", "Charles Babbage")
    expected = {"context_snippet": f"{ADA} She admired him.", "score": 0.8, "model_version": "m-2026"}
    assert fact.items() >= (expected | {"extractor": "llm"}).items()
    (request,) = service.received
    assert (request.path, request.headers["Authorization"]) == ("/v1/chat/completions", f"Bearer {TOKEN}")
    assert request.json["response_format"]["json_schema"]["strict"]


def test_retries_honour_retry_after(by_llm, service):
    soon = time.strftime("%a, %d %b %Y %H:%M:%S GMT", time.gmtime(time.time() + 100))
    answers = iter([(429, {"Retry-After": "7"}, b""), None, (503, {"Retry-After": soon}, b""), completion()])
    service.answer = lambda _: next(answers)
    assert outcomes(by_llm()) == {"a.txt": "new"}
    assert service.pauses == [7, 1, pytest.approx(70, abs=30)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("answer", "calls", "reason"),
    [
        ((500, {}, f"Oops {TOKEN}".encode()), 4, "answered with 500: Oops …"),
        ((400, {}, b"too long"), 1, "400: too long"),
        (None, 4, "broke the connection"),
        (b"<html>", 1, "not the JSON"),
        (completion(finish_reason="length"), 1, "was cut off"),
        (completion(finish_reason="content_filter"), 1, "content filter withheld"),
        ({"choices": [{"message": {"refusal": "No."}}]}, 1, "no answer. No."),
    ],
)
def test_a_failing_call_sets_its_document_aside_until_the_next_run(by_llm, service, answer, calls, reason):
    service.answer = lambda _: answer
    assert reason in reasons(by_llm())["a.txt"]
    assert len(service.received) == calls
    if calls > 1:
        service.answer = lambda _: completion()
        assert outcomes(by_llm()) == {"a.txt": "new"}


@pytest.mark.slow
@pytest.mark.parametrize("drips", [False, True])
def test_a_slow_answer_is_given_up(by_llm, service, drips):
    def answer(request):
        request.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" * drips)
        for _ in range(100):
            time.sleep(0.02)
            try:
                request.wfile.write(b" " * drips)
            except OSError:
                break

    service.answer = answer
    assert "did not answer within 0.1 seconds" in reasons(by_llm(timeout=0.1))["a.txt"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("status", "cause"),
    [(401, "Check OPENAI_API_KEY"), (404, "404"), (307, "307"), (503, "503"), (None, "cannot be reached")],
)
def test_a_failure_of_the_service_stops_the_run(by_llm, service, monkeypatch, status, cause):
    write({"b.txt": ADA})
    service.answer = lambda _: (status, {"Location": "/elsewhere", "Retry-After": "3600"}, TOKEN.encode())
    with monkeypatch.context() as patch:
        patch.delenv("OPENAI_API_KEY")
        patch.setenv("OPENAI_BASE_URL", f"{service.url}/v1?code={TOKEN}")
        if status is None:
            patch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{free_port()}/{TOKEN}")
        with pytest.raises(kgwork.KgworkError, match=cause) as raised:
            by_llm()
    assert (TOKEN in str(raised.value), len(service.received)) == (False, int(bool(status)))
    service.answer = lambda _: completion()
    assert outcomes(by_llm()) == {"a.txt": "new", "b.txt": "new"}


def test_a_wrong_setting_stops_the_run_and_a_right_one_finishes_it(by_llm, service, embedded_graph):
    """The service refuses a schema, as DeepSeek does, and fences its JSON."""

    def answer(request):
        if request.json["response_format"]["type"] == "json_schema":
            return 400, {}, {"error": {"message": "This response_format type is unavailable now"}}
        if request.json["reasoning_effort"] != "low":
            return 400, {}, {"error": {"message": "Invalid value", "param": "reasoning_effort"}}
        content = completion([("London", "Place")])["choices"][0]["message"]["content"]
        return {"choices": [{"message": {"content": [{"type": "text", "text": f"```json\n{content}\n```"}]}}]}

    service.answer = answer
    write({"b.txt": ADA})
    settings = '[llm_extractor]\ntemperature = 0\nmax_tokens = 900\nreasoning_effort = "{}"'.format
    Path("kgwork.toml").write_text(settings("lwo"))
    with pytest.raises(kgwork.KgworkError, match="400: Invalid value"):
        by_llm()
    Path("kgwork.toml").write_text(settings("low"))
    assert outcomes(by_llm()) == {"a.txt": "new", "b.txt": "new"}
    assert (names(embedded_graph), len(service.received)) == (["London", "London"], 5)
    assert service.received[-1].json.items() >= {"temperature": 0, "max_tokens": 900}.items()


def test_the_scoring_service(service, monkeypatch, embedded_graph):
    def score(request):
        ends = [
            {"id": mention["id"], "name": mention["value"], "typeId": 1}
            for mention in request.json["mentions"]
        ]
        ends.append({"id": 672, "name": request.json["docId"], "typeId": "Gene"})
        relation = {"relation": 2, "score": "0.8", "modelVersion": "0.1.0.1", "scoringServiceId": "S1"}
        return {"entities": ends, "relations": [{"entity1": ends[0], "entity2": ends[-1], **relation}]}

    service.answer = score
    monkeypatch.setenv("KGWORK_SCORING_URL", service.url)
    Path("names.csv").write_text("id,name,type\nQ1,Ada Lovelace,Person")
    write({"a.txt": "We met Ada Lovelace.", "b.txt": "We met Alan Turing."})
    ingest("docs", embedded_graph, extractor="api", names="names.csv")
    assert service.received[0].json == {
        "sourceId": "docs",
        "docId": "a.txt",
        "sentenceIndex": 0,
        "sentence": "We met Ada Lovelace.",
        "mentions": [{"from": 7, "to": 19, "id": "Q1", "type": "Person", "value": "Ada Lovelace"}],
    }
    found = {
        name: (values["type"], values.get("external_id")) for name, values in nodes(embedded_graph).items()
    }
    assert found == {"Ada Lovelace": ("Person", "Q1"), "Alan Turing": ("1", None), "a.txt": ("Gene", "672")}
    fact = stated(embedded_graph)["Alan Turing", "2", "a.txt"]
    assert fact.items() >= {"score": 0.8, "extractor": "api:S1", "model_version": "0.1.0.1"}.items()
    service.answer = lambda _: {"error": "busy"}
    assert (
        "missing required field `relations`"
        in reasons(ingest("docs", embedded_graph, extractor="api", rescore=True))["a.txt"]
    )


def example_logic():
    return re.search(r"```python\n(# genes.py.*?)```", page("reference/ingest"), re.DOTALL)[1]


def test_the_manuals_logic_works(embedded_graph, command):
    Path("genes.py").write_text(example_logic())
    assert command("ingest", "genes.py", "--graph", embedded_graph)[0] == 0
    assert sources(embedded_graph) == ["genes:abstracts/1", "genes:abstracts/2"]
    assert facts(embedded_graph) == [("BRCA1", "binds", "BARD1"), ("TP53", "binds", "BRCA1")]
    assert names(embedded_graph) == ["BARD1", "BRCA1", "TP53"]
    assert ingest("genes.py", embedded_graph)["unchanged"] == 2
    assert_clean(embedded_graph)


class Logic:
    """It gives mentions with its sentences, and lists each document once."""

    def __init__(self):
        self.new, self.failing, self.calls = [1, 2], {2}, []

    def get_new_unprocessed_document_ids(self, since, until):
        new, self.new = self.new, []
        return ({"sourceId": 7, "docId": item} for item in new)

    def get_document_sentences(self, document):
        self.calls.append(document["docId"])
        if document["docId"] in self.failing:
            raise ValueError("not today")
        mention = {"from": "0", "to": "1", "id": "A", "type": "t", "value": "a"}
        return {"sentences": [{"sentence": "a is here.", "mentions": [mention]}, {"sentence": "None is."}]}

    def get_sentence_entities(self, sentence):
        return []

    def get_scoring(self, sentence, mentions):
        return {
            "entities": [{"id": m["id"], "name": m["value"], "typeId": 1} for m in mentions],
            "relations": [],
        }


def test_a_logics_documents_are_retried_reprocessed_and_rescored(embedded_graph, monkeypatch):
    monkeypatch.setattr(logic, "PAUSES", (0, 0))
    mine = Logic()
    assert isinstance(mine, kgwork.PipelineLogic)
    reason = reasons(ingest(mine, embedded_graph))["7/2"]
    assert re.fullmatch(
        r"get_document_sentences broke \(test_extractors.py, line \d+\): ValueError: not today", reason
    )
    mine.failing.clear()
    assert outcomes(ingest(mine, embedded_graph)) == {"7/2": "new"}
    for mode in "rescore", "reprocess":
        assert outcomes(ingest(mine, embedded_graph, **{mode: True})) == {
            "7/1": "unchanged",
            "7/2": "unchanged",
        }
    assert (mine.calls, names(embedded_graph)) == ([1, 2, 2, 2, 2, 1, 2], ["a"])


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("1 / 0", r"broke \(logic.py, line 1\): ZeroDivisionError"),
        ("import kgwork\nclass Mine(kgwork.PipelineLogic): pass", "needs four functions"),
        (
            "get_scoring = get_sentence_entities = get_document_sentences = print\n"
            "def get_new_unprocessed_document_ids(*_): return [{'id': 1}]",
            "missing required field `sourceId`",
        ),
    ],
)
def test_a_logic_with_a_mistake_is_refused(code, cause):
    Path("logic.py").write_text(code)
    with pytest.raises(kgwork.KgworkError, match=cause):
        ingest("logic.py", "graph.db")


def test_a_list_has_its_names_tidied_and_its_ids_left_alone():
    Path("names.csv").write_text(
        "id,name\nA  1,Ada\u00a0Lovelace\nA 1,Rene\u0301  Descartes\n", encoding="utf-8"
    )
    things = [(known.external_id, known.name) for known in names_in_table(Path("names.csv"))]
    assert things == [("A  1", "Ada Lovelace"), ("A 1", "René Descartes")]
