"""Time the kernel's work for the dashboard's tables and charts, on 100,000 entities."""

import os
import tempfile
import time
from collections.abc import Callable
from functools import partial

import kgwork
from benchmarks.commit_speed import WORDS, extraction
from tests.helpers.board import Board


def timed(name: str, act: Callable[[], object]) -> None:
    started, used = time.perf_counter(), time.process_time()
    act()
    seconds, processor = time.perf_counter() - started, time.process_time() - used
    print(f"  {name:32}{seconds:6.2f} s, {processor:5.2f} s of processor time", flush=True)


def time_dashboard(graph: str) -> None:
    boards = []
    timed("open, with every check", lambda: boards.append(Board(graph)))
    (board,) = boards
    for tab, field, heading in ("Entities", "Search entities", "name"), ("Facts", "Filter facts", "to"):
        timed(f"{tab}: first view", partial(board.tab, tab))
        timed(f"{tab}: next page", partial(board.click, "Next"))
        timed(f"{tab}: sort", partial(board.click, f"Sort by {heading}"))
        for name, words in ("first filter", WORDS[0][:2]), ("later filter", WORDS[0]):
            timed(f"{tab}: {name}", partial(setattr, board.field(field), "value", words))
    timed("open an entity", next(link for link in board.links() if not link.style).act)
    for tab in "Charts", "Types", "What if":
        timed(f"{tab}: first view", partial(board.tab, tab))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)  # away from any .env or kgwork.toml
        kgwork.commit([extraction(f"d{n}", 1000) for n in range(100)], "graph.db", report=False)
        time_dashboard("graph.db")


if __name__ == "__main__":
    main()
