"""Ids, property names and stored values in a reader's words.

Runs are compared, and rejections remembered, by what is stored. So these words exist only on a page.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache

import msgspec

from kgwork._base.nouns import NOUNS, some
from kgwork._frameworks.lightrag.rows import CHUNK_IDS
from kgwork._graph.changes import Edge
from kgwork._graph.values import Value, plain
from kgwork._plan.repair import Identity
from kgwork._profiles.schema import Profile
from kgwork._provenance.attributes import attribute_name
from kgwork._provenance.id_lists import read_ids
from kgwork._provenance.uris import BARE_DOCUMENT, parse_reference_uri, root_document_id
from kgwork._snapshot.findings import Finding

_REMEMBERED = 50_000
_PASSAGE = "a passage of "
_LABELS = {
    "full_content": "full text",
    "full_content_json": "full text",
    "content": "text",
    "content_summary": "opening of the text",
    "file_path": "files",
    "entity_type": "type",
    "entity_id": "name",
    "subject_id": "about",
    "object_id": "also about",
    "source_text": "quotation",
    "valid_at": "true from",
    "invalid_at": "true until",
    "expired_at": "replaced at",
    "(labels)": "type",
    "(type)": "type",
}
_TITLES = {"claim": "a claim about {}", "report": "the report “{}”"}
_OF_A_REFERENCE = ("dead_references", "unknown_references", "protected_dead_references", "missing_links")
# Their details name a table or a property, which findings.csv still has.
_DETAILS = {
    "lost_from_graph": "It is missing from the graph, but another store still has it.",
    "stale_outside_rows": "It is not in the graph, but another store still lists its sources.",
    "stale_vectors": "It is not in the graph, but a search can still find it.",
    "stand_in_vectors": "A search by meaning may miss it.",
    "zero_embeddings": "A search by meaning cannot find it.",
    "chunks_without_entities": "No entity or fact cites it.",
    "missing_embeddings": "A search by meaning cannot find it.",
}
_HASH = re.compile(
    r"(?:\b(doc|chunk|entity|template)-)?\b([0-9a-f]{8})(?:[0-9a-f]{16,}|(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\b"
)
_ID = r"(?:\b(?:doc|kg|inno)://[^\s<>\"),]*[^\s<>\"),.]|(?<![\w.-])(?=[\w.-]*\d)(?=[\d.-]*[^\W\d])\w[\w.-]{3,}\w)"
_QUOTE_OR_IDS = re.compile(f"“[^”]*”|({_ID}(?:, {_ID})*)")
_NUMBERED_CHUNK = re.compile(r"(doc-[0-9a-f]{32})-chunk-[0-9]+")  # LightRAG's
_MAY_HAVE_AN_ID = re.compile(r"\d|://")
_CHUNK = re.compile(r"\b((?:[Tt]he|[Tt]his|[Ii]ts|[Aa]|another|or|\d+) )chunk(s?)\b(?!-)")
_TECHNICAL = re.compile(
    r"(^|_)(ids?|uuid|(created?|updated?|ingested)_(at|time)|tokens|order|index|embedding|vector|checksums)$"
    r"|^(clusters|community|parent|children|level|period|truncate|count|covariate_type|x|y|_node_content"
    r"|extraction_method|sent_ref|source_type|source_document_name)$"
)
_PROPERTIES = re.compile(r"(?<=\b[Ii]ts )(?:[a-z]+, )*[a-z]+_[a-z_]+(?:, [a-z_]+)*")
_ARROW = re.compile(r"—(\w+)→")


def passages(text: str) -> str:
    """For a text of kgwork's own, which names nothing in the graph."""
    return text.replace("chunk", "passage").replace("Chunk", "Passage")


def has_hash(text: str) -> bool:
    return len(text) >= 24 and bool(_HASH.search(text))


def without_hashes(text: str) -> str:
    """The first digits are enough to tell apart two things that have no other name."""
    nouns = {"doc": "document ", "chunk": "passage ", "entity": "entity ", "template": "template ", None: ""}
    return _HASH.sub(lambda found: f"{nouns[found[1]]}no. {found[2]}", text) if len(text) >= 24 else text


class Wording:
    def __init__(self, profile: Profile, called: Mapping[str, str]) -> None:
        self.profile, self._called = profile, called
        rules = (*profile.back_references, *profile.references)
        self._rules = {rule.property: rule for rule in rules}
        for rule in rules:
            if rule.full_list:
                self._rules |= dict.fromkeys((rule.full_list.property, rule.full_list.field, CHUNK_IDS), rule)
        self._types = {"RELATED": "related", "DIRECTED": "related"}
        for link in profile.links:
            own = "is part of" if link.on == "chunk" else "comes from"
            self._types[link.type] = "is a source of" if link.from_source else own
        self._types |= {rule.type: "includes" if rule.from_community else "is in" for rule in profile.members}
        specs = profile.nodes.values()
        self._roles = {label: role for role, spec in reversed(profile.nodes.items()) for label in spec.labels}
        self._links = {rule.type for rule in profile.links} | {rule.type for rule in profile.members}
        vectors = (*profile.facts.embeddings, *(own for spec in specs for own in spec.embeddings))
        self._technical = {*profile.derived, profile.facts.weight, *vectors}
        # A large plan names the same sources and properties, and gives the same reasons, again and again.
        remembered = lru_cache(maxsize=_REMEMBERED)
        self.name, self.line = remembered(self._name), remembered(self._line)
        self.label, self._sources = remembered(self._label), remembered(self._cited)

    def _name(self, stored: str) -> str:
        """Of a node, or of whatever an id stands for."""
        if uri := "://" in stored and parse_reference_uri(stored):
            label, key = uri
            if label == "Entity":
                return self._called.get(f"kg://{key}", key)
            document = root_document_id(key)
            name = self._called.get(document, f"document {document}")
            return without_hashes(self._called.get(key) or _PASSAGE * (key != document) + name)
        if (
            stored not in self._called
            and BARE_DOCUMENT.fullmatch(stored)
            and root_document_id(stored) != stored
        ):
            return self.name(f"doc://{stored}")
        if stored not in self._called and (found := _NUMBERED_CHUNK.fullmatch(stored)):
            return _PASSAGE + self.name(found[1])
        return without_hashes(self._called.get(stored, stored))

    def title(self, role: str, name: str, node: int | None = None) -> str:
        if role == "chunk" and f"#{node}" in self._called:
            return without_hashes(self._called[f"#{node}"])
        if role in ("chunk", "document"):
            return self.name(name)
        name = without_hashes(name) if role else self.line(name)
        return _TITLES[role].format(name) if role in _TITLES else name

    def role_of(self, node: Identity) -> str:
        """As far as its label tells."""
        return self._roles.get(node.label or "", "")

    def node(self, node: Identity) -> str:
        return self.title(self.role_of(node) or "entity", node.name, node.hint)

    def edge(self, edge: Edge, nodes: Mapping[int, Identity]) -> str:
        return f"{self.node(nodes[edge.start])} —{self.type(edge)}→ {self.node(nodes[edge.end])}"

    def _line(self, text: str) -> str:
        """A sentence of kgwork's own. What it quotes stays as it is."""

        def named(found: re.Match[str]) -> str:
            if not found[1]:
                return found[0]
            ids = found[1].split(", ")
            names = list(map(self.name, ids))
            return found[0] if names == ids else ", ".join(_together(names))

        if _MAY_HAVE_AN_ID.search(text):
            text = _QUOTE_OR_IDS.sub(named, text)
        own, quote, rest = text.partition("“")
        own = _CHUNK.sub(r"\1passage\2", own) if "chunk" in own else own
        own = _PROPERTIES.sub(self._labels, own) if "_" in own else own
        own = _ARROW.sub(self._arrow, own) if "→" in own else own
        return own + quote + rest

    def _arrow(self, found: re.Match[str]) -> str:
        return f"—{self._types.get(found[1], found[1])}→"

    def _labels(self, found: re.Match[str]) -> str:
        return ", ".join(dict.fromkeys(map(self.label, found[0].split(", "))))

    def type(self, edge: Edge) -> str:
        return str(edge.properties.get(self.profile.facts.type or "", self._types.get(edge.type, edge.type)))

    def listed_in(self, name: str) -> str | None:
        """The role of what a property lists by id."""
        return rule.to if (rule := self._rules.get(name)) else None

    def is_link(self, edge: Edge) -> bool:
        """To a source or a community. Its properties are the writer's records."""
        return edge.type in self._links

    def is_about_sources(self, name: str) -> bool:
        """Whether a property only lists ids, or the files that something came from."""
        return name in self._rules or any(name in rule.properties for rule in self.profile.file_names)

    def is_technical(self, name: str, value: Value) -> bool:
        """An id, a count, a vector or the like, which says nothing about the world."""
        if name in self._rules:
            return self._rules[name] not in self.profile.references
        if isinstance(value, str) and _HASH.fullmatch(value):
            return True
        return name in self._technical or (name not in _LABELS and _has_technical_name(name))

    def _label(self, name: str) -> str:
        if rule := self._rules.get(name):
            return "sources" if rule in self.profile.references else NOUNS[rule.to][1]
        return _LABELS.get(name) or attribute_name(name).replace("_", " ").strip()

    def ids(self, name: str, value: Value) -> list[str]:
        return list(map(str, read_ids(value, self._rules[name].separator)))

    def listed(self, name: str, ids: Iterable[str]) -> list[str]:
        """The ids of a property, by name where they have one, and else counted."""
        ids, role = list(ids), self._rules[name].to
        named = [self.name(own) for own in ids if own in self._called or not has_hash(own)]
        others = some(len(ids) - len(named), role) + " of an unknown document" * (role == "chunk")
        return _together(named) + [others] * (len(ids) > len(named))

    def items(self, name: str, value: Value) -> list[str]:
        """The parts of any value, with no JSON and no separator."""
        if name in self._rules:
            return self.listed(name, self.ids(name, value))
        content, merging = _content(value), self.profile.merge
        if isinstance(content, str) and merging.joined_lists:
            content = content.split(merging.separator)
        parts = content if isinstance(content, list) else [] if content is None else [content]
        return list(map(self._part, parts))

    def _part(self, content: object) -> str:
        if isinstance(content, list):
            return ", ".join(map(self._part, content))
        if not isinstance(content, dict):
            text = "none" if content is None else str(content)
            return self.line(text) if "://" in text else self.name(text) if has_hash(text) else text
        parts = [self._part(content["value"])] if "value" in content else []
        for name, part in content.items():
            if name != "value" and not _has_technical_name(str(name)):
                parts.append(f"{self.label(str(name))}: {self._part(part)}")
        sources = self._sources(str(content.get("source_id") or ""))
        return "; ".join(parts) + f" (from {sources})" * bool(sources) if parts else sources

    def _cited(self, ids: str) -> str:
        return ", ".join(_together([self.name(own.strip()) for own in ids.split(",") if own.strip()]))

    def finding(self, finding: Finding) -> tuple[str, str]:
        """Its subject and its detail."""
        role, subject, detail = finding.element[0] if finding.element else "", finding.subject, finding.detail
        if finding.check in _OF_A_REFERENCE and " in " in detail:
            detail = self._reference(*detail.removeprefix("cites ").split(" in ", 1))
        elif finding.check == "unreadable_attributes":
            detail = f"Its {self.label(detail)} cannot be read."
        elif finding.check == "repeated_short_ids":
            detail = re.sub(r"have the \S+", "have the number", detail, count=1)
        detail = _DETAILS.get(finding.check, detail)
        subject = subject.removeprefix(f"{role} ") if role else subject
        for separator in {rule.separator for rule in self._rules.values()} if not role else ():
            subject = subject.replace(separator, " and ") if separator and separator != "," else subject
        node = finding.element[1] if finding.element else None
        return self.title(role if role in NOUNS and role != "fact" else "", subject, node), self.line(detail)

    def _reference(self, cited: str, name: str) -> str:
        if name not in self._rules:
            return f"Its {self.label(name)} cites {self.name(cited)}."
        return f"It lists {self.listed(name, [cited])[0]}."


@lru_cache(maxsize=_REMEMBERED)
def _has_technical_name(name: str) -> bool:
    return bool(_TECHNICAL.search(name))


def _together(names: list[str]) -> list[str]:
    """The passages of one document are counted."""
    if len(set(names)) == len(names):
        return names
    return [
        f"{count:,} passages of {name.removeprefix(_PASSAGE)}"
        if count > 1 and name.startswith(_PASSAGE)
        else name
        for name, count in Counter(names).items()
    ]


def _content(value: Value) -> object:
    """A string may hold JSON."""
    content = plain(value)
    if isinstance(content, str) and content[:1] in ("[", "{"):
        try:
            return msgspec.json.decode(content)
        except (msgspec.DecodeError, RecursionError):
            pass
    return content
