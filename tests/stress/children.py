"""Run a call in a process that can be killed, and that starts in milliseconds."""

import multiprocessing
import os
import resource
import sys

import kgwork

REFUSED = 3

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["kgwork._graph.neo4j_store", "networkx", "pandas", "tests.stress.scenes"])


def begun(call, largest_file=None):
    """Returns the process, at the moment when the call begins. It exits with REFUSED after a plain error."""
    ready = _context.Event()
    process = _context.Process(target=_run, args=[call, os.getcwd(), dict(os.environ), largest_file, ready])
    process.start()
    assert ready.wait(120)
    return process


def _run(call, folder, environment, largest_file, ready):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    ready.set()
    if largest_file:
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    try:
        call[0](*call[1:])
    except kgwork.KgworkError:
        sys.exit(REFUSED)
