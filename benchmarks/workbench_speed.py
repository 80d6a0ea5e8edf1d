"""Time a large report and a large graph's pictures in Chromium, and how soon `maintain` stops on Neo4j."""

import argparse
import os
import shutil
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

from playwright.sync_api import sync_playwright

import kgwork
from benchmarks.picture_speed import time_pictures
from benchmarks.repair_speed import fill
from devtools import neo4j_server
from kgwork._apply.writer import Writer

STOPS = 12


def time_report() -> None:
    fill("graph.db", 150_000)
    run = kgwork.audit("graph.db")
    report = (run.path / "report.html").resolve()
    print(f"  {len(run.repairs()):,} repairs in {report.stat().st_size / 1e6:.1f} MB")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(offline=True)

        def timed(name: str, act: Callable[[], object], done: str) -> None:
            started = time.perf_counter()
            act()
            page.wait_for_selector(done)
            print(f"  {name:14}{time.perf_counter() - started:5.2f} s")

        timed("open", lambda: page.goto(report.as_uri()), "#repair-1 .approve")
        timed("approve all", lambda: page.click("#approve-shown"), "#repair-1.approved")
        timed("reload", page.reload, "#repair-1.approved")
        timed(
            "first search", lambda: page.fill("#search", "entity 149997"), "strong:text-is('Entity 149997')"
        )
        timed("next search", lambda: page.fill("#search", "entity 149994"), "strong:text-is('Entity 149994')")


def stop_after(seconds: float, graph: str) -> None:
    """Stops a round, and undoes it."""
    stop, folder = threading.Event(), Path(tempfile.mkdtemp(dir="."))
    Path("kgwork.toml").write_text(f'reports = "{folder.name}"\ndecisions = "{folder.name}.jsonl"')
    thread = threading.Thread(target=kgwork.maintain, args=[graph], kwargs={"once": True, "stop": stop})
    commit, committed = Writer.commit, []

    def timed_commit(*arguments: Any) -> None:
        commit(*arguments)
        committed.append(time.perf_counter())

    with mock.patch.object(Writer, "commit", timed_commit):
        thread.start()
        time.sleep(seconds)
        stop.set()
        asked = time.perf_counter()
        thread.join()
    ended = time.perf_counter() - asked
    last = f"the last ended at {committed[-1] - asked:+.2f} s" if committed else "no change"
    print(
        f"  asked at {seconds:4.1f} s: {len(committed)} batches, {last}; the thread ended at {ended:+.2f} s"
    )
    for journal in folder.glob("*/journal.jsonl"):
        kgwork.undo(journal.parent, graph, report=False)


def time_stops() -> None:
    with neo4j_server.running(heap="2g") as server:
        os.environ.update(server.environment(), NEO4J_DATABASE="neo4j")
        fill(server.uri, 100_000, named=True)
        for step in range(1, STOPS + 1):
            stop_after(3 * step, server.uri)


def main() -> None:
    parts = {"report": time_report, "pictures": time_pictures, "stops": time_stops}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)  # away from any .env or kgwork.toml
        os.environ.pop("KGWORK_NOTIFY_URL", None)
        for name in [only] if only else parts:
            parts[name]()


if __name__ == "__main__":
    main()
