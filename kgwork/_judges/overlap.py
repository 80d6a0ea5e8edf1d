"""How much of a claim a passage has: its words, its two ends and its numbers."""

from typing import NamedTuple

from kgwork._judges.claims import Claim, claim_text
from kgwork._judges.terms import Terms, among, forms_of, numbers_in, share, terms_of


class Sought(NamedTuple):
    ends: list[tuple[Terms, ...]]  # the forms of each end, of which its name is the first
    names: list[Terms]  # the terms of all of each end's forms
    rest: Terms  # what is said of them
    numbers: Terms


def sought_in(claim: Claim) -> Sought:
    text = claim_text(claim)
    ends = [forms_of(claim.start, claim.start_aliases), forms_of(claim.end, claim.end_aliases)]
    rest = terms_of(text) - terms_of(f"{claim.start} {claim.end}")
    return Sought(ends, [frozenset().union(*forms) for forms in ends], rest, frozenset(numbers_in(text)))


def overlap(sought: Sought, terms: Terms) -> float:
    """The share of the claim's terms that are among these. An absent end halves it, and so does a number."""
    found = among(sought.rest.union(*sought.names), terms)
    count, total, factor = float(len(sought.rest & found)), len(sought.rest), 1.0
    for forms in filter(any, sought.ends):  # a name such as "I" has no terms
        presence, size = max(share(form, found) for form in forms), len(forms[0]) or 1
        count, total = count + presence * size, total + size
        factor *= 1 if presence else 0.5
    factor *= 1 if sought.numbers <= terms else 0.5
    return factor * count / total if total else 0.0
