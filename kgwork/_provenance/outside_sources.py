"""Sources that are kept outside the graph: a folder of JSON objects, each with a row for every key."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from kgwork._base.errors import KgworkError
from kgwork._graph.values import digest
from kgwork._provenance.id_lists import read_ids

Rows = dict[str, dict[str, Any]]


class OutsideSources:
    """A file is read again whenever it has changed, so that apply checks against the present."""

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise KgworkError(f"The sources are not there: {folder} is no folder. Check --sources.")
        self.folder = folder.resolve()
        self._read: dict[str, tuple[tuple[int, int, int], Rows]] = {}
        self._inverted: dict[tuple[str, str], dict[str, list[str]]] = {}

    def rows(self, file: str) -> Rows:
        """A file that is not there has none."""
        path = self.folder / file
        if not path.exists():
            return {}
        status = path.stat()
        stamp = status.st_ino, status.st_mtime_ns, status.st_size
        if file not in self._read or self._read[file][0] != stamp:
            try:
                rows = msgspec.json.decode(path.read_text(encoding="utf-8-sig").strip() or "{}", type=Rows)
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
                raise KgworkError(
                    f"{path} cannot be read: {error}. Stop what is writing it, or restore it."
                ) from error
            self._read[file] = stamp, rows
            self._inverted.clear()
        return self._read[file][1]

    def digest(self, file: str, keys: Iterable[str], field: str | None, *, inverse: bool = False) -> str:
        """Of one field of these rows, or else of which of them exist.

        With `inverse`, of the rows whose field lists these keys.
        """
        rows = self.rows(file)
        if inverse and field:
            listers = self._listers(file, field)
            return digest([listers.get(key) for key in keys])
        if field is None:  # an emptied store confirms no absence
            return digest([bool(rows), *(key in rows for key in keys)])
        return digest([rows.get(key, {}).get(field) for key in keys])

    def _listers(self, file: str, field: str) -> dict[str, list[str]]:
        if (file, field) not in self._inverted:
            listers = defaultdict(list)
            for key, row in sorted(self.rows(file).items()):
                for listed in read_ids(row.get(field), None):
                    listers[str(listed)].append(key)
            self._inverted[file, field] = dict(listers)
        return self._inverted[file, field]
