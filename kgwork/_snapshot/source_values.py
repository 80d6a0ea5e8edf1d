"""The text and the date of given sources, which a snapshot leaves in the store or beside it."""

import contextlib
from collections.abc import Callable, Collection, Sequence
from datetime import UTC, datetime

from kgwork._graph.model import Projection, Subgraph
from kgwork._graph.values import Value, plain
from kgwork._profiles.schema import Nodes
from kgwork._snapshot.requests import Asking, ReadElements
from kgwork._snapshot.snapshot import GraphSnapshot, is_outside

_MILLISECONDS_FROM = 1e11  # as seconds, that would be the year 5138


def read_texts(snapshot: GraphSnapshot, sources: Collection[int]) -> Asking[dict[int, Value]]:
    """Of those that have one."""
    return _read(snapshot, sources, lambda spec: [spec.text] if spec.text else [])


def read_dates(snapshot: GraphSnapshot, sources: Collection[int]) -> Asking[dict[int, str]]:
    """Of those that have one, for a message."""
    stored = yield from _read(snapshot, sources, lambda spec: spec.date)
    return {source: shown_date(value) for source, value in stored.items()}


def shown_date(value: Value) -> str:
    """Frameworks store a time as such, as ISO text or as a Unix time. Any other text stays as it is."""
    value = plain(value)
    with contextlib.suppress(ValueError, OverflowError, OSError):
        if type(value) in (int, float):
            moment = datetime.fromtimestamp(value / 1000 if value > _MILLISECONDS_FROM else value, UTC)
        else:
            moment = datetime.fromisoformat(str(value).partition("[")[0].replace(" +", "+"))
        moment = moment.astimezone(UTC) if moment.tzinfo else moment
        return f"{moment:%Y-%m-%d %H:%M:%S %Z}".strip()
    return str(value)


def _read(
    snapshot: GraphSnapshot, sources: Collection[int], names_in: Callable[[Nodes], Sequence[str]]
) -> Asking[dict[int, Value]]:
    """The first of these properties that each has."""
    specs = {str(role): spec for role, spec in snapshot.profile.nodes.items() if names_in(spec)}
    spec_of = {source: specs[role] for source in sources if (role := snapshot.roles[source]) in specs}
    wanted = Projection(frozenset(name for spec in specs.values() for name in names_in(spec)))
    inside = [source for source in spec_of if not is_outside(source)]
    read: Subgraph = (yield ReadElements(inside, wanted)) if inside else Subgraph([], [])
    found = [(node.id, node.properties) for node in read.nodes]
    if outside := snapshot.outside:
        for source in filter(is_outside, spec_of):
            key = str(snapshot.keys[source])
            found += [(source, outside.rows(file).get(key, {})) for file in spec_of[source].files]
    return {
        source: value
        for source, values in found
        if (value := next(filter(None, map(values.get, names_in(spec_of[source]))), None))
    }
