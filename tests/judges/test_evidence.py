"""Which sentences a judge reads, and the share of words."""

import pytest

from kgwork._judges.claims import Claim
from kgwork._judges.evidence import Evidence, evidence_for

FILLER = "The weather was fine on that day. " * 40
RUNS = Claim("Orla Venn", "RUNS", "Harrow Mill")


def test_the_best_sentence_is_found_among_many_texts():
    texts = [f"Harrow Mill is old. {FILLER}", f"{FILLER}Orla Venn  runs\nthe Harrow Mill. {FILLER}", ""]
    found = evidence_for(RUNS, texts)
    assert (found.sentence, found.words) == ("Orla Venn runs the Harrow Mill.", 1)
    assert found.sentence in found.passage
    assert len(found.passage) <= 600


def test_ends_that_are_far_apart_are_both_read_in_the_texts_order():
    passage = evidence_for(RUNS, [f"Orla Venn came. {FILLER}The woman runs Harrow Mill. {FILLER}"]).passage
    assert passage.index("Orla Venn came.") < passage.index("The woman runs Harrow Mill.")


def test_a_pronoun_brings_the_sentence_before_it():
    text = f"Orla Venn came. {FILLER}Piet Lom left. He runs Harrow Mill. {FILLER}"
    assert "Piet Lom left. He runs Harrow Mill." in evidence_for(RUNS, [text]).passage


def test_a_text_without_full_stops_is_read_in_pieces():
    found = evidence_for(RUNS, ["and so on " * 300 + "Orla Venn runs Harrow Mill " + "and so on " * 300])
    assert found.words == 1
    assert len(found.passage) <= 600


def test_a_text_with_nothing_of_the_claim_gives_its_beginning():
    assert evidence_for(RUNS, ["Rain fell. It was wet. All left."]) == (
        "Rain fell. It was wet.",
        "Rain fell.",
        0,
    )
    assert evidence_for(RUNS, []) == Evidence("", "", 0)


@pytest.mark.parametrize(
    ("claim", "text"),
    [
        (Claim("ZOË", "RUNS", "MILLS"), "Zoe runs a mill."),
        (Claim("Dr Ann Lee", "LEFT", "United States"), "Ann Lee left the U.S. then."),
        (Claim("Ann", "OWNS", "Acme", end_aliases=("Big Blue",)), "Ann owns Big Blue."),
        (Claim("Ann", "IS_FROM", "India"), "Ann is Indian."),
        (Claim("Ann", "BORN_ON", "1990-03-07"), "Ann was born on 7 March 1990."),
        (Claim("Ann", "PAID", "1200.0"), "Ann paid $1,200."),
        (
            Claim("\u5317\u4eac", "\u4f4d\u4e8e", "\u4e2d\u56fd"),
            "\u5317\u4eac\u4f4d\u4e8e\u4e2d\u56fd\u5317\u90e8\u3002",
        ),
    ],
)
def test_other_spellings_count(claim, text):
    assert evidence_for(claim, [text]).words == 1


def test_an_absent_end_or_number_costs_more_than_a_word():
    def words(end, said):
        return evidence_for(Claim("Ann", "", end, said), ["Ann sold Acme 12 red vans."]).words

    other_word = words("Acme", "Ann sold Acme 12 blue vans.")
    assert words("Acme", "Ann sold Acme 13 red vans.") == other_word / 2
    assert words("Zenith", "Ann sold Zenith 12 red vans.") == other_word / 2
