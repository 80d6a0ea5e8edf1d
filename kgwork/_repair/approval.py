"""Which repairs of which plan a reviewer approved. Undecided means not approved."""

from collections.abc import Collection

from msgspec import Struct

from kgwork._errors import KgworkError
from kgwork._repair.plan import Plan

APPROVAL_VERSION = 1
MAINTAIN = "kgwork maintain"  # the reviewer of an unattended run


class Approval(Struct, forbid_unknown_fields=True, kw_only=True):
    version: int
    plan: str  # the plan's digest
    reviewer: str = ""
    at: str = ""
    recorded_by: str = ""  # who handed in the reviewer's file
    approved: list[int]
    rejected: list[int] = []
    # Approved although known to be rejected. A file that does not say means all that it approves.
    overrules: list[int] | None = None
    comments: dict[int, str] = {}
    swapped: list[int] = []  # the merges in which the entity that was found survives


def require_known(numbers: set[int], plan: Plan) -> None:
    if unknown := numbers - {repair.id for repair in plan.repairs}:
        raise KgworkError(f"The plan has no repair {min(unknown)}. Use the numbers that its report shows.")


def require_valid(approved: Collection[int], plan: Plan) -> None:
    chosen = set(approved)
    require_known(chosen, plan)
    forget = {repair.id for repair in plan.repairs if repair.kind == "forget"}
    if chosen & forget and not chosen >= forget:
        raise KgworkError(
            f"A forget is approved whole, and its step {min(forget - chosen)} is left out. "
            "Approve all of its steps, or none."
        )
    needed = {each for repair in plan.repairs if repair.id in forget for each in repair.needs}
    if chosen & forget and (left_out := needed - chosen):
        raise KgworkError(f"The forget needs repair {min(left_out)}, which is left out. Approve that too.")


def self_contained(plan: Plan, chosen: set[int], given: Collection[int] = ()) -> set[int]:
    """Those that need no repair but these and the `given` ones. A forget stays whole or not at all."""
    kept: set[int] = set()
    for repair in plan.repairs:  # each comes after those that it needs
        if repair.id in chosen and all(each in kept or each in given for each in repair.needs):
            kept.add(repair.id)
    forget = {repair.id for repair in plan.repairs if repair.kind == "forget"}
    return kept if forget <= kept or forget.isdisjoint(kept) else self_contained(plan, kept - forget, given)
