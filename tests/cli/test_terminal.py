"""A name from a graph or a file reaches the terminal as text."""

import kgwork
from tests.helpers.graphs import add, attribute, audit, damaged, edit, entity

NAME = "Ada\x1b[2J"


def test_no_command_prints_a_control_character(embedded_graph, command):
    damaged(embedded_graph)
    add(embedded_graph, [entity(NAME, "doc://docid-1", "doc://gone")], [(NAME, "SOURCE", "docid-1")])
    run, graph = audit(embedded_graph), ("--graph", embedded_graph, "--no-report")
    kgwork.approve(run, all=True, reviewer="Bo")
    edit(embedded_graph, NAME, **{"[a]": attribute("doc://gone", "doc://other")})
    for words in (
        ("apply", run.path, *graph),
        ("audit", "--forget-from", NAME, *graph),
        ("status",),
    ):
        printed = command(*words)[1]
        assert "Ada" in printed
        assert "\x1b" not in printed
