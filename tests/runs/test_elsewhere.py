"""What keeps a graph from harm in its own folder also binds a command that is run from another."""

import contextlib
from pathlib import Path

import pytest

import kgwork
from tests.helpers.graphs import (
    apply,
    approved,
    audit,
    damaged,
    number,
    planned,
    properties,
    settings,
    skipped,
)

NO_GRACE = "[maintain]\ngrace = 0\n"
PROTECT = '[[protect]]\nproperties = { id = "orphan" }\n'


@contextlib.contextmanager
def elsewhere():
    Path("elsewhere").mkdir(exist_ok=True)
    with contextlib.chdir("elsewhere"):
        settings(NO_GRACE)
        yield


def reject_orphan(graph):
    run = audit(graph)
    kgwork.approve(run, reviewer="Ann", reject=number(run, "delete", "orphan"))


def protect_orphan(graph):
    settings(PROTECT)


def reject_in_a_file_of_another_name(graph):
    settings('decisions = "team/decided.jsonl"')
    reject_orphan(graph)


SAFEGUARDS = pytest.mark.parametrize(
    "keep", [protect_orphan, reject_orphan, reject_in_a_file_of_another_name]
)


@SAFEGUARDS
@pytest.mark.parametrize("by_link", [False, True])
def test_maintain_keeps_what_is_kept_beside_the_graph(embedded_graph, keep, by_link):
    damaged(embedded_graph)
    keep(embedded_graph)
    with elsewhere():
        Path("link.db").symlink_to(embedded_graph)
        kgwork.maintain("link.db" if by_link else embedded_graph, once=True)
    assert "orphan" in properties(embedded_graph)
    assert {subject for _, subject in planned(audit(embedded_graph))} <= {"orphan"}


@SAFEGUARDS
def test_so_does_an_apply_that_was_approved_before(embedded_graph, keep):
    damaged(embedded_graph)
    with elsewhere():
        run = approved(embedded_graph).path.resolve()
    keep(embedded_graph)
    with elsewhere():
        assert list(skipped(apply(run, embedded_graph))) == ["orphan"]


def test_a_rejection_from_elsewhere_binds_the_job_beside_the_graph_until_it_is_overruled(embedded_graph):
    damaged(embedded_graph)
    settings(NO_GRACE)
    with elsewhere():
        reject_orphan(embedded_graph)
    kgwork.maintain(embedded_graph, once=True)
    assert "orphan" in properties(embedded_graph)
    with elsewhere():
        kgwork.approve(audit(embedded_graph), reviewer="Bob", repairs=1)
    kgwork.maintain(embedded_graph, once=True)
    assert "orphan" not in properties(embedded_graph)


def test_nothing_else_is_taken_from_there(embedded_graph):
    damaged(embedded_graph)
    Path("checks.py").write_text("open(__file__ + '.ran', 'w')")
    settings(f'profile = "graphiti"\nreports = "theirs"\n[checks]\nmine = "checks.py:mine"\n{PROTECT}')
    with elsewhere():
        run = audit(embedded_graph)
    assert (run.summary["profile"], run.path.parent.name, list(Path().glob("*.ran"))) == (
        "links",
        "reports",
        [],
    )


def test_settings_beside_the_graph_that_cannot_be_read_stop_the_round(embedded_graph):
    damaged(embedded_graph)
    settings("[[protect]\n")
    with elsewhere(), pytest.raises(kgwork.KgworkError, match=r"kgwork\.toml has a mistake"):
        kgwork.maintain(embedded_graph, once=True)
    assert "orphan" in properties(embedded_graph)


def test_a_rejection_that_is_repeated_from_elsewhere_reaches_the_graph_s_folder(embedded_graph):
    damaged(embedded_graph)
    with elsewhere():
        reject_orphan(embedded_graph)
        Path("../kgwork-decisions.jsonl").unlink()  # as an earlier release left it
        reject_orphan(embedded_graph)
    assert audit(embedded_graph).summary["rejected_earlier"] == 1


def test_the_settings_of_a_project_bind_a_graph_in_a_folder_below_it(embedded_graph):
    damaged(embedded_graph)
    settings(PROTECT)
    Path("data").mkdir()
    Path(embedded_graph).rename("data/graph.db")
    with contextlib.chdir("data"):
        assert "orphan" not in {subject for _, subject in planned(audit("graph.db"))}
