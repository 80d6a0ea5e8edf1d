"""Neo4j's errors in plain words, sorted by what can be done about them."""

from typing import TypeAlias

from neo4j import exceptions

from kgwork._base.errors import KgworkError
from kgwork._graph.store import TooLargeToIndexError, WriteRejectedError

Failure: TypeAlias = exceptions.Neo4jError | exceptions.DriverError
FAILURES = (exceptions.Neo4jError, exceptions.DriverError)

# Which of these stands for the limit on one transaction depends on the server's version.
MEMORY_LIMITS = ("MemoryPoolOutOfMemoryError", "TransactionMemoryLimit", "TransactionOutOfMemoryError")
# A smaller transaction, or a second try, may get past these.
_REJECTIONS = ("ConstraintValidationFailed", "DeadlockDetected", "EntityNotFound", *MEMORY_LIMITS)

_TO_READ = "To read a graph, kgwork needs the role `reader`, or ACCESS, MATCH and EXECUTE PROCEDURE."
_TO_WRITE = (
    "To change a graph, kgwork needs the role `publisher`, or MATCH, WRITE and NAME MANAGEMENT. "
    "The role `editor` lacks the last, which lets kgwork create the labels and property names "
    "of its marker and its locks."
)
_TO_INDEX = "For that, kgwork needs the role `architect`, or INDEX MANAGEMENT and CONSTRAINT MANAGEMENT."


def code_of(error: BaseException) -> str:
    return (error.code or "").rpartition(".")[2] if isinstance(error, exceptions.Neo4jError) else ""


def explained(error: Failure, uri: str, *, writing: bool) -> KgworkError:
    if isinstance(error, exceptions.DriverError):
        return KgworkError(
            f"Neo4j at {uri} cannot be reached, or the connection broke. "
            "Check the address (`+s` needs TLS) and that the server is up, then run the command again."
        )
    code = code_of(error)
    message = " ".join((error.message or code).split())
    if "too large to index" in message:  # it has no code of its own
        return TooLargeToIndexError(f"Neo4j rejected the transaction: {message[:200]}")
    if writing and code in _REJECTIONS:
        return WriteRejectedError(f"Neo4j rejected the transaction: {message}")
    if code in MEMORY_LIMITS:
        return KgworkError(
            f"Neo4j at {uri} has too little memory even for the smallest read: {message}\n"
            "Raise that limit, or wait until the server is less busy, and run the command again."
        )
    if code == "Forbidden":
        needs = _TO_INDEX if message.startswith("Schema operation") else _TO_WRITE if writing else _TO_READ
        return KgworkError(
            f"Neo4j at {uri} does not let this account do that: {message}\n"
            f"{needs} Have that granted, or set NEO4J_USERNAME, and run the command again."
        )
    if code == "AuthenticationRateLimit":
        return KgworkError("Neo4j refuses logins after several wrong passwords. Wait a moment and retry.")
    if isinstance(error, exceptions.AuthError):
        return KgworkError(
            f"Neo4j at {uri} refused the login. "
            "Set NEO4J_USERNAME and NEO4J_PASSWORD in the environment or in .env."
        )
    if code == "DatabaseNotFound":
        return KgworkError(f"Neo4j at {uri} has no such database. Check NEO4J_DATABASE.")
    return KgworkError(f"Neo4j at {uri} failed ({code}): {message}\nMend that, and run it again.")
