"""What a forget does because of a profile's data: times, chains, attributes, counts and vectors."""

import hashlib

import pytest

import kgwork
from tests.helpers import lightrag_index
from tests.helpers.frameworks import STORIES, episode, person, relates
from tests.helpers.graphs import (
    add,
    apply,
    approved,
    audit,
    content,
    edges,
    edit,
    found,
    node,
    properties,
    read,
    repair,
    settings,
    skipped,
    undo,
)
from tests.helpers.merges import decide, merge_all


def day(month):
    return {"datetime": f"2024-{month:02}-05T09:00:00Z"}


def vector(text):
    return [byte / 255 - 0.5 for byte in hashlib.sha256(text.encode()).digest()]


def use(service, model=""):
    def answer(request):
        data = [{"embedding": vector(model + text)} for text in request.json["input"]]
        return 200, {"Content-Type": "application/json"}, {"data": data}

    service.answer = answer
    settings(f'[embedding_service]\nurl = "{service.url}"\nmodel = "m"')


def moves(graph):
    """Ada moves from Rome to Oslo to Lund. Each episode ends the fact of the one before."""
    cities = {"one": "Rome", "two": "Oslo", "three": "Lund"}
    texts = {name: f"Ada, a chemist, lives in {city}." for name, city in cities.items()}
    texts["two"] += " She is a spy. Ada knows Carl, her handler."
    texts["three"] += " Ada knows Carl."
    lists = {
        "one": ["Ada-Rome"],
        "two": ["Ada-Oslo", "Ada-Rome", "Ada-Carl"],
        "three": ["Ada-Lund", "Ada-Oslo", "Ada-Carl"],
    }
    nodes = [
        episode(
            name, content=texts[name], valid_at=day(month), created_at=day(month), entity_edges=lists[name]
        )
        for month, name in enumerate(cities, 1)
    ]
    nodes += [person(name, name_embedding=vector(name)) for name in (*cities.values(), "Carl")]
    nodes += [
        person(
            "Ada",
            summary="A covert chemist.",
            job="Chemist",
            cover="secret agent",
            name_embedding=vector("Ada"),
        ),
        node(
            "Saga",
            name="Moves",
            uuid="saga",
            group_id="g",
            summary="A covert life.",
            first_episode_uuid="one",
            last_episode_uuid="three",
        ),
        node(
            "Community",
            tag="circle",
            name="A covert ring",
            uuid="c",
            group_id="g",
            summary="Covert.",
            name_embedding=vector("A covert ring"),
        ),
    ]

    def fact(end, text, month, *episodes, **more):
        times = {"valid_at": day(month), "reference_time": day(month), "group_id": "g", "created_at": day(9)}
        return relates("Ada", end, *episodes, fact=text, fact_embedding=vector(text), **times | more)

    def until(month):
        return {"name": "LIVES_IN", "invalid_at": day(month), "expired_at": day(month)}

    links = [(name, "MENTIONS", end) for name, city in cities.items() for end in ("Ada", city)]
    links += [("two", "MENTIONS", "Carl"), ("three", "MENTIONS", "Carl"), ("circle", "HAS_MEMBER", "Ada")]
    links += [("Moves", "HAS_EPISODE", name) for name in cities]
    links += [
        (a, "NEXT_EPISODE", b, {"uuid": a, "group_id": "g"}) for a, b in (("one", "two"), ("two", "three"))
    ]
    stated = [
        fact("Rome", "Ada lives in Rome", 1, "one", **until(2)),
        fact("Oslo", "Ada lives in Oslo", 2, "two", **until(3)),
        fact("Lund", "Ada lives in Lund", 3, "three", name="LIVES_IN"),
        fact("Carl", "Ada knows her covert contact Carl", 2, "two", "three", role="handler"),
    ]
    add(graph, nodes, [*links, *stated])
    return content(graph)


def stated(graph):
    return {fact.properties["uuid"]: fact.properties for fact in read(graph)[1] if fact.type == "RELATES_TO"}


def test_graphiti_is_left_as_the_other_episodes_would_have_made_it(graph):
    original, run = moves(graph), repair(graph, forget="two")
    facts, nodes = stated(graph), properties(graph)
    assert (facts["Ada-Rome"]["invalid_at"], facts["Ada-Carl"]["valid_at"]) == (
        nodes["three"]["valid_at"],
    ) * 2
    assert ("role" in facts["Ada-Carl"], nodes["Ada"]["job"], "cover" in nodes["Ada"]) == (
        False,
        "Chemist",
        False,
    )
    assert (facts["Ada-Carl"]["group_id"], facts["Ada-Carl"]["created_at"]) == ("g", day(9))
    assert "covert" not in str(content(graph)).lower()
    assert ("one", "NEXT_EPISODE", "three") in edges(graph)
    assert (nodes["Moves"]["first_episode_uuid"], audit(graph).summary["failures"]) == ("one", [])
    assert (skipped(undo(run, graph)), content(graph)) == ({}, original)


@pytest.mark.parametrize(("forget", "holding"), [(["three"], "Oslo"), (["two", "three"], "Rome")])
def test_a_fact_holds_again_that_only_a_forgotten_episode_ended(embedded_graph, forget, holding):
    moves(graph := embedded_graph)
    repair(graph, forget=forget)
    valid = [
        key for key, fact in stated(graph).items() if fact.keys().isdisjoint(["invalid_at", "expired_at"])
    ]
    assert [key for key in valid if key != "Ada-Carl"] == [f"Ada-{holding}"]
    assert properties(graph)["Moves"]["last_episode_uuid"] == {"Oslo": "two", "Rome": "one"}[holding]


def test_a_vector_in_the_graph_gets_a_stand_in_until_the_right_model_computes_it(embedded_graph, service):
    moves(graph := embedded_graph)
    old, run = stated(graph)["Ada-Carl"]["fact_embedding"], repair(graph, forget="two")
    assert stated(graph)["Ada-Carl"]["fact_embedding"] not in (old, None)
    assert run.changes().query("property == 'fact_embedding'")["after"].tolist() == ["a new vector"]
    assert len(found(audit(graph), "stand_in_vectors")) == 2

    use(service, "another")
    run, before = approved(graph), content(graph)
    assert service.received == []
    with pytest.raises(kgwork.KgworkError, match="another model"):
        apply(run, graph)
    assert content(graph) == before
    use(service)
    assert skipped(apply(run, graph)) == {}
    fact, circle = stated(graph)["Ada-Carl"], properties(graph)["circle"]
    assert fact["fact_embedding"] == pytest.approx(vector(fact["fact"]))
    assert circle["name_embedding"] == pytest.approx(vector(circle["name"]))
    assert found(audit(graph), "stand_in_vectors") == []
    assert (skipped(undo(run, graph)), content(graph)) == ({}, before)


def test_graph_builders_communities_are_rebuilt_and_counted_again(embedded_graph):
    add(graph := embedded_graph, *STORIES["graph-builder"]())
    report = {"title": "Byron's circle", "summary": "Byron is known.", "embedding": [1.0, 0.0]}
    add(
        graph,
        [
            node("__Community__", key, tag=key, weight=2, community_rank=2, **report)
            for key in ("0-0", "0-1", "1-0")
        ],
        [
            ("Ada", "IN_COMMUNITY", "0-0"),
            ("Byron", "IN_COMMUNITY", "0-1"),
            *((key, "PARENT_COMMUNITY", "1-0") for key in ("0-0", "0-1")),
        ],
    )
    repair(graph, forget="old.txt")
    left = {key: values for key, values in properties(graph).items() if "weight" in values}
    assert {
        key: (own["title"], own["weight"], own["community_rank"]) for key, own in left.items()
    } == dict.fromkeys(["0-0", "1-0"], ("Ada", 1, 1))
    assert ("Byron" in str(left), left["0-0"]["embedding"] == [1.0, 0.0]) == (False, False)


@pytest.mark.parametrize("story", ["neo4j-graphrag", "graph-builder", "langchain"])
def test_a_fact_without_a_source_goes_if_only_the_forgotten_text_names_its_ends(embedded_graph, story):
    nodes, relationships = STORIES[story]()
    add(graph := embedded_graph, nodes, relationships)
    link = next(row for row in relationships if {row[0], row[2]} == {"Carl", "new chunk"})
    entity, chunk = (next(n for n in nodes if key in n[1].values()) for key in ("Carl", "new chunk"))

    def like(model, old, new):
        return model[0], {name: new if value == old else value for name, value in model[1].items()}

    labels, third = like(chunk, "new chunk", "third chunk")
    renamed = {"Carl": "Dora", "new chunk": "third chunk"}
    add(
        graph,
        [
            like(entity, "Carl", "Dora"),
            (
                labels,
                {name: value for name, value in third.items() if name not in ("source", "fileName")}
                | {"text": "Dora sings."},
            ),
        ],
        [tuple(renamed.get(part, part) for part in link), ("Ada", "SUED", "Dora"), ("Carl", "LIKES", "Dora")],
    )
    edit(graph, "old chunk", text="Ada knows Byron, and sued Dora.")
    original, run = (
        content(graph),
        repair(graph, forget="old.txt" if story != "neo4j-graphrag" else "texts/old.txt"),
    )
    left = [row for row in edges(graph) if row[1] in ("SUED", "LIKES", "KNOWS")]
    assert left == [("Ada", "KNOWS", "Carl"), ("Carl", "KNOWS", "Engine"), ("Carl", "LIKES", "Dora")]
    assert (skipped(undo(run, graph)), content(graph)) == ({}, original)


def test_metadata_that_llamaindex_copied_from_a_forgotten_chunk_goes(embedded_graph):
    add(graph := embedded_graph, *STORIES["llamaindex"]())
    for name in "old chunk", "Ada":
        edit(graph, name, author="Dr Quill", file_size=120, creation_date="2020-02-02")
    edit(graph, "Ada", born=1815)
    repair(graph, forget="old.txt")
    assert properties(graph)["Ada"].keys() & {"author", "file_size", "creation_date", "born"} == {"born"}


@pytest.mark.parametrize("swap", [False, True])
def test_a_merged_lightrag_entity_keeps_only_the_name_that_the_other_document_gives(swap):
    said = {
        "weir.txt": [("Nia Zed Holt", "tends", "Amber Weir")],
        "port.txt": [("Nia Holt", "ships", "Cork")],
    }
    folder = lightrag_index.Folder().save(lightrag_index.new_index(said))
    decide("Nia Zed Holt", "Nia Holt", tenant="base")
    merge_all(folder.graph, swap=swap)
    before, run = folder.exactly(), folder.repair(forget="weir.txt")
    lightrag_index.assert_in_step(index := folder.load())
    assert (sorted(index["nodes"]), "Zed" in str(index)) == (["Cork", "Nia Holt"], False)
    assert ("Zed" in (later := folder.audit()).findings().to_string(), later.summary["failures"]) == (
        False,
        [],
    )
    folder.undo(run)
    assert folder.exactly() == before


def test_a_service_stops_no_forget_where_the_embedded_text_is_not_known(embedded_graph, service, caplog):
    add(graph := embedded_graph, *STORIES["llamaindex"]())
    edit(graph, "Ada", description="Byron's friend", embedding=vector("Ada, with metadata"))
    edit(graph, "Engine", embedding=vector("Engine, with metadata"))
    use(service)
    repair(graph, forget="old.txt")
    assert ("it is not used" in caplog.text, found(audit(graph), "stand_in_vectors")) == (
        True,
        ["entity Ada"],
    )
