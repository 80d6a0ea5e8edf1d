"""Tell by the text whether a name or a value came from what is forgotten, or from a source that stays."""

import re
from collections.abc import Callable, Collection, Iterable
from functools import cached_property

from kgwork._base.mentions import Mentions
from kgwork._base.sentences import without_sentences, words_in
from kgwork._base.words import is_telling
from kgwork._graph.values import Value, plain
from kgwork._plan.draft import Draft
from kgwork._rules.forget_names import handle
from kgwork._rules.protocol import Rules
from kgwork._snapshot.requests import Asking, ReadTexts
from kgwork._snapshot.snapshot import Element

_THOUSANDS = re.compile(r"(?<=\d)[,.' ](?=\d{3}\b)")
_STEM = 5  # letters: engineer and engineering count as one word


class Text:
    def __init__(self, parts: Iterable[str]) -> None:
        self.text = "\n\n".join(parts)

    def names(self, name: str) -> bool:
        return Mentions([name])(self.text)

    def has_all_of(self, name: str) -> bool:
        """Whether it has each word of a name, in any order. A short one counts, since it may be a surname."""
        return self.names(name) or (bool(words := _stems(name) - {"the"}) and words <= self.words)

    def states(self, value: Value) -> bool:
        """Whether it has every word of the value that tells something."""
        return bool(words := words_of(value)) and words <= self.words

    def shorter_name(self, name: str) -> str | None:
        """The longest run of a name's words that it has."""
        words = name.strip('"').split()
        runs = (" ".join(words[a:b]) for a in range(len(words)) for b in range(a + 1, len(words) + 1))
        named = (run for run in runs if Mentions([run], capitalised=[run] * (not name.islower()))(self.text))
        return max((run for run in named if len(run) > 2), key=len, default=None)

    @cached_property
    def words(self) -> set[str]:
        return _stems(self.text)


def words_of(value: Value) -> set[str]:
    if isinstance(value, list):
        return set().union(*map(words_of, value))
    text = str(int(value) if type(value) is float and value.is_integer() else plain(value))
    return _stems(text, is_telling) or _stems(text)


def lost_text(draft: Draft) -> Text:
    assert draft.forgotten
    return Text(source.lost for source in draft.forgotten.sources)


def kept_texts(draft: Draft, sources: Collection[int]) -> Asking[dict[int, str]]:
    """Of those that stay, as the forget leaves them."""
    assert draft.forgotten
    cut = {source.key: source.sentences for source in draft.forgotten.sources if source.sentences}
    texts = yield ReadTexts(sorted(set(sources) - draft.forgotten_chunks - draft.forgotten_documents))
    return {
        node: without_sentences(text, cut[key]) if (key := handle(draft.snapshot, node)) in cut else text
        for node, text in texts.items()
    }


def kept_text_of(draft: Draft, rules: Rules, elements: Collection[Element]) -> Asking[dict[Element, Text]]:
    if not elements:
        return {}
    sources = yield from rules.sources_of(elements)
    texts = yield from kept_texts(draft, set().union(*sources.values()))
    return {
        element: Text(texts[node] for node in sorted(own) if node in texts)
        for element, own in sources.items()
    }


def _stems(text: str, counts: Callable[[str], bool] = bool) -> set[str]:
    words = words_in(_THOUSANDS.sub("", text).replace("_", " "))
    return {word[:_STEM] if word.isalpha() else word.lstrip("0") or "0" for word in words if counts(word)}
