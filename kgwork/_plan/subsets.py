"""Which parts of a plan can be approved without the rest."""

from collections.abc import Collection, Iterable

from kgwork._base.errors import KgworkError
from kgwork._plan.kinds import CUT, is_whole
from kgwork._plan.repair import Plan, Repair, needs_a_person


def in_bulk(plan: Plan, repairs: Iterable[Repair], rejected: Collection[int]) -> list[int]:
    """What approving many at once takes: no rejected repair, and no merge that is not confident."""
    wanted = with_needs_of_forget(plan, repairs)
    return without(plan, {repair.id for repair in wanted if not needs_a_person(repair)}, rejected)


def with_needs_of_forget(plan: Plan, repairs: Iterable[Repair]) -> list[Repair]:
    """These, and the other repairs without which a forget among them cannot be made."""
    chosen = {repair.id for repair in repairs}
    needed: set[int] = set()
    for repair in reversed(plan.repairs):  # each comes after those that it needs
        if repair.id in needed or (repair.id in chosen and is_whole(repair.kind)):
            needed.update(repair.needs)
    return [repair for repair in plan.repairs if repair.id in chosen or repair.id in needed]


def forget_alone(plan: Plan) -> list[int]:
    """What `approve --kind forget` takes."""
    return in_bulk(plan, (repair for repair in plan.repairs if is_whole(repair.kind)), ())


def offered_sentences(plan: Plan) -> set[int]:
    """A cut that needs other cuts has no sentence of its own, and removes what theirs state."""
    cuts = {repair.id: repair for repair in plan.repairs if repair.kind == CUT}
    return {number for number, cut in cuts.items() if cuts.keys().isdisjoint(cut.needs)}


def without(plan: Plan, chosen: set[int], unwanted: Collection[int]) -> list[int]:
    """And without those that need them."""
    unwanted = set(unwanted)
    if chosen.isdisjoint(unwanted) and not any(
        unwanted.intersection(repair.needs) for repair in plan.repairs
    ):
        return sorted(chosen)
    others = {repair.id for repair in plan.repairs} - chosen - unwanted
    return sorted(self_contained(plan, chosen - unwanted, given=others))


def begun_with(plan: Plan, approved: Collection[int], applied: Collection[int]) -> set[int]:
    """If these approve the rest of a forget, what of it and of its needs is applied already."""
    steps = [repair for repair in plan.repairs if is_whole(repair.kind)]
    if not any(step.id in approved for step in steps):
        return set()
    return {number for step in steps for number in (step.id, *step.needs) if number in applied}


def require_known(numbers: set[int], plan: Plan) -> None:
    if unknown := numbers - {repair.id for repair in plan.repairs}:
        raise KgworkError(f"The plan has no repair {min(unknown)}. Use the numbers that its report shows.")


def require_valid(approved: Collection[int], plan: Plan) -> None:
    chosen = set(approved)
    require_known(chosen, plan)
    forget = {repair.id for repair in plan.repairs if is_whole(repair.kind)}
    if chosen & forget and not chosen >= forget:
        raise KgworkError(
            f"A forget is approved whole, and its step {min(forget - chosen)} is left out. "
            "Approve all of its steps, or none."
        )
    needed = {needed for repair in plan.repairs if repair.id in forget for needed in repair.needs}
    if chosen & forget and (left_out := needed - chosen):
        raise KgworkError(f"The forget needs repair {min(left_out)}, which is left out. Approve that too.")


def self_contained(plan: Plan, chosen: set[int], given: Collection[int] = ()) -> set[int]:
    """Those that need no repair but these and the `given` ones. A forget stays whole or not at all."""
    kept: set[int] = set()
    for repair in plan.repairs:  # each comes after those that it needs
        if repair.id in chosen and all(needed in kept or needed in given for needed in repair.needs):
            kept.add(repair.id)
    forget = {repair.id for repair in plan.repairs if is_whole(repair.kind)}
    return kept if forget <= kept or forget.isdisjoint(kept) else self_contained(plan, kept - forget, given)
