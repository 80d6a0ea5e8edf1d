"""--forget-entity erases someone across documents, and keeps every sentence that does not name them."""

import json
from pathlib import Path

import pytest

import kgwork
from tests.helpers import graphrag_folders as graphrag
from tests.helpers import lightrag_index as lightrag
from tests.helpers.frameworks import episode, person, relates
from tests.helpers.graphs import (
    add,
    apply,
    audit,
    chunk,
    content,
    edges,
    found,
    node,
    properties,
    related,
    repair,
    settings,
    sha,
    skipped,
    titled,
    undo,
)


def told(graph, texts, entities, facts=(), **more):
    """Episodes, and the entities that each mentions."""
    nodes = [episode(name, content=text) for name, text in texts.items()]
    nodes += [person(name, **more.get(name.split()[0], {})) for name in entities]
    links = [(source, "MENTIONS", name) for name, sources in entities.items() for source in sources.split()]
    add(graph, nodes, [*links, *facts])
    return graph


def texts_in(graph):
    return {name: values["content"] for name, values in properties(graph).items() if "content" in values}


def test_the_sentences_go_with_all_that_rested_on_them(graph):
    texts = {
        "a": "Nia Holt sued Otto Crane. Otto Crane sails. NIA  HOLT lay in Elm Ward.",
        "b": "Elm Ward is near Slate Canal, says nia_holt@example.org. Otto Crane likes Slate Canal.",
        "c": "The Keeper slept.",
        "d": "Holtz and Niall row.",
    }
    entities = {"Nia Holt": "a b c", "Otto Crane": "a b", "Elm Ward": "a b", "Slate Canal": "b", "Holtz": "d"}
    facts = [
        relates("Nia Holt", "Otto Crane", "a"),
        relates("Otto Crane", "Slate Canal", "b"),
        relates("Elm Ward", "Slate Canal", "b"),
    ]
    more = {
        "Nia": {"aliases": ["The Keeper"]},
        "Otto": {"summary": "A sailor who was taken to court.", "status": "defendant"},
        "Holtz": {"enemies": ["Nia Holt", "Tom"], "notes": '{"by": "Nia Holt"}'},
    }
    before = content(told(graph, texts, entities, facts, **more))
    run = repair(graph, forget_entity="nia holt")

    assert texts_in(graph) == {
        "a": "Otto Crane sails.",
        "b": "Otto Crane likes Slate Canal.",
        "d": texts["d"],
    }
    left = properties(graph)
    assert left.keys() == {*"abd", "Otto Crane", "Slate Canal", "Holtz"}
    assert "status" not in left["Otto Crane"]
    assert [left["Otto Crane"]["summary"], left["Holtz"]["enemies"], left["Holtz"]["notes"]] == [
        "Otto Crane sails. Otto Crane likes Slate Canal.",
        ["Tom"],
        '{"by": "[removed]"}',
    ]
    assert audit(graph).summary["passed"]
    assert skipped(undo(run, graph)) == {}
    assert content(graph) == before


def test_sentences_that_may_mean_it_are_offered_and_approved_apart(embedded_graph):
    text = "Nia Holt met Otto Crane. She was ill. Rain fell. He sang. Holt left Otto Crane. Ben Holt stayed."
    entities = {"Nia Holt": "a", "Otto Crane": "a", "Ben Holt": "a"}
    graph = told(embedded_graph, {"a": text}, entities, Otto={"summary": "He knew her."})
    before, run = content(graph), audit(graph, forget_entity="Nia Holt")
    cuts = run.repairs().query("kind == 'cut'")
    assert offered(run) == ["She was ill.", "Holt left Otto Crane."]

    kgwork.approve(run, all=True, reviewer="a")
    assert skipped(apply(run, graph)) == {}
    assert texts_in(graph)["a"] == text.removeprefix("Nia Holt met Otto Crane. ")
    assert "Holt" not in properties(graph)["Otto Crane"]["summary"]
    kgwork.approve(run, repairs=cuts["repair"][1:], reviewer="b")
    assert skipped(apply(run, graph)) == {}
    assert texts_in(graph)["a"] == "She was ill. Rain fell. He sang. Ben Holt stayed."
    assert skipped(undo(run, graph)) == {}
    assert content(graph) == before


def test_a_name_of_one_word_spares_the_common_word_and_a_longer_name(embedded_graph):
    text = "Will rows. It will rain. Will County is flat. Will's Diary is lost."
    graph = told(embedded_graph, {"a": text}, dict.fromkeys(["Will", "Will County", "Will's Diary"], "a"))
    run = audit(graph, forget_entity="Will")
    kgwork.approve(run, kinds="forget", reviewer="a")
    assert skipped(apply(run, graph)) == {}
    assert texts_in(graph)["a"] == "It will rain. Will County is flat."
    assert properties(graph).keys() == {"a", "Will County"}
    assert found(run, "forget_leftovers") == ["entity Will County"]


def offered(run):
    return [reason.partition("It reads: ")[2] for reason in run.repairs().query("kind == 'cut'")["reason"]]


def test_an_alias_that_anybody_may_have_counts_only_in_its_own_sources(embedded_graph):
    others = "Marta Nowak bakes. Marta sells bread. Ask the boss."
    texts = {"a": "Marta Kowal rows. Marta is ill. Rain fell. The boss sings.", "b": f"{others} Kowi is ill."}
    graph = told(
        embedded_graph, texts, {"Marta Kowal": "a"}, Marta={"aliases": ["Marta", "the boss", "Kowi"]}
    )
    add(graph, [person("Marta Nowak", summary="Marta is a baker.")], [("b", "MENTIONS", "Marta Nowak")])
    run = repair(graph, forget_entity="Marta Kowal")
    assert texts_in(graph) == {"a": "Rain fell.", "b": others}
    assert properties(graph)["Marta Nowak"]["summary"] == "Marta is a baker."
    assert offered(run) == ["Marta sells bread.", "Ask the boss."]


def test_a_longer_name_that_may_be_another_persons_stays(embedded_graph):
    staying, going = ["Mary Ann Lee", "Ann Lee Jr", "Ann Lee Smith"], ["Dr Ann Lee", "Ann Lee Fund"]
    text = " ".join(f"{name} rows." for name in ("Ann Lee", *staying, *going))
    graph = told(embedded_graph, {"a": text}, dict.fromkeys([*staying[:2], *going], "a"))
    people = [node("Entity:Person", uuid=name, name=name, group_id="g") for name in ("Ann Lee", staying[2])]
    add(graph, people, [("a", "MENTIONS", name) for name in ("Ann Lee", staying[2])])
    run = repair(graph, forget_entity="Ann Lee")
    assert properties(graph).keys() == {"a", *staying}
    assert texts_in(graph)["a"] == " ".join(f"{name} rows." for name in staying)
    assert found(run, "forget_leftovers") == sorted(f"entity {name}" for name in staying)


@pytest.mark.parametrize(
    ("name", "sentence"),
    [("Иван Петров", "Врач лечил Ивана Петрова."), ("Nia Holt", "Nia Holts Akte fehlt.")],
)
def test_a_sentence_with_an_inflected_name_is_offered(embedded_graph, name, sentence):
    graph = told(embedded_graph, {"a": f"{name} rows.", "b": f"Rain fell. {sentence}"}, {name: "a"})
    assert offered(audit(graph, forget_entity=name)) == [sentence]


def test_what_a_person_added_loses_only_the_name(embedded_graph):
    more = {
        "Otto": {"age": 40, "summary": "A man of forty."},
        "Ida": {"post": "master", "summary": "Here since 1999. Nia Holt is her patient. She has scurvy."},
        "Tom": {"account": "C-1009", "status": "defendant"},
    }
    texts = {"a": "Nia Holt sued Tom. Tom rows.", "b": "Otto is forty."}
    facts = [relates("Nia Holt", name) for name in more]
    graph = told(embedded_graph, texts, {"Nia Holt": "a", "Otto": "b", "Ida": "", "Tom": "a"}, facts, **more)
    before, run = properties(graph), audit(graph, forget_entity="Nia Holt")
    kgwork.approve(run, kinds="forget", reviewer="a")
    assert skipped(apply(run, graph)) == {}
    left = properties(graph)
    assert (left["Otto"], left["Ida"]) == (before["Otto"], before["Ida"] | {"summary": "Here since 1999."})
    assert left["Tom"].keys() & more["Tom"].keys() == {"account"}


def test_a_claim_stays_that_shares_only_ordinary_words_with_the_sentences(embedded_graph):
    text = (
        "Nia Holt has scurvy, with fever, and is known. Otto was fined fifty pounds for speeding near town."
    )
    claims = {
        "fine": "Otto, a known driver, was fined fifty pounds, with speeding in town.",
        "illness": "Someone has scurvy.",
    }
    nodes = [node("__Document__", "d", tag="d", title="d.txt"), chunk("one", "d", text=text)]
    nodes += [
        node("__Covariate__", key, description=claim, text_unit_id=sha("one"))
        for key, claim in claims.items()
    ]
    add(embedded_graph, [*nodes, titled("NIA HOLT", "one"), titled("OTTO", "one")])
    repair(embedded_graph, forget_entity="Nia Holt")
    assert properties(embedded_graph).keys() == {"d", "one", "OTTO", "fine"}


@pytest.mark.parametrize("kinds", [["forget"], ["forget", "delete"]])
def test_what_another_repair_deletes_is_cleaned_whether_or_not_that_is_approved(embedded_graph, kinds):
    nodes = [node("__Document__", "d", tag="d"), chunk("one", "d", text="Otto rows.")]
    nodes += [node("__Document__", "e", tag="e"), chunk("two", "e", text="Nia Holt rows.")]
    nodes += [titled("NIA HOLT", "two"), titled("OTTO", "one")]
    nodes += [titled("STRAY", "gone", description="It treated Nia Holt. She has scurvy.")]
    nodes += [node("__Community__", "c", summary="Nia Holt is ill. The cause is scurvy.")]
    add(graph := embedded_graph, nodes, [("STRAY", "IN_COMMUNITY", "c")])
    before, run = content(graph), audit(graph, forget_entity="Nia Holt")
    kgwork.approve(run, kinds=kinds, reviewer="a")
    assert skipped(apply(run, graph)) == {}
    assert ("scurvy" in str(content(graph)), "STRAY" in properties(graph)) == (False, "delete" not in kinds)
    assert (skipped(undo(run, graph)), content(graph)) == ({}, before)


@pytest.mark.parametrize("indent", [None, 2])
def test_a_source_in_json_loses_the_entitys_record_and_no_other(embedded_graph, indent):
    staff = [{"name": "Nia Holt", "leave": "scurvy"}, {"name": "Otto", "role": "lead"}]
    text = json.dumps({"team": "Sales", "staff": staff}, indent=indent)
    graph = told(embedded_graph, {"a": text}, dict.fromkeys(["Nia Holt", "Otto", "Sales", "Scurvy"], "a"))
    repair(graph, forget_entity="Nia Holt")
    assert json.loads(texts_in(graph)["a"]) == {"team": "Sales", "staff": staff[1:]}
    assert properties(graph).keys() == {"a", "Otto", "Sales"}


def test_namesakes_are_refused_and_the_one_that_stays_keeps_its_sentences(embedded_graph):
    graph = told(embedded_graph, {"a": "Jo Lee rows. Rain fell.", "b": "Jo Lee bakes."}, {"Jo Lee": "a"})
    add(
        graph,
        [node("Entity", tag="baker", uuid="u2", name="JO LEE", group_id="g")],
        [("b", "MENTIONS", "baker")],
    )
    with pytest.raises(
        kgwork.KgworkError, match=r"2 entities, with the keys uuid of Jo Lee \(.*\), u2 \(JO LEE"
    ):
        audit(graph, forget_entity="Jo Lee")
    with pytest.raises(kgwork.KgworkError, match="is an entity, and no document"):
        audit(graph, forget="jo lee")
    repair(graph, forget_entity="uuid of Jo Lee")
    assert texts_in(graph) == {"a": "Rain fell.", "b": "Jo Lee bakes."}
    assert properties(graph).keys() == {"a", "b", "baker"}


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("Nia Hotl", "The nearest: 'Nia Holt'"),
        ("Nia", "whole name, such as 'Nia Holt'"),
        (" ", "needs the name"),
        ("Otto", "is protected"),
    ],
)
def test_a_name_that_is_unclear_is_refused_also_beside_a_good_one(embedded_graph, name, message):
    graph = told(
        embedded_graph, {"a": "Nia Holt met Otto and Ida."}, dict.fromkeys(["Nia Holt", "Otto", "Ida"], "a")
    )
    settings('[[protect]]\nproperties = { name = "Otto" }')
    with pytest.raises(kgwork.KgworkError, match=message):
        audit(graph, forget_entity=["Ida", name])


def test_a_name_that_only_the_text_has_can_be_forgotten(embedded_graph):
    graph = told(embedded_graph, {"a": "Otto rows. Ida Roe watched."}, {"Otto": "a"})
    repair(graph, forget_entity="Ida Roe")
    assert texts_in(graph) == {"a": "Otto rows."}
    told(graph, {"b": "Nia Holt sings. Holt hums. Rain falls."}, {"Nia Holt": "b"})
    repair(graph, forget_entity=["Holt", "Nia Holt"])
    assert texts_in(graph)["b"] == "Rain falls."


def test_a_chunk_loses_the_part_of_a_sentence_whose_name_is_in_another(embedded_graph):
    first, second = "Otto rows. Nia Holt was treated for", "treated for scurvy in March. Otto sings."
    whole = "Otto rows. Nia Holt was treated for scurvy in March. Otto sings."
    nodes = [
        node("__Document__", "d", tag="d", title="nia-holt.txt", text=whole),
        chunk("one", "d", text=first),
        chunk("two", "d", text=second),
    ]
    add(
        embedded_graph,
        [*nodes, titled("NIA HOLT", "one"), titled("OTTO", "one", "two"), titled("SCURVY", "two")],
    )
    repair(embedded_graph, forget_entity="Nia Holt")
    left = properties(embedded_graph)
    assert [left[name]["text"] for name in ("d", "one", "two")] == [
        "Otto rows. Otto sings.",
        "Otto rows.",
        "Otto sings.",
    ]
    assert (left["d"]["title"], left.keys()) == ("[removed].txt", {"d", "one", "two", "OTTO"})


def test_no_file_of_a_lightrag_folder_has_the_name_and_a_cut_reaches_its_rows():
    index = lightrag.new_index()
    lightrag.insert(
        index,
        "Nia Holt.txt",
        [("Nia Holt", "rows", "Slate Canal"), ("She", "hates", "Cork Bales"), ("Slate Canal", "has", "Eels")],
    )
    folder = lightrag.Folder().save(index)
    before = folder.exactly()
    run = folder.repair("forget", "cut", forget_entity="Nia Holt")

    lightrag.assert_in_step(index := folder.load())
    assert [
        path.name for path in Path(folder.folder).glob("*.*") if path.is_file() and "Holt" in path.read_text()
    ] == []
    for store in "full_docs", "text_chunks", "vdb_chunks":
        assert {"Amber Weir feeds Slate Canal.", "Slate Canal has Eels."} <= {
            row["content"] for row in index[store].values()
        }
    folder.undo(run)
    assert folder.exactly() == before


def test_no_table_of_a_graphrag_project_has_the_name_nor_an_old_vector():
    project = graphrag.write_project(old=True)
    before = graphrag.everything()
    run = repair(project, forget_entity="Piet Lom")
    graphrag.assert_in_step()
    assert "piet" not in str([graphrag.rows_in(), graphrag.vectors_in()]).lower()
    assert "Crumb Bakery buys flour from Harrow Mill." in [
        row["text"] for row in graphrag.rows_in()["text_units"]
    ]
    assert graphrag.embedded(graphrag.TEXTS["bakery.txt"]) not in [
        row["vector"] for row in graphrag.vectors_in()["text_unit_text"]
    ]
    assert skipped(undo(run, project)) == {}
    assert graphrag.everything() == before


@pytest.mark.parametrize("prose", [[], ["plot"]])
def test_an_entity_is_forgotten_in_a_graph_without_sources(embedded_graph, prose):
    nodes = [node("Person", name="Nia Holt"), node("Film", name="Weir", plot="It rains. Nia Holt rows.")]
    add(embedded_graph, nodes, [("Nia Holt", "ACTED_IN", "Weir")])
    Path("own.toml").write_text(
        f'rules = "none"\n[nodes.entity]\nlabels = ["Person", "Film"]\nkey = ["name"]\nprose = {prose}'
    )
    repair(embedded_graph, profile="own.toml", forget_entity="Nia Holt")
    assert properties(embedded_graph) == {"Weir": {"name": "Weir", "plot": "It rains."}}


def test_a_cut_takes_along_what_only_its_sentence_states_and_until_then_that_keeps_its_text(embedded_graph):
    text = "Nia Holt rows. She sees Quill at Elm Ward. Ms Holt earns well. Ms Holt owns Otto. Otto sings."
    names = "NIA HOLT", "QUILL", "ELM WARD", "MS HOLT", "OTTO"
    facts = [related("QUILL", "ELM WARD", "one"), related("MS HOLT", "OTTO", "one")]
    listed = {
        "entity_ids": [sha(name)[:32] for name in names],
        "relationship_ids": [fact[3]["id"] for fact in facts],
    }
    nodes = [node("__Document__", "d"), chunk("one", "d", text=text, **listed)]
    add(
        embedded_graph,
        [*nodes, *(titled(name, "one", description="As a model put it.") for name in names)],
        facts,
    )
    before, run = content(embedded_graph), audit(embedded_graph, forget_entity="Nia Holt")
    assert found(run, "forget_leftovers") == ["entity MS HOLT"]
    cuts = run.repairs().query("kind == 'cut'")
    assert "follows this: Nia Holt rows." in cuts["reason"].iloc[0]

    kgwork.approve(run, kinds="forget", reviewer="a")
    assert skipped(apply(run, embedded_graph)) == {}
    left = properties(embedded_graph)
    assert [left[name]["description"] for name in names[1:]] == [*["As a model put it."] * 3, "Otto sings."]
    kgwork.approve(run, repairs=cuts["repair"], reviewer="b")
    assert skipped(apply(run, embedded_graph)) == {}
    left = properties(embedded_graph)
    assert (left.keys(), left["one"]["text"]) == ({"d", "one", "OTTO"}, "Otto sings.")
    assert (left["one"]["entity_ids"], left["one"]["relationship_ids"]) == ([sha("OTTO")[:32]], [])
    assert kgwork.verify(run).clean
    assert skipped(undo(run, embedded_graph)) == {}
    assert content(embedded_graph) == before


def test_a_name_that_a_model_made_up_does_not_go_for_one_of_its_words(embedded_graph):
    texts = {"a": "The agents followed Nia Holt. The team was cheerful."}
    repair(told(embedded_graph, texts, {"Nia Holt": "a", "Team of Agents": "a"}), forget_entity="Nia Holt")
    assert "Team of Agents" in properties(embedded_graph)


def test_a_fact_stays_whose_end_another_sentence_may_mean_by_a_pronoun(embedded_graph):
    texts = {"a": "Nia Holt sued Otto. Rain fell. The man sails for Brenn.", "b": "Otto sings."}
    entities = {"Nia Holt": "a", "Otto": "a b", "Brenn": "a"}
    repair(told(embedded_graph, texts, entities, [relates("Otto", "Brenn", "a")]), forget_entity="Nia Holt")
    assert ("Otto", "RELATES_TO", "Brenn") in edges(embedded_graph)


def test_a_claim_with_a_surname_that_may_be_anothers_goes_only_with_its_sentence(embedded_graph):
    text = "Nia Holt rows. Rain fell. Holt forged a cheque. Otto's aunt knits. Otto sings."
    claim = node(
        "__Covariate__", "c", subject_id="HOLT", description="Holt is a forger.", text_unit_id=sha("one")
    )
    entities = [titled(name, "one") for name in ("NIA HOLT", "OTTO", "OTTO'S AUNT")]
    add(embedded_graph, [node("__Document__", "d"), chunk("one", "d", text=text), claim, *entities])
    run = audit(embedded_graph, forget_entity=["Nia Holt", "Otto's aunt"])
    (cut,) = run.repairs().query("kind == 'cut'")["repair"]
    kgwork.approve(run, kinds="forget", reviewer="a")
    assert skipped(apply(run, embedded_graph)) == {}
    assert "c" in properties(embedded_graph)
    kgwork.approve(run, repairs=[cut], reviewer="b")
    assert skipped(apply(run, embedded_graph)) == {}
    assert properties(embedded_graph).keys() == {"d", "one", "OTTO"}
