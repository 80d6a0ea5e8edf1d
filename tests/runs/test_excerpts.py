"""The sentences that a run keeps as evidence for its repairs and findings."""

import shutil

import pytest

import kgwork
from kgwork._report.excerpts import excerpt_html
from kgwork._runs.folder import read_excerpts
from tests.helpers.graphs import add, apply, audit, chunk, node, related, repair, titled

MILL = "It rained all week. Orla Venn sold the mill to Piet Lom. The ocelot slept through it."
FARM = "Nothing grew that year. Dr Orla Venn kept bees on the farm. Piet Lom was away."


@pytest.fixture
def story(embedded_graph):
    nodes = [
        *(node("__Document__", name, title=f"{name}.txt") for name in ("mill", "farm")),
        *(chunk("m", "mill", text=MILL), chunk("f", "farm", text=FARM)),
        *(titled("ORLA VENN", "m"), titled("Orla Venn", "f"), titled("PIET LOM", "m", "f", "gone")),
    ]
    add(embedded_graph, nodes, [related("ORLA VENN", "PIET LOM", "m", "gone")])
    return embedded_graph


def shown(run):
    kinds, stored = run.repairs().set_index("repair")["kind"], read_excerpts(run.path).repairs
    return {(kinds[n], name, own.document, own.sentence) for n in stored for name, own in stored[n]}


def test_a_repair_has_the_sentence_of_what_it_is_about(story):
    sold, kept = "Orla Venn sold the mill to Piet Lom.", "Dr Orla Venn kept bees on the farm."
    assert shown(kgwork.audit(story, duplicates=True)) == {
        ("prune", "PIET LOM", "mill.txt", sold),
        ("prune", "ORLA VENN → PIET LOM", "mill.txt", sold),
        ("merge", "ORLA VENN", "mill.txt", sold),
        ("merge", "Orla Venn", "farm.txt", kept),
    }


def test_what_survives_a_forget_is_shown_by_a_surviving_sentence(story):
    run = kgwork.audit(story, forget="mill.txt")
    assert {row[2:] for row in shown(run) if row[1] == "PIET LOM"} == {("farm.txt", "Piet Lom was away.")}
    assert {own.document for own in read_excerpts(run.path).findings.values()} == {"farm.txt"}


@pytest.mark.parametrize("forget", [{"forget": "mill.txt"}, {"forget_entity": "PIET LOM"}])
def test_a_purge_takes_the_forgotten_passages_out_of_other_runs(story, forget):
    add(story, [titled("NOBODY", "m")])
    repair(story)
    earlier = kgwork.audit(story)
    assert b"sold the mill" in (earlier.path / "excerpts.json").read_bytes()
    kgwork.purge(repair(story, **forget), yes=True)
    assert [file.name for file in earlier.path.iterdir() if b"sold the mill" in file.read_bytes()] == []


def test_a_purge_spares_a_waiting_run_that_only_has_the_name_of_the_document(embedded_graph):
    nodes = [node("__Document__", "1", title="mill.txt"), node("__Document__", "2", title="farm.txt")]
    nodes += [chunk("m", "1", text=MILL), chunk("f", "2", text="They kept bees on the farm.")]
    add(embedded_graph, [*nodes, titled("ORLA VENN", "m"), titled("BEES", "f", "gone")])
    waiting, forget = audit(embedded_graph), audit(embedded_graph, forget="mill.txt")
    kgwork.approve(forget, kinds="forget", reviewer="test")
    apply(forget, embedded_graph)
    kgwork.purge(forget, yes=True)
    assert len(kgwork.approve(waiting, all=True, reviewer="test")) == 1
    assert [file.name for file in waiting.path.iterdir() if b"mill.txt" in file.read_bytes()] == []


def test_the_purge_of_a_forget_that_was_applied_to_a_copy_reaches_the_runs_of_that_copy_alone(story):
    shutil.copy(story, "copy.db")
    of_original, of_copy = (audit(graph, forget="mill.txt") for graph in (story, "copy.db"))
    forget = audit(story, forget="mill.txt")
    kgwork.approve(forget, kinds="forget", reviewer="test")
    apply(forget, "copy.db")
    kgwork.purge(forget)
    assert (of_original.state, of_copy.state) == ("waiting", "purged")


def test_an_audit_without_a_report_keeps_no_passage(story):
    assert not (audit(story).path / "excerpts.json").exists()


def test_beside_the_forget_of_an_entity_what_stays_is_shown_by_a_text_that_loses_nothing(story):
    add(story, [chunk("b", "farm", text="The bees swarmed."), titled("BEES", "b", "gone")])
    run = kgwork.audit(story, forget_entity="PIET LOM")
    assert {row[1:] for row in shown(run) if row[0] == "prune"} == {("BEES", "farm.txt", "The bees swarmed.")}


def test_a_sentence_that_names_one_end_of_a_fact_says_so(story):
    add(story, [titled("ORLA'S SON", "m")], [related("ORLA VENN", "ORLA'S SON", "m", "gone")])
    stored = read_excerpts(kgwork.audit(story).path).repairs.values()
    captions = {name: excerpt_html(own).partition("<cite>")[2] for some in stored for name, own in some}
    assert captions["ORLA VENN → ORLA'S SON"].startswith(
        "Only one of the two is named in this sentence of mill"
    )
    assert captions["ORLA VENN → PIET LOM"].startswith("mill.txt")
