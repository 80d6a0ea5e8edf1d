"""kgwork demo: the whole way through, on a sample, with the commands that a user would type."""

import os

import click

from kgwork._base.errors import KgworkError
from kgwork._base.files import command_line
from kgwork._cli.options import Command
from kgwork._cli.sample import sample_graph
from kgwork._frameworks.load import load
from kgwork._graph.connect import open_store
from kgwork._graph.values import digest
from kgwork._runs import folder


@click.command(cls=Command)
def demo() -> int:
    """Take a damaged sample graph through every step.

    It audits the sample, approves and applies the repairs, and undoes them again. Everything goes into a new
    folder under reports.
    """
    os.environ["KGWORK_NOTIFY_URL"] = ""  # a sample is no news for anybody
    path = folder.new_folder(None, "-demo")
    run, graph = str(path), str(path / "sample.db")
    with open_store(graph, create=True) as store:
        load(store, sample_graph())
    original = _content(graph)
    print(f"A damaged sample graph is in {graph}.")

    _kgwork("audit", "--graph", graph, "--run", run)
    _kgwork("approve", run, "--all", "--reviewer", "demo")
    _kgwork("apply", run, "--graph", graph)
    _kgwork("undo", run, "--graph", graph)
    if _content(graph) != original:
        raise KgworkError(f"Undo did not restore the sample. Please report this, with the folder {run}.")
    print("Compared with the start: every node and relationship is as it was.")

    print("\nTo explore the sample in JupyterLab: `make lab` in a clone, or else `kgwork lab`.")
    print(f"Open {path / folder.REPORT} to see each repair, before and after.")
    return 0


def _kgwork(*words: str) -> None:
    """Show a command, and run it."""
    print(f"\n$ kgwork {command_line(*words)}", flush=True)
    root = click.get_current_context().find_root()
    assert isinstance(root.command, click.Group)
    command = root.command.commands[words[0]]
    command.invoke(command.make_context(words[0], list(words[1:]), root))


def _content(graph: str) -> list[str]:
    """The graph without its element ids."""
    with open_store(graph) as store, store.read() as transaction:
        pages = list(transaction.scan(None, None))
    nodes = {node.id: digest([node.labels, node.properties]) for page in pages for node in page.nodes}
    relationships = [relationship for page in pages for relationship in page.relationships]
    return sorted(
        [
            *nodes.values(),
            *(digest([nodes[r.start], r.type, nodes[r.end], r.properties]) for r in relationships),
        ]
    )
