"""The parts of a user's own profile that match nothing. A misspelt link would make every entity an orphan."""

from collections.abc import Iterator

from kgwork._base.errors import KgworkError
from kgwork._profiles.detect import own_parts
from kgwork._profiles.schema import Link
from kgwork._snapshot.snapshot import GraphSnapshot


def validate_profile(snapshot: GraphSnapshot) -> Iterator[str]:
    """A built-in profile lists alternatives, so its parts need not all be in use."""
    profile = snapshot.profile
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
    for place, rule in enumerate(profile.references if "references" in own else ()):
        for role, name in (rule.on, rule.property), (rule.to, rule.by):
            every = snapshot.in_any_tenant(role)["properties"]
            if len(every) and not any(name in properties for properties in every):
                yield f"The profile's `references[{place}]` matches nothing: no {role} has {name}."
    for role, spec in profile.nodes.items():
        keys = snapshot.in_any_tenant(role)["key"]
        if f"nodes.{role}" in own and spec.key and len(keys) and keys.isna().all():
            yield f"The profile's `nodes.{role}.key` matches nothing: no {role} has {' or '.join(spec.key)}."


def _is_used(snapshot: GraphSnapshot, link: Link, *, from_source: bool) -> bool:
    frame = snapshot.relationships[snapshot.relationships["type"] == link.type]
    holder, source = ("end", "start") if from_source else ("start", "end")
    holders, sources = snapshot.in_any_tenant(link.on).index, snapshot.in_any_tenant(link.to).index
    return bool((frame[holder].isin(holders) & frame[source].isin(sources)).any())
