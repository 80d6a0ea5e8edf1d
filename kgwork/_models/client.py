"""The connection to a service that speaks OpenAI's protocol. No message repeats its address or its token."""

import logging
import os
import time
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit

from tenacity import RetryCallState, Retrying, retry_if_exception_type

from kgwork._base.errors import KgworkError
from kgwork._base.http import LONGEST_PAUSE, PAUSES, asked_pause, excerpt
from kgwork._base.stop import checkpoint, pause

if TYPE_CHECKING:
    import openai

BUSY_PAUSES = (*PAUSES, 4, 8, 16, 32, 60, 60, 60)  # four minutes, which outlasts a limit per minute
_BUSY = (429, 503, 529)
_MAY_PASS = (408, 409, 425, *range(500, 600))
_GENERAL = (*range(300, 400), 402, 404, 405, *_BUSY)
_CONNECT_SECONDS = 10
_LARGEST_ANSWER = 2**28


class Endpoint(NamedTuple):
    name: str  # begins a sentence: "The chat service"
    url: str
    token_variable: str
    token: str
    timeout: float
    timeout_setting: str


class ServiceError(KgworkError):
    """It is `general` if no other request would fare better. `pauses` go before each further try."""

    def __init__(
        self, message: str, *, general: bool = False, pauses: tuple[float, ...] = (), status: int = 0
    ) -> None:
        super().__init__(message)
        self.general, self.pauses, self.status = general, pauses, status
        self.said = ""  # all of the service's own words, to tell causes apart. They may quote the token.


def require_plain_url(url: str, token_variable: str) -> None:
    """For a settings file, which must hold no secret. Azure's addresses may name a version."""
    parts = urlsplit(url)
    has_more = "@" in parts.netloc or any(name != "api-version" for name, _ in parse_qsl(parts.query, True))
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or has_more:
        raise ValueError(
            f"`url` must be a plain http:// or https:// address. The token goes in {token_variable}"
        )


class Client:
    """Threads may share one."""

    def __init__(self, endpoint: Endpoint) -> None:
        import openai  # it is slow to import

        if not (endpoint.token.isascii() and endpoint.token.isprintable()):
            message = f"{endpoint.token_variable} holds a character that no token has. Copy it again."
            raise ServiceError(message, general=True)
        self.endpoint = endpoint
        base, _, query = endpoint.url.partition("?")
        # A redirect would send the text, and perhaps the token, where the user did not.
        connections = openai.DefaultHttpxClient(follow_redirects=False)
        self.close = weakref.finalize(self, connections.close)
        try:
            self._openai = openai.OpenAI(
                base_url=base.rstrip("/").removesuffix("/chat/completions").removesuffix("/embeddings"),
                api_key=endpoint.token or "none",
                timeout=openai.Timeout(endpoint.timeout, connect=min(_CONNECT_SECONDS, endpoint.timeout)),
                # Its own pauses cannot be stopped, and it tries a wrong address as long as a busy service.
                max_retries=0,
                http_client=connections,
            )
        except Exception:  # the transport's own error, which quotes the address
            raise ServiceError(f"{endpoint.name} has no valid address. Correct it.", general=True) from None
        parameters = dict(parse_qsl(query, keep_blank_values=True))
        self._extras = {"extra_headers": _headers(endpoint.token), "extra_query": parameters}

    def chat(self, **request: Any) -> bytes:
        return self._send(self._openai.chat.completions.with_streaming_response.create, request)

    def embeddings(self, **request: Any) -> bytes:
        return self._send(self._openai.embeddings.with_streaming_response.create, request)

    def _send(self, create: Callable[..., Any], request: dict[str, Any]) -> bytes:
        retrying = Retrying(
            sleep=pause,
            retry=retry_if_exception_type(ServiceError),
            wait=lambda state: _next_pause(state) or 0,
            stop=lambda state: _next_pause(state) is None,
            before_sleep=self._explain_wait,
            reraise=True,
        )
        return retrying(self._once, create, request)

    def _explain_wait(self, state: RetryCallState) -> None:
        if state.upcoming_sleep >= 10:
            message = "%s is busy. The next try is in %.0f seconds."
            logging.getLogger("kgwork").warning(message, self.endpoint.name, state.upcoming_sleep)

    def _once(self, create: Callable[..., Any], request: dict[str, Any]) -> bytes:
        import openai

        checkpoint()
        name, timeout = self.endpoint.name, self.endpoint.timeout
        deadline, body, connected = time.monotonic() + timeout, bytearray(), False
        try:
            # Read in parts, so that a service which drips cannot outlast the deadline.
            with create(**request, **self._extras) as response:
                connected = True
                for part in response.iter_bytes():
                    body += part
                    if len(body) > _LARGEST_ANSWER or time.monotonic() > deadline:
                        break
                else:
                    return bytes(body)
        except openai.APIStatusError as error:
            raise self._refusal(error) from None
        except openai.APIConnectionError as error:
            cause = type(error.__cause__ or error).__name__
            if not cause.startswith(("Read", "Write", "RemoteProtocol")):
                message = f"{name} cannot be reached ({cause}). Check the address, and that it is running."
                raise ServiceError(message, general=True, pauses=PAUSES) from None
        except Exception:
            if not connected:  # while the body is read, the transport's own errors come through
                raise
        if len(body) > _LARGEST_ANSWER:
            raise ServiceError(f"{name} gave an answer that is too large.")
        if time.monotonic() > deadline:
            more = f"{self.endpoint.timeout_setting} allows more."
            raise ServiceError(f"{name} did not answer within {timeout:g} seconds. {more}", pauses=PAUSES)
        raise ServiceError(f"{name} broke the connection.", pauses=PAUSES)

    def _refusal(self, error: "openai.APIStatusError") -> ServiceError:
        endpoint, status, said = self.endpoint, error.status_code, error.response.text
        if status in (401, 403):  # such an answer may quote a part of the token
            message = f"{endpoint.name} refused the request ({status}). Check {endpoint.token_variable}."
            return ServiceError(message, general=True, status=status)
        pauses: tuple[float, ...] = BUSY_PAUSES if status in _BUSY else PAUSES if status in _MAY_PASS else ()
        asked = asked_pause(error.response.headers, 0)
        # No wait mends a quota that is used up.
        is_out = asked > LONGEST_PAUSE or error.code == "insufficient_quota"
        words = error.body.get("message") if isinstance(error.body, dict) else None
        shown = excerpt(words if isinstance(words, str) else said, endpoint.token, endpoint.url)
        refusal = ServiceError(
            f"{endpoint.name} answered with {status}: {shown.rstrip('.')}.",
            general=is_out or status in _GENERAL,
            pauses=() if is_out else tuple(asked or usual for usual in pauses),
            status=status,
        )
        refusal.said = said
        return refusal


def sendable(text: str) -> str:
    """JSON that another program wrote may hold half a surrogate pair, which UTF-8 cannot."""
    return text.encode(errors="replace").decode()


def _headers(token: str) -> "dict[str, str | openai.Omit]":
    """Left to itself, the package would send the headers that are set for OpenAI to any service."""
    import openai

    lines = os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n")
    names = ("OpenAI-Organization", "OpenAI-Project", *(line.partition(":")[0].strip() for line in lines))
    omitted = {name: openai.omit for name in names if name}
    return {**omitted, "Authorization": f"Bearer {token}" if token else openai.omit}


def _next_pause(state: RetryCallState) -> float | None:
    error = state.outcome.exception() if state.outcome else None
    pauses = error.pauses if isinstance(error, ServiceError) else ()
    return pauses[state.attempt_number - 1] if state.attempt_number <= len(pauses) else None
