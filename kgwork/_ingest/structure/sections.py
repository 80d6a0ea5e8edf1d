"""From blocks to sections, variants and metadata. These heuristics serve every format."""

import re
from collections.abc import Iterator

from kgwork._base.errors import listing
from kgwork._ingest.readers.document import Document, SentenceSpan, Structure, TextSection, Variant
from kgwork._ingest.structure.domain import Domain
from kgwork._ingest.structure.labels import LATIN, script_of
from kgwork._ingest.structure.line_breaks import paragraphs_in
from kgwork._ingest.structure.lyrics import BODY, by_labels, only_in_metadata

_BROKEN_WORD = re.compile(r"\b([^\W\d_]+)-\n(?=([a-zß-ÿ]\w*))")


def structure_of(document: Document, domain: Domain) -> Structure:
    variants, metadata = (
        by_labels(document, domain) if domain.sections else (_by_headings(document, domain), {})
    )
    warnings = list(document.warnings)
    if domain.sections and all(section.type == BODY for variant in variants for section in variant.sections):
        warnings.append("No label of this domain's sections was found.")
    if astray := only_in_metadata(variants, metadata, domain):
        warnings.append(f"A metadata header ended the lyric before its {listing(astray)}.")
    for section in (section for variant in variants for section in variant.sections):
        section.sentences = list(_sentences(section.text, by_line=bool(domain.sections)))
    return Structure(document.title, variants, metadata, warnings)


def _sentences(text: str, *, by_line: bool) -> Iterator[SentenceSpan]:
    """None runs over a line's end, which is that of a paragraph or of a verse."""
    import sentencex

    for line in re.finditer(r".+", text):
        spans = [] if by_line else sentencex.get_sentence_boundaries("en", line[0])
        bounds = [(span["start_index"], span["end_index"]) for span in spans]
        for first, last in bounds or [(0, len(line[0]))]:
            if sentence := line[0][first:last].strip():
                start = line.start() + line[0].index(sentence, first)
                yield SentenceSpan(start, start + len(sentence), sentence)


def _by_headings(document: Document, domain: Domain) -> list[Variant]:
    headed: list[tuple[str, list[str]]] = [("", [])]
    words = {word.lower() for block in document.blocks for word in re.findall(r"\w+", block.text)}

    def rejoined(broken: re.Match[str]) -> str:
        """The hyphen may belong to the word, and goes only if the document has the word without."""
        return broken[1] + "-" * ((broken[1] + broken[2]).lower() not in words)

    for block in document.blocks:
        kept = "\n".join(line for line in block.text.split("\n") if not domain.is_boilerplate(line))
        paragraphs = [kept.replace("\t", " ")] if block.is_heading else paragraphs_in(kept)
        texts = [_BROKEN_WORD.sub(rejoined, paragraph).replace("\n", " ") for paragraph in paragraphs]
        if block.is_heading:
            headed.append((texts[0], []))
        else:
            headed[-1][1].extend(filter(None, texts))
    sections = [
        TextSection(heading.lower() or BODY, "\n".join(texts), heading) for heading, texts in headed if texts
    ]
    sections = sections or [TextSection(BODY, "\n".join(heading for heading, _ in headed if heading))]
    return [Variant(script_of("".join(section.text for section in sections)) or LATIN, sections)]
