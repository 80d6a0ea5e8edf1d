"""The `none` rules, for a graph that records no sources: nothing is traced, and nothing is deleted."""

from collections.abc import Collection, Sequence
from functools import cached_property

from kgwork._base.arrays import numbers
from kgwork._base.errors import KgworkError
from kgwork._plan.draft import Draft
from kgwork._rules.forget_names import Forgetting
from kgwork._rules.protocol import Faults
from kgwork._rules.support.rules import SupportRules
from kgwork._rules.tracing import Tracing
from kgwork._snapshot.findings import Checked
from kgwork._snapshot.requests import Asking
from kgwork._snapshot.snapshot import Element


class NoSourceRules(SupportRules):
    """With no links and no references, the other answers of the `support` rules are empty already."""

    @cached_property
    def tracing(self) -> Tracing:
        return Tracing({}, {}, set(), 0)

    @cached_property
    def faults(self) -> Faults:
        return Faults(*(Checked() for _ in Faults._fields))

    def documents_named(self, names: Sequence[str]) -> Asking[Forgetting]:
        if names:
            raise KgworkError(
                "This graph records no sources, so it has no document to forget. "
                "If it does have them, describe them in a profile."
            )
        return super().documents_named(names)

    def plan(self, forgetting: Forgetting, edited: Collection[Element] = ()) -> Asking[Draft]:
        yield from ()
        draft = Draft(self.snapshot, numbers(()), {})
        draft.forget_elements(forgetting.elements)
        return draft
