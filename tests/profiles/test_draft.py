"""Drafts for the built-in frameworks' graphs in disguise, and what a draft must never do."""

import tomllib
import uuid
from pathlib import Path

import pytest

import kgwork
from kgwork import KgworkError
from kgwork._graph.connect import open_store
from kgwork._profiles.drafting import survey
from tests.helpers import frameworks
from tests.helpers.disguises import disguise, disguised, drafted, repaired_both_ways
from tests.helpers.frameworks import STORIES
from tests.helpers.graphs import add, audit, content, node, planned, remove, repair, undo

IN_THE_GRAPH = [name for name in STORIES if name != "lightrag"]  # its real folder is among those below
GROUPS = {"community", "report"}  # a draft leaves these alone
REAL = ["graphrag-dulce", "graphrag-legacy", "graphrag-verbs", "lightrag-nano-carol"]


def confirmed(run):
    repairs = run.repairs()
    return sorted(repairs.loc[~repairs["unconfirmed"].astype(bool), "subject"])


@pytest.mark.slow
@pytest.mark.parametrize("salt", ["a", "b"])
@pytest.mark.parametrize("story", IN_THE_GRAPH)
def test_a_framework_in_disguise_is_sound_and_forgets_as_under_its_own_profile(embedded_graph, story, salt):
    add(embedded_graph, *STORIES[story]())
    unknown = disguise(embedded_graph, "sound.db", salt)
    run = audit(unknown, profile=drafted(unknown))
    assert (planned(run), run.summary["health"]) == ([], {"share": 1, "entities": 4, "facts": 3})
    built_in, draft, expected, left = repaired_both_ways(embedded_graph, salt, forget="old.txt")
    assert left == expected
    assert len(planned(draft)) == len(planned(built_in))
    # The sources of these two have no text, and so nothing but their place speaks for them.
    assert (confirmed(draft) == []) == (not run.summary["passed"]) == (story in ("graphiti", "graphrag"))


@pytest.mark.parametrize("story", IN_THE_GRAPH)
def test_after_damage_a_draft_confirms_nothing_that_the_own_profile_does_not(embedded_graph, story):
    add(embedded_graph, *STORIES[story]())
    remove(embedded_graph, "old", "old chunk")
    built_in, draft, expected, left = repaired_both_ways(embedded_graph)
    assert set(confirmed(draft)) <= set(confirmed(built_in))
    assert left == expected or story not in ("neo4j-graphrag", "graph-builder", "langchain")


@pytest.mark.parametrize(
    "folder", [pytest.param(name, marks=[pytest.mark.stress] * (name == "graphrag-verbs")) for name in REAL]
)
def test_a_real_graph_in_disguise_forgets_as_under_its_own_profile(shared_data, folder):
    kgwork.import_graph(shared_data / folder, "real.db")
    (key,) = kgwork.snapshot("real.db").documents["key"]
    built_in, draft, expected, left = repaired_both_ways("real.db", forget=key)
    assert draft.summary["health"] == built_in.summary["health"]
    removed = built_in.summary["forget_removes"]
    assert draft.summary["forget_removes"] == {role: removed[role] for role in removed.keys() - GROUPS}
    # Only the built-in profile knows the groups, and what an import keeps for the export.
    labels = "__Community__", "__CommunityReport__", "__EntityLevel__", "__Forget__"
    known = tuple(f'[["{disguised(label)}"]' for label in labels)
    ours, theirs = ({e for e in side if not str(e).startswith(known)} for side in (left, expected))
    assert ours == theirs
    assert not [element for element in expected if str(element).startswith(known[:3])]


@pytest.mark.parametrize("folder", REAL)
def test_a_real_graph_in_disguise_loses_the_same_entities_and_facts_with_its_chunks(shared_data, folder):
    kgwork.import_graph(shared_data / folder, "real.db")
    chunks = kgwork.snapshot("real.db").chunks.index[::3].tolist()
    with open_store("real.db") as store, store.write() as transaction:
        transaction.delete_nodes(chunks)
    built_in, draft, _, _ = repaired_both_ways("real.db")
    assert set(confirmed(draft)) <= set(confirmed(built_in))
    assert draft.summary["repairs"]["delete"] > 10
    ours, theirs = kgwork.snapshot("unknown.db", profile="draft.toml"), kgwork.snapshot("original.db")
    assert sorted(ours.entities["name"]) == sorted(theirs.entities["name"])
    assert sorted(ours.facts["name"]) == sorted(theirs.facts["name"])


def test_the_command_prints_the_same_draft_on_each_store(graph, command):
    with open_store("story.db", create=True):
        add("story.db", *frameworks.graph_builder())
    disguise("story.db", graph)
    before = content(graph)
    status, said = command("profile", "--graph", graph)
    assert (status, said) == (0, kgwork.draft_profile(disguise("story.db", "again.db")))
    assert content(graph) == before
    with pytest.raises(
        KgworkError, match=r'no profile fits.*labels are "q\w+", "q.*kgwork profile --graph \S'
    ):
        audit(graph)


def test_what_comes_from_the_graph_stays_text(embedded_graph):
    def hostile(name, salt):
        return f'{name}"]\nevery_chunk_has_document = true\r\x1b[2J\u2028\x7f \\ é #' + " long" * 30

    add(embedded_graph, *frameworks.graph_builder())
    add(embedded_graph, [node("Other", "other")])
    unknown = disguise(embedded_graph, "unknown.db", rename=hostile)
    text = kgwork.draft_profile(unknown)
    assert text.replace("\n", "").isprintable()
    assert "every_chunk_has_document" not in tomllib.loads(text)
    assert audit(unknown, profile=drafted(unknown)).summary["health"]["share"] == 1


def test_a_graph_with_nothing_to_go_by_has_no_draft(embedded_graph):
    with pytest.raises(KgworkError, match="is empty"):
        kgwork.draft_profile(embedded_graph)
    add(embedded_graph, [((), {"name": "a"}), ((), {"title": "b"})])
    with pytest.raises(KgworkError, match="no label and share no property"):
        kgwork.draft_profile(embedded_graph)


def notes(count=6, key="n-{}".format, **on_facts):
    """Each note says that a thing knows the next, and the fact cites it."""
    nodes = [node("Thing", name=f"Thing{chr(65 + n)}") for n in range(count + 1)]
    names, links = [properties["name"] for _, properties in nodes], []
    for n in range(count):
        nodes.append(node("Note", key(n), said=f"It is known that {names[n]} knows {names[n + 1]}."))
        links += [(key(n), "ON", names[n]), (key(n), "ON", names[n + 1])]
        links.append((names[n], "KNOWS", names[n + 1], {"seen": [key(n)], **on_facts}))
    return nodes, links


def test_only_an_id_of_the_keys_shape_is_dead(embedded_graph):
    add(embedded_graph, *notes())
    others = {"ThingC": "by hand", "ThingD": "n-1,n-2", "ThingE": "wiki-7", "ThingF": "n-77"}
    add(embedded_graph, [], [("ThingA", "LIKES", end, {"seen": [cited]}) for end, cited in others.items()])
    run = audit(embedded_graph, profile=drafted(embedded_graph))
    assert confirmed(run) == ["ThingA → ThingF"]


def test_a_made_up_uuid_on_one_fact_is_not_dead(embedded_graph):
    add(embedded_graph, *notes(key=lambda n: str(uuid.uuid5(uuid.NAMESPACE_URL, str(n)))))
    add(embedded_graph, [], [("ThingA", "LIKES", "ThingF", {"seen": [str(uuid.uuid4())]})])
    assert planned(audit(embedded_graph, profile=drafted(embedded_graph))) == []


def test_an_id_of_another_kind_of_node_is_not_dead(embedded_graph):
    add(embedded_graph, *notes())
    add(embedded_graph, [node("Sketch", "n-90")], [("ThingA", "LIKES", "ThingF", {"seen": ["n-90"]})])
    assert planned(audit(embedded_graph, profile=drafted(embedded_graph))) == []


def test_a_list_of_entities_is_not_deleted_with_them(embedded_graph):
    things, links = notes()
    for number, (_, values) in enumerate(things[:7]):
        values["uid"] = f"x-{number}"
    add(
        embedded_graph,
        [*things, node("Shelf", "s-1", holds=["x-0"]), node("Shelf", "s-2", holds=["x-3"])],
        links,
    )
    assert "[nodes.community]" in kgwork.draft_profile(embedded_graph)
    subjects = audit(embedded_graph, profile=drafted(embedded_graph), forget="n-0").repairs()["subject"]
    assert ("ThingA" in set(subjects), "s-1" in set(subjects)) == (True, False)


def test_a_user_who_has_left_is_no_dead_source(embedded_graph):
    things = [node("Part", name=f"Part{letter}") for letter in "ABCDEF"]
    names = [properties["name"] for _, properties in things]
    owners = [(f"u-{n % 2}", "MADE", name) for n, name in enumerate(names)]
    facts = [(names[n], "FITS", names[n + 1], {"by": f"u-{n % 3}"}) for n in range(5)]
    add(embedded_graph, [*things, node("Account", "u-0"), node("Account", "u-1")], [*owners, *facts])
    run = audit(embedded_graph, profile=drafted(embedded_graph))
    assert planned(run) == []
    assert "doubt to settle" in run.summary["warnings"][0]
    assert "Nothing to repair" not in run.summary["verdict"]


def test_sources_in_a_form_that_no_rule_reads_leave_every_repair_unconfirmed(embedded_graph):
    add(embedded_graph, *notes(also='[{"note": "n-1"}]'))
    remove(embedded_graph, "n-5")
    run = audit(embedded_graph, profile=drafted(embedded_graph))
    assert (bool(planned(run)), confirmed(run), run.summary["passed"]) == (True, [], False)
    text = Path("draft.toml").read_text()
    Path("draft.toml").write_text(text[: text.index("doubts = ")] + text[text.index("[nodes.chunk]") :])
    assert confirmed(audit(embedded_graph, profile="draft.toml"))


def test_a_source_that_only_one_element_outside_the_sample_cites_is_seen(embedded_graph, monkeypatch):
    monkeypatch.setattr(survey, "_MOST_OF_A_GROUP", 5)
    nodes, links = notes(20)
    links[-4][3].update(seen=["n-99"], checked=["n-3"])
    add(embedded_graph, nodes, links)
    assert '"checked"' in kgwork.draft_profile(embedded_graph)
    repairs = audit(embedded_graph, profile=drafted(embedded_graph)).repairs()
    assert repairs.query("kind == 'delete' and not unconfirmed").empty


def test_a_forget_doubts_an_entity_with_an_unread_link_to_a_source_that_stays(embedded_graph):
    add(embedded_graph, *notes())
    add(embedded_graph, [], [("n-4", "SIGNED", "ThingA")])
    assert '# type = "SIGNED"' in kgwork.draft_profile(embedded_graph)
    run = audit(embedded_graph, profile=drafted(embedded_graph), forget="n-0")
    assert run.repairs().query("subject == 'ThingA'")["unconfirmed"].tolist() == [True]


def test_a_reference_by_a_property_that_its_targets_lack_suggests_their_key(embedded_graph):
    add(embedded_graph, [node("Note", tag="n", ref="n-1"), node("Thing", name="a", seen=["n-1"])])
    Path("own.toml").write_text(
        """rules = "support"
        nodes = { entity.labels = ["Thing"], chunk = { labels = ["Note"], key = ["ref"] } }
        references = [{ on = "entity", property = "seen", to = "chunk" }]"""
    )
    (warning,) = audit(embedded_graph, profile="own.toml").summary["warnings"]
    assert warning.endswith('no chunk has id. Their key is ref, so try `by = "ref"`.')


def test_a_graph_without_sources_gets_the_other_checks_and_duplicates_and_no_deletion(graph):
    people = [node("Person", name=name) for name in ("Orla Venn", "ORLA VENN", "Piet Lom", "Alone")]
    film = node("Film", tag="film", name="Piet Lom", line="A quiet story of a miller and his long winter.")
    acts = [(name, "PLAYS_IN", "film") for name in ("Orla Venn", "ORLA VENN", "Piet Lom")]
    add(graph, [*people, film], [*acts, acts[2], ("Piet Lom", "ADMIRES", "Piet Lom")])
    summary, before = audit(graph).summary, content(graph)
    assert (summary["profile"], summary["passed"], summary["health"]["share"]) == ("no-sources", True, None)
    assert {name: n for name, n in summary["findings"].items() if n} == {
        "self_loops": 1,
        "repeated_relationships": 1,
        "repeated_facts": 1,
        "entities_without_facts": 1,
        "names_with_several_types": 2,
    }
    run = repair(graph, duplicates=True)
    assert run.repairs()["kind"].tolist().count("merge") == len(run.repairs())
    assert sorted(kgwork.snapshot(graph).entities["name"].str.title()) == [
        "Alone",
        "Orla Venn",
        *["Piet Lom"] * 2,
    ]
    undo(run, graph)
    assert content(graph) == before
    with pytest.raises(KgworkError, match="no document to forget"):
        audit(graph, forget="film")


def test_the_movies_need_no_profile(shared_data):
    kgwork.import_graph(shared_data / "apoc-movies" / "all.json", "movies.db")
    run = kgwork.audit("movies.db", duplicates=True)
    assert (run.summary["examined"]["entities"], run.summary["examined"]["facts"]) == (174, 258)
    assert set(run.repairs()["kind"]) <= {"merge"}
    assert "records no sources" in (run.path / "report.html").read_text()


def test_a_graph_whose_sources_are_elsewhere_does_not_pass_for_one_without(embedded_graph):
    add(embedded_graph, *frameworks.lightrag())
    unknown = disguise(embedded_graph, "unknown.db")
    with pytest.raises(KgworkError, match="no profile fits"):
        audit(unknown)
    assert "may name sources that are not in the graph" in kgwork.draft_profile(unknown)
    assert planned(audit(unknown, profile=drafted(unknown))) == []
