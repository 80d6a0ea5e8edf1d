"""The judges of `audit --facts`. Their thresholds and error rates come from `make bench-facts`."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, NamedTuple

from kgwork._base.errors import KgworkError
from kgwork._judges.claims import Claim
from kgwork._judges.evidence import Evidence
from kgwork._judges.llm import INSTRUCTION, SCORES, llm_scores
from kgwork._judges.local import local_scores
from kgwork._models.answers import key_of
from kgwork._models.chat import Ask
from kgwork._models.entailment import DEFAULT_MODEL, NEEDS_EXTRA, is_installed, model_identity

Cases = Sequence[tuple[Claim, Evidence]]

_VERSION = 3  # raise it when a case would get another score, so that no kept verdict is used
_WORDS_TRUST = (
    "This judge only compares words, so it misses a wrong relation between names that are in the text. In "
    "tests where a fifth of the facts were wrong, up to 17% of its flags were mistaken on long passages with "
    "planted faults, and 82% on single sentences, which is no better than chance. On real graphs of two "
    "stories, 7 of its 11 flags were."
)
_LOCAL_TRUST = (
    "In tests on English text where a fifth of the facts were wrong, this judge found about half of those. "
    "Of its flags, 24% were mistaken on single sentences and 40% on abstracts. On real graphs of two stories "
    "it was no better than chance: 42 of its 47 flags were mistaken, and it found 5 of 29 errors."
)
_OWN_THRESHOLD = "How often this judge is wrong at your threshold has not been measured."
_NOT_MEASURED = (
    "How often this model is wrong has not been measured, so read the text before you retract a fact."
)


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
    """`model` is a folder or a name on the hub, which the first score loads. To give one implies `local`."""
    if name == "llm":
        return _llm(ask, llm_identity)
    if name == "local" or (name is None and (model or is_installed())):
        return _local(model or DEFAULT_MODEL)
    score = partial(_with_text, lambda cases: [found.words for _, found in cases])
    return Judge("words", f"words {_VERSION}", 0.3, _WORDS_TRUST, 1000, score)


def with_threshold(judge: Judge, threshold: float | None) -> Judge:
    if threshold is None or threshold == judge.threshold:
        return judge
    return judge._replace(threshold=threshold, trust=_OWN_THRESHOLD)


def _local(model: str) -> Judge:
    if not is_installed():
        raise KgworkError(NEEDS_EXTRA)
    identity = f"local {_VERSION} {key_of(model_identity(model))}"
    trust = _LOCAL_TRUST if model == DEFAULT_MODEL else _NOT_MEASURED
    return Judge("local", identity, 0.05, trust, 64, partial(_with_text, partial(local_scores, model)))


def _llm(ask: Ask | None, service: str) -> Judge:
    if ask is None:
        raise KgworkError(
            "The judge `llm` needs a chat service. Give its `url` and `model` under [chat_service] in "
            "kgwork.toml, or choose the judge `local` or `words`."
        )
    identity = f"llm {_VERSION} {key_of(service, INSTRUCTION, SCORES)}"
    # One batch, so that `max_calls` bounds the whole audit. The service's answers are kept one by one.
    return Judge(
        "llm", identity, 0.5, _NOT_MEASURED, 1_000_000, partial(_with_text, partial(llm_scores, ask))
    )


def _with_text(score: Callable[[Cases], Sequence[float | None]], cases: Cases) -> list[float | None]:
    """An empty text is no sign that a fact was made up."""
    scores = iter(score([(claim, found) for claim, found in cases if found.passage]))
    return [next(scores) if found.passage else None for _, found in cases]
