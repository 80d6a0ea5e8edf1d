"""A URL's token is sent to its server, and written nowhere."""

import shutil
from pathlib import Path

import pytest

import kgwork
from devtools import postgres_server
from kgwork._ingest.urls import without_secrets
from tests.conftest import unavailable
from tests.helpers.corpora import ingest, outcomes, reasons, sources, started, wait_until
from tests.helpers.extractions import commit, hits, result
from tests.helpers.graphs import apply, approved, edit

TOKEN = "Tok3n9fQ2xLmW7"


@pytest.fixture
def site(service):
    """It wants a token, and puts that into each page's own address too."""

    def answer(request):
        if TOKEN not in request.path or "lost" in request.path:
            return 403, {}, request.path.encode()
        page = f'<link rel="canonical" href="{service.url}{request.path}"><p>We met {service.name}.'
        return 200, {"Content-Type": "text/html"}, page.encode()

    service.answer, service.name = answer, "Ada Lovelace"
    return service


def manifest(*rows, header="url"):
    Path("list.csv").write_text("\n".join([header, *rows]))
    return "list.csv"


def holders(folder="."):
    files = (path for path in Path(folder).rglob("*") if path.is_file() and path.name != "list.csv")
    return [str(path) for path in files if TOKEN.encode() in path.read_bytes()]


@pytest.mark.parametrize(
    ("query", "left"),
    [
        ("?X-Amz-Date={}&X-Amz-Credential={}&X-Amz-Signature={}&x-id=Get", "?x-id=Get"),
        ("?sv=2024&se={}&sp=r&sr=b&sig={}", ""),
        ("?Expires=1{}&Policy={}&Signature={}&Key-Pair-Id={}", ""),
        ("?id=7&access_token={}", "?id=7"),
        ("?file=notes.pdf&api-key={}&category=science", "?file=notes.pdf&category=science"),
        (".pdf?token={}", ".pdf"),
        ("?id=7&token={}", "?id=7"),
        ("?api_key={}&ts=2026&se=1&policy=3", "?ts=2026&se=1&policy=3"),
        ("#access_token={}", ""),
        (";jsessionid={}?page=2", "?page=2"),
    ],
)
def test_credentials_are_no_part_of_a_url(query, left):
    assert (
        without_secrets("https://example.org/a" + query.replace("{}", TOKEN))
        == f"https://example.org/a{left}"
    )


@pytest.mark.parametrize(
    "query", ["?{}", "?{}==", "?share={}", "?id={}", "?a=1;auth={}", "?u=http://a/?sig={}"]
)
def test_any_other_value_that_could_be_a_secret_is_hidden_and_still_tells_urls_apart(query):
    one, other = (without_secrets("https://example.org/a" + query.format(TOKEN + end)) for end in "12")
    assert (TOKEN in one, one == other, without_secrets(one)) == (False, False, one)


@pytest.mark.parametrize("value", ["4711", "PROJ-1234", TOKEN])
@pytest.mark.parametrize(
    "name", ["?ticket", "?session", "?sign", "?pass", "?key", "?code", "?t", "?token", "?pageToken", ";token"]
)
def test_a_value_that_may_pick_the_document_or_be_a_secret_becomes_a_digest(name, value):
    one, other = (without_secrets(f"https://example.org/a{name}={value}{end}") for end in "12")
    assert (value in one, one == other, without_secrets(one)) == (False, False, one)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ticket", "exp", "sig", "token"])
def test_an_id_depends_on_its_own_row_alone_and_replaces_no_other_document(embedded_graph, service, name):
    service.answer = lambda request: (200, {"Content-Type": "text/plain"}, b"We met Ada Lovelace.")
    one, other = (f"{service.url}/show?{name}={number}" for number in "12")
    first, second = (outcomes(ingest(manifest(url), embedded_graph)) for url in (one, other))
    both = ingest(manifest(other, one), embedded_graph)
    assert (list((first | second).values()), both["unchanged"], both["gone"]) == (["new"] * 2, 2, [])


@pytest.mark.slow
@pytest.mark.parametrize("header", ["url", "url,version", "url,id"])
def test_a_token_is_written_nowhere_and_may_change(embedded_graph, site, command, header):
    def listed(token):
        urls = [f"{site.url}/{page}sig={token}#{token}" for page in ("?id=1&", "?id=2&", "lost?")]
        return manifest(
            *(url if header == "url" else f"{url},{url if 'id' in header else 1}" for url in urls),
            header=header,
        )

    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ingest(listed(f"{TOKEN}a"), embedded_graph, progress=interrupt)
    assert (len(list(Path().rglob("queue.db"))), holders()) == (1, [])
    said = command("ingest", listed(f"{TOKEN}b"), "--graph", embedded_graph)[1]
    assert sources(embedded_graph) == [f"list:{site.url}/?id={number}" for number in "12"]
    again = ingest(listed(f"{TOKEN}c"), embedded_graph, retry=True)
    assert (len(sources(embedded_graph)), again["gone"], list(reasons(again))) == (
        2,
        [],
        [f"{site.url}/lost"],
    )
    said += command("ingest", manifest(f"{site.url}/?id=1&sig={TOKEN}"), "--graph", embedded_graph)[1]
    said += command("search", "Ada", "--graph", embedded_graph)[1] + command("status")[1]
    assert ("Gone from" in said, TOKEN in said, holders()) == (True, False, [])


def test_rows_that_differ_in_their_token_alone_stay_apart(embedded_graph, site):
    one, other = (f"{site.url}/get?token={TOKEN}{end}" for end in "12")
    assert list(outcomes(ingest(manifest(one, other, one), embedded_graph)).values()) == ["new"] * 2
    done = ingest(manifest(other), embedded_graph)
    assert (done["unchanged"], len(done["gone"]), len(sources(embedded_graph)), holders()) == (1, 1, 2, [])


@pytest.mark.parametrize(
    "rows",
    [
        ["url", f"http://me:{TOKEN}@127.0.0.1/a"],
        ["url", f"http://me:{TOKEN}/x@127.0.0.1/a"],
        ["url", f"127.0.0.1/a?sig={TOKEN}"],
        ["url,note", f",http://127.0.0.1/a?sig={TOKEN}"],
        ["url,date", f"http://127.0.0.1/a?sig={TOKEN},soon"],
        ["id,url", *[f"http://127.0.0.1/a?sig={TOKEN},a.txt"] * 2],
        ["url", *(f"http://127.0.0.1/a?api_key={TOKEN}{end}" for end in "12")],
        [],
    ],
)
def test_no_refusal_repeats_a_token(rows):
    source = manifest(*rows[1:], header=rows[0]) if rows else f"http://127.0.0.1/a?sig={TOKEN}"
    with pytest.raises(kgwork.KgworkError) as raised:
        ingest(source, "graph.db", since="2020-01-01")
    assert (TOKEN in str(raised.value), holders()) == (False, [])


def test_an_id_that_was_stored_with_its_token_keeps_working(embedded_graph, site):
    graph, urls = embedded_graph, [f"{site.url}/{page}?sig={TOKEN}" for page in "ab"]
    for url in urls:
        commit(result(f"list:{url}", "Old Name"), graph)
        place = {"corpus_location": str(Path("list.csv").resolve()), "document_id": url, "path": url}
        own = {"corpus": "list", "fingerprint": "old", "extractor": "names", **place}
        edit(graph, f"list:{url}", **own, extracted_properties=["name", *own])
    shutil.rmtree("reports")
    stored = sources(graph)
    assert list(outcomes(ingest(manifest(*urls), graph)).values()) == ["replaced"] * 2
    site.name = "Alan Turing"
    done = ingest(manifest(f"{urls[0]}new"), graph)
    assert (outcomes(done), len(done["gone"])) == ({f"{site.url}/a": "replaced"}, 1)
    assert ingest("list.csv", graph, rescore=True)["set_aside"] == []
    assert (sources(graph), hits(graph, "Turing"), holders("reports")) == (stored, ["Alan Turing"], [])
    assert (kgwork.disable_source(stored[0], graph), hits(graph, "Turing")) == (True, [])
    apply(approved(graph, forget_from=Path(done["run"], "gone.txt")), graph)
    assert sources(graph) == stored[:1]


@pytest.mark.slow
def test_a_worker_fetches_a_signed_url(embedded_graph, site, monkeypatch):
    if not postgres_server.programs():
        unavailable("the tests of workers need PostgreSQL")
    words = manifest(f"{site.url}/a?sig={TOKEN}"), "--graph", embedded_graph
    with postgres_server.running() as url:
        monkeypatch.setenv("KGWORK_QUEUE_URL", url)
        with started("ingest", *words, "--workers-only") as run:
            wait_until(lambda: "are queued" in run.log.read_text(), run)
            with started("worker", *words[1:]) as worker:
                wait_until(lambda: run.poll() is not None, worker)
    assert (run.returncode, sources(embedded_graph), holders()) == (0, [f"list:{site.url}/a"], [])
