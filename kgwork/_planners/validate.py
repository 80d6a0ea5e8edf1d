"""The parts of a user's own profile that match nothing. A misspelt link would make every entity an orphan."""

from collections.abc import Iterator

from kgwork._base.errors import KgworkError
from kgwork._base.text import as_json
from kgwork._profiles.detect import own_parts
from kgwork._profiles.schema import Citation, Link
from kgwork._snapshot.snapshot import GraphSnapshot


def validate_profile(snapshot: GraphSnapshot) -> Iterator[str]:
    """A built-in profile lists alternatives, so its parts need not all be in use."""
    profile = snapshot.profile
    yield from (f"The profile has a doubt to settle: {doubt}" for doubt in profile.doubts)
    own = own_parts(profile)
    for place, link in enumerate(profile.links if "links" in own else ()):
        if _is_used(snapshot, link, from_source=link.from_source):
            continue
        if _is_used(snapshot, link, from_source=not link.from_source):
            raise KgworkError(
                f"The profile {profile.name} has a mistake in `links[{place}]`: every {link.type} runs the "
                f"other way. Set `from_source = {str(not link.from_source).lower()}`."
            )
        yield f"The profile's `links[{place}]` matches nothing: no {link.type} joins {link.on} and {link.to}."
    for table, rules in ("references", profile.references), ("back_references", profile.back_references):
        for place, rule in enumerate(rules if table in own else ()):
            nothing = f"The profile's `{table}[{place}]` matches nothing"
            if table == "references" and _none_has(snapshot, rule.on, rule.property):
                yield f"{nothing}: no {rule.on} has {rule.property}."
            if _none_has(snapshot, rule.to, rule.by):
                yield f"{nothing}: no {rule.to} has {rule.by}. {_better_key(snapshot, rule)}"
    for role, spec in profile.nodes.items():
        keys = snapshot.in_any_tenant(role)["key"]
        if f"nodes.{role}" in own and spec.key and len(keys) and keys.isna().all():
            yield f"The profile's `nodes.{role}.key` matches nothing: no {role} has {' or '.join(spec.key)}."


def _none_has(snapshot: GraphSnapshot, role: str, name: str) -> bool:
    every = snapshot.in_any_tenant(role)["properties"]
    return len(every) > 0 and not any(name in properties for properties in every)


def _better_key(snapshot: GraphSnapshot, rule: Citation) -> str:
    """`by` is "id" unless it is given, whatever the targets' key is."""
    profile = snapshot.profile
    keys = [profile.facts.key] if rule.to == "fact" else profile.nodes[rule.to].key
    if key := next((key for key in keys if key and not _none_has(snapshot, rule.to, key)), None):
        return f"Their key is {key}, so try `by = {as_json(key)}`."
    return "Set `by` to the property of theirs that it holds."


def _is_used(snapshot: GraphSnapshot, link: Link, *, from_source: bool) -> bool:
    frame = snapshot.relationships[snapshot.relationships["type"] == link.type]
    holder, source = ("end", "start") if from_source else ("start", "end")
    holders, sources = snapshot.in_any_tenant(link.on).index, snapshot.in_any_tenant(link.to).index
    return bool((frame[holder].isin(holders) & frame[source].isin(sources)).any())
