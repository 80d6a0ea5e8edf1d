"""kgwork.toml, in the current folder. One beside a graph file adds what keeps that graph from harm."""

import difflib
import os
from functools import partial
from pathlib import Path
from typing import Annotated, Literal, TypeAlias

from msgspec import Meta, Struct, structs

from kgwork._apply.writer import BATCH_SIZE
from kgwork._base.errors import KgworkError
from kgwork._base.files import read_toml
from kgwork._checks.check import Threshold, allowed
from kgwork._checks.registry import CHECKS
from kgwork._frameworks.companions.vectors import Embed
from kgwork._graph.connect import environment
from kgwork._ingest.extractors.terms import ExtractorSettings
from kgwork._matching.records import Matching
from kgwork._models.chat import Ask, ChatService, ask
from kgwork._models.embeddings import EmbeddingService, embed
from kgwork._plan.kinds import KINDS
from kgwork._profiles.schema import Name, Selector

_YEAR = 366 * 24 * 3600
Seconds: TypeAlias = Annotated[float, Meta(ge=0, le=_YEAR, description="a number of seconds, up to a year")]
Interval: TypeAlias = Annotated[
    float, Meta(gt=0, le=_YEAR, description="a number of seconds, more than 0 and up to a year")
]
JudgeName: TypeAlias = Literal["words", "local", "llm"]
Limit: TypeAlias = Annotated[int, Meta(ge=1, description="a whole number, 1 or more")]
FILE = Path("kgwork.toml")
DECISIONS = "kgwork-decisions.jsonl"
_UNATTENDED_KINDS = [name for name, kind in KINDS.items() if kind.unattended != "never"]
_TOTALS = ("repairs", "untraced")  # thresholds that belong to no one check


class Policy(Struct, forbid_unknown_fields=True, frozen=True):
    """What `maintain` may do, and when."""

    kinds: tuple[str, ...] = tuple(name for name, kind in KINDS.items() if kind.unattended == "by default")
    interval: Interval = 3600
    grace: Seconds = 600
    pause: Seconds = 0
    unconfirmed: bool = False

    def __post_init__(self) -> None:
        if others := [kind for kind in self.kinds if kind not in _UNATTENDED_KINDS]:
            raise ValueError(f"`kinds` may hold {', '.join(_UNATTENDED_KINDS)}, but not {others[0]}")


class Judging(Struct, forbid_unknown_fields=True, frozen=True):
    """How `audit --facts` judges."""

    judge: JudgeName | None = None
    model: Name | None = None
    threshold: Annotated[float, Meta(gt=0, le=1, description="a number above 0, and at most 1")] | None = None
    limit: Limit | None = None


class _Reports(Struct):
    reports: str = "reports"


class _Safeguards(Struct):
    """All that is read beside a graph. Other settings can run code and name servers."""

    decisions: Name = DECISIONS
    protect: tuple[Selector, ...] = ()


class Settings(_Reports, forbid_unknown_fields=True):
    profile: str | None = None
    decisions: Name = DECISIONS
    edits: Name | None = None
    embedding_model: Name | None = None
    chat_service: ChatService | None = None
    embedding_service: EmbeddingService | None = None
    llm_extractor: ExtractorSettings = ExtractorSettings()
    retention_days: Annotated[float, Meta(gt=0, le=36_600)] | None = None
    batch_size: Annotated[int, Meta(ge=1, le=100_000)] = BATCH_SIZE
    protect: tuple[Selector, ...] = ()
    thresholds: dict[str, Threshold] = {}
    checks: dict[Name, str] = {}
    maintain: Policy = Policy()
    matching: Matching = Matching()
    facts: Judging = Judging()

    def __post_init__(self) -> None:
        if taken := sorted(self.checks.keys() & {*CHECKS, *_TOTALS}):
            raise ValueError(f"`checks.{taken[0]}` has the name of a built-in check")
        known = [*(name for name, check in CHECKS.items() if check.among), *self.checks, *_TOTALS]
        for name, threshold in self.thresholds.items():
            if name not in known:
                nearest = difflib.get_close_matches(name.lower(), known, n=1, cutoff=0)[0]
                raise ValueError(f"`thresholds.{name}` names no check (the nearest is `{nearest}`)")
            try:
                allowed(threshold, 0)
            except ValueError as error:
                raise ValueError(f"`thresholds.{name}`: {error}") from error


def embedder(settings: Settings, location: str) -> Embed | None:
    service = settings.embedding_service
    return partial(embed, service, environment(), _answers_folder(location)) if service else None


def asker(settings: Settings, location: str) -> Ask | None:
    service = settings.chat_service
    return partial(ask, service, environment(), _answers_folder(location)) if service else None


def _answers_folder(location: str) -> Path:
    from kgwork._runs.answers import answers_folder  # which asks this module for the reports folder

    return answers_folder(location)


def read_settings(graph: str | None = None) -> Settings:
    """With a graph, `protect` includes the selectors beside it."""
    settings = read_toml(FILE, Settings) if FILE.exists() else Settings()
    beside = [selector for safeguards in _safeguards(graph).values() for selector in safeguards.protect]
    added = [selector for selector in beside if selector not in settings.protect]
    return structs.replace(settings, protect=(*settings.protect, *added))


def decision_files(graph: str | None, own: Path | None = None) -> list[Path]:
    """This folder's, unless another is given; then any beside the graph. They need not exist."""
    beside = [folder / safeguards.decisions for folder, safeguards in _safeguards(graph).items()]
    return list(dict.fromkeys(file.resolve() for file in (own or Path(read_settings().decisions), *beside)))


def _safeguards(graph: str | None) -> dict[Path, _Safeguards]:
    """By folder: the graph's, and the nearest above it that has settings. A link has two of each."""
    if not graph or "://" in graph:
        return {}
    file, found = Path(os.path.expanduser(graph)), {}
    for folder in *([file.resolve()] if file.is_dir() else []), file.parent.resolve(), file.resolve().parent:
        found[folder] = _Safeguards()
        if project := next((above for above in (folder, *folder.parents) if (above / FILE).exists()), None):
            found[project] = read_toml(project / FILE, _Safeguards)
    return found


def reports_folder() -> Path:
    """Known even if the settings have a mistake, so that the run which it stops can say so."""
    try:
        return Path(read_toml(FILE, _Reports).reports)
    except (KgworkError, OSError):
        return Path(_Reports().reports)
