"""The guard against mass deletion."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from kgwork._plan.kinds import FORGET
from kgwork._plan.repair import Plan, Repair, Totals


def excesses_with_forget(plan: Plan, numbers: Iterable[int]) -> list[str]:
    """Where these include a forget, the suggested command lifts the guard: the user asked for the removal."""
    wanted = set(numbers)
    repairs = [repair for repair in plan.repairs if repair.id in wanted]
    return excesses(repairs, plan.totals) if any(repair.kind == FORGET for repair in repairs) else []


def excesses(repairs: Iterable[Repair], totals: Mapping[str, Totals]) -> list[str]:
    """In words, each thing of which these repairs remove more than a fifth, in any tenant."""
    removed: dict[str, Totals] = defaultdict(Totals)
    counted_facts: set[int] = set()  # a fact is listed by both its ends
    for repair in repairs:
        tally = removed[repair.tenant]
        tally.entities += repair.entities
        tally.references += repair.references
        for fact in repair.facts.keys() - counted_facts:
            tally.facts += 1
            tally.references += repair.facts[fact]
        counted_facts.update(repair.facts)
    return [
        f"{getattr(tally, what):,} of {getattr(totals[tenant], what):,} {what}"
        + (f" in {tenant}" if tenant and len(totals) > 1 else "")
        for tenant, tally in removed.items()
        for what in Totals.__struct_fields__
        if getattr(tally, what) * 5 > getattr(totals[tenant], what)
    ]
