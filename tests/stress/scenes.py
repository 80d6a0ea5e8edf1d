"""The four kinds of work that faults are aimed at. Each can be run again and again on one graph."""

import os
from itertools import count
from pathlib import Path

import kgwork
from benchmarks.damaged_graph import damaged_graph
from kgwork._frameworks.load import load
from kgwork._graph.connect import open_store
from tests.helpers.extractions import commit, gene, result, undated
from tests.helpers.graphs import apply, approved, audit, content, planned, settings, skipped, undo

FULL = os.environ.get("STRESS") == "full"


class Apply:
    """`prepare` gives the call that a fault interrupts. `recover` finishes it, and takes it back."""

    def __init__(self, graph):
        self.graph = graph
        settings("batch_size = 40")
        self.fill()
        self.original = content(graph)

    def fill(self):
        with open_store(self.graph) as store:
            load(store, damaged_graph(150))

    def prepare(self):
        self.run = approved(self.graph).path
        return apply, self.run, self.graph

    def recover(self):
        assert skipped(apply(self.run, self.graph)) == {}
        assert {kind for kind, _ in planned(audit(self.graph))} <= {"join"}  # which is not approved in bulk
        self.take_back(self.run)

    def take_back(self, *runs):
        for run in runs:
            assert skipped(undo(run, self.graph)) == {}
        assert content(self.graph) == self.original
        with open_store(self.graph) as store, store.read() as transaction:
            assert transaction.marks() == []


class Undo(Apply):
    def prepare(self):
        apply(*super().prepare()[1:])
        return undo, self.run, self.graph

    def recover(self):
        self.take_back(self.run)


def sources(draft):
    """They share a gene, and a person each with the next."""
    people = [
        "Ada Lovelace",
        "Alan Turing",
        "Grace Hopper",
        "Mary Somerville",
        "Emmy Noether",
        "Lise Meitner",
    ]
    return [
        result(
            f"s{n}",
            people[n],
            people[n - 1],
            gene(f"BRCA1 {draft}"),
            f"Topic {'xyz'[draft] * (n + 4)}",
            facts=[(people[n], f"knows{draft}", people[n - 1])],
        )
        for n in range(len(people))
    ]


class Merge(Apply):
    def fill(self):
        commit(sources(0), self.graph)
        settings("batch_size = 4")

    def prepare(self):
        Path("kgwork-decisions.jsonl").unlink(missing_ok=True)
        run = audit(self.graph, duplicates=True)
        assert len(run.repairs()) >= 6
        kgwork.approve(run, repairs=run.repairs()["repair"], reviewer="test")
        self.run = run.path
        return apply, self.run, self.graph


def commit_anew(run, graph):
    commit(sources(1), graph, run=run, match=False)


class Commit(Apply):
    def fill(self):
        commit(sources(1), self.graph, match=False)
        self.expected, self.runs = undated(self.graph), (Path(f"reports/commit-{n}") for n in count())
        commit(sources(0), self.graph, match=False)

    def prepare(self):
        self.run = next(self.runs)
        return commit_anew, self.run, self.graph

    def recover(self):
        commit_anew(again := next(self.runs), self.graph)
        assert undated(self.graph) == self.expected
        journal = self.run / "journal.jsonl"
        self.take_back(again, *([self.run] if journal.exists() and b"\n" in journal.read_bytes() else []))


SCENES = [Apply, Undo, Merge, Commit]
