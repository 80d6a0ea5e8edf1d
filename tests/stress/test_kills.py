"""kill -9 at random moments, and a disk that fills up. Then a rerun finishes, and undo restores the graph."""

import random
import signal
import time

import pytest

from tests.stress.children import REFUSED, TORN_AT, begun, with_little_room, with_little_room_for_the_journal
from tests.stress.scenes import FULL, SCENES, Commit

pytestmark = pytest.mark.keeps_indexes

KILLS = 25 if FULL else 1  # for each of four scenes, on each of two stores
FULL_DISKS = 3 if FULL else 1


@pytest.mark.parametrize("kind", SCENES)
def test_kills(graph, kind):
    scene, chance, kills = kind(graph), random.Random(9), 0
    seconds = 1.0
    for _ in range(20 * KILLS):
        process, started = begun(scene.prepare()), time.monotonic()
        process.join(chance.uniform(0, seconds))
        process.kill()
        process.join()
        assert process.exitcode in (0, -signal.SIGKILL)
        # One that came too late does not count, and shows how long the work takes.
        seconds = seconds if process.exitcode else 1.1 * (time.monotonic() - started)
        kills += bool(process.exitcode)
        scene.recover()
        if kills == KILLS:
            break
    assert kills == KILLS


@pytest.mark.parametrize("kind", SCENES if FULL else SCENES[:1])
def test_a_full_disk_tears_the_journal(graph, kind):
    scene, chance = kind(graph), random.Random(9)

    def size():
        journal = scene.run / "journal.jsonl"
        return journal.stat().st_size if journal.exists() else 0

    call, before = scene.prepare(), size()
    call[0](*call[1:])
    after = size()
    scene.recover()
    for cramped in [with_little_room_for_the_journal, with_little_room] * FULL_DISKS:
        room = chance.randrange(before + 1, after - 200)
        process = begun((cramped, room, *scene.prepare()))
        process.join(120)
        assert process.exitcode == REFUSED
        if cramped is with_little_room_for_the_journal:
            assert (int(TORN_AT.read_text()) if kind is Commit else size()) == room
        scene.recover()
