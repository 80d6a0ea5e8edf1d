"""What to look for, from what was to be forgotten and from the old values in the journal."""

import secrets
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import numpy as np

from kgwork._apply.journal import Entry, Journal
from kgwork._base.text import fold_for_search
from kgwork._frameworks.companions.changes import RecordedRow, RowChanged
from kgwork._frameworks.companions.forgotten import Forgotten
from kgwork._frameworks.companions.protocol import STAND_IN, VECTOR, vector_in
from kgwork._frameworks.lightrag.rows import ROWS, carried_by
from kgwork._graph import recorded
from kgwork._graph.values import Properties
from kgwork._plan.kinds import CUT, FORGET, KINDS
from kgwork._plan.repair import Plan
from kgwork._plan.subsets import offered_sentences
from kgwork._profiles.embedded import fields_in, stand_in_mark
from kgwork._profiles.schema import Profile
from kgwork._verify.narrowing import Clues
from kgwork._verify.sought import Name, Reach, Sought
from kgwork._verify.stale_vectors import Rewritten
from kgwork._verify.terms import (
    Frequencies,
    Kind,
    frequencies_for,
    stem_of,
    terms_in,
    terms_of_old,
    uncommon_words,
)
from kgwork._verify.values import Content, content_of
from kgwork._verify.words import SHORT, Hasher, Words, unescaped, words_of


class _Change(NamedTuple):
    before: Properties
    after: Properties
    nodes: tuple[int, ...]  # the node, or the ends of a relationship


class _Terms:
    def __init__(self, salt: str) -> None:
        self.hasher = Hasher(salt)
        self.kinds: dict[int, Kind] = {}
        self.beginnings: set[tuple[int, int]] = set()

    def hashed(self, words: Words) -> int:
        if len(words) > SHORT:
            self.beginnings.add((self.hasher.of_words(words[:SHORT]), len(words)))
        return self.hasher.of_words(words)

    def add(self, terms: Iterable[tuple[Kind, Words]]) -> list[int]:
        """Returns the phrases among them."""
        own = [(self.hashed(words), kind) for kind, words in terms]
        for value, kind in own:
            self.kinds.setdefault(value, kind)
        return sorted({value for value, kind in own if kind == "phrase"})

    def by_kind(self) -> dict[Kind, list[int]]:
        kinds = self.kinds
        return {kind: sorted(v for v in kinds if kinds[v] == kind) for kind in dict.fromkeys(kinds.values())}


def forget_steps(plan: Plan) -> set[int]:
    return {repair.id for repair in plan.repairs if repair.kind == FORGET}


def sought_for(
    plan: Plan, journal: Journal, salt: str | None, exported: Iterable[RecordedRow] = ()
) -> tuple[Sought, Clues]:
    """All that may tell. What the surviving sources say too is taken out once they have been read."""
    assert plan.forgotten
    forgotten, profile, salt = plan.forgotten, plan.profile, salt or secrets.token_hex(16)
    terms = _Terms(salt)
    hasher, names = terms.hasher, list(_names(forgotten, terms))
    # A doubtful sentence that the reviewer kept is still in its source, and is taken out again for that.
    texts = [unescaped("\n".join([source.lost, *source.doubtful])) for source in forgotten.sources]
    frequencies = frequencies_for(texts)
    has_documents = any(source.role == "document" and source.text for source in forgotten.sources)
    phrases = defaultdict[object, set[int]](set)  # by document, as far as that is known
    for source, text in zip(forgotten.sources, texts, strict=True):
        found = terms.add(terms_in(text, frequencies))
        if source.role == "document" or not has_documents:
            phrases[source.key if has_documents else tuple(source.files)].update(found)

    entries = list(_entries(journal))
    changes = [change for entry in entries for change in _changes(entry)]
    rows = [*(row for entry in entries for row in entry.rows), *exported]
    old = content_of([_without_rows(change.before, stand_ins=False) for change in changes])
    new = content_of([_without_rows(change.after, stand_ins=True) for change in changes])
    stems = set(map(stem_of, uncommon_words("\n".join([*texts, *forgotten.names]), frequencies)))
    old_stems: dict[int, set[str]] = {}
    sentences = {}
    for value in dict.fromkeys(old.texts):
        for own in terms_of_old(value, profile.merge.separator):
            terms.add(own)
            shared = [(hasher.of_words(words), stems.intersection(map(stem_of, words))) for _, words in own]
            old_stems.update(shared)
            sentences[shared[0][0]] = {digest for digest, _ in shared[1:] or shared}
    vectors = map(hasher.of_vector, (*old.vectors, *_row_vectors(rows, "before", stand_ins=False)))
    terms.kinds.update((digest, "old vector") for digest in vectors if digest)

    keys = {
        node: str(known.key) if known.twins and known.key is not None else known.name
        for node, known in journal.nodes.items()
    }
    changed = {frozenset(keys.get(node, "") for node in change.nodes) for change in changes}
    sources = {source.key for source in forgotten.sources}
    linked = (ends - sources for ends in changed if len(ends) > len(ends - sources) > 0)
    goes = [source for source in forgotten.sources if source.goes]
    offered = offered_sentences(plan)
    cuts = [repair for repair in plan.repairs if repair.kind == CUT and repair.id in journal.effects.applied]
    sought = Sought(
        salt=salt,
        reach=Reach(profile.nodes, plan.sources, plan.tenant, profile.tenant),
        counts={
            "document": sum(source.role == "document" for source in goes),
            "chunk": sum(source.role != "document" for source in goes),
            "name": len(forgotten.names),
            "sentence": len({line.strip() for source in forgotten.sources for line in source.sentences}),
        },
        batches=journal.last_number,
        steps_left=len(forget_steps(plan) - journal.effects.applied),
        cuts_left=len(offered - journal.effects.applied),
        removed_by_cuts={
            "sentence": len(offered & journal.effects.applied),
            "entity": sum(cut.entities for cut in cuts),
            "fact": len({fact for cut in cuts for fact in cut.facts}),
        },
        absent=[
            one.store
            for one in profile.elsewhere
            if one.when == "always" and (one.tables or one.absent) and not one.present
        ],
        terms=terms.by_kind(),
        names=names,
        longer_names=sorted({terms.hashed(tuple(words_of(name))) for name in forgotten.longer_names}),
        beginnings=sorted(terms.beginnings),
        withheld=sorted({hasher[word] for word in _withheld(forgotten, frequencies) if word}),
        phrases=sorted(sorted(own) for own in phrases.values() if own),
        gone=sorted({hasher.of_text(source.key) for source in goes}),
        trimmed=sorted({hasher.of_text(source.key) for source in forgotten.sources if not source.goes}),
        rested=sorted(set(map(hasher.of_keys, (*forgotten.touched, *changed, *linked)))),
    )
    rewritten = _rewritten(changes, keys, rows, profile)
    written = Content(new.texts, [*new.vectors, *_row_vectors(rows, "after", stand_ins=True)])
    return sought, Clues(old_stems, sentences, changed, written, {source.key for source in goes}, rewritten)


def _rewritten(
    changes: list[_Change], keys: dict[int, str], rows: list[RecordedRow], profile: Profile
) -> Rewritten:
    rewritten = Rewritten()
    for before, after, nodes in changes:
        if len(nodes) == 1 and before and after:
            rewritten.fields.setdefault(frozenset([keys.get(nodes[0], "")]), set()).update(before)
    edited = (row for row in rows if isinstance(row, RowChanged) and row.before and row.after)
    rewritten.rows = {row.key for row in edited if "content" in (row.before or ())}
    for spec in profile.nodes.values():
        for name, template in spec.embedded.items():
            rewritten.inside.setdefault(name, set()).update(fields_in(template))
    return rewritten


def _names(forgotten: Forgotten, terms: _Terms) -> Iterator[Name]:
    """Also without its spaces, as in a file's name."""
    for name in forgotten.names:
        folded = fold_for_search(name).strip("\"' ")
        if words := tuple(words_of(folded)):
            ends = folded.partition(words[0])[0], folded.rpartition(words[-1])[2].rstrip(".")
            before, after = ("" if any(map(str.isalnum, sign)) else sign for sign in ends)
            for spelling in dict.fromkeys([words, ("".join(words),)]):
                terms.add([("entity name", spelling)])
                yield Name(terms.hashed(spelling), name in forgotten.capitalised, before, after)


def _withheld(forgotten: Forgotten, frequencies: Frequencies) -> Iterator[str]:
    for name in forgotten.names:
        yield from uncommon_words(name, frequencies)
    for file in (file for source in forgotten.sources for file in source.files):
        yield "".join(words_of(PurePosixPath(file.replace("\\", "/")).stem))


def _entries(journal: Journal) -> Iterator[Entry]:
    for batch in journal.applied_batches_last_first():
        yield from (entry for entry in batch.entries if KINDS[entry.kind].erases and not entry.skipped)


def _changes(entry: Entry) -> Iterator[_Change]:
    """A cache's rows are left out: they quote the prompts."""
    for change in entry.changes:
        match change:
            case recorded.NodeDeleted():
                yield _Change(change.properties, {}, (change.node,))
            case recorded.NodeCreated():
                yield _Change({}, change.properties, (change.node,))
            case recorded.NodeUpdated():
                yield _Change(change.before, change.after, (change.node,))
            case recorded.RelationshipDeleted(edge=edge):
                yield _Change(edge.properties, {}, (edge.start, edge.end))
            case recorded.RelationshipCreated(edge=edge):
                yield _Change({}, edge.properties, (edge.start, edge.end))
            case recorded.RelationshipUpdated():
                yield _Change(change.before, change.after, (change.edge.start, change.edge.end))


def _without_rows(properties: Properties, *, stand_ins: bool) -> dict[str, Any]:
    """Of the rows that an imported element carries only the vectors count, as of those in a folder."""
    kept = {
        name: value
        for name, value in properties.items()
        if stand_ins or not properties.get(stand_in_mark(name))
    }
    if ROWS in kept:
        rows = (row for row in carried_by(kept) if stand_ins or STAND_IN not in row.row)
        kept[ROWS] = [np.frombuffer(row.vector, "<f4") for row in rows if row.vector]
    return kept


def _row_vectors(rows: list[RecordedRow], side: str, *, stand_ins: bool) -> list[Any]:
    """An old stand-in may equal the vector of a neighbour that stays, so none is sought."""
    found = (getattr(change, side) or {} for change in rows if isinstance(change, RowChanged))
    return [vector_in(row) for row in found if VECTOR in row and (stand_ins or STAND_IN not in row)]
