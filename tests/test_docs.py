"""The manual names all that is public, and its examples work."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from msgspec import Struct, structs, toml

import kgwork
from devtools.command_reference import regenerated
from kgwork._checks.registry import CHECKS
from kgwork._cli.main import cli
from kgwork._cli.sample import sample_graph
from kgwork._commit.input.notes import COUNTERS
from kgwork._frameworks.load import load
from kgwork._graph.connect import open_store
from kgwork._models.chat import ChatService
from kgwork._models.embeddings import EmbeddingService
from kgwork._plan.kinds import KINDS
from kgwork._profiles import schema
from kgwork._runs.settings import Settings, read_settings
from kgwork._workbench.notebooks import copy_notebooks
from tests.helpers import corpora, frameworks, lightrag_folders, lightrag_index
from tests.helpers.graphs import add, age_runs, audit, damaged, edit, found, node, planned, settings

ROOT = Path(__file__).resolve().parent.parent
DOCS = ROOT / "docs"
PAGES = sorted([*ROOT.glob("*.md"), *DOCS.rglob("*.md"), ROOT / "reports" / "README.md"])


def page(name):
    return (DOCS / f"{name}.md").read_text(encoding="utf-8")


def examples(name, language):
    return re.findall(rf"```{language}\n(.*?)```", page(name), re.DOTALL)


def words_in_code(name):
    return set(re.findall(r"\w+", " ".join(re.findall("`(.+?)`", page(name)))))


@pytest.fixture
def follow(command):
    """Types the commands of a page, and holds it to the output that it shows. Gives their exit statuses."""

    def run(name, changes=None):
        script = "".join(examples(name, "sh"))
        for old, new in (changes or {}).items():
            script = script.replace(old, new)
        results = []
        for line in re.findall("^kgwork (.*)", script, re.MULTILINE):
            words = shlex.split(line, comments=True)
            writes_pages = any("--no-report" in option.opts for option in cli.commands[words[0]].params)
            results.append(command(*words, *(["--no-report"] if writes_pages else [])))
        printed = [line.strip() for _, output in results for line in output.splitlines()]
        assert [line for line in "".join(examples(name, "text")).splitlines() if line not in printed] == []
        return [status for status, _ in results]

    return run


def test_the_generated_parts_are_fresh():
    texts = {path.name: path.read_text(encoding="utf-8") for path in PAGES}
    stale = [name for name, text in texts.items() if regenerated(text) != text]
    assert stale == [], "Run `python -m devtools.command_reference`, and commit what it writes."


def words_of(command, name):
    yield name
    for word, below in getattr(command, "commands", {}).items():
        yield from words_of(below, f"{name} {word}")
    for option in command.params:
        yield from (word for word in (*option.opts, *option.secondary_opts) if word.startswith("-"))


def test_every_command_and_option_is_documented():
    assert [word for word in words_of(cli, "kgwork") if word not in page("reference/commands")] == []


def test_every_public_name_check_and_kind_is_documented():
    assert [name for name in kgwork.__all__ if f"`{name}" not in page("reference/api")] == []
    assert [name for name in CHECKS if f"| `{name}` |" not in page("reference/checks")] == []
    assert [name for name in KINDS if f"| `{name}` |" not in page("reference/rules")] == []


def test_every_setting_is_documented_with_its_default():
    def fields(struct):
        for name, value in structs.asdict(struct).items():
            yield name, value
            if isinstance(value, Struct):
                yield from fields(value)

    services = ChatService("http://a", "b"), EmbeddingService("http://a", "b")
    defaults = dict(fields(Settings())) | {name: value for one in services for name, value in fields(one)}
    defaults |= {"url": None, "model": None}
    assert sorted(defaults.keys() - words_in_code("reference/settings")) == []
    shown = dict(re.findall(r"^\| `(\w+)` \| `(.+?)` \|", page("reference/settings"), re.MULTILINE))
    assert toml.decode("\n".join(f"{name} = {text}" for name, text in shown.items())) == {
        name: list(value) if isinstance(value, tuple) else value
        for name, value in defaults.items()
        if name in shown or isinstance(value, str | int | float)
    }


def test_every_environment_variable_is_documented():
    code = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "kgwork").rglob("*.py"))
    read = set(re.findall(r'"((?:NEO4J|KGWORK|OPENAI|PLATFORM)_[A-Z_]+|PG[A-Z]+)"', code))
    private = {"OPENAI_CUSTOM_HEADERS"}  # read only to keep it from other services
    assert read - private == {word for word in words_in_code("reference/settings") if word.isupper()}


def test_every_key_of_a_profile_is_documented():
    sections = [
        value for value in vars(schema).values() if isinstance(value, type) and issubclass(value, Struct)
    ]
    keys = {key for section in sections for key in section.__struct_fields__}
    assert sorted(keys - words_in_code("reference/profiles")) == []


def test_every_link_leads_somewhere_and_the_readme_leads_to_every_page():
    def anchors(path):
        headings = re.findall(r"^#+ (.+)", path.read_text(encoding="utf-8"), re.MULTILINE)
        return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]

    broken = []
    for path in PAGES:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text(encoding="utf-8")):
            target = path.parent / (file or path.name)
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((path.name, file, anchor))
    assert broken == []
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [path for path in DOCS.rglob("*.md") if f"({path.relative_to(ROOT)})" not in readme] == []


def test_every_page_that_the_code_names_exists():
    files = [*(ROOT / "kgwork").rglob("*.py"), *(ROOT / "notebooks").glob("*.ipynb")]
    named = re.findall(r"docs/[\w/-]+\.md", "".join(path.read_text(encoding="utf-8") for path in files))
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_the_tutorial_prints_what_it_says(follow):
    Path("reports/first-demo").mkdir(parents=True)
    with open_store("reports/first-demo/sample.db", create=True) as store:
        load(store, sample_graph())
    subprocess.run(["sh", "-ec", examples("tutorial", "sh")[1]], check=True)
    assert set(follow("tutorial")) == {0}
    shown = {(kind, name) for name, kind in re.findall(r"\| (\w+) \|.*\| `(\w+)`", page("tutorial"))}
    assert len(shown) == 5
    assert shown <= set(planned(kgwork.Run("reports/moons")))


def removing(document):
    """In these small graphs, one document is more than a fifth."""
    return {"mill.txt": shlex.quote(document), "kgwork apply": "kgwork apply --allow-mass-delete"}


def test_a_document_is_removed_from_lightrag_and_erased(follow):
    def holders():
        files = [path for path in Path().rglob("*") if path.is_file()]
        return {path.name for path in files if b"Marzipan" in path.read_bytes()}

    lightrag_folders.write_folder("rag_storage")
    assert set(follow("how-to/remove-a-document-from-lightrag", removing("a.txt"))) == {0}
    assert "journal.jsonl" in holders()
    assert follow("how-to/erase-removed-text") == [0]
    assert holders() == set()
    assert follow("how-to/check-a-forget") == [0]


@pytest.mark.slow
def test_a_document_is_removed_from_graphrag(follow, shared_data):
    shutil.copytree(shared_data / "graphrag-dulce", "output")
    assert set(follow("how-to/remove-a-document-from-graphrag", removing("dulce.txt"))) == {0}
    assert kgwork.verify("reports/forget").clean
    assert kgwork.snapshot("output").documents.empty


def test_a_person_is_forgotten(follow):
    folder = lightrag_index.Folder().save(lightrag_index.new_index())
    assert set(follow("how-to/forget-a-person", removing(""))) == {0}
    assert "Holt" not in str(folder.load())


@pytest.mark.slow
def test_a_document_is_removed_from_neo4j(follow, neo4j_graph, monkeypatch):
    monkeypatch.setenv("NEO4J_URI", neo4j_graph)
    add(neo4j_graph, *frameworks.neo4j_graphrag())
    assert set(follow("how-to/remove-a-document-from-neo4j", removing("old.txt"))) == {0}
    assert re.findall(r"\w+\.txt", str(kgwork.snapshot().documents["name"])) == ["new.txt"]


def test_repairs_are_reviewed_and_undone(follow, embedded_graph):
    damaged(embedded_graph)
    proposed = planned(audit(embedded_graph))
    instead_of_a_file = {"--from approval-1a2b3c4d.json": "--all --reviewer Ada"}
    assert set(follow("how-to/review-repairs", instead_of_a_file)) == {0}
    assert planned(audit(embedded_graph)) == []
    assert set(follow("how-to/undo-or-finish-a-run")) == {0}
    assert sorted(planned(audit(embedded_graph))) == sorted(proposed)


def test_a_graph_is_built_and_its_duplicates_are_merged(follow):
    corpora.write(
        {"a.txt": "We met Ada in São Paulo.", "b.txt": "We left Sao Paulo with Lady Lovelace."}, "papers"
    )
    Path("names.csv").write_text(examples("how-to/build-a-graph", "csv")[0])
    assert set(follow("how-to/build-a-graph")) == {0}
    assert corpora.names("graph.db") == ["Ada Lovelace", "Sao Paulo", "São Paulo"]
    instead_of_a_file = {"--from approval-1a2b3c4d.json": "--all --reviewer Ada"}
    assert set(follow("how-to/review-duplicates", instead_of_a_file)) == {0}
    assert len(corpora.names("graph.db")) == 2


def test_the_example_extractions_commit_and_every_counter_is_documented(follow):
    Path("results.json").write_text(examples("how-to/commit-extraction-results", "json")[0])
    assert set(follow("how-to/commit-extraction-results")) == {0}
    Path("example.json").write_text(examples("reference/commit", "json")[0])
    assert kgwork.commit("example.json", "graph.db")["notes"] == []
    assert [name for name in COUNTERS if f"`{name}`" not in page("reference/commit")] == []


def test_the_example_tables_match(follow):
    for name, text in zip(
        ["customers", "suppliers"], examples("how-to/match-two-tables", "csv"), strict=True
    ):
        Path(f"{name}.csv").write_text(text)
    assert follow("how-to/match-two-tables") == [0]


def test_the_example_of_exploring_works(embedded_graph):
    damaged(embedded_graph)
    exec(examples("how-to/explore-a-graph", "python")[0], {})
    assert "orphan" in Path("findings.csv").read_text(encoding="utf-8")


def test_the_example_settings_are_read():
    for name in "how-to/audit-every-night", "how-to/repair-unattended", "how-to/erase-removed-text":
        settings(examples(name, "toml")[0])
        assert read_settings() != Settings()
    settings("\n".join(examples("reference/settings", "toml")))
    assert read_settings().protect[2].matches(["Entity"], {"id": "byron"})


def test_the_example_profile_is_what_is_drafted_and_works(follow, embedded_graph):
    said = "Tea is made from leaves, and so is mate."
    nodes = [node("Passage", key, body=said) for key in ("p-1", "p-3")]
    nodes += [node("Topic", name=name) for name in ("tea", "leaves", "coffee")]
    links = [(key, "MENTIONS", "tea") for key in ("p-1", "p-3")]
    add(embedded_graph, nodes, [*links, ("tea", "FROM", "leaves", {"passages": ["p-1", "p-2"]})])
    Path("notes.toml").write_text(drafted := kgwork.draft_profile(embedded_graph))
    assert tomllib.loads(drafted) == tomllib.loads(examples("how-to/describe-your-own-schema", "toml")[0])
    assert follow("how-to/describe-your-own-schema", {" > notes.toml": ""}) == [0, 0]
    assert planned(kgwork.Run()) == [("delete", "coffee"), ("link", "leaves"), ("prune", "tea → leaves")]


def test_the_example_check_works(follow, embedded_graph):
    damaged(embedded_graph)
    edit(embedded_graph, "deep", born=2999)
    name = "how-to/write-your-own-check"
    settings(examples(name, "toml")[0])
    Path("checks.py").write_text(examples(name, "python")[0])
    assert follow(name) == [3]


def test_a_check_of_ones_own_reads_the_text(embedded_graph):
    add(embedded_graph, *frameworks.langchain())
    edit(embedded_graph, "new chunk", text="DRAFT")
    settings('[checks]\nfrom_a_draft = "checks.py:from_a_draft"')
    Path("checks.py").write_text(examples("how-to/write-your-own-check", "python")[1])
    assert found(audit(embedded_graph), "from_a_draft") == ["Ada → Carl", "Carl → Engine"]


@pytest.mark.slow
def test_the_cron_and_papermill_examples_work(embedded_graph, tmp_path):
    damaged(embedded_graph)
    copy_notebooks(tmp_path)
    Path(".venv").symlink_to(sys.prefix)

    def run(script):
        bare = {"PATH": os.defpath, "HOME": str(tmp_path)}  # as little as cron gives
        return subprocess.run(["sh", "-ec", script.replace("/srv/graph", str(tmp_path))], env=bare).returncode

    pages = "how-to/audit-every-night", "how-to/repair-unattended"
    audited, maintained = (examples(name, "cron")[0].split(maxsplit=5)[5] for name in pages)
    assert (run(audited), run(examples(pages[0], "sh")[-1])) == (3, 1)
    age_runs(days=1)
    assert (run(maintained), planned(audit(embedded_graph)), run(audited)) == (0, [], 0)
