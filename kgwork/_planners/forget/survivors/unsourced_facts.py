"""Remove the facts that record no source, where the text shows that only the forgotten text states them."""

from collections.abc import Collection, Mapping

from kgwork._base.mentions import Mentions
from kgwork._base.sentences import words_in
from kgwork._plan.conditions import NoNewMention
from kgwork._plan.draft import Draft
from kgwork._plan.kinds import FORGET
from kgwork._planners.forget.spellings import Spellings
from kgwork._planners.forget.stated import kept_texts
from kgwork._rules.forget_names import handle
from kgwork._rules.protocol import Rules
from kgwork._snapshot.requests import Asking, FindNames
from kgwork._snapshot.snapshot import Element


def remove_unsourced_facts(draft: Draft, rules: Rules) -> Asking[None]:
    """A forgotten chunk must name both ends. A surviving chunk that names or is cited by both keeps it."""
    snapshot, removed = draft.snapshot, draft.removed()
    if snapshot.profile.facts_cite_sources:  # one that cites none was made by hand
        return
    assert draft.forgotten
    touched = [number for role, number in draft.losing | draft.outdated if role == "entity"]
    frame, spellings = snapshot.facts, Spellings(snapshot)
    candidates = [
        snapshot.fact[number]
        for number in frame.index[frame["start"].isin(touched) | frame["end"].isin(touched)].tolist()
        if ("fact", number) not in removed
        and ("fact", number) not in snapshot.supported_elsewhere
        and not rules.fact_has_source(number)
    ]
    # A whole document may name both ends far apart.
    lost = [source.lost for source in draft.forgotten.sources if source.role == snapshot.profile.source_role]
    words = {word for text in lost for word in words_in(text.replace("_", " "))}
    lost_in = {
        end: {place for place, text in enumerate(lost) if spellings.mentions(end)(text)}
        for end in {end for fact in candidates for end in (fact.start, fact.end)} - snapshot.protected
        if not (name := spellings.name(end)).isascii()
        or not words.isdisjoint(words_in(name.replace("_", " ")))
    }
    stated = [fact for fact in candidates if lost_in.get(fact.start, set()) & lost_in.get(fact.end, set())]
    if not stated:
        return
    names = {end: spellings.name(end) for fact in stated for end in (fact.start, fact.end)}
    found = yield FindNames({(name,) for name in names.values()})
    naming = {end: set(found[name,]) for end, name in names.items()}
    cited = yield from rules.sources_of([("entity", end) for end in names])
    kept_in = yield from _surviving(draft, names, naming, cited)
    gone = {fact.id: fact for fact in stated if not kept_in[fact.start] & kept_in[fact.end]}
    for fact in gone.values():
        seen = NoNewMention((names[fact.start], names[fact.end]), len(naming[fact.start] & naming[fact.end]))
        draft.delete_fact(FORGET, fact.id, "Only the forgotten text names both its ends.", conditions=[seen])
    ends = {end for fact in gone.values() for end in (fact.start, fact.end)}
    _remove_bare_ends(
        draft, {end: NoNewMention((names[end],), len(naming[end])) for end in ends if not kept_in[end]}
    )
    newly = draft.removed() - removed
    draft.findings = [note for note in draft.findings if note.element not in newly]
    draft.outdated |= {*(("entity", end) for end in ends), *(("fact", fact.id) for fact in stated)} - newly


def _surviving(
    draft: Draft,
    names: Mapping[int, str],
    naming: Mapping[int, set[int]],
    cited: Mapping[Element, Collection[int]],
) -> Asking[dict[int, set[int]]]:
    """For each entity, the sources that still name it or that it cites."""
    assert draft.forgotten
    gone = draft.forgotten_chunks | draft.forgotten_documents
    sources = {end: naming[end].union(cited["entity", end]) - gone for end in names}
    keys = {source.key for source in draft.forgotten.sources if source.sentences}
    cut = {node for own in sources.values() for node in own if keys and handle(draft.snapshot, node) in keys}
    texts = yield from kept_texts(draft, cut)
    return {
        end: own - {node for node in own & cut if not Mentions([names[end]])(texts.get(node, ""))}
        for end, own in sources.items()
    }


def _remove_bare_ends(draft: Draft, unnamed: Mapping[int, NoNewMention]) -> None:
    """A writer may make the end of a fact without tying it to a source. It goes with its last fact."""
    snapshot, removed = draft.snapshot, draft.removed()
    frame = snapshot.relationships
    for end in sorted(unnamed.keys() - snapshot.repeated):
        own = frame.index[(frame["start"] == end) | (frame["end"] == end)].tolist()
        if (
            removed.issuperset(("fact", n) for n in own)
            and ("entity", end) not in snapshot.supported_elsewhere
        ):
            draft.prepare_deletions([end])
            draft.delete(FORGET, end, "Only the forgotten text names it.", conditions=[unnamed[end]])
