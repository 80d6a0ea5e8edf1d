import json
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import pytest

import kgwork
from kgwork._workbench.notebooks import NOTEBOOKS, copy_notebooks, run_notebook
from tests.helpers.corpora import write
from tests.helpers.extractions import nodes, result
from tests.helpers.graphs import add, apply, approved, document, edges, entity, settings

NAMES = "audit", "preview", "apply", "explore", "commit", "resolve", "ingest"


@pytest.fixture
def graph(embedded_graph):
    add(embedded_graph, [document("docid-1"), entity("a", "doc://docid-1"), entity("orphan")])
    return embedded_graph


def papermill(name, **parameters):
    flags = [word for pair in parameters.items() for word in ("-p", *pair)]
    command = [sys.executable, "-m", "papermill", NOTEBOOKS / f"{name}.ipynb", f"{name}-out.ipynb", *flags]
    return subprocess.run(command, capture_output=True, text=True)


def as_read(path):
    """The outputs of a notebook and the words of its widgets, without the ids that differ in each run."""
    notebook = nbformat.read(path, 4)
    nbformat.validate(notebook)
    outputs = [out for cell in notebook.cells for out in cell.get("outputs", ())]
    (saved,) = notebook.metadata.widgets.values()
    assert outputs[-1].data["application/vnd.jupyter.widget-view+json"].pop("model_id") in saved.state
    words = [
        str([widget.state.get(key) for key in ("value", "description")]) for widget in saved.state.values()
    ]
    return outputs, sorted(words)


@pytest.mark.slow
def test_they_run_under_plain_papermill(graph):
    assert papermill("audit", graph=graph, run="run").returncode == 0
    assert papermill("preview", run="run").returncode == 0
    run_notebook("preview", Path(), run="run")
    assert as_read("preview.ipynb") == as_read("preview-out.ipynb")
    assert "a —SOURCE→ docid-1" in Path("preview-out.ipynb").read_text()
    assert papermill("explore", graph=graph, tenant="a").returncode == 1
    (error,) = (
        out for cell in nbformat.read("explore-out.ipynb", 4).cells for out in cell.get("outputs", ())
    )
    assert error.traceback == ["The profile links has no tenants. Leave out `tenant`."]
    kgwork.approve("run", kinds="link", reviewer="test")
    assert papermill("apply", graph=graph, run="run").returncode == 0
    assert edges(graph) == [("a", "SOURCE", "docid-1")]
    assert "<h1>1 repair applied, 1 not approved.</h1>" in Path("run/report.html").read_text()


@pytest.mark.parametrize("name", NAMES)
def test_they_are_stored_without_outputs_and_show_an_example(name):
    cells = nbformat.read(NOTEBOOKS / f"{name}.ipynb", 4).cells
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in cells)
    words = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    examples = set(re.findall(r"(?m)(?:^|as in `)(\w+) = ", words))
    assert examples
    assert examples <= set(re.findall(r"(?m)^(\w+) = ", cells[1].source))


def execute(name, **parameters):
    """Without a kernel."""
    variables = {}
    for cell in nbformat.read(NOTEBOOKS / f"{name}.ipynb", 4).cells:
        if cell.cell_type == "code":
            exec(cell.source, variables)
            variables |= parameters


def test_they_run_where_there_is_nothing_to_do(embedded_graph):
    add(embedded_graph, [document("docid-1"), entity("a", "doc://docid-1")], [("a", "SOURCE", "docid-1")])
    for name in "audit", "resolve", "preview", "explore":
        execute(name, graph=embedded_graph)
    assert kgwork.Run().state == "nothing to repair"


def shown_for(name, **parameters):
    """What IPython shows of the error that ends a notebook."""
    with pytest.raises(kgwork.KgworkError) as raised:
        execute(name, **parameters)
    (shown,) = raised.value._render_traceback_()
    return shown


@pytest.mark.parametrize("name", NAMES)
def test_a_mistake_gets_a_sentence_that_names_no_option_of_the_command_line(name, graph):
    if name != "explore":
        assert re.search("No (graph|run) was|There is no run", shown_for(name))
    Path("notes.txt").write_text("No graph.")
    Path("in.json").write_text(json.dumps(result("d", "Ada")))
    write({"a.txt": "We met Ada."})
    right = {"files": "in.json", "source": "docs"} | ({"run": approved(graph)} if name == "apply" else {})
    first = "run" if name == "preview" else "graph"
    shown = [shown_for(name, **right | {first: value}) for value in ("notes.txt", "notes.txt/gone", 2024)]
    assert f"{first} must be text, not 2024" in shown[2]
    assert [line for line in shown[:2] if "notes.txt" not in line or "--" in line] == []


def test_a_command_saves_the_error_that_ends_its_notebook(graph, command, monkeypatch):
    def error_in(run):
        cells = nbformat.read(Path(run, "audit.ipynb"), 4).cells
        (error,) = (out for cell in cells for out in cell.get("outputs", ()))
        assert "An Exception was encountered" in cells[0].source
        assert json.loads(Path(run, "state.json").read_text())["stage"] == "failed"
        return error.traceback

    refusal = "kgwork: The profile links has no tenants. Leave out --tenant.\n"
    assert command("audit", "--graph", graph, "--tenant", "a", "--run", "refused") == (1, refusal)
    assert error_in("refused") == ["The profile links has no tenants. Leave out `tenant`."]

    monkeypatch.setattr("kgwork._api.auditing.read_settings", lambda _: 1 / 0)
    failure = (
        "kgwork: The audit notebook failed: ZeroDivisionError: division by zero\nSee broken/audit.ipynb.\n"
    )
    assert command("audit", "--graph", graph, "--run", "broken") == (1, failure)
    assert "audited = kgwork.audit(" in "".join(error_in("broken"))


def test_lab_never_copies_over_edits():
    Path("audit.ipynb").write_text("mine")
    copy_notebooks(Path.cwd())
    assert Path("audit.ipynb").read_text() == "mine"
    assert Path("apply.ipynb").read_bytes() == (NOTEBOOKS / "apply.ipynb").read_bytes()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.slow
def test_a_signal_to_the_command_stops_its_notebook_too(embedded_graph, number):
    add(embedded_graph, [document("docid-1"), *(entity(f"e{n}", "doc://docid-1") for n in range(5_000))])
    settings("batch_size = 1")
    run = approved(embedded_graph)
    journal = run.path / "journal.jsonl"
    with subprocess.Popen(
        [sys.executable, "-m", "kgwork", "apply", run.path], stderr=subprocess.PIPE
    ) as process:
        while process.poll() is None and not (journal.exists() and "settled" in journal.read_text()):
            time.sleep(0.01)
        process.send_signal(number)
        assert process.stderr.read() == b"kgwork: Interrupted. Run the same command again to finish.\n"
    assert (process.returncode, run.state) == (1, "half applied")
    assert "<h1>This run was interrupted." in (run.path / "report.html").read_text()
    settings("")
    assert (len(apply(run, embedded_graph)), len(edges(embedded_graph))) == (5_000, 5_000)


@pytest.mark.slow
def test_the_commit_notebook_runs_under_plain_papermill():
    Path("in.json").write_text(json.dumps(result("d", "Ada", "lonely", facts=[("Ada", "is", "Ada")])))
    assert papermill("commit", files="in.json", graph="new.db", drop_orphans="True").returncode == 0
    assert list(nodes("new.db")) == ["Ada"]
    assert "dropped, having no relationship" in Path("commit-out.ipynb").read_text()


@pytest.mark.slow
def test_the_ingest_notebook_runs_under_plain_papermill():
    write({"a.txt": "We met Ada Lovelace.", "b.txt": ""})
    assert papermill("ingest", source="docs", graph="new.db", since="2000-01-01").returncode == 0
    assert list(nodes("new.db")) == ["Ada Lovelace"]
    out = nbformat.read("ingest-out.ipynb", 4)
    shown = [output for cell in out.cells for output in cell.get("outputs", ())]
    assert (
        "It holds no text." in str(shown),
        [output for output in shown if output.get("name") == "stderr"],
    ) == (
        True,
        [],
    )
