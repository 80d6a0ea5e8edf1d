"""Folded names, what is stored from them, and the cells of a CSV file."""

import pytest

from kgwork._base.mentions import Mentions
from kgwork._base.sentences import sentences_in
from kgwork._base.text import csv_cell, fold_for_search, fold_name
from kgwork._matching.verdicts import Known, fingerprint_of
from tests.helpers.extractions import commit, nodes

ODD = " Jose\u0301  STRA\u1e9eE O\u2019\ufb01"


def test_a_name_keeps_its_accents_and_quotes():
    assert fold_name(ODD) == "jos\u00e9 strasse o\u2019fi"


def test_a_search_passes_over_accents_and_quotes():
    assert fold_for_search(f"{ODD}\n\uff21") == "jose strasse o'fi a"
    assert fold_for_search("한국 が") == "한국 が"


def test_stored_entity_ids_never_change(embedded_graph):
    commit({"source": {"id": "d1"}, "entities": [{"name": ODD, "type": "Person"}]}, embedded_graph)
    assert [node["id"] for node in nodes(embedded_graph).values()] == ["entity-b2793a7a8ff9b6e28657945a"]


def test_stored_fingerprints_never_change():
    names = Known(" Jose\u0301  STRA\u1e9eE ", "Person"), Known("O\u2019\ufb01 \uff21", "PERSON", "t")
    spellings = Known("US", documents=("a",)), Known("us", documents=("b",))
    assert fingerprint_of(names) == "97a360a45139145e2cd26d777b87b3d4"
    assert fingerprint_of(spellings) == "2346341204283e9ddb127ad53dd89592"


@pytest.mark.parametrize("cell", ["=1+1", " =1", "\t@SUM(A1)", "\r=1", "+49", "-1-A1", "-", "-1\n=2"])
def test_a_formula_stays_text(cell):
    assert csv_cell(cell) == f"'{cell}"


@pytest.mark.parametrize("cell", ["-5", "-0.5", -5, "a=b", "", None])
def test_other_cells_stay_as_they_are(cell):
    assert csv_cell(cell) == cell


@pytest.mark.parametrize(
    "sentences",
    [
        ["Nia kam am 3. März zur Welt. ", "Otto singt."],
        ["<ul><li>Nia: ill</li>", "<li>Otto: well</li>", "</ul>"],
        ["Dr. Nia J. Holt rows. ", "She is ill. ", "Otto sings."],
        ['"Go now. ', 'Nia waits," he said. ', '"Why?"'],
        ["name,age\n", "Nia,31\n", "Otto,40"],
        ["[Picture: Nia Holt goes down the long slide on\nCornhill]\n", "Otto"],
        ["- Nia rows\n", "- Otto sings\n"],
        ["The keeper of the weir, whom all knew as Nia\nHolt, was taken ill in March.\n", "Otto sings."],
        ["The keeper of the weir was taken ill in March. ", "Then\nNia Holt came. ", "She rows."],
        ["\u4ed6\u6765\u4e86\u3002", "\u5979\u8d70\u4e86\u3002"],
    ],
)
def test_a_text_is_split_into_sentences_with_nothing_lost(sentences):
    assert sentences_in("".join(sentences)) == sentences


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("E\u0301MILE  Roe's hat", "#'s hat"),
        ("emile.roe@example.org, Emile\\nRoe", "#@example.org, #"),
        ("Emile Roem, C and C++", "Emile Roem, C and #"),
        ("\u738b\u4f1f\u6765\u4e86", "#\u6765\u4e86"),
    ],
)
def test_a_name_is_found_in_any_spelling_but_not_inside_a_word(text, expected):
    assert Mentions(["\u00c9mile Roe", "C++", "\u738b\u4f1f"]).replaced(text, "#") == expected


@pytest.mark.parametrize(
    ("names", "text", "expected"),
    [
        (["U.S.", "An Na"], "Tell us, Anna, of the US and AnNa", "Tell us, Anna, of the # and #"),
        (["Nia Holt", "Nia"], "Nia Holts, Ho\u00adlt and Nia Ho\u00adlt", "# Holts, Ho\u00adlt and #"),
        (["राम"], "रोम आराम राम", "रोम आराम #"),
        (["علي"], "عليكم لعلي", "عليكم ل#"),
    ],
)
def test_a_short_name_is_not_found_in_another_word(names, text, expected):
    assert Mentions(names).replaced(text, "#") == expected
