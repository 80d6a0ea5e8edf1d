"""The Neo4j store: connection, transactions and indexes."""

import contextlib
import logging
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import neo4j
import tenacity
from neo4j import exceptions

from kgwork._base.errors import KgworkError
from kgwork._graph.model import GraphInfo, Lookup
from kgwork._graph.neo4j.channels import Channel, ReadChannel
from kgwork._graph.neo4j.errors import FAILURES, explained
from kgwork._graph.neo4j.queries import MARK_LABEL, Neo4jTransaction, pattern, quoted
from kgwork._graph.neo4j.search import Neo4jSearch
from kgwork._graph.neo4j.vectors import measure
from kgwork._graph.neo4j.words import Neo4jWords
from kgwork._graph.store import KEYS, whole_pages
from kgwork._graph.values import digest
from kgwork._graph.vectors import Measured

_OLDEST_SERVER = (5, 26)  # for labels and types given as parameters
_CONNECT_SECONDS = 10
_WRITE_SECONDS = 600  # Neo4j would wait for another writer's lock for ever
_INDEX_SECONDS = 600
_SCHEMA_CLASHES = ("TransientError", "AlreadyExists")
_SCHEMA_PAUSES = (0.1, 0.5, 2)


class Neo4jStore:
    def __init__(self, uri: str, environment: Mapping[str, str]) -> None:
        self._uri, self._id = uri, ""
        self._database = environment.get("NEO4J_DATABASE") or None
        self._bookmarks = neo4j.GraphDatabase.bookmark_manager()  # in a cluster, read our own writes
        self._background = ThreadPoolExecutor(2)
        password = environment.get("NEO4J_PASSWORD")
        try:
            _ = urlsplit(uri).port  # the driver would take a port that is no number for a service's name
            self._driver = neo4j.GraphDatabase.driver(
                uri,
                auth=(environment.get("NEO4J_USERNAME") or "neo4j", password) if password else None,
                connection_timeout=_CONNECT_SECONDS,
                connection_acquisition_timeout=2 * _CONNECT_SECONDS,
                notifications_min_severity="OFF",
                telemetry_disabled=True,
            )
        except (exceptions.ConfigurationError, ValueError) as error:
            raise KgworkError(f"{uri} is not a Neo4j address. Write it like neo4j://host:7687.") from error
        try:
            self._introduce()
        except BaseException:
            self.close()
            raise

    def _introduce(self) -> None:
        with self.read() as transaction:
            self._id, self._database = transaction.run("CALL db.info() YIELD id, name RETURN id, name")
            version, edition = transaction.run(
                """CALL dbms.components() YIELD name, versions, edition WHERE name = 'Neo4j Kernel'
                RETURN versions[0], edition"""
            )
        self._version = f"{version} {edition}"
        if tuple(int(part) for part in version.split("-")[0].split(".")[:2]) < _OLDEST_SERVER:
            raise KgworkError(f"{self._uri} runs Neo4j {version}. kgwork needs 5.26 or later.")

    def info(self, *, counting: bool = True) -> GraphInfo:
        if not counting:
            return GraphInfo(self._id, "Neo4j", self._version, self._uri, 0, 0)
        with self.read() as transaction:
            nodes, relationships = transaction.run(
                f"RETURN COUNT {{ () }} - COUNT {{ (:{MARK_LABEL}) }}, COUNT {{ ()-->() }}"
            )
        return GraphInfo(self._id, "Neo4j", self._version, self._uri, nodes, relationships)

    def revision(self) -> object:
        """The bookmark of a read names the last transaction that was committed."""
        with self._explaining(writing=False), self._session(neo4j.READ_ACCESS) as session:
            session.run("MATCH (x) RETURN 1 LIMIT 1").consume()
            return self._id, session.last_bookmarks().raw_values or object()

    def vocabulary(self) -> tuple[set[str], set[str]]:
        with self.read() as transaction:
            (labels,) = transaction.run("CALL db.labels() YIELD label RETURN collect(label)")
            (types,) = transaction.run(
                "CALL db.relationshipTypes() YIELD relationshipType RETURN collect(relationshipType)"
            )
        return set(labels) - {MARK_LABEL}, set(types)

    def read(self) -> contextlib.AbstractContextManager[Neo4jTransaction]:
        return self._reading(None)

    def write(self) -> contextlib.AbstractContextManager[Neo4jTransaction]:
        return self._writing(_WRITE_SECONDS)

    def measure_vectors(self, name: str, ids: Sequence[int], *, relationships: bool) -> Iterator[Measured]:
        """Neo4j loads a list to count it, which takes as long as the rest of an audit. So it starts now."""

        def of_page(page: Sequence[int]) -> Measured:
            with self.read() as transaction:
                return measure(transaction, name, page, relationships=relationships)

        return self._background.map(of_page, whole_pages(ids))

    def create_indexes(self, prefix: str, lookups: Collection[Lookup]) -> None:
        for lookup in lookups:
            if lookup.label is None:
                continue
            target = f"FOR {pattern(lookup)} ON (x.{quoted(lookup.property)})"
            name = f"{prefix}_{digest(target)[:8]}"
            if self._try(f"CREATE INDEX {quoted(name)} IF NOT EXISTS {target}") is None:
                logging.getLogger("kgwork").warning(
                    "Neo4j refused to create an index. Unless it has one already, the work is slower. "
                    "An administrator can run: CREATE INDEX IF NOT EXISTS %s",
                    target,
                )
            # The wait fails if ours was not needed, or if a key is too long to index.
            if self._try(f"CALL db.awaitIndex('{name}', {_INDEX_SECONDS})") is None:
                self.drop_indexes(name)

    def drop_indexes(self, prefix: str) -> None:
        for (name,) in self._try("SHOW INDEXES YIELD name") or []:
            if name.startswith(prefix):
                self._try(f"DROP INDEX {quoted(name)} IF EXISTS")

    def has_keys(self) -> bool:
        found = self.command("SHOW UNIQUE CONSTRAINTS YIELD labelsOrTypes, properties")
        return any(list(record) == [[MARK_LABEL], ["name"]] for record in found)

    def create_keys(self, lookups: Collection[Lookup]) -> None:
        # Not constraints on these: they would refuse the repeated keys that other writers make, or have made.
        self.create_indexes(KEYS, lookups)
        constraint = (
            f"CREATE CONSTRAINT {KEYS}_turn IF NOT EXISTS FOR (x:{MARK_LABEL}) REQUIRE x.name IS UNIQUE"
        )
        try:
            self.command(constraint)
        except KgworkError as error:
            raise KgworkError(
                f"Commits need a constraint, to take turns. Have an administrator run `{constraint}`. {error}"
            ) from error

    def users_schema(self) -> list[str]:
        indexes = self._try("SHOW INDEXES YIELD name, type WHERE type <> 'LOOKUP' RETURN name") or []
        constraints = self._try("SHOW CONSTRAINTS YIELD name") or []  # one shares its name with its index
        return sorted({name for (name,) in indexes + constraints if not name.startswith("kgwork_")})

    def scrub(self, *, always: bool = False) -> None:
        """Neo4j's files are out of a client's reach."""

    def search_index(self) -> Neo4jSearch:
        return Neo4jSearch(self)

    def word_index(self) -> Neo4jWords:
        return Neo4jWords(self)

    def command(self, query: str, **parameters: Any) -> list[neo4j.Record]:
        """Run a schema command, which must be safe to repeat: two processes may send the same at once."""
        with self._explaining(writing=True), self._session(neo4j.WRITE_ACCESS) as session:
            retrying = tenacity.Retrying(
                retry=tenacity.retry_if_exception(_is_schema_clash),
                wait=tenacity.wait_chain(*map(tenacity.wait_fixed, _SCHEMA_PAUSES)),
                stop=tenacity.stop_after_attempt(len(_SCHEMA_PAUSES) + 1),
                reraise=True,
            )
            return retrying(lambda: list(session.run(f"CYPHER 5 {query}", parameters)))

    def close(self) -> None:
        self._background.shutdown(cancel_futures=True)
        self._driver.close()

    def _try(self, query: str) -> list[neo4j.Record] | None:
        """None if the server refuses the command: kgwork then works without the index."""
        try:
            return self.command(query)
        except KgworkError as error:
            if isinstance(error.__cause__, exceptions.DriverError):
                raise
            return None

    @contextlib.contextmanager
    def _reading(self, timeout: float | None) -> Iterator[Neo4jTransaction]:
        # A server that has never answered is more likely a wrong address than a passing fault.
        channel = ReadChannel(partial(self._session, neo4j.READ_ACCESS), timeout, reconnects=bool(self._id))
        with self._explaining(writing=False), contextlib.closing(channel):
            yield Neo4jTransaction(channel, locking=False, beside=self._reading)

    @contextlib.contextmanager
    def _writing(self, timeout: float | None) -> Iterator[Neo4jTransaction]:
        with (
            self._explaining(writing=True),
            self._session(neo4j.WRITE_ACCESS) as session,
            session.begin_transaction(timeout=timeout) as transaction,
        ):
            # In a cluster, what is read beside it must come from no follower that lags.
            yield Neo4jTransaction(Channel(transaction), locking=True, beside=self._writing)

    def _session(self, access: str) -> neo4j.Session:
        return self._driver.session(
            database=self._database, default_access_mode=access, bookmark_manager=self._bookmarks
        )

    @contextlib.contextmanager
    def _explaining(self, *, writing: bool) -> Iterator[None]:
        try:
            yield
        except FAILURES as error:
            raise explained(error, self._uri, writing=writing) from error


def _is_schema_clash(error: BaseException) -> bool:
    return isinstance(error, exceptions.Neo4jError) and any(
        sign in (error.code or "") for sign in _SCHEMA_CLASHES
    )
