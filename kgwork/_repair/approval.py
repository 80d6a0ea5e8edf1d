"""Which repairs of which plan a reviewer approved. Undecided means not approved."""

from collections.abc import Collection

from msgspec import Struct

from kgwork._errors import KgworkError
from kgwork._repair.plan import Plan

APPROVAL_VERSION = 1


class Approval(Struct, forbid_unknown_fields=True, kw_only=True):
    version: int
    plan: str  # the plan's digest
    reviewer: str = ""
    at: str = ""
    approved: list[int]


def require_valid(approved: Collection[int], plan: Plan) -> None:
    chosen = set(approved)
    if unknown := chosen - {repair.id for repair in plan.repairs}:
        raise KgworkError(f"The plan has no repair {min(unknown)}. Use the numbers that its report shows.")
    forget = {repair.id for repair in plan.repairs if repair.kind == "forget"}
    if chosen & forget and not chosen >= forget:
        raise KgworkError(
            f"A forget is approved whole, and its step {min(forget - chosen)} is left out. "
            "Approve all of its steps, or none."
        )
    needed = {each for repair in plan.repairs if repair.id in forget for each in repair.needs}
    if chosen & forget and (left_out := needed - chosen):
        raise KgworkError(f"The forget needs repair {min(left_out)}, which is left out. Approve that too.")
