"""Which runs and caches the purge of a forget reaches, and which it spares."""

import shutil
from pathlib import Path

import pytest

import kgwork
from kgwork._runs.answers import answers_folder
from kgwork._runs.purge.removed_text import RemovedText
from tests.helpers import graphrag_folders as graphrag
from tests.helpers import lightrag_index as lightrag
from tests.helpers.graphs import audit, repair, skipped, undo
from tests.runs.test_purge import holding


def keep_an_answer(graph, text):
    answers_folder(graph).mkdir(parents=True)
    (answers_folder(graph) / "answer.json").write_text(text)


def test_what_was_kept_before_the_folder_moved_goes_and_another_graphs_stays():
    for name in "old", "other":
        lightrag.Folder(name).save(lightrag.new_index())
    earlier, other = (audit(name, forget="weir.txt") for name in ("old", "other"))
    keep_an_answer("old", "A keeper looks after it.")
    keep_an_answer("other", "A warden looks after it.")
    Path("old").rename("new")
    kgwork.purge(repair("new", forget="weir.txt"))
    assert (earlier.state, other.state) == ("purged", "waiting")
    assert (holding("keeper"), len(holding("warden"))) == ([], 1)


def test_a_purge_in_a_copy_of_the_project_spares_the_originals_runs(monkeypatch):
    Path("original").mkdir()
    monkeypatch.chdir("original")
    lightrag.Folder().save(lightrag.new_index())
    repair("rag_storage", forget="weir.txt", run="forget")
    shutil.copytree(".", "../copy")
    monkeypatch.chdir("../copy")
    kgwork.purge("forget", "rag_storage", yes=True)
    assert holding("holt") == []
    monkeypatch.chdir("../original")
    assert skipped(undo("forget", "rag_storage")) == {}


def test_what_only_a_later_forget_took_from_the_graph_is_not_the_earlier_ones():
    rows = graphrag.sound_rows()
    for row in rows["community_reports"]:
        row["summary"] = f"{row['title']}. Its members are known far and wide."
    graphrag.write_project(rows)
    first, second = (repair("project", forget=name) for name in ("mill.txt", "ferry.txt"))
    kgwork.purge(first)
    assert skipped(undo(second, "project")) == {}


def test_an_earlier_forget_has_cached_answers_in_any_words():
    index = lightrag.new_index({"a.txt": [("Otto", "rows", "Punts")], "b.txt": [("Nia", "hides", "Gold")]})
    index["llm_response_cache"] = {"mix:query:1": {"cache_type": "query", "return": "She has a treasure."}}
    lightrag.Folder().save(index)
    first, second = (repair("rag_storage", forget=name) for name in ("a.txt", "b.txt"))
    with pytest.raises(kgwork.KgworkError, match="would bring back"):
        undo(first, "rag_storage")
    with pytest.raises(kgwork.KgworkError, match="ends the undo"):
        kgwork.purge(second)
    kgwork.purge(second, yes=True)
    assert holding("treasure") == []


def test_a_sentence_in_a_script_without_spaces_is_known_inside_another_text():
    (removed := RemovedText()).add_text(sentence := "เธอเป็นโรคลมชัก")
    assert (removed.is_in_text(f"หมอบอกว่า{sentence}มานาน"), removed.is_in_text("เธอเป็นครู")) == (True, False)
