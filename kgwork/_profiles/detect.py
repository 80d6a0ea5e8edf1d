"""Finding a profile: a built-in one by its name or by the graph's shape, or the user's own file."""

import contextlib
import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec import structs

from kgwork._base.errors import KgworkError
from kgwork._base.files import command_line, read_toml
from kgwork._graph.model import Probe
from kgwork._graph.store import Store
from kgwork._graph.words import WordIndex
from kgwork._profiles.draft import NoDraftError, draft
from kgwork._profiles.drafting.writing import quoted
from kgwork._profiles.schema import Nodes, Profile

_BUILT_IN = {path.stem: path for path in sorted(Path(__file__).with_name("builtin").glob("*.toml"))}
_LABELS_SHOWN = 20
DRAFTED = "drafted"  # a reason for a profile


def choose_profile(
    store: Store, named: str | os.PathLike[str] | None, *, or_draft: bool = False, earlier: str | None = None
) -> tuple[Profile, str]:
    """The profile, and why it was taken. `or_draft` is for a reading from which no repair can follow.

    `earlier` is the one that fitted until a forget emptied the graph.
    """
    if named:
        return load_profile(named), "as asked"
    if earlier in _BUILT_IN and not fitting_profiles(store):
        return load_profile(earlier), "as before the forget"
    if not store.info().nodes:
        return load_profile("links"), "the default for an empty graph"
    fitting = fitting_profiles(store)
    if not fitting:
        return _drafted(store, with_sources=or_draft)
    if len(fitting) > 1:
        reasons = "; ".join(f"{name}, by {sign}" for name, sign in fitting.items())
        raise KgworkError(f"Several profiles fit this graph: {reasons}. {_choices(fitting)}")
    ((name, sign),) = fitting.items()
    return load_profile(name), f"detected by {sign}"


def other_profiles(store: Store, profile: Profile) -> list[Profile]:
    """The built-in profiles that fit the graph, and read it in another way than this one."""
    return [
        other
        for other in map(load_profile, fitting_profiles(store))
        if (other.nodes, other.links, other.references) != (profile.nodes, profile.links, profile.references)
    ]


def is_in_own_schema(store: Store, named: str | os.PathLike[str] | None) -> bool:
    """Whether this profile, or else the only one that fits, is for graphs as a commit writes them."""
    if named:
        return load_profile(named).is_own_schema
    return not store.info().nodes or list(fitting_profiles(store)) == ["links"]


def require_own_schema(store: Store, otherwise: str) -> None:
    signs = {name: load_profile(name).detect.signs for name in _BUILT_IN if name != "links"}
    if frameworks := _shown(store, signs):
        raise KgworkError(f"This is a graph of {' or '.join(frameworks)}, and {otherwise}.")


def is_shared_with_a_framework(store: Store, index: WordIndex) -> bool:
    """The index tells which signs are worth looking for, without a pass over the graph."""
    signs = _signs_of_frameworks()
    labels, types = index.in_use({sign.label or "" for sign in signs}, {sign.starts or "" for sign in signs})
    with store.read() as transaction:
        return any(
            sign.label in (None, *labels) and sign.starts in (None, *types) and transaction.exists(sign)
            for sign in signs
        )


@cache
def _signs_of_frameworks() -> list[Probe]:
    return [sign for name in _BUILT_IN if name != "links" for sign in load_profile(name).detect.signs]


def load_profile(name_or_file: str | os.PathLike[str]) -> Profile:
    if os.fspath(name_or_file) in _BUILT_IN:
        return _built_in(os.fspath(name_or_file))
    if not Path(name_or_file).is_file():
        raise KgworkError(f"There is no profile {name_or_file}. {_choices(_BUILT_IN)}")
    return _read_profile(Path(name_or_file))


@cache
def _built_in(name: str) -> Profile:
    return _read_profile(_BUILT_IN[name])


def _read_profile(path: Path) -> Profile:
    data = {"name": path.stem} | read_toml(path, dict[str, Any])
    if "extends" in data:
        base = str(data.pop("extends"))
        if base not in _BUILT_IN:
            raise KgworkError(f"{path} has a mistake: `extends` must be one of {', '.join(_BUILT_IN)}.")
        data = _merged(read_toml(_BUILT_IN[base], dict[str, Any]), data)
    # One role at a time first, because an error inside a table of tables does not say which one it is.
    roles = data.get("nodes")
    for role, spec in roles.items() if isinstance(roles, dict) else ():
        _convert(spec, Nodes, f"{path} has a mistake in `nodes.{role}`")
        _convert({role: spec}, Profile.__annotations__["nodes"], f"{path} has a mistake in `nodes.{role}`")
    profile: Profile = _convert(data, Profile, f"{path} has a mistake")
    return profile


def own_parts(profile: Profile) -> set[str]:
    """The keys of those tables that it shares with no built-in profile."""
    built_in = [load_profile(name) for name in _BUILT_IN]
    own = {
        key
        for key in ("links", "references", "back_references")
        if all(getattr(profile, key) != getattr(candidate, key) for candidate in built_in)
    }
    return own | {
        f"nodes.{role}"
        for role, spec in profile.nodes.items()
        if all(spec != profile.nodes.get(role) for profile in built_in)
    }


def _convert(data: Any, shape: Any, where: str) -> Any:
    try:
        return msgspec.convert(data, shape)
    except msgspec.ValidationError as error:
        raise KgworkError(f"{where}: {error}.") from error


def _merged(base: Any, own: Any) -> Any:
    """Tables are merged key by key. Anything else is replaced."""
    if not (isinstance(base, dict) and isinstance(own, dict)):
        return own
    return base | {name: _merged(base.get(name), value) for name, value in own.items()}


def _drafted(store: Store, *, with_sources: bool) -> tuple[Profile, str]:
    """Without sources a profile allows no deletion, so nobody need read the draft first."""
    with contextlib.suppress(NoDraftError):
        _, profile, doubts = draft(store)
        if not (profile.records_sources or doubts) and store.info().relationships:
            return structs.replace(profile, name="no-sources"), "drafted, since no node looks like a source"
        if with_sources:
            return profile, DRAFTED
    labels = sorted(store.vocabulary()[0])
    more = f" and {len(labels) - _LABELS_SHOWN:,} more" if len(labels) > _LABELS_SHOWN else ""
    shown = f"Its labels are {', '.join(map(quoted, labels[:_LABELS_SHOWN]))}{more}."
    command = command_line("kgwork", "profile", "--graph", store.info(counting=False).location)
    raise KgworkError(
        f"Nothing to examine: no profile fits this graph. {shown if labels else 'It has no labels.'} "
        f"Draft one with `{command} > profile.toml`. {_choices(_BUILT_IN)}"
    )


def fitting_profiles(store: Store) -> dict[str, str]:
    """The built-in ones, each with its sign."""
    profiles = [load_profile(name) for name in _BUILT_IN]
    by_signs = _shown(store, {profile.name: profile.detect.signs for profile in profiles})
    return by_signs or _shown(store, {profile.name: profile.detect.hints for profile in profiles})


def _shown(store: Store, probes: dict[str, tuple[Probe, ...]]) -> dict[str, str]:
    """The profiles of which the graph shows a probe, each with that probe in words."""
    labels, types = store.vocabulary()
    shown = {}
    with store.read() as transaction:
        for name, alternatives in probes.items():
            for probe in alternatives:
                if (
                    probe.label in (None, *labels)
                    and probe.starts in (None, *types)
                    and transaction.exists(probe)
                ):
                    shown[name] = _in_words(probe)
                    break
    return shown


def _in_words(probe: Probe) -> str:
    traits = [*probe.has, *([f"{probe.starts} relationships"] if probe.starts else [])]
    return f"{probe.label or ''} nodes{' with ' if traits else ''}{' and '.join(traits)}".lstrip()


def _choices(names: Iterable[str]) -> str:
    return f"Give --profile one of {', '.join(names)}, or a TOML file."
