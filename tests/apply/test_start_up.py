import subprocess
import sys

from tests.helpers.graphs import add, approved, content, document, entity


def modules_loaded_by(*arguments):
    """In a process of its own, which the command ends with `sys.exit`."""
    code = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); import kgwork.__main__"
    done = subprocess.run(
        [sys.executable, "-c", code, *arguments], capture_output=True, text=True, check=True
    )
    return set(done.stdout.splitlines()[-1].split())


def test_apply_and_undo_without_a_report_load_no_frames_and_no_planner(neo4j_graph):
    add(neo4j_graph, [document("docid-1"), entity("unlinked", "doc://docid-1")])
    original, run = content(neo4j_graph), approved(neo4j_graph)
    for command in "apply", "undo":
        loaded = modules_loaded_by(command, run.path, "--graph", neo4j_graph, "--no-report")
        assert loaded & {"neo4j", "pandas", "kgwork._report.pages", "kgwork._planners.repairs"} == {"neo4j"}
        assert (content(neo4j_graph) == original) == (command == "undo")
