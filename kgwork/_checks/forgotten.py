"""The check on earlier forgets. `_verify` does its reading, since that needs the graph's runs."""

from kgwork._checks.check import Examined, check
from kgwork._snapshot.findings import Checked

FORGOTTEN_TEXT = "forgotten_text"


@check(
    "Forgotten text",
    "Places that still have, or again have, what an earlier forget was to remove.",
    among="elements, rows and files",
    fails=True,
)
def forgotten_text(graph: Examined) -> Checked:
    return graph.forgotten
