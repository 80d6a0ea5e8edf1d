"""Findings as lines that lead to their entities."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeAlias

from kgwork._api.exploring import Exploration
from kgwork._report.words import (
    shortened,
)
from kgwork._snapshot.findings import Finding
from kgwork._workbench.parts import (
    Widget,
    button,
    html,
    row,
    text,
)

Visit: TypeAlias = Callable[[int], object]


def finding_rows(exploration: Exploration, visit: Visit, page: Sequence[Finding]) -> Iterator[Widget]:
    for finding in page:
        if (entity := exploration.entity_in(finding)) is not None:
            subject = button(finding.subject, partial(visit, entity), "link-button")
        else:
            subject = html(text(shortened(finding.subject, 300)))
        yield row(subject, html(text(shortened(finding.detail, 500), "quiet")), style="line")
