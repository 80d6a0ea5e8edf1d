"""Take back what later ingests copied from a forgotten source.

An ingest that finds a known entity by one of its names records the entity's main name, type and external id
as its own. So these would outlast the source that gave them.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec
from rapidfuzz import fuzz, process

from kgwork._base.text import as_json
from kgwork._graph.model import Relationship, edited
from kgwork._graph.values import Properties, same
from kgwork._plan.kinds import FORGET
from kgwork._planners.forget.committed.links import links_of
from kgwork._planners.forget.edits import Edits, read_properties
from kgwork._planners.forget.stated import Text, kept_texts, lost_text
from kgwork._provenance.contributions import (
    VALUES,
    Contribution,
    contribution_in,
    restated,
    spellings_in,
)
from kgwork._rules.protocol import Rules
from kgwork._snapshot.requests import Asking

_OF_AN_INGEST = "corpus", "extractor", "corpus_options", "document_options"
_IDENTITY = "type", "external_id"


class _Source(NamedTuple):
    link: Relationship
    given: Contribution
    document: Properties
    text: Text

    @property
    def is_ingested(self) -> bool:
        return "corpus" in self.document

    @property
    def has_own_ids(self) -> bool:
        """The built-in extractors make up no external id: it is from a list of names, or from the graph."""
        return not self.is_ingested or self.document.get("extractor") in ("api", "logic")

    @property
    def is_from_a_list(self) -> bool:
        """An ingest that is given a list of names takes none from the graph."""
        try:
            options = msgspec.json.decode(
                self.document.get("document_options") or self.document["corpus_options"]
            )
        except (KeyError, TypeError, msgspec.DecodeError):
            return False
        return isinstance(options, dict) and bool(options.get("names"))

    def own_spellings(self) -> list[str]:
        spellings = spellings_in(self.given.values)
        return (
            list(filter(self.text.names, spellings))
            if self.is_ingested and not self.is_from_a_list
            else spellings
        )


def remove_copied_values(edits: Edits, rules: Rules) -> Asking[None]:
    draft, snapshot, gone = edits.draft, edits.draft.snapshot, edits.draft.forgotten_documents
    if not (snapshot.profile.is_own_schema and gone):
        return
    removed = draft.removed(FORGET)
    entities = {n for role, n in draft.losing - removed if role == "entity"} - snapshot.protected
    links = links_of(draft, entities)
    ends = {link.end for own in links.values() for link in own if snapshot.roles[link.end] == "document"}
    read = yield from read_properties([("document", node) for node in ends], _OF_AN_INGEST)
    documents = {node: properties for (_, node), properties in read.items()}
    # Only where an ingest has joined an entity is there any text to read.
    joined = [own for own in links.values() if any("corpus" in documents.get(link.end, ()) for link in own)]
    chunks = {
        link.end: sorted(rules.chunks_by_document().get(link.end, ())) for own in joined for link in own
    }
    found = yield from kept_texts(draft, {chunk for own in chunks.values() for chunk in own})
    texts = {node: Text(found[chunk] for chunk in own if chunk in found) for node, own in chunks.items()}
    texts |= dict.fromkeys(gone, lost_text(draft))
    for element, stored in (yield from read_properties([("entity", node) for node in links], None)).items():
        sources = [
            _Source(link, given, documents.get(link.end, {}), texts.get(link.end, Text(())))
            for link in links[element[1]]
            if (given := contribution_in(link.properties))
        ]
        forgotten = [source for source in sources if source.link.end in gone]
        kept = [source for source in sources if source.link.end not in gone]
        others = [
            texts.get(link.end, Text(()))
            for link in links[element[1]]
            if not contribution_in(link.properties) and link.end not in gone
        ]
        before, new = edits.current(element, stored), list(_without_copies(forgotten, kept, others))
        for source, given in zip(kept, new, strict=True):
            if not same(given.values, source.given.values):
                reason = "The ingest of this source copied these values from the forgotten one."
                edits.add(
                    ("link", source.link.id), reason, source.link.properties, {VALUES: as_json(given.values)}
                )
        after = restated(before, [source.given for source in kept], new)
        # A commit leaves an entity its type when the last source that gave one goes.
        was_given = any(same(source.given.values.get("type"), before.get("type")) for source in forgotten)
        if was_given and kept and not others and not any("type" in given.values for given in new):
            after["type"] = None
        if "name" in after:
            draft.renamed[element[1]] = before["name"], after["name"]
        edits.add(element, "Only the forgotten source gave these values.", before, after)


def _without_copies(
    forgotten: Sequence[_Source], kept: Sequence[_Source], others: Sequence[Text]
) -> Iterator[Contribution]:
    """`others` are the texts of its sources that record no values. An empty one may have given any."""
    copied_names = {name for source in forgotten for name in source.own_spellings()}
    copied_names -= {name for source in kept for name in source.own_spellings()}
    copied_names = {
        name for name in copied_names if not any(text.names(name) or not text.text for text in others)
    }
    copied_names = {
        name
        for name in copied_names
        if not any(source.text.names(name) for source in kept if source.is_ingested)
    }
    givers = [source for source in kept if source.has_own_ids or source.is_from_a_list]
    identity = {
        (name, source.given.values.get(name))
        for source in forgotten
        if source.has_own_ids
        for name in _IDENTITY
    } - {(name, source.given.values.get(name)) for source in givers for name in _IDENTITY}
    known = [name for source in (*forgotten, *kept) for name in spellings_in(source.given.values)]
    for source in kept:
        values, name = source.given.values, source.given.values.get("name")
        after: Properties = {}
        if name in copied_names:  # a template may have had it copied into a definition or a title
            written = _as_written(name, known, source)
            after |= {field: written for field, value in values.items() if value == name}
        aliases = [
            alias
            for alias in values.get("aliases", ())
            if alias not in copied_names and alias != after.get("name")
        ]
        after["aliases"] = aliases or None
        if source not in givers and "external_id" in values:
            copied = (field for field in _IDENTITY if (field, values.get(field)) in identity)
            after |= {field: None for field in copied if not source.text.states(values.get(field))}
        yield source.given._replace(values=edited(values, after))


def _as_written(name: str, known: Sequence[str], source: _Source) -> str:
    """What the source's text calls it. A domain's patterns may have found a spelling that is only near."""
    cited = Text([str(source.link.properties.get("context_snippet", ""))])
    for text in cited, source.text:
        if found := max(filter(text.names, known), key=len, default=None) or text.shorter_name(name):
            return found
    words, size = (cited.text or source.text.text).split(), len(name.split())
    runs = [" ".join(words[at : at + size]).strip(".,;:") for at in range(len(words))]
    return process.extractOne(name, runs or ["unnamed"], scorer=fuzz.ratio)[0]
