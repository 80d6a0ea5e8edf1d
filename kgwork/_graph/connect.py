"""From what the user names to an open store."""

import contextlib
import importlib
import io
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from dotenv import dotenv_values

from kgwork._base.errors import KgworkError
from kgwork._base.files import read_utf8
from kgwork._graph.sqlite.store import SqliteStore
from kgwork._graph.store import Store

_NEO4J_URI = re.compile(r"(neo4j|bolt)(\+s|\+ssc)?://", re.IGNORECASE)
# Neo4j's driver imports pandas and pyarrow only to accept their values, which triples its time to load.
# A process in which nobody else uses the driver may name them here.
HIDDEN_FROM_DRIVER: set[str] = set()


def locate(graph: str | os.PathLike[str] | None) -> str:
    """The graph's path or address, in a form that is safe to write down."""
    location = os.fspath(graph) if graph else default_graph()
    if not location:
        raise KgworkError(
            "No graph was named. Give a file, a folder or a neo4j:// address: as `--graph` in a command, "
            "or as `graph` in Python or a notebook. Or set NEO4J_URI."
        )
    if "://" not in location:
        return location
    # Neither message repeats the address, which may hold a password.
    if not _NEO4J_URI.match(location):
        raise KgworkError("The graph's address must start with neo4j://, neo4j+s:// or bolt://.")
    if "@" in location or "?" in location:
        raise KgworkError(
            "The graph's address may hold only a host and a port. "
            "Set NEO4J_USERNAME and NEO4J_PASSWORD in the environment or in .env."
        )
    return location


def default_graph() -> str:
    return environment().get("NEO4J_URI", "")


def written_as(location: str) -> str:
    """As a store gives its own location."""
    return location if "://" in location else str(Path(os.path.expanduser(location)).resolve())


def open_store(graph: str | os.PathLike[str] | None, *, create: bool = False) -> contextlib.closing[Store]:
    location = locate(graph)
    if "://" in location:
        with _hiding(HIDDEN_FROM_DRIVER - sys.modules.keys()):
            importlib.import_module("neo4j")
        from kgwork._graph.neo4j.store import Neo4jStore  # its driver is slow to import

        return contextlib.closing(Neo4jStore(location, environment()))
    return contextlib.closing(SqliteStore(Path(os.path.expanduser(location)), create=create))


@contextlib.contextmanager
def _hiding(modules: set[str]) -> Iterator[None]:
    """Meanwhile they seem not to be installed."""
    sys.modules.update(dict.fromkeys(modules))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in modules:
            del sys.modules[name]


def environment() -> dict[str, str]:
    text = read_utf8(Path(".env")) if Path(".env").is_file() else ""
    # Without interpolation, so that a password may hold `${`.
    from_file = dotenv_values(stream=io.StringIO(text), interpolate=False)
    return {name: value for name, value in from_file.items() if value is not None} | dict(os.environ)
