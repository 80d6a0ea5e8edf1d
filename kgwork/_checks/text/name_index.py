"""Which sources have which names, looked up by a word of each, so that no name is sought in every source."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from kgwork._base.words import words_of
from kgwork._checks.text.names import Name


def sources_naming(names: Mapping[int, Name], texts: Iterable[tuple[int, str]]) -> dict[int, set[int]]:
    """By entity, the sources that have all the words of its name. Other forms of it are not found."""
    found: dict[frozenset[str], set[int]] = {}  # namesakes share one set
    by_entity = {
        entity: found.setdefault(frozenset(name.words), set()) if name.words and not name.prompt else set()
        for entity, name in names.items()
    }
    bearers = Counter(word for name in found for word in name)
    by_rarest_word = defaultdict(list)
    for name in found:
        by_rarest_word[min(name, key=bearers.__getitem__)].append(name)
    for source, text in texts:
        words = set(words_of(text))
        for word in filter(by_rarest_word.get, words):
            for name in filter(words.issuperset, by_rarest_word[word]):
                found[name].add(source)
    return by_entity
