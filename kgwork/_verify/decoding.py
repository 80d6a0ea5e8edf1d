"""What a file holds, by its content and not by its name."""

import bz2
import codecs
import contextlib
import gzip
import io
import json
import logging
import lzma
import re
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from typing import IO, Any

import numpy as np

from kgwork._graph.sqlite.foreign import rows_in

LARGEST = 2**31  # bytes, once unpacked
_DEEPEST = 4  # archives in archives
_PIECE = 2**22  # characters
_OVERLAP = 2**10
_ROWS_AT_ONCE = 1_000
_PACKED: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ": lzma.open,
}
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CONTROL = re.compile("[\0-\x08\x0e-\x1a\x1c-\x1f]")
_TAG = re.compile(r"<[^<>]*>")
_END_OF_PARAGRAPH = re.compile(r"</(?:[a-z]+:)?(?:p|si|c|td|div|li|h[1-6]|data)>")
_ENCODED = re.compile(rb"[A-Za-z0-9+/]{120,}")  # a vector as base64, in which any short name turns up
_PRINTABLE = re.compile(rb"(?:[ -~\t\n\r]|[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}){6,}")
_WIDE = re.compile(rb"(?:[ -~]\0){6,}")
_LONG_WORD = re.compile(r"\w{6,}")
_SURELY_TEXT = 16  # bytes: in a shorter run, a short word may be part of a number


class Unreadable(Exception):
    """Its message says why, and quotes nothing of the file."""


def values_in(content: bytes, depth: int = 0) -> Iterator[Any]:
    """Texts, rows and whole JSON values. What it can read comes first, and then it may raise."""
    try:
        yield from _values_in(content, depth)
    except Unreadable:
        raise
    except Exception as error:  # each format's library has errors of its own
        yield from strings_in(content)
        raise Unreadable("It is damaged or encrypted.") from error


def _values_in(content: bytes, depth: int) -> Iterator[Any]:
    if depth > _DEEPEST:
        raise Unreadable("It nests archives too deeply.")
    if unpack := next((opener for magic, opener in _PACKED.items() if content.startswith(magic)), None):
        yield from values_in(_bounded(unpack(io.BytesIO(content))), depth + 1)
    elif content.startswith(b"PK\x03\x04") or content[257:262] == b"ustar":
        yield from _of_archive(content, depth)
    elif content.startswith(b"PAR1"):
        import pyarrow.parquet as pq

        for batch in pq.ParquetFile(io.BytesIO(content)).iter_batches(_ROWS_AT_ONCE):
            yield from rows_of(batch)
    elif content.startswith(b"SQLite format 3\0"):
        yield from strings_in(content)  # its free pages too
        yield from rows_in(content)
    elif content.startswith(b"IxF"):  # a flat index of FAISS, which ends in its vectors
        width, count = struct.unpack_from("<iq", content, 4)
        yield from np.frombuffer(content, "<f4", offset=len(content) - 4 * width * count).reshape(
            count, width
        )
    elif content.startswith(b"\x93NUMPY"):
        array = np.load(io.BytesIO(content), allow_pickle=False)
        yield from np.atleast_2d(array) if array.dtype.kind == "f" else [array.tolist()]
    elif content.startswith(b"%PDF"):
        from pdfminer.high_level import extract_text

        logging.getLogger("pdfminer").setLevel(logging.ERROR)
        if not (text := extract_text(io.BytesIO(content))).strip():
            raise Unreadable("It is a PDF with no text layer.")
        yield text
    elif (decoded := _as_text(content)) is not None:
        yield from _of_text(decoded)
    else:
        yield from strings_in(content)
        sample = content[:_PIECE]
        if len(sample) > 100 and len(zlib.compress(sample, 1)) > 0.95 * len(sample):
            raise Unreadable(
                "It is an image, or is compressed or encrypted in a way that kgwork cannot read."
            )


def rows_of(batch: Any) -> Iterator[dict[str, Any]]:
    """Of an Arrow table. A vector stays an array, which takes a hundredth of the time."""
    import pyarrow as pa

    def cells(column: Any) -> list[Any]:
        inner = getattr(column.type, "value_type", None)
        if inner is None or not pa.types.is_floating(inner):
            return list(column.to_pylist())
        return [cell if isinstance(cell, np.ndarray) else None for cell in column.to_pandas()]

    for row in zip(*map(cells, batch.columns), strict=True):
        yield dict(zip(batch.schema.names, row, strict=True))


def strings_in(content: bytes) -> Iterator[str]:
    """The text among other bytes."""
    for start in range(0, len(content), _PIECE):
        piece = _ENCODED.sub(b" ", content[start : start + _PIECE + _OVERLAP])
        runs = [run.decode(errors="replace") for run in _PRINTABLE.findall(piece)]
        runs += [run.decode("utf-16-le") for run in _WIDE.findall(piece)]
        yield "\n".join(
            run if len(run) >= _SURELY_TEXT else " ".join(_LONG_WORD.findall(run)) for run in runs
        )


def _of_archive(content: bytes, depth: int) -> Iterator[Any]:
    failure = None
    for name, member in _members(content):
        yield name
        try:
            yield from values_in(member, depth + 1)
        except Unreadable as error:
            failure = error
    if failure:
        raise Unreadable(f"One file in it was not read. {failure}")


def _members(content: bytes) -> Iterator[tuple[str, bytes]]:
    if content.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            yield from ((info.filename, _bounded(archive.open(info))) for info in archive.infolist())
        return
    with tarfile.open(fileobj=io.BytesIO(content)) as tar:
        for entry in tar:
            file = tar.extractfile(entry) if entry.isfile() else None
            yield entry.name, _bounded(file) if file else b""


def _bounded(file: IO[bytes]) -> bytes:
    content = bytearray()
    with file:
        while piece := file.read(_PIECE):
            content += piece
            if len(content) > LARGEST:
                raise Unreadable("It unpacks to more than 2 GiB.")
    return bytes(content)


def _as_text(content: bytes) -> str | None:
    encoding = next((name for mark, name in _MARKS if content.startswith(mark)), "utf-8-sig")
    head = content[:1024]
    if encoding == "utf-8-sig" and head.count(0) > len(head) / 3:
        encoding = "utf-16-le" if head[1::2].count(0) > head[::2].count(0) else "utf-16-be"
        if head.count(0) > len(head) / 2 + 1 or (b"\0\0" in head):
            return None
    try:
        text = content.decode(encoding)
    except UnicodeError:
        text = content.decode("cp1252", "replace")
    return None if _CONTROL.search(text, 0, 4096) else text


def _of_text(text: str) -> Iterator[Any]:
    if text.lstrip()[:1] in ("{", "["):
        with contextlib.suppress(ValueError, RecursionError):
            yield json.loads(text)
            return
    for start in range(0, len(text), _PIECE):
        piece = text[start : start + _PIECE + _OVERLAP]
        yield piece
        if "</" in piece and "<graphml" not in text[:_OVERLAP]:  # a word processor splits words by its tags
            yield _TAG.sub("", _END_OF_PARAGRAPH.sub("\n", piece))
