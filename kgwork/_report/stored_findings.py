"""A run's findings for its report, its CSV and its frame. There may be millions, so they come in pages."""

from __future__ import annotations

import codecs
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from operator import attrgetter
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from kgwork._base.deferred import pa, pc, pd
from kgwork._base.files import replacing
from kgwork._base.text import csv_cell
from kgwork._report.plain import Wording
from kgwork._runs import folder, memory
from kgwork._runs.files import RunFiles
from kgwork._runs.findings_file import Findings
from kgwork._snapshot.findings import Finding

_TEXTS = ("check", "subject", "detail")
_TABLES = "tables"


class Page(NamedTuple):
    first: int  # the place of its first finding
    findings: list[Finding]
    new: set[int]  # places


def _head(run: Path) -> Findings:
    """All but the findings themselves."""
    return memory.once(run / folder.FINDINGS, "head", lambda: folder.findings_in_pages(run)[0])


def wording_of(run: RunFiles) -> Wording:
    """The names that it gives for ids are stored with the findings."""
    return Wording(run.plan.profile, _head(run.path).called)


def fixed_in(run: Path) -> list[Finding]:
    return _head(run).fixed


def pages_in(run: Path) -> Iterator[Page]:
    head, pages = folder.findings_in_pages(run)
    new, first = sorted(head.new), 0
    for findings in filter(None, pages):
        end = first + len(findings)
        yield Page(first, findings, set(new[bisect_left(new, first) : bisect_left(new, end)]))
        first = end


def frame_of(run: Path) -> pd.DataFrame:

    tables = memory.once(run / folder.FINDINGS, _TABLES, lambda: list(map(_table, pages_in(run))))
    frame: pd.DataFrame = pa.concat_tables(tables or [_table(Page(0, [], set()))]).to_pandas()
    return frame


def writing_csv(run: Path, path: Path) -> Iterator[Page]:
    """The pages, for a caller that needs them too. The file is there once the last has been taken.

    It has a byte order mark, by which Excel knows UTF-8. Arrow writes one page while the next is read.
    """
    tables, written = [], Future[None]()
    written.set_result(None)
    with replacing(path) as file, ThreadPoolExecutor(1) as writer:
        file.write(codecs.BOM_UTF8 + b'"check","subject","detail","new"\n')
        for page in pages_in(run):
            table = _table(page)
            written.result()
            written = writer.submit(_write_rows, table, file)
            tables += [table] * memory.is_keeping()
            yield page
        written.result()
    memory.keep(run / folder.FINDINGS, _TABLES, tables)


def _table(page: Page) -> Any:

    is_new = np.zeros(len(page.findings), bool)
    is_new[[place - page.first for place in page.new]] = True
    columns = {
        name: pa.array(list(map(attrgetter(name), page.findings)), pa.large_string()) for name in _TEXTS
    }
    return pa.table(columns | {"new": is_new})


def _write_rows(table: Any, file: BinaryIO) -> None:
    import pyarrow.csv

    def harmless(texts: Any) -> Any:
        plain = pc.utf8_is_alnum(pc.utf8_slice_codeunits(texts, 0, 1))  # no formula begins so
        doubtful = pc.and_not(pc.not_equal(texts, ""), plain)
        if not doubtful.true_count:
            return texts
        cells: Iterable[object] = map(csv_cell, texts.filter(doubtful).to_pylist())
        return pc.replace_with_mask(texts, doubtful, pa.array(cells, texts.type))

    columns = [harmless(table[name].chunk(0)) for name in _TEXTS]
    rows = pa.table([*columns, pc.if_else(table["new"], "True", "False")], table.column_names)
    pyarrow.csv.write_csv(rows, file, pyarrow.csv.WriteOptions(include_header=False, batch_size=len(rows)))
