"""kgwork demo: the whole way through, on a sample, with the commands that a user would type."""

import os
from pathlib import Path

import click

from kgwork._base.errors import KgworkError
from kgwork._base.files import command_line
from kgwork._cli.options import Command
from kgwork._cli.sample import SAMPLE_DOCUMENTS, WITHDRAWN, sample_graph
from kgwork._frameworks.load import load
from kgwork._graph.connect import open_store
from kgwork._graph.values import digest
from kgwork._ingest.job import QUEUE_VARIABLE
from kgwork._runs import folder


@click.command(cls=Command)
def demo() -> int:
    """Take a damaged sample graph through every step."""
    os.environ["KGWORK_NOTIFY_URL"] = ""  # a sample is no news for anybody
    os.environ[QUEUE_VARIABLE] = ""  # nor work for their workers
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

    merges = _from_documents(path)
    print("\nBack to the damaged sample.")  # `kgwork lab` opens the graph of the newest run
    second = folder.new_folder(None, "-demo-forget")
    _kgwork("audit", "--graph", graph, "--run", str(second), "--forget", "mars.pdf")
    print(f"\nOpen {path / folder.REPORT} to see each repair, before and after.")
    print(f"The plan in {second / folder.REPORT} also forgets a document, and waits for your review.")
    print(f"The merges in {merges / folder.REPORT} are those of the ingested documents.")
    print("To explore the sample in JupyterLab: kgwork lab")
    return 0


def _from_documents(path: Path) -> Path:
    """Returns the run that proposes merges. It is not approved, since decisions are kept for every graph."""
    corpus, graph = path / "letters", str(path / "letters.db")
    corpus.mkdir()
    for name, text in SAMPLE_DOCUMENTS.items():
        (corpus / name).write_text(text, encoding="utf-8")
    print(f"\nNow from documents to a graph. There are {len(SAMPLE_DOCUMENTS)} in {corpus}.")
    _kgwork("ingest", str(corpus), "--graph", graph)

    (corpus / WITHDRAWN).unlink()
    print(f"\n{WITHDRAWN} is deleted from the folder.")
    ingested, forget = (
        str(folder.new_folder(None, suffix)) for suffix in ("-ingest", "-demo-letters-forget")
    )
    _kgwork("ingest", str(corpus), "--graph", graph, "--run", ingested)
    gone = str(Path(ingested, folder.GONE))
    _kgwork("audit", "--graph", graph, "--run", forget, "--forget-from", gone, "--no-report")
    _kgwork("approve", forget, "--all", "--reviewer", "demo")
    _kgwork("apply", forget, "--graph", graph, "--no-report")
    _kgwork("ingest", str(corpus), "--graph", graph)

    merges = folder.new_folder(None, "-demo-duplicates")
    _kgwork("audit", "--graph", graph, "--run", str(merges), "--duplicates")
    return merges


def _kgwork(*words: str) -> None:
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
