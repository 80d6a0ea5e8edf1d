"""A property that holds one id, a list of them, or several joined in a string."""

from collections.abc import Collection, Mapping, Sequence

from kgwork._graph.values import Value, are_keys, is_key


def read_ids(value: Value, separator: str | None) -> list[Value]:
    items = [] if value is None else value if isinstance(value, list) else [value]
    if separator:
        items = [
            part for item in items for part in (item.split(separator) if isinstance(item, str) else [item])
        ]
    return [item for item in items if item != ""]


def without_ids(value: Value, unwanted: Collection[Value], separator: str | None) -> Value:
    """The value in its own form. None if it was a single id, which leaves no property."""
    if isinstance(value, list) and not separator and are_keys(value):  # a community lists thousands
        return [item for item in value if item not in unwanted]
    if isinstance(value, list):
        kept = ((item, without_ids(item, unwanted, separator)) for item in value)
        return [after for before, after in kept if after == before or after not in (None, "")]
    if separator and isinstance(value, str):
        return separator.join(part for part in value.split(separator) if part not in unwanted)
    return None if is_key(value) and value in unwanted else value


def with_ids(value: Value, added: Sequence[Value], separator: str | None) -> Value:
    present = read_ids(value, separator)
    ids = [*present, *(cited for cited in added if cited not in present)]
    return separator.join(map(str, ids)) if separator and not isinstance(value, list) else ids


def renamed_ids(value: Value, renames: Mapping[Value, Value], separator: str | None) -> Value:
    """The value in its own form, with each id once. One that holds none of these stays as it is."""
    ids = read_ids(value, separator)
    if not are_keys(ids) or renames.keys().isdisjoint(ids):
        return value
    ids = list(dict.fromkeys(map(renames.get, ids, ids)))
    return ids if isinstance(value, list) else separator.join(map(str, ids)) if separator else ids[0]
