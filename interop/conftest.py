import contextlib
import functools
import os
import shutil

import psycopg
import pytest

from devtools import neo4j_server, postgres_server
from interop import corpus, erasure, graphrag_graphs, graphs, lightrag_graphs, processes
from interop.service import serving_model
from interop.setups import SETUPS
from interop.writers import rewording

KINDS = lightrag_graphs.KINDS | graphrag_graphs.KINDS | {"graphiti": graphs.Graphiti}


def pytest_configure(config):
    config.addinivalue_line("markers", "only(**fields): run on the setups whose fields have these values")


def pytest_collection_modifyitems(items):
    """Leave out what does not apply to a framework, so that a skip always means that something is missing."""

    def applies(item):
        wanted = [field for mark in item.iter_markers("only") for field in mark.kwargs.items()]
        return all(getattr(item.callspec.params["setup"], name) == value for name, value in wanted)

    items[:] = filter(applies, items)


@pytest.fixture(scope="session")
def server():
    if missing := neo4j_server.missing_tools():
        pytest.exit(f"Starting Neo4j needs Java 17 or 21, and Maven. Not found: {', '.join(missing)}.", 1)
    with neo4j_server.running(apoc=True) as server:
        yield server


@pytest.fixture(scope="session")
def cypher(server):
    with server.driver() as driver:

        def run(query, **parameters):
            with driver.session(database="neo4j") as session:
                return session.run(query, parameters).values()

        yield run


@pytest.fixture(scope="session")
def postgres():
    if not postgres_server.programs():
        pytest.exit("LightRAG's tables need PostgreSQL with pgvector. `.ci/run` has the command.", 1)
    with postgres_server.running() as url, psycopg.connect(url, autocommit=True) as connection:
        yield connection


@pytest.fixture(scope="session", params=SETUPS, ids=lambda setup: setup.name)
def setup(request):
    return request.param


@pytest.fixture(scope="session")
def writer_of(server):
    """Importing a framework takes seconds, so its setups share one process."""
    with contextlib.ExitStack() as stack:
        yield functools.cache(lambda framework: stack.enter_context(processes.writer(framework, server)))


@pytest.fixture(scope="session")
def writer(setup, writer_of, cypher):
    """The framework's process, on a server without any other framework's constraints and indexes."""
    for (name,) in cypher("SHOW CONSTRAINTS YIELD name"):
        cypher(f"DROP CONSTRAINT `{name}`")
    for (name,) in cypher("SHOW INDEXES YIELD name, type WHERE type <> 'LOOKUP' RETURN name"):
        cypher(f"DROP INDEX `{name}`")
    return writer_of(setup.framework)


@pytest.fixture
def empty_graph(setup, writer, server, cypher, tmp_path, monkeypatch, request):
    """No test can see the user's server, .env or kgwork.toml."""
    for name in [name for name in os.environ if name.startswith(("NEO4J_", "KGWORK_", "PG"))]:
        monkeypatch.delenv(name)
    for name, value in server.environment().items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.chdir(tmp_path)
    cypher("MATCH (n) DETACH DELETE n")
    folder = tmp_path / "working"
    folder.mkdir()
    graph = KINDS.get(setup.name, graphs.Neo4jGraph)(setup, writer, folder, server.uri, cypher)
    if setup.name == "lightrag-postgres":
        graph.use(connection := request.getfixturevalue("postgres"))
        monkeypatch.setenv("PGPASSWORD", connection.info.password)
    return graph


@pytest.fixture
def graph(empty_graph):
    """All three documents, as the framework ingests them."""
    empty_graph.ingest(*corpus.DOCUMENTS)
    assert empty_graph.knowledge() == empty_graph.stated_by(corpus.DOCUMENTS)
    return empty_graph


@pytest.fixture(scope="session")
def graphrag_model():
    with serving_model(rewording.for_graphrag, rewording.embed) as server:
        yield server


@pytest.fixture(scope="session")
def graphrag_project(writer_of, graphrag_model, tmp_path_factory):
    """The last document comes by an update, which leaves a copy of the earlier index."""
    folder = tmp_path_factory.mktemp("graphrag")
    project = graphrag_graphs.GraphRagProject(SETUPS[-1], writer_of("graphrag"), folder, None, None)
    project.options["url"] = graphrag_model.url
    *first, last = erasure.DOCUMENTS.items()
    project.add(dict(first))
    project.add(dict([last]))
    return project


@pytest.fixture
def index(empty_graph, request):
    """The documents of `erasure`, as the framework indexes them with the rewording model."""
    if empty_graph.setup.framework == "graphrag":
        project = request.getfixturevalue("graphrag_project")
        shutil.copytree(project.folder, empty_graph.folder, dirs_exist_ok=True)
        empty_graph.options = project.options
    else:
        empty_graph.options["rewords"] = True
        empty_graph.add(erasure.DOCUMENTS)
    return empty_graph
