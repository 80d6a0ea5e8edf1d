"""Take a forgotten entity's sentences out of what a commit keeps beside the text: quotations and records."""

from collections.abc import Callable, Collection, Iterator, Mapping

import msgspec

from kgwork._base.sentences import without, words_in
from kgwork._base.text import as_json, fold_name
from kgwork._graph.model import edited
from kgwork._graph.values import Properties, Value
from kgwork._plan.draft import Draft
from kgwork._plan.kinds import FORGET
from kgwork._planners.forget.committed.links import links_of
from kgwork._planners.forget.edits import Edits, read_properties
from kgwork._planners.forget.entity.tracing import Erasure
from kgwork._planners.forget.stated import Text, words_of
from kgwork._provenance.contributions import (
    CODE,
    ERASED,
    FURTHER_CITATIONS,
    LINK,
    LISTS,
    TRACKING,
    VALUES,
    VERSION,
    citations_in,
    contribution_in,
    owner_of,
    restated,
)
from kgwork._rules.protocol import Rules
from kgwork._snapshot.columns import rows
from kgwork._snapshot.requests import Asking, ReadTexts
from kgwork._snapshot.snapshot import Element

_QUOTE = "context_snippet"
_OWN = {"name", "type", "external_id", "embedding", *TRACKING}  # of what a source gave an entity


class _CutText:
    """One document's text, as the forget parts it. What is in doubt counts as lost."""

    def __init__(self, old: list[str], left: list[str]) -> None:
        self._old, self._left = _words("\n".join(old)), _words("\n".join(left))
        self._lost_words = Text(old).words - Text(left).words

    def is_lost(self, sentence: str) -> bool:
        return (words := _words(sentence)) in self._old and words not in self._left

    def has_lost_word(self, value: Value) -> bool:
        """Whether it has a word that only the lost sentences had."""
        return isinstance(value, str) and not self._lost_words.isdisjoint(words_of(value))


def clean_quotations(edits: Edits, rules: Rules, erasure: Erasure) -> Asking[None]:
    draft, snapshot = edits.draft, edits.draft.snapshot
    if not (snapshot.profile.is_own_schema and erasure.forgotten.names):
        return
    removed, frame = draft.removed(FORGET), snapshot.relationships
    losing = draft.forgotten_chunks | erasure.sentences.keys()
    chunks = {
        node: sorted(own) for node, own in rules.chunks_by_document().items() if not losing.isdisjoint(own)
    }
    links = frame[frame["type"] == LINK]
    gone = [number for role, number in removed if role == "entity"]
    linked = {
        node
        for node in links.loc[links["start"].isin(gone), "end"].tolist()
        if snapshot.roles[node] == "document"
    }
    documents = (chunks.keys() | linked) - draft.forgotten_documents
    texts = yield ReadTexts(sorted({chunk for own in chunks.values() for chunk in own}))
    cuts = {}
    for document in documents:
        own = [chunk for chunk in chunks.get(document, ()) if chunk in texts]
        left = [
            erasure.trusted.get(chunk, texts[chunk]) for chunk in own if chunk not in draft.forgotten_chunks
        ]
        cuts[document] = _CutText([texts[chunk] for chunk in own], left)

    yield from _blank_sentences(edits, erasure)
    by_key = {snapshot.keys[document]: cut for document, cut in cuts.items()}
    owners = {n: owner_of(values) for n, values in rows(snapshot.facts, "properties")}
    citers = {
        ("fact", number): by_key[owner] for number, owner in owners.items() if owner and owner in by_key
    }
    citers |= {("link", n): cuts[end] for n, end in rows(links[links["end"].isin(cuts)], "end")}
    yield from _clean_citers(edits, {e: cut for e, cut in citers.items() if ("fact", e[1]) not in removed})
    _remove_unused_templates(draft, {number: owner for number, owner in owners.items() if owner in by_key})
    wanted = edits.editable(("document", document) for document in documents)
    for element, stored in (yield from read_properties(wanted, [VERSION, ERASED, "fingerprint"])).items():
        if VERSION in stored:
            reason = "It is marked, so that to commit or ingest it unchanged does not bring the entity back."
            edits.add(
                element,
                reason,
                stored,
                {ERASED: stored.get(ERASED) or stored.get("fingerprint") or stored[VERSION]},
            )


def _blank_sentences(edits: Edits, erasure: Erasure) -> Asking[None]:
    """A sentence that goes leaves an empty place, since citations count the sentences."""
    chunks = [
        ("chunk", n)
        for n, own in erasure.sentences.items()
        if own.named and edits.draft.snapshot.roles[n] == "chunk"
    ]
    for element, stored in (yield from read_properties(edits.editable(chunks), None)).items():
        if isinstance(listed := stored.get("sentences"), list):
            own = erasure.sentences[element[1]]
            is_lost = _CutText([own.text], [own.left]).is_lost
            left = [without(text, is_lost) if isinstance(text, str) else text for text in listed]
            is_whole = [a == b for a, b in zip(listed, left, strict=True)]
            after = {"sentences": left} | _places_left(stored, "mentions", is_whole)
            after |= _places_left(stored, CODE, is_whole)
            edits.add(
                element,
                "It lists sentences that name the forgotten entity.",
                edits.current(element, stored),
                after,
            )


def _places_left(chunk: Properties, name: str, is_whole: list[bool]) -> Properties:
    """Of what was found in each sentence. Offsets hold only in a sentence that is whole."""
    try:
        found = msgspec.json.decode(chunk[name], type=list)
        return {name: as_json([own if whole else [] for own, whole in zip(found, is_whole, strict=True)])}
    except (KeyError, TypeError, ValueError, msgspec.DecodeError):
        return {}


def _clean_citers(edits: Edits, cuts: Mapping[Element, _CutText]) -> Asking[None]:
    snapshot = edits.draft.snapshot
    restating = set()
    for element, stored in sorted((yield from read_properties(cuts, None)).items()):
        before, cut = edits.current(element, stored), cuts[element]
        first, *further = citations_in(before)
        left = [edited(citation, _citation(citation, cut)) for citation in further]
        after = _citation(first, cut)
        if left != further:
            kept = [new for old, new in zip(further, left, strict=True) if _QUOTE in new or _QUOTE not in old]
            after[FURTHER_CITATIONS] = as_json(kept) if kept else None
        if element[0] == "link" and (given := contribution_in(before)):
            if edits_of := dict(_values(given.values, cut.has_lost_word)):
                after[VALUES] = as_json(edited(given.values, edits_of))
                restating.add(edits.relationship(element).start)
        elif element[0] == "fact":
            after |= {
                name: None
                for name in before.get("extracted_properties", ())
                if cut.has_lost_word(before.get(name))
            }
        edits.add(element, "It quotes or repeats sentences that name the forgotten entity.", before, after)
    yield from _restate(edits, restating - snapshot.protected)


def _citation(citation: Properties, cut: _CutText) -> Properties:
    """The edits to one. What a model said in its support goes with any sentence that it quotes."""
    quote = citation.get(_QUOTE)
    left = without(quote, cut.is_lost) if isinstance(quote, str) else quote
    after: Properties = (
        {} if left == quote else {_QUOTE: left} if left else dict.fromkeys([_QUOTE, "sent_ref"])
    )
    if after or cut.has_lost_word(citation.get("justification")):
        after["justification"] = None
    if isinstance(said := citation.get("values"), dict) and (after or cut.has_lost_word(as_json(said))):
        after["values"] = None
    return after


def _values(given: Properties, is_lost: Callable[[Value], bool]) -> Iterator[tuple[str, Value]]:
    for name, value in given.items():
        if name in LISTS and any(map(is_lost, value)):
            yield name, [item for item in value if not is_lost(item)] or None
        elif name not in _OWN and value != given.get("name") and is_lost(value):
            yield name, None


def _restate(edits: Edits, entities: Collection[int]) -> Asking[None]:
    """An entity shows what its sources are now recorded to have given."""
    links = links_of(edits.draft, entities)
    for element, stored in (
        yield from read_properties([("entity", node) for node in entities], None)
    ).items():
        own = [link for link in links[element[1]] if link.end not in edits.draft.forgotten_documents]
        old = [given for link in own if (given := contribution_in(link.properties))]
        new = [
            given
            for link in own
            if (given := contribution_in(edits.current(("link", link.id), link.properties)))
        ]
        before = edits.current(element, stored)
        after = restated(before, old, new)
        edits.add(element, "Sentences that name the forgotten entity gave these values.", before, after)


def _remove_unused_templates(draft: Draft, owners: Mapping[int, str | None]) -> None:
    """A template tells that its source states a fact of its type."""
    snapshot, removed = draft.snapshot, draft.removed()
    types = {number: (owner, fold_name(snapshot.fact[number].type)) for number, owner in owners.items()}
    unused = {types[n] for role, n in draft.removed(FORGET) if role == "fact" and n in types}
    unused -= {own for number, own in types.items() if ("fact", number) not in removed}
    templates = {
        node
        for node, name, values in rows(snapshot.of_role("template"), "name", "properties")
        if (owner_of(values), fold_name(name)) in unused and ("template", node) not in removed
    } - snapshot.protected
    draft.prepare_deletions(templates)
    for node in sorted(templates):
        if not draft.neighbours(node):
            draft.delete(FORGET, node, "Every fact of its type goes with the forgotten entity.")


def _words(text: str) -> str:
    return f" {' '.join(words_in(text))} "
