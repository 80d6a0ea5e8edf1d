"""What the names given to `--forget-entity` mean, and which other entities bear them."""

import difflib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from kgwork._base.errors import KgworkError, counted, listing
from kgwork._base.files import command_line
from kgwork._base.mentions import Mentions
from kgwork._base.sentences import words_in
from kgwork._base.text import fold_for_search
from kgwork._base.words import FUNCTION_WORDS, is_english_word
from kgwork._planners.forget.entity.sentences import NO_NAME
from kgwork._planners.forget.spellings import Spellings, fold_unquoted
from kgwork._snapshot.snapshot import GraphSnapshot

_SHORT_ALIAS = 3  # letters
_GENERATIONS = {"jr", "sr", "junior", "senior", "ii", "iii", "iv"}


class Chosen(NamedTuple):
    entities: dict[int, str]  # each with the reason why it goes
    names: list[str]  # with their aliases
    shared: list[str]  # those of the names that may also mean something else
    longer: list[int]  # the entities that stay although their names contain one
    in_text_only: list[str]  # the given names that no entity has


def choose_entities(snapshot: GraphSnapshot, spellings: Spellings, given: Sequence[str]) -> Chosen:
    entities = snapshot.of_role("entity").index.tolist()
    bearers = defaultdict(list)
    for entity in entities:
        for name in set(map(fold_unquoted, spellings.every(entity))):
            bearers[name].append(entity)
    handles = {handle: entity for entity in entities for handle in _handles(snapshot, spellings, entity)}
    exact = {handles[name] for name in given if name in handles}
    chosen, unknown = dict.fromkeys(sorted(exact), "This entity is to be forgotten."), []
    for name in (name for name in given if name not in handles):
        found = bearers.get(fold_unquoted(name), [])
        found = [
            entity for entity in found if fold_unquoted(spellings.name(entity)) == fold_unquoted(name)
        ] or found
        if len(found) > 1:
            every = (
                word for one in found for word in ("--forget-entity", _handles(snapshot, spellings, one)[0])
            )
            raise KgworkError(
                f"{name!r} names {counted(len(found), 'entity', 'entities')}, with the keys "
                f"{', '.join(_told_apart(snapshot, spellings, entity) for entity in found)}. "
                f"Give the key of each one that is meant. For all of them: {command_line(*every)}"
            )
        if not found:
            unknown.append(name)
        chosen |= dict.fromkeys(found, "This entity is to be forgotten.")

    for name in unknown:
        _require_no_part(name, spellings, [entity for entity in entities if entity not in chosen])

    names = list(dict.fromkeys([*(name for entity in chosen for name in spellings.every(entity)), *unknown]))
    namesakes = {other for name in names for other in bearers.get(fold_unquoted(name), ())} - chosen.keys()
    shared = [name for name in names if not namesakes.isdisjoint(bearers.get(fold_unquoted(name), ()))]
    contains, longer = Mentions(names), []
    others = (entity for entity in entities if entity not in chosen and entity not in namesakes)
    containing = {entity: name for entity in others if contains(name := spellings.name(entity))}
    meant = set(map(fold_unquoted, [*given, *map(spellings.name, chosen), *shared]))
    shared += [
        name for name in names if fold_unquoted(name) not in meant and _is_vague(name, containing.values())
    ]
    own = [name for name in names if name not in shared]
    types = {_type_of(snapshot, entity) for entity in chosen} - {""}
    for entity, name in containing.items():
        if _is_about(name, own, is_same_type=_type_of(snapshot, entity) in types):
            chosen[entity] = "Its name has that of the forgotten entity in it."
        else:
            longer.append(entity)
    if protected := sorted(snapshot.protected & chosen.keys()):
        raise KgworkError(
            f"{snapshot.names[protected[0]]!r} is protected. Take it out of `protect` to forget it."
        )
    return Chosen(chosen, names, shared, longer, unknown)


def unknown_entity(name: str, spellings: Spellings, entities: Sequence[int]) -> KgworkError:
    folded: Mapping[str, str] = {fold_for_search(own := spellings.name(entity)): own for entity in entities}
    near = [repr(folded[key]) for key in difflib.get_close_matches(fold_for_search(name), folded)]
    way_out = f"The nearest: {', '.join(near)}" if near else "Check its spelling"
    return KgworkError(f"No entity has the key or name {name!r}, and no text has it. {way_out}.")


def _is_vague(alias: str, other_names: Iterable[str]) -> bool:
    """One word that anybody may be called, such as "the boss" or Tom, or that another entity's name has."""
    word, *more = [word for word in words_in(alias) if word not in FUNCTION_WORDS] or [""]
    if more:
        return False
    is_short = word.isascii() and len(word) <= _SHORT_ALIAS
    return (
        is_short or any(map(Mentions([alias], longer=[f"{alias}'s"]), other_names)) or is_english_word(word)
    )


def _is_about(longer: str, names: Sequence[str], *, is_same_type: bool) -> bool:
    """Ann's diary, Dr Ann Lee and the Ann Lee Fund are about her. Ann Arbor and Mary Ann Lee are not."""
    if Mentions(f"{name}'s" for name in names)(longer):
        return True
    span = next(Mentions(name for name in names if len(words_in(name)) > 1).spans(longer), None)
    if span is None:
        return False
    before, after = (
        [word for word in words_in(side) if word not in NO_NAME]
        for side in (longer[: span[0]], longer[span[1] :])
    )
    is_a_name = (len(before) == 1 and not after) or not _GENERATIONS.isdisjoint(after)
    return not (before or after) or not (is_same_type or is_a_name)


def _type_of(snapshot: GraphSnapshot, entity: int) -> str:
    spec = snapshot.profile.nodes["entity"]
    labels = sorted(set(snapshot.labels[entity]) - {*spec.role_labels, spec.marker, snapshot.tenants[entity]})
    return fold_unquoted(str(snapshot.properties[entity].get(spec.type or "") or ":".join(labels)))


def _require_no_part(name: str, spellings: Spellings, entities: Sequence[int]) -> None:
    """A name that only the texts have can be forgotten too, unless it looks like half of an entity's."""
    if not words_in(name):
        raise KgworkError("--forget-entity needs the name or the key of an entity.")
    mentions = Mentions([name])
    if fuller := [repr(own) for own in map(spellings.name, entities) if mentions(own)]:
        raise KgworkError(
            f"No entity is called {name!r}. Give the whole name, such as {listing(fuller)}. "
            "To erase the shorter one too, give both."
        )


def _handles(snapshot: GraphSnapshot, spellings: Spellings, entity: int) -> list[str]:
    """What names it alone. A key that is only its name does not, since letter case plays no part."""
    key = snapshot.keys[entity]
    is_own = key is not None and key != spellings.name(entity) and entity not in snapshot.repeated
    return [*([str(key)] if is_own else []), f"#{entity}"]


def _told_apart(snapshot: GraphSnapshot, spellings: Spellings, entity: int) -> str:
    kind = snapshot.properties[entity].get(snapshot.profile.nodes["entity"].type or "")
    facts = snapshot.facts
    neighbours = [*facts.loc[facts["start"] == entity, "end"], *facts.loc[facts["end"] == entity, "start"]]
    beside = f"next to {listing(snapshot.names[other] for other in neighbours)}" if neighbours else None
    details = filter(None, [spellings.name(entity), kind, snapshot.tenants[entity], beside])
    return f"{_handles(snapshot, spellings, entity)[0]} ({'; '.join(map(str, details))})"
