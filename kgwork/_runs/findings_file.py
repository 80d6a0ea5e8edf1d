"""findings.json. It has one finding to a line, so that millions can be written and read a page at a time."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec
from msgspec import Struct, structs

from kgwork._base.errors import KgworkError
from kgwork._base.files import decode_json, replacing, version_of
from kgwork._base.threads import ahead
from kgwork._snapshot.findings import Finding

FINDINGS_VERSION = 2

_OPENING, _CLOSING = b'"findings":[\n', b"]}"
_BYTES_AT_ONCE = 2**21


class Findings(Struct, kw_only=True):
    version: int = FINDINGS_VERSION
    new: list[int] = []  # the places of those that the audit before did not have
    fixed: list[Finding] = []  # those that it had, and this one has not
    # A reader's names for the ids in them and in the plan. A purge can edit them here, but not in a plan.
    called: dict[str, str] = {}
    findings: list[Finding]


def write_findings(path: Path, head: Findings, pages: Iterable[list[Finding]]) -> None:
    """The findings are those of the pages. `head` has all else, and is the first line."""
    encoder, separator = msgspec.json.Encoder(), b"\n"
    pieces = (encoder.encode_lines(page).replace(b"\n", b",\n") for page in pages if page)
    with replacing(path) as file:
        file.write(msgspec.json.encode(structs.replace(head, findings=[])).removesuffix(_CLOSING))
        for piece in ahead(pieces):
            file.writelines([separator, memoryview(piece)[:-2]])
            separator = b",\n"
        file.write(b"\n" + _CLOSING)


def open_findings(path: Path) -> tuple[Findings, Iterator[list[Finding]]]:
    """All but the findings, and those in pages. A file that is laid out otherwise is read whole."""
    with path.open("rb") as file:
        line = file.readline()
        is_in_lines = line.endswith(_OPENING)
        content = line + (_CLOSING if is_in_lines else file.read())
    # Version 1 differs only in that its findings have no element.
    head = decode_json(content, path, Findings, 1 if version_of(content) == 1 else FINDINGS_VERSION)
    return structs.replace(head, findings=[]), _pages(path) if is_in_lines else iter([head.findings])


def _pages(path: Path) -> Iterator[list[Finding]]:
    decoder, way_out = msgspec.json.Decoder(list[Finding]), "Restore it, or start a new audit."
    with path.open("rb") as file:
        file.readline()
        while lines := (file.read(_BYTES_AT_ONCE) + file.readline()).rstrip():
            is_last = (b"\n" + lines[-3:]).endswith(b"\n" + _CLOSING)
            try:
                yield decoder.decode(b"[" + lines.removesuffix(_CLOSING).rstrip(b",\r\n") + b"]")
            except (msgspec.DecodeError, UnicodeDecodeError) as error:
                raise KgworkError(f"{path} cannot be read: {error}. {way_out}") from error
            if is_last:
                return
    raise KgworkError(f"{path} cannot be read: its end is missing. {way_out}")
