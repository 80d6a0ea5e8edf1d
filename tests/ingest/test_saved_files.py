"""Files as people save them: in other encodings, and with no extension."""

import json
import os
from pathlib import Path

import pytest

import kgwork
from kgwork._base.files import read_text
from kgwork._ingest.extractors.known_names import names_in_table
from kgwork._planners.edit.file import read_edits
from kgwork._workbench.edit_file import append_edits
from tests.helpers.corpora import ingest, names, outcomes, write
from tests.helpers.extractions import nodes, result
from tests.ingest.test_extract import saved, sections

FEES = "id;name;fee\r\n1;Müller;5 €\r\n2;José;7 €\r\n3;Smith;9 €\r\n"
STORY = "Kurt Gödel wrote to José Müller."
PROSE = "Ada Lovelace wrote to Charles Babbage about the engine, and he answered her.\n"


@pytest.mark.parametrize(
    ("text", "codec", "said"),
    [
        (FEES, "cp1252", "Windows-1252, which gives ü € é."),
        (FEES.replace(";", "\t"), "utf-16", "UTF-16."),
        (FEES, "utf-16-be", "UTF-16."),
        ("name\r\nLech Wałęsa\r\nŁódź\r\n", "cp1250", "Windows-1250"),
        ("1; Лев Толстой ; Москва ", "cp1251", "Windows-1251"),
        ("name\r\n北京大学\r\n上海\r\n", "gbk", "GB18030"),
        ("name\r\nトヨタ自動車\r\n東京\r\n", "cp932", "Windows-932"),
    ],
    ids=range(7),
)
def test_another_encoding_is_read_and_named_once(text, codec, said, caplog):
    path = Path(saved("a.csv", text.encode(codec)))
    assert read_text(path) == read_text(path) == text.replace("\r", "")
    (message,) = caplog.messages
    assert message.startswith(f"a.csv: It was read as {said}")


@pytest.mark.parametrize(
    "text",
    ["", "é", "x\x1a", "GIF89a is old", "~{a~} +AGE-", "# coding: cp1251\nabc", '<meta charset="cp1252">é'],
)
@pytest.mark.parametrize("start", ["", "\ufeff", "word " * 60_000], ids=range(3))
def test_utf8_is_always_utf8(start, text, caplog):
    assert read_text(Path(saved("a.txt", start + text))) == (start + text).removeprefix("\ufeff")
    assert not caplog.messages


def test_a_page_that_names_no_encoding_is_read_past_a_long_style():
    assert sections(saved("a.html", f"<style>{'a{b:c} ' * 40_000}</style><p>{STORY}")) == [("body", STORY)]


def test_an_ingest_reads_its_manifest_names_and_documents(command, embedded_graph):
    saved("Zürich.txt", STORY.encode("cp1252"))
    saved("b.md", f"# Wien\r\n\r\n{STORY}".encode("utf-16"))
    saved("list.csv", "path\r\nZürich.txt\r\nb.md\r\n".encode("cp1252"))
    saved("names.csv", "name\ttype\r\nKurt Gödel\tPerson\r\n".encode("utf-16"))
    status, said = command("ingest", "list.csv", "--names", "names.csv", "--graph", embedded_graph)
    assert (status, names(embedded_graph)) == (0, ["José Müller", "José Müller", "Kurt Gödel"])
    assert "Not in UTF-8: Zürich.txt (Windows-1252), b.md (UTF-16)" in said
    assert "list.csv: It was read as Windows-1252" in said
    assert "names.csv: It was read as UTF-16" in said
    assert kgwork.extract("b.md")["warnings"] == ["It was read as UTF-16."]


@pytest.mark.parametrize(
    "table",
    [
        "```csv\nname\nKurt Gödel\n```\n",
        "name\n\x1b[1;32mKurt Gödel\x1b[0m\n",
        "name,type\rKurt Gödel\0\0,\r",
    ],
    ids=["fenced", "coloured", "padded"],
)
def test_what_a_chat_a_terminal_or_an_export_adds_is_no_name(table):
    assert [thing.name for thing in names_in_table(Path(saved("names.csv", table)))] == ["Kurt Gödel"]


def test_aliases_are_not_taken_for_missing_names():
    with pytest.raises(kgwork.KgworkError, match="no column called name"):
        names_in_table(Path(saved("names.csv", "id,aliases\n1,KG|Kurt")))


def test_front_matter_may_have_spaces_at_its_lines_ends():
    assert sections(saved("a.md", f"--- \ntitle: Letters \n--- \n{STORY}")) == [("body", STORY)]


def test_a_commit_reads_what_powershell_saves(command, embedded_graph):
    saved("a.json", json.dumps(result("a", "Gödel"), ensure_ascii=False).encode("utf-16"))
    status, said = command("commit", "a.json", "--graph", embedded_graph)
    assert (status, list(nodes(embedded_graph)), "read as UTF-16" in said) == (0, ["Gödel"], True)


@pytest.mark.parametrize("codec", ["cp1252", "utf-16"])
def test_an_edits_file_keeps_its_encoding(codec):
    old = "action;entity\r\nremove;José Müller\r\n"
    path = Path(saved("edits.csv", old.encode(codec)))
    append_edits(path, [{"action": "remove", "entity": "Gödel"}])
    assert path.read_bytes() == f'{old}"remove";"Gödel"\r\n'.encode(codec)
    assert [row.entity for row in read_edits(path).rows] == ["José Müller", "Gödel"]


def test_an_edit_that_the_code_page_cannot_hold_is_refused():
    path = Path(saved("edits.csv", old := "action;entity\r\nremove;José Müller\r\n".encode("cp1252")))
    with pytest.raises(kgwork.KgworkError, match="lacks letters"):
        append_edits(path, [{"action": "remove", "entity": "北京"}])
    assert path.read_bytes() == old


DOCUMENTS = {
    "Apache-2.0": PROSE,
    "GPL-3": PROSE.encode("utf-16"),
    "Letter to Dr. Who": PROSE,
    "README": "艾达写信给巴贝奇。",
}
OTHERS = {
    "Dockerfile": "# Ada made this image for the engine.\nFROM python\nRUN pip install .\n",
    "Makefile": "# Builds the engine, as Ada wished.\nall: engine\n\t$(CC) -o engine engine.c\n",
    "app.log.1": PROSE,
    "config": "Host engine\n  User ada\n  IdentityFile ~/.ssh/engine\n",
    "deploy": f"#!/bin/sh\ncat <<END\n{PROSE * 9}END\n",
    "id_rsa": f"{PROSE * 9}-----BEGIN RSA PRIVATE KEY-----\nabc\n-----END RSA PRIVATE KEY-----\n",
    "login": "[default]\nsecret = Tell nobody.\n",
    "my-passwords": PROSE,
    "page": f"<!doctype html><p>{PROSE * 9}",
    "program": b"\x7fELF\x02\x01\x01\0\0\0" + PROSE.encode(),
    "wallet": "correct horse battery staple\n",
}


def test_a_folder_gives_its_prose_and_no_other_file_without_an_extension(command, embedded_graph):
    write(DOCUMENTS | OTHERS)
    os.mkfifo("docs/pipe")
    os.symlink("nowhere", "docs/link")
    done = ingest("docs", embedded_graph)
    assert (sorted(outcomes(done)), done["set_aside"]) == (list(DOCUMENTS), [])
    licence = nodes(embedded_graph, "Document")["Apache-2.0"]
    assert (licence["title"], licence["type"]) == ("Apache-2.0", "txt")

    assert outcomes(ingest("docs/wallet", embedded_graph)) == {"wallet": "new"}
    said = command("ingest", "docs", "--graph", embedded_graph)[1]
    assert f"Skipped {len(OTHERS) + 2} files of other formats" in said
    assert "wallet" not in said  # it has not left the corpus


@pytest.mark.parametrize("name", ["program", "page"])
def test_a_named_file_without_an_extension_must_be_plain_text(name):
    with pytest.raises(kgwork.KgworkError, match="of no format"):
        kgwork.extract(saved(name, OTHERS[name]))
