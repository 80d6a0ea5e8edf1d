"""kgwork demo: the whole way through, on a sample, with the commands that a user would type."""

import os
import shlex

from kgwork._api import folder
from kgwork._cli import commands
from kgwork._cli.sample import sample_graph
from kgwork._errors import KgworkError
from kgwork._formats.load import load
from kgwork._graph.connect import open_store
from kgwork._graph.values import digest


def demo() -> int:
    os.environ["KGWORK_NOTIFY_URL"] = ""  # a sample is no news for anybody
    path = folder.new_folder(None, "-demo")
    run, graph = str(path), str(path / "sample.db")
    with open_store(graph, create=True) as store:
        load(store, sample_graph())
    original = _content(graph)
    print(f"A damaged sample graph is in {graph}.")

    _announce("audit", "--graph", graph, "--run", run)
    commands.audit(graph, profile="links", run=run)
    _announce("approve", run, "--all", "--reviewer", "demo")
    commands.approve(run, everything=True, kinds=None, file=None, reviewer="demo")
    _announce("apply", run, "--graph", graph)
    commands.apply(run, graph, allow_mass_delete=False, report=True)
    _announce("undo", run, "--graph", graph)
    commands.undo(run, graph, report=True)
    if _content(graph) != original:
        raise KgworkError(f"Undo did not restore the sample. Please report this, with the folder {run}.")
    print("Compared with the start: every node and relationship is as it was.")

    second = folder.new_folder(None, "-demo-forget")
    _announce("audit", "--graph", graph, "--run", str(second), "--forget", "mars.pdf")
    commands.audit(graph, profile="links", run=str(second), forget=["mars.pdf"])
    print(f"\nOpen {path / folder.REPORT} to see each repair, before and after.")
    print(f"The plan in {second / folder.REPORT} also forgets a document, and waits for your review.")
    print("To explore the sample in JupyterLab: kgwork lab")
    return 0


def _announce(*words: str) -> None:
    print(f"\n$ kgwork {shlex.join(words)}", flush=True)


def _content(graph: str) -> list[str]:
    """The graph without its element ids."""
    with open_store(graph) as store, store.read() as transaction:
        pages = list(transaction.scan(None, None))
    nodes = {node.id: digest([node.labels, node.properties]) for page in pages for node in page.nodes}
    relationships = [each for page in pages for each in page.relationships]
    return sorted(
        [
            *nodes.values(),
            *(digest([nodes[r.start], r.type, nodes[r.end], r.properties]) for r in relationships),
        ]
    )
