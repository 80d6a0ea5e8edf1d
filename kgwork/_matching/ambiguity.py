"""A record that fits several others which are not one thing: a bare surname, or a name with no type."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from kgwork._base.deferred import nx
from kgwork._base.errors import listing
from kgwork._matching.names.abbreviations import are_short_and_full, is_short_for
from kgwork._matching.names.parsing import ParsedName, parse_name
from kgwork._matching.names.spelling import load_rules
from kgwork._matching.record_set import folded_type
from kgwork._matching.records import Match, Matching, Record
from kgwork._matching.scoring import below_confident, lowered_for_type

_NAMED = 3  # of the other names that a short one fits


def doubt_the_ambiguous(
    matches: Sequence[Match], records: Sequence[Record], settings: Matching
) -> list[Match]:
    """Such a record's matches go to review, so that nothing joins two others through it unseen."""
    rules, places = load_rules(settings.rules), {place for match in matches for place in match[:2]}
    names = {place: parse_name(records[place].name, rules) for place in places}
    doubted = list(matches)
    for number, doubt in _of_several_types(matches, records, names):
        left, right, score, _, reasons = doubted[number]
        doubted[number] = Match(left, right, lowered_for_type(score, settings), False, [*reasons, doubt])
    for number, doubt in _of_several_names(matches, names):
        left, right, score, confident, reasons = doubted[number]
        if not (confident and records[left].external_id and records[right].external_id):
            doubted[number] = Match(
                left, right, min(score, below_confident(settings)), False, [*reasons, doubt]
            )
    return doubted


def _of_several_types(
    matches: Sequence[Match], records: Sequence[Record], names: Mapping[int, ParsedName]
) -> Iterator[tuple[int, str]]:
    joined: Any = nx.utils.UnionFind()
    types: dict[int, set[str]] = defaultdict(set)
    close = {n: m for n, m in enumerate(matches) if m.confident or names[m.left].key == names[m.right].key}
    for match in close.values():
        joined.union(*match[:2])
    for place in list(joined):
        types[joined[place]] |= {folded_type(records[place])} - {""}
    for number, match in close.items():
        one, other = (folded_type(records[place]) for place in match[:2])
        if bool(one) != bool(other) and len(found := types[joined[match.left]]) > 1:
            yield number, f"One has no type, and fits entities of several: {listing(sorted(found))}."


def _of_several_names(matches: Sequence[Match], names: Mapping[int, ParsedName]) -> Iterator[tuple[int, str]]:
    full_forms: dict[int, dict[int, ParsedName]] = defaultdict(dict)  # by the short one, and by the match
    for number, match in enumerate(matches):
        for short, full in ((match.left, match.right), (match.right, match.left)):
            if is_short_for(names[short], names[full]) and not is_short_for(names[full], names[short]):
                full_forms[short][number] = names[full]
    for short, forms in full_forms.items():
        distinct = {form.stems: form for form in forms.values()}.values()
        for number, form in forms.items():
            rivals = (other for other in distinct if not are_short_and_full(other, form))
            if named := listing(f"“{rival.text}”" for rival in islice(rivals, _NAMED)):
                doubt = f"“{names[short].text}” also fits {named}."
                yield (
                    number,
                    f"{doubt} This merge does not join that with “{form.text}”, but approving both would.",
                )
