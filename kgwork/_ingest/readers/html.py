"""A saved page as blocks, without its menus, sidebars and comments.

Libraries that guess the main text by its density drop short lines, which is all that a lyric is. So this
goes by what the markup says of itself.
"""

import re
import warnings
from collections.abc import Iterator

from bs4 import BeautifulSoup
from bs4.element import NavigableString, PageElement, Tag

from kgwork._ingest.readers.document import RAISED, Block, Document, with_marks_apart, words_in_code

_NEVER_TEXT = (
    "script, style, noscript, template, iframe, svg, button, select, textarea, [hidden], .headerlink"
)
_BOILERPLATE = (
    "nav, aside, footer, dialog, [role=navigation], [role=banner], [role=contentinfo], [role=complementary]"
)
_BOILERPLATE_NAME = re.compile(
    r"(?:^|[-_])(?:comments?|sidebar|menu|navbar|nav|breadcrumbs?|footer|share|sharing|cookies?|pager|pagination"
    r"|related|advert|ads|toc|editsection)(?:$|[-_])",
    re.IGNORECASE,
)
# Such a name says what the element has or is about, not what it is.
_DESCRIBING = re.compile(r"(?:^|[-_])(?:has|with|without|no|and|category|tag)[-_]", re.IGNORECASE)
_HIDDEN = re.compile(r"display\s*:\s*none")
# The first of these that a page has is its text.
_CONTENT = (".post-body, .entry-content, [itemprop=articleBody]", "article", "main, [role=main]", "body")
_TITLES = (".post-title, .entry-title", "h1")
_HEADINGS = {f"h{level}" for level in range(1, 7)}
_PARAGRAPHS = {"p", "pre", "blockquote", "li", "dt", "dd", "tr", "figcaption", "caption", "address", "hr"}
_CONTAINERS = {"div", "section", "article", "header", "center", "table", "ul", "ol"}
_BLOCKS = _HEADINGS | _PARAGRAPHS | _CONTAINERS
_CODE = {"pre", "code", "kbd", "samp", "tt", "var"}
_ALL_PREFORMATTED = 0.9  # of a page's text


def read_page(markup: bytes) -> Document:
    page = _parsed(markup)
    canonical, declared = page.select_one("link[rel=canonical]"), page.title.get_text() if page.title else ""
    for element in page.select(_NEVER_TEXT):
        element.extract()
    prose = _prose_in(page)
    _remove_boilerplate(page)
    roots = _roots(page)
    blocks = [block for root in roots for block in _blocks(root, _code_tags(root))]
    # Where a page marks its text, much else may rightly go, such as a long thread of comments.
    is_doubtful = all(root.name == "body" for root in roots) and 2 * _prose_in(page) < prose
    return Document(
        _title(page) or declared,
        blocks,
        str(canonical.get("href", "")) if canonical else "",
        ["Most of its paragraphs were dropped as menus, sidebars or comments."] if is_doubtful else [],
    )


def read_rendered(markup: str) -> Document:
    """What Markdown gives has no boilerplate."""
    page = _parsed(markup)
    for element in page.select(_NEVER_TEXT):
        element.extract()
    return Document(_title(page), list(_blocks(page)))


def _parsed(markup: bytes | str) -> BeautifulSoup:
    with warnings.catch_warnings(action="ignore"):  # such as that XHTML is XML
        # The encoding is judged by a page's start. As ASCII, it would end at its first other letter.
        return BeautifulSoup(markup, "lxml", exclude_encodings=["ascii"])


def _title(page: BeautifulSoup) -> str:
    found = next(filter(None, map(page.select_one, _TITLES)), None)
    return " ".join(block.text for block in _blocks(found)).strip() if found else ""


def _prose_in(element: Tag) -> int:
    return sum(len(paragraph.get_text(strip=True)) for paragraph in element.find_all("p"))


def _roots(page: BeautifulSoup) -> list[Tag]:
    """An `article` may be only a teaser beside the text."""
    for selector in _CONTENT:
        roots, nested = [], set[int]()
        for element in page.select(selector):
            if id(element) not in nested:
                roots.append(element)
                nested = set(map(id, element.find_all(True)))
        lengths = (len(root.get_text(strip=True)) for root in roots)
        is_minor = selector == "article" and 2 * sum(lengths) < _prose_in(page)
        if roots and not is_minor:
            return roots
    return []


def _remove_boilerplate(page: BeautifulSoup) -> None:
    """A wrapper of the text may have a name such as `has-sidebar`, and stays."""
    marks = page.select(f"{_CONTENT[0]}, main, [role=main]") or page.select("h1")[-1:]
    holding = {id(element) for mark in marks for element in (mark, *mark.parents)}
    named = (element for element in page.find_all(True) if _is_boilerplate(element))
    for element in [*page.select(_BOILERPLATE), *named]:
        if id(element) not in holding:
            element.extract()


def _is_boilerplate(element: Tag) -> bool:
    if element.name == "header":
        return element.find_parent(["article", "main", "section"]) is None
    # The id of these may be their title, as in `related-work`.
    if element.name in ("html", "body", "section", *_HEADINGS):
        names = element.get_attribute_list("class") if element.name == "section" else []
        return element.get("id") == "comments" or any(map(_names_boilerplate, names))
    if element.name in ("span", "code") and element.find_parent(["pre", "code"]):
        return False  # a comment in a listing
    names = [*element.get_attribute_list("class"), *element.get_attribute_list("id")]
    return any(map(_names_boilerplate, names)) or bool(_HIDDEN.search(str(element.get("style"))))


def _names_boilerplate(name: str | None) -> bool:
    found = _BOILERPLATE_NAME.search(name or "")
    return bool(found and not _DESCRIBING.search(found.string, 0, found.start() + 1))


def _code_tags(root: Tag) -> set[str]:
    """An RFC or a mailing list's page has all its prose in `pre`."""
    preformatted = sum(len(element.get_text(strip=True)) for element in root.find_all("pre"))
    is_prose = preformatted and preformatted > _ALL_PREFORMATTED * len(root.get_text(strip=True))
    return _CODE - {"pre"} if is_prose else _CODE


def _blocks(root: Tag, code_tags: set[str] = _CODE) -> Iterator[Block]:
    """With a stack of its own, since old pages nest their unclosed tags very deeply."""
    pieces: list[str] = []
    code: list[str] = []  # those of the pieces that are
    waiting: list[tuple[PageElement, bool]] = [(root, False)]
    depths = {"heading": 0, "pre": 0, "code": 0}
    while waiting:
        node, leaving = waiting.pop()
        if type(node) is NavigableString:  # and not a comment
            pieces.append(re.sub(r"\t" if depths["pre"] else r"\s+", " ", node))
            code.append(pieces[-1] if depths["code"] else " ")
        elif isinstance(node, Tag):
            if node.name in _BLOCKS or node is root:
                paragraphs = re.split(r"\n\s*\n", with_marks_apart("".join(pieces)))
                words = words_in_code("".join(code))
                yield from (Block(paragraph, depths["heading"] > 0, words) for paragraph in paragraphs)
                pieces.clear()
                code.clear()
            elif node.name in ("br", "td", "th") and not leaving:
                pieces.append("\n" if node.name == "br" else "\t")
                code.append(" ")
            elif node.name == "sup":
                pieces.append(RAISED)
            step = -1 if leaving else 1
            depths["heading"] += step * (node.name in _HEADINGS)
            depths["pre"] += step * (node.name == "pre")
            depths["code"] += step * (node.name in code_tags)
            if not leaving:
                waiting += [(node, True), *((child, False) for child in reversed(node.contents))]
