"""Names, facts and descriptions are compared with the text that they cite."""

import shutil
from pathlib import Path

import pytest

import kgwork
from kgwork._checks.in_source import DESCRIPTIONS, FACTS, IN_SOURCE, NAMES
from kgwork._checks.text.names import forms_of
from kgwork._checks.text.passage import Passage
from kgwork._cli.sample import sample_graph
from kgwork._frameworks.load import load
from kgwork._graph.connect import open_store
from kgwork._report.words import audit_in_words
from kgwork._runs import folder
from tests.helpers import extractions, frameworks
from tests.helpers.graphs import (
    add,
    apply,
    audit,
    chunk,
    edit,
    found,
    node,
    related,
    remove,
    repair,
    settings,
    stored_findings,
    titled,
)
from tests.helpers.lightrag_index import Folder, new_index

MILL = "It rained. Orla Venn runs Harrow Mill, which stands on the river Teal and grinds 1,200 tons of rye."


def details(run, check):
    rows = run.findings().query("check == @check")
    return dict(zip(rows["subject"], rows["detail"], strict=True))


def mill(graph, *names, facts=(), text=MILL, **described):
    """Everything cites the one chunk."""
    names = dict.fromkeys(["Orla Venn", "Harrow Mill", *names])
    nodes = [
        titled(name, "c", **({"description": described[name]} if name in described else {})) for name in names
    ]
    sources = [node("__Document__", "d", title="mill.txt"), chunk("c", "d", text=text)]
    add(graph, [*sources, *nodes], [related(*fact, "c") for fact in [("Orla Venn", "Harrow Mill"), *facts]])
    return graph


def is_in(name, text):
    return any(form.is_in(Passage(text)) for form in forms_of(name, ()))


def test_a_name_is_found_in_the_forms_that_a_model_gives_it():
    pairs = [
        ('"SÃO BENTO"', "They reached Sao Bento."),
        ("Lodz", "She left Łódź."),
        ("Bakeries", "Orla\u2019s bakery is shut."),
        ("Иван Петров", "Книга написана Иваном Петровым."),
        ("World Health Organization", "The WHO met."),
        ("United States of America", "Made in the U.S. last year."),
        ("NASA", "The National Aeronautics and Space Administration"),
        ("TNF", "levels of tumor necrosis factor"),
        ("Tumour necrosis factor (TNF)", "TNF rose."),
        ("Ebenezer Scrooge", "And so Mr Scrooge went home."),
        ("Acme Corp.", "It was sold to Acme."),
        ("StoreManager", "Ask the store manager."),
        ("2024-01-15", "On 15 January 2024"),
        ("门店经理", "我们的门店经理负责退款。"),
        ("サクラ銀行", "彼はサクラ銀行で働く。"),
        ("서울", "그는 서울에서 일한다."),
        ("กรุงเทพ", "เขาทำงานที่กรุงเทพมหานคร"),
        ("दिल्ली", "वह दिल्ली में रहता है।"),
        ("C++", "Written in C++."),
    ]
    assert [name for name, text in pairs if not is_in(name, text)] == []


def test_a_name_is_not_found_in_what_only_resembles_it():
    pairs = [
        ("Jane Venn", MILL),
        ("Moon Agency", "An agency let the mill."),
        ("Flight 447", "Flight 93 landed."),
        ("Ann", "The annual report"),
        ("Firm1", "Firm12 is new."),
        ("EU", "Each uncle came."),
        ("月球基地", "我们的门店经理负责退款。"),
        ("Gold Futures", "The gold was kept for the future."),
    ]
    assert [name for name, text in pairs if is_in(name, text)] == []


def test_invented_entities_are_listed_with_all_their_facts(graph):
    run = audit(
        mill(
            graph, "Moon Agency", "Jane Roe", facts=[("Moon Agency", "Jane Roe"), ("Harrow Mill", "Jane Roe")]
        )
    )
    assert found(run, NAMES) == ["Jane Roe", "Moon Agency"]
    assert details(run, FACTS) == {
        "Moon Agency → Jane Roe": "Neither end is in the chunk that it cites. "
        "Nearest, in mill.txt: “It rained.”",
        "Harrow Mill → Jane Roe": "Jane Roe is not in the chunk that it cites. "
        f"Nearest, in mill.txt: “{MILL[11:]}”",
    }
    assert all(finding.element for finding in stored_findings(run).findings)
    summary = run.summary
    assert summary["in_text"] == {
        "share": 3 / 7,
        "names": 2,
        "facts": 1,
        "names_examined": 4,
        "facts_examined": 3,
    }
    assert summary["verdict"].endswith("references of 4 entities. Not found in their text: 2 names, 2 facts.")
    assert summary["passed"]
    settings("[thresholds]\nfacts_not_in_source = 1")
    assert audit(graph).summary["failures"] == ["Facts not in their text: 2, above the limit of 1."]


@pytest.mark.parametrize("story", ["neo4j-graphrag", "graph-builder", "langchain", "llamaindex", "graphiti"])
def test_each_profile_with_text_is_compared(embedded_graph, story):
    add(embedded_graph, *frameworks.STORIES[story]())
    for name, text in frameworks.TEXTS.items():
        source, values = (name, "content") if story == "graphiti" else (f"{name} chunk", "text")
        edit(embedded_graph, source, **{values: text.replace("Byron", "nobody")})
    run = audit(embedded_graph)
    assert (found(run, NAMES), len(found(run, FACTS))) == (["Byron"], 1)


def test_lightrag_is_compared_in_place_imported_and_with_sources(embedded_graph):
    index = new_index()
    for row in index["text_chunks"].values():
        row["content"] = row["content"].replace("Nia Holt", "Nobody")
    index["nodes"]["Amber Weir"]["description"] += "<SEP>A famous opera singer who toured several continents."
    stored = Folder().save(index)
    kgwork.import_graph(stored.graph, "imported.db")
    for run in stored.audit(), audit("imported.db"):
        assert (found(run, NAMES), found(run, DESCRIPTIONS)) == (["Nia Holt"], ["entity Amber Weir"])
    add(embedded_graph, *frameworks.lightrag())
    assert audit(embedded_graph).summary["in_text"]["share"] is None
    assert audit(embedded_graph, sources=frameworks.lightrag_sources()).summary["in_text"]["share"] == 1


def test_what_has_no_text_is_neither_flagged_nor_counted(embedded_graph):
    mill(embedded_graph, text=" ")
    summary = audit(embedded_graph).summary
    assert [summary["checks"][name]["examined"] for name in IN_SOURCE] == [0, 0, 0]
    assert summary["verdict"].endswith("There is no text to compare them with.")


def test_a_fact_may_call_one_end_she_if_its_text_bears_out_the_description(embedded_graph):
    mill(embedded_graph)
    nodes = [chunk("e", "d", text="She bought the Old Forge and Oak Barn."), titled("Old Forge", "e")]
    facts = {"Old Forge": "Orla Venn bought the old forge and an oak barn.", "Oak Barn": "Sold."}
    stated = [(*related("Orla Venn", end, "e"), said) for end, said in facts.items()]
    add(
        embedded_graph,
        [*nodes, titled("Oak Barn", "e")],
        [(*f[:3], f[3] | {"description": f[4]}) for f in stated],
    )
    assert found(audit(embedded_graph), FACTS) == ["Orla Venn → Oak Barn"]


def test_descriptions_with_other_words_names_or_numbers(embedded_graph):
    described = {
        "Orla Venn": "Orla Venn is a decorated astronaut who commanded three lunar missions.",
        "Harrow Mill": "A mill on the river. It grinds 4,500 tons of rye.",
        "Teal": "A waterway flowing through Yorkshire.",
        "Rye": "The cereal of which the mill is grinding 1200 tons.",
    }
    listed = details(audit(mill(embedded_graph, "Teal", "Rye", **described)), DESCRIPTIONS)
    assert sorted(listed) == ["entity Harrow Mill", "entity Orla Venn", "entity Teal"]
    assert (
        "a number that is not in the chunk that it cites. Described as: “It grinds 4,500"
        in listed["entity Harrow Mill"]
    )


def test_aliases_count_and_what_a_person_gave_is_not_flagged(embedded_graph):
    mill(embedded_graph, "The Owner", "Teal")
    edit(embedded_graph, "The Owner", aliases=["Orla Venn"])
    said = "A listed building whose wheel was restored by volunteers."
    edits = [
        {"action": "rename", "entity": "Teal", "to": "Blackwater"},
        {"action": "set", "entity": "Harrow Mill", "property": "description", "value": said},
    ]
    run = audit(embedded_graph, edits=edits)
    kgwork.approve(run, repairs=run.repairs()["repair"], reviewer="test")
    apply(run, embedded_graph)
    after = audit(embedded_graph)
    assert [found(after, name) for name in IN_SOURCE] == [[], [], []]


def test_prompt_examples_are_marked_and_a_graph_of_them_is_said_once(embedded_graph):
    mill(embedded_graph, "NOAH CARTER", "Tokyo", "Cruz", "Gold Futures", "Alex", text=f"{MILL} Alex helps.")
    listed = details(kgwork.audit(embedded_graph, run="run"), NAMES)
    printed = "\n".join(audit_in_words(folder.read_summary(Path("run"))))
    assert sorted(listed) == ["Cruz", "Gold Futures", "NOAH CARTER", "Tokyo"]
    assert all("It is an example in LightRAG's prompt." in detail for detail in listed.values())
    assert "References intact: 100%" in printed
    assert "Found in their text: 50% (3 of 7 names, and both ends of 1 of 1 fact)." in printed
    page = Path("run/report.html").read_text(encoding="utf-8")
    assert [text.count("Most names are not in the text") for text in (printed, page)] == [1, 1]
    assert 'class="card sound"' not in page
    assert "Found in their text" in Path("reports/index.html").read_text(encoding="utf-8")


def test_a_fixed_finding_keeps_no_quote(embedded_graph):
    audit(mill(embedded_graph, "Jane Roe"))
    remove(embedded_graph, "Jane Roe")
    fixed = [one for one in stored_findings(audit(embedded_graph)).fixed if one.check == NAMES]
    assert [one.detail for one in fixed] == ["The name is not in the chunk that it cites."]


def test_a_disabled_source_is_compared_and_not_quoted(embedded_graph):
    result = extractions.result("memo", "Ada", "Zed") | {"chunks": [{"sentences": ["Ada is ill.", "Very."]}]}
    extractions.commit([result], embedded_graph)
    assert "Ada is ill." in details(audit(embedded_graph), NAMES)["Zed"]
    kgwork.disable_source("memo", embedded_graph)
    assert details(audit(embedded_graph), NAMES) == {"Zed": "The name is not in the chunk that it cites."}


@pytest.mark.parametrize("forget", [{"forget": "note.txt"}, {"forget_entity": "Ivo Marsh"}])
def test_a_purged_forget_leaves_no_quote_in_any_run(embedded_graph, forget):
    """Jane Roe stays, and the sentence that her finding quotes is cut off before the forgotten name."""
    text = f"A zebra{' stripe' * 40} was seen by Ivo Marsh. The mill stands."
    nodes = [node("__Document__", "n", title="note.txt"), chunk("e", "n", text=text)]
    add(mill(embedded_graph), [*nodes, titled("Ivo Marsh", "e"), titled("Jane Roe", "c", "e")])
    assert "zebra" in details(kgwork.audit(embedded_graph), NAMES)["Jane Roe"]
    run = audit(embedded_graph, **forget)
    assert "zebra" not in details(run, NAMES)["Jane Roe"]
    kgwork.approve(run, kinds="forget", reviewer="test")
    apply(run, embedded_graph)
    audit(embedded_graph)
    kgwork.purge(run, yes=True)
    files = [path for path in Path("reports").rglob("*") if path.is_file()]
    assert [path for path in files if b"zebra" in path.read_bytes()] == []
    assert kgwork.verify(run).clean


@pytest.mark.parametrize("key", ["4711", "memo"])
def test_a_purge_takes_the_quotes_of_an_earlier_version(embedded_graph, key):
    def commit(key, name, sentence):
        result = extractions.result(key, "Ada", "Zed") | {"chunks": [{"sentences": [sentence]}]}
        extractions.commit([result | {"source": result["source"] | {"name": name}}], embedded_graph)

    commit("other", "memo", "Nothing.")
    commit(key, key, "Ada hid the ocelot.")
    run = audit(embedded_graph)
    assert "ocelot" in details(run, NAMES)["Zed"]
    commit(key, key, "Ada met Zed.")
    kgwork.purge(repair(embedded_graph, forget=key), yes=True)
    assert [file for file in run.path.iterdir() if b"ocelot" in file.read_bytes()] == []


def test_the_nearest_sentence_has_a_like_word_and_is_quoted_from_near_it(embedded_graph):
    text = f"It rains. The {'very ' * 60}poor and destitute suffer."
    add(embedded_graph, [node("__Document__", "d"), chunk("c", "d", text=text), titled("DESTIUTE", "c")])
    (detail,) = audit(embedded_graph).findings().query("check == 'names_not_in_source'")["detail"]
    assert detail.endswith(f"\u201c…{'very ' * 8}poor and destitute suffer.\u201d")


def test_the_sample_has_one_invented_fact(embedded_graph):
    with open_store(embedded_graph) as store:
        load(store, sample_graph())
    run = audit(embedded_graph)
    assert (found(run, NAMES), found(run, FACTS)) == (["Themis"], ["Themis → Saturn"])


@pytest.mark.parametrize(
    "name", ["graphrag-dulce", "graphrag-verbs", "graphrag-legacy", "lightrag-nano-carol"]
)
def test_few_facts_of_a_public_graph_are_flagged(shared_data, name):
    check = audit(shutil.copytree(shared_data / name, name)).summary["checks"][FACTS]
    assert check["found"] < 0.05 * check["examined"]
