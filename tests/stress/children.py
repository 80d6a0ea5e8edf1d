"""Run a call in a process that can be killed, and that starts in milliseconds."""

import multiprocessing
import os
import resource
import sys
from pathlib import Path

import kgwork
from kgwork._apply.journal import Journal

REFUSED = 3
TORN_AT = Path("torn-at")

_context = multiprocessing.get_context("forkserver")
# kgwork imports these at their first use, which would be in each process anew.
_LAZY = ["_api.repairing", "_api.building.committing", "_api.building.ingesting", "_graph.neo4j.store"]
_context.set_forkserver_preload(
    [*(f"kgwork.{name}" for name in _LAZY), "networkx", "pandas", "tests.stress.scenes"]
)


def begun(call):
    """Returns the process, at the moment when the call begins. It exits with REFUSED after a plain error."""
    ready = _context.Event()
    process = _context.Process(target=_run, args=[call, os.getcwd(), dict(os.environ), ready], daemon=True)
    process.start()
    assert ready.wait(120)
    return process


def journal_size(run):
    journal = run / "journal.jsonl"
    return journal.stat().st_size if journal.exists() else 0


def at_work(scene):
    """Returns the scene's process, at the moment when it first writes to the journal."""
    call = scene.prepare()
    before, process = journal_size(scene.run), begun(call)
    while process.is_alive() and journal_size(scene.run) == before:
        process.join(0.001)
    return process


def with_little_room(size, function, *arguments):
    """A limit on the size of files makes the system itself cut a write short."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
    try:
        function(*arguments)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))


def with_little_room_for_the_journal(size, function, *arguments):
    """Or else a graph file would be the first to meet the limit."""
    append = Journal.append

    def cramped(journal, record):
        try:
            with_little_room(size, append, journal, record)
        except OSError:
            # Noted at once: a commit goes on to drop the torn record, and to close its journal.
            TORN_AT.write_text(str(journal.path.stat().st_size))
            raise

    Journal.append = cramped
    function(*arguments)


def _run(call, folder, environment, ready):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    ready.set()
    try:
        call[0](*call[1:])
    except kgwork.KgworkError:
        sys.exit(REFUSED)
