"""A file that is too large or too deeply nested is refused in plain words."""

import os
from pathlib import Path

import pytest

import kgwork
from kgwork._identity.spelling import load_rules
from tests.graphs import audit, damaged

DEEP = "[" * 50_000 + "]" * 50_000
READERS = {  # with the limit in MiB
    "kgwork.toml": (50, f"a = {DEEP}", lambda _: audit("graph.db")),
    "profile.toml": (50, f"a = {DEEP}", lambda file: audit("graph.db", profile=file)),
    "domain.toml": (50, f"a = {DEEP}", lambda file: kgwork.extract(file, domain=file)),
    "rules.toml": (50, f"a = {DEEP}", lambda file: load_rules([file])),
    "kgwork-decisions.jsonl": (1024, f'{{"a": {DEEP}}}', lambda _: audit("graph.db")),
    "approval.json": (200, f'{{"a": {DEEP}}}', lambda file: kgwork.approve(audit("graph.db"), file=file)),
    "export.json": (16 * 1024, DEEP, lambda file: kgwork.import_graph(file, "new.db")),
    "result.json": (1024, DEEP, lambda file: kgwork.commit(file, "new.db")),
    "document.md": (200, f"Text.\n\n{'>' * 500} More.", kgwork.extract),
}


@pytest.mark.parametrize("file", READERS)
def test_it_is_refused(embedded_graph, file):
    damaged(embedded_graph)
    mebibytes, content, read = READERS[file]
    Path(file).write_text(content)
    with pytest.raises(kgwork.KgworkError, match=r"too deeply|recursion depth"):
        read(file)
    os.truncate(file, mebibytes * 2**20 + 1)  # a sparse file
    stated = f"{mebibytes} MiB" if mebibytes < 1024 else f"{mebibytes // 1024} GiB"
    with pytest.raises(kgwork.KgworkError, match=f"is larger than {stated}"):
        read(file)


def test_what_the_manual_allows_is_read():
    Path("a.md").write_text("".join(f"{'  ' * depth}- item {depth}\n" for depth in range(50)))
    assert kgwork.extract("a.md")["variants"][0]["sections"][0]["text"].endswith("item 49")
