"""A document whose lines carry a domain's labels, as a variant for each script and the rest as metadata."""

import re
from collections import defaultdict
from collections.abc import Sequence

from kgwork._ingest.readers.document import Document, Part, TextSection, Variant
from kgwork._ingest.structure.domain import Domain
from kgwork._ingest.structure.keys import without_keys
from kgwork._ingest.structure.labels import LATIN, LabelledLine, labelled, script_of
from kgwork._ingest.structure.translations import LabelledPassage, second_pass, trailer_start, without_repeats

BODY = "body"  # the type of text that has no heading or label
# The kinds of metadata for text that is no lyric, and has no header.
INTRODUCTION, OTHER = "introduction", "other"

_MENU_WITHIN, _MENU_IN_OVER = 200, 600  # characters: a header this early in a text this long is a link to it


def by_labels(document: Document, domain: Domain) -> tuple[list[Variant], dict[str, str]]:
    texts = [line for block in document.blocks for line in block.text.replace("\t", " ").split("\n")]
    lines = labelled(
        without_keys([text for text in texts if not domain.is_boilerplate(text)], domain), domain
    )
    first_type = next(iter(domain.sections)) if any(line.kind == "section" for line in lines) else None
    passages, metadata = _sorted_out(_without_menu(lines), domain)
    lyrics, translated = {}, set()
    for script, own in passages.items():
        if own[0].type is None and (about := _take_heading(own[0], document.title, domain)):
            metadata[INTRODUCTION] += about
        typed = _typed(script, own, first_type, metadata)
        if (end := second_pass(typed, domain)) is not None:
            metadata[domain.translation] += [line for passage in typed[end:] for line in passage.lines]
            translated.add(script)
        if lyric := without_repeats(typed[:end], domain):
            lyrics[script] = lyric
    for script, lyric in lyrics.items():
        others = [other for other in lyrics.values() if other is not lyric]
        if script not in translated and (start := trailer_start(lyric, others, domain)) is not None:
            metadata[domain.translation] += lyric[-1].lines[start:]
            del lyric[-1].lines[start:]
    variants = [Variant(script, [_section(one, domain) for one in lyric]) for script, lyric in lyrics.items()]
    return variants, {kind: "\n".join(some) for kind, some in metadata.items() if some}


def _take_heading(opening: LabelledPassage, title: str, domain: Domain) -> list[str]:
    """The title, and lines such as "Raga: Kalyani", are no part of a lyric that begins without a label."""
    patterns = [pattern for some in domain.mentions.values() for pattern in some]
    # A title may give the first words, and more after a dash.
    first_words, dash, _ = opening.lines[0].partition(" - ")
    end = int(bool(dash) and any(line.startswith(first_words) for line in opening.lines[1:3]))
    for place, line in enumerate(opening.lines, 1):
        if any(re.search(pattern, line, re.IGNORECASE) for pattern in domain.parts.values()):
            break  # it names a raga too, but begins a verse
        if line == title or any(re.search(pattern, line, re.IGNORECASE) for pattern in patterns):
            end = place
    taken, opening.lines = opening.lines[:end], opening.lines[end:]
    opening.parts = [(name, first - end) for name, first in opening.parts]
    return taken


def _typed(
    script: str, passages: list[LabelledPassage], first_type: str | None, metadata: dict[str, list[str]]
) -> list[LabelledPassage]:
    """One with no label opens the lyric, or else is added to the metadata."""
    typed: list[LabelledPassage] = []
    for place, passage in enumerate(passages):
        if not passage.lines:
            continue
        if passage.type is None:
            following = next((passage.type for passage in passages[place + 1 :] if passage.type), None)
            is_prose = script == LATIN and not passage.announced and first_type and following is None
            if typed or is_prose or (following and following == first_type):
                metadata[OTHER if typed else INTRODUCTION] += passage.lines
                continue
            passage.type, passage.is_unlabelled = first_type or BODY, True
        typed.append(passage)
    return typed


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
) -> tuple[dict[str, list[LabelledPassage]], dict[str, list[str]]]:
    """Each line goes to metadata, or to a passage of its own script."""
    passages: dict[str, list[LabelledPassage]] = {}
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
            own = script_of(line.label)
            label, section, attached, bound = place, line.name, None, "" if own == LATIN else own
        if not line.text or (line.kind == "text" and not any(map(str.isalnum, line.text))):
            continue
        script = script_of(line.text) or script or LATIN
        if script == LATIN and (bound or announced not in ("", LATIN)) and line.kind == "text":
            metadata[OTHER].append(line.text)  # prose beside an Indic lyric
            continue
        own_passages = passages.setdefault(script, [])
        if not own_passages or own_passages[-1].label != label:
            # A script that begins under another's label begins a variant, at its start.
            is_opening = not own_passages and any(
                own[-1].label == label and len(own) > 1 for own in passages.values() if own
            )
            is_opening |= bound not in ("", script)
            name, number = (None, None) if is_opening or not section else (section, lines[label].number)
            own_passages.append(LabelledPassage(name, number, label, announced == script))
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
    lines: Sequence[LabelledLine], place: int, passages: dict[str, list[LabelledPassage]], *, sealed: bool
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
        and (script != LATIN or not any(passage.type for own in passages.values() for passage in own))
    )


def _section(passage: LabelledPassage, domain: Domain) -> TextSection:
    parts, start = [], 0
    for number, line in enumerate(passage.lines):
        parts += [Part(name, start) for name, first in passage.parts if first == number]
        marks = ((name, re.search(pattern, line, re.IGNORECASE)) for name, pattern in domain.parts.items())
        marked = [Part(name, start, found.groupdict().get("name") or "") for name, found in marks if found]
        parts += marked[:1]
        start += len(line) + 1
    return TextSection(passage.type or BODY, passage.text, parts=parts)


def only_in_metadata(variants: Sequence[Variant], metadata: dict[str, str], domain: Domain) -> list[str]:
    """As on a page that gives a meaning after each section."""
    lines = (
        labelled(metadata[domain.translation].split("\n"), domain) if domain.translation in metadata else []
    )
    labels = [line.name for line in lines if line.kind == "section" and not _is_attached(line, domain)]
    in_lyric = {section.type for variant in variants for section in variant.sections}
    return [label for label in labels if label not in in_lyric]
