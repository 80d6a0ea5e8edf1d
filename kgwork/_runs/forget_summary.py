"""What a run's summary says of its forget: what goes, and what is rewritten."""

from collections import Counter
from collections.abc import Iterator

from kgwork._frameworks.companions.changes import CleanTable
from kgwork._frameworks.companions.forgotten import Forgotten
from kgwork._graph.changes import DeleteNode
from kgwork._plan.draft import Draft
from kgwork._plan.kinds import FORGET
from kgwork._plan.repair import removes
from kgwork._planners.forget.planner import ToForget
from kgwork._snapshot.markers import markers_in


def forget_files(forget: ToForget, forgotten: Forgotten | None) -> list[str]:
    sources = forgotten.sources if forgotten else []
    files = {source.key: source.files[0] for source in sources if source.files and source.role == "document"}
    return [files.get(name, name) for name in forget.documents]


def forget_removes(draft: Draft) -> dict[str, int]:
    steps = [repair for repair in draft.repairs if repair.kind == FORGET]
    nodes = [change.node for step in steps for change in step.changes if isinstance(change, DeleteNode)]
    nodes += draft.forgotten_outside if draft.snapshot.beside else []
    markers = markers_in(draft.snapshot)
    removed = Counter(role for node in nodes if node not in markers and (role := draft.snapshot.roles[node]))
    if lost := sum(removes(step) and not step.changes and step.id not in draft.about for step in steps):
        removed["leftover"] = lost
    return {**removed, "fact": len({fact for step in steps for fact in step.facts})}


def forget_rewrites(draft: Draft) -> dict[str, int]:
    roles = Counter(
        "report" if role in ("community", "report") else "description" for role, _ in draft.rebuilt
    )
    sources = draft.forgotten.sources if draft.forgotten else []
    # A document has the sentences of its chunks again.
    by_role = (
        {s for source in sources if source.role == role for s in source.sentences}
        for role in ("document", "chunk")
    )
    steps = draft.repairs if draft.forgotten else ()
    cached = sum(row.found for repair in steps for row in repair.rows if isinstance(row, CleanTable))
    return dict(+(roles + Counter(sentence=len(next(filter(None, by_role), ())), cached=cached)))


def to_be_forgotten(forget: ToForget) -> str | None:
    return f"{'A document' if forget.documents else 'An entity'} is to be forgotten." if any(forget) else None


def stand_in_warnings(draft: Draft) -> Iterator[str]:
    beside = draft.snapshot.beside
    if draft.rebuilt and beside and not beside.companion.tables().isdisjoint(beside.framework.VECTOR_TABLES):
        yield (
            "With no [embedding_service] in kgwork.toml, each rebuilt text gets a stand-in for its vector, "
            "with which a search may miss it. Set one before the apply, or compute the vectors later."
        )
