"""kill -9 at random moments, and a disk that fills up. Then a rerun finishes, and undo restores the graph."""

import random
import signal

import pytest

from kgwork._apply.journal import Journal
from tests.stress.children import (
    REFUSED,
    TORN_AT,
    at_work,
    begun,
    journal_size,
    with_little_room,
    with_little_room_for_the_journal,
)
from tests.stress.scenes import FULL, SCENES, Commit

pytestmark = pytest.mark.keeps_indexes

KILLS = 25 if FULL else 1  # for each of four scenes, on each of two stores
FULL_DISKS = 3 if FULL else 1


@pytest.mark.slow
@pytest.mark.parametrize("kind", SCENES)
def test_kills(graph, kind):
    """Only a kill between the first write to the journal and its closing counts."""
    scene, chance, seconds = kind(graph), random.Random(9), 0.5
    kills = in_doubt = 0
    for _ in range(20 * KILLS):
        process = at_work(scene)
        process.join(delay := chance.uniform(0, seconds))
        process.kill()
        process.join()
        assert process.exitcode in (0, -signal.SIGKILL)
        journal = Journal(scene.run / "journal.jsonl")
        kills += not journal.closed
        in_doubt += journal.unsettled is not None
        # It settles where about one kill in five comes too late, so the whole work is covered.
        seconds = min(0.8 * seconds, 2 * delay) if journal.closed else 1.06 * seconds
        scene.recover()
        if kills == KILLS:
            break
    print(f" {kills} kills, {in_doubt} of them with a batch that may or may not have committed")
    assert kills == KILLS


@pytest.mark.parametrize("kind", SCENES if FULL else SCENES[:1])
def test_a_full_disk_tears_the_journal(graph, kind):
    scene, chance = kind(graph), random.Random(9)
    call, before = scene.prepare(), journal_size(scene.run)
    call[0](*call[1:])
    after = journal_size(scene.run)
    scene.recover()
    for cramped in [with_little_room_for_the_journal, with_little_room] * FULL_DISKS:
        room = chance.randrange(before + 1, after - 200)
        process = begun((cramped, room, *scene.prepare()))
        process.join(120)
        assert process.exitcode == REFUSED
        if cramped is with_little_room_for_the_journal:
            assert (int(TORN_AT.read_text()) if kind is Commit else journal_size(scene.run)) == room
        scene.recover()
