"""What rested on the sentences that a forgotten entity takes along: some of it goes, and some is rebuilt."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import cache
from typing import NamedTuple

from kgwork._base.mentions import Mentions
from kgwork._base.sentences import sentences_in, without_sentences, words_in
from kgwork._base.words import is_english_word, telling_words
from kgwork._graph.values import Properties, texts_in
from kgwork._planners.forget.edits import is_protected, read_properties
from kgwork._planners.forget.entity.sentences import Sentences, parts_of_names
from kgwork._planners.forget.spellings import Spellings
from kgwork._rules.protocol import Rules
from kgwork._snapshot.requests import Asking
from kgwork._snapshot.snapshot import Element, GraphSnapshot

_LOST_SHARE = 0.2  # of the words that a claim has from its source
_ALONE = "Only sentences that name the forgotten entity support it."


class Doubt(NamedTuple):
    """Of an entity, a fact or a claim that stays for as long as these sentences do."""

    sentences: set[str]
    keeps_text: bool  # nothing in it seems to come from a sentence that goes for certain


class Dependants(NamedTuple):
    going: dict[Element, str]  # each with the reason
    repeating: set[Element]  # they stay, and their text may repeat those sentences
    in_doubt: dict[Element, Doubt]


def dependants_of(
    rules: Rules,
    spellings: Spellings,
    chosen: Mapping[int, str],
    cut: Mapping[int, Sentences],
    gone: Collection[int],
    hints: Mentions,
) -> Asking[Dependants]:
    """The sources `gone` go whole."""
    snapshot = rules.snapshot
    every = [(role, n) for role in ("entity", "fact", "claim") for n in snapshot.of_role(role).index.tolist()]
    cites = yield from rules.sources_of(every)
    citers = [element for element in every if not cut.keys().isdisjoint(cites[element])]
    stored = yield from read_properties(
        [e for e in citers if e[0] != "claim"], snapshot.profile.prose_of("entity")
    )
    stored |= yield from read_properties([e for e in citers if e[0] == "claim"], None)
    cut_sources = _CutSources(snapshot, spellings, cut, hints)

    @cache
    def is_unsupported(element: Element, *, with_doubtful: bool = False) -> bool:
        """An end that other sources keep may be meant by a pronoun, so it takes no fact along."""
        ends = [("entity", end) for end in spellings.ends(element)] if element[0] == "fact" else []
        lost_ends = [end for end in ends if end in cites and is_unsupported(end, with_doubtful=with_doubtful)]
        rest = [source for source in cites[element] if source not in gone]
        return bool(cites[element]) and all(
            s in cut
            and any(cut_sources.rests_on_lost(one, s, with_doubtful) for one in (element, *lost_ends))
            for s in rest
        )

    facts_of = defaultdict(list)
    for number in snapshot.facts.index.tolist():
        for end in spellings.ends(("fact", number)):
            facts_of[end].append(("fact", number))
    going = {("entity", entity): reason for entity, reason in chosen.items()}
    going |= {fact: "It is a fact of the forgotten entity." for entity in chosen for fact in facts_of[entity]}
    for fact in (e for e in citers if e[0] == "fact" and e not in going and is_unsupported(e)):
        going[fact] = _ALONE
    for entity in (
        e for e in citers if e[0] == "entity" and e not in going and not is_protected(snapshot, e)
    ):
        facts = facts_of[entity[1]]
        if snapshot.profile.facts_cite_sources:
            facts_go = all(fact in going or (cites[fact] and {*cites[fact]} <= {*gone}) for fact in facts)
        else:
            facts_go = True
        # One that is left with no fact is not kept for a sentence that is in doubt.
        is_cut_off = bool(facts) and all(fact in going for fact in facts)
        if facts_go and is_unsupported(entity, with_doubtful=is_cut_off):
            going |= dict.fromkeys(facts, _ALONE) | going | {entity: _ALONE}

    def may_repeat(element: Element, *, with_doubtful: bool) -> bool:
        own = stored.get(element, {})
        return any(
            s in cut and cut_sources.may_repeat_lost(element, s, own, with_doubtful) for s in cites[element]
        )

    in_doubt: dict[Element, Doubt] = {}
    for element in sorted(
        (e for e in citers if e[0] != "claim" and e not in going), reverse=True
    ):  # facts first
        others = (
            facts_of[element[1]] if element[0] == "entity" and snapshot.profile.facts_cite_sources else ()
        )
        is_kept = is_protected(snapshot, element) or any(f not in going and f not in in_doubt for f in others)
        if not is_kept and is_unsupported(element, with_doubtful=True):
            own = {
                sentence
                for s in cites[element]
                if s in cut
                for sentence in cut_sources.doubtful_about(element, s)
            }
            in_doubt |= {element: Doubt(own, not may_repeat(element, with_doubtful=False))} if own else {}

    repeating = {element for element in citers if may_repeat(element, with_doubtful=True)} | in_doubt.keys()
    # An entity's text draws on its facts, unless a person made the fact and no source has both ends.
    for fact in (element for element in going if element[0] == "fact"):
        one, other = (("entity", entity) for entity in spellings.ends(fact))
        if cites[fact] or not set(cites[one]).isdisjoint(cites[other]):
            repeating |= {one, other}
    for claim in (element for element in repeating if element[0] == "claim"):
        text = " ".join(texts_in(list(stored[claim].values()))) if claim in stored else ""
        if is_protected(snapshot, claim):
            continue
        if may_repeat(claim, with_doubtful=False):
            going[claim] = _ALONE
        elif own := {
            s for source in cites[claim] if source in cut for s in cut_sources.likeliest(text, source)
        }:
            in_doubt[claim] = Doubt(own, True)
    return Dependants(going, repeating - going.keys(), in_doubt)


class _CutSources:
    """Questions on the sources that lose sentences."""

    def __init__(
        self, snapshot: GraphSnapshot, spellings: Spellings, cut: Mapping[int, Sentences], hints: Mentions
    ) -> None:
        self._snapshot, self._spellings, self._cut, self._hints = snapshot, spellings, cut, hints
        self._sides, self._loosely = cache(self._sides_of), cache(self._loose_mentions)
        self._lost_words = cache(self._words_only_lost)
        self._names_with = defaultdict(list)
        for name in map(spellings.name, snapshot.of_role("entity").index.tolist()):
            for word in words_in(name):
                self._names_with[word].append(name)

    def rests_on_lost(self, element: Element, source: int, with_doubtful: bool) -> bool:
        """Whether the sentences that go stated it, and those that stay do not."""
        lost, kept = self._sides(source, with_doubtful)
        ends = self._spellings.ends(element)
        if element[0] == "fact":
            return self._together(ends, lost) and not self._together(ends, kept)
        if self._together(ends, kept):
            return False
        return any(map(self._spellings.mentions(element[1]), lost)) or self._is_named_in_words(
            element[1], self._lost_words(source, with_doubtful)
        )

    def doubtful_about(self, element: Element, source: int) -> list[str]:
        """Those of the sentences in doubt that may state it."""
        ends, doubtful = self._spellings.ends(element), list(self._cut[source].doubtful)
        if together := [sentence for sentence in doubtful if self._together(ends, [sentence])]:
            return together
        lost = self._lost_words(source, True)
        words = lost & telling_words(" ".join(map(self._spellings.name, ends)))
        return [sentence for sentence in doubtful if not words.isdisjoint(words_in(sentence))]

    def _is_named_in_words(self, entity: int, lost: set[str]) -> bool:
        """A model makes names up, so one ordinary word among others is not enough."""
        words = telling_words(self._spellings.name(entity))
        return 2 * len(words & lost) > len(words) or not all(map(is_english_word, words & lost))

    def may_repeat_lost(self, element: Element, source: int, stored: Properties, with_doubtful: bool) -> bool:
        """Whether they name it, or its text has a word that only they had."""
        if element[0] == "claim":
            return self._is_from_lost(" ".join(texts_in(list(stored.values()))), source, with_doubtful)
        names = self._snapshot.profile.prose_of(element[0])
        text = " ".join(str(stored[name]) for name in names if name in stored)
        return not self._lost_words(source, with_doubtful).isdisjoint(words_in(text)) or self._together(
            self._spellings.ends(element), self._sides(source, with_doubtful)[0]
        )

    def likeliest(self, claim: str, source: int) -> list[str]:
        """The sentence in doubt that shares the most words with it, if there is any."""
        words, doubtful = telling_words(claim), self._cut[source].doubtful
        return sorted(doubtful, key=lambda sentence: -len(words & telling_words(sentence)))[:1]

    def _is_from_lost(self, claim: str, source: int, with_doubtful: bool) -> bool:
        """A claim cannot be rebuilt, so an ordinary word that it shares by chance is not enough."""
        words, left = telling_words(claim), " ".join(self._sides(source, with_doubtful)[1])
        lost, kept = words & self._lost_words(source, with_doubtful), words & telling_words(left)
        is_much = len(lost) >= _LOST_SHARE * len(lost | kept)
        has_their_name = self._hints(claim) and not self._hints(left)
        return has_their_name or (bool(lost) and (is_much or not all(map(is_english_word, lost))))

    def _together(self, entities: Collection[int], sentences: list[str]) -> bool:
        return any(all(self._loosely(entity)(sentence) for entity in entities) for sentence in sentences)

    def _sides_of(self, source: int, with_doubtful: bool) -> tuple[list[str], list[str]]:
        own = self._cut[source]
        lost = [*own.named, *(own.doubtful if with_doubtful else ())]
        return lost, sentences_in(without_sentences(own.text, lost))

    def _words_only_lost(self, source: int, with_doubtful: bool) -> set[str]:
        lost, kept = (telling_words(" ".join(side)) for side in self._sides(source, with_doubtful))
        return lost - kept

    def _loose_mentions(self, entity: int) -> Mentions:
        """A text may have only the last word of the name that a model gave."""
        names = self._spellings.every(entity)
        last = parts_of_names(names[:1])[-1:] if len(words_in(names[0])) > 1 else []
        others = [name for word in words_in(" ".join(last)) for name in self._names_with[word]]
        return Mentions([*names, *last], last, [n for n in others if len(words_in(n)) > 1 and n not in names])
