"""A saved page as blocks, without its menus, sidebars and comments.

Libraries that guess the main text by its density drop short lines, which is all that a lyric is. So this
goes by what the markup says of itself.
"""

import re
import warnings
from collections.abc import Iterator

from bs4 import BeautifulSoup
from bs4.element import NavigableString, PageElement, Tag

from kgwork._ingest.document import Block, Document

_NEVER_TEXT = "script, style, noscript, template, iframe, svg, button, select, textarea, [hidden]"
_FURNITURE = (
    "nav, aside, footer, dialog, [role=navigation], [role=banner], [role=contentinfo], [role=complementary]"
)
_FURNITURE_NAME = re.compile(
    r"(?:^|[-_])(?:comments?|sidebar|menu|navbar|nav|breadcrumbs?|footer|share|sharing|cookies?|pager|pagination"
    r"|related|advert|ads|toc|editsection)(?:$|[-_])",
    re.IGNORECASE,
)
_HIDDEN = re.compile(r"display\s*:\s*none")
# The first of these that a page has is its text.
_CONTENT = (".post-body, .entry-content, [itemprop=articleBody]", "article", "main, [role=main]", "body")
_TITLES = (".post-title, .entry-title", "h1")
_HEADINGS = {f"h{level}" for level in range(1, 7)}
_BLOCKS = {
    "p",
    "div",
    "li",
    "tr",
    "pre",
    "blockquote",
    "section",
    "article",
    "dt",
    "dd",
    "hr",
    "table",
    "ul",
    "ol",
}
_BLOCKS |= {"figcaption", "caption", "center", "address", "header", *_HEADINGS}


def read_page(markup: bytes | str) -> Document:
    with warnings.catch_warnings(action="ignore"):  # such as that XHTML is XML
        page = BeautifulSoup(markup, "lxml")
    canonical, declared = page.select_one("link[rel=canonical]"), page.title.get_text() if page.title else ""
    _remove_furniture(page)
    title = next((found.get_text() for each in _TITLES if (found := page.select_one(each))), "")
    roots: list[Tag] = next(filter(None, (list(page.select(each)) for each in _CONTENT)), [])
    nested = {id(inner) for root in roots for inner in root.find_all(True)} if len(roots) > 1 else set()
    blocks = [block for root in roots if id(root) not in nested for block in _blocks(root)]
    return Document(title.strip() or declared, blocks, str(canonical.get("href", "")) if canonical else "")


def _remove_furniture(page: BeautifulSoup) -> None:
    """A wrapper of the text may have a name such as `has-sidebar`, and stays."""
    marks = page.select(f"{_CONTENT[0]}, main, [role=main]") or page.select("h1")[-1:]
    holding = {id(each) for mark in marks for each in (mark, *mark.parents)}
    named = (each for each in page.find_all(True) if _is_furniture(each))
    for element in [*page.select(_NEVER_TEXT), *page.select(_FURNITURE), *named]:
        if id(element) not in holding:
            element.extract()


def _is_furniture(element: Tag) -> bool:
    if element.name == "header":
        return element.find_parent(["article", "main", "section"]) is None
    if element.name in (
        "html",
        "body",
        "section",
        *_HEADINGS,
    ):  # whose id may be its title, as in `related-work`
        names = element.get_attribute_list("class") if element.name == "section" else []
        return element.get("id") == "comments" or any(_FURNITURE_NAME.search(each or "") for each in names)
    if element.name in ("span", "code") and element.find_parent(["pre", "code"]):
        return False  # a comment in a listing
    names = [*element.get_attribute_list("class"), *element.get_attribute_list("id")]
    return any(_FURNITURE_NAME.search(each or "") for each in names) or bool(
        _HIDDEN.search(str(element.get("style")))
    )


def _blocks(root: Tag) -> Iterator[Block]:
    """With a stack of its own, since old pages nest their unclosed tags very deeply."""
    pieces: list[str] = []
    waiting: list[tuple[PageElement, bool]] = [(root, False)]
    depths = {"heading": 0, "pre": 0}
    while waiting:
        node, leaving = waiting.pop()
        if type(node) is NavigableString:  # and not a comment
            pieces.append(str(node) if depths["pre"] else re.sub(r"\s+", " ", node))
        elif isinstance(node, Tag):
            if node.name in _BLOCKS or node is root:
                paragraphs = re.split(r"\n\s*\n", "".join(pieces))
                yield from (Block(each, depths["heading"] > 0) for each in paragraphs)
                pieces.clear()
            elif node.name in ("br", "td", "th") and not leaving:
                pieces.append("\n" if node.name == "br" else " ")
            if kind := "heading" if node.name in _HEADINGS else "pre" if node.name == "pre" else None:
                depths[kind] += -1 if leaving else 1
            if not leaving:
                waiting += [(node, True), *((child, False) for child in reversed(node.contents))]
