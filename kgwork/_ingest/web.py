"""HTTP with limits on time, size and tries. No message repeats a service's address or its token."""

import time
from collections.abc import Mapping
from typing import Any, NamedTuple

import requests
from tenacity import RetryCallState, Retrying, retry_if_exception_type, retry_if_result, stop_after_attempt
from urllib3.exceptions import HTTPError, ProtocolError

from kgwork._base.http import LONGEST_PAUSE, PAUSES, asked_pause, excerpt
from kgwork._base.stop import checkpoint, pause
from kgwork._graph.connect import environment
from kgwork._ingest.job import HaltError, PassingError
from kgwork._ingest.readers.document import LARGEST_FILE
from kgwork._ingest.urls import is_url

_CONNECT_SECONDS = 10
_MAY_PASS = (408, 425, 429, 500, 502, 503, 504)

_not_before: dict[str, float] = {}  # by host


class Answer(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes


class Service(NamedTuple):
    variable: str  # which holds its address
    url: str
    token_variable: str
    token: str
    timeout: float


class _UnreachableError(PassingError):
    pass


def service_at(variable: str, token_variable: str, timeout: float) -> Service:
    """There is no default address: documents go only where the user sends them."""
    url, token = (environment().get(name, "").strip() for name in (variable, token_variable))
    if not is_url(url):
        raise HaltError(f"Set {variable} to the service's http:// or https:// address, here or in .env.")
    if not (token.isascii() and token.isprintable()):
        raise HaltError(f"{token_variable} holds a character that no token has. Copy it again.")
    return Service(variable, url, token_variable, token, timeout)


def post(service: Service, payload: object) -> bytes:
    def as_bearer(request: Any) -> Any:
        request.headers["Authorization"] = f"Bearer {service.token}"
        return request

    who, auth = f"The service at {service.variable}", as_bearer if service.token else None
    try:
        answer = _with_retries(who, "POST", service.url, service.timeout, json=payload, auth=auth)
    except _UnreachableError as error:
        raise HaltError(f"{error} Check the address, and that it is running.") from error
    if answer.status < 300:
        return answer.body
    if answer.status in (401, 403):  # such an answer may quote the token
        raise HaltError(f"{who} refused the login ({answer.status}). Check {service.token_variable}.")
    words = excerpt(answer.body.decode(errors="replace"), service.token, service.url)
    said = f"{who} answered with {answer.status}: {words}"
    # A wrong address, or a quota that is used up, is no fault of one document.
    is_general = (
        answer.status in (*range(300, 400), 402, 404, 405, 429)
        or asked_pause(answer.headers, 0) > LONGEST_PAUSE
    )
    raise (HaltError if is_general else PassingError)(said)


def fetch(url: str, timeout: float) -> Answer:
    if time.monotonic() < _not_before.get(host := url.split("/")[2].lower(), 0):
        raise PassingError("Its server has asked for a long pause.")
    answer = _with_retries("Its server", "GET", url, timeout)
    if answer.status != 200:
        if (seconds := asked_pause(answer.headers, 0)) > LONGEST_PAUSE:
            _not_before[host] = time.monotonic() + seconds
        raise PassingError(f"Its server answered with {answer.status}.")
    return answer


def _with_retries(who: str, method: str, url: str, timeout: float, **options: Any) -> Answer:
    """After the last try, its answer or its error counts."""

    def may_pass(answer: Answer) -> bool:
        return answer.status in _MAY_PASS and asked_pause(answer.headers, 0) <= LONGEST_PAUSE

    def seconds(state: RetryCallState) -> float:
        usual, outcome = PAUSES[min(state.attempt_number, len(PAUSES)) - 1], state.outcome
        return asked_pause(outcome.result().headers, usual) if outcome and not outcome.failed else usual

    retrying = Retrying(
        sleep=pause,
        stop=stop_after_attempt(len(PAUSES) + 1),
        wait=seconds,
        retry=retry_if_exception_type(PassingError) | retry_if_result(may_pass),
        retry_error_callback=lambda state: state.outcome and state.outcome.result(),
    )
    return retrying(_once, who, method, url, timeout, options)


def _once(who: str, method: str, url: str, timeout: float, options: Mapping[str, Any]) -> Answer:
    deadline, body = time.monotonic() + timeout, bytearray()
    too_slow = PassingError(f"{who} did not answer within {timeout:g} seconds. --timeout allows more.")
    limits = min(_CONNECT_SECONDS, timeout), timeout
    try:
        # A service's redirect would send the text elsewhere.
        with requests.request(
            method, url, timeout=limits, stream=True, allow_redirects=method == "GET", **options
        ) as response:
            # `read1` returns what has come, so a server that drips cannot outlast the deadline.
            while part := response.raw.read1(2**16, decode_content=True):
                checkpoint()
                body += part
                if len(body) > LARGEST_FILE:
                    return Answer(413, {}, b"")
                if time.monotonic() > deadline:
                    raise too_slow
            return Answer(response.status_code, response.headers, bytes(body))
    except (requests.RequestException, HTTPError, ValueError) as error:
        if time.monotonic() > deadline and not isinstance(error, requests.ConnectTimeout):
            raise too_slow from None
        if isinstance(error, HTTPError) or any(type(cause) is ProtocolError for cause in error.args):
            raise PassingError(f"{who} broke the connection.") from None
        raise _UnreachableError(f"{who} cannot be reached ({type(error).__name__}).") from None
