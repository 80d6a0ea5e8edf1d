"""What a comparison with the text leaves in doubt, as findings."""

from collections import defaultdict
from collections.abc import Mapping

from kgwork._base.errors import counted
from kgwork._checks.check import InSource
from kgwork._checks.text.comparison import Comparison, Doubt
from kgwork._checks.text.descriptions import Description
from kgwork._snapshot.findings import Checked, Row
from kgwork._snapshot.snapshot import Element, GraphSnapshot


def not_in_source(snapshot: GraphSnapshot, comparison: Comparison) -> InSource:
    found: dict[str, list[Row]] = defaultdict(list)
    for element, doubt in sorted(comparison.doubts.items()):
        role, count = snapshot.profile.source_role, len(doubt.sources)
        cited = f"the {counted(count, role) if count > 1 else role} that it cites"
        if _is_unnamed(doubt, comparison.doubts):
            detail = _about_names(comparison, element, doubt, cited)
            found[element[0]].append((snapshot.name(element), detail, element))
        if doubt.descriptions:
            detail = _about_description(doubt.descriptions[0], cited)
            found["description"].append((snapshot.subject(element), detail, element))
    return InSource(*(Checked(comparison.examined[k], found[k]) for k in ("entity", "fact", "description")))


def _is_unnamed(doubt: Doubt, doubts: Mapping[Element, Doubt]) -> bool:
    """A text may call one end of a fact "she". That passes if the end's own text has its name, and the
    fact's text bears its description out."""
    if len(doubt.missing) != 1 or len(doubt.named) == 1:
        return bool(doubt.missing)
    end = doubts.get(("entity", doubt.missing[0]))
    return bool((end and end.missing) or doubt.descriptions or not doubt.is_described)


def _about_names(comparison: Comparison, element: Element, doubt: Doubt, cited: str) -> str:
    names = [comparison.names[entity][0] for entity in doubt.missing]
    if element[0] == "entity":
        detail = f"The name is not in {cited}."
    elif len(names) > 1:
        detail = f"Neither end is in {cited}."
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
