"""What macOS and Windows need. These tests imitate those systems, and run on any."""

import fcntl
import os
import signal
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest

from kgwork._base.files import command_line, write_whole
from kgwork._graph.connect import open_store
from kgwork._workbench import notebooks
from tests.helpers.extractions import commit, letters


@pytest.mark.parametrize(
    ("word", "on_posix", "on_windows"),
    [
        ("graph.db", "graph.db", "graph.db"),
        (r"C:\My graphs\a.db", r"'C:\My graphs\a.db'", r'"C:\My graphs\a.db"'),
        (r"C:\graphs\a.db", r"'C:\graphs\a.db'", r"C:\graphs\a.db"),
        ("R&D", "'R&D'", '"R&D"'),
        ("my runs\\", "'my runs\\'", '"my runs\\\\"'),
        ('a "b"', "'a \"b\"'", '"a ""b"""'),
        ("", "''", '""'),
    ],
)
def test_a_printed_command_is_quoted_for_the_platforms_shell(monkeypatch, word, on_posix, on_windows):
    monkeypatch.setattr(sys, "platform", "linux")
    assert command_line("kgwork", word) == f"kgwork {on_posix}"
    monkeypatch.setattr(sys, "platform", "win32")
    assert command_line("kgwork", word) == f"kgwork {on_windows}"


@pytest.mark.parametrize(("supported", "expected"), [(True, ["full"]), (False, ["full", "fsync"])])
def test_macos_is_asked_for_a_full_flush(monkeypatch, tmp_path, supported, expected):
    flushes = []

    def control(descriptor, command):
        flushes.append(command)
        if not supported:
            raise OSError("Operation not supported")

    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", "full", raising=False)
    monkeypatch.setattr(fcntl, "fcntl", control)
    monkeypatch.setattr(os, "fsync", lambda descriptor: flushes.append("fsync"))
    write_whole(tmp_path / "file", b"content")
    assert flushes == expected


def test_windows_waits_for_a_reader_to_let_go_but_not_for_ever(monkeypatch, tmp_path):
    replace, refusals = os.replace, [2]

    def under_a_reader(source, target):
        if refusals[0]:
            refusals[0] -= 1
            raise PermissionError("Access is denied")
        replace(source, target)

    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setattr(os, "replace", under_a_reader)
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    write_whole(tmp_path / "file", b"first")
    refusals[0] = 100
    with pytest.raises(PermissionError):
        write_whole(tmp_path / "file", b"second")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"first"]


def test_the_journal_and_the_graph_file_ask_for_a_full_flush(monkeypatch):
    flushed = []
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", "full", raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda descriptor, _: flushed.append(os.fstat(descriptor).st_ino))
    monkeypatch.setattr("kgwork._base.files.sys", SimpleNamespace(platform="darwin"))
    run = commit(letters(), "graph.db")["run"]
    assert os.stat(f"{run}/journal.jsonl").st_ino in flushed
    with open_store("graph.db") as store:
        assert [store._one(f"PRAGMA {name}") for name in ("fullfsync", "checkpoint_fullfsync")] == [1, 1]


def test_on_windows_the_lab_is_a_child_that_outlasts_ctrl_c(monkeypatch):
    def run_lab(command):
        signal.raise_signal(signal.SIGINT)
        return 3 if command[-1] == "--notebook-dir=My notes" else 0

    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setattr(subprocess, "call", run_lab)
    monkeypatch.delattr(os, "execv")
    with pytest.raises(SystemExit, match="3"):
        notebooks.open_lab(["--notebook-dir=My notes"])
