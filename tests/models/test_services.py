"""The chat and embedding services, against a mock on loopback that behaves as one provider or another."""

import json
import os
import stat
import threading
from pathlib import Path

import pytest
from msgspec import Struct

from devtools.neo4j_server import free_port
from kgwork import KgworkError
from kgwork._base.errors import Stopped
from kgwork._base.stop import stopped_by
from kgwork._models import client
from kgwork._models.chat import Question
from kgwork._runs.answers import answers_folder, erase_answers
from kgwork._runs.settings import asker, embedder, read_settings
from tests.helpers.corpora import serving, wait_until, write
from tests.helpers.graphrag_folders import write_project

TOKEN = "t0ken/that-is-secret"


class Finding(Struct):
    title: str


class Report(Struct):
    summary: str
    findings: list[Finding] = []


def said(content, **choice):
    return {"choices": [{"message": {"content": content}, **choice}]}


def text_of(request):
    return request.json["messages"][-1]["content"]


def echo(request):
    if request.path.partition("?")[0].endswith("/embeddings"):
        return {"data": [{"embedding": [len(text), 1]} for text in request.json["input"]]}
    return said(json.dumps({"summary": text_of(request)}))


def refusal(message, status=400, **error):
    return status, {}, {"error": {"message": message, **error}}


def configure(url, table="chat_service", **keys):
    lines = [f"{key} = {json.dumps(value)}" for key, value in ({"url": url, "model": "m"} | keys).items()]
    Path("kgwork.toml").write_text("\n".join([f"[{table}]", *lines]))
    return read_settings()


@pytest.fixture
def mock(service, monkeypatch):
    for kind in "CHAT", "EMBEDDING":
        monkeypatch.setenv(f"KGWORK_{kind}_TOKEN", TOKEN)
    service.pauses, service.answer, service.base = [], echo, f"{service.url}/v1"
    monkeypatch.setattr(client, "pause", service.pauses.append)
    yield service
    assert not any(TOKEN.encode() in file.read_bytes() for file in Path().rglob("*") if file.is_file())


@pytest.fixture
def ask(mock):
    def ask(*texts, graph="graph.db", **keys):
        questions = [Question("Sum it up.", text, Report) for text in texts]
        settings = configure(mock.base, **{"concurrency": 1} | keys)
        return [answer and answer.summary for answer in asker(settings, graph)(questions)]

    return ask


@pytest.fixture(params=["chat", "embeddings"])
def call(request, mock, ask):
    """One call to either service, which tells whether the right answer came."""
    if request.param == "chat":
        return lambda: ask("abc") == ["abc"]
    return lambda: (
        embedder(configure(mock.base, "embedding_service"), "graph.db")(["abc"])[0].tolist() == [3, 1]
    )


def test_no_service_is_there_unless_it_is_configured(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", TOKEN)
    assert (asker(read_settings(), "graph.db"), embedder(read_settings(), "graph.db")) == (None, None)
    for url in f"http://me:{TOKEN}@localhost", f"http://localhost?key={TOKEN}", "localhost", "http://a:b":
        with pytest.raises(KgworkError, match="has a mistake") as raised:
            configure(url)
        assert TOKEN not in str(raised.value)


def test_the_calls_are_counted_first_and_refused_above_the_limit(ask, mock, caplog):
    with pytest.raises(KgworkError, match=r"needs 3 calls .* allows 2.*`max_calls = 3`"):
        ask("a", "b", "c", "a", max_calls=2)
    assert mock.received == []
    shown_first = []
    mock.answer = lambda request: shown_first.append(caplog.messages[-1]) or echo(request)
    assert ask("a") == ["a"]
    assert ask("c", "a", "b", "c", max_calls=2, concurrency=4) == ["c", "a", "b", "c"]
    assert shown_first == [
        "This audit makes 1 call to the chat service (m).",
        *["This audit makes 2 calls to the chat service (m). The cache has 1 answer already."] * 2,
    ]


@pytest.mark.slow
def test_only_a_forget_asks_and_it_tells_the_terminal_first(mock, command, capfd):
    printed = []

    def answer(_):
        wait_until(
            lambda: printed.append(capfd.readouterr().err) or "to the chat service" in "".join(printed)
        )
        texts = dict.fromkeys(["description", "title", "summary"], "In a model's words.")
        return said(json.dumps(texts | {"keywords": [], "findings": []}))

    mock.answer = answer
    write_project()
    configure(mock.base, concurrency=1)
    assert (command("audit", "--graph", "project", "--no-report")[0], mock.received) == (0, [])
    assert command("audit", "--graph", "project", "--forget", "mill.txt", "--run", "run")[0] == 0
    line = f"This audit makes {len(mock.received)} call"
    assert (line in "".join(printed), line in Path("run/audit.ipynb").read_text()) == (True, True)
    assert "In a model's words." in Path("run/plan.json").read_text()


def test_after_a_failure_only_the_rest_is_paid_for(ask, mock):
    both_asked = threading.Barrier(2, timeout=60)

    def answer(request):
        if text_of(request) in "ab":
            both_asked.wait()
        return echo(request) if text_of(request) == "a" else refusal("too long")

    mock.answer = answer
    with pytest.raises(KgworkError, match=r"400: too long\. The answers so far are kept"):
        ask(*"abcdef", concurrency=2)
    assert len(mock.received) <= 3
    mock.answer, mock.received[:] = echo, []
    assert ask(*"abcdef", max_tokens=99) == [*"abcdef"]
    assert [text_of(request) for request in mock.received] == [*"bcdef"]


def test_vectors_are_kept_until_all_have_come(mock):
    embed = embedder(configure(mock.base, "embedding_service", texts_per_request=1), "graph.db")
    texts = ["a", "b\ud83d", "ccc"]
    mock.answer = lambda request: refusal("Down", 500) if request.json["input"] == ["ccc"] else echo(request)
    with pytest.raises(KgworkError, match="500: Down"):
        embed(texts)
    mock.answer, mock.received[:] = echo, []
    assert [vector.tolist() for vector in embed(texts)] == [[1, 1], [2, 1], [3, 1]]
    assert (len(mock.received), list(answers_folder("graph.db").rglob("*.json"))) == (1, [])


def test_a_stop_does_not_wait_for_the_model(ask, mock):
    stop, may_answer = threading.Event(), threading.Event()

    def answer(_):
        stop.set()
        may_answer.wait(60)

    mock.answer = answer
    with stopped_by(stop), pytest.raises(Stopped):
        ask("a", "b")
    may_answer.set()
    assert len(mock.received) == 1


def test_answers_are_private_and_belong_to_one_graph_and_one_model(ask, mock):
    for options in {}, {}, {"graph": "other.db"}, {"model": "n"}, {"temperature": 1}:
        ask("secret", **options)
    assert len(mock.received) == 4
    files = list((folder := answers_folder("graph.db")).iterdir())
    if os.name == "posix":
        assert [stat.S_IMODE(path.stat().st_mode) for path in (folder, *files)] == [0o700, *[0o600] * 3]
    for file in files:
        file.write_text("{")
    assert ask("secret") == ["secret"]

    graph, run, other = os.path.abspath("graph.db"), Path("reports/run").resolve(), answers_folder("other.db")
    Path("kgwork.toml").write_text('reports = "elsewhere"')
    erase_answers([graph], [], run)
    assert list(Path("reports/answers").iterdir()) == [other]


def test_each_spelling_of_a_graph_has_the_same_answers():
    write({"output/entities.parquet": b""}, "project")
    for one, other in ("project", "./project/output/"), ("bolt://localhost", "neo4j://127.0.0.1:7687"):
        assert answers_folder(one) == answers_folder(other)
    assert answers_folder("bolt://localhost:7688") != answers_folder("bolt://localhost")


def test_a_busy_service_is_given_minutes(call, mock):
    busy = [(429, {"retry-after-ms": "1500"}, b""), (429, {"Retry-After": "7"}, b""), *[(529, {}, b"")] * 8]
    mock.answer = lambda request: busy.pop(0) if busy else echo(request)
    assert call()
    assert (mock.pauses[:3], sum(mock.pauses) > 240) == ([1.5, 7, 2], True)


@pytest.mark.parametrize(
    ("answer", "calls", "cause"),
    [
        (refusal(f"Slow down, {TOKEN}", 429), 11, "429: Slow down, …"),
        (refusal("No credit", 429, code="insufficient_quota"), 1, "No credit"),
        (refusal(f"Wrong key: {TOKEN[:9]}***", 401), 1, r"\(401\). Check KGWORK_\w+_TOKEN"),
        (None, 4, "broke the connection"),
        (b"<html>", 1, "not the JSON|not answer with vectors"),
    ],
)
def test_a_failure_is_named_without_the_token(call, mock, answer, calls, cause):
    mock.answer = lambda _: answer
    with pytest.raises(KgworkError, match=cause) as raised:
        call()
    assert (len(mock.received), TOKEN[:9] in str(raised.value)) == (calls, False)


def test_a_wrong_address_fails_in_seconds_and_a_redirect_is_not_followed(call, mock):
    with serving() as elsewhere:
        elsewhere.answer = echo
        mock.answer = lambda request: (307, {"Location": elsewhere.url + request.path}, b"")
        with pytest.raises(KgworkError, match="307"):
            call()
    assert elsewhere.received == []
    mock.base = f"http://127.0.0.1:{free_port()}"
    with pytest.raises(KgworkError, match="cannot be reached"):
        call()
    assert sum(mock.pauses) < 5


@pytest.mark.parametrize("token", [TOKEN, ""])
def test_azure_gets_its_own_token_and_nothing_that_is_set_for_openai(call, mock, monkeypatch, token):
    for name in "API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID", "BASE_URL":
        monkeypatch.setenv(f"OPENAI_{name}", "for-openai")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway-Key: for-openai\nauthorization: Bearer for-openai")
    for kind in "CHAT", "EMBEDDING":
        monkeypatch.setenv(f"KGWORK_{kind}_TOKEN", token)
    mock.base = f"{mock.url}/openai/v1/?api-version=preview"
    assert call()
    (request,) = mock.received
    assert request.path in [
        f"/openai/v1/{end}?api-version=preview" for end in ("chat/completions", "embeddings")
    ]
    assert request.headers.get_all("Authorization") == ([f"Bearer {token}"] if token else None)
    assert "for-openai" not in str(request.headers)


def test_the_schema_is_strict_and_is_in_the_prompt_too(ask, mock):
    ask("a")
    (request,) = mock.received
    assert request.json.keys() == {"model", "messages", "response_format"}
    schema = request.json["response_format"]["json_schema"]["schema"]
    assert (schema["required"], schema["additionalProperties"]) == (["summary", "findings"], False)
    assert schema["properties"]["findings"]["items"] == {
        "type": "object",
        "properties": {"title": {"type": "string"}},
        "required": ["title"],
        "additionalProperties": False,
    }
    assert json.loads(request.json["messages"][0]["content"].partition("JSON schema: ")[2]) == schema


@pytest.mark.parametrize("words", ["This response_format type is unavailable now", "Bad request"])
@pytest.mark.parametrize("taken", ["json_object", None])
def test_a_format_that_is_refused_is_not_sent_again(ask, mock, taken, words):
    def format_of(request):
        return request.json.get("response_format", {}).get("type")

    mock.answer = lambda request: echo(request) if format_of(request) == taken else refusal(words)
    assert ask("a", "b") == ["a", "b"]
    refused = ["json_schema"] if taken else ["json_schema", "json_object"]
    assert [format_of(request) for request in mock.received] == [*refused, taken, taken]


def test_the_settings_of_the_model_are_passed_on(ask, mock):
    words = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
    mock.answer = lambda request: refusal(words) if "max_tokens" in request.json else echo(request)
    ask("a", "b", temperature=0, max_tokens=50, reasoning_effort="low")
    sent = [
        {key: request.json[key] for key in request.json.keys() - {"messages"}} for request in mock.received
    ]
    usual = {"model": "m", "temperature": 0, "reasoning_effort": "low"}
    assert [options.pop("response_format")["type"] for options in sent] == ["json_schema"] * 3
    assert sent == [usual | {"max_tokens": 50}, *[usual | {"max_completion_tokens": 50}] * 2]


def test_json_is_found_in_what_a_model_puts_around_it(ask, mock):
    plain, thought = '{"summary": "a } ``` b"}', '{"summary": "a draft"}'
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": thought}]}
    contents = [
        f"```json\n{plain}\n```",
        f"Here it is: {plain} Anything else?",
        f"<think>{thought}</think>\n{plain}",
        [thinking, {"type": "text", "text": plain[:5]}, {"type": "text", "text": plain[5:]}],
        'In the form {summary}:\n```\n{"summary": "c"}\n```',
    ]
    mock.answer = lambda request: said(contents[int(text_of(request))])
    assert ask(*"01234") == [*["a } ``` b"] * 4, "c"]


@pytest.mark.parametrize(
    "answer",
    [said('{"summary": "a"}', finish_reason="content_filter"), refusal("Filtered.", code="content_filter")],
)
def test_a_content_filter_is_named_and_does_not_stop_the_audit(ask, mock, answer, caplog):
    mock.answer = lambda _: answer
    assert ask("a", "b") == [None, None]
    assert "content filter withheld 2 answers" in caplog.text


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (said('{"summary": "a', finish_reason="length"), "cut off"),
        (said('{"text": "a"}'), "missing required field `summary`"),
        (refusal("'temperature' does not support 0 with this model."), "'temperature' does not support"),
    ],
)
def test_an_answer_that_is_of_no_use_has_its_cause_named_and_is_not_kept(ask, mock, answer, cause):
    mock.answer = lambda _: answer
    with pytest.raises(KgworkError, match=cause):
        ask("a", "b", temperature=0)
    assert (len(mock.received), list(answers_folder("graph.db").iterdir())) == (1, [])
