"""What the checks on text, names and types add to an audit, as CPU time within one run."""

import contextlib
import gc
import multiprocessing
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import kgwork
from benchmarks import folder_audit
from benchmarks.folder_audit import Corpus, corpus, hashed
from kgwork._checks import registry
from kgwork._checks.text.comparison import Comparison
from kgwork._frameworks.load import load
from kgwork._graph.connect import open_store
from kgwork._graph.model import Node, Relationship, Subgraph

OTHER_CHECKS = "contradicting_facts", "junk_names", "type_spellings", "rare_types", "names_with_several_types"


def grounded(size: int, invented: float) -> Corpus:
    """Each chunk names its entities, and has half of a description's words, but for the invented share."""
    rng, (chunks, entities, facts) = random.Random(0), corpus(size)
    words = [text.split() for text in chunks]
    real = {name for name, _, _ in entities if rng.random() >= invented}
    for start, end, _, chunk in facts:
        for name in real & {start, end}:
            words[chunk].insert(rng.randrange(len(words[chunk])), name)

    def described(name: str, text: str, chunk: int) -> str:
        return " ".join([*text.split()[:20], *rng.sample(words[chunk], 20)]) if name in real else text

    def prose(own: list[str]) -> str:
        return " ".join(f"The {' '.join(own[at : at + 20])}\u2019s end." for at in range(0, len(own), 20))

    return Corpus(
        list(map(prose, words)),
        [(name, described(name, text, chunk), chunk) for name, text, chunk in entities],
        [(start, end, described(start, text, chunk), chunk) for start, end, text, chunk in facts],
    )


def write_folder(write: Callable[[Path, int], None], path: Path, made: Corpus) -> None:
    path.mkdir()
    with mock.patch.object(folder_audit, "corpus", return_value=made):
        write(path, len(made.entities))


def write_file(path: Path, made: Corpus, text: str = "text") -> None:
    """As Graph Builder writes it. With no vectors to read, the rest of the audit is at its quickest."""
    nodes = [Node(n, ("Chunk",), {"id": hashed(n), text: own}) for n, own in enumerate(made.chunks)]
    number, links = {}, []
    for name, description, _ in made.entities:
        number[name] = node = len(nodes)
        labels = ("Person", "Place", "Thing")[node % 3], "__Entity__"
        nodes.append(Node(node, labels, {"id": name, "description": description}))
    for start, end, description, chunk in made.facts:
        links.append(Relationship(0, "KNOWS", number[start], number[end], {"description": description}))
        links += [Relationship(0, "HAS_ENTITY", chunk, number[name], {}) for name in (start, end)]
    with open_store(str(path), create=True) as store:
        load(store, Subgraph(nodes, links))


def audit(graph: Path) -> tuple[float, float]:
    """The seconds of the checks, and of all else that this process has done since it started."""
    spent, compare = [], Comparison.run

    def timed(function: Any, *arguments: Any) -> Any:
        began = time.process_time()
        result = function(*arguments)
        spent.append(time.process_time() - began)
        return result

    checks = {name: registry.CHECKS[name] for name in OTHER_CHECKS}
    checks = {name: own._replace(function=partial(timed, own.function)) for name, own in checks.items()}
    gc.disable()  # as the command does
    with (
        mock.patch.dict(registry.CHECKS, checks),
        mock.patch.object(Comparison, "run", lambda self: timed(compare, self)),
        mock.patch.object(registry, "not_in_source", partial(timed, registry.not_in_source)),
        mock.patch.object(registry, "with_quotes", partial(timed, registry.with_quotes)),
        tempfile.TemporaryDirectory() as scratch,
        contextlib.chdir(scratch),
    ):
        kgwork.audit(graph)
        return sum(spent), time.process_time() - sum(spent)


def in_new_process(graph: Path) -> tuple[float, float]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(audit, graph).result()


def whole_command(graph: Path) -> float:
    """The seconds of `kgwork audit` as people run it, with its notebooks and its report."""
    with tempfile.TemporaryDirectory() as scratch:
        before = os.times()
        command = [sys.executable, "-m", "kgwork", "audit", "--graph", str(graph)]
        subprocess.run(command, cwd=scratch, check=True, capture_output=True)
        after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def measured() -> Iterator[str]:
    lightrag = partial(write_folder, folder_audit.write_lightrag)
    cases = [
        ("LightRAG folder", lightrag, 20_000, 0.02),
        ("GraphRAG folder", partial(write_folder, folder_audit.write_graphrag), 20_000, 0.02),
        ("Graph file", write_file, 5_000, 0.02),
        ("Graph file", write_file, 20_000, 0.02),
        ("Graph file without chunk text", partial(write_file, text="other"), 20_000, 0.02),
        ("LightRAG folder", lightrag, 20_000, 1),
    ]
    for title, write, size, invented in cases:
        with tempfile.TemporaryDirectory() as scratch:
            write(graph := Path(scratch, "graph"), grounded(size, invented))
            rounds = sorted((in_new_process(graph) for _ in range(3)), key=lambda times: times[0] / times[1])
            checks, rest = rounds[1]
            command = sorted(whole_command(graph) for _ in range(3))[1] - checks
            times = f"{checks:.2f} s | {checks / command:.0%} | {checks / rest:.0%}"
            yield f"| {title} | {size:,} | {invented:.0%} | {times} |"


if __name__ == "__main__":
    print(
        "| Graph | Entities | Invented | These checks | Added to `kgwork audit` | Added to `kgwork.audit()` |"
    )
    print("|---|---|---|---|---|---|")
    for line in measured():
        print(line, flush=True)
