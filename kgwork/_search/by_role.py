"""Search any graph through its profile's roles. The text is streamed past the words, and no index is kept."""

import heapq
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kgwork._base.stop import with_checkpoints
from kgwork._base.text import fold_for_search
from kgwork._graph.model import Projection
from kgwork._graph.store import NAMES, Store, text_of
from kgwork._graph.values import Properties
from kgwork._profiles.schema import Profile
from kgwork._rules.forget_names import handle
from kgwork._rules.origins import Origins
from kgwork._rules.protocol import Rules
from kgwork._search.hits import MOST_WORDS, Hit, best_sentence, overlap, plain, whole_word, words_in
from kgwork._snapshot.disabled_sources import hidden_in
from kgwork._snapshot.reader import SourceText, SourceTexts
from kgwork._snapshot.snapshot import Element, ids

_SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b[DM][rs]\.)(?<!Mrs\.)[\"'\u201d\u2019]?\s+|(?<=。)|\n\s*\n"
)
_LONGEST_SENTENCE = 400


class _Match(NamedTuple):
    """They sort best first."""

    place: int  # the very name, then all the words in the name, then the rest
    weakness: float
    name: str
    element: Element
    type: str
    description: str


def find_by_role(
    store: Store, rules: Rules, texts: SourceTexts, text: str, limit: int
) -> list[tuple[int, Hit]]:
    """With each hit's node, which for a fact is its start."""
    words = [word for word in map(plain, words_in(text)[:MOST_WORDS]) if word]
    snapshot = rules.snapshot
    patterns, asked = list(map(whole_word, words)), " ".join(words)
    found = (_match(candidate, words, patterns, asked) for candidate in _candidates(store, texts))
    best = heapq.nsmallest(limit, filter(None, found)) if words else []

    cited: dict[Element, list[SourceText]] = defaultdict(list)
    citers = [match.element for match in best if match.element[0] in ("entity", "fact")]
    for source in texts(*citers):
        for role, numbers in ("entity", source.entities), ("fact", source.facts):
            for number in numbers:
                cited[role, number].append(source)
    own = [match.element[1] for match in best if match.element[0] in ("chunk", "document")]
    for node, said in texts.of_sources(own):
        role = str(snapshot.roles[node])
        cited[role, node].append(SourceText(node, role, snapshot.names[node], said, [], [], []))
    origins, sources = Origins(rules), dict(texts.sources(citers))
    sources |= {(str(snapshot.roles[node]), node): [node] for node in own}
    return [
        _hit(
            origins,
            match,
            sorted({*sources[match.element]}.difference(texts.hidden)),
            cited[match.element],
            words,
        )
        for match in best
    ]


def _candidates(store: Store, texts: SourceTexts) -> Iterator[tuple[Element, str, str, str, str]]:
    """Each element with its name, its other names, its type and its text."""
    snapshot, hidden = texts.snapshot, hidden_in(texts.snapshot)
    profile, spec = snapshot.profile, snapshot.profile.nodes["entity"]
    entities, facts = ids(snapshot.of_role("entity")) - hidden.nodes, ids(snapshot.facts) - hidden.facts
    on_nodes = Projection(frozenset(filter(None, [*NAMES, *spec.name, *spec.prose, spec.type])))
    on_facts = Projection(frozenset(filter(None, [*profile.facts.prose, profile.facts.type])))
    types = set(snapshot.facts["type"].unique())
    with store.read() as transaction:
        for page in with_checkpoints(transaction.scan(on_nodes, on_facts)):
            for node in (node for node in page.nodes if node.id in entities):
                values = hidden.shown(node.id, node.properties)
                name = str(values.get("name", "")) if node.id in hidden.shared else snapshot.names[node.id]
                kind = text_of(values, [spec.type or ""]) or _type_by_label(profile, node.labels)
                yield (
                    ("entity", node.id),
                    name,
                    text_of(values, NAMES),
                    kind,
                    _prose(profile, values, spec.prose),
                )
            for fact in (fact for fact in page.relationships if fact.id in facts):
                # One type for all, such as RELATED, says nothing.
                kind = text_of(fact.properties, [profile.facts.type or ""]) or fact.type * (len(types) > 1)
                prose = _prose(profile, fact.properties, profile.facts.prose)
                yield ("fact", fact.id), "", snapshot.name(("fact", fact.id)), kind, prose
    sources = sorted(ids(snapshot.of_role(profile.source_role)) - hidden.nodes)
    for source, said in texts.of_sources(sources):
        yield (profile.source_role, source), "", "", "", said


def _type_by_label(profile: Profile, labels: Sequence[str]) -> str:
    own = labels if profile.tenant_is_label else profile.nodes["entity"].role_labels
    return ", ".join(label for label in labels if label not in own and not label.startswith("__"))


def _prose(profile: Profile, values: Properties, names: Sequence[str]) -> str:
    return text_of(values, names).replace(profile.merge.separator, "\n")


def _match(
    candidate: tuple[Element, str, str, str, str],
    words: Sequence[str],
    patterns: Sequence[re.Pattern[str]],
    asked: str,
) -> _Match | None:
    element, name, other_names, kind, body = candidate
    names = fold_for_search(f"{name} {other_names}")
    whole = f"{names} {fold_for_search(f'{kind} {body}')}"
    if not all(word in whole for word in words):  # most fail this, which is quicker
        return None
    counts = [len(pattern.findall(whole)) for pattern in patterns]
    if not all(counts):
        return None
    is_entity = element[0] == "entity"
    is_named = is_entity and asked in map(plain, [name, *other_names.split("\n")])
    in_name = is_entity and all(pattern.search(names) for pattern in patterns)
    # As in BM25, a repeat counts for less and less. Words that stand together count for more.
    strength = (
        sum(count / (count + 1) for count in counts) * (1 + (asked in whole)) / math.log(len(whole) + 20)
    )
    place = 0 if is_named else 1 if in_name else 2
    description = body if element[0] in ("entity", "fact") else ""
    return _Match(place, -strength, name or other_names, element, kind, description)


def _hit(
    origins: Origins, match: _Match, sources: Sequence[int], cited: Sequence[SourceText], words: Sequence[str]
) -> tuple[int, Hit]:
    snapshot, (role, number) = origins.snapshot, match.element
    fact = snapshot.fact[number] if role == "fact" else None
    about = (fact.start, fact.end) if fact else (number,) if role == "entity" else ()
    names = [plain(snapshot.names[node]) for node in about]
    quoted, sentence = _best_quote(cited, names, words) or (next(iter(sources), None), "")
    documents = [
        origin for source in (quoted, *sources) if source is not None for origin in origins.of(source)
    ]
    key, name = next(iter(documents), ("", ""))
    own_key = fact.properties.get(snapshot.profile.facts.key or "") if fact else snapshot.keys[number]
    return fact.start if fact else number, Hit(
        kind=role,
        name=match.name or snapshot.names[number],
        type=match.type,
        sentence=sentence,
        source=key,
        source_name=name,
        chunk_id=handle(snapshot, quoted) if quoted is not None and snapshot.roles[quoted] == "chunk" else "",
        id="" if own_key is None else str(own_key),
        matched="words",
        sources=[name for _, name in dict.fromkeys(documents)],
        description=match.description,
    )


def _best_quote(
    cited: Sequence[SourceText], names: Sequence[str], words: Sequence[str]
) -> tuple[int, str] | None:
    """The sentence with most of the names and the words. One that has none of them supports nothing."""
    best, found = 0, None
    for source in cited:
        if overlap(source.text, names) + overlap(source.text, words) > best:
            for sentence in _SENTENCE_END.split(source.text):
                if (score := overlap(sentence, names) + overlap(sentence, words)) > best:
                    best, found = score, (source.id, " ".join(sentence.split()))
    if found and len(found[1]) > _LONGEST_SENTENCE:
        return found[0], best_sentence({"text": found[1]}, [*words, *names])
    return found
