"""A search through the index of words gives what a scan of the whole graph gives."""

import contextlib
import json
import sqlite3
from pathlib import Path
from unittest import mock

import pytest
from spellchecker import SpellChecker

import kgwork
from kgwork._api.reading import Scope
from kgwork._api.searching import Searcher
from kgwork._graph.connect import open_store
from kgwork._graph.model import Node
from kgwork._graph.neo4j.words import beginnings
from kgwork._graph.sqlite.queries import SqliteTransaction
from kgwork._graph.sqlite.words import _VERSION, _term, _Terms
from kgwork._graph.values import digest
from kgwork._search.catalog import Catalog
from tests.commit.test_recommit import FIRST, SECOND
from tests.helpers.extractions import commit, gene, hits, letters, nodes, result
from tests.helpers.graphs import add, edit, entity, node, repair, undo

pytestmark = pytest.mark.keeps_indexes

SPELLINGS = {
    "Go\u0308del": "GÖDEL",
    "Straße": "strasse",
    "ﬁnal_node.js": "finals JS",
    "«Ørsted»": "ørsted",
    "BRCA-1/x": "brca-1",
    "北京大学": "京",
    "서울은": "서울",
    "والقاهرة": "القاهرة",
    "हिन्दी": "हिन्दी",
    "Жюль": "жюль",
    "\uff30lut\u24de": "pluto",
    "Dying Skies": "die sky",
    "=" * 252 + "Quillon": "quillon",
}


@pytest.fixture(autouse=True)
def _however_small(monkeypatch):
    monkeypatch.setattr("kgwork._graph.neo4j.words._FEWEST_NODES", 0)


def scanned(graph, text, limit):
    with mock.patch("kgwork._api.searching.current_words", return_value=None):
        return Searcher(graph, Scope()).find(text, limit)


def assert_as_scanned(graph, *texts, limit=10):
    """Each text must have a hit."""
    for text in texts:
        with mock.patch("kgwork._api.searching.read_to_look", side_effect=AssertionError("a scan")):
            found = Searcher(graph, Scope()).find(text, limit)
        assert found.hits, text
        assert found == scanned(graph, text, limit), text


def test_the_index_finds_every_way_to_write_a_word(graph):
    commit(result("d", *SPELLINGS), graph)
    assert [hits(graph, text) for text in SPELLINGS.values()] == [[name] for name in SPELLINGS]
    assert_as_scanned(graph, "京", "die sky")


def test_every_english_word_begins_as_neo4j_is_asked_for_it():
    words = (word for word in SpellChecker().word_frequency.dictionary if word.isascii())
    assert [word for word in words if not word.startswith(tuple(beginnings(word)))] == []


@pytest.mark.long_on_neo4j
def test_the_index_gives_the_hits_of_a_scan_after_every_kind_of_write(graph, monkeypatch):
    monkeypatch.setattr("kgwork._search.parts._FEW", 4)
    monkeypatch.setattr("kgwork._graph.neo4j.words._UNINDEXED", 2)
    poets = result("p", "Byron", "Shelley", facts=[("Shelley", "sailed with", "Byron")])
    poets["relationships"][0]["justification"] = "They crossed the lakes"
    commit([letters(), FIRST, SECOND, poets], graph)
    assert_as_scanned(graph, "byron", "Ada's parents", "lake sailing Byron", "human", "TP53", "wrote")
    assert_as_scanned(graph, "in", limit=2)

    Path("e.toml").write_text(
        '[[edit]]\naction = "rename"\nentity = "Shelley"\nto = "Percy"\n'
        '[[edit]]\naction = "add"\nfact = ["Percy", "admired", "TP53"]\n'
        '[[edit]]\naction = "merge"\nentities = ["Ada", "Percy"]\ninto = "Percy"\n'
    )
    run = repair(graph, edits="e.toml")
    assert_as_scanned(graph, "percy", "admires", "ada")
    undo(run, graph)
    assert (hits(graph, "percy"), hits(graph, "admires", "fact")) == ([], [])

    edit(graph, nodes(graph)["Shelley"]["id"], description="A drowned poet")
    add(
        graph,
        [
            node("Document", "old doc", name="old.pdf"),
            node("Paragraph", "old doc-c0-p1", text="Keats wrote odes."),
            entity("Keats", {"source_id": "doc://old doc-c0"}, labels="Entity:Surgeon"),
            entity("novel", name=1984),
            entity("Hunt", merged_from=json.dumps([{"name": "Leigh\nExaminer"}])),
        ],
        [("Keats", "READ", nodes(graph)["Shelley"]["id"], {"description": "with envy"})],
    )
    assert_as_scanned(graph, "drowning", "surgeons", "odes", "keats", "envy Shelley", "1984", "examiner")

    kgwork.disable_source("a", graph)
    assert_as_scanned(graph, "TP53", "from b", "breast cancer", "in")
    assert hits(graph, "RNF53") == []


def test_a_search_reads_no_more_of_a_larger_graph(embedded_graph):
    def read_for(text):
        with (
            mock.patch("kgwork._search.parts.Catalog", wraps=Catalog) as made,
            mock.patch.object(SqliteTransaction, "scan", side_effect=AssertionError),
        ):
            assert hits(embedded_graph, text) == ["BRCA1"]
        return [len(call.args[0][0].nodes) for call in made.call_args_list]

    commit(result("d", gene("BRCA1"), "TP53", facts=[("BRCA1", "binds", "TP53")]), embedded_graph)
    before = read_for("brca1")
    commit([result(f"e{n}", *(f"kinase {n} {m}" for m in range(20))) for n in range(3)], embedded_graph)
    assert read_for("brca1") == before


@pytest.mark.parametrize(
    "damage",
    [
        "DROP TABLE search_words",
        "DROP TRIGGER search_words_nodes_update",
        "SELECT 1",
        "UPDATE search_words_data SET block = x'ff'",
    ],
)
def test_an_index_that_is_behind_or_broken_loses_no_hit(embedded_graph, damage):
    commit(letters(), embedded_graph)
    with contextlib.closing(sqlite3.connect(embedded_graph, isolation_level=None)) as db:
        db.execute(damage)
        db.execute("UPDATE OR FAIL nodes SET properties = replace(properties, 'Byron', 'Noel')")
        db.execute("BEGIN IMMEDIATE")  # so the search cannot write
        with mock.patch("kgwork._graph.sqlite.words._HASTY_MILLISECONDS", 0):
            assert (hits(embedded_graph, "Noel"), hits(embedded_graph, "Byron")) == (["Noel"], [])
    assert (hits(embedded_graph, "Noel"), hits(embedded_graph, "Byron")) == (["Noel"], [])
    with open_store(embedded_graph) as store:
        assert store.word_index().is_complete() == ("words_data" not in damage)
    kgwork.rebuild_search(embedded_graph)
    assert_as_scanned(embedded_graph, "Noel")


def test_a_forget_leaves_no_stem_in_the_file(embedded_graph):
    secret = result("d", "Quillonies", "Ida", facts=[("Quillonies", "zymurgied", "Ida")])
    commit([secret, letters()], embedded_graph)

    def held():
        stored = b"".join(path.read_bytes() for path in Path(embedded_graph).parent.glob("graph.db*"))
        return [_term(stem).encode() in stored for stem in ("quilloni", "zymurgi")]

    assert held() == [True, True]
    repair(embedded_graph, forget=["d"])
    assert held() == [False, False]


def test_the_stem_of_a_surviving_word_does_not_pass_for_a_forgotten_name(embedded_graph):
    commit([result("d", "Ida", "the Quillon"), result("e", "Ida", "the Quillons")], embedded_graph)
    assert kgwork.verify(repair(embedded_graph, forget=["d"]), embedded_graph).clean


def test_an_index_with_other_terms_has_another_version():
    """Or else the graph files that users have would lose hits."""
    row = _Terms().of_node(
        Node(1, ("Entity",), {"name": "Gödel's dying ﬁnal_node.js BRCA-1 北京大学 서울은 हिन्दी Straße"})
    )
    assert (_VERSION, digest(row)[:8]) == (1, "3646557e")
