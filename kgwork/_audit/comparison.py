"""What is new and what is fixed, from one audit's findings to the next."""

from collections import Counter
from collections.abc import Collection, Sequence

from kgwork._audit.findings import CHECKS, Finding


def unmatched(findings: Sequence[Finding], others: Sequence[Finding], checks: Collection[str]) -> list[int]:
    """The places of those findings of these checks that the others lack."""
    left = Counter(map(_identity, others))
    places = []
    for place, finding in enumerate(findings):
        if finding.check in checks:
            if left[identity := _identity(finding)]:
                left[identity] -= 1
            else:
                places.append(place)
    return places


def _identity(finding: Finding) -> tuple[str, ...]:
    """A hub with one more neighbour is the same hub, but another dead reference is another fault."""
    check = CHECKS.get(finding.check)
    return finding.check, finding.subject, finding.detail if check and check.fails else ""
