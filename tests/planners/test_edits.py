"""Each action of the edits file, on every profile, and what a row that cannot be planned is told."""

import datetime as dt
import json
from pathlib import Path

import pytest

import kgwork
from tests.helpers import corpora, frameworks
from tests.helpers import graphs as g
from tests.helpers.edits import (
    add,
    make,
    merge,
    messages,
    proposed,
    remove,
    rename,
    retype,
    retype_all,
    setting,
    split,
)
from tests.helpers.extractions import commit, facts, nodes, result
from tests.helpers.graphs import apply, audit, content, found, skipped, undo


@pytest.fixture(params=frameworks.STORIES)
def story(request, embedded_graph):
    g.add(embedded_graph, *frameworks.STORIES[request.param]())
    return {"sources": frameworks.lightrag_sources()} if request.param == "lightrag" else {}


@pytest.fixture
def plain(embedded_graph):
    g.add(embedded_graph, *frameworks.langchain())
    return embedded_graph


def seen(graph, **options):
    """The entities' names, and the facts' ends."""
    snapshot = kgwork.snapshot(graph, **options)
    names = snapshot.entities["name"]
    ends = zip(snapshot.facts["start"], snapshot.facts["end"], strict=True)
    return sorted(names), sorted((names[start], names[end]) for start, end in ends)


def test_every_action_on_every_profile(embedded_graph, story):
    graph, before = embedded_graph, content(embedded_graph)
    run = make(
        graph,
        rename("ada", "Ada King"),
        retype("Ada King", "Mathematician"),
        setting("Ada King", "born", 1815),
        remove("Byron"),
        add("Ada King", "PROGRAMMED", "Engine"),
        remove(["Ada", "KNOWS", "Carl"]),
        merge("Carl", "Engine", into="Babbage"),
        **story,
    )
    assert seen(graph, **story) == (["Ada King", "Babbage"], [("Ada King", "Babbage")])
    ada = next(n for n in g.read(graph)[0] if n.properties.get("born") == 1815)
    assert "Mathematician" in (*ada.labels, *ada.properties.values())
    assert "Ada" not in [value for name, value in ada.properties.items() if name != "tag"]
    later = audit(graph, **story)
    assert (later.summary["passed"], g.planned(later)) == (True, [])
    assert skipped(undo(run, graph)) == {}
    assert content(graph) == before


def test_a_split_moves_what_the_document_supports(embedded_graph, story):
    graph = embedded_graph
    if any("triplet_source_id" in node.properties for node in g.read(graph)[0]):
        g.add(graph, relationships=[("new chunk", "MENTIONS", "Carl")])
    make(graph, split("Carl", "Carl the builder", "new.txt"), **story)
    names, pairs = seen(graph, **story)
    assert names == ["Ada", "Byron", "Carl", "Carl the builder", "Engine"]
    assert ("Carl the builder", "Engine") in pairs
    assert ("Carl", "Engine") not in pairs
    assert ("Ada", "Carl") in pairs
    later = audit(graph, **story)
    assert (later.summary["passed"], g.planned(later)) == (True, [])
    g.repair(graph, forget="new.txt", **story)
    assert seen(graph, **story)[0] == ["Ada", "Byron", "Carl"]


def test_a_rename_follows_into_references_and_a_removal_cuts_them(graph):
    cites = g.entity("Byron", ("father of kg://Ada, not kg://Adam", "doc://d"), ("x", "kg://Carl"))
    others = [g.entity(name, "doc://d") for name in ("Ada", "Adam", "Carl")]
    links = [(name, "SOURCE", "d") for name in ("Ada", "Adam", "Carl", "Byron")]
    links += [("Byron", "SOURCE", name) for name in ("Ada", "Adam", "Carl")]
    g.add(graph, [g.document("d"), cites, *others], links)
    make(graph, rename("Ada", "Ada King"), remove("Carl"))
    entries = json.loads(g.properties(graph)["Byron"]["[a]"])
    assert entries == [{"value": "father of kg://Ada King, not kg://Adam", "source_id": "doc://d"}]
    assert audit(graph).summary["passed"]


def test_a_reference_that_came_after_the_audit_stops_a_rename(embedded_graph):
    graph = embedded_graph
    g.add(graph, [g.document("d"), g.entity("Ada", "doc://d")], [("Ada", "SOURCE", "d")])
    run = g.approved(graph, edits=[rename("Ada", "Ada King")])
    g.add(graph, [g.entity("Byron", ("kg://Ada", "doc://d"))])
    assert skipped(apply(run, graph)) == {"Ada": "Byron has come to refer to Ada since the audit."}


def test_edits_of_a_committed_graph_are_searched_and_outlast_the_next_commit(embedded_graph):
    graph, ann = embedded_graph, {"name": "Ann", "external_id": 1}
    first = result("a.txt", ann | {"description": "A nurse"}, "Bo", facts=[("Ann", "HELPS", "Bo")])
    second = result("b.txt", ann | {"description": "A pilot"}, "Cy", facts=[("Ann", "FLIES", "Cy")])
    commit([first], graph), commit([second], graph)
    rows = [split("Ann", "Ann Reed", "b.txt"), rename("Bo", "Boris"), setting("Cy", "role", "owner")]
    make(graph, *rows, add("Boris", "MET", "Cy"))
    assert [nodes(graph)[name]["description"] for name in ("Ann", "Ann Reed")] == ["A nurse", "A pilot"]
    assert kgwork.search("Boris", graph)["name"].tolist()[0] == "Boris"
    edited = sorted(facts(graph))
    assert edited == [("Ann", "HELPS", "Boris"), ("Ann Reed", "FLIES", "Cy"), ("Boris", "MET", "Cy")]
    commit([first, second], graph)
    assert sorted(facts(graph)) == edited
    commit([result("b.txt", "Di")], graph)
    assert nodes(graph)["Cy"]["role"] == "owner"
    assert g.planned(audit(graph)) == [("delete", "Ann Reed")]


@pytest.mark.parametrize("row", [setting("Byron", "born", 1788), add("Byron", "SAW", "Engine")])
def test_what_a_person_gave_outlasts_its_source_but_not_a_forget(embedded_graph, story, row):
    graph = embedded_graph
    make(graph, row, **story)
    forget = g.approved(graph, forget="old.txt", edits=[row, setting("Engine", "kind", "brass")], **story)
    assert (list(messages(forget)), proposed(forget)) == ([1], ["Engine"])
    assert skipped(apply(forget, graph)) == {}
    assert seen(graph, **story)[0] == ["Ada", "Carl", "Engine"]
    later = audit(graph, edits=[row], **story)
    assert "Byron" not in f"{later.summary} {later.findings().to_csv()}"
    assert list(messages(later)) == [1]
    assert skipped(undo(forget, graph)) == {}
    if story:
        frameworks.lightrag_sources(["new"])
    else:
        g.remove(graph, "old chunk", "old")
    g.repair(graph, **story)
    assert "Byron" in seen(graph, **story)[0]
    assert "delete" not in dict(g.planned(audit(graph, **story)))


def test_an_orphan_that_a_row_names_is_not_deleted_beside_its_edit(plain):
    g.add(plain, [g.node("__Entity__:Thing", name) for name in ("Lone", "Junk")])
    run = g.repair(plain, edits=[setting("Lone", "note", "kept"), remove("Junk")])
    assert g.planned(run) == [("delete", "Junk"), ("edit", "Junk"), ("edit", "Lone")]
    assert g.properties(plain)["Lone"]["note"] == "kept"


def test_rows_that_cannot_be_planned_are_told_why_and_the_others_are_planned(plain):
    g.add(plain, [g.node("__Entity__:Thing", "CARL")], [("old chunk", "MENTIONS", "CARL")])
    g.settings('[[protect]]\nproperties = { id = "Engine" }')
    run = audit(
        plain,
        edits=[
            retype("Bryon", "Poet"),
            remove("carl"),
            rename("Ada", "byron"),
            setting("Ada", "born", 1815),
            setting("ADA", "born", 1816),
            rename("Byron", "George"),
            rename("Byron", "Noel"),
            remove("Engine"),
            setting(["Byron", "Ada"], "note", "x"),
            setting("Ada", "kgwork_edits", "x"),
            split("Ada", "Other", "old.txt", "new.txt"),
            split("Ada", "Other", "od.txt"),
            retype_all("Thnig", "Object"),
            {"action": "rename", "entity": "Ada", "too": "x"},
            remove(["Carl", "Engine"]),
            retype("Ada", "Session"),
            setting("Carl", "note", "fine"),
        ],
    )
    assert messages(run) == {
        1: "No entity has the name or key 'Bryon'. The nearest: 'Byron'.",
        2: "'carl' fits 2 entities: 'Carl' (Thing); 'CARL' (Thing). Name one by its exact spelling.",
        3: "There is an entity called 'Byron' already. If the two are one, merge them. "
        "Otherwise choose another name.",
        4: "Row 5 gives the same born another value. Keep one of the two.",
        5: "Row 4 gives the same born another value. Keep one of the two.",
        6: "Row 7 gives 'Byron' the name 'Noel'. Keep one of the two.",
        7: "Row 6 gives 'Byron' the name 'George'. Keep one of the two.",
        8: "Engine is protected, so no edit may change it or its facts.",
        9: "The graph has no such fact. It has Ada —KNOWS→ Byron.",
        10: "kgwork or the framework looks after `kgwork_edits`, so no edit may set it.",
        11: "All the sources of 'Ada' are named, so nothing would stay. Rename it.",
        12: "No document has the key or name 'od.txt'. The nearest: 'old.txt'.",
        13: "Nothing has the type 'Thnig'. The nearest: 'Thing'.",
        14: "The action rename has no key `too`. Did you mean `to`?",
        15: "Engine is protected, so no edit may change it or its facts.",
        16: "With that, the profile langchain would not take it for an entity.",
    }
    assert (proposed(run), run.summary["passed"]) == (["Carl"], False)


@pytest.mark.parametrize(
    ("rows", "names"),
    [
        ([setting("Ada", "n", 1), rename("Ada", "B"), rename("B", "C")], ["Byron", "C", "Carl", "Engine"]),
        (
            [rename("Ada", "T"), rename("Carl", "Ada"), rename("T", "Carl")],
            ["Ada", "Byron", "Carl", "Engine"],
        ),
        ([remove("Ada"), rename("Carl", "Ada")], ["Ada", "Byron", "Engine"]),
        ([merge("Ada", into="Byron"), rename("Carl", "Ada")], ["Ada", "Byron", "Engine"]),
        ([rename("Ada", "A"), split("A", "Ada", "new.txt")], ["A", "Ada", "Byron", "Carl", "Engine"]),
        ([split("Ada", "T", "new.txt"), merge("T", into="Engine")], ["Ada", "Byron", "Carl", "Engine"]),
        ([remove(["Ada", "Carl"]), add("Ada", "KNOWS", "Carl", n=1)], ["Ada", "Byron", "Carl", "Engine"]),
        ([retype_all("Thing", "Object"), retype("Ada", "Thing")], ["Ada", "Byron", "Carl", "Engine"]),
    ],
)
def test_a_file_that_uses_a_name_again_is_in_force_after_one_apply(plain, rows, names):
    make(plain, *rows)
    assert seen(plain)[0] == names


ELEMENT = {"type": "Element"}


@pytest.mark.parametrize(
    "rows",
    [
        [remove("apple")],
        [rename("apple", "Pear")],
        [rename("apple", "Junk"), remove("Junk")],
        [remove(["Ada", "LIKES", "apple"]), setting("apple", "taste", "sour"), remove("apple")],
        [remove(["Ada", "knows", "Byron"])],
        [retype_all("Fruit", "Food")],
        [merge("Mercury", "Quicksilver", into="Quicksilver") | ELEMENT],
        [merge("Mercury", "Engine", into="Engine") | ELEMENT],
        [remove(["Ada", "LIKES", "Mercury"], **ELEMENT), rename("Mercury", "Hg", **ELEMENT)],
        [remove(["Ada", "LIKES", "Mercury"], **ELEMENT), remove("Mercury", **ELEMENT)],
        [add("Ada", "DRANK", "Mercury") | ELEMENT, rename("Mercury", "Hg", **ELEMENT)],
        [remove("Mercury", **ELEMENT), retype_all("Planet", "Element")],
        [remove(["Ada", "KNOWS", "Byron"]), retype(["Ada", "knows", "Byron"], "KNOWS")],
        [remove(["Ada", "Carl"]), rename("Carl", "Charles"), add("Ada", "MET", "Charles")],
        [add("Ada", "MET", "Carl"), rename("Ada", "A"), remove(["A", "MET", "Carl"])],
    ],
)
def test_a_row_that_is_in_force_does_not_move_on_to_a_namesake(embedded_graph, rows):
    graph, types = embedded_graph, {"apple": "Fruit", "Apple": "FRUIT", "Quicksilver": "Element"}
    named = [*types.items(), ("Mercury", "Element"), ("Mercury", "Planet")]
    g.add(graph, *frameworks.neo4j_graphrag())
    g.add(
        graph,
        [g.node(f"__KGBuilder__:__Entity__:{kind}", tag=name + kind, name=name) for name, kind in named],
        [
            *((name + kind, "FROM_CHUNK", "old chunk") for name, kind in named),
            *(("Ada", "LIKES", name + kind) for name, kind in named),
            ("Ada", "knows", "Byron"),
        ],
    )
    kgwork.purge(make(graph, *rows))
    later = audit(graph, edits=rows)
    assert (proposed(later), messages(later)) == ([], {})


def test_an_old_removal_does_not_take_a_fact_that_a_person_has_added_since(plain):
    make(plain, row := remove(["Ada", "Byron"]))
    make(plain, add("Ada", "CHILD_OF", "Byron"))
    assert audit(plain, edits=[row]).repairs()["unconfirmed"].tolist() == [True]


def test_an_edited_fact_outlasts_a_commit_without_it(embedded_graph):
    fact = ("Ann", "HELPS", "Bo")
    commit([result("a.txt", "Ann", "Bo", facts=[fact])], embedded_graph)
    make(embedded_graph, setting(fact, "note", "checked"))
    commit([result("a.txt", "Ann", "Bo", "Cy", facts=[fact])], embedded_graph)
    commit([result("a.txt", "Ann")], embedded_graph)
    assert (g.planned(audit(embedded_graph)), facts(embedded_graph)) == ([], [fact])


def test_a_name_cannot_be_set_to_nothing(embedded_graph):
    g.add(embedded_graph, *frameworks.neo4j_graphrag())
    run = audit(embedded_graph, edits=[setting("Ada", "name", value) for value in (None, "", 5)])
    assert messages(run) == dict.fromkeys([1, 2, 3], "`name` is its name, which must be text, and not empty.")


def test_type_and_tenant_tell_namesakes_apart(embedded_graph):
    graph = embedded_graph
    g.add(graph, *frameworks.graphiti())
    for key, labels, group in (
        ("fruit", "Entity:Fruit", "g"),
        ("firm", "Entity:Firm", "g"),
        ("h", "Entity", "h"),
    ):
        own = {"uuid": key, "name": "Apple", "group_id": group, "labels": labels.split(":")}
        g.add(graph, [(tuple(own["labels"]), own | {"tag": key})])
    assert "Name one by its key or `type` or `tenant`." in messages(audit(graph, edits=[remove("Apple")]))[1]
    make(
        graph,
        retype("Apple", "Food", type="fruit"),
        remove("Apple", type="Firm"),
        remove("Apple", tenant="h"),
    )
    assert [
        (n.labels, n.properties["labels"]) for n in g.read(graph)[0] if n.properties["name"] == "Apple"
    ] == [(("Entity", "Food"), ["Entity", "Food"])]


def test_a_rejected_edit_leaves_the_others_and_is_remembered(plain):
    rows = [
        merge("Byron", into="Ada"),
        rename("Carl", "Charles"),
        merge("Charles", into="Ada"),
        remove("Engine"),
    ]
    run = audit(plain, edits=rows)
    kgwork.approve(run, all=True, reject=[1, 2], reviewer="test")
    assert skipped(apply(run, plain)) == {}
    assert seen(plain) == (["Ada", "Byron"], [("Ada", "Byron")])
    assert audit(plain, edits=rows).repairs()["rejected"].tolist() == [True]


def test_a_split_needs_the_edits_that_give_the_new_entity_its_type(plain):
    run = audit(plain, edits=[retype("Ada", "Place"), split("Ada", "Ada II", "new.txt")])
    kgwork.approve(run, repairs=[2], reviewer="test")
    assert skipped(apply(run, plain)) == {"Ada": "It needs repair 1, which was not applied."}


def test_an_edit_is_skipped_only_if_what_it_reads_has_changed(plain):
    rows = [setting("Ada", "note", "x"), retype("Byron", "Poet"), remove("Engine"), rename("Carl", "Charles")]
    run = g.approved(plain, edits=[*rows, setting(["Ada", "Byron"], "note", "y")])
    g.edit(plain, "Ada", note="theirs")
    g.edit(plain, "Byron", note="theirs")
    g.add(
        plain, [g.node("__Entity__", "Charles")], [("Engine", "MADE_BY", "Byron"), ("Byron", "KNOWS", "Ada")]
    )
    assert skipped(apply(run, plain)) == {
        "Ada": "note of Ada has changed.",
        "Engine": "The labels, properties or relationships of Engine have changed.",
        "Carl": "Another node has the id 'Charles', so Carl cannot have it.",
        "Ada —KNOWS→ Byron": "A fact between Ada and Byron has changed.",
    }


def test_maintain_makes_edits_if_they_are_listed_but_never_a_split(plain):
    rows = 'edit = [{action="rename", entity="Byron", to="George"},'
    rows += '{action="split", entity="Ada", documents=["new.txt"], to="Other"}]'
    with open("edits.toml", "w") as file:
        file.write(rows)
    g.settings('edits = "edits.toml"')
    kgwork.maintain(plain, once=True, report=False)
    assert "Byron" in seen(plain)[0]
    g.settings('edits = "edits.toml"\n[maintain]\nkinds = ["edit"]')
    kgwork.maintain(plain, once=True, report=False)
    assert seen(plain)[0] == ["Ada", "Carl", "Engine", "George"]


def test_values_take_the_type_of_those_that_they_replace(graph):
    g.add(graph, *frameworks.graphiti())
    g.edit(graph, "Ada", age=36, seen={"datetime": "1850-01-01T00:00:00Z"}, tags=["a"], created_at=7)
    before, noon = content(graph), dt.datetime(1843, 9, 1, 12, 0, 0, 500_000)
    given = {"age": "37", "seen": "1851-02-03", "tags": "b | c", "wrote": noon}
    run = make(graph, *(setting("Ada", name, value) for name, value in given.items()))
    assert [g.properties(graph)["Ada"][name] for name in given] == [
        37,
        {"datetime": "1851-02-03T00:00:00Z"},
        ["b", "c"],
        {"localdatetime": "1843-09-01T12:00:00.5"},
    ]
    refused = messages(audit(graph, edits=[setting("Ada", "age", "old"), setting("Ada", "x", {"a": 1})]))
    assert (refused[1], list(refused)) == ("`age` holds a whole number, and 'old' is not that.", [1, 2])
    assert (skipped(undo(run, graph)), content(graph)) == ({}, before)


@pytest.mark.parametrize("has_service", [False, True])
def test_a_changed_text_gets_a_new_vector_or_is_listed(embedded_graph, service, has_service):
    def vector(text):
        return [float(len(text)), float(text.count("a")), 1.0]

    graph, (every, relationships) = embedded_graph, frameworks.graphiti()
    for labels, values in every:
        values |= {"name_embedding": vector(values["name"])} if labels == ("Entity",) else {}
    g.add(graph, every, relationships)
    service.answer = lambda request: (
        200,
        {"Content-Type": "application/json"},
        {"data": [{"index": n, "embedding": vector(text)} for n, text in enumerate(request.json["input"])]},
    )
    g.settings(f'[embedding_service]\nurl = "{service.url}/v1"\nmodel = "m"' * has_service)
    before, run = content(graph), make(graph, rename("Ada", "Ada Lovelace"), add("Byron", "SAW", "Engine"))
    assert g.properties(graph)["Ada Lovelace"]["name_embedding"] == vector(
        "Ada Lovelace" if has_service else "Ada"
    )
    (fact,) = (r.properties for r in g.read(graph)[1] if r.properties.get("name") == "SAW")
    assert (fact["fact"], fact["episodes"], fact["group_id"]) == ("Byron saw Engine.", [], "g")
    assert (fact["fact_embedding"] == vector("Byron saw Engine.")) == has_service
    listed = [] if has_service else ["entity Ada Lovelace", "fact Byron —SAW→ Engine"]
    assert found(audit(graph), "stand_in_vectors") == listed
    assert (skipped(undo(run, graph)), content(graph)) == ({}, before)


def test_slips_that_would_pass_for_an_edit_are_pointed_out(plain):
    g.edit(plain, "Ada", description="A countess")
    rows = [
        setting("Ada", "Description", "x"),
        setting("Ada", "descripton", "x"),
        merge("Byron", into="Carll"),
    ]
    run = audit(plain, edits=[*rows, rename("Bryon", "Carl"), retype_all("Thnig", "Thing"), remove("Engin")])
    assert list(messages(run)) == [1, 3]
    assert "It has `description`" in run.repairs()["notes"].item()
    assert run.summary["edits"]["found_nothing"] == [4, 5, 6]
    make(plain, remove("Engine"), add("Byron", "MET", "Carl"))
    later = audit(plain, edits=[remove("Engine")]).summary
    assert (later["edits"]["found_nothing"], later["health"]["share"]) == ([], 1)


def test_an_ingest_with_a_list_of_names_goes_on_after_a_rename_and_a_split(embedded_graph):
    graph, texts = embedded_graph, {"a.txt": "Mary Jones met John Smith.", "b.txt": "John Smith is a baker."}
    Path("names.csv").write_text("name\nMary Jones\nJohn Smith")
    corpora.ingest(corpora.write(texts), graph, names="names.csv")
    make(graph, rename("Mary Jones", "Mary Smith"), split("John Smith", "John the baker", "b.txt"))
    corpora.ingest(
        corpora.write({name: f"{text} It rained." for name, text in texts.items()}), graph, names="names.csv"
    )
    assert sorted(nodes(graph)) == ["John Smith", "John the baker", "Mary Smith"]


def test_a_retyped_entity_that_comes_back_with_its_old_type_is_merged_if_a_person_agrees(plain):
    rows = [retype("Ada", "Mathematician")]
    ada = next(node for node in g.read(plain)[0] if node.properties.get("id") == "Ada")
    make(plain, *rows)
    g.add(plain, [(ada.labels, ada.properties)])
    run = audit(plain, edits=rows)
    assert run.repairs().query("kind == 'edit'")["unconfirmed"].tolist() == [True]
    kgwork.approve(run, repairs=[g.number(run, "edit", "Ada and Ada")], reviewer="test")
    assert skipped(apply(run, plain)) == {}
    (labels,) = (node.labels for node in g.read(plain)[0] if node.properties.get("id") == "Ada")
    assert "Mathematician" in labels
    again = audit(plain, edits=rows)
    assert (proposed(again), messages(again)) == ([], {})
