"""The time of verify on a folder of 20,000 entities, and what earlier forgets add to an audit."""

import contextlib
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import kgwork
from benchmarks.folder_audit import CHUNKS_PER_DOCUMENT, hashed, write_graphrag, write_lightrag

SIZE, FORGETS = 20_000, 5


def seconds(work: Callable[[], object]) -> str:
    """Of the processor, so that other work on the machine does not count."""
    began = time.process_time()
    work()
    return f"{time.process_time() - began:.1f} s"


def measured(write: Callable[[Path, int], None], documents: list[str]) -> list[str]:
    (graph := Path("graph")).mkdir()
    write(graph, SIZE)
    cells = [seconds(lambda: kgwork.audit(graph, report=False))]
    for number, document in enumerate(documents, 1):
        run = kgwork.audit(graph, forget=document, report=False)
        kgwork.approve(run, kinds=["forget"], reviewer="benchmark")
        kgwork.apply(run, report=False)
        if number == 1:
            cells.append(seconds(lambda run=run: kgwork.verify(run)))  # type: ignore[misc]
        if number in (1, len(documents)):
            cells.append(seconds(lambda: kgwork.audit(graph, report=False)))
    return cells


if __name__ == "__main__":
    print(f"| Folder | Audit | Verify | Audit after 1 forget | After {FORGETS} |\n|---|---|---|---|---|")
    for title, write, documents in (
        ("GraphRAG", write_graphrag, [f"{n * CHUNKS_PER_DOCUMENT}.txt" for n in range(FORGETS)]),
        ("LightRAG", write_lightrag, [f"doc-{hashed(n)}" for n in range(FORGETS)]),
    ):
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            print(f"| {title} | {' | '.join(measured(write, documents))} |", flush=True)
