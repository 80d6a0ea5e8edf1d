"""The sentence that is shown as evidence, and what is marked in it."""

import pytest

from kgwork._base.excerpts import excerpt_in
from kgwork._base.sentences import rough_sentences
from kgwork._report.excerpts import excerpt_html


def marked(excerpt):
    return [excerpt.sentence[start:end] for start, end in excerpt.marks]


def test_a_sentence_ends_where_a_reader_would_end_it():
    text = "Mr. Venn met J. Lom, e.g. at\nthe mill. \u201cWhy?\u201d\n\n- Rye\n- Oats\n\n下雨了。他走了。"
    assert [sentence.strip() for sentence in rough_sentences(text)] == [
        *("Mr. Venn met J. Lom, e.g. at\nthe mill.", "\u201cWhy?\u201d", "- Rye", "- Oats"),
        *("下雨了。", "他走了。"),
    ]


def test_both_names_count_most_and_then_what_is_said_of_them():
    text = "Orla sold rye. Orla met Piet. Then Orla sold Piet\nthe mill. Piet left."
    excerpt = excerpt_in(text, ["ORLA", "PIET"], "The sale of a mill")
    assert (excerpt.before, excerpt.after) == ("Orla sold rye. Orla met Piet.", "Piet left.")
    assert (excerpt.sentence, marked(excerpt)) == ("Then Orla sold Piet the mill.", ["Orla", "Piet"])


def test_where_no_sentence_has_both_ends_the_rarer_one_is_shown():
    text = "Orla read. Orla remembered a tale. Orla slept. It was Ali Baba!"
    assert excerpt_in(text, ["ORLA", "ALI BABA"], "Orla remembered him fondly").sentence == "It was Ali Baba!"


@pytest.mark.parametrize(
    ("name", "text", "marks"),
    [
        ("BANK OF SAO BENTO", "It rained. The Bank of São Bento shut.", ["Bank of São Bento"]),
        ("Bakeries", "It rained. One bakery shut.", ["bakery"]),
        ("Orla Venn", "It rained. Ms Venn left.", ["Venn"]),
        ("Christmas", "A Christian came. It was Christmas.", ["Christmas"]),
        ("TINY TIM", "It rained. Tiny Tim had no time.", ["Tiny Tim"]),
        ("BELLE", "A bell rang. Belle came in.", ["Belle"]),
        ("门店经理", "下雨了。我们的门店经理负责退款。", ["门店经理"]),
    ],
)
def test_a_name_is_marked_as_the_text_writes_it(name, text, marks):
    excerpt = excerpt_in(text, [name])
    assert (marked(excerpt), excerpt.is_named) == (marks, True)


def test_a_sentence_without_the_name_is_only_called_the_nearest():
    excerpt = excerpt_in("It rained. They carted hay.", ["Noah Carter"], document="a.txt")
    assert "the nearest sentence of a.txt" in excerpt_html(excerpt)
    assert excerpt_in(" … ", ["Noah Carter"]) is None


def test_the_file_name_before_a_graphrag_passage_is_no_sentence():
    excerpt = excerpt_in("title: the-mill.txt.\nand so the mill shut. It rained.", ["MILL"])
    assert (excerpt.before, excerpt.sentence) == ("", "and so the mill shut.")


def test_a_long_sentence_is_shown_around_the_name():
    excerpt = excerpt_in(f"{'oats ' * 500}Orla {'rye ' * 500}", ["Orla"])
    assert marked(excerpt) == ["Orla"]
    assert max(map(len, (excerpt.before, excerpt.sentence, excerpt.after))) < 450


def test_markup_in_a_text_stays_text():
    shown = excerpt_html(excerpt_in("<i>Hm. Orla <b>left</b>. <u>", ["Orla"], document="<s>"))
    assert "<mark>Orla</mark> &lt;b&gt;left" in shown
    assert not any(tag in shown for tag in ("<i>", "<b>", "<u>", "<s>"))
