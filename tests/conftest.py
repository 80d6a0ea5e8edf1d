import logging
import os
import shutil
from pathlib import Path

import psycopg
import pytest
from playwright.sync_api import sync_playwright

from devtools import neo4j_server, postgres_server
from kgwork._cli.main import main
from kgwork._graph.connect import open_store
from tests.helpers.browsers import running_firefox
from tests.helpers.corpora import serving
from tests.helpers.lab import Lab, serving_jupyterlab
from tests.helpers.random_cases import WIDENED
from tests.helpers.reports import mailed_pages
from tests.stress.scenes import FULL

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
# A test with one of these fixtures needs a server, a browser or public data, so it is marked `slow`.
NEEDS_MORE = {"_server", "_postgres", "_playwright", "each_browser", "show", "lab", "shared_data"}


def unavailable(reason):
    if os.environ.get("CI"):
        pytest.fail(f"{reason} (under CI a skip is a failure)", pytrace=False)
    pytest.skip(reason)


@pytest.hookimpl(tryfirst=True)  # before tests are chosen by their marks
def pytest_collection_modifyitems(items):
    """Neo4j spends most of its time planning, and each change of an index has it plan every query again.

    So its tests come first, where one worker and its server get them all, in two groups by their indexes.
    """

    def place(item):
        given = item.callspec.params if hasattr(item, "callspec") else {}
        on_each_store = "neo4j" in (given.get("graph"), given.get("place"))
        if not (on_each_store or "neo4j_graph" in item.fixturenames):
            return 2
        return int(item.get_closest_marker("keeps_indexes") is not None)

    for item in items:
        if item.get_closest_marker("long_on_neo4j") and place(item) < 2 and not WIDENED:
            item.add_marker("stress")
    items[:] = (item for item in items if FULL or not item.get_closest_marker("stress"))
    items.sort(key=place)
    for item in items:
        if place(item) < 2 or not NEEDS_MORE.isdisjoint(item.fixturenames):
            item.add_marker("slow")


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    """No test can see the user's server, .env or kgwork.toml."""
    for name in [
        name for name in os.environ if name.startswith(("NEO4J_", "KGWORK_", "OPENAI_", "PG", "PLATFORM_"))
    ]:
        monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        unavailable("the public data is not in ../shared/data")
    return SHARED_DATA


@pytest.fixture(scope="session")
def _server():
    if missing := neo4j_server.missing_tools():
        unavailable(f"the Neo4j tests need {' and '.join(missing)}")
    with neo4j_server.running(brief=True) as server, server.driver() as driver:
        yield server, driver


@pytest.fixture
def driver(_server):
    return _server[1]


@pytest.fixture
def cypher(driver):
    def run(query, **parameters):
        with driver.session(database="neo4j") as session:
            return session.run(query, parameters).values()

    return run


@pytest.fixture
def neo4j_graph(_server, _isolated, cypher, monkeypatch, request):
    """The address of the tests' own server, emptied."""
    for name, value in _server[0].environment().items():
        monkeypatch.setenv(name, value)
    cypher("MATCH (n) DETACH DELETE n")
    marker = request.node.get_closest_marker("keeps_indexes")
    kept = ("kgwork_key", "kgwork_search") if marker and marker.args != (False,) else ()
    for kind, query in (
        ("CONSTRAINT", "CONSTRAINTS YIELD name"),
        ("INDEX", "INDEXES YIELD name, type WHERE type <> 'LOOKUP'"),
    ):
        for name in (row[0] for row in cypher(f"SHOW {query}") if not row[0].startswith(kept)):
            cypher(f"DROP {kind} `{name}`")
    return _server[0].uri


@pytest.fixture(scope="session")
def _postgres():
    if not postgres_server.programs():
        unavailable("the tests of LightRAG's tables need PostgreSQL")
    with postgres_server.running() as url, psycopg.connect(url, autocommit=True) as connection:
        if not connection.execute("SELECT 1 FROM pg_available_extensions WHERE name = 'vector'").fetchall():
            unavailable("the tests of LightRAG's tables need pgvector")
        connection.execute("CREATE EXTENSION vector")
        yield connection


@pytest.fixture
def postgres(_postgres, _isolated, monkeypatch):
    """A connection to the tests' own server, which has no table."""
    monkeypatch.setenv("PGPASSWORD", _postgres.info.password)
    for (table,) in _postgres.execute(
        "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
    ).fetchall():
        _postgres.execute(f"DROP TABLE {table}")
    return _postgres


@pytest.fixture
def embedded_graph(tmp_path):
    path = str(tmp_path / "graph.db")
    with open_store(path, create=True):
        return path


@pytest.fixture(params=["embedded", "neo4j"])
def graph(request):
    """An empty graph, on each store in turn."""
    return request.getfixturevalue(f"{request.param}_graph")


@pytest.fixture
def store(graph):
    with open_store(graph) as store:
        yield store


@pytest.fixture(scope="module")  # its event loop would be in the way of other modules' tests
def _playwright():
    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="module")
def browser(_playwright):
    """Chromium. A test of how a page behaves asks for `each_browser`, and so runs in Firefox too.

    There, a file comes through `tests.helpers.browsers.downloaded`. A report's test has `in_each_browser`.
    """
    if not (chromium := shutil.which("chromium")):
        unavailable("the tests of the pages need chromium on the PATH")
    with _playwright.chromium.launch(executable_path=chromium) as browser:
        yield browser


@pytest.fixture(scope="module")
def firefox(_playwright):
    """It takes seconds to start, so few modules should use it."""
    if not (program := shutil.which("firefox") or shutil.which("firefox-esr")):
        unavailable("the tests of the pages need firefox on the PATH")
    with running_firefox(_playwright, program) as browser:
        yield browser


@pytest.fixture(params=["browser", "firefox"], ids=["chromium", "firefox"])
def each_browser(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def show(request):
    """Opens a report in Chromium, or with the mark `tests.helpers.reports.in_each_browser` in Firefox too."""
    with mailed_pages(request.getfixturevalue(getattr(request, "param", "browser"))) as open_page:
        yield open_page


@pytest.fixture(scope="session")
def _jupyterlab(tmp_path_factory):
    with serving_jupyterlab(tmp_path_factory.getbasetemp()) as server:
        yield server


@pytest.fixture
def lab(request, _jupyterlab):
    """A page of the one JupyterLab that the tests share. `lab.open(graph="graph.db")` gives the dashboard.

    Each `open` starts a kernel in the test's folder, which takes seconds, so do much in one.
    The kernel does not see the test's environment: write what it needs into `.env`.
    It is in Chromium, unless the test gives this fixture the parameter "firefox".
    """
    browser = request.getfixturevalue(getattr(request, "param", "browser"))
    with browser.new_page(viewport={"width": 1400, "height": 1800}) as page:
        page.set_default_timeout(60_000)
        yield (opened := Lab(_jupyterlab, page))
        opened.end_kernels()


@pytest.fixture
def printed(browser):
    def print_to_pdf(html, name="printed.pdf", **options):
        with browser.new_page() as page:
            page.set_content(html)
            Path(name).write_bytes(page.pdf(margin={"top": "25mm", "bottom": "25mm"}, **options))
        return name

    return print_to_pdf


@pytest.fixture
def service(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serving() as server:
        yield server


@pytest.fixture
def command(capfd):
    """Runs a kgwork command, and gives its exit status and all that it printed."""

    def run(*arguments):
        try:
            status = main(list(map(str, arguments)))
        except SystemExit as stop:
            status = stop.code
        return status, "".join(capfd.readouterr())

    yield run
    logging.getLogger("dbos").handlers.clear()  # they write to the captured stream, which now closes
