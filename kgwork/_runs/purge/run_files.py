"""Which files of a run hold some text, and how each is rid of it."""

import base64
import contextlib
import gzip
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec import structs

from kgwork._base.excerpts import Excerpt
from kgwork._base.files import write_readable_json, write_whole
from kgwork._base.sentences import rough_sentences
from kgwork._base.words import words_or_characters
from kgwork._review.purging import PURGED
from kgwork._runs import folder
from kgwork._runs.excerpts import Excerpts
from kgwork._runs.purge.removed_text import RemovedText
from kgwork._runs.summary import Summary
from kgwork._runs.support import SupportRow, read_support, write_support

_NOTEBOOK = re.compile(r"(audit|preview|apply|commit|ingest)(-\d+)?(-checkpoint)?\.ipynb")
_KEPT = (folder.SUMMARY, folder.STATE)
_PAGES = (folder.REPORT, folder.FINDINGS_CSV)  # they are drawn from the other files
_TABLES = (folder.SUPPORT, folder.DOUBTFUL)  # of facts
# The files that can be edited, each with the keys under which it has text from the graph or from a person.
_EDITED: dict[str, tuple[str, ...] | None] = {
    folder.SUMMARY: (
        "forget",
        "forget_files",
        "forget_entities",
        "warnings",
        "failures",
        "sign_of_work",
        "since",
    ),
    folder.STATE: ("error", "corpus"),
    folder.APPROVAL: ("reviews",),
    folder.INGEST: None,
    folder.COMMIT: None,
}
_OWN_WORDS = ("outcome", "mode", "band", "run", "began_in", "took_over", "reviewer", "recorded_by")
_PACKED = re.compile(r"H4sI[A-Za-z0-9+/]+=*")
_CODE = re.compile(r"<(script|style)>.*?</\1>|<[^<>]*>", re.DOTALL)


def remove_all_text(run: Path) -> None:
    (run / folder.PLAN).unlink(missing_ok=True)  # first, since that ends applying
    for file in _own_files(run):
        if file.name not in _KEPT:
            file.unlink()
    if (run / folder.SUMMARY).exists():
        write_readable_json(run / folder.SUMMARY, without_names(folder.read_summary(run)))


def without_names(summary: Summary) -> Summary:
    since = summary.since
    if since and since.entities and since.facts:
        entities, facts = (structs.replace(part, lost_names=[]) for part in (since.entities, since.facts))
        since = structs.replace(since, entities=entities, facts=facts)
    return structs.replace(
        summary,
        forget=[PURGED] * len(summary.forget),
        forget_files=[],
        forget_entities=[PURGED] * len(summary.forget_entities),
        warnings=[],
        failures=[],
        sign_of_work=None,
        since=since,
    )


def files_holding(run: Path, removed: RemovedText, *, is_older: bool) -> list[Path]:
    """A receipt outlasts a purge, and withholds only its own forget's text."""
    receipts = [run / name for name in folder.RECEIPTS if (run / name).exists()]
    return [file for file in (*_own_files(run), *receipts) if _holds(file, removed, is_older)]


def remove_text(run: Path, files: list[Path], removed: RemovedText) -> None:
    """Edit these files, or else delete them. The caller writes the report again.

    What was drawn from them goes first: it shows some text cut short, which a second try might not find.
    """
    is_shown = any(
        file.name not in (folder.NAMES, *_TABLES, *folder.QUEUE_FILES, *folder.RECEIPTS) for file in files
    )
    for file in _own_files(run) if is_shown else ():
        if file.name in _PAGES or file.suffix == ".ipynb":
            file.unlink()
    for file in files:
        if file.name in _EDITED:
            write_readable_json(file, _edited(file, removed))
        elif file.name == folder.FINDINGS:
            write_whole(file, msgspec.json.encode(_edited_findings(file, removed)))
        elif file.name in _TABLES and (rows := _support_left(file, removed)[0]) is not None:
            write_support(file, rows)
        elif file.name == folder.EXCERPTS:
            folder.write_excerpts(run, _excerpts_left(run, removed))
        elif file.name == folder.GONE:
            lines = file.read_text(encoding="utf-8").splitlines(keepends=True)
            write_whole(
                file, "".join(line for line in lines if not removed.is_in_text(line.strip())).encode()
            )
        else:
            file.unlink(missing_ok=True)


def _own_files(run: Path) -> list[Path]:
    """With those that a kill has left half written."""
    return [
        file
        for file in [*run.iterdir(), *run.glob(".ipynb_checkpoints/*")]
        if any(file.name == name or file.name.startswith(f".{name}.") for name in folder.FILES)
        or _is_executed_notebook(file)
    ]


def _is_executed_notebook(file: Path) -> bool:
    """The user's own copy has the same name."""
    return bool(_NOTEBOOK.fullmatch(file.name)) and b'"injected-parameters"' in file.read_bytes()


def _holds(file: Path, removed: RemovedText, is_older: bool) -> bool:
    if file.name in folder.QUEUE_FILES or file.name.startswith("."):
        return True  # they cannot be read, and the command that was cut off does without them
    if file.name in _EDITED:
        return bool(_edited(file, removed) != _json_in(file))
    if file.name == folder.FINDINGS:
        return bool(_edited_findings(file, removed) != _json_in(file))
    if file.name == folder.EXCERPTS:
        return _excerpts_left(file.parent, removed) != folder.read_excerpts(file.parent)
    if file.name in _TABLES:
        return _support_left(file, removed)[1]
    return any(removed.is_in(content, is_older=is_older) for content in _contents(file))


def _contents(file: Path) -> Iterator[Any]:
    """Without what is the same in every run, such as a profile or a script."""
    if file.name == folder.JOURNAL:
        with file.open("rb") as lines:
            yield from map(
                _json_or_text, filter(lambda line: b'"record":{"type":"header"' not in line[:50], lines)
            )
    elif file.suffix == ".html":
        page = file.read_text(encoding="utf-8", errors="replace")
        yield from (
            _json_or_text(gzip.decompress(base64.b64decode(piece))) for piece in _PACKED.findall(page)
        )
        yield _CODE.sub("\n", _PACKED.sub("", page)).split("\n")
    else:
        content = _json_or_text(file.read_bytes())
        if file.name == folder.PLAN and isinstance(content, dict):
            content = [content.get(key) for key in ("nodes", "repairs", "groups", "forgotten")]
        yield content


def _support_left(file: Path, removed: RemovedText) -> tuple[list[SupportRow] | None, bool]:
    """The rows that stay, and whether any go. A file that cannot be read goes whole."""
    try:
        rows = read_support(file)
    except ValueError:
        return None, True
    is_named, is_quoted = cache(removed.is_in_text), cache(removed.is_in_evidence)
    left = [
        row
        for row in rows
        if row.document not in removed.keys
        and not (any(map(is_named, (row.start, row.end, row.document))) or is_quoted(row.sentence))
    ]
    return left, len(left) < len(rows)


def _excerpts_left(run: Path, removed: RemovedText) -> Excerpts:
    def stays(excerpt: Excerpt) -> bool:
        passage = f"{excerpt.before} {excerpt.sentence} {excerpt.after}".strip("… ")
        pieces = (piece for piece in rough_sentences(passage) if len(words_or_characters(piece)) > 3)
        return not (
            removed.is_in([passage, excerpt.document])
            or removed.is_quoted(excerpt.document, [excerpt.sentence, *pieces])
        )

    stored = folder.read_excerpts(run)
    return Excerpts(
        {
            repair: [
                (name, excerpt) for name, excerpt in own if stays(excerpt) and not removed.is_in_text(name)
            ]
            for repair, own in stored.repairs.items()
        },
        {place: excerpt for place, excerpt in stored.findings.items() if stays(excerpt)},
    )


def _json_in(file: Path) -> Any:
    return msgspec.json.decode(file.read_bytes())


def _json_or_text(content: bytes) -> Any:
    with contextlib.suppress(msgspec.DecodeError, UnicodeDecodeError):
        return msgspec.json.decode(content)
    return content.decode(errors="replace").split("\n")


def _edited(file: Path, removed: RemovedText) -> Any:
    def redacted(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: item if key in _OWN_WORDS else redacted(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(redacted, value))
        return (
            PURGED
            if isinstance(value, str) and (value in removed.keys or removed.is_in_text(value))
            else value
        )

    content, keys = _json_in(file), _EDITED[file.name]
    for document in content.get("documents", ()) if file.name == folder.INGEST else ():
        # Its notes name what was dropped, which the graph never had and so the forget does not know.
        source = document.get("source") or f"{content['corpus']}:{document['id']}"
        if source in removed.keys or removed.is_in_text(document["id"]):
            document["id"] = PURGED  # the forget knows only the last name of a file that has moved
            document |= {"notes": [PURGED]} if "notes" in document else {}
    if "moved" in content:
        content["moved"] = [move for move in content["moved"] if move["source"] not in removed.keys]
    return content | redacted({key: content[key] for key in content if keys is None or key in keys})


def _edited_findings(file: Path, removed: RemovedText) -> Any:
    """Each keeps its place, so that the counts stay true."""
    content = _json_in(file)
    for finding in (*content["findings"], *content.get("fixed", ())):
        check, subject, detail = [*finding, ""][:3]
        if removed.is_in_text(subject):
            finding[1:3] = PURGED, detail if check == "not_updated" else ""
        elif removed.is_in_text(detail) or removed.is_quoted_in(detail):
            finding[2] = PURGED
    if called := content.get("called"):
        content["called"] = {own: name for own, name in called.items() if not removed.is_in([own, name])}
    return content
