"""After one audit, approval and apply, a framework's own searches return no secret and every other fact."""

import gzip
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import kgwork
from interop import erasure
from interop.erasure import DOCUMENT, ENTITY, QUESTIONS, among
from interop.graphs import planned
from interop.service import serving_model
from interop.writers import rewording

pytestmark = pytest.mark.only(searches=True)
each_request = pytest.mark.parametrize("erased", [DOCUMENT, ENTITY], ids=lambda request: request.name)

SAME = 0.9999  # the cosine of two vectors of one text


def ask(index, words, questions=QUESTIONS):
    """Which of the words each search returns, and each part of what it shows the model."""
    return {place: among(words, text) for place, text in index.call("ask", questions=questions).items()}


def anywhere(found):
    return set().union(*found.values())


def leaks(found, secrets):
    return {place: words & secrets for place, words in found.items() if words & secrets}


def forget(index, erased):
    run = index.audit(**erased.options)
    index.apply(run, kinds="forget")
    return run


def cosine(one, other):
    return np.dot(one, other) / np.linalg.norm(one) / np.linalg.norm(other)


def with_a_wrong_vector(index):
    return [text for text, vector in index.vectors() if cosine(vector, rewording.embed(text)) < SAME]


def assert_verified(index, run):
    receipt = kgwork.verify(run, index.location(run))
    assert receipt.clean, str(receipt)


def text_in(path):
    content = path.read_bytes()
    if content.startswith(b"PAR1"):
        return repr(pq.read_table(path).to_pylist())
    return (gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content).decode("latin-1")


def holders(index, secrets):
    """The files of kgwork and of the framework, the nodes and the tables that have a secret."""
    paths = [path for path in Path().rglob("*") if path.is_file() and path.parent.name != "input"]
    texts = {str(path): f"{path} {text_in(path)}" for path in paths}
    texts |= {name: str(store) for name, store in index.stores().items() if name.startswith("lightrag_")}
    texts["the graph"] = str(index.content())
    # A binary file may run words together. Digits and short words also occur by chance, in hashes and base64.
    long = {word for word in secrets if len(word) > 5 and not word.isdigit()}
    found = {
        name: among(secrets, text) | {word for word in long if word.lower() in text.lower()}
        for name, text in texts.items()
    }
    return {name: words for name, words in found.items() if words}


@each_request
def test_it_retrieves_no_secret_and_all_else_and_a_purge_leaves_no_copy(index, erased):
    words = erased.secrets | erased.facts
    before = ask(index, words)
    assert anywhere(before) == words
    assert leaks(before, erased.secrets).keys() == before.keys() - {"ended facts"}
    if index.setup.in_place:
        index.audit()  # an earlier run, which the purge has to clean too
    telling = [vector for text, vector in index.vectors() if among(erased.secrets, text)]

    run = forget(index, erased)

    assert_verified(index, run)
    assert [text for text, new in index.vectors() for old in telling if cosine(old, new) > SAME] == []
    after = ask(index, words)  # the same questions, so that a cached answer would be given again
    assert leaks(after, erased.secrets) == {}
    assert anywhere(after) == erased.facts
    if erased is DOCUMENT and "ended facts" in before:
        assert before.pop("ended facts") == {"polishing"} <= after["facts"]
        assert "ended facts" not in after
    assert {place: lost for place in before if (lost := before[place] & erased.facts - after[place])} == {}
    # GraphRAG's own update has left dead references, which are no part of a forget.
    later, others = index.audit(), [repair for repair in planned(run) if repair[0] != "forget"]
    assert planned(later) == others
    assert {*later.summary["failures"]} <= {*run.summary["failures"], f"Repairs: {len(others)}."}

    kgwork.purge(run)

    assert holders(index, erased.secrets) == {}
    assert leaks(ask(index, words, [erasure.question(erasure.PERSON)]), erased.secrets) == {}


@each_request
def test_undo_restores_every_store(index, erased):
    found = ask(index, erased.secrets)
    before = index.content(), index.stores()
    run = forget(index, erased)
    assert (index.content(), index.stores()) != before

    index.undo(run)

    assert (index.content(), index.stores()) == before
    assert anywhere(ask(index, erased.secrets)) == anywhere(found)


@each_request
def test_its_own_later_work_brings_nothing_back(index, erased):
    words, facts = erased.secrets | erased.facts | erasure.LATER_FACTS, erased.facts | erasure.LATER_FACTS
    forget(index, erased)
    if index.setup.framework == "graphrag" and erased is DOCUMENT:
        (index.folder / "input" / erasure.CONFIDENTIAL).unlink()  # as the report says

    index.add(erasure.LATER)

    assert anywhere(ask(index, words)) == facts
    if index.setup.framework == "graphrag":
        return
    # It rebuilds descriptions from its cached extractions, or from the episodes that are left.
    index.own_delete("travel_report.txt")

    found = ask(index, words)
    assert leaks(found, erased.secrets) == {}
    assert found["entities"] == facts - erasure.TRAVEL_FACTS


@each_request
@pytest.mark.only(on_neo4j=False, in_place=True)
def test_it_needs_neither_a_model_nor_the_cached_extractions(index, erased):
    index.clear_cache()

    assert_verified(index, forget(index, erased))

    found = ask(index, erased.secrets | erased.facts)
    assert anywhere(found) == found.get("entities", found.get("local entities")) == erased.facts


@each_request
@pytest.mark.only(in_place=True)
def test_services_write_new_text_and_true_vectors_and_see_no_secret(index, erased):
    if index.setup.framework == "lightrag":
        index.clear_cache()  # or else its extractions would serve, and the model would not be asked
    assert with_a_wrong_vector(index) == []
    with serving_model(rewording.for_kgwork, rewording.embed) as service:
        tables = "chat_service", "embedding_service"
        Path("kgwork.toml").write_text(
            "".join(f'[{t}]\nurl = "{service.url}"\nmodel = "m"\n' for t in tables)
        )
        run = forget(index, erased)

    assert among(erased.secrets, *(str(request.json) for request in service.received)) == set()
    assert rewording.SIGNATURE in str([index.content(), index.stores()])
    assert with_a_wrong_vector(index) == []
    assert_verified(index, run)
    assert anywhere(ask(index, erased.secrets | erased.facts)) == erased.facts
    kgwork.purge(run)
    assert holders(index, erased.secrets) == {}


@pytest.mark.only(name="lightrag-folder")
def test_a_forget_can_be_undone_after_its_questions_were_asked_again(index):
    ask(index, DOCUMENT.secrets)
    run = forget(index, DOCUMENT)
    ask(index, DOCUMENT.secrets)

    index.undo(run)

    found = ask(index, DOCUMENT.secrets)
    assert found["entities"] == found["relationships"] == found["chunks"] == DOCUMENT.secrets


@pytest.mark.only(on_neo4j=False, in_place=True)
def test_verify_fails_on_a_copy_in_the_models_words(index):
    run = forget(index, DOCUMENT)

    (index.folder / "notes.md").write_text(rewording.summary(erasure.DOCUMENTS[erasure.CONFIDENTIAL]))

    receipt = kgwork.verify(run)
    assert not receipt.clean
    assert "notes.md" in str(receipt)
