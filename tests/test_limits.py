"""A file that is too large or too deeply nested is refused in plain words."""

import os
from pathlib import Path

import pytest

import kgwork
from tests.graphs import audit, damaged

DEEP = "[" * 50_000 + "]" * 50_000
READERS = {
    "kgwork.toml": (f"a = {DEEP}", lambda _: audit("graph.db")),
    "profile.toml": (f"a = {DEEP}", lambda file: audit("graph.db", profile=file)),
    "domain.toml": (f"a = {DEEP}", lambda file: kgwork.extract(file, domain=file)),
    "kgwork-decisions.jsonl": (f'{{"a": {DEEP}}}', lambda _: audit("graph.db")),
    "approval.json": (f'{{"a": {DEEP}}}', lambda file: kgwork.approve(audit("graph.db"), file=file)),
    "export.json": (DEEP, lambda file: kgwork.import_graph(file, "new.db")),
    "result.json": (DEEP, lambda file: kgwork.commit(file, "new.db")),
    "document.md": (f"Text.\n\n{'>' * 500} More.", kgwork.extract),
}


@pytest.mark.parametrize("file", READERS)
def test_it_is_refused(embedded_graph, file):
    damaged(embedded_graph)
    content, read = READERS[file]
    Path(file).write_text(content)
    with pytest.raises(kgwork.KgworkError, match=r"too deeply|recursion depth"):
        read(file)
    os.truncate(file, 17 * 2**30)  # a sparse file
    with pytest.raises(kgwork.KgworkError, match="is larger than"):
        read(file)


def test_what_the_manual_allows_is_read():
    Path("a.md").write_text("".join(f"{'  ' * depth}- item {depth}\n" for depth in range(50)))
    assert kgwork.extract("a.md")["variants"][0]["sections"][0]["text"].endswith("item 49")
