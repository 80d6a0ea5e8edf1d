"""kgwork demo: the whole way through, on a sample, with the commands that a user would type."""

import os
from pathlib import Path

import click

from kgwork._base.errors import KgworkError, counted
from kgwork._base.files import command_line
from kgwork._cli.options import Command
from kgwork._cli.sample import sample_graph
from kgwork._cli.sample_folder import ENTITY, FORGOTTEN, SECRET, write_sample_folder
from kgwork._frameworks.lightrag.transfer.importing import read_network
from kgwork._frameworks.load import load
from kgwork._graph.connect import open_store
from kgwork._runs import folder
from kgwork._runs.places import new_folder


@click.command(cls=Command)
def demo() -> int:
    """Forget a document in a sample, and bring it back.

    It makes a small LightRAG folder, and takes a forget through audit, approval, apply and undo. It also
    leaves a damaged graph for the tutorial. Everything goes into a new folder under reports.
    """
    os.environ["KGWORK_NOTIFY_URL"] = ""  # a sample is no news for anybody
    path = new_folder(None, "-demo")
    with open_store(str(path / "sample.db"), create=True) as store:
        load(store, sample_graph())
    write_sample_folder(sample := path / "rag_storage")
    run, original = str(path), _content(sample)
    print(f"A sample LightRAG folder is in {sample}. Only {FORGOTTEN} says that {ENTITY} is {SECRET}.")
    _show(sample)

    _kgwork("audit", "--graph", str(sample), "--forget", FORGOTTEN, "--run", run)
    _kgwork("approve", run, "--kind", "forget", "--reviewer", "demo")
    _kgwork("apply", run)
    print()
    _show(sample)
    _kgwork("undo", run)
    if _content(sample) != original:
        raise KgworkError(f"Undo did not restore the sample. Please report this, with the folder {run}.")
    print("Compared with the start: the graph, the vectors and the cache are as they were.")

    print("\nTo explore the sample in JupyterLab: `make lab` in a clone, or else `kgwork lab`.")
    print(f"Open {path / folder.REPORT} to see each text, before and after.")
    return 0


def _show(sample: Path) -> None:
    holders = sum(SECRET.encode() in file.read_bytes() for file in sample.rglob("*") if file.is_file())
    print(f"  The description of {ENTITY}: {read_network(sample).nodes[ENTITY]['description']}")
    print(f'  The word "{SECRET}" is in {counted(holders, "file")}.')


def _kgwork(*words: str) -> None:
    """Show a command, and run it."""
    print(f"\n$ kgwork {command_line(*words)}", flush=True)
    root = click.get_current_context().find_root()
    assert isinstance(root.command, click.Group)
    command = root.command.commands[words[0]]
    command.invoke(command.make_context(words[0], list(words[1:]), root))


def _content(sample: Path) -> list[object]:
    network = read_network(sample)
    facts = {frozenset(ends): values for *ends, values in network.edges(data=True)}
    return [
        dict(network.nodes.items()),
        facts,
        {file: file.read_bytes() for file in sample.glob("*.json")},
    ]
