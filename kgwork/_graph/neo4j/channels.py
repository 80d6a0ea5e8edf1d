"""How queries reach Neo4j. A read that fails is sent again or in parts, and a write never is.

Only the journal can tell whether a batch may run again. A read loses nothing by going on in a new
transaction, since Neo4j shows a transaction each commit of other writers anyway.
"""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

import neo4j
import tenacity

from kgwork._base.stop import checkpoint, pause
from kgwork._graph.neo4j.errors import FAILURES, MEMORY_LIMITS, code_of
from kgwork._graph.store import T, U

RETRY_SECONDS = 30  # as long as the driver's own retries last, which is enough for a change of leader


class Channel:
    """A transaction that ends with its first error."""

    def __init__(self, transaction: neo4j.Transaction) -> None:
        self._transaction = transaction

    def send(self, query: str, parameters: dict[str, Any]) -> list[neo4j.Record]:
        return list(self._transaction.run(f"CYPHER 5 {query}", parameters))

    def attempt(self, work: Callable[[], T], smaller: Callable[[], T] | None = None) -> T:
        """The result of `work`, which sends queries. `smaller` gives the same with less memory."""
        return work()

    def in_parts(self, read: Callable[[list[T]], list[U]], items: Sequence[T]) -> list[U]:
        """What is read for these items, which are halved for as long as they are too many."""

        def halves() -> list[U]:
            middle = len(items) // 2
            return self.in_parts(read, items[:middle]) + self.in_parts(read, items[middle:])

        return self.attempt(lambda: read(list(items)), halves if len(items) > 1 else None) if items else []


class ReadChannel(Channel):
    """It begins another transaction after each error."""

    def __init__(
        self, session: Callable[[], neo4j.Session], timeout: float | None, *, reconnects: bool
    ) -> None:
        self._new_session, self._timeout, self._reconnects = session, timeout, reconnects
        self._session: neo4j.Session | None = None

    def send(self, query: str, parameters: dict[str, Any]) -> list[neo4j.Record]:
        try:
            if self._session is None:
                self._session = self._new_session()
                self._transaction = self._session.begin_transaction(timeout=self._timeout)
            return super().send(query, parameters)
        except FAILURES:
            self.close()
            raise

    def attempt(self, work: Callable[[], T], smaller: Callable[[], T] | None = None) -> T:
        def may_pass(error: BaseException) -> bool:
            if code_of(error) in MEMORY_LIMITS:  # other transactions may be using up a shared pool
                return smaller is None and code_of(error) != "TransactionOutOfMemoryError"
            if isinstance(error, neo4j.exceptions.DriverError):
                return self._reconnects and error.is_retryable()
            return isinstance(error, neo4j.exceptions.Neo4jError) and error.is_retryable()

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(may_pass),
            wait=tenacity.wait_exponential(multiplier=0.1, max=4),
            stop=lambda tries: tries.idle_for >= RETRY_SECONDS,
            sleep=pause,
            reraise=True,
        )
        try:
            return retrying(work)
        except neo4j.exceptions.Neo4jError as error:
            if smaller is None or code_of(error) not in MEMORY_LIMITS:
                raise
        checkpoint()
        return smaller()

    def close(self) -> None:
        """What was read stands, whatever becomes of the connection."""
        session, self._session = self._session, None
        if session:
            with contextlib.suppress(*FAILURES):
                session.close()
