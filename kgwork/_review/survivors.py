"""Which entity is left of a group of duplicates. The report's script works it out in the same way.

A group's merges form a tree, in which each member but the fittest goes into one other. The merges that are
made join parts of that tree. Each part has one survivor: its top, or else the first entity of its last
swapped merge.
"""

from collections.abc import Callable, Collection

from kgwork._plan.repair import Merge, Plan


def survivors(
    plan: Plan, made: Collection[int], swapped: Collection[int], now: Callable[[int], int]
) -> dict[int, int]:
    """For each merge, the node that is left once it and the `made` ones are.

    `now` gives the node that one has become through the merges that were applied already.
    """
    merges = _merges(plan)
    top = _top_finder(merges, made)
    last_swap = {
        top(merges[number].survivor): number for number in sorted(merges.keys() & swapped & set(made))
    }
    left = {}
    for number, merge in merges.items():
        swaps = [last_swap.get(top(node), 0) for node in (merge.duplicate, merge.survivor)]
        last = max(*swaps, number if number in swapped else 0)
        left[number] = now(merges[last].duplicate if last else top(merge.survivor))
    return left


def choosing(plan: Plan, made: Collection[int], swapped: Collection[int], number: int, node: int) -> set[int]:
    """The swaps by which this node, one of the two of that merge, survives."""
    merges = _merges(plan)
    top = _top_finder(merges, {*made, number})
    elsewhere = {n for n in swapped if top(merges[n].duplicate) != top(node)}
    return elsewhere | {n for n, merge in merges.items() if merge.duplicate == node}


def _merges(plan: Plan) -> dict[int, Merge]:
    return {repair.id: repair.merge for repair in plan.repairs if repair.merge}


def _top_finder(merges: dict[int, Merge], made: Collection[int]) -> Callable[[int], int]:
    goes_into = {merges[number].duplicate: merges[number].survivor for number in merges.keys() & made}

    def top(node: int) -> int:
        while node in goes_into:
            node = goes_into[node]
        return node

    return top
