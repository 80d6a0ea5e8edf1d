"""Sources that are kept outside the graph: tables with a row for every key."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from kgwork._frameworks.companions.changes import RecordedRow, change_row, reversed_rows
from kgwork._frameworks.companions.protocol import Companion, Rows
from kgwork._graph.values import digest
from kgwork._provenance.id_lists import read_ids


class OutsideSources:
    """Each table is read once. A run's `own` changes are left out, since they are no drift."""

    def __init__(self, companion: Companion, own: Sequence[RecordedRow] = ()) -> None:
        self.companion = companion
        self._own = own
        self._read: dict[str, Rows] = {}
        self._inverted: dict[tuple[str, str], dict[str, list[str]]] = {}

    def rows(self, file: str) -> Rows:
        """A table that is not there has none."""
        if file not in self._read:
            rows = self._read[file] = dict(self.companion.scan(file))
            for change in reversed_rows(change for change in self._own if change.table == file):
                change_row(rows, change)
        return self._read[file]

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
