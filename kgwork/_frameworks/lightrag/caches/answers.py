"""The entities and facts in a model's answer to LightRAG, in each format that it has asked for."""

import contextlib
import html
import json
import re
from collections.abc import Callable, Container, Iterator
from typing import Any, NamedTuple

from kgwork._frameworks.companions.forgotten import Extracted

_COMPLETE = "<|COMPLETE|>"
# The present delimiter, the one before it, and the slips in it that LightRAG forgives.
_FIELD = re.compile(
    r"<\|(?:SEP|S|#\|*#|\\#)\|>|<.?\|#\|.?>\|?|<\|?#\|?>|<[^|]#\|>|<\|#[^|]>|<\|#[|:]+|<\|+#>"
    r"|(?<=\S)<\|+>(?=\S)|(?<=\S)<\|\|(?!>)|\|#\|>|\|\|#\|\|"
)
_FIELD_IN_BRACKETS = re.compile(r"<\|(?:\w+\||#\|)?>")
_RECORD_END = r"\n|(?i:<\|COMPLETE\|>)|<\|#\|>(?=(?:entity|relation|relationship)<\|#\|>)"
_IN_BRACKETS = re.compile(r'\(\s*"?(?:entity|relationship)"?\s*<\|')
_JSON = re.compile(r"\s*(?:```\w*\s*)?[{\[]")
_JSON_LISTS = {"entities": ["name"], "relationships": ["source", "target"]}
_LONGEST_NAME, _LONGEST_NAME_IN_BYTES = 256, 512

_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff\ufffe\uffff]")
_TAG = re.compile(r"</?(?:p|br)\s*>|<(?:p|br)/>", re.IGNORECASE)
_NARROW = {
    ord(char) + 0xFEE0: char for char in map(chr, range(33, 127)) if char.isalnum() or char in "-+/*()"
} | {0x2014: "-", 0x3000: " "}
_HAN, _LATIN = "\u4e00-\u9fa5", r"a-zA-Z0-9()\[\]@#$%!&*\-=+_"
_SPACE_BY_HAN = re.compile(rf"(?<=[{_HAN}])\s+(?=[{_HAN}{_LATIN}])|(?<=[{_LATIN}])\s+(?=[{_HAN}])")
_QUOTES = dict(zip("\"'\u201c\u2018\u300a", "\"'\u201d\u2019\u300b", strict=True))
_INNER_QUOTES = re.compile(f"[\u201c\u201d\u2018\u2019]|['\"]+(?=[{_HAN}])|(?<=[{_HAN}])['\"]+")
_FIXED_SPACE = re.compile("\u00a0|(?<=\\D)\u202f")


class _Record(NamedTuple):
    text: str  # with what ends it
    extracted: Extracted | None


def extracted_in(answer: str, known: Container[str] = ()) -> list[Extracted]:
    """`known` are the graph's names. They tell how an early version spelled those of an answer."""
    return [record.extracted for record in _records(answer, known) if record.extracted]


def rewritten(
    answer: str, revised: Callable[[str, Extracted | None], Extracted | bool], known: Container[str]
) -> str:
    """In its own format. `revised` says of each record whether it stays, or what takes its place.

    It gets the record's text, and None with a text that is no record.
    """
    records = _records(answer, known)
    verdicts = [not _has_words(record.text) or revised(*record) for record in records]
    if all(verdict is True for verdict in verdicts):
        return answer
    kept = [
        record if verdict is True else _Record(_as_record(verdict, record.text, answer), verdict)
        for record, verdict in zip(records, verdicts, strict=True)
        if verdict is not False
    ]
    if not _is_json(answer):
        # An answer that is empty counts as not cached.
        return "".join(record.text for record in kept).strip() or _COMPLETE
    found = [(len(extracted.names), json.loads(text, strict=False)) for text, extracted in kept if extracted]
    lists = {name: [one for size, one in found if size == len(ends)] for name, ends in _JSON_LISTS.items()}
    return json.dumps(lists, ensure_ascii=False)


def _as_record(extracted: Extracted, old: str, answer: str) -> str:
    """In the place of an `old` one."""
    names, description, type, keywords, weight = extracted
    is_fact = len(names) > 1
    if _is_json(answer):
        own = dict(zip(_JSON_LISTS["relationships" if is_fact else "entities"], names, strict=True))
        own |= {"keywords": keywords} if is_fact else {"type": type}
        return json.dumps(own | {"description": description})
    description = re.sub(r"<\||\|>|#", " ", description)
    if not _IN_BRACKETS.search(answer):
        fields = ["relation", *names, keywords] if is_fact else ["entity", *names, type]
        return "<|#|>".join([*fields, description]) + "\n"
    delimiter = next(_FIELD_IN_BRACKETS.finditer(old))[0]
    beginning = _FIELD_IN_BRACKETS.split(old)[:3]  # the kind, and the name and type or the two names
    rest = [description]
    if is_fact:
        rest = [*rest, f'"{keywords}"', f"{weight:g}"] if '"' in beginning[0] else [keywords, *rest]
    return delimiter.join([*beginning, *rest]) + ")" + old.rpartition(")")[2]


def normalised(text: str, *, is_name: bool = False) -> str:
    """As LightRAG's `sanitize_and_normalize_extracted_text`."""
    text = _SPACE_BY_HAN.sub("", _TAG.sub("", _sanitised(text)).translate(_NARROW))
    for first, last in _QUOTES.items():
        inner = text[1:-1]
        if len(text) > 1 and text[0] == first and text[-1] == last and not (first in inner or last in inner):
            text = inner
    return (_FIXED_SPACE.sub(" ", _INNER_QUOTES.sub("", text)) if is_name else text).strip()


def _sanitised(text: str) -> str:
    return _UNPRINTABLE.sub("", html.unescape(text.strip())).strip()


def _has_words(text: str) -> bool:
    return any(map(str.isalnum, text.upper().replace(_COMPLETE, "")))


def _is_json(answer: str) -> bool:
    """Any words before it are a model's own."""
    return "<|#|>" not in answer and bool(_JSON.match(answer) or re.search(r'"entities"\s*:\s*\[', answer))


def _records(answer: str, known: Container[str]) -> list[_Record]:
    if _is_json(answer):
        return list(_json_records(answer))
    has_brackets = bool(_IN_BRACKETS.search(answer))
    pieces = re.split(f"({_RECORD_END}|##)" if has_brackets else f"({_RECORD_END})", answer)
    records, delimiter = [], _FIELD_IN_BRACKETS if has_brackets else _FIELD
    for text, end in zip(pieces[::2], [*pieces[1::2], ""], strict=True):
        inner = text.partition("(")[2].rpartition(")")[0] if has_brackets else text
        fields = list(filter(None, map(str.strip, delimiter.split(inner))))
        is_early = has_brackets and inner.startswith('"')
        extracted = _early(fields, known) if is_early else _present(fields)
        if end.upper() == _COMPLETE:
            records += [_Record(text, extracted), _Record(end, None)]
        else:
            records.append(_Record(text + ("\n" if end == "<|#|>" else end), extracted))
    return records


def _json_records(answer: str) -> Iterator[_Record]:
    """Object by object, since a model's JSON is often broken as a whole."""
    decoder, done = json.JSONDecoder(strict=False), 0
    for start in (match.start() for match in re.finditer(r"\{", answer)):
        with contextlib.suppress(ValueError, RecursionError):
            found, end = decoder.raw_decode(answer, start)
            if start >= done and (extracted := _in_object(found)):
                yield from _between_objects(answer[done:start])
                yield _Record(answer[start:end], extracted)
                done = end
    yield from _between_objects(answer[done:])


def _between_objects(text: str) -> Iterator[_Record]:
    if _has_words(re.sub(r'```json|"entities"|"relationships"', "", text)):
        yield _Record(text, None)


def _in_object(found: dict[str, Any]) -> Extracted | None:
    fields = ["name", "type"] if "name" in found else ["source", "target", "keywords"]
    kind = "entity" if "name" in found else "relation"
    return _present([kind, *(str(found.get(field, "")) for field in (*fields, "description"))])


def _present(fields: list[str]) -> Extracted | None:
    """A fact's line that begins like an entity's counts as a fact, as it does for LightRAG."""
    if len(fields) == 4 and "entity" in fields[0]:
        return _entity(_name(fields[1]), _type(fields[2]), normalised(fields[3]))
    if len(fields) == 5 and re.search("entity|relation", fields[0].lower()):
        return _fact(_name(fields[1]), _name(fields[2]), normalised(fields[4]), _keywords(fields[3]), 1.0)
    return None


def _early(fields: list[str], known: Container[str]) -> Extracted | None:
    """Until version 1.4, a fact had its description before its keywords, and then a weight."""
    if len(fields) >= 4 and fields[0] == '"entity"':
        return _entity(_early_name(fields[1], known), _type(fields[2]), normalised(fields[3]))
    if len(fields) >= 5 and fields[0] == '"relationship"':
        number = fields[-1].strip("\"'")
        weight = float(number) if re.fullmatch(r"[-+]?[0-9]*\.?[0-9]+", number) else 1.0
        start, end = (_early_name(field, known) for field in fields[1:3])
        return _fact(start, end, normalised(fields[3]), _keywords(fields[4]), weight)
    return None


def _entity(name: str, type: str, description: str) -> Extracted | None:
    return Extracted((name,), description, type) if name and type and description else None


def _fact(start: str, end: str, description: str, keywords: str, weight: float) -> Extracted | None:
    is_valid = start and end and start != end and description
    return Extracted(tuple(sorted([start, end])), description, "", keywords, weight) if is_valid else None


def _name(field: str) -> str:
    name = normalised(field, is_name=True)[:_LONGEST_NAME]
    return name.encode()[:_LONGEST_NAME_IN_BYTES].decode(errors="ignore")


def _early_name(field: str, known: Container[str]) -> str:
    """The first versions kept the quotes, and wrote names in upper case."""
    plain = _sanitised(field)
    spellings = _name(field), plain.strip('"'), plain, _sanitised(field.upper()), plain.upper().strip('"')
    return next((name for name in spellings if name in known), spellings[0])


def _type(field: str) -> str:
    types = normalised(field, is_name=True).replace(" ", "").lower().split(",")
    return next(filter(None, types), "")


def _keywords(field: str) -> str:
    return normalised(field, is_name=True).replace("\uff0c", ",")
