"""The judges of `audit --facts`."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, NamedTuple

from kgwork._base.errors import KgworkError
from kgwork._judges.claims import Claim
from kgwork._judges.evidence import Evidence
from kgwork._judges.llm import INSTRUCTION, SCORES, llm_scores
from kgwork._models.answers import key_of
from kgwork._models.chat import Ask

Cases = Sequence[tuple[Claim, Evidence]]

_VERSION = 1  # raise it when a case would get another score, so that no kept verdict is used


class Judge(NamedTuple):
    name: str
    identity: str  # all that decides a score
    threshold: float  # a fact below it is proposed for retraction
    trust: str  # how often its flags are wrong, for the reviewer
    batch: int  # how many cases to give `score` at once
    score: Callable[[Cases], list[float | None]]  # 1 is stated, and None could not be judged


def open_judge(
    name: Literal["words", "local", "llm"] | None, model: str | None, ask: Ask | None, llm_identity: str = ""
) -> Judge:
    if name == "llm":
        return _llm(ask, llm_identity)
    if name == "local":
        raise KgworkError("The judge `local` needs an extra. In kgwork's folder, run: pip install '.[facts]'")
    return _words()


def _words() -> Judge:
    trust = "How often this judge is wrong has not been measured."
    return Judge(
        "words", f"words {_VERSION}", 0.5, trust, 1000, lambda cases: [found.words for _, found in cases]
    )


def _llm(ask: Ask | None, service: str) -> Judge:
    if ask is None:
        raise KgworkError(
            "The judge `llm` needs a chat service. Give its `url` and `model` under [chat_service] in "
            "kgwork.toml, or choose the judge `local` or `words`."
        )
    trust = "How often your chat model is wrong has not been measured. Read each sentence yourself."
    identity = f"llm {_VERSION} {key_of(service, INSTRUCTION, SCORES)}"
    # One batch, so that `max_calls` bounds the whole audit. The service's answers are kept one by one.
    return Judge("llm", identity, 0.5, trust, 1_000_000, partial(llm_scores, ask))
