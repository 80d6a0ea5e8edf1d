"""What is new and what is fixed, from one audit's findings to the next."""

from collections import Counter
from collections.abc import Collection, Sequence

from kgwork._audit.findings import CHECKS, Finding

_FAULTS = {name for name, check in CHECKS.items() if check.fails}


def differences(
    now: Sequence[Finding], before: Sequence[Finding], checks: Collection[str]
) -> tuple[list[int], list[int]]:
    """Among these checks, the places of the findings that are only in `now`, and only in `before`."""
    # A hub with one more neighbour is the same hub, but another dead reference is another fault.
    ours, theirs = (
        [(f.check, f.subject, f.detail if f.check in _FAULTS else "") for f in findings]
        for findings in (now, before)
    )
    return _unmatched(ours, theirs, checks), _unmatched(theirs, ours, checks)


def _unmatched(
    identities: list[tuple[str, str, str]], others: list[tuple[str, str, str]], checks: Collection[str]
) -> list[int]:
    left, places = dict(Counter(others)), []
    for place, identity in enumerate(identities):
        if count := left.get(identity):
            left[identity] = count - 1
        elif identity[0] in checks:
            places.append(place)
    return places
