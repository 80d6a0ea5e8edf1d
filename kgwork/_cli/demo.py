"""kgwork demo: the whole way through, on a sample, with the commands that a user would type."""

import os
from pathlib import Path

from kgwork._base.errors import KgworkError
from kgwork._base.files import command_line
from kgwork._cli import commands, ingesting
from kgwork._cli.sample import SAMPLE_DOCUMENTS, WITHDRAWN, sample_graph
from kgwork._frameworks.load import load
from kgwork._graph.connect import open_store
from kgwork._graph.values import digest
from kgwork._ingest.job import QUEUE_VARIABLE
from kgwork._runs import folder


def demo() -> int:
    os.environ["KGWORK_NOTIFY_URL"] = ""  # a sample is no news for anybody
    os.environ[QUEUE_VARIABLE] = ""  # nor work for their workers
    path = folder.new_folder(None, "-demo")
    run, graph = str(path), str(path / "sample.db")
    with open_store(graph, create=True) as store:
        load(store, sample_graph())
    original = _content(graph)
    print(f"A damaged sample graph is in {graph}.")

    _announce("audit", "--graph", graph, "--run", run)
    commands.audit(graph, run=run)
    _announce("approve", run, "--all", "--reviewer", "demo")
    commands.approve(run, everything=True, kinds=None, file=None, reviewer="demo")
    _announce("apply", run, "--graph", graph)
    commands.apply(run, graph, allow_mass_delete=False, report=True)
    _announce("undo", run, "--graph", graph)
    commands.undo(run, graph, report=True)
    if _content(graph) != original:
        raise KgworkError(f"Undo did not restore the sample. Please report this, with the folder {run}.")
    print("Compared with the start: every node and relationship is as it was.")

    merges = _from_documents(path)
    print("\nBack to the damaged sample.")  # `kgwork lab` opens the graph of the newest run
    second = folder.new_folder(None, "-demo-forget")
    _announce("audit", "--graph", graph, "--run", str(second), "--forget", "mars.pdf")
    commands.audit(graph, run=str(second), forget=["mars.pdf"])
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
    _announce("ingest", str(corpus), "--graph", graph)
    ingesting.ingest(str(corpus), graph, None)

    (corpus / WITHDRAWN).unlink()
    print(f"\n{WITHDRAWN} is deleted from the folder.")
    ingested, forget = (
        str(folder.new_folder(None, suffix)) for suffix in ("-ingest", "-demo-letters-forget")
    )
    _announce("ingest", str(corpus), "--graph", graph, "--run", ingested)
    ingesting.ingest(str(corpus), graph, None, run=ingested)
    gone = str(Path(ingested, folder.GONE))
    _announce("audit", "--graph", graph, "--run", forget, "--forget-from", gone, "--no-report")
    commands.audit(graph, run=forget, forget_from=gone, report=False)
    _announce("approve", forget, "--all", "--reviewer", "demo")
    commands.approve(forget, everything=True, kinds=None, file=None, reviewer="demo")
    _announce("apply", forget, "--graph", graph, "--no-report")
    commands.apply(forget, graph, allow_mass_delete=False, report=False)
    _announce("ingest", str(corpus), "--graph", graph)
    ingesting.ingest(str(corpus), graph, None)

    merges = folder.new_folder(None, "-demo-duplicates")
    _announce("audit", "--graph", graph, "--run", str(merges), "--duplicates")
    commands.audit(graph, run=str(merges), duplicates=True)
    return merges


def _announce(*words: str) -> None:
    print(f"\n$ kgwork {command_line(*words)}", flush=True)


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
