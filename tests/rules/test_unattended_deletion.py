"""What `maintain` may remove or create by itself, and what it leaves to a person."""

import json
from itertools import permutations
from pathlib import Path

import networkx as nx
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import kgwork
from tests.helpers import frameworks, lightrag_folders
from tests.helpers.frameworks import ENTITIES, STORIES, chunk_id, joined, lightrag_sources
from tests.helpers.graphs import (
    add,
    apply,
    approved,
    attribute,
    audit,
    chunk,
    content,
    damaged,
    document,
    edges,
    edit,
    entity,
    found,
    node,
    planned,
    properties,
    read,
    related,
    remove,
    repair,
    settings,
    sha,
    skipped,
    titled,
)


@pytest.fixture(autouse=True)
def _no_grace(_isolated):
    settings("[maintain]\ngrace = 0")


def maintain(graph, **options):
    return kgwork.maintain(graph, once=True, report=False, **options)


def left_to_a_person(run):
    repairs = run.repairs().query("unconfirmed")
    return dict(zip(repairs["subject"], repairs["notes"], strict=True))


def test_under_the_links_rules_only_a_dead_reference_confirms_a_deletion(graph):
    damaged(graph, sound=40)
    by_hand = json.dumps([{"value": "Met her in May."}])
    doubtful = {
        "curated": ("There is no sign that it ever had a source", entity("curated")),
        "from the web": ("All its sources are outside", entity("from the web", "https://example.org/a")),
        "partly": ("Some of its sources", entity("partly", "doc://gone", "https://example.org/a")),
        "annotated": (
            "note has a value with no source",
            entity("annotated", "doc://gone", **{"[note]": by_hand}),
        ),
        "owned": ("which the profile does not know", entity("owned", "doc://gone")),
        "friend": ("to curated, which a person may have added", entity("friend", "doc://gone")),
        "pupil": ("to Ada, which is protected", entity("pupil", "doc://gone")),
        "shown": ("APPEARS_IN relationship to the document", entity("shown", "doc://gone")),
    }
    ties = [("Ann", "OWNS", "owned"), ("curated", "KNOWS", "friend"), ("Ada", "TAUGHT", "pupil")]
    ties.append(("shown", "APPEARS_IN", "docid-1"))
    nodes = [node("User", "Ann"), node("Innovator", "Ada"), *(made for _, made in doubtful.values())]
    add(graph, nodes, ties)
    before = properties(graph)
    notes = left_to_a_person(maintain(graph))
    assert {name for name, (why, _) in doubtful.items() if why in notes[name]} == notes.keys()
    maintain(graph)
    after = properties(graph)
    assert before.keys() - after.keys() == {"orphan"}
    assert {name: after[name] for name in doubtful} == {name: before[name] for name in doubtful}
    assert set(ties) <= set(edges(graph))
    repair(graph)
    assert doubtful.keys().isdisjoint(properties(graph))


def test_an_entity_whose_dead_reference_was_pruned_is_not_deleted_later(embedded_graph):
    damaged(embedded_graph)
    add(embedded_graph, [entity("cited", "doc://gone"), entity("citer", "kg://cited", "doc://docid-1")])
    maintain(embedded_graph)
    remove(embedded_graph, "citer")
    assert list(left_to_a_person(maintain(embedded_graph))) == ["cited"]
    assert properties(embedded_graph)["cited"] == {"id": "cited"}


def test_what_a_committed_source_gave_goes_when_it_is_gone_but_not_a_fact_of_a_live_one(embedded_graph):
    damaged(embedded_graph)
    for name, pair in ("a", ["Ada", "Byron"]), ("b", ["Carl", "Dora"]):
        result = {
            "source": {"id": name},
            "entities": [{"name": person} for person in pair],
            "relationships": [{"from": pair[0], "to": pair[1], "type": "KNOWS"}],
        }
        Path(f"{name}.json").write_text(json.dumps(result))
        kgwork.commit(f"{name}.json", embedded_graph)
    remove(embedded_graph, "a")
    nodes, relationships = read(embedded_graph)
    (dora,) = [found for found in nodes if found.properties.get("name") == "Dora"]
    facts = [(link.type, link.properties) for link in relationships if link.end == dora.id]
    (carl,) = [found.properties["id"] for found in nodes if found.properties.get("name") == "Carl"]
    remove(embedded_graph, dora.properties["id"])
    add(embedded_graph, [entity("Dora", "doc://gone")], [(carl, name, "Dora", own) for name, own in facts])
    assert "b is still there" in left_to_a_person(maintain(embedded_graph))["Dora"]
    names = {values.get("name", key) for key, values in properties(embedded_graph).items()}
    assert names & {"Ada", "Byron", "Carl", "Dora"} == {"Carl", "Dora"}


@pytest.mark.parametrize("story", STORIES)
def test_in_no_profile_is_an_entity_without_any_source_deleted(embedded_graph, story):
    nodes, relationships = STORIES[story]()
    labels, values = nodes[0]
    kept = {name: "mine" for name in values if name in ("id", "name", "tag", "entity_id", "uuid")}
    add(embedded_graph, [*nodes, (labels, kept)], relationships)
    before = content(embedded_graph)
    run = maintain(embedded_graph, sources=lightrag_sources() if story == "lightrag" else None)
    assert left_to_a_person(run) == {
        "mine": "Unconfirmed: There is no sign that it ever had a source, so a person may have added it."
    }
    assert content(embedded_graph) == before


def test_under_the_support_rules_what_goes_along_must_be_dead_too(graph):
    sound = [f"S{number}" for number in range(30)]
    dead = ["PLAIN", "OWNED", "BY HAND"]
    nodes = [node("__Document__", "d"), chunk("c", "d"), node("User", "Ann")]
    nodes += [*(titled(name, "c") for name in sound), *(titled(name, "gone") for name in dead)]
    nodes += [node("__Covariate__", name, text_unit_id=sha("gone")) for name in ("claim", "starred")]
    nodes.append(node("__Community__", "k", entity_ids=[sha(name)[:32] for name in ("S0", "OWNED")]))
    stay = [("Ann", "OWNS", "OWNED"), ("Ann", "LIKES", "starred"), related("S0", "BY HAND")]
    stay += [related("S0", name, "c") for name in sound[1:]]
    add(graph, nodes, [*stay, related("S0", "PLAIN", "gone"), related("S1", "S2", "gone")])
    before = properties(graph)
    notes = left_to_a_person(maintain(graph))
    assert notes.keys() == {"OWNED", "BY HAND", "starred", "k"}
    assert "Its fact with S0 names no source" in notes["BY HAND"]
    assert "needs the repair of OWNED" in notes["k"]
    assert properties(graph) == {name: before[name] for name in before.keys() - {"PLAIN", "claim"}}
    assert edges(graph) == sorted((fact[:3] for fact in stay), key=str)


def test_the_evidence_that_an_unconfirmed_deletion_needs_is_kept(embedded_graph):
    add(embedded_graph, *frameworks.graphiti())
    add(embedded_graph, [node("User", "Ann")], [("Ann", "OWNS", "Byron")])
    add(embedded_graph, [], [frameworks.relates("Carl", "Ada", "new", uuid=str(n)) for n in range(20)])
    remove(embedded_graph, "old")
    assert "evidence that old is gone" in left_to_a_person(maintain(embedded_graph))["Ada —KNOWS→ Carl"]
    assert ("delete", "Byron") in planned(audit(embedded_graph))


def test_a_profile_that_does_not_fit_confirms_no_prune(embedded_graph):
    damaged(embedded_graph, sound=0)
    add(embedded_graph, [entity(f"other {number}", *["https://example.org"] * 9) for number in range(9)])
    Path("own.toml").write_text('extends = "links"\nnodes.document.key = ["Id"]')
    before = content(embedded_graph)
    run = maintain(embedded_graph, profile="own.toml")
    assert ("prune", "stale") in planned(run)
    assert content(embedded_graph) == before


# A writer that has not finished.

LATE = {"hashed": chunk_id("late"), "numbered": "doc-late-chunk-000"}


def lightrag_with_late_entity(graph, late):
    """Late cites a chunk that no store has yet. Lost cites one of a document that is gone."""
    nodes, facts = frameworks.lightrag()
    cites = {"Late": late, "Lost": "doc-gone-chunk-000"} | {f"sound {n}": chunk_id("new") for n in range(9)}
    nodes += [node("base", tag=name, entity_id=name, source_id=cited) for name, cited in cites.items()]
    add(graph, nodes, facts)


def deleted(run):
    return {subject for kind, subject in planned(run) if kind == "delete"}


def status(state, *chunks):
    return lightrag_sources(doc_status={"doc-late": {"status": state, "chunks_list": list(chunks)}})


@pytest.mark.parametrize(
    ("state", "late", "is_listed", "stays"),
    [
        *((state, "hashed", True, True) for state in ("parsing", "analyzing", "preprocessed", "failed")),
        ("pending", "hashed", False, True),
        ("processing", "numbered", False, True),
        ("failed", "numbered", False, True),
        ("failed", "hashed", False, False),
        ("processed", "numbered", True, False),
    ],
)
def test_a_missing_chunk_of_an_unfinished_document_is_unknown(embedded_graph, state, late, is_listed, stays):
    lightrag_with_late_entity(embedded_graph, LATE[late])
    run = audit(embedded_graph, sources=status(state, *[LATE[late]] * is_listed))
    assert deleted(run) == ({"Lost"} if stays else {"Late", "Lost"})
    assert found(run, "unknown_references") == ["entity Late"] * stays


def test_an_unfinished_document_that_lists_its_chunks_shields_no_others(graph):
    lightrag_with_late_entity(graph, LATE["hashed"])
    add(graph, [node("base", tag="Old", entity_id="Old", **joined("gone"))])
    assert deleted(audit(graph, sources=status("processing", LATE["hashed"]))) == {"Lost", "Old"}


def test_maintain_waits_while_lightrag_is_at_work(embedded_graph, caplog):
    lightrag_with_late_entity(embedded_graph, LATE["hashed"])
    before = content(embedded_graph)
    run = maintain(embedded_graph, sources=status("processing", LATE["hashed"]))
    assert (deleted(run), content(embedded_graph)) == ({"Lost"}, before)
    assert "wait for the next round. LightRAG is at work" in caplog.text
    maintain(embedded_graph, sources=status("failed", LATE["hashed"]))
    assert properties(embedded_graph).keys() & {"Late", "Lost"} == {"Late"}


def test_maintain_waits_if_lightrag_begins_during_a_round(embedded_graph, caplog, monkeypatch):
    def audit_then_begin(*graph, **options):
        run = kgwork.audit(*graph, **options)
        status("pending")
        return run

    lightrag_with_late_entity(embedded_graph, LATE["hashed"])
    before = content(embedded_graph)
    monkeypatch.setattr("kgwork._api.maintenance.audit", audit_then_begin)
    maintain(embedded_graph, sources=lightrag_sources())
    assert content(embedded_graph) == before
    assert "waits for the next. LightRAG is at work" in caplog.text


@pytest.mark.parametrize(
    ("late", "state", "is_listed"),
    [("hashed", "pending", False), ("hashed", "failed", True), ("numbered", "processing", False)],
)
def test_a_document_that_is_taken_up_after_the_audit_saves_its_entities(graph, late, state, is_listed):
    lightrag_with_late_entity(graph, LATE[late])
    run = approved(graph, sources=lightrag_sources())
    status(state, *[LATE[late]] * is_listed)
    if state != "failed":
        with pytest.raises(kgwork.KgworkError, match="LightRAG is at work"):
            apply(run, graph)
        status("failed", *[LATE[late]] * (late == "hashed"))
    assert list(skipped(apply(run, graph))) == ["Late"]
    assert properties(graph).keys() & {"Late", "Lost"} == {"Late"}


def test_an_imported_folder_keeps_what_its_unfinished_document_gave_until_that_is_forgotten(graph):
    folder, late = lightrag_folders.write_folder(), LATE["hashed"]
    network = nx.read_graphml(folder / lightrag_folders.GRAPHML)
    network.add_node("Late", entity_id="Late", source_id=late)
    network.add_edge("Late", "Ada", source_id=late)
    network.nodes["Ada"]["source_id"] += f"<SEP>{late}"
    nx.write_graphml(network, folder / lightrag_folders.GRAPHML)
    row = {"status": "processing", "chunks_list": [late], "file_path": "late.txt"}
    lightrag_folders.change_json(folder / "kv_store_doc_status.json", lambda rows: rows.update(late=row))
    original = lightrag_folders.parsed(folder)
    kgwork.import_graph(folder, graph)
    assert planned(maintain(graph)) == []
    kgwork.export_graph(folder, graph, format="lightrag")
    assert lightrag_folders.parsed(folder) == original
    assert set(repair(graph, forget="late.txt").repairs()["kind"]) == {"forget"}
    assert late not in str(content(graph))


# Several frameworks in one database.


def links_story():
    nodes = [document(name, name=f"{name}.txt") for name in frameworks.TEXTS]
    nodes += [entity(name, *(f"doc://{text}" for text in texts)) for name, texts in ENTITIES.items()]
    links = [(name, "SOURCE", text) for name, texts in ENTITIES.items() for text in texts]
    return nodes, [*frameworks.PLAIN_FACTS, *links]


WRITERS = STORIES | {"links": links_story}
PAIRS = [pair for pair in permutations(WRITERS, 2) if pair[0].split()[0] != pair[1].split()[0]]


def add_under_other_names(graph, story):
    """The same story about other people, in other files."""
    text = json.dumps(WRITERS[story]())
    for word in (*ENTITIES, *frameworks.TEXTS):
        text = text.replace(word, f"{word[::-1]}2")
    for name in frameworks.TEXTS:
        text = text.replace(sha(name), sha(name[::-1]))
    nodes, relationships = json.loads(text)
    add(graph, [(tuple(labels), values) for labels, values in nodes], relationships)


@pytest.mark.slow
@pytest.mark.parametrize(("own", "other"), PAIRS)
def test_one_profile_neither_deletes_nor_counts_what_another_supports(embedded_graph, own, other):
    add_under_other_names(embedded_graph, other)
    theirs = content(embedded_graph)
    add(embedded_graph, *WRITERS[own]())
    options = {"profile": own.split()[0], "sources": lightrag_sources() if own == "lightrag" else None}
    run = audit(embedded_graph, **options)
    assert (planned(run), run.summary["examined"]["entities"], run.summary["passed"]) == ([], 4, True)
    repair(embedded_graph, forget="old.txt", **options)
    assert "Byron" not in properties(embedded_graph)
    assert theirs <= content(embedded_graph)


@pytest.mark.parametrize("profile", ["neo4j-graphrag", "own.toml"])
def test_an_entity_that_two_frameworks_share_outlives_the_source_of_one(graph, profile):
    add(graph, *frameworks.neo4j_graphrag())
    add_under_other_names(graph, "langchain")
    edit(graph, "Byron", id="Byron")
    nodes = [node("__Entity__", "unlisted"), node("__KGBuilder__:__Entity__", name="orphan")]
    add(graph, nodes, [("wen2 chunk", "MENTIONS", "Byron"), ("adA2", "OWNS", "unlisted")])
    Path("own.toml").write_text('extends = "neo4j-graphrag"\nevery_chunk_has_document = true')
    run = maintain(graph, profile=profile)
    assert planned(run) == [("delete", "orphan")]
    assert "7 nodes of the profile langchain" in run.summary["warnings"][0]
    run = repair(graph, profile=profile, forget="old.txt")
    assert "entity Byron" in found(run, "forget_survivors")
    assert ("wen2 chunk", "MENTIONS", "Byron") in edges(graph)


def test_a_strict_profile_leaves_the_chunks_of_another(embedded_graph):
    add(embedded_graph, *frameworks.graph_builder())
    add_under_other_names(embedded_graph, "llamaindex")
    Path("own.toml").write_text('extends = "graph-builder"\nevery_chunk_has_document = true')
    assert planned(maintain(embedded_graph, profile="own.toml")) == []


def test_under_the_links_rules_too_a_shared_entity_stays(embedded_graph):
    damaged(embedded_graph)
    add(embedded_graph, [frameworks.episode("talk")], [("talk", "MENTIONS", "orphan")])
    assert ("delete", "orphan") not in planned(maintain(embedded_graph, profile="links"))
    edit(embedded_graph, "orphan", **{"[a]": attribute("doc://docid-1")})
    assert "orphan" in found(repair(embedded_graph, profile="links", forget="docid-1"), "forget_survivors")
    assert edges(embedded_graph) == [("talk", "MENTIONS", "orphan")]


def test_a_profile_that_describes_the_same_graph_in_other_words_can_repair_it(embedded_graph):
    add(embedded_graph, *frameworks.neo4j_graphrag())
    Path("own.toml").write_text('extends = "neo4j-graphrag"\nnodes.entity.key = ["name"]')
    repair(embedded_graph, profile="own.toml", forget="old.txt")
    assert properties(embedded_graph).keys() & ENTITIES.keys() == {"Ada", "Carl", "Engine"}


# The missing end of a fact.


def graphrag_folder():
    """Only ADA has a row."""
    texts = {"one": "Ada met Orla\nVenn at Lee\u2019s mill, as planned.", "two": "The Moon Agency is far."}
    ends = ["ORLA VENN", "LEE'S MILL", "ANN", "MOON AGENCY"]
    cited = [[sha("one"), sha("two")], *[[sha("one")]] * 3]
    tables = {
        "documents": {"id": ["d"], "title": ["mill.txt"]},
        "text_units": {"id": list(map(sha, texts)), "text": list(texts.values()), "document_id": ["d", "d"]},
        "entities": {"id": [sha("ADA")], "title": ["ADA"], "text_unit_ids": [[sha("one")]]},
        "relationships": {"source": ["ADA"] * 4, "target": ends, "text_unit_ids": cited},
    }
    Path("in").mkdir()
    for name, columns in tables.items():
        pq.write_table(pa.table(columns), f"in/{name}.parquet")
    return tables


def test_a_missing_end_is_created_only_by_a_person_and_only_if_its_facts_chunks_name_it(graph):
    tables = graphrag_folder()
    kgwork.import_graph("in", graph)

    def exported():
        kgwork.export_graph("out", graph, format="graphrag")
        return {name: pq.read_table(f"out/{name}.parquet").to_pydict() for name in tables}

    run = maintain(graph)
    assert sorted(left_to_a_person(run)) == ["LEE'S MILL (new entity)", "ORLA VENN (new entity)"]
    assert all(reason.startswith("This creates a new entity.") for reason in run.repairs()["reason"])
    settings("[maintain]\ngrace = 0\nunconfirmed = true")
    kgwork.maintain(graph, once=True, report=False)
    assert exported() == tables
    repair(graph)
    later = maintain(graph)
    assert planned(later) == []
    assert [later.summary["since"]["entities"][count] for count in ("gained", "added_by_repairs")] == [0, 2]
    after = exported()
    assert after["entities"]["title"] == ["ADA", "LEE'S MILL", "ORLA VENN"]
    assert after["entities"]["text_unit_ids"] == [[sha("one")]] * 3
    assert after["relationships"] == tables["relationships"]


def test_a_forget_creates_no_entity(embedded_graph):
    nodes = [node("__Document__", key, title=f"{key}.txt") for key in "ab"]
    nodes += [chunk(key, key, text="Ada met Orla.") for key in "ab"]
    nodes += [titled("ADA", "a", "b"), node("__Entity__", title="ORLA")]
    add(embedded_graph, nodes, [related("ADA", "ORLA", "a", "b")])
    run = audit(embedded_graph, forget="a.txt")
    kgwork.approve(run, kinds="forget", reviewer="test")
    assert skipped(apply(run, embedded_graph)) == {}
    assert properties(embedded_graph)["ORLA"] == {"title": "ORLA"}


def test_a_node_that_was_cut_out_of_the_graphml_is_not_brought_back(embedded_graph):
    folder = lightrag_folders.write_folder()
    network = nx.read_graphml(folder / lightrag_folders.GRAPHML)
    network.nodes["Byron"].clear()
    nx.write_graphml(network, folder / lightrag_folders.GRAPHML)
    lightrag_folders.change_json(folder / "kv_store_entity_chunks.json", lambda rows: rows.pop("Byron"))
    kgwork.import_graph(folder, embedded_graph)
    before = content(embedded_graph)
    assert list(left_to_a_person(maintain(embedded_graph))) == ["Byron (new entity)"]
    assert content(embedded_graph) == before
