"""A Word file as blocks: what its reader sees, with each footnote after the paragraph that cites it.

Strict Open XML has the usual tags in other namespaces, so tags are matched by their local names.
"""

import posixpath
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias
from urllib.parse import unquote

from lxml import etree

from kgwork._base.errors import KgworkError
from kgwork._ingest.readers.document import LARGEST_FILE, Block, Document

Element: TypeAlias = Any  # lxml has no types

_OLD_OFFICE = bytes.fromhex("d0cf11e0")
# Tracked deletions, text boxes, formulas, and the readings above words. A choice is repeated as a fallback.
_LEFT_OUT = {"del", "moveFrom", "txbxContent", "oMath", "rt", "Choice"}
_CHARACTERS = {"br": "\n", "cr": "\n", "tab": "\t", "ptab": "\t", "noBreakHyphen": "-"}
_NOTES = {"footnoteReference": "footnotes", "endnoteReference": "endnotes"}


def read_docx(path: Path) -> Document:
    with path.open("rb") as file:
        if file.read(len(_OLD_OFFICE)) == _OLD_OFFICE:
            raise KgworkError(
                f"{path} is encrypted, or is an old .doc file. Save it as .docx with no password."
            )
        try:
            archive = zipfile.ZipFile(file)
            if sum(member.file_size for member in archive.infolist()) > LARGEST_FILE:
                raise KgworkError(f"{path} unpacks to more than {LARGEST_FILE // 2**20} MiB. Split it.")
            return _document(archive)
        except KgworkError:
            raise
        except Exception as error:  # zip, XML and the format each have their own
            raise KgworkError(f"{path} is damaged, or is no DOCX file. Save it again.") from error


def _document(archive: zipfile.ZipFile) -> Document:
    """Headers, footers and comments are in parts that are not opened."""
    package = _related_parts(archive, "")
    parts = _related_parts(archive, package["officeDocument"])
    main = _parsed(archive, package["officeDocument"])
    if _tag(main) != "document":
        raise ValueError("It is a workbook or a presentation.")
    styles = _Styles(_parsed(archive, parts.get("styles")))
    notes = {
        (reference, _attribute(note, "id")): note
        for reference, kind in _NOTES.items()
        for note in _parsed(archive, parts.get(kind))
    }
    blocks = list(_blocks(main, styles, notes))
    title = _parsed(archive, package.get("core-properties")).findtext("{*}title")
    return Document(title or next((block.text for block in blocks[:1] if block.is_heading), ""), blocks)


def _related_parts(archive: zipfile.ZipFile, part: str) -> dict[str, str]:
    """Their names in the archive, by the last word of each relationship's type."""
    folder, name = posixpath.split(part)
    members = {f"/{member}".lower(): member for member in archive.namelist()}
    related = {}
    for relationship in _parsed(
        archive, members.get(posixpath.join("/", folder, "_rels", f"{name}.rels").lower())
    ):
        target = posixpath.normpath(posixpath.join("/", folder, unquote(relationship.get("Target", ""))))
        if target.lower() in members:
            related[posixpath.basename(relationship.get("Type", ""))] = members[target.lower()]
    return related


def _parsed(archive: zipfile.ZipFile, part: str | None) -> Element:
    """A part that the file lacks is empty."""
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    return etree.fromstring(archive.read(part) if part else b"<none/>", parser)


class _Styles:
    def __init__(self, part: Element) -> None:
        self._by_id = {_attribute(style, "styleId"): style for style in part.iterfind("{*}style")}
        self._defaults = {
            _attribute(style, "type"): key
            for key, style in self._by_id.items()
            if _attribute(style, "default") in ("1", "true", "on")
        }
        self._all_hidden = bool(_hides(part.find("{*}docDefaults/{*}rPrDefault")))
        self._hiding = set(filter(self._inherits_hiding, self._by_id))

    def name(self, paragraph: Element) -> str:
        return _value(self._by_id.get(_value(paragraph, "{*}pPr/{*}pStyle")), "{*}name").lower()

    def is_hidden(self, run: Element, paragraph: Element) -> bool:
        """A run's own setting wins. Among its styles, each that hides reverses the others."""
        if (own := _hides(run)) is not None:
            return own
        if self._all_hidden or not self._hiding:
            return self._all_hidden
        named = {
            "table": _value(next(paragraph.iterancestors("{*}tbl"), None), "{*}tblPr/{*}tblStyle"),
            "paragraph": _value(paragraph, "{*}pPr/{*}pStyle"),
            "character": _value(run, "{*}rPr/{*}rStyle"),
        }
        return sum((key or self._defaults.get(kind)) in self._hiding for kind, key in named.items()) % 2 == 1

    def _inherits_hiding(self, key: str) -> bool:
        seen = set()
        while key in self._by_id and key not in seen:
            if (own := _hides(self._by_id[key])) is not None:
                return own
            seen.add(key)
            key = _value(self._by_id[key], "{*}basedOn")
        return False


def _blocks(root: Element, styles: _Styles, notes: dict[tuple[str, str], Element]) -> Iterator[Block]:
    """A note is taken out of `notes` when it is first cited. One that only hidden text cites stays unread."""
    for paragraph in _within(root, "p"):
        if (style := styles.name(paragraph)).startswith("toc "):
            continue
        runs = (run for run in _within(paragraph, "r") if not styles.is_hidden(run, paragraph))
        pieces = [(_tag(piece), piece) for run in runs for piece in run]
        text = "".join(piece.text or "" if tag == "t" else _CHARACTERS.get(tag, "") for tag, piece in pieces)
        yield Block(text, style.startswith(("heading", "title")))
        for tag, piece in pieces:
            if tag in _NOTES and (note := notes.pop((tag, _attribute(piece, "id")), None)) is not None:
                yield from _blocks(note, styles, {})


def _within(root: Element, tag: str) -> Iterator[Element]:
    """At any depth, so also in tables, links, content controls and tracked insertions."""
    walk = etree.iterwalk(root, events=("start",))
    for _, element in walk:
        name = _tag(element)
        if name in _LEFT_OUT or (name == "tr" and element.find("{*}trPr/{*}del") is not None):
            walk.skip_subtree()
        elif name == tag:
            yield element


def _hides(element: Element) -> bool | None:
    """None if the run or style does not say."""
    setting = None if element is None else element.find("{*}rPr/{*}vanish")
    return None if setting is None else _attribute(setting, "val") not in ("0", "false", "off")


def _tag(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def _attribute(element: Element, name: str) -> str:
    return str(element.get(element.tag.removesuffix(_tag(element)) + name, ""))


def _value(element: Element, path: str) -> str:
    found = None if element is None else element.find(path)
    return "" if found is None else _attribute(found, "val")
