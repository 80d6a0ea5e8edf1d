"""Thresholds for `--check`, and a team's own checks."""

import sys
from pathlib import Path

import pytest

import kgwork
from tests.helpers.graphs import audit, damaged, edit, found, settings

TOLERANT = """[thresholds]
missing_links = 1
links_to_chunks = 1
entities_without_source = "10%"
"""


@pytest.fixture
def graph(embedded_graph):
    damaged(embedded_graph)  # 2 of its 25 references are dead
    return embedded_graph


def own(source, more=""):
    Path("mine.py").write_text(source)
    settings(f'[checks]\nmy_check = "mine.py:check"\n{TOLERANT}dead_references = 2\n{more}')


@pytest.mark.parametrize(
    ("lines", "failure"),
    [
        ("dead_references = 2", None),
        ('dead_references = "8%"', None),
        ("dead_references = 0.08", None),
        ("", "Dead references: 2."),
        ("dead_references = 1", "Dead references: 2, above the limit of 1."),
        ('dead_references = "7.9 %"', "Dead references: 2, above the limit of 1."),
        ("dead_references = 2\nrepairs = 3", "Repairs: 4, above the limit of 3."),
        ("dead_references = 2\nislands = 0", "Islands: 2."),
        ('dead_references = 2\nuntraced = "3%"', "Untraced entities and facts: 2, above the limit of 1."),
    ],
)
def test_a_threshold_is_a_count_or_a_share(command, graph, lines, failure):
    settings(TOLERANT + lines)
    status, printed = command("audit", "--graph", graph, "--check", "--no-report")
    assert (status, kgwork.Run().summary["failures"]) == ((3, [failure]) if failure else (0, []))
    assert (failure or "The check passed.") in printed


def test_no_threshold_lets_an_empty_graph_pass(embedded_graph):
    settings('[thresholds]\nuntraced = "100%"')
    assert not audit(embedded_graph).summary["passed"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[thresholds]\ndead_refs = 1", "the nearest is `dead_references`"),
        ("[thresholds]\nhubs = -1", "`thresholds.hubs`: -1 is neither a count"),
        ("[thresholds]\nhubs = 5.0", "`thresholds.hubs`: 5.0 is neither a count"),
        ('[thresholds]\nhubs = "5"', "`thresholds.hubs`: '5' is neither a count"),
        ('[checks]\nhubs = "a.py:b"', "the name of a built-in check"),
        ('[checks]\nmine = "absent.py:b"', "The check mine cannot be loaded from absent.py:b"),
        ('[maintain]\nkinds = ["merge"]', "prune, delete, embed, drop, edit, but not merge"),
        ("retention_days = 0", "$.retention_days"),
    ],
)
def test_a_mistake_is_named(command, graph, text, message):
    settings(text)
    status, printed = command("audit", "--graph", graph, "--no-report")
    assert (status, len(printed.splitlines())) == (1, 1)
    assert message in printed
    assert message in command("status")[1]


@pytest.mark.parametrize(
    "returned", ["rows", "rows['name']", "list(rows['name'])", "((name, 'why') for name in rows['name'])"]
)
def test_an_own_check_sees_every_property_and_is_reported_like_the_others(graph, returned):
    edit(graph, "deep", born=3000)
    own(
        "def check(snapshot):\n"
        '    """Entities born in the future."""\n'
        "    rows = snapshot.entities[snapshot.entities['properties'].str.get('born') > 2100]\n"
        "    snapshot.entities['name'] = 'changed'\n"
        f"    return {returned}\n"
    )
    run = kgwork.audit(graph)
    assert (found(run, "my_check"), run.summary["failures"]) == (["deep"], ["My check: 1."])
    assert list(run.checks().iloc[-1]) == ["my_check", "Entities born in the future.", 24, 1]
    assert "Entities born in the future." in (run.path / "report.html").read_text()


def test_rows_of_the_facts_are_a_share_of_the_facts(graph):
    own("def check(snapshot):\n    return snapshot.facts.head(2)\n", 'my_check = "10%"')
    summary = audit(graph).summary
    assert (summary["passed"], summary["checks"]["my_check"]["examined"]) == (True, 20)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return 1 / 0", "The check my_check broke (mine.py, line 2): ZeroDivisionError"),
        ("pass", "it must return the offending rows"),
        ("return snapshot.entities['name'] == 'a'", "it must return the offending rows"),
    ],
)
def test_an_own_check_that_breaks_fails_the_check_and_spares_the_audit(graph, body, message):
    own(f"def check(snapshot):\n    {body}\n")
    summary = audit(graph).summary
    assert (summary["passed"], summary["repairs"]["delete"]) == (False, 1)
    assert message in summary["warnings"][0]


def test_a_check_can_import_from_the_working_folder_and_cannot_move_the_run(graph):
    Path("elsewhere").mkdir()
    Path("beside_the_check.py").write_text('NAME = "stale"')
    body = "from beside_the_check import NAME; os.chdir('elsewhere'); return [NAME]"
    own(f"import os\ndef check(_): {body}")
    search_path, run = list(sys.path), audit(graph)
    assert found(run, "my_check") == ["stale"]
    assert (list(Path("elsewhere").iterdir()), sys.path) == ([], search_path)
