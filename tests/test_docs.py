"""The manual names all that is public, and its examples work."""

import os
import re
import subprocess
import sys
from pathlib import Path

from msgspec import Struct

import kgwork
from kgwork._checks.registry import CHECKS
from kgwork._cli.main import cli
from kgwork._cli.sample import sample_graph
from kgwork._commit.input.notes import COUNTERS
from kgwork._frameworks.load import load
from kgwork._graph.connect import open_store
from kgwork._profiles import schema
from kgwork._runs.settings import read_settings
from kgwork._workbench.lab import copy_notebooks
from tests.helpers.graphs import add, age_runs, audit, damaged, edit, node, planned, settings

DOCS = Path(__file__).resolve().parent.parent / "docs"


def page(name):
    return (DOCS / f"{name}.md").read_text()


def toml_example(name):
    return re.search(r"```toml\n(.*?)```", page(name), re.DOTALL)[1]


def words_of(command, name):
    yield name
    for word, below in getattr(command, "commands", {}).items():
        yield from words_of(below, f"{name} {word}")
    if name != "kgwork":
        yield from (word for option in command.params for word in option.opts if word.startswith("-"))


def test_every_command_and_option_is_documented():
    assert [word for word in words_of(cli, "kgwork") if word not in page("commands")] == []


def test_the_example_extraction_commits_and_every_counter_is_documented():
    Path("example.json").write_text(re.search(r"```json\n(.*?)```", page("committing"), re.DOTALL)[1])
    assert kgwork.commit("example.json", "graph.db")["notes"] == []
    assert [name for name in COUNTERS if f"`{name}`" not in page("committing")] == []


def test_every_public_name_and_finding_is_documented():
    assert [name for name in kgwork.__all__ if f"`{name}" not in page("api")] == []
    documented = dict(re.findall(r"\| `(\w+)` \|.*\| (yes|no) \|", page("repairs") + page("health")))
    assert documented == {name: "yes" if check.fails else "no" for name, check in CHECKS.items()}


def test_every_key_of_a_profile_is_documented():
    sections = [
        value for value in vars(schema).values() if isinstance(value, type) and issubclass(value, Struct)
    ]
    keys = {key for section in sections for key in section.__struct_fields__}
    assert sorted(keys - set(re.findall(r"\w+", " ".join(re.findall("`(.+?)`", page("profiles")))))) == []


def test_every_link_leads_somewhere():
    def anchors(path):
        headings = re.findall(r"^#+ (.+)", path.read_text(), re.MULTILINE)
        return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]

    for path in *DOCS.parent.glob("*.md"), *DOCS.glob("*.md"):
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text()):
            target = path.parent / (file or path.name)
            assert anchor in anchors(target) if anchor else target.exists(), (path.name, file, anchor)


def test_the_example_settings_are_read():
    settings(toml_example("commands"))
    assert read_settings().protect[2].matches(["Entity"], {"id": "byron"})


def test_the_example_profile_works(embedded_graph):
    Path("notes.toml").write_text(toml_example("profiles"))
    nodes = [node("Passage", "p-1"), *(node("Topic", name=name) for name in "abc")]
    add(embedded_graph, nodes, [("p-1", "MENTIONS", "a"), ("a", "IS", "b", {"passages": ["p-1", "p-2"]})])
    assert planned(audit(embedded_graph, profile="notes.toml")) == [
        ("delete", "c"),
        ("link", "b"),
        ("prune", "a → b"),
    ]


def examples(language):
    return re.findall(rf"```{language}\n(.*?)```", page("scheduling"), re.DOTALL)


def test_the_scheduling_settings_and_the_example_check_work(embedded_graph):
    damaged(embedded_graph)
    edit(embedded_graph, "deep", born=2999)
    settings("\n".join(sorted(examples("toml"), key=lambda text: text.startswith("["))))
    Path("checks.py").write_text(examples("python")[0])
    assert "Born in the future: 1." in audit(embedded_graph).summary["failures"]


def test_the_cron_and_papermill_examples_work(embedded_graph, tmp_path):
    damaged(embedded_graph)
    copy_notebooks(tmp_path)
    Path(".venv").symlink_to(sys.prefix)

    def run(script):
        bare = {"PATH": os.defpath, "HOME": str(tmp_path)}  # as little as cron gives
        return subprocess.run(["sh", "-ec", script.replace("/srv/graph", str(tmp_path))], env=bare).returncode

    audited, maintained = (line.split(maxsplit=5)[5] for line in examples("cron")[0].splitlines())
    assert (run(audited), run(examples("sh")[0])) == (3, 1)
    age_runs(days=1)
    assert (run(maintained), planned(audit(embedded_graph)), run(audited)) == (0, [], 0)


def test_the_walk_through_prints_what_it_says():
    Path("reports/first-demo").mkdir(parents=True)
    with open_store("reports/first-demo/sample.db", create=True) as store:
        load(store, sample_graph())
    _, *steps = re.findall(r"```sh\n(.*?)```", page("walk-through"), re.DOTALL)
    script = "\n".join([f'PATH="{Path(sys.executable).parent}:$PATH"', *steps])
    printed = subprocess.run(["sh", "-ec", script], check=True, stdout=subprocess.PIPE, text=True).stdout
    shown = "".join(re.findall(r"```text\n(.*?)```", page("walk-through"), re.DOTALL)).splitlines()
    assert [line for line in shown if line not in printed.splitlines()] == []
    repairs = set(planned(kgwork.Run("reports/moons")))
    assert {
        (kind, name) for name, kind in re.findall(r"\| (\w+) \|.*\| `(\w+)`", page("walk-through"))
    } <= repairs
