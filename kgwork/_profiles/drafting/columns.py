"""What the values of one property look like: ids, names, file names, text or vectors."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, TypeAlias

from kgwork._graph.values import Key, Value, is_key

Form: TypeAlias = Literal["id", "number", "name", "file", "text", "json", "vector", "other"]

VECTOR = {"vector": True}  # what a sample keeps of an embedding
LONGEST_NAME = 200
_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:.*)?")
_FILE = re.compile(r"https?://[^\s#]+|.*[^\s.]\.[a-z][a-z0-9]{1,4}|.*\.(PDF|TXT|DOCX?)")
_BETWEEN_IDS = re.compile(r"<\w+>|[\s,;|]+")
_VARYING = re.compile(
    r"(?<![0-9A-Za-z])(?:(?P<uuid>[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"
    r"|(?P<hex>[0-9a-f]{16,}|(?=[0-9]*[a-f])[0-9a-f]{8,}))(?![0-9A-Za-z])|[0-9]+"
)
UUID = "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_MOST_SHAPES = 3


@dataclass(eq=False)
class Column:
    """One property of some nodes or relationships."""

    name: str
    sample: list[Value] = field(default_factory=list)
    # Of the whole graph. For text and the like, only of the sample.
    values: Counter[Key] = field(default_factory=Counter)  # a list counts by its items
    present: int = 0
    among: int = 0
    holder: dict[Key, int] = field(default_factory=dict)  # an element that has the value, if it may be a key

    def count(self, element: int, value: Value) -> None:
        self.present += 1
        if is_key(value):
            self.values[value] += 1
            if self.may_be_key:
                self.holder[value] = element
        elif type(value) is list:
            self.values.update(filter(is_key, value))

    @cached_property
    def form(self) -> Form:
        items = [item for value in self.sample for item in (value if type(value) is list else [value])]
        forms = Counter(_form_of(item) for item in items if item != "")
        if forms["text"] and forms["text"] + forms["name"] > forms.total() / 2:
            return "text" if forms["text"] >= forms["name"] else "name"
        return max(sorted(forms), key=forms.__getitem__, default="other")

    @cached_property
    def is_list(self) -> bool:
        return any(type(value) is list for value in self.sample)

    @cached_property
    def length(self) -> float:
        lengths = [len(value) for value in self.sample if type(value) is str]
        return sum(lengths) / (len(lengths) or 1)

    @cached_property
    def may_be_key(self) -> bool:
        keys = list(filter(is_key, self.sample))
        is_short = self.form in ("id", "number", "name", "file", "text") and self.length <= LONGEST_NAME
        return is_short and not self.is_list and len(set(keys)) > len(keys) / 2

    @property
    def is_bulky(self) -> bool:
        return self.form in ("text", "json", "vector")

    @property
    def share(self) -> float:
        """Of the elements that have it."""
        return self.present / (self.among or 1)

    @cached_property
    def distinct(self) -> float:
        return len(self.values) / (self.values.total() or 1)

    @property
    def is_key(self) -> bool:
        """A repeated id is damage. A repeated name may be a namesake."""
        return self.may_be_key and self.share >= 0.5 and self.distinct >= (0.75 if self.form == "id" else 1)


def pooled(columns: Collection[Column], among: int) -> Column:
    """The same property of several kinds, as one."""
    pool = Column(next(iter(columns)).name, among=among)
    for column in columns:
        pool.sample += column.sample
        pool.values.update(column.values)
        pool.holder |= column.holder
        pool.present += round(column.share * column.among)
    return pool


def _form_of(value: Value) -> Form:
    if type(value) is int:
        return "number"
    if type(value) is not str or _DATE.fullmatch(value):
        return "vector" if value == VECTOR else "other"
    if value[0] + value[-1] in ("{}", "[]"):
        return "json"
    if value.isdecimal():
        return "number"
    words = [word for word in _BETWEEN_IDS.split(value[:1000], 40)[:40] if word]
    if len(value) <= LONGEST_NAME * 5 and "\n" not in value and _FILE.fullmatch(value) and len(words) < 10:
        return "file"
    if words and all(word.isascii() and re.search("[0-9]|^[a-f]{8,}$", word) for word in words):
        return "id"
    is_sentence = len(words) >= 3 and value[-1] in ".!?" and any(word.islower() for word in words)
    is_long = len(value.encode()) > (80 if value.isascii() else 45)  # some scripts set no spaces
    return "text" if len(words) >= 6 or is_sentence or is_long else "name"


def separators_in(column: Column) -> list[str]:
    """What may stand between ids that are joined in a string, the commonest first."""
    joined = [value for value in list(column.values)[:2000] if type(value) is str]
    found = Counter(mark for value in joined for mark in set(_BETWEEN_IDS.findall(value)))
    return sorted(found, key=lambda mark: (-found[mark], mark))[:3]


def shape_of(keys: Collection[Key]) -> str | None:
    """A regular expression that these keys match, and a word or several joined ids do not."""
    texts = list(map(str, keys))
    if all(text.isdecimal() for text in texts):
        return "0*[1-9][0-9]*"  # 0 often stands for none
    parts = set(map(_parts, texts))
    if all(len(own) > 1 for own in parts):
        if len(parts) == 1:
            return "".join(*parts)
        # As in `intro.md#3`, where only the end is alike.
        ends = {_after_the_name(own) for own in parts}
        if len(ends) == 1 and (end := ends.pop()) and not any(map(_BETWEEN_IDS.search, texts)):
            marks = sorted(set(re.sub(r"\w", "", "".join(texts))))
            return f"[\\w{_in_a_class(marks)}]+{end}"
        if len(parts) <= _MOST_SHAPES:
            return "|".join(sorted(map("".join, parts)))
    lengths = set(map(len, texts))
    if len(lengths) == 1 and min(lengths) >= 12 and all(re.fullmatch("[0-9A-Za-z_-]+", t) for t in texts):
        return f"(?=.*[0-9])[0-9A-Za-z_-]{{{min(lengths)}}}"
    return None


def _parts(key: str) -> tuple[str, ...]:
    """Literal text and patterns, in turn."""
    parts, done = [], 0
    for found in _VARYING.finditer(key):
        pattern = UUID if found["uuid"] else f"[0-9a-f]{{{len(found[0])}}}" if found["hex"] else "[0-9]+"
        parts += [_literal(key[done : found.start()]), pattern]
        done = found.end()
    return (*parts, _literal(key[done:]))


def _literal(text: str) -> str:
    return re.sub(r"[.^$*+?{}\[\]\\|()]", r"\\\g<0>", text)


def _in_a_class(marks: Iterable[str]) -> str:
    return "".join(re.escape(mark) if mark in "\\[]^-&~" else mark for mark in marks)


def _after_the_name(parts: tuple[str, ...]) -> str | None:
    *_, before, last, after = parts
    mark = re.search(r"[-_#:/@][A-Za-z]{0,9}[-_]?$", before)
    return mark[0] + last if mark and not after else None


def words_of(name: str) -> set[str]:
    """`sourceChunkIds` has source, chunk and id."""
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)
    return {word.lower().removesuffix("s") for word in words}


def suggests(names: Iterable[str], words: str) -> bool:
    """Whether one of these names has one of these words. It only ever breaks a tie."""
    return any(not words_of(name).isdisjoint(words.split()) for name in names)
