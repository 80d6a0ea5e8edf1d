"""Judge facts, each claim and passage once. The cache holds hashes and scores, and no text."""

import contextlib
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

import msgspec
from msgspec import Struct

from kgwork._base.files import write_whole
from kgwork._base.progress import progress
from kgwork._base.stop import checkpoint
from kgwork._base.text import fold_name
from kgwork._frameworks.companions.forgotten import Forgotten
from kgwork._graph.connect import environment
from kgwork._judges.claims import Claim, claim_text
from kgwork._judges.evidence import Evidence
from kgwork._judges.judges import Judge, open_judge, with_threshold
from kgwork._models.answers import erase, key_of, make_private
from kgwork._models.chat import ask
from kgwork._planners.retract.cases import CitedFact
from kgwork._planners.retract.planner import Judged
from kgwork._rules.forget_names import handle
from kgwork._runs.answers import answers_folder, answers_folders
from kgwork._runs.settings import Settings
from kgwork._snapshot.snapshot import GraphSnapshot

# In a graph's cache of answers:
VERDICTS = "verdicts.jsonl"
_UNDER_WAY = "verdicts"  # a chat model's answers, until the whole batch is in the file
_KEY_LENGTH, _TAG_LENGTH = 32, 12
_DIGITS = 4


class _Line(Struct):
    """Of one fact. A description is made from all its sources, so a forget of any of them drops the line."""

    tags: list[str]
    scores: dict[str, float]


def judge_of(settings: Settings, location: str) -> Judge:
    service, wanted = settings.chat_service, settings.facts
    asking, identity = None, ""
    if service:
        asking = partial(ask, service, environment(), answers_folder(location) / _UNDER_WAY)
        identity = key_of(service.url, service.model, service.temperature, service.reasoning_effort)
    return with_threshold(open_judge(wanted.judge, wanted.model, asking, identity), wanted.threshold)


def judge_facts(
    snapshot: GraphSnapshot, facts: Sequence[CitedFact], judge: Judge, limit: int | None, location: str
) -> Judged:
    """Gives the cases their scores. Only a fact that needs a new verdict counts against the limit."""
    cache = answers_folder(location)
    scores = {key: score for line in _lines(cache / VERDICTS) for key, score in line.scores.items()}
    readable = [fact for fact in facts if _take_scores(fact, judge, scores)]
    waiting = [fact for fact in readable if not fact.best()]
    waiting.sort(key=lambda fact: (max(evidence.words for _, evidence in fact.readable()), fact.claim))
    chosen, questions = waiting[:limit], dict[str, tuple[CitedFact, Claim, Evidence]]()
    for fact in chosen:
        for case, evidence in fact.readable():
            if case.score is None:
                questions.setdefault(_key(judge, case.claim, evidence), (fact, case.claim, evidence))
    keys = list(questions)
    with progress(f"Judging with {judge.name}", len(keys), "claims") as bar:
        if keys and judge.name == "local":  # its model has yet to load, so the first batch is slow to come
            bar.refresh()
        for first in range(0, len(keys), judge.batch):
            checkpoint()
            batch = keys[first : first + judge.batch]
            given = judge.score([questions[key][1:] for key in batch])
            new = {
                key: round(score, _DIGITS)
                for key, score in zip(batch, given, strict=True)
                if score is not None
            }
            _append(cache / VERDICTS, _by_fact(snapshot, ((questions[key][0], key, new[key]) for key in new)))
            scores |= new
            bar.update(len(batch))
    if judge.name == "llm":
        erase(cache / _UNDER_WAY)
    for fact in waiting:  # one beyond the limit may have the claim and the passage of another
        _take_scores(fact, judge, scores)
    beyond_limit = sum(not fact.best() for fact in waiting[len(chosen) :])
    return Judged(judge, facts, len(readable) - len(waiting), beyond_limit)


def forget_verdicts(forgotten: Forgotten, location: str, run: Path) -> None:
    tags = {*map(_tag, (source.key for source in forgotten.sources)), *map(_tag, forgotten.names)}
    for cache in answers_folders(location, run):
        erase(cache / _UNDER_WAY)
        if (cache / VERDICTS).exists():
            kept = [line for line in _lines(cache / VERDICTS) if tags.isdisjoint(line.tags)]
            write_whole(cache / VERDICTS, msgspec.json.Encoder().encode_lines(kept))


def _take_scores(fact: CitedFact, judge: Judge, scores: dict[str, float]) -> bool:
    """Returns whether it has any text."""
    for case, evidence in (readable := fact.readable()):
        case.score = scores.get(_key(judge, case.claim, evidence))
    return bool(readable)


def _key(judge: Judge, claim: Claim, evidence: Evidence) -> str:
    return key_of(judge.identity, claim_text(claim), *claim, evidence.passage)[:_KEY_LENGTH]


def _tag(key_or_name: str) -> str:
    return key_of(fold_name(key_or_name).strip('"'))[:_TAG_LENGTH]


def _by_fact(snapshot: GraphSnapshot, verdicts: Iterable[tuple[CitedFact, str, float]]) -> list[_Line]:
    facts, scores = {}, defaultdict[int, dict[str, float]](dict)
    for fact, key, score in verdicts:
        facts[fact.id], scores[fact.id][key] = fact, score
    return [_Line(_tags_of(snapshot, fact), scores[number]) for number, fact in facts.items()]


def _tags_of(snapshot: GraphSnapshot, fact: CitedFact) -> list[str]:
    keys = (handle(snapshot, node) for node in {*fact.sources, *(case.document for case in fact.cases)})
    return sorted(set(map(_tag, (*keys, fact.claim.start, fact.claim.end))))


def _lines(file: Path) -> Iterator[_Line]:
    """A line that a kill has torn is judged again."""
    decode = msgspec.json.Decoder(_Line).decode
    with contextlib.suppress(FileNotFoundError), file.open("rb") as lines:
        for line in lines:
            with contextlib.suppress(msgspec.DecodeError, UnicodeError):
                yield decode(line)


def _append(file: Path, lines: Sequence[_Line]) -> None:
    """One write, so that two audits can share the file. It begins a line, in case the last one is torn."""
    make_private(file.parent)
    with open(file, "ab", buffering=0, opener=partial(os.open, mode=0o600)) as opened:
        opened.write(b"\n" + msgspec.json.Encoder().encode_lines(lines))
