"""What the rest of kgwork asks of a profile's rules. `engines.rules_for` picks the engine that answers."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

from kgwork._plan.draft import Draft
from kgwork._rules.forget_names import Forgetting
from kgwork._rules.tracing import SourcePath, Tracing
from kgwork._snapshot.citations import ByRole, Citations
from kgwork._snapshot.comparison import Comparison
from kgwork._snapshot.findings import Checked
from kgwork._snapshot.requests import Asking
from kgwork._snapshot.snapshot import Element, GraphSnapshot


class Faults(NamedTuple):
    """The results of the checks that each engine makes in its own way. One that it leaves out is empty."""

    dead_references: Checked
    unknown_references: Checked
    protected_dead_references: Checked
    entities_without_source: Checked
    facts_with_dead_sources: Checked
    chunks_without_document: Checked
    missing_links: Checked = Checked()
    links_to_chunks: Checked = Checked()
    closed_groups: Checked = Checked()
    unreadable_attributes: Checked = Checked()
    empty_communities: Checked = Checked()


class SourceReference(NamedTuple):
    """A link or an id that leads from a node or a fact to one of its sources."""

    holder: int
    is_fact: bool
    source: int | str  # a node, or else the property that names a source which is not in the graph
    supports: bool


class Rules(Protocol):
    """One engine's view of one snapshot. It works out nothing until it is asked, and reads no store."""

    @property
    def snapshot(self) -> GraphSnapshot: ...

    @property
    def has_sources(self) -> bool:
        """Without any, no reference can be confirmed dead."""

    @property
    def tracing(self) -> Tracing: ...

    @property
    def faults(self) -> Faults: ...

    @property
    def comparison(self) -> Comparison:
        """Of the graph with its companion."""

    def documents_named(self, names: Sequence[str]) -> Asking[Forgetting]: ...

    def plan(self, forgetting: Forgetting, edited: Collection[Element] = ()) -> Asking[Draft]:
        """The repairs, as if these were gone. The draft lists the sources, and does not yet remove them.

        Only a forget deletes what is to be `edited`.
        """

    def memberships(self) -> Iterator[tuple[Element, Element]]:
        """Each member with its community. A member may be a community itself."""

    def fact_has_source(self, fact: int) -> bool:
        """Whether it names one, live or not."""

    def doubt_about_fact(self, fact: int, other_end: str) -> str | None:
        """Why a fact should perhaps not go with the entity that is deleted, as a clause."""

    def sources_of(self, elements: Collection[Element]) -> Asking[Mapping[Element, Collection[int]]]:
        """For each entity, fact or claim, the chunks that it cites; or documents, where they have none."""

    def citations(self, elements: ByRole) -> Asking[Citations]:
        """The same as arrays, for any number of elements."""

    def paths_of(self, entity: int) -> list[SourcePath]:
        """The shortest path to each source, and each reference that leads nowhere."""

    def source_references(self) -> Iterator[SourceReference]:
        """All of them, by which two profiles that fit one graph are compared."""

    def origins(self) -> Mapping[int, Collection[int]]:
        """For each entity, its documents; or its chunks, where those have none."""

    def chunks_by_document(self) -> Mapping[int, Collection[int]]:
        """Of the documents that have any."""

    def referrers(self) -> Iterator[tuple[int, int]]:
        """Each entity, with each node whose properties refer to it or to a fact of it."""

    def keys_in_text(self) -> list[str]:
        """The keys by which a text can refer to an entity, sorted."""
