"""Which of several duplicates is planned to survive."""

from collections.abc import Mapping

from kgwork._matching.decisions import confirmed_survivor, decided_pairs
from kgwork._matching.records import Record
from kgwork._matching.verdicts import VerdictIndex
from kgwork._snapshot.snapshot import GraphSnapshot


def fittest_first(
    snapshot: GraphSnapshot, by_node: Mapping[int, Record], verdicts: VerdictIndex
) -> list[int]:
    survived = _as_confirmed(by_node, verdicts)
    return sorted(
        by_node, key=lambda node: _survivor_order(snapshot, node, by_node[node], survived.get(node))
    )


def _as_confirmed(by_node: Mapping[int, Record], verdicts: VerdictIndex) -> dict[int, bool]:
    """For the entities of confirmed merges, whether each survived all of them."""
    nodes, records, survived = list(by_node), list(by_node.values()), dict[int, bool]()
    for pair, verdict in decided_pairs(records, verdicts, anywhere=False).items():
        if (survivor := confirmed_survivor(records, pair, verdict)) is not None:
            survived |= {
                nodes[place]: survived.get(nodes[place], True) and place == survivor for place in pair
            }
    return survived


def _survivor_order(
    snapshot: GraphSnapshot, node: int, record: Record, survived: bool | None
) -> tuple[object, ...]:
    sizes = len(snapshot.labels[node]), len(record.sources), len(record.neighbours), len(record.name)
    return (
        survived is False,
        snapshot.profile.nodes["entity"].is_stub(snapshot.properties[node]),
        not record.external_id,
        not survived,
        not record.type,
        *(-size for size in sizes),
        record.name,
        snapshot.keys[node] or "",
        node,
    )
