"""Add edits to the end of a file. What a person wrote there stays as it is."""

import csv
import io
import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from kgwork._base.encodings import SavedText, decoded
from kgwork._base.errors import KgworkError
from kgwork._base.files import read_saved, replacing_like, stamp_of
from kgwork._base.text import as_json, csv_cell, fold_name
from kgwork._matching.tables import find_header
from kgwork._planners.edit.file import EditsFile, read_edits, row_digest, row_from
from kgwork._profiles.drafting.writing import quoted

Cells: TypeAlias = Mapping[str, Any]  # of one edit: texts, lists of texts and tables of texts


def saved_edits(path: Path) -> EditsFile:
    """A file that is missing or blank has none."""
    is_blank = not path.exists() or (path.stat().st_size < 1024 and not read_saved(path).text.strip())
    return read_edits([] if is_blank else path)


def append_edits(path: Path, edits: Sequence[Cells]) -> int:
    """Returns how many the file did not have yet."""
    stamp, saved = stamp_of(path), saved_edits(path)
    known = list(map(row_digest, saved.rows))
    new = {row_digest(row_from(0, cells)): cells for cells in edits}
    new = {digest: cells for digest, cells in new.items() if digest not in known}
    if not new:
        return 0
    if stamp and not os.access(path, os.W_OK):
        raise KgworkError(f"{path} is read-only. Allow writing to it, and save again.")
    text, codec = read_saved(path) if stamp else SavedText("", "utf-8")
    newline = "\r\n" if "\r\n" in text else "\n"
    text += newline if text and not text.endswith("\n") else ""
    if path.suffix.lower() in (".csv", ".tsv"):
        text = _with_csv_rows(path, text, list(new.values()), newline)
    else:
        text += newline * bool(text) + "\n".join(map(_toml_table, new.values())).replace("\n", newline)
    content = text.encode(codec, "replace")
    if decoded(content, path).text != text:
        raise KgworkError(
            f"The encoding of {path} lacks letters of these edits. Save it as UTF-8, and save again."
        )
    if _digests_in(text.encode(), path.suffix) != [*known, *new]:
        raise KgworkError(
            f"These edits cannot be added to {path} so that it still reads right. "
            "Use a TOML file in which each edit begins with a line [[edit]]."
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing_like(path) as file:
        file.write(content)
        if stamp_of(path) != stamp:
            raise KgworkError(f"Another program has just changed {path}. Save again.")
    return len(new)


def _digests_in(content: bytes, suffix: str) -> list[str]:
    """As an audit would read it. Not every valid file takes more rows: `edit = []` does not."""
    with tempfile.TemporaryDirectory() as folder:
        trial = Path(folder, f"edits{suffix}")
        trial.write_bytes(content)
        try:
            return list(map(row_digest, read_edits(trial).rows))
        except KgworkError:
            return []


def _toml_table(cells: Cells) -> str:
    return "[[edit]]\n" + "".join(f"{key} = {_toml_value(value)}\n" for key, value in cells.items())


def _toml_value(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(quoted, value))}]"
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{quoted(name)} = {quoted(inner)}' for name, inner in value.items())} }}"
    lines = (quoted(line)[1:-1] for line in str(value).split("\n"))  # `quoted` spells a line break in hex
    return '"{}"'.format("\\n".join(lines))


def _with_csv_rows(path: Path, text: str, edits: Sequence[Cells], newline: str) -> str:
    if text.strip():
        lines = io.StringIO(text, newline="").readlines()
        start, separator = find_header(lines, path, ["action"])
    else:
        lines, start, separator = ["action"], 0, "\t" if path.suffix.lower() == ".tsv" else ","
    header = list(
        map(fold_name, next(csv.reader([lines[start]], delimiter=separator, skipinitialspace=True)))
    )
    missing = list(dict.fromkeys(key for cells in edits for key in cells if key not in header))
    lines[start] = separator.join([lines[start].rstrip("\r\n"), *missing]) + newline
    added = io.StringIO()
    csv.writer(added, delimiter=separator, lineterminator=newline, quoting=csv.QUOTE_ALL).writerows(
        [_csv_value(cells.get(key, "")) for key in (*header, *missing)] for cells in edits
    )
    return "".join(lines) + added.getvalue()


def _csv_value(value: object) -> object:
    return csv_cell(value) if isinstance(value, str) else as_json(value)
