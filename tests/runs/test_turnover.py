"""What a graph has gained and lost since its last audit."""

import json
import shutil
from pathlib import Path

import pytest

import kgwork
from kgwork._apply.writer import Writer
from tests.helpers import frameworks, graphrag_folders
from tests.helpers.frameworks import episode, person, relates
from tests.helpers.graphs import (
    add,
    age_runs,
    apply,
    approved,
    audit,
    damaged,
    edit,
    empty,
    entity,
    found,
    node,
    remove,
    renumber,
    repair,
    settings,
    undo,
)
from tests.helpers.lightrag_folders import write_folder


def counts(run, what="entities"):
    """Those that are not 0."""
    turnover = run.summary["since"][what]
    return {name: count for name, count in turnover.items() if type(count) is int and count}


def files_naming(name):
    files = [path for path in Path("reports").rglob("*") if path.is_file()]
    return [str(path) for path in files if name.encode() in path.read_bytes()]


@pytest.fixture
def story(embedded_graph):
    add(embedded_graph, *frameworks.graph_builder())
    return embedded_graph


@pytest.mark.parametrize("shape", [name for name in frameworks.STORIES if name != "lightrag"])
def test_losses_are_named_and_gains_counted_whatever_the_ids(graph, shape):
    nodes, relationships = frameworks.STORIES[shape]()
    add(graph, nodes, relationships)
    remove(graph, "Engine")
    assert audit(graph).summary["since"] is None
    empty(graph)
    add(graph, nodes[::-1], relationships[::-1])
    remove(graph, "Byron")
    run = audit(graph)
    assert counts(run) == counts(run, "facts") == {"gained": 1, "lost": 1}
    assert found(run, "lost_entities") == run.summary["since"]["entities"]["lost_names"] == ["Byron"]
    assert [name.replace("—KNOWS", "") for name in found(run, "lost_facts")] == ["Ada → Byron"]
    later = audit(graph)
    assert (counts(later), later.summary["since"]["fixed"]) == ({}, {})


@pytest.mark.parametrize(("threshold", "status"), [("", 0), ("0", 3), ("1", 0), ('"24%"', 3), ('"25%"', 0)])
def test_a_loss_is_printed_and_fails_the_check_only_above_a_threshold(command, story, threshold, status):
    audit(story)
    remove(story, "Byron")
    settings(f"[thresholds]\nlost_entities = {threshold}" * bool(threshold))
    exited, printed = command("audit", "--graph", story, "--check", "--no-report")
    assert (exited, "Lost entities: 1." in printed) == (status, bool(status))
    assert "Gained: nothing. Lost: 1 entity and 1 fact.\nLost entities: Byron.\n" in printed
    assert "2 new findings" in printed
    report = kgwork.Run().write_report().read_text()
    assert all(text in report for text in ("Lost facts: Ada → Byron.", "new</span> Byron</td>"))


@pytest.mark.parametrize("imported", [False, True])
def test_a_graphrag_project_that_was_indexed_again(monkeypatch, imported):
    def index_and_audit(without=(), rows_only=()):
        shutil.rmtree("project", ignore_errors=True)
        rows = graphrag_folders.sound_rows()
        rows["entities"] = [row for row in rows["entities"] if row["title"] not in (*without, *rows_only)]
        rows["relationships"] = [
            row | {"source": row["target"], "target": row["source"]} if without else row
            for row in rows["relationships"]
            if {row["source"], row["target"]}.isdisjoint(without)
        ]
        graphrag_folders.write_tables(rows)
        if not imported:
            return audit("project/output")
        Path("graph.db").unlink(missing_ok=True)
        kgwork.import_graph("project/output", "graph.db")
        return audit("graph.db")

    index_and_audit()
    first_ids = graphrag_folders.id_of
    monkeypatch.setattr(graphrag_folders, "id_of", lambda *names: first_ids("again", *names))
    run = index_and_audit(without=["TEAL"], rows_only=["PIET LOM"])  # whom a fact still names
    assert (counts(run), found(run, "lost_entities")) == ({"lost": 2}, ["PIET LOM", "TEAL"])
    assert (counts(run, "facts"), found(run, "lost_facts")) == ({"lost": 1}, ["HARROW MILL → TEAL"])


def test_another_letter_case_or_element_id_is_no_loss(story):
    add(story, [node("__Entity__", tag="nameless")], [("nameless", "KNOWS", "Ada")])
    audit(story)
    renumber(story)
    edit(story, "Byron", id="BYRON")
    run = audit(story)
    assert counts(run) == counts(run, "facts") == {}


def test_namesakes_parallel_facts_and_tenants_are_counted_apart(embedded_graph):
    def write(*people, facts):
        empty(embedded_graph)
        nodes = [episode("p"), person("Carl")]
        nodes += [
            node("Entity", uuid=f"u{n}", tag=f"t{n}", name="Ada", group_id=g) for n, g in enumerate(people)
        ]
        add(
            embedded_graph,
            nodes,
            [relates("t0", "Carl", "p", uuid=f"f{n}", fact=f"{n}") for n in range(facts)],
        )

    write("g", "g", "h", facts=3)
    audit(embedded_graph)
    write("g", "h", "h", facts=2)
    run = audit(embedded_graph)
    assert (counts(run), counts(run, "facts")) == ({"gained": 1, "lost": 1}, {"lost": 1})
    assert list(run.findings().query("check == 'lost_entities'")["detail"]) == ["in g"]
    assert audit(embedded_graph, tenant="h").summary["since"] is None


@pytest.mark.parametrize("audited_between", [False, True])
def test_what_repairs_removed_or_merged_is_counted_apart(graph, audited_between):
    damaged(graph)
    add(
        graph,
        [entity("Sound 0", "doc://docid-1")],
        [("Sound 0", "SOURCE", "docid-1"), ("Sound 0", "IS", "deep")],
    )
    run = audit(graph, duplicates=True)
    kgwork.approve(run, repairs=list(run.repairs()["repair"]), reviewer="test")
    if audited_between:
        audit(graph)
    apply(run, graph)
    remove(graph, "sound 19")
    later = audit(graph)
    assert (counts(later), found(later, "lost_entities")) == (
        {"lost": 1, "removed_by_repairs": 2},
        ["sound 19"],
    )
    assert counts(later, "facts") == {"lost": 1, "removed_by_repairs": 1}
    undo(run, graph)
    assert counts(audit(graph)) == {"added_by_repairs": 2}


def test_the_facts_that_a_merge_moves_are_neither_lost_nor_gained(story):
    add(story, [node("__Entity__:Thing", "The Engine")], [("new chunk", "HAS_ENTITY", "The Engine")])
    add(story, relationships=[("The Engine", "HUMS_AT", "Byron")])
    run = audit(story, duplicates=True)
    kgwork.approve(run, repairs=list(run.repairs()["repair"]), reviewer="test")
    apply(run, story)
    later = audit(story)
    assert counts(later) == {"removed_by_repairs": 1}
    assert counts(later, "facts") == {"removed_by_repairs": 1, "added_by_repairs": 1}


@pytest.mark.parametrize("purged", [False, True])
@pytest.mark.parametrize("audited_between", [False, True])
def test_what_was_forgotten_is_counted_and_never_named(command, story, purged, audited_between):
    settings("[thresholds]\nlost_entities = 0\nlost_facts = 0")
    edit(story, "Ada", embedding=[0.5])  # so that Byron has a finding, which the forget ends
    audit(story)
    run = approved(story, forget="old.txt")
    if audited_between:
        audit(story)
    apply(run, story)
    if purged:
        kgwork.purge(run)
        assert [file for file in files_naming("Byron") if "names.json" in file] == []
    status, printed = command("audit", "--graph", story, "--check", "--no-report")
    later = kgwork.Run()
    later.write_report()
    assert (status, counts(later), counts(later, "facts")) == (0, {"forgotten": 1}, {"forgotten": 1})
    assert "Lost: nothing. Forgotten: 1 entity and 1 fact." in printed
    assert ("Only the totals" in printed) == purged
    assert "Byron" not in printed
    assert later.summary["since"]["fixed"]["missing_embeddings"] == 1
    assert [file for file in files_naming("Byron") if Path(file).parent.samefile(later.path)] == []
    assert counts(audit(story)) == {}


def test_a_forget_that_was_cut_off_is_not_named_either(story, monkeypatch):
    run = approved(story, forget="old.txt")
    with monkeypatch.context() as cut_off:  # after the graph's commit, before the journal says so
        cut_off.setattr(Writer, "_write_rows", lambda _: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            apply(run, story)
    assert counts(audit(story)) == {"forgotten": 1}


@pytest.mark.parametrize("purged", [False, True])
def test_a_forget_in_an_imported_copy_is_not_named_by_the_folders_audit(purged):
    folder = write_folder()
    kgwork.import_graph(folder, "copy.db")
    run = repair("copy.db", forget="a.txt")
    audit(folder)
    if purged:
        kgwork.purge(run)
    kgwork.export_graph(folder, "copy.db", format="lightrag")
    later = audit(folder)
    assert (counts(later), found(later, "lost_entities")) == ({"lost" if purged else "forgotten": 1}, [])


def test_a_repair_of_another_graph_hides_no_loss(story):
    shutil.copy(story, "other.db")
    audit(story)
    repair("other.db", forget="old.txt")
    remove(story, "Byron")
    assert counts(audit(story)) == {"lost": 1}


def test_only_the_latest_audit_keeps_names_and_only_names(story):
    edit(story, "Ada", description="A mathematician.")
    runs = audit(story), audit(story)
    assert [(run.path / "names.json").exists() for run in runs] == [False, True]
    stored = json.loads((runs[1].path / "names.json").read_text())
    assert (sorted(stored["names"]), stored["types"]) == (sorted(frameworks.ENTITIES), ["KNOWS"])
    assert files_naming("mathematician") == []
    assert (runs[1].path / "names.json").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("how", ["purge", "retention"])
def test_purge_and_retention_take_the_names_away(story, how):
    audit(story)
    remove(story, "Byron")
    run = kgwork.audit(story)
    if how == "purge":
        kgwork.purge(run)
    else:
        age_runs(days=3)
        settings("retention_days = 2")
        other = "other.db"
        shutil.copy(story, other)
        remove(other, "Engine")
        audit(other)
    assert files_naming("Byron") == files_naming("Engine") == []
    assert counts(kgwork.Run(run.path)) == {"lost": 1}


@pytest.mark.parametrize("names", [None, "{"], ids=["of version 1", "damaged"])
def test_without_the_earlier_names_the_totals_are_compared(story, names):
    file = audit(story).path / "names.json"
    file.write_text(names) if names else file.unlink()
    remove(story, "Byron", "Engine")
    settings("[thresholds]\nlost_entities = 1")
    run = kgwork.audit(story)
    assert (counts(run), run.summary["since"]["entities"]["by_name"]) == ({"lost": 2}, False)
    assert run.summary["failures"] == ["Lost entities: 2, above the limit of 1."]
    assert "Only their number is known." in (run.path / "report.html").read_text()
