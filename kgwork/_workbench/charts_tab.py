"""The dashboard's tab of charts: types, degrees, documents, and health over time."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import TypeAlias

from kgwork._api.inventory import Inventory
from kgwork._base.errors import counted
from kgwork._report.words import when
from kgwork._runs.health import health_over_time
from kgwork._workbench.charts import Bar, bar_chart, legend, line_chart
from kgwork._workbench.clickable import Clickable, Link, Parts
from kgwork._workbench.parts import text

ShowRows: TypeAlias = Callable[[Sequence[int], str], object]  # some entities or facts, and which they are
_MOST_BARS, _MOST_POINTS = 10, 60


class ChartsTab:
    def __init__(self, inventory: Inventory, entities: ShowRows, facts: ShowRows) -> None:
        self._inventory, self._entities, self._facts = inventory, entities, facts
        self.widget = Clickable()

    def draw(self) -> None:
        """Again each time, since an audit adds to the history."""
        inventory = self._inventory
        types = {entity: inventory.network.types.get(entity, "") for entity in inventory.degrees}
        charts = {
            "Entities by type": _by_type(types, self._entities),
            "Facts by type": _by_type(inventory.fact_types, self._facts),
            "Entities by their number of facts": _by_degree(inventory.degrees, self._entities),
            "Entities by document": _by_document(inventory, self._entities),
            "Health over time": _health(inventory),
        }
        parts: list[str | Link] = []
        for title, chart in charts.items():
            if drawn := [*chart]:
                parts += ["<section>", text(title, "strong"), *drawn, "</section>"]
        hint = "Click a bar to list its rows." if types else "The graph has no entities."
        self.widget.show([text(hint, "quiet"), '<div class="charts">', *parts, "</div>"])


def _grouped(pairs: Iterable[tuple[int, str]]) -> dict[str, list[int]]:
    groups = defaultdict(list)
    for number, name in pairs:
        groups[name].append(number)
    return groups


def _by_type(types: Mapping[int, str], show: ShowRows) -> Parts:
    groups = sorted(_grouped(types.items()).items(), key=lambda group: -len(group[1]))
    usual = groups if len(groups) <= _MOST_BARS else groups[: _MOST_BARS - 1]
    bars = [
        Bar(
            name or "No type", len(own), partial(show, own, f"of the type {name}" if name else "with no type")
        )
        for name, own in usual
    ]
    if others := [number for _, own in groups[len(usual) :] for number in own]:
        label = counted(len(groups) - len(usual), "other type")
        bars.append(Bar(label, len(others), partial(show, others, f"of {label}")))
    return bar_chart(bars)


def _by_degree(degrees: Mapping[int, int], show: ShowRows) -> Parts:
    """Each range is twice as wide as the last, since a few entities have most of the facts."""
    groups = defaultdict(list)
    for entity, degree in degrees.items():
        groups[min(degree.bit_length(), _MOST_BARS - 1)].append(entity)
    bars = []
    for bits in range(max(groups, default=-1) + 1):
        low, high = 2**bits // 2, 2**bits - 1
        reach = "or more" if bits == _MOST_BARS - 1 else f"to {high}"
        label = f"{low} {reach} facts" if low < high else counted(low, "fact")
        bars.append(Bar(label, len(groups[bits]), partial(show, groups[bits], f"with {label}")))
    return bar_chart(bars)


def _by_document(inventory: Inventory, show: ShowRows) -> Parts:
    if every := inventory.contributions:
        yield legend("Only in this document", "In others too", style="parts")
        yield from bar_chart(
            [
                Bar(
                    own.name,
                    len(own.entities),
                    partial(show, own.entities, f"from {own.name}"),
                    len(own.alone),
                )
                for own in every[:_MOST_BARS]
            ]
        )
        if every[_MOST_BARS:]:
            yield text(f"The What if tab lists all {len(every):,} documents.", "quiet small")


def _health(inventory: Inventory) -> Parts:
    snapshot, now = inventory.snapshot, inventory.exploration.measured
    points = health_over_time(snapshot.graph, snapshot.profile.name, snapshot.tenant)[-_MOST_POINTS:]
    moments = [when(point.at.isoformat()) + ", after its repairs" * point.after_repairs for point in points]
    series = {
        "References intact": [*(point.references_intact for point in points), now.health.share],
        "Found in their text": [
            *(point.found_in_text for point in points),
            now.in_text.share if now.in_text else None,
        ],
    }
    if measured := {name: own for name, own in series.items() if any(share is not None for share in own)}:
        yield line_chart([*moments, "This reading"], measured)
        yield text("Each audit adds a point, and so does each apply.", "quiet small")
