"""A Word file gives what its reader sees."""

import zipfile

import pytest

from tests.ingest.test_extract import sections

USUAL = (
    "http://schemas.openxmlformats.org/wordprocessingml/2006/main",
    "http://schemas.openxmlformats.org/officeDocument/2006/relationships",
)
STRICT = (
    "http://purl.oclc.org/ooxml/wordprocessingml/main",
    "http://purl.oclc.org/ooxml/officeDocument/relationships",
)
HIDDEN = "<w:rPr><w:vanish/></w:rPr>"
STYLES = (
    '<w:style w:type="paragraph" w:styleId="H"><w:name w:val="heading 1"/></w:style>'
    f'<w:style w:type="paragraph" w:styleId="Draft">{HIDDEN}</w:style>'
    '<w:style w:type="paragraph" w:styleId="Aside"><w:basedOn w:val="Draft"/></w:style>'
    '<w:style w:type="paragraph" w:styleId="Loop"><w:basedOn w:val="Loop"/></w:style>'
    f'<w:style w:type="character" w:styleId="Quiet">{HIDDEN}</w:style>'
    f'<w:style w:type="table" w:styleId="Key">{HIDDEN}</w:style>'
)


def run(text, more=""):
    return f"<w:r>{more}<w:t>{text}</w:t></w:r>"


def paragraph(*runs, style=""):
    return f'<w:p><w:pPr><w:pStyle w:val="{style}"/></w:pPr>{"".join(runs)}</w:p>'


def word_file(body, namespaces=USUAL, **parts):
    tags, types = namespaces

    def relationships(targets):
        listed = (
            f'<Relationship Id="{kind}" Type="{types}/{kind}" Target="{to}"/>' for kind, to in targets.items()
        )
        package = "http://schemas.openxmlformats.org/package/2006/relationships"
        return f'<Relationships xmlns="{package}">{"".join(listed)}</Relationships>'

    parts |= {"styles": STYLES}
    with zipfile.ZipFile("a.docx", "w") as archive:
        archive.writestr("_rels/.rels", relationships({"officeDocument": "word/document.xml"}))
        archive.writestr(
            "word/_rels/document.xml.rels", relationships({part: f"{part}.xml" for part in parts})
        )
        for part, content in (parts | {"document": f"<w:body>{body}</w:body>"}).items():
            archive.writestr(f"word/{part}.xml", f'<w:{part} xmlns:w="{tags}">{content}</w:{part}>')
    return "a.docx"


@pytest.mark.parametrize("namespaces", [USUAL, STRICT])
def test_hidden_and_deleted_text_is_left_out(namespaces):
    quiet, shown = '<w:rPr><w:rStyle w:val="Quiet"/></w:rPr>', '<w:rPr><w:vanish w:val="0"/></w:rPr>'
    cell = f"<w:tc>{paragraph(run('no'))}</w:tc>"
    body = [
        paragraph(run("One"), run("no", HIDDEN), run("no", quiet), style="Loop"),
        paragraph(run("no"), run("Two", shown), style="Aside"),
        paragraph(run("no"), run("Three", quiet), style="Draft"),  # two styles that hide cancel out
        paragraph(
            f"<w:del>{run('no')}</w:del><w:moveFrom>{run('no')}</w:moveFrom><w:ins>{run('Four')}</w:ins>"
        ),
        f'<w:tbl><w:tblPr><w:tblStyle w:val="Key"/></w:tblPr><w:tr>{cell}</w:tr></w:tbl>',
        f"<w:tbl><w:tr><w:trPr><w:del/></w:trPr>{cell}</w:tr></w:tbl>",
        f"<w:p><w:pPr>{HIDDEN}</w:pPr>{run('Five')}</w:p>",  # only its paragraph mark
    ]
    assert sections(word_file("".join(body), namespaces)) == [("body", "One\nTwo\nThree\nFour\nFive")]


@pytest.mark.parametrize("namespaces", [USUAL, STRICT])
def test_a_note_follows_the_paragraph_that_cites_it(namespaces):
    def cite(kind, number, more=""):
        return f'<w:r>{more}<w:{kind}Reference w:id="{number}"/></w:r>'

    def note(kind, number, *runs):
        return f'<w:{kind} w:id="{number}">{paragraph(*runs)}</w:{kind}>'

    body = [
        paragraph(run("Ada"), cite("footnote", 1), run(" wrote."), cite("footnote", 2, HIDDEN)),
        paragraph(run("Later"), style="H"),
        paragraph(run("She left."), cite("endnote", 1), f"<w:del>{cite('endnote', 2)}</w:del>"),
    ]
    file = word_file(
        "".join(body),
        namespaces,
        footnotes=note("footnote", 1, run("Of London."), run("no", HIDDEN)) + note("footnote", 2, run("no")),
        endnotes=note("endnote", 1, run("In 1843.")) + note("endnote", 2, run("no")),
    )
    assert sections(file) == [("body", "Ada wrote.\nOf London."), ("later", "She left.\nIn 1843.")]
