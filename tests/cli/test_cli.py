import json
import os
import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

from kgwork._cli.main import cli, main
from kgwork._plan.kinds import KINDS
from tests.helpers.extractions import result
from tests.helpers.graphs import add, audit, content, document, edit, entity, node, settings


def damage(graph):
    names = [f"e{n}" for n in range(5)]
    add(graph, [document("docid-1"), entity("orphan"), *(entity(name, "doc://docid-1") for name in names)])


@pytest.mark.keeps_indexes
def test_the_whole_way_with_notebooks_writes_no_secret_down(command, neo4j_graph, monkeypatch):
    damage(neo4j_graph)
    original, password, run = content(neo4j_graph), os.environ["NEO4J_PASSWORD"], 'a {run} "folder"'
    Path(".env").write_text(f"NEO4J_URI={neo4j_graph}\nNEO4J_PASSWORD={password}\n")
    with monkeypatch.context() as patch:
        patch.delenv("NEO4J_PASSWORD")
        assert command("audit", "--run", run, "--check")[0] == 3
        assert command("approve", run, "--kind", "link", "delete", "--reviewer", "test")[0] == 0
        status, printed = command("apply", run)
        assert (status, printed.splitlines()[0]) == (0, "6 repairs applied.")
        assert command("audit", "--check", "--no-report")[0] == 0
        assert command("undo", run) == (0, "6 repairs undone.\n")
    assert content(neo4j_graph) == original

    summary = json.loads(Path(run, "summary.json").read_text())
    assert summary["repairs"] == dict.fromkeys(KINDS, 0) | {"link": 5, "delete": 1}
    assert "Neo4j, 5.26.30 community" in Path(run, "report.html").read_text()
    for name in ("audit", "preview", "apply"):
        cells = nbformat.read(Path(run, f"{name}.ipynb"), 4).cells
        assert all(cell.execution_count for cell in cells if cell.cell_type == "code")
    Path("a.txt").write_text("Ada Lovelace met Charles Babbage.")
    Path("a.json").write_text(json.dumps(result("s", "Ada Lovelace")))
    said = [printed]
    for words in ("commit", "a.json"), ("ingest", "a.txt"), ("maintain", "--once"), ("status",):
        status, printed = command(*words)
        assert status == 0, printed
        said.append(printed)
    assert password not in "".join(said)
    files = [path for path in Path().rglob("*") if path.is_file()]
    assert [path.name for path in files if password.encode() in path.read_bytes()] == [".env"]
    assert Path(run).stat().st_mode & 0o777 == 0o700


def test_a_skip_exits_with_4_and_a_second_apply_with_0(command, embedded_graph):
    damage(embedded_graph)
    flags = "--graph", embedded_graph, "--no-report"
    command("audit", "--run", "run", *flags)
    command("approve", "run", "--all", "--reviewer", "test")
    edit(embedded_graph, "orphan", note="new")
    status, printed = command("apply", "run", *flags)
    assert status == 4
    assert "(delete orphan): The labels or properties of orphan have changed." in printed
    assert command("apply", "run", *flags)[0] == 0
    assert not Path("run/report.html").exists()


@pytest.mark.slow
def test_a_refusal_inside_a_notebook_is_one_plain_line(command, embedded_graph):
    add(embedded_graph, [document("docid-1"), entity("orphan")])
    command("audit", "--run", "run", "--graph", embedded_graph, "--no-report")
    command("approve", "run", "--all", "--reviewer", "test")
    status, printed = command("apply", "run", "--graph", embedded_graph)
    assert status == 1
    assert re.fullmatch(r"kgwork: This run removes 1 of 1 entities.*--allow-mass-delete\.\n", printed)


@pytest.mark.parametrize(
    ("nodes", "flags", "status"),
    [([], [], 3), ([node("Movie", "m")], ["--profile", "links"], 3), ([node("Movie", "m")], [], 1)],
)
def test_nothing_to_examine_never_passes(command, embedded_graph, nodes, flags, status):
    add(embedded_graph, nodes)
    result = command("audit", "--graph", embedded_graph, "--check", "--no-report", *flags)
    assert result[0] == status
    assert "Nothing to examine" in result[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("audit", "No graph was named"),
        ("audit --graph absent.db", "There is no graph file absent.db"),
        ("export out.json --graph absent.db", "There is no graph file absent.db"),
        ("audit --graph .", "Name GraphRAG's project or output folder"),
        ("audit --graph http://127.0.0.1:1", "must start with neo4j://"),
        ("audit --graph neo4j://user:s3cret@127.0.0.1:1", "only a host and a port"),
        ("audit --graph bolt://127.0.0.1:port", "not a Neo4j address"),
        ("audit --graph graph.db --profile absent", "There is no profile absent. Give .*links"),
        ("import absent.json --graph absent.db", "absent.json: No such file"),
        ("export out --graph graph.db --format graphrag", "not imported from a GraphRAG folder"),
        ("approve absent --all --reviewer test", "holds no finished audit"),
        ("apply absent --graph graph.db", "holds no finished audit"),
        ("undo absent --graph graph.db", "holds no finished audit"),
    ],
)
def test_bad_input_gets_one_line_and_creates_no_graph(command, embedded_graph, arguments, message):
    status, printed = command(*arguments.split())
    assert (status, len(printed.splitlines())) == (1, 1)
    assert re.search(message, printed)
    assert "s3cret" not in printed
    assert set(os.listdir()) <= {"graph.db", "reports"}  # where a failed audit says so
    assert not any("s3cret" in path.read_text() for path in Path("reports").rglob("*.*"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("protcet = []", "unknown field `protcet`"),
        ('[[protect]]\nlable = "A"', "unknown field `lable` - at `$.protect[0]`"),
        ("[[protect]]", "needs a `label` or `properties`"),
        ("batch_size = 0", "$.batch_size"),
        ("profile = ", "line 1"),
    ],
)
def test_a_mistake_in_the_settings_stops_the_audit(command, embedded_graph, text, message):
    settings(text + "\n")
    status, printed = command("audit", "--graph", embedded_graph)
    assert status == 1
    assert message in printed


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "source",
        "approve run --reviewer test",
        "approve run --all",
        "approve run --all --kind link --reviewer test",
        "approve run --kind link prnue --reviewer test",
        "apply run --allow",
        "commit a.json --run --dry-run",
        "audit --forget",
        "search",
        "extract a.txt --graph g.db --names a.csv",
        "ingest a --retry --rescore",
        "ingest a --names a.csv --no-names",
        "ingest a --interval 1 --run run",
    ],
)
def test_wrong_usage_exits_with_2(command, arguments):
    assert command(*arguments.split())[0] == 2
    assert os.listdir() == []


@pytest.mark.parametrize(
    ("arguments", "name", "value"),
    [
        (["approve", "run", "--kind", "link", "prune"], "kinds", ("link", "prune")),
        (["approve", "--kind=link", "--kind", "prune", "run"], "kinds", ("link", "prune")),
        (["audit", "--forget=--draft 1.pdf", "--forget", "- notes"], "forget", ("--draft 1.pdf", "- notes")),
        (["search", "-40", "--limit", "3", "degrees"], "text", ("-40", "degrees")),
        (["lab", "--", "--port", "8890"], "options", ("--port", "8890")),
        (["ingest", "papers"], "match", None),
        (["ingest", "papers", "--no-match"], "match", False),
    ],
)
def test_the_forms_of_an_option(monkeypatch, arguments, name, value):
    given = {}
    monkeypatch.setattr(cli.commands[arguments[0]], "callback", lambda **options: given.update(options))
    main(arguments)
    assert given[name] == value


@pytest.mark.parametrize("name", cli.commands)
def test_every_command_and_option_is_explained_in_sentences(command, name):
    status, printed = command(name, "-h")
    assert (status, printed.split()[:3]) == (0, ["Usage:", "kgwork", name])
    options = [option for option in cli.commands[name].params if option.param_type_name == "option"]
    assert all(re.fullmatch(r"(?s)[A-Z].*\.\s*", part.help) for part in [cli.commands[name], *options])


@pytest.mark.parametrize(
    ("typed", "kept"),
    [("校閲\u3000担当", "校閲 担当"), ("Data\xa0team", "Data team"), ("بررسی\u200cگر",) * 2],
)
def test_a_reviewer_is_named_in_any_script(command, embedded_graph, typed, kept):
    damage(embedded_graph)
    run = audit(embedded_graph).path
    assert command("approve", str(run), "--all", "--reviewer", typed)[0] == 0
    assert json.loads((run / "approval.json").read_bytes())["reviews"][0]["reviewer"] == kept


def test_output_survives_a_narrow_alphabet_and_a_reader_that_left(embedded_graph):
    damage(embedded_graph)
    words = [
        sys.executable,
        "-m",
        "kgwork",
        "approve",
        audit(embedded_graph),
        "--all",
        "--reviewer",
        "Équipe",
    ]
    narrow = subprocess.run(
        words, capture_output=True, check=True, env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert narrow.stdout.startswith(rb"\xc9quipe approved 6 of 6")

    reader, writer = os.pipe()
    os.close(reader)
    unread = subprocess.run(words, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (unread.returncode, unread.stderr) == (141, b"")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "is_on"),
    [
        (["-m", "kgwork", "audit", "--graph"], False),
        (["-m", "kgwork", "audit", "--no-report", "--graph"], False),
        (["-m", "kgwork", "maintain", "--once", "--no-report", "--graph"], True),
        (["-c", "import kgwork, sys; kgwork.audit(sys.argv[1], report=False)"], True),
    ],
)
def test_only_a_process_that_soon_ends_pauses_the_garbage_collector(embedded_graph, words, is_on):
    add(embedded_graph, [document("docid-1"), entity("a", "doc://docid-1")])
    Path("spy.py").write_text(
        "import gc, pathlib\n"
        "def spy(snapshot):\n"
        "    pathlib.Path('seen').write_text(str(gc.isenabled()))\n"
        "    return []\n"
    )
    settings('[checks]\nspy = "spy.py:spy"')
    subprocess.run([sys.executable, *words, embedded_graph], check=True)
    assert Path("seen").read_text() == str(is_on)


def test_the_step_offered_after_a_forget_approves_only_the_forget(command, embedded_graph):
    damage(embedded_graph)
    add(embedded_graph, [document("docid-2")])
    printed = command("audit", "--graph", embedded_graph, "--forget", "docid-2", "--no-report")[1]
    (offered,) = re.findall("^Next: kgwork (.*)", printed, re.MULTILINE)
    assert command(*offered.split())[1].splitlines()[0] == "NAME approved 1 of 7 repairs."
