"""The commands that kgwork prints work as they stand. Those after a forget make the forget alone."""

import html
import re
import shlex
import shutil
from pathlib import Path

import pytest

import kgwork
from tests.helpers.graphs import add, audit, damaged, document, entity, ids


def commands_in(text):
    return [shlex.split(line) for line in re.findall(r"kgwork ((?:approve|apply) [^\n<]*)", text)]


@pytest.mark.parametrize(("lost", "orphans", "is_mass"), [(1, 20, False), (20, 0, True)])
@pytest.mark.parametrize("where", ["audit", "approve", "status", "report"])
def test_the_suggested_commands_make_the_forget_alone(embedded_graph, command, where, lost, orphans, is_mass):
    damaged(embedded_graph)
    names = [f"secret {n}" for n in range(lost)]
    nodes = [document("memo"), *(entity(name, "doc://memo") for name in names)]
    nodes += [entity(f"orphan {n}", "doc://gone") for n in range(orphans)]
    add(embedded_graph, nodes, [(name, "SOURCE", "memo") for name in names])
    before = set(ids(embedded_graph))
    said = command("audit", "--graph", embedded_graph, "--forget", "memo", "--run", "my run", "--no-report")[
        1
    ]
    if where == "report":
        said = html.unescape(kgwork.Run("my run").write_report().read_text().split("<pre>kgwork", 1)[1])
        said = f"kgwork{said}"
    approve, *others = commands_in(command("status")[1] if where == "status" else said)
    status, approved = command(*approve)
    apply = {"approve": commands_in(approved), "status": commands_in(command("status")[1])}.get(
        where, others
    )[0]
    assert (status, "--allow-mass-delete" in apply, command(*apply, "--no-report")[0]) == (0, is_mass, 0)
    assert before - set(ids(embedded_graph)) == {"memo", *names}


@pytest.mark.parametrize("bring", [shutil.move, shutil.copy])
def test_the_suggested_undo_names_the_graph_that_was_changed(embedded_graph, command, bring):
    damaged(embedded_graph)
    before, run = set(ids(embedded_graph)), audit(embedded_graph)
    kgwork.approve(run, all=True, reviewer="test")
    bring(embedded_graph, "other.db")
    assert ("--graph NEW_PATH" in command("status")[1]) == (bring is shutil.move)
    kgwork.apply(run, "other.db", allow_mass_delete=True, report=False)
    (undo,) = re.findall(r"kgwork (undo .*)", command("status")[1])
    assert shlex.split(undo)[-1] == str(Path("other.db").resolve())
    shutil.move("other.db", "third.db")
    (undo,) = re.findall(r"kgwork (undo .* --graph) NEW_PATH", command("status")[1])
    assert command(*shlex.split(undo), "third.db", "--no-report")[0] == 0
    assert set(ids("third.db")) == before
