"""A forget reads LightRAG's cached extractions, and leaves nothing forgotten in that cache."""

import json

import pytest

from kgwork import KgworkError
from kgwork._base.mentions import Mentions
from kgwork._frameworks.companions.forgotten import Extracted, Forgotten, ForgottenSource
from kgwork._frameworks.lightrag.caches import cleaning as caches
from kgwork._frameworks.lightrag.caches.answers import extracted_in, rewritten
from kgwork._frameworks.lightrag.files import MODEL_CACHE
from kgwork._frameworks.lightrag.stores.json_stores import JsonStores
from tests.helpers.lightrag_index import DOCUMENTS, Folder, document_id, new_index
from tests.helpers.lightrag_tables import InPostgres

CACHE = "llm_response_cache"
WEIR, CANAL, PORT = (f"{document_id(file)}-chunk-000" for file in DOCUMENTS)
ANSWERS = {
    "lines": 'entity<|#|>"Ada"<|#|>Person, Poet<|#|>Wrote &amp; ran.\n'
    "relation<|#>Mill<|#|>Ada<|##|>work<|#|>She ran it.\n<|COMPLETE|>",
    "one line": "entity<|#|>Ada<|#|>person<|#|>Wrote & ran.<|#|>"
    "relation<|#|>Mill<|#|>Ada<|#|>work<|#|>She ran it.",
    "json that is cut off": '```json\n{"entities": [{"name": "Ada", "type": "person", '
    '"description": "Wrote & ran."}], "relationships": [{"source": "Mill", "target": "Ada", '
    '"keywords": "work", "description": "She ran it."}, {"s',
    "brackets": '("entity"<|>"Ada"<|>"person"<|>"Wrote & ran.")##\n'
    '("relationship"<|>"Mill"<|>"Ada"<|>"She ran it."<|>"work"<|>1)##("content_keywords"<|>"x")<|COMPLETE|>',
}
ADA = Extracted(("Ada",), "Wrote & ran.", "person")
RAN = Extracted(("Ada", "Mill"), "She ran it.", "", "work", 1.0)


def lines_of(facts):
    """A model words them otherwise."""
    for start, verb, end in facts:
        said = f"It is said that {start} {verb} {end}."
        yield from (f"entity<|#|>{name}<|#|>thing<|#|>{said}" for name in (start, end))
        yield f"relation<|#|>{start}<|#|>{end}<|#|>{verb}<|#|>{said}"


def row(type, prompt, answer, chunk=None):
    return {"return": answer, "cache_type": type, "original_prompt": prompt} | (
        {"chunk_id": chunk} if chunk else {}
    )


def summary(name, answer):
    return row("summary", f"Entity Name: {name}\n\nDescription List:\n", answer)


def cached_index():
    index, cache = new_index(), {}
    for file, facts in DOCUMENTS.items():
        chunk = index["text_chunks"][key := f"{document_id(file)}-chunk-000"]
        prompt, answer = f"Extract from:\n{chunk['content']}", "\n".join([*lines_of(facts), "<|COMPLETE|>"])
        cache[f"default:extract:{file}"] = row("extract", prompt, answer, key)
        cache[f"default:extract:{file}-2"] = row("extract", json.dumps([prompt, answer]), "<|COMPLETE|>", key)
        chunk["llm_cache_list"] = list(cache)[-2:]
    cache["default:summary:weir"] = summary("Amber Weir", "A keeper looks after it.")
    cache["default:summary:cork"] = summary("Cork Bales", "They are shipped.")
    cache["default:summary:renamed"] = summary("The Weir", "A keeper looks after it.")
    cache["default:extract:earlier"] = row("extract", "Its keeper is paid.", "", WEIR.replace("-000", "-007"))
    cache["default:extract:failed"] = row("extract", "Herons nest here.", "", "doc-9-chunk-000")
    cache["mix:query:who"] = row("query", "Who keeps it?", "A keeper.") | {"queryparam": {"top_k": 4}}
    cache["mix:keywords:who"] = row("keywords", "Who keeps it?", "keeper")
    return index | {CACHE: cache}


@pytest.fixture(params=["folder", pytest.param("postgres", marks=pytest.mark.slow)])
def place(request):
    get = request.getfixturevalue
    place = (
        Folder()
        if request.param == "folder"
        else InPostgres(get("embedded_graph"), get("postgres"), cached=True)
    )
    return place.save(cached_index())


@pytest.mark.parametrize("answer", ANSWERS.values(), ids=ANSWERS)
def test_an_answer_is_read_and_rewritten_in_its_own_format(answer):
    assert extracted_in(answer) == [ADA, RAN]
    new = RAN._replace(description='It was (they say) "hers".', keywords="related")
    assert extracted_in(rewritten(answer, lambda _, one: one == RAN and new, ())) == [new]
    assert extracted_in(rewritten(answer, lambda _, one: one == ADA and ADA, ())) == [ADA]
    emptied = rewritten(answer, lambda *_: False, ())
    assert (bool(emptied), "Ada" in emptied) == (True, False)


def test_an_early_answer_has_its_names_as_the_graph_has_them():
    found = extracted_in(ANSWERS["brackets"], {'"ADA"', '"MILL"'})
    assert [one.names for one in found] == [('"ADA"',), ('"ADA"', '"MILL"')]


def test_a_document_s_rows_go_with_the_questions_and_undo_outlasts_a_repeated_question(place):
    before, cache = place.exactly(), place.load()[CACHE]
    run = place.repair(forget="weir.txt")
    index = place.load()
    kept = [key for key in cache if key.split(":")[2].startswith(("canal", "port", "cork", "failed"))]
    assert index[CACHE] == {key: cache[key] for key in kept}
    assert index["nodes"]["Amber Weir"]["description"] == "It is said that Amber Weir feeds Slate Canal."
    assert CACHE not in run.summary["elsewhere"]
    place.undo(run)
    assert place.exactly() == before

    run = place.repair(forget="weir.txt")
    asked = {key: row("query", "Who keeps it?", "Nobody.") for key in ("mix:query:who", "mix:query:new")}
    place.save_stores((index := place.load()) | {CACHE: index[CACHE] | asked})
    place.undo(run)
    assert place.load()[CACHE] == asked | cache


def test_an_entity_s_lines_go_and_every_surviving_item_keeps_a_line(place):
    before, cache = place.exactly(), place.load()[CACHE]
    run = place.repair(forget_entity="Nia Holt")
    after = place.load()[CACHE]
    assert not Mentions(["Nia", "Holt", "tends", "keeper looks"])(json.dumps(after))
    left = {one.names for one in extracted_in(after["default:extract:weir.txt"]["return"])}
    assert left == {("Amber Weir",), ("Slate Canal",), ("Amber Weir", "Slate Canal")}
    assert after["default:extract:port.txt"] == cache["default:extract:port.txt"]
    place.undo(run)
    assert place.exactly() == before


def test_a_line_under_a_name_that_the_graph_no_longer_has_goes_too():
    index = cached_index()
    index[CACHE]["default:extract:weir.txt-2"]["return"] = (
        "entity<|#|>The Weir<|#|>thing<|#|>A woman keeps it."
    )
    (folder := Folder().save(index)).repair(forget_entity="Nia Holt")
    assert "woman" not in str(folder.load())


def test_a_row_belongs_to_the_chunks_that_list_it():
    """Equal chunks share a row, and a document that is inserted again takes its old ids."""
    index = cached_index()
    index["text_chunks"][CANAL]["llm_cache_list"] = ["default:extract:weir.txt"]
    stores = JsonStores(Folder().save(index).folder)
    found = caches.extractions(stores, [CANAL], Forgotten())[CANAL]
    assert (("Nia Holt",) in (names := {one.names for one in found}), ("São Bento",) in names) == (
        True,
        False,
    )
    forgotten = Forgotten([ForgottenSource("chunk", WEIR, "Another text.")])
    edits = dict(caches.leftovers(stores, MODEL_CACHE, forgotten))
    assert (edits["default:extract:weir.txt"], edits["default:extract:weir.txt-2"]) == (
        {"chunk_id": CANAL},
        None,
    )


def test_an_early_cache_is_nested_and_its_rows_are_told_by_their_prompts():
    index, cache = (
        new_index(),
        {"default": {}, "local": {"asked": {"return": "Nia Holt.", "original_prompt": "Who?"}}},
    )
    for file, facts in DOCUMENTS.items():
        text = index["full_docs"][document_id(file)]["content"]
        prompt = f"-Real Data-\n{'#' * 22}\nText: {text}\n{'#' * 22}\nOutput:"
        answer = "##".join(f'("entity"<|>"{end}"<|>"thing"<|>"Known from {file}.")' for _, _, end in facts)
        later = json.dumps([{"role": "user", "content": prompt}]) + "\nMANY entities were missed."
        cache["default"] |= {
            file: row("extract", prompt, "(none)"),
            f"{file}-2": row("extract", later, answer),
        }
        cache["default"][f"{file}-3"] = {"return": answer}  # as nano-graphrag has them
    folder = Folder().save(index | {CACHE: cache})
    before, run = folder.exactly(), folder.repair(forget="weir.txt")
    index = folder.load()
    kept = ["canal.txt", "canal.txt-2", "port.txt", "port.txt-2"]
    assert ([key for key in index[CACHE]["default"] if key[-1] != "3"], index[CACHE]["local"]) == (kept, {})
    assert (
        "weir.txt" in str(index),
        "Known from canal.txt." in index["nodes"]["Slate Canal"]["description"],
    ) == (False, True)
    folder.undo(run)
    assert folder.exactly() == before


def test_only_a_forget_reads_the_cache_and_it_says_what_is_wrong_with_it():
    folder = Folder().save(cached_index())
    (folder.folder / MODEL_CACHE).write_text('{"default:extract:1": {"return": "Nia')
    assert folder.audit().summary["passed"]
    with pytest.raises(KgworkError, match=f"{MODEL_CACHE} cannot be read"):
        folder.audit(forget="weir.txt")
    (folder.folder / MODEL_CACHE).write_text("")
    folder.undo(folder.repair(forget="weir.txt"))
    assert (folder.folder / MODEL_CACHE).read_text() == ""


def test_a_cache_that_was_deleted_since_does_not_block_the_undo():
    folder = Folder().save(cached_index())
    run = folder.repair(forget_entity="Nia Holt")
    (folder.folder / MODEL_CACHE).unlink()
    folder.undo(run)
    assert "Nia Holt" in folder.load()["nodes"]
