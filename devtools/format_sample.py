"""Write a sample of every stored format, which tests/test_formats.py then holds all later releases to.

Runs record their folder. So make the sample in a neutral one, move it to tests/formats/, and never edit it.
"""

import json
import os
import sys
from pathlib import Path

import kgwork
from kgwork._cli.sample import sample_graph
from kgwork._frameworks.load import load
from kgwork._graph.connect import open_store
from kgwork._graph.model import Node

GRAPH = "graph.db"
VALUES = {
    "id": "values",
    "at": {"datetime": "2020-01-02T03:04:05Z"},
    "raw": {"bytes": "AAE="},
    "list": [0.5, 1.0],
}


def result(source: str, *names: str) -> dict[str, object]:
    return {
        "source": {"id": source},
        "chunks": [{"sentences": [f"{' met '.join(names)}."]}],
        "entities": [{"name": name, "type": "Person", "sent_ref": "S1"} for name in names],
        "relationships": [{"source": 0, "target": 1, "type": "met", "sent_ref": "S1"}],
    }


def main() -> None:
    Path(sys.argv[1]).mkdir(parents=True)
    os.chdir(sys.argv[1])
    os.environ.update(KGWORK_NOTIFY_URL="", KGWORK_QUEUE_URL="")
    sample = sample_graph()
    sample.nodes.append(Node(len(sample.nodes), ("Values",), VALUES))
    with open_store(GRAPH, create=True) as store:
        load(store, sample)
    Path("letters").mkdir()
    Path("letters/a.txt").write_text("We met Grace Hopper.")
    Path("letters/empty.txt").write_text("")
    kgwork.ingest("letters", GRAPH, run="reports/ingest", report=False)
    kgwork.export_graph("before.jsonl", GRAPH)

    results = [result("one", "Ada Lovelace", "Alan Turing"), result("two", "Ada Lovelace", "Alan Turing")]
    kgwork.commit(results, GRAPH, run="reports/commit", report=False)
    run = kgwork.audit(GRAPH, run="reports/applied", duplicates=True, forget="mars.pdf", report=False)
    repairs = run.repairs()
    rejected = repairs["subject"].str.contains("Alan Turing|Charon")
    chosen = {"repairs": repairs.loc[~rejected, "repair"], "reject": repairs.loc[rejected, "repair"]}
    kgwork.approve(run, reviewer="sample", **chosen)
    kgwork.apply(run, GRAPH, allow_mass_delete=True, report=False)
    kgwork.export_graph("after.jsonl", GRAPH)
    waiting = kgwork.audit(GRAPH, run="reports/waiting", forget="uranus.pdf", report=False)
    print(json.dumps({written.path.name: written.summary["repairs"] for written in (run, waiting)}))
    for file in [*Path().rglob("*.lock"), *Path().rglob("*.html"), *Path().rglob("*.csv")]:
        file.unlink()


if __name__ == "__main__":
    main()
