"""A file that is too large or too deeply nested is refused in plain words."""

import json
import os
from pathlib import Path

import pytest

import kgwork
from kgwork._matching.names.spelling import load_rules
from tests.helpers.extractions import commit, result
from tests.helpers.graphs import audit, damaged, read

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
    mebibytes, content, reader = READERS[file]
    Path(file).write_text(content)
    with pytest.raises(kgwork.KgworkError, match="too deeply"):
        reader(file)
    os.truncate(file, mebibytes * 2**20 + 1)  # a sparse file
    stated = f"{mebibytes} MiB" if mebibytes < 1024 else f"{mebibytes // 1024} GiB"
    with pytest.raises(kgwork.KgworkError, match=f"is larger than {stated}"):
        reader(file)


def test_a_table_and_a_list_to_forget_have_a_largest_size(embedded_graph):
    Path("names.csv").write_text("name\nAda")
    os.truncate("names.csv", 2**30 + 1)
    with pytest.raises(kgwork.KgworkError, match="is over 200 MB"):
        kgwork.match("names.csv")
    with pytest.raises(kgwork.KgworkError, match="is larger than 1 GiB"):
        audit(embedded_graph, forget_from="names.csv")


def test_a_source_with_too_many_items_is_refused(embedded_graph, monkeypatch):
    monkeypatch.setattr("kgwork._commit.input.extraction.MOST_ITEMS", 3)
    with pytest.raises(kgwork.KgworkError, match="over 3 chunks, entities and relationships"):
        commit(result("s", "Ada", "Alan", "Grace", "Mary"), embedded_graph)
    assert read(embedded_graph) == ([], [])


def test_the_nesting_that_the_manual_allows_is_read(embedded_graph):
    nested = "[" * 198 + "]" * 198
    Path("result.json").write_text(json.dumps(result("s", "Ada"))[:-1] + f', "extra": {nested}}}')
    commit("result.json", embedded_graph)
    assert len(audit(embedded_graph).repairs()) == 0
    Path("kgwork.toml").write_text(f"extra = {nested}")
    with pytest.raises(kgwork.KgworkError, match="unknown field `extra`"):
        audit(embedded_graph)


def test_the_lists_that_the_manual_allows_are_read():
    Path("a.md").write_text("".join(f"{'  ' * depth}- item {depth}\n" for depth in range(50)))
    assert kgwork.extract("a.md")["variants"][0]["sections"][0]["text"].endswith("item 49")
