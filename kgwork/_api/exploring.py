"""One reading of a graph, and the questions that the dashboard asks of it. Nothing is written."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

from kgwork._api.freshness import Freshness, stamp_of_graph
from kgwork._api.reading import Scope, assess, read_graph
from kgwork._base.excerpts import Excerpt
from kgwork._base.files import plain_os_errors
from kgwork._base.text import fold_for_search
from kgwork._checks.custom import load_checks
from kgwork._frameworks.connect import open_graph
from kgwork._graph.values import Properties
from kgwork._plan.draft import Draft
from kgwork._planners.forget.planner import ToForget, plan_with_forget
from kgwork._planners.repairs import plan_repairs
from kgwork._rules.engines import rules_for
from kgwork._rules.excerpts import excerpts_for, sought_for
from kgwork._rules.forget_names import handle, names_of
from kgwork._rules.tracing import SourcePath
from kgwork._runs.assessment import measure, obstacle_in, summarize_checks
from kgwork._runs.settings import read_settings
from kgwork._search.hits import Identity, identity_of
from kgwork._snapshot.columns import rows
from kgwork._snapshot.disabled_sources import hidden_in
from kgwork._snapshot.findings import Finding, findings_of
from kgwork._snapshot.frames import readable
from kgwork._snapshot.reader import SourceTexts, answer
from kgwork._snapshot.snapshot import Element


class Neighbour(NamedTuple):
    node: int
    name: str
    type: str
    incoming: bool
    fact: int


class Exploration:
    @plain_os_errors()
    def __init__(self, graph: str, scope: Scope) -> None:
        settings = read_settings(graph)
        checks = load_checks(settings.checks)
        self.graph, self.scope = graph, scope
        with open_graph(graph) as store:
            stamp = stamp_of_graph(graph, store)
            self.snapshot, _ = read_graph(store, scope, settings)
            rules = rules_for(self.snapshot)
            draft = answer(store, self.snapshot, plan_repairs(rules))
            self.assessment = assessment = assess(store, rules, draft, checks)
        self.findings = list(findings_of(assessment.found()))
        self.measured = measure(self.snapshot, assessment.checked, draft.findings)
        self.checks = summarize_checks(assessment, settings.thresholds)
        self.warnings = list(filter(None, [obstacle_in(assessment), *assessment.warnings]))
        # The checks above cover every source, as an audit does. What follows leaves out the disabled ones.
        self.hidden = hidden_in(self.snapshot)
        self.snapshot = self.hidden.renamed(self.snapshot)
        self.freshness = Freshness(graph, stamp, self.snapshot, lambda: self.documents_of)
        self.open_store = self.freshness.open_store  # for every later read by id
        self.source_texts = SourceTexts(self.snapshot, rules.sources_of, self.open_store, self.hidden.nodes)

    def excerpts(
        self, elements: Collection[Element], limit: int = 1, without: Collection[int] = ()
    ) -> dict[Element, list[Excerpt]]:
        """For each entity, fact or claim, the best sentence of up to `limit` documents, the best first.

        The sources in `without` are quoted only for what has no others.
        """
        rules = self.assessment.rules
        with self.open_store() as store:
            sought = answer(store, self.snapshot, sought_for(rules, self.hidden, elements))
            wanted = [*sought.values()]
            for place, ((role, number), own) in enumerate(sought.items() if without else ()):
                others = {*own.sources}.difference(without)
                if not others and role == "entity":  # its facts may keep it
                    facts = [("fact", neighbour.fact) for neighbour in self.neighbours(number)]
                    cited = answer(store, self.snapshot, rules.sources_of(facts))
                    others = set[int]().union(*cited.values()).difference(without)
                wanted[place] = own._replace(sources=others or own.sources)
            found = answer(store, self.snapshot, excerpts_for(rules, self.hidden, wanted, limit))
        return {element: [] for element in elements} | dict(zip(sought, found, strict=True))

    def excerpts_in(self, entity: int, sources: Sequence[int | None]) -> list[Excerpt | None]:
        """The best sentence on an entity in each of these chunks or documents."""
        rules, element = self.assessment.rules, ("entity", entity)
        with self.open_store() as store:
            sought = answer(store, self.snapshot, sought_for(rules, self.hidden, [element]))[element]
            wanted = []
            for source in sources:
                parts = set() if source is None else {source, *rules.chunks_by_document().get(source, ())}
                wanted.append(sought._replace(sources=parts.intersection(sought.sources) or parts))
            found = answer(store, self.snapshot, excerpts_for(rules, self.hidden, wanted))
        return [next(iter(own), None) for own in found]

    def paths_of(self, entity: int) -> list[SourcePath]:
        return [
            path
            for path in self.assessment.rules.paths_of(entity)
            if self.hidden.nodes.isdisjoint(step.node for step in path)
        ]

    def number_of(self, entity: Identity, found_as: int) -> int | None:
        """In this reading, if it has the entity. A search follows the graph, where numbers are reused."""
        entities = self.snapshot.of_role("entity")
        named = set(entities.index[entities["name"] == entity.name].tolist()) - self.hidden.nodes
        same = [node for node in named if identity_of(self.snapshot, node) == entity]
        if len(same) > 1:  # only their numbers tell them apart
            return found_as if found_as in same and not self.freshness.is_stale() else None
        return next(iter(same), None)

    def search(self, text: str) -> list[int]:
        """The entities with every word in their name or key: an exact name first, then the shortest."""
        wanted = fold_for_search(text)
        words, names = wanted.split(), self.snapshot.names
        found = [node for node, known in self._searchable.items() if all(word in known for word in words)]
        return (
            sorted(found, key=lambda node: (fold_for_search(names[node]) != wanted, len(names[node])))
            if words
            else found
        )

    def neighbours(self, entity: int) -> list[Neighbour]:
        facts, names, predicate = self.snapshot.facts, self.snapshot.names, self.snapshot.profile.facts.type
        found = []
        at = facts[(facts["start"] == entity) | (facts["end"] == entity)]
        at = at[~at.index.isin(self.hidden.facts)]
        for fact, start, end, name, properties in rows(at, "start", "end", "type", "properties"):
            other = end if start == entity else start
            found.append(
                Neighbour(other, names[other], str(properties.get(predicate, name)), start != entity, fact)
            )
        return sorted(found, key=lambda neighbour: (neighbour.name, neighbour.type))

    def properties(self, node: int) -> Properties:
        """With those that the profile does not read."""
        with self.open_store() as store, store.read() as transaction:
            found = transaction.nodes([node], readable(self.snapshot.profile))
        return self.hidden.shown(node, found[0].properties) if found else {}

    def fact_properties(self, fact: int) -> Properties:
        with self.open_store() as store, store.read() as transaction:
            found = transaction.relationships([fact])
        return found[0].properties if found else {}

    def fact_descriptions(self, facts: list[int]) -> dict[int, str]:
        """What a model wrote of each of these facts."""
        prose = self.snapshot.profile.facts.prose
        with self.open_store() as store, store.read() as transaction:
            found = transaction.relationships(facts if prose else [])
        return {
            element.id: " ".join(str(element.properties[n]) for n in prose if n in element.properties)
            for element in found
        }

    def entity_in(self, finding: Finding) -> int | None:
        """The entity that a finding is about, or at which its fact starts."""
        role, number = finding.element or (None, -1)
        entity = self.snapshot.fact[number].start if role == "fact" else number
        return entity if role in ("entity", "fact") and entity in self._searchable else None

    def findings_about(self, entity: int) -> list[Finding]:
        """Those of the checks, without the notes on the plan."""
        about = (finding for finding in self.findings if finding.element == ("entity", entity))
        return [finding for finding in about if finding.check in self.checks]

    @cached_property
    def documents(self) -> dict[str, str]:
        """What can be forgotten: the name that `--forget` takes, and the name to show."""
        snapshot = self.snapshot
        found = {
            handle(snapshot, node): name
            for node, name in rows(snapshot.of_role("document"), "name")
            if node not in self.hidden.nodes
        }
        # Without documents, only the chunks may know their file.
        if not ((found or self.hidden.nodes) and snapshot.profile.chunks_need_documents):
            of_documents = {
                name
                for node, _ in rows(snapshot.of_role("document"), "name")
                for name in names_of(snapshot, node)
            }
            for chunk, shown in rows(snapshot.of_role("chunk"), "name"):
                names = names_of(snapshot, chunk)
                if names and of_documents.isdisjoint(names):
                    found[max(names, key=len)] = max(names, key=len)
                elif not (names or of_documents):
                    found[handle(snapshot, chunk)] = shown
        return dict(sorted(found.items(), key=lambda pair: pair[1].casefold()))

    @cached_property
    def documents_of(self) -> dict[int, list[int]]:
        """By chunk."""
        found = defaultdict(list)
        for document, chunks in self.assessment.rules.chunks_by_document().items():
            for chunk in chunks:
                found[chunk].append(document)
        return dict(found)

    def what_if_forgotten(self, document: str) -> Draft:
        """As in an audit, the graph is searched too, so ask a reading that is fresh."""
        with self.open_store() as store:
            return answer(
                store, self.snapshot, plan_with_forget(self.assessment.rules, ToForget([document]), None)
            )

    @cached_property
    def _searchable(self) -> dict[int, str]:
        shown = self.snapshot.of_role("entity").drop(list(self.hidden.nodes), errors="ignore")
        entities = sorted(rows(shown, "name", "key"), key=lambda row: row[1].casefold())
        return {node: fold_for_search(f"{name} {key or ''}") for node, name, key in entities}
