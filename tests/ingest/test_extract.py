"""Each format gives one structure, without its furniture, or the reason why it cannot."""

import base64
import json
import zipfile
from pathlib import Path

import docx
import pypdf
import pytest

import kgwork
from tests.helpers.extractions import commit, result
from tests.helpers.merges import decide

TITLE = "Notes on the Engine"
SECTIONS = {
    "Origins": ["Dr. Babbage drew it in London. Ada Lovelace's notes came later.", "They ran to 65 pages."],
    "Related work": ["Gödel never saw it."],
}
EXPECTED = [(heading.lower(), "\n".join(paragraphs)) for heading, paragraphs in SECTIONS.items()]
ARTICLE = f"<h1>{TITLE}</h1>" + "".join(
    f'<section id="{heading.lower().replace(" ", "-")}">'
    f"<h2>{heading}</h2><p>{'</p><p>'.join(texts)}</p></section>"
    for heading, texts in SECTIONS.items()
)


def saved(name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def sections(file, **options):
    (variant,) = kgwork.extract(file, **options)["variants"]
    return [(section["type"], section["text"]) for section in variant["sections"]]


def as_html():
    page = f"""<meta charset="windows-1252"><title>A site</title><body class="has-sidebar">
        <header>A site</header><nav>Home</nav><div class="wrap no-sidebar"><form><main>{ARTICLE}
        <div class="share-buttons">Share</div><script>x</script><!-- y --><p style="display: none">z</p>
        <div id="comments"><article>Nice!</article></div>
        </main></form></div><aside>Archive</aside><footer>© 2026</footer>"""
    return saved("page.HTM", page.encode("cp1252"))


def as_markdown():
    body = "".join(f"## {heading}\n\n" + "\n\n".join(texts) + "\n\n" for heading, texts in SECTIONS.items())
    text = f"---\ntitle: {TITLE}\ntags:\n  - a\n---\n{body}".replace("in London", "in\n*London*")
    return saved("page.md", "\ufeff" + text.replace("\n", "\r\n"))


def as_docx():
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Confidential"
    document.add_heading(TITLE, 0)
    for heading, (first, *others) in SECTIONS.items():
        document.add_heading(heading, 1)
        document.add_paragraph(first)
        for text in others:
            document.add_table(1, 1).cell(0, 0).text = text
    document.save("page.docx")
    return "page.docx"


@pytest.mark.parametrize("make", [as_html, as_markdown, as_docx])
def test_each_format_gives_the_same_sections(make):
    file = make()
    assert (kgwork.extract(file)["title"], sections(file)) == (TITLE, EXPECTED)


def test_a_pdf_loses_its_running_heads_and_page_numbers(printed):
    small = '<p style="font-size: 8px; margin: auto">{}</p>'
    file = printed(
        f"<style>section + section {{ break-before: page }} body {{ width: 20em }}</style>{ARTICLE}",
        display_header_footer=True,
        header_template=small.format("Journal of Engines"),
        footer_template=small.format('Page <span class="pageNumber"></span>'),
    )
    assert (kgwork.extract(file)["title"], sections(file)) == (TITLE, EXPECTED)


def test_the_command_prints_sentences_with_their_offsets(command):
    status, said = command(
        "extract", saved("plain.txt", "😀 Dr. Ada wrote.  She\nleft!\n\nराम गया। सीता आई।\n")
    )
    extracted = json.loads(said)
    (section,) = extracted["variants"][0]["sections"]
    assert (status, extracted["title"], section["type"], extracted["resolution_candidates"]) == (
        0,
        "plain",
        "body",
        [],
    )
    texts = ["😀 Dr. Ada wrote.", "She left!", "राम गया।", "सीता आई।"]
    assert [(section["text"][s["start"] : s["end"]], s["text"]) for s in section["sentences"]] == list(
        zip(texts, texts, strict=True)
    )


def test_a_pdf_with_evenly_spaced_boxes_reads_the_same_each_time(printed):
    place = "position: absolute; font: 16px monospace; left: {}px; top: {}px"
    cells = (f'<p style="{place.format(n % 6 * 80, n // 6 * 80)}">w{n:02}</p>' for n in range(36))
    file = printed("".join(cells))
    assert len({str(kgwork.extract(file)) for _ in range(8)}) == 1


def test_scanned_and_encrypted_pdfs_are_reported_as_such(printed, browser):
    with browser.new_page() as page:
        page.set_content(ARTICLE)
        scan = f'<img width=600 src="data:image/png;base64,{base64.b64encode(page.screenshot()).decode()}">'
    with pytest.raises(kgwork.KgworkError, match="is scanned"):
        kgwork.extract(printed(scan))
    partly = printed(f'{ARTICLE}<div style="break-before: page">{scan}</div>')
    assert kgwork.extract(partly)["warnings"] == ["These pages are pictures, and were not read: 2."]
    writer = pypdf.PdfWriter(clone_from=partly)
    writer.encrypt("a password")
    writer.write("locked.pdf")
    with pytest.raises(kgwork.KgworkError, match="is encrypted"):
        kgwork.extract("locked.pdf")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "வாதாபி கணபதிம்".encode().decode("latin-1"), "is garbled"),
        ("a.txt", "\ufffd\ufffd words \ue001", "is garbled"),
        ("a.txt", "Gödel".encode("utf-16")[:-1], "is not text in UTF-8"),
        ("a.txt", " \n", "holds no text"),
        ("a.html", "<nav>Home</nav>", "holds no text"),
        ("a.pdf", "%PDF-1.4 cut off", "is damaged"),
        ("a.docx", "plain text", "is damaged"),
        ("a.docx", bytes.fromhex("d0cf11e0a1b11ae1"), "is encrypted"),
        ("a.xlsx", "x", "is of no format that kgwork reads"),
    ],
    ids=range(9),
)
def test_a_file_that_cannot_be_read_says_why(command, name, content, message):
    status, said = command("extract", saved(name, content))
    assert (status, said.startswith(f"kgwork: {name} {message}"), said.count("\n")) == (1, True, 1), said


def test_a_docx_that_unpacks_to_too_much_is_refused(monkeypatch):
    monkeypatch.setattr("kgwork._ingest.readers.docx.LARGEST_FILE", 100_000)
    with zipfile.ZipFile("a.docx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", " " * 200_000)
    with pytest.raises(kgwork.KgworkError, match="unpacks to more than"):
        kgwork.extract("a.docx")


def test_a_page_with_thousands_of_unclosed_tags_is_read_to_its_end():
    assert sections(saved("old.html", "<font>word " * 3000 + "<p>The end."))[0][1].endswith("word\nThe end.")


def proposed(file, **options):
    return [
        (candidate["mention"], candidate["name"], candidate["band"])
        for candidate in kgwork.extract(file, **options)["resolution_candidates"]
    ]


@pytest.mark.parametrize(
    "table",
    [
        "name\nAda Lovelace\nKurt Friedrich\nLondres\n",
        "My list\n\nID;Name;Type\n1;Ada Lovelace;Person\n2;Londres;\n",
    ],
)
def test_names_from_a_list_are_proposed_and_decisions_hold(table):
    file, names = as_markdown(), saved("names.csv", table)
    assert proposed(file, names=names) == [("Ada Lovelace", "Ada Lovelace", "confident")]
    decide("London", "Londres")
    assert ("London", "Londres", "review") in proposed(file, names=names)


def test_names_from_a_graph_are_proposed_unless_their_source_is_disabled(graph):
    commit([result("a", {"name": "Kurt Gödel", "aliases": ["Godel"]}), result("b", "London")], graph)
    kgwork.disable_source("b", graph)
    assert proposed(as_markdown(), graph=graph) == [("Gödel", "Kurt Gödel", "confident")]


def test_a_domain_is_data():
    saved(
        "songs.toml",
        'metadata = { credits = ["credits"] }\n'
        '[sections.verse]\nnumbered = true\n[sections.chorus]\nnames = ["refrain"]',
    )
    song = saved("song.txt", "Verse 1\none\n[Refrain]\nla la\nVerse 2: two\nCredits: by us")
    assert sections(song, domain="songs.toml") == [("verse", "one"), ("chorus", "la la"), ("verse", "two")]
    assert kgwork.extract(song, domain="songs.toml")["metadata"] == {"credits": "by us"}
    for domain, message in (
        (saved("bad.toml", "boilerplate = ['(']"), "not a regular expression"),
        ("jazz", "one of default, carnatic"),
    ):
        with pytest.raises(kgwork.KgworkError, match=message):
            kgwork.extract(song, domain=domain)


STORY = "Ada Lovelace wrote to Charles Babbage about the engine."


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.html", f"<main><p>{STORY}</p><article><p>Teaser</p></article></main>"),
        ("a.html", f"<h1>Site</h1><article class='post category-cookies'><p>{STORY}</p></article>"),
        ("a.html", f"<h1>Site</h1><div class='content-with-sidebar'><p>{STORY}</p></div>"),
        ("a.md", f"Put it in a <script> tag.\n\n{STORY}"),
        ("a.md", f"<article>A card</article>\n\n{STORY.replace('engine', '<b>engine</b>')}"),
        ("a.txt", f"An engine.\n\n{STORY.replace('engine', 'en-' + chr(10) + 'gine')}"),
    ],
    ids=range(6),
)
def test_the_text_is_not_taken_for_furniture(name, content):
    assert any(STORY in text for _, text in sections(saved(name, content)))


def test_a_page_that_loses_most_of_its_paragraphs_says_so():
    page = f"<h1>One<br>Two<a class=headerlink>¶</a></h1><p>Hello.</p><div class=related><p>{STORY}</p></div>"
    found = kgwork.extract(saved("a.html", page))
    assert (found["title"], len(found["warnings"])) == ("One Two", 1)


def test_rows_that_reach_into_a_pdfs_margin_are_no_running_heads(browser):
    with browser.new_page() as page:
        page.set_content("".join(f"<p>Invoice {n} was paid.</p>" for n in range(100)))
        file = saved("list.pdf", page.pdf(margin={"top": "10mm", "bottom": "10mm"}))
    assert sections(file)[0][1].count("Invoice") == 100


def test_a_few_glyphs_without_letters_do_not_make_a_paper_garbled():
    assert sections(saved("a.txt", f"{STORY} (cid:123)")) == [("body", f"{STORY} \ufffd")]
