"""How a check is declared, and what it is given.

To add one, write a function with `@check` in one of the modules that `registry.py` lists:

    @check("Nameless entities", "Entities whose name is blank.", among="entities")
    def nameless_entities(graph: Examined) -> Checked:
        entities = graph.snapshot.of_role("entity")
        blank = [graph.snapshot.row(node) for node, name in rows(entities, "name") if not name.strip()]
        return Checked(len(entities), blank)
"""

from collections.abc import Callable
from typing import NamedTuple

from kgwork._rules.protocol import Rules
from kgwork._snapshot.findings import Checked
from kgwork._snapshot.reader import SourceTexts
from kgwork._snapshot.snapshot import GraphSnapshot


class Examined(NamedTuple):
    snapshot: GraphSnapshot
    rules: Rules
    source_texts: SourceTexts  # call it with any number of elements


class Check(NamedTuple):
    title: str
    looks_for: str
    among: str = ""  # what it examines; empty for a note on the plan
    fails: bool = False  # makes `--check` fail
    function: Callable[[Examined], Checked] | None = None  # a note has none, since a planner makes it


def check(
    title: str, looks_for: str, *, among: str, fails: bool = False
) -> Callable[[Callable[[Examined], Checked]], Check]:
    """The function's name is the check's, in summary.json and in `[thresholds]`."""
    return lambda function: Check(title, looks_for, among, fails, function)
