"""The chat service that an audit may ask: many questions at once, each paid for once."""

import logging
import threading
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated, Any, Protocol

from msgspec import Meta

from kgwork._base.errors import KgworkError, counted
from kgwork._base.progress import progress
from kgwork._base.stop import checkpoint, stopped_by
from kgwork._models.answers import keep_answer, kept_answer, make_private
from kgwork._models.client import Client, Endpoint, ServiceError, require_plain_url
from kgwork._models.structured import ChatModel, FilteredError, Sampling, answer_key
from kgwork._models.structured import Question as Question

TOKEN = "KGWORK_CHAT_TOKEN"


class ChatService(Sampling, forbid_unknown_fields=True, frozen=True):
    url: str  # there is no default: text goes only where the user sends it
    model: Annotated[str, Meta(min_length=1)]
    timeout: Annotated[float, Meta(gt=0, le=86_400)] = 300
    concurrency: Annotated[int, Meta(ge=1, le=64)] = 4
    max_calls: Annotated[int, Meta(ge=0)] = 500

    def __post_init__(self) -> None:
        require_plain_url(self.url, TOKEN)


class Ask(Protocol):
    def __call__(self, questions: Sequence[Question], /) -> list[Any]:
        """An answer to each, or None if a content filter withheld it. It says how many calls it will make."""


def ask(
    service: ChatService, environment: Mapping[str, str], folder: Path, questions: Sequence[Question]
) -> list[Any]:
    """`folder` is the cache of answers."""
    keys = [answer_key(question, service.url, service.model, service) for question in questions]
    distinct = dict(zip(keys, questions, strict=True))
    kept = {key: kept_answer(folder, key, question.shape) for key, question in distinct.items()}
    values = {key: answer.value for key, answer in kept.items() if answer}
    missing = {key: question for key, question in distinct.items() if key not in values}
    calls = f"{counted(len(missing), 'call')} to the chat service ({service.model})"
    if len(missing) > service.max_calls:
        raise KgworkError(
            f"This audit needs {calls}, and `max_calls` allows {service.max_calls:,}, so none was made. "
            f"Set `max_calls = {len(missing)}` under [chat_service] in kgwork.toml, and audit again."
        )
    if questions:
        # As a warning it reaches the terminal from a notebook's kernel too.
        cached = f" The cache has {counted(len(values), 'answer')} already." if values else ""
        logging.getLogger("kgwork").warning("This audit makes %s.%s", calls, cached)
    if missing:
        token = environment.get(TOKEN, "").strip()
        endpoint = Endpoint("The chat service", service.url, TOKEN, token, service.timeout, "`timeout`")
        make_private(folder)  # before anything is paid for
        try:
            with closing(Client(endpoint)) as client:
                model = ChatModel(client, service.model, service)
                values |= _ask_all(model, missing, folder, service.concurrency)
        except ServiceError as error:
            raise KgworkError(
                f"{error} The answers so far are kept. Audit again, after you have checked [chat_service] in "
                "kgwork.toml."
            ) from None
    if withheld := len(distinct.keys() - values.keys()):
        said = "The service's content filter withheld %s. The audit goes on without that."
        logging.getLogger("kgwork").warning(said, counted(withheld, "answer"))
    return [values.get(key) for key in keys]


def _ask_all(model: ChatModel, questions: Mapping[str, Question], folder: Path, width: int) -> dict[str, Any]:
    """After a failure no call begins, but those under way are paid for, so their answers are awaited.

    The threads are daemons, unlike a pool's, so that Ctrl-C need not wait for a slow model.
    """
    waiting, values, errors = deque(questions), {}, []
    over = threading.Event()

    def work() -> None:
        with stopped_by(over):
            try:
                while key := _next(waiting):
                    with suppress(FilteredError):
                        answer = model.answer(questions[key])
                        keep_answer(folder, key, answer)
                        values[key] = answer.value
            except Exception as error:
                errors.append(error)
                over.set()

    threads = [threading.Thread(target=work, daemon=True) for _ in range(min(width, len(questions)))]
    with progress("Asking the model", len(questions), "calls") as bar:
        try:
            for thread in threads:
                thread.start()
            for thread in threads:
                while thread.is_alive():
                    thread.join(0.1)
                    checkpoint()
                    bar.update(len(values) - bar.n)
        finally:
            over.set()
    if errors:
        raise errors[0]
    return values


def _next(waiting: deque[str]) -> str | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None
