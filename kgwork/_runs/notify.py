"""Tell another service that the graph has changed."""

import logging
from typing import Any

from kgwork._base.errors import KgworkError
from kgwork._base.files import in_words, now
from kgwork._graph.connect import environment

TIMEOUT_SECONDS = 5

log = logging.getLogger("kgwork")


def notify(event: str, graph: str, **details: str | int) -> None:
    """A failure is logged and stops nothing. The address may hold a secret too, so it is never repeated."""
    try:
        variables = environment()
    except (KgworkError, OSError) as error:
        log.warning("No notification was sent. %s", in_words(error))
        return
    if not (url := variables.get("KGWORK_NOTIFY_URL", "").strip()):
        return
    import requests  # slow to import, and most runs do without it

    def as_bearer(request: Any) -> Any:
        request.headers["Authorization"] = f"Bearer {token}"
        return request

    token = variables.get("PLATFORM_API_TOKEN", "").strip()
    try:
        with requests.post(
            url,
            json={"event": event, "graph": graph, "at": now(), **details},
            auth=as_bearer if token else None,
            timeout=TIMEOUT_SECONDS,
            allow_redirects=False,
            stream=True,  # the answer's body is not waited for
        ) as answer:
            failure = None if 200 <= answer.status_code < 300 else f"it answered with {answer.status_code}"
    except (OSError, ValueError) as error:
        failure = type(error).__name__
    if failure:
        log.warning("The graph has changed, but KGWORK_NOTIFY_URL was not told of it (%s).", failure)
