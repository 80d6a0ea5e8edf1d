"""Rebuild what a model wrote of a surviving entity or fact, from the surviving sources alone.

To cut the forgotten sentences out of the old text would not do, since a model rewords them.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from kgwork._base.errors import counted
from kgwork._base.mentions import Mentions
from kgwork._frameworks.companions.forgotten import Extracted, Forgotten
from kgwork._graph.values import Properties
from kgwork._models.chat import Question
from kgwork._planners.forget.entity.sentences import Signs, parts_of_names, sentences_about
from kgwork._planners.forget.rebuilding.surviving import Surviving
from kgwork._planners.forget.rebuilding.wording import (
    MODEL_READS,
    Description,
    Rebuilt,
    chosen,
    describing,
    one_line,
)
from kgwork._planners.forget.spellings import Spellings, fold_unquoted
from kgwork._snapshot.snapshot import Element, GraphSnapshot

NAME_ALONE = "its name alone"
# Characters, unless the old text was longer. A framework leaves out of its answers what does not fit there.
_ROOM = {"entity": 2_000, "fact": 600}


class Cited(NamedTuple):
    kept: list[int]  # the sources that stay
    lost: list[int]  # those that go


def rebuild_description(
    snapshot: GraphSnapshot, surviving: Surviving, element: Element, stored: Properties, cited: Cited
) -> Rebuilt:
    profile, role = snapshot.profile, element[0]
    keywords = profile.facts.keywords if role == "fact" else None
    fields = [
        name for name in snapshot.profile.prose_of(role) if name != keywords and _has_text(stored.get(name))
    ]
    old = " ".join(_as_text(stored[name]) for name in fields)
    fields = [name for name in fields if not surviving.has(_as_text(stored[name]), cited.kept)]

    by_source = {source: surviving.extracted(element, source) for source in cited.kept}
    lines = [line for own in by_source.values() for line in own]
    uncached = [source for source, own in by_source.items() if not own]
    parts = [line.description for line in lines]
    basis = (
        [f"what the model had extracted from {counted(len(cited.kept) - len(uncached), 'source')}"]
        if lines
        else []
    )
    if (own := _parts_of_others(snapshot, surviving, element, old, cited)) is not None:
        parts, basis, uncached = own, ["those of its parts that the forgotten text did not give"], []
    if sentences := surviving.sentences(element, uncached):
        basis.append(f"the sentences that name it in {counted(len(uncached), 'source')}")
    # Between two entities there may be several facts, and a sentence for each.
    room = 0 if role == "fact" and profile.facts.parallel else max(len(old), _ROOM[role])
    known = chosen([*parts, *sentences], room, like=old)
    names = _names(surviving.spellings, element)
    separator = profile.merge.separator if profile.merge.joined_lists else " "
    text = separator.join(known) or _from_names(names)

    after = {name: _like(stored[name], text) for name in fields}
    if has_keywords := bool(keywords) and _has_text(stored.get(str(keywords))):
        old_keywords = _as_text(stored[str(keywords)]).replace(profile.merge.separator, ",")
        after[str(keywords)] = _like(
            stored[str(keywords)], _keywords(old_keywords, lines, partial(surviving.has, sources=uncached))
        )
    if role == "fact":
        after |= _weight(profile.facts.weight, stored, cited, list(by_source.values()))
    else:
        after |= _type(
            profile.nodes["entity"].type, stored, lines, partial(surviving.has, sources=cited.kept)
        )

    def from_answer(answer: Description) -> Properties | None:
        if not (written := one_line(answer.description)):
            return None
        said = {str(keywords): one_line(",".join(answer.keywords))} if has_keywords else {}
        return after | {
            name: _like(stored[name], new) for name, new in (dict.fromkeys(fields, written) | said).items()
        }

    def question() -> Question | None:
        everything = chosen([*parts, *sentences], MODEL_READS)
        is_wanted = fields and (sentences or len(everything) > len(known))
        return describing(" - ".join(names), everything) if is_wanted else None

    return Rebuilt(element, stored, after, " and ".join(basis) or NAME_ALONE, question, from_answer)


def without_mentions(
    snapshot: GraphSnapshot, element: Element, stored: Properties, forgotten: Forgotten
) -> Rebuilt:
    """For a text that no source gave, and that therefore cannot be made again."""
    parts = parts_of_names(forgotten.names)
    signs = Signs(forgotten.mentions(), Mentions(parts, parts, forgotten.longer_names))
    after: Properties = {}
    for name in snapshot.profile.prose_of(element[0]):
        if _has_text(stored.get(name)) and (own := sentences_about(_as_text(stored[name]), signs)).named:
            after[name] = _like(
                stored[name], own.undoubted or _from_names(_names(Spellings(snapshot), element))
            )
    basis = "its sentences that are not about the forgotten entity"
    return Rebuilt(element, stored, after, basis, lambda: None, lambda _: None)


def _names(spellings: Spellings, element: Element) -> list[str]:
    return [spellings.name(end).strip('"') for end in spellings.ends(element)]


def _from_names(names: Sequence[str]) -> str:
    return f"{names[0]} is related to {names[1]}." if names[1:] else names[0]


def _parts_of_others(
    snapshot: GraphSnapshot, surviving: Surviving, element: Element, old: str, cited: Cited
) -> list[str] | None:
    """If all that the forgotten chunks gave still stands as parts, no summary has mixed it into the others.

    That keeps what a person wrote, which no source has.
    """
    if not (snapshot.profile.merge.joined_lists and cited.lost) or surviving.forgotten.names:
        return None
    parts = list(map(one_line, old.split(snapshot.profile.merge.separator)))
    given = [
        {one_line(line.description) for line in surviving.extracted(element, source)} for source in cited.lost
    ]
    if not all(own and own.issubset(parts) for own in given):
        return None
    theirs = {
        one_line(line.description) for source in cited.kept for line in surviving.extracted(element, source)
    }
    return [part for part in parts if part in theirs or not any(part in own for own in given)] or None


def _keywords(old: str, lines: Sequence[Extracted], is_stated: Callable[[str], bool]) -> str:
    """The cached ones, and those that the other sources have in their text."""
    cached = [keyword for line in lines for keyword in line.keywords.split(",")]
    stated = filter(is_stated, old.split(","))
    return ",".join(sorted(set(filter(None, map(one_line, [*cached, *stated])))))


def _weight(
    name: str | None, stored: Properties, cited: Cited, by_source: list[list[Extracted]]
) -> Properties:
    """Each source adds to it. Where their shares are not cached, they are taken as equal."""
    old = stored.get(name or "")
    if not (name and cited.lost and cited.kept and isinstance(old, int | float)):
        return {}
    weights = [line.weight for own in by_source for line in own if line.weight is not None]
    is_known = all(by_source) and len(weights) == sum(map(len, by_source))
    new = min(sum(weights), old) if is_known else old * len(cited.kept) / (len(cited.kept) + len(cited.lost))
    return {name: max(round(new), 1) if type(old) is int else round(float(new), 4)}


def _type(
    name: str | None, stored: Properties, lines: Sequence[Extracted], is_stated: Callable[[str], bool]
) -> Properties:
    """Only the forgotten text may have called someone a patient."""
    old, types = stored.get(name or ""), Counter(line.type for line in lines if line.type)
    if not (name and isinstance(old, str) and types) or fold_unquoted(old) in map(fold_unquoted, types):
        return {}
    return {} if is_stated(old) else {name: types.most_common(1)[0][0]}


def _has_text(value: object) -> bool:
    return isinstance(value, str | list) and bool(_as_text(value).strip())


def _as_text(value: str | list[object]) -> str:
    return value if isinstance(value, str) else " ".join(item for item in value if isinstance(item, str))


def _like(old: object, text: str) -> str | list[str]:
    return [text] if isinstance(old, list) else text
