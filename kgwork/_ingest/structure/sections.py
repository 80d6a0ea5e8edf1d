"""From blocks to sections, variants and metadata. These heuristics serve every format."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from operator import eq

from kgwork._base.errors import listing
from kgwork._ingest.readers.document import Document, Part, SentenceSpan, Structure, TextSection, Variant
from kgwork._ingest.structure.domain import Domain
from kgwork._ingest.structure.labels import LabelledLine, labelled, script_of

BODY = "body"  # the type of text that has no heading or label
# The kinds of metadata for text that is no lyric, and has no header.
INTRODUCTION, OTHER = "introduction", "other"

_LATIN = "latin"
_BROKEN_WORD = re.compile(r"\b([^\W\d_]+)-\n(?=([a-zß-ÿ]\w*))")
_REPEAT = 0.9  # of two sections' characters, place by place
_MENU_WITHIN, _MENU_IN_OVER = 200, 600  # characters: a header this early in a text this long is a link to it
_TRAILER_LINES, _TRAILER_CHARACTERS = 2, 40


def structure_of(document: Document, domain: Domain) -> Structure:
    variants, metadata = (
        _by_labels(document, domain) if domain.sections else (_by_headings(document, domain), {})
    )
    warnings = list(document.warnings)
    if domain.sections and all(section.type == BODY for variant in variants for section in variant.sections):
        warnings.append("No label of this domain's sections was found.")
    if astray := _only_in_metadata(variants, metadata, domain):
        warnings.append(f"A metadata header ended the lyric before its {listing(astray)}.")
    for section in (section for variant in variants for section in variant.sections):
        section.sentences = list(_sentences(section.text, by_line=bool(domain.sections)))
    return Structure(document.title, variants, metadata, warnings)


def _only_in_metadata(variants: Sequence[Variant], metadata: dict[str, str], domain: Domain) -> list[str]:
    """As on a page that gives a meaning after each section."""
    lines = (
        labelled(metadata[domain.translation].split("\n"), domain) if domain.translation in metadata else []
    )
    labels = [line.name for line in lines if line.kind == "section" and not _is_attached(line, domain)]
    in_lyric = {section.type for variant in variants for section in variant.sections}
    return [label for label in labels if label not in in_lyric]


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


def _is_boilerplate(text: str, domain: Domain) -> bool:
    return any(re.search(pattern, text, re.IGNORECASE) for pattern in domain.boilerplate)


def _by_headings(document: Document, domain: Domain) -> list[Variant]:
    headed: list[tuple[str, list[str]]] = [("", [])]
    words = {word.lower() for block in document.blocks for word in re.findall(r"\w+", block.text)}

    def rejoined(broken: re.Match[str]) -> str:
        """The hyphen may belong to the word, and goes only if the document has the word without."""
        return broken[1] + "-" * ((broken[1] + broken[2]).lower() not in words)

    for block in document.blocks:
        kept = "\n".join(line for line in block.text.split("\n") if not _is_boilerplate(line, domain))
        text = _BROKEN_WORD.sub(rejoined, kept).replace("\n", " ")
        if block.is_heading:
            headed.append((text, []))
        elif text:
            headed[-1][1].append(text)
    sections = [
        TextSection(heading.lower() or BODY, "\n".join(texts), heading) for heading, texts in headed if texts
    ]
    sections = sections or [TextSection(BODY, "\n".join(heading for heading, _ in headed if heading))]
    return [Variant(script_of("".join(section.text for section in sections)) or _LATIN, sections)]


@dataclass
class _LabelledPassage:
    """The lines of one script under one label. With no type, it stood before any."""

    type: str | None
    label: int  # the place of that label, or of the script's header
    announced: bool  # it follows its script's header
    lines: list[str] = field(default_factory=list)
    parts: list[tuple[str, int]] = field(default_factory=list)  # each with the number of its first line

    @property
    def text(self) -> str:
        return "\n".join(self.lines)


def _by_labels(document: Document, domain: Domain) -> tuple[list[Variant], dict[str, str]]:
    texts = [line for block in document.blocks for line in block.text.split("\n")]
    lines = labelled([text for text in texts if not _is_boilerplate(text, domain)], domain)
    first_type = next(iter(domain.sections)) if any(line.kind == "section" for line in lines) else None
    passages, metadata = _sorted_out(_without_menu(lines), domain)
    variants = []
    for script, own in passages.items():
        if own[0].type is None and (about := _take_heading(own[0], document.title, domain)):
            metadata[INTRODUCTION] += about
        lyric = _lyric(script, own, first_type, domain, metadata)
        if sections := [_section(passage, domain) for passage in lyric]:
            variants.append(Variant(script, sections))
    return variants, {kind: "\n".join(some) for kind, some in metadata.items() if some}


def _take_heading(opening: _LabelledPassage, title: str, domain: Domain) -> list[str]:
    """The title, and lines such as "Raga: Kalyani", are no part of a lyric that begins without a label."""
    patterns = [pattern for some in domain.mentions.values() for pattern in some]
    about = [
        line == title or any(re.search(pattern, line, re.IGNORECASE) for pattern in patterns)
        for line in opening.lines
    ]
    last = max((place for place, is_about in enumerate(about, 1) if is_about), default=0)
    taken, opening.lines = opening.lines[:last], opening.lines[last:]
    return taken


def _is_attached(line: LabelledLine, domain: Domain) -> bool:
    return domain.sections[line.name].attached


def _without_menu(lines: list[LabelledLine]) -> list[LabelledLine]:
    """A blog post may begin with a link to its meaning, before the lyric."""
    size, position = sum(len(line.whole) + 1 for line in lines), 0
    kept: list[LabelledLine] = []
    for place, line in enumerate(lines):
        if position >= _MENU_WITHIN or size <= _MENU_IN_OVER or line.kind == "section":
            return kept + lines[place:]
        if line.kind != "metadata":
            kept.append(line)
        elif line.text:
            kept.append(LabelledLine("text", "", line.whole, line.whole))
        position += len(line.whole) + 1
    return kept


def _sorted_out(
    lines: Sequence[LabelledLine], domain: Domain
) -> tuple[dict[str, list[_LabelledPassage]], dict[str, list[str]]]:
    """Each line goes to metadata, or to a passage of its own script."""
    passages: dict[str, list[_LabelledPassage]] = {}
    metadata: dict[str, list[str]] = defaultdict(list)
    kind, sealed = None, False  # the metadata that is being read, and whether only a header can end it
    label, section, attached, script = -1, None, None, ""
    announced, bound = "", ""  # the script of the latest header, and the one that the latest label is for
    for place, line in enumerate(lines):
        if line.kind == "metadata":
            kind, sealed = line.name, line.of_a_script
        elif kind == domain.translation and line.kind == "script" and not _has_labels(lines, place):
            pass  # the meaning in a further language
        elif kind and _resumes(lines, place, passages, sealed=sealed):
            kind, announced = None, ""
        if kind:
            metadata[kind] += filter(None, [line.text if line.kind == "metadata" else line.whole])
            continue
        if line.kind == "script":
            label, section, attached, announced, bound = place, None, None, _next_script(lines, place), ""
        elif line.kind == "section" and _is_attached(line, domain):
            attached = line.name
        elif line.kind == "section":
            own = script_of(line.whole[: len(line.whole) - len(line.text)])
            label, section, attached, bound = place, line.name, None, "" if own == _LATIN else own
        if not line.text or (line.kind == "text" and not any(map(str.isalnum, line.text))):
            continue
        script = script_of(line.text) or script or _LATIN
        if script == _LATIN and (bound or announced not in ("", _LATIN)) and line.kind == "text":
            metadata[OTHER].append(line.text)  # prose beside an Indic lyric
            continue
        own_passages = passages.setdefault(script, [])
        if not own_passages or own_passages[-1].label != label:
            # A script that begins under another's label begins a variant, at its start.
            is_opening = not own_passages and any(
                own[-1].label == label and len(own) > 1 for own in passages.values() if own
            )
            is_opening |= bound not in ("", script)
            own_passages.append(_LabelledPassage(None if is_opening else section, label, announced == script))
        if attached:
            own_passages[-1].parts.append((attached, len(own_passages[-1].lines)))
            attached = None
        own_passages[-1].lines.append(line.text)
    return passages, metadata


def _next_script(lines: Sequence[LabelledLine], place: int) -> str:
    """Of the text that a header or a label is about. "Sanskrit" may well head Latin letters."""
    following = (lines[later] for later in range(place, min(place + 4, len(lines))))
    scripts = [script for line in following if (script := script_of(line.text))]
    return lines[place].name if lines[place].name in scripts else next(iter(scripts), "")


def _has_labels(lines: Sequence[LabelledLine], header: int) -> bool:
    kinds = (lines[place].kind for place in range(header + 1, len(lines)))
    return next((kind for kind in kinds if kind in ("section", "script", "metadata")), None) == "section"


def _resumes(
    lines: Sequence[LabelledLine], place: int, passages: dict[str, list[_LabelledPassage]], *, sealed: bool
) -> bool:
    """After metadata, only a variant in a further script is still a lyric."""
    line = lines[place]
    if line.kind != "script" and (line.kind != "section" or sealed):
        return False
    script = _next_script(lines, place)
    is_new = all(passage.type is None and not passage.announced for passage in passages.get(script, ()))
    return (
        bool(script)
        and is_new
        and (script != _LATIN or not any(passage.type for own in passages.values() for passage in own))
    )


def _lyric(
    script: str,
    passages: list[_LabelledPassage],
    first_type: str | None,
    domain: Domain,
    metadata: dict[str, list[str]],
) -> list[_LabelledPassage]:
    """Those that are the lyric. The others are added to the metadata."""
    lyric: list[_LabelledPassage] = []
    for place, passage in enumerate(passages):
        if not passage.lines:
            continue
        if passage.type is None:
            following = next((passage.type for passage in passages[place + 1 :] if passage.type), None)
            is_prose = script == _LATIN and not passage.announced and first_type and following is None
            if lyric or is_prose or (following and following == first_type):
                metadata[OTHER if lyric else INTRODUCTION] += passage.lines
                continue
            passage.type = first_type or BODY
        if (
            lyric
            and passage.type == lyric[0].type == first_type
            and not domain.sections[passage.type].numbered
        ):
            if _is_repeat(passage, lyric[0], refrain=True):
                continue
            metadata[domain.translation] += [line for passage in passages[place:] for line in passage.lines]
            break
        if not (lyric and passage.type == lyric[-1].type and _is_repeat(passage, lyric[-1])):
            lyric.append(passage)
    if lyric and domain.lyric_sign:
        metadata[domain.translation] += _cut_trailer(lyric[-1], domain.lyric_sign)
    return lyric


def _is_repeat(one: _LabelledPassage, other: _LabelledPassage, *, refrain: bool = False) -> bool:
    """A refrain may be cut short after its first words."""
    ours, theirs = ("".join(passage.text.split()) for passage in (one, other))
    if refrain and (start := ours.strip("().…")) and theirs.startswith(start):
        return True
    return sum(map(eq, ours, theirs)) > _REPEAT * max(len(ours), len(theirs))


def _cut_trailer(passage: _LabelledPassage, sign: str) -> list[str]:
    """A translation may follow the lyric with no header, in its very script."""
    last = max((place for place, line in enumerate(passage.lines) if re.search(sign, line)), default=None)
    trailer = [] if last is None else passage.lines[last + 1 :]
    if len(trailer) < _TRAILER_LINES or sum(map(len, trailer)) < _TRAILER_CHARACTERS:
        return []
    del passage.lines[-len(trailer) :]
    return trailer


def _section(passage: _LabelledPassage, domain: Domain) -> TextSection:
    parts, start = [], 0
    for number, line in enumerate(passage.lines):
        parts += [Part(name, start) for name, first in passage.parts if first == number]
        marks = ((name, re.search(pattern, line, re.IGNORECASE)) for name, pattern in domain.parts.items())
        marked = [Part(name, start, found.groupdict().get("name") or "") for name, found in marks if found]
        parts += marked[:1]
        start += len(line) + 1
    return TextSection(passage.type or BODY, passage.text, parts=parts)
