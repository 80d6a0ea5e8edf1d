"""Which of several duplicates is planned to survive."""

from collections.abc import Mapping

from kgwork._matching.decisions import confirmed_survivor, decided_pairs
from kgwork._matching.records import Record
from kgwork._matching.verdicts import VerdictIndex
from kgwork._snapshot.columns import have, rows
from kgwork._snapshot.snapshot import GraphSnapshot


def fittest_first(
    snapshot: GraphSnapshot, by_node: Mapping[int, Record], verdicts: VerdictIndex
) -> list[int]:
    survived = _as_confirmed(by_node, verdicts)
    entities = snapshot.of_role("entity")
    lacks = snapshot.profile.nodes["entity"].stub_lacks
    stubs = set(entities.index[~have(entities, *lacks)].tolist() if lacks else ())
    ranked = [
        (
            survived.get(node) is False,
            node in stubs,
            not record.external_id,
            not survived.get(node),
            not record.type,
            -len(labels),
            -len(record.sources),
            -len(record.neighbours),
            -len(record.name),
            record.name,
            key or "",
            node,
        )
        for node, labels, key in rows(entities, "labels", "key")
        if (record := by_node.get(node))
    ]
    return [rank[-1] for rank in sorted(ranked)]


def _as_confirmed(by_node: Mapping[int, Record], verdicts: VerdictIndex) -> dict[int, bool]:
    """For the entities of confirmed merges, whether each survived all of them."""
    nodes, records, survived = list(by_node), list(by_node.values()), dict[int, bool]()
    for pair, verdict in decided_pairs(records, verdicts, anywhere=False).items():
        if (survivor := confirmed_survivor(records, pair, verdict)) is not None:
            survived |= {
                nodes[place]: survived.get(nodes[place], True) and place == survivor for place in pair
            }
    return survived
