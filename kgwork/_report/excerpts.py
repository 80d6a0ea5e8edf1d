"""A sentence with its names marked, which opens into its passage. excerpts.js draws the same."""

from itertools import chain, pairwise

from markupsafe import Markup, escape

from kgwork._base.excerpts import Excerpt
from kgwork._report.words import brief, shortened

_HTML = Markup(
    '<details class="excerpt"><summary><span class="around">{before} </span>'
    '<span class="sentence">{sentence}</span><span class="around"> {after}</span> '
    "<cite>{source}</cite></summary></details>"
)


def marked_html(excerpt: Excerpt) -> Markup:
    """The sentence alone."""
    ends = pairwise([0, *chain.from_iterable(excerpt.marks), len(excerpt.sentence)])
    pieces = (excerpt.sentence[start:end] for start, end in ends)
    return Markup().join(
        Markup("<mark>{}</mark>").format(piece) if place % 2 else escape(piece)
        for place, piece in enumerate(pieces)
    )


def excerpt_html(excerpt: Excerpt) -> str:
    sentence = marked_html(excerpt)
    source = shortened(brief(excerpt.document), 200)
    if not excerpt.is_named:
        source = f"This is only the nearest sentence of {source}"
    elif excerpt.lacks_an_end:
        source = f"Only one of the two is named in this sentence of {source}"
    return str(_HTML.format(before=excerpt.before, sentence=sentence, after=excerpt.after, source=source))
