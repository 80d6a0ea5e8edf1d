"""A Markdown file as blocks, by way of the HTML that it renders to."""

import html
import re
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt

from kgwork._base.errors import KgworkError
from kgwork._ingest.readers.document import Document
from kgwork._ingest.readers.html import read_rendered

_DEEPEST = 104  # levels of Markdown. A list takes two.
_FRONT_MATTER = re.compile(r"\A--- *\n((?:[\w-]+:.*\n(?:[ \t-].*\n)*)+)--- *\n")
# In Markdown, any other tag within a line is text, as in List<String>.
_FORMATTING = re.compile(
    r"<!--|</?(?:a|abbr|b|br|code|del|em|font|i|img|ins|kbd|mark|small|span|strong|sub|sup|u)\b"
)


def read_markdown(text: str, path: Path) -> Document:
    def inline_tag(_: object, tokens: Any, place: int, *__: object) -> str:
        tag: str = tokens[place].content
        return tag if _FORMATTING.match(tag) else html.escape(tag)

    front = _FRONT_MATTER.match(text)
    markdown = MarkdownIt("commonmark", {"breaks": True, "maxNesting": _DEEPEST}).enable("table")
    markdown.add_render_rule("html_inline", inline_tag)
    tokens = markdown.parse(text[front.end() :] if front else text)
    if any(token.level >= _DEEPEST - 1 for token in tokens):  # the parser drops what lies deeper
        raise KgworkError(f"{path} is nested too deeply, with lists or quotations. Flatten it.")
    document = read_rendered(markdown.renderer.render(tokens, markdown.options, {}))
    if front and (title := re.search(r"^title:(.+)", front[1], re.MULTILINE)):
        document.title = title[1].strip(" \"'")
    return document
