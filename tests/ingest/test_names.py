"""The default extractor takes names, and nothing else that has a capital."""

import json
from pathlib import Path

import pytest

from kgwork._ingest import parsing
from kgwork._ingest.corpus import survey
from kgwork._ingest.extractors import names as by_names
from kgwork._ingest.extractors.found import Text
from kgwork._ingest.extractors.known_names import Lexicon
from kgwork._ingest.readers.files import read_document
from kgwork._ingest.structure.domain import Domain
from kgwork._ingest.structure.passages import passages_of
from kgwork._ingest.structure.sections import structure_of
from tests.helpers.corpora import ingest, labelled, names, outcomes, write
from tests.helpers.extractions import commit, result
from tests.helpers.graphs import apply, approved
from tests.ingest.test_extractors import merge_all


def text_and_names(file):
    document = read_document(Path(file))
    passages = passages_of(structure_of(document, Domain()), Domain(), document.blocks)
    found = by_names._by_names(Lexicon([]), Text("", "", passages), print)
    text = " ".join(passage.text for passage in passages)
    return text, sorted({mention.thing.name for some in found for mention in some})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('THE SOFTWARE IS PROVIDED "AS IS" BY ACME, WITHOUT WARRANTY.', []),
        ("We asked IBM, NASA, ESA and the WHO.", ["ESA", "IBM", "NASA", "WHO"]),
        ("A client SHOULD use TLS, and MUST NOT send OFFSET as an offset.", ["TLS"]),
        ("Security Considerations|It needs security.|Grace Hopper|1.2 Kew . . . . . . 7", ["Grace Hopper"]),
        (
            "Call getName, Foo_Bar, Init() or `Quux` with xD, #xA and /usr/Lib on an iPhone with iOS.",
            ["iOS", "iPhone"],
        ),
        ("if (Ready) { Start(Engine); }", []),
        ("1The claim is by Smith2 and Ada Lovelace3.\n\n2 See there.", ["Ada Lovelace", "Smith"]),
        ("We saw Sox2 and BRCA1.", ["BRCA1", "Sox2"]),
        ("|".join(f"It goes on.|Fette Standards Track [Page {n}]" for n in range(3)), []),
        ("You get a license, or a work license, by this License.", []),
        ("We met Apple, and left Apple. I ate an apple.", ["Apple"]),
        ("Babbage wrote to her. Optionally, he left. Visitors came to it.", ["Babbage"]),
        ("We saw Notch1, and lost Notch1.|1 The end.", ["Notch1"]),
        ("We left NASA, and joined NASA. I love nasa.", ["NASA"]),
        ("Gestern kamen wir heim.", []),
        (
            "We saw President Ada van Dyke at St. Paul with the U.S. Army.",
            ["Ada van Dyke", "St. Paul", "U.S. Army"],
        ),
    ],
    ids=range(16),
)
def test_what_a_capital_means_in_plain_text(text, expected):
    Path("a.txt").write_text(text.replace("|", "\n\n"))
    assert text_and_names("a.txt")[1] == expected


THREE = ["Anna Berg", "Peter Smith", "Tom Hill"]


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("a.html", "<p>They came:<br>Peter Smith<br>Anna Berg<br>Tom Hill</p>"),
        ("a.html", "<table><tr><td>Peter Smith<td>Anna Berg<tr><th>Tom Hill<td>4</table>"),
        ("a.md", "| Peter Smith | Anna Berg |\n|---|---|\n| Tom Hill | 4 |"),
        ("a.md", "Peter Smith\nAnna Berg\nTom Hill"),
        ("a.txt", "Peter Smith\r\nAnna Berg\r\nTom Hill\r\nThe meeting was short.\r\n"),
        ("a.txt", "Peter Smith\tAnna Berg\nTom Hill\tPeter Smith\n"),
        ("a.txt", "From: Peter Smith\nTo: Anna Berg\n\nBest regards\nTom Hill\nAnna Berg\nab@example.org"),
        ("a.txt", "We met Tom Hill and Anna Berg\nPeter Smith stayed at home"),
        ("a.txt", "A. Peter Smith\nB. Anna Berg\nC. Tom Hill met them.\nD. Preserve all of it."),
        ("a.txt", "We had long meant to visit Peter\nSmith, and so we went with Anna\nBerg and Tom\nHill."),
        ("a.txt", "Tom Hill, Anna Berg and Peter\nSmith came."),
        ("a.md", "Anna Berg and Tom Hill wrote a long letter, and then they sent it to Peter\nSmith"),
    ],
    ids=range(12),
)
def test_a_name_ends_with_its_cell_or_item_but_not_with_a_wrapped_line(file, text):
    Path(file).write_text(text)
    assert text_and_names(file)[1] == THREE


def test_a_label_that_touches_its_text_in_a_pdf_is_a_word_of_its_own(printed):
    assert text_and_names(printed("<p>GNOME<i>The GNOME desktop</i></p>"))[1] == ["GNOME"]


CODE = "<p>We ran <code>Quux</code> in Paris<sup>2</sup> on 9 m<sup>2</sup>.</p><pre>load Zork now</pre>"


@pytest.mark.parametrize("kind", ["html", "md", "pdf"])
def test_code_and_footnote_marks_are_no_names(kind, request):
    page = f"{CODE}<p><sup>2</sup>The reader is thanked, as is every one who read all of this before.</p>"
    if kind == "pdf":
        request.getfixturevalue("printed")(page, "a.pdf")
    else:
        markdown = page.replace("<pre>", "\n\n```\n").replace("</pre>", "\n```\n\n")
        Path(f"a.{kind}").write_text(page if kind == "html" else markdown)
    text, found = text_and_names(f"a.{kind}")
    assert found == ["Paris"]
    assert text.startswith("We ran Quux in Paris 2 on 9 m2. load Zork now 2 The reader")


def test_a_word_that_is_mostly_set_as_code_is_code_throughout():
    paragraphs = [
        "Call `ZorkError`.",
        "Try `ZorkError`.",
        "It is ZorkError.",
        *["Try `CRAN.org`."] * 2,
        "It is CRAN.",
    ]
    Path("a.md").write_text("\n\n".join(paragraphs))
    assert text_and_names("a.md")[1] == ["CRAN"]


def test_a_text_that_is_all_monospaced_is_no_code(printed):
    page = "<pre>We met Ada Lovelace in the morning.</pre>"
    Path("a.html").write_text(page)
    assert text_and_names("a.html")[1] == text_and_names(printed(page))[1] == ["Ada Lovelace"]


def test_a_head_that_names_its_chapter_is_left_out_of_a_pdf(printed):
    heads = [name for name in ("Zork", "Quux", "Frob", "Xyzzy") for _ in range(2)]
    page = (
        "<div style='break-before: page; padding: 1px'><p>The {} chapter</p><br><p>We met {} there.</p></div>"
    )
    people = ["Ada", "Alan", "Grace", "Kurt", "Emmy", "Carl", "Sofia", "Niels"]
    assert text_and_names(printed("<body style=margin:0>" + "".join(map(page.format, heads, people))))[
        1
    ] == sorted(people)


def test_the_first_line_of_each_invoice_is_no_running_head(printed):
    page = (
        "<div style='break-before: page; padding: 1px'><p>Invoice {0}</p><p>It is for {0} pounds.</p></div>"
    )
    text, _ = text_and_names(printed("<body style=margin:0>" + "".join(map(page.format, range(701, 707)))))
    assert text.count("Invoice") == 6


CORPUS = {
    "a.md": "We met Ada Lovelace at the Widget with `Quux`. We saw Alan Turing by `Zork`.",
    "b.txt": "One widget fell on a widget. An apple fell on an apple, and so did the next apple.",
    "c.txt": "We work at Apple, and she has left Apple.",
}
OF_THE_CORPUS = ["Ada Lovelace", "Alan Turing", "Apple"]


def test_the_corpus_tells_ordinary_words_in_any_order_and_on_a_rescore(monkeypatch):
    read = []
    monkeypatch.setattr(parsing, "read_document", lambda path: read.append(path) or read_document(path))
    ingest(write(CORPUS), "graph.db", concurrency=3)
    assert (names("graph.db"), len(read)) == (OF_THE_CORPUS, 3)
    assert set(outcomes(ingest("docs", "graph.db", rescore=True)).values()) == {"unchanged"}

    ingest("docs/a.md", "later.db")
    ingest("docs", "later.db")
    assert "Widget" in names("later.db")
    ingest("docs", "later.db", rescore=True)
    assert names("later.db") == OF_THE_CORPUS


def test_a_survey_that_is_cut_off_leaves_no_word_in_the_queue_and_is_finished(monkeypatch):
    def interrupt(counts):
        assert len(list(counts)) == len(CORPUS)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(survey, "added", interrupt)
        ingest(write(CORPUS), "graph.db", run="cut")
    kept = b"".join(file.read_bytes() for file in Path("cut").iterdir() if file.is_file()).lower()
    assert (b"as_name" in kept, b"widget" in kept, b"lovelace" in kept) == (True, False, False)
    ingest("docs", "graph.db")
    assert names("graph.db") == OF_THE_CORPUS


def test_what_is_code_is_still_known_after_a_forget():
    ingest(write({"a.md": CORPUS["a.md"]}), "graph.db")
    apply(approved("graph.db", forget_entity="Ada Lovelace"), "graph.db")
    assert json.loads(labelled("graph.db", "Chapter")[0]["code_spans"]) == [[], [[22, 26]]]
    ingest("docs", "graph.db", rescore=True)
    assert names("graph.db") == ["Alan Turing"]


@pytest.mark.slow
def test_a_name_that_was_found_by_its_capitals_needs_them(embedded_graph):
    graph, story = embedded_graph, "We sold Apple to Turkey in {}."
    commit([result("old", "Aspirin")], graph)
    ingest(write({"a.txt": story.format(2001), "b.txt": story.format(2002)}), graph)
    merge_all(graph)
    assert names(graph) == ["Apple", "Aspirin", "Turkey"]
    recipe = "We roast the turkey with an apple. Turkey is dry. ROAST THE TURKEY WELL. Take aspirin."
    later = ingest(write({"c.txt": recipe}, "recipes"), graph)
    assert (later["documents"][0]["entities"], names(graph).count("Aspirin")) == (1, 2)


def test_the_result_says_when_its_facts_are_only_co_occurrences(command):
    write({"a.txt": "We saw Ada Lovelace with Alan Turing."})
    said = command("ingest", "docs", "--graph", "graph.db")[1]
    assert ("only co-occurrences" in said, "--extractor llm --model NAME --rescore" in said) == (True, True)
    assert 'extractor="llm"' in ingest("docs", "other.db")["notice"]
    assert ingest("docs", "other.db")["notice"] is None
