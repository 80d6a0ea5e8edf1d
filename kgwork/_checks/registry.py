"""All that an audit can find. The names are the keys of `findings` in summary.json."""

from kgwork._checks import (
    companions,
    content,
    contradictions,
    coverage,
    documents,
    forgotten,
    in_source,
    junk,
    losses,
    provenance,
    repeats,
    structure,
    types,
)
from kgwork._checks.check import Check, Examined
from kgwork._checks.text.comparison import Comparison
from kgwork._checks.text.findings import not_in_source
from kgwork._checks.text.quoting import with_quotes
from kgwork._snapshot.findings import Checked

_DECLARED = {
    name: value
    for module in (
        provenance,
        in_source,
        contradictions,
        junk,
        types,
        coverage,
        losses,
        repeats,
        documents,
        content,
        companions,
        forgotten,
        structure,
    )
    for name, value in vars(module).items()
    if isinstance(value, Check)
}

# What the planners say about a plan, through `Draft.note`.
_NOTES = {
    "found_in_text": Check(
        "Found by the second look",
        "Their recorded sources are gone, but not every source is recorded and a surviving text names them.",
    ),
    "possible_duplicates": Check(
        "Further possible duplicates",
        "These match too, but the others in their groups do not. Audit again once the merges are decided.",
    ),
    "edits_not_planned": Check(
        "Edits that are not planned", "Rows of the edits file that a person must correct, or take out."
    ),
    "forget_survivors": Check("What stays", "The forget touches these, and another supports them."),
    "forget_leftovers": Check(
        "What forgetting cannot remove", "These stay, and may still hold or repeat the forgotten text."
    ),
    "needs_regeneration": Check(
        "To be generated again",
        "A model wrote these from what is gone, or from what this plan removes or edits.",
    ),
    "not_updated": Check(
        "What kgwork cannot update",
        "Stores beside the graph that this plan leaves out of step, and the keys.",
    ),
}

# Those that fail `--check` come first, and otherwise they keep the order in which they are written.
CHECKS = dict(sorted(_DECLARED.items(), key=lambda item: not item[1].fails)) | _NOTES


def run_checks(graph: Examined) -> dict[str, Checked]:
    comparison = Comparison(graph)
    comparison.run()
    graph = graph._replace(in_source=not_in_source(graph.snapshot, comparison), cited=comparison.cited)
    results = {name: check.function(graph) for name, check in CHECKS.items() if check.function}
    for name, result in results.items():
        if result.rows and CHECKS[name].besides:
            listed = {element for other in CHECKS[name].besides for _, _, element in results[other].rows}
            results[name] = result._replace(rows=[row for row in result.rows if row[2] not in listed])
    quoting = {name: result for name, result in results.items() if CHECKS[name].quotes and graph.may_quote}
    return results | with_quotes(graph, comparison, quoting)
