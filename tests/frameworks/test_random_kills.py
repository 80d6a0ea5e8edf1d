"""kill -9 at random moments of a forget with a merge, and of its undo, in folders and beside a graph."""

import random
import signal
from types import SimpleNamespace

import pytest

import kgwork
from kgwork._apply.journal import Journal
from tests.helpers import graphrag_folders, lightrag_index
from tests.helpers.graphs import apply, audit, skipped, undo
from tests.stress.children import at_work

pytestmark = pytest.mark.stress

KILLS = 25  # of the apply, and as many of the undo, in each of four places


def kill_again_and_again(graph, approved, assert_in_step, exactly):
    """Only a kill between the first write to the journal and its closing counts."""
    chance, before = random.Random(9), exactly()
    seconds, kills = {apply: 0.2, undo: 0.2}, {apply: 0, undo: 0}
    for _ in range(10 * KILLS):
        run = approved().path
        for command in apply, undo:
            if kills[command] < KILLS:
                process = at_work(SimpleNamespace(run=run, prepare=lambda call=(command, run, graph): call))
                process.join(chance.uniform(0, seconds[command]))
                process.kill()
                process.join()
                assert process.exitcode in (0, -signal.SIGKILL)
                is_late = bool(Journal(run / "journal.jsonl").closed)
                kills[command] += not is_late
                seconds[command] *= 0.8 if is_late else 1.06  # until about one in five comes too late
            assert skipped(command(run, graph)) == {}
            assert_in_step()
            assert (exactly() == before) == (command is undo)
        if min(kills.values()) == KILLS:
            break
    assert list(kills.values()) == [KILLS, KILLS]


def test_kills_in_lightrag(place):
    kill_again_and_again(
        place.graph,
        lambda: place.approved("forget", "merge", forget="weir.txt", duplicates=True),
        lambda: lightrag_index.assert_in_step(place.load()),
        place.exactly,
    )


def test_kills_in_graphrag():
    def approved():
        run = audit(project, forget="bakery.txt", duplicates=True)
        kgwork.approve(run, repairs=run.repairs()["repair"], reviewer="test")
        return run

    project = graphrag_folders.write_project()
    kill_again_and_again(project, approved, graphrag_folders.assert_in_step, graphrag_folders.everything)
