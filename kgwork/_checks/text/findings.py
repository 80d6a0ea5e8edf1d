"""What a comparison with the text leaves in doubt, as findings."""

import numpy as np

from kgwork._base.arrays import numbers
from kgwork._base.deferred import pa
from kgwork._base.errors import counted
from kgwork._checks.check import InSource
from kgwork._checks.text.comparison import Comparison, Doubt
from kgwork._checks.text.descriptions import Description
from kgwork._checks.text.sieve import NO_SOURCE, Sieved
from kgwork._snapshot.columns import as_texts
from kgwork._snapshot.findings import Checked, Rows
from kgwork._snapshot.snapshot import GraphSnapshot

_ALL_MISSING = {"entity": "The name is not in {}.", "fact": "Neither end is in {}."}


def not_in_source(snapshot: GraphSnapshot, comparison: Comparison) -> InSource:
    if not comparison.sieve:
        return InSource()
    entities, facts = (_unnamed(snapshot, comparison, *own) for own in comparison.sieve.by_role.items())
    doubts = sorted((element, doubt) for element, doubt in comparison.doubts.items() if doubt.descriptions)
    described = [
        (
            snapshot.subject(element),
            _about_description(doubt.descriptions[0], _cited(snapshot, doubt.sources)),
            element,
        )
        for element, doubt in doubts
    ]
    return InSource(entities, facts, Checked(comparison.described, described))


def _unnamed(snapshot: GraphSnapshot, comparison: Comparison, role: str, sieved: Sieved) -> Checked:
    """Most details are alike, so each element has only the number of its own."""
    counts = np.flatnonzero(np.bincount(sieved.absent_from))
    details = [_ALL_MISSING[role].format(_cited(snapshot, count)) for count in counts.tolist()]
    chosen = np.where(sieved.absent_from > 0, counts.searchsorted(sieved.absent_from), -1).astype(np.int32)
    read = {
        number: _about_names(comparison, role, doubt, _cited(snapshot, doubt.sources))
        for (kind, number), doubt in comparison.doubts.items()
        if kind == role and _is_unnamed(doubt, comparison)
    }
    chosen[sieved.places(numbers(read))] = len(details) + np.arange(len(read))
    column = pa.DictionaryArray.from_arrays(chosen[chosen >= 0], as_texts([*details, *read.values()]))
    examined = int((sieved.is_comparable & (sieved.nearest != NO_SOURCE)).sum())
    return Checked(examined, Rows(snapshot, role, sieved.elements[chosen >= 0], (column,)))


def _cited(snapshot: GraphSnapshot, count: int) -> str:
    role = snapshot.profile.source_role
    return f"the {counted(count, role) if count > 1 else role} that it cites"


def _is_unnamed(doubt: Doubt, comparison: Comparison) -> bool:
    """A text may call one end of a fact "she". That passes if the end's own text has its name, and the
    fact's text bears its description out."""
    if len(doubt.missing) != 1 or len(doubt.named) == 1:
        return bool(doubt.missing)
    assert comparison.sieve
    entities, (place,) = comparison.sieve.by_role["entity"], doubt.missing
    end = comparison.doubts.get(("entity", entities.elements.item(place)))
    lacks_its_own = entities.absent_from[place] or (end and end.missing)
    return bool(lacks_its_own or doubt.descriptions or not doubt.is_described)


def _about_names(comparison: Comparison, role: str, doubt: Doubt, cited: str) -> str:
    names = [comparison.names[entity][0] for entity in doubt.missing]
    if role == "entity" or len(names) > 1:
        detail = _ALL_MISSING[role].format(cited)
    else:
        detail = f"{' '.join(names[0].written.split())} is not in {cited}."
    if example := next((name for name in names if name.prompt), None):
        subject = example.written if len(names) > 1 else "It"
        detail += f" {subject} is an example in {example.prompt}'s prompt."
    return detail


def _about_description(description: Description, cited: str) -> str:
    if description.has_enough_words:
        return f"It has a number that is not in {cited}."
    missing = description.size - description.found
    return f"Of the description's {description.size:,} main words, {missing:,} are not in {cited}."
