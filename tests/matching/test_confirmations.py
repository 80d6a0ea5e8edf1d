"""A confirmation binds the entities that were shown, and only proposes other bearers of their names."""

import json
from pathlib import Path

import pytest

import kgwork
from kgwork._graph.connect import open_store
from kgwork._matching import decisions, verdicts
from kgwork._matching.decisions import with_decisions
from kgwork._matching.records import Matching, Record
from kgwork._matching.verdicts import Known, Verdict, VerdictIndex, fingerprint_of, standing_verdicts
from tests.helpers.corpora import ingest, write
from tests.helpers.extractions import assert_clean, commit, facts, nodes, result
from tests.helpers.graphs import add, content, node, skipped, undo
from tests.helpers.merges import decide, duplicates, linked, merge_all, merges

pytestmark = pytest.mark.keeps_indexes

SHORT, FULL = "Begada", "Begada (29.1)"
SHOWN = [result("d1", SHORT), result("d2", FULL)]


def verdict(one, other, same=True):
    """A side is written as `name:document,document`."""
    sides = (side.partition(":") for side in (one, other))
    pair = tuple(Known(name, documents=tuple(filter(None, some.split(",")))) for name, _, some in sides)
    return Verdict(pair, same, "Ann")


def bands(given, *entities):
    sides = (entity.partition(":") for entity in entities)
    records = [Record(name, sources=frozenset(some.split(","))) for name, _, some in sides]
    matches, _ = with_decisions([], records, VerdictIndex(given), Matching())
    return {match[:2]: "bound" if match.confident else "proposed" for match in matches}


def names_in(graph):
    return sorted(kgwork.snapshot(graph).entities["name"])


def bands_at(committed):
    return [match["band"] for match in committed["matches"]]


@pytest.mark.parametrize(
    ("entities", "expected"),
    [
        (["John:a", "John Smith:b"], ["bound"]),
        (["JOHN:a", "john smith:b"], ["bound"]),
        (["John:c", "John Smith:b"], ["proposed"]),
        (["John:a", "John Smith:c"], ["proposed"]),
        (["John:a", "John:c", "John Smith:b"], ["bound", "proposed"]),
        (["John:a", "John:a", "John Smith:b"], ["proposed", "proposed"]),
        (["John:a", "John Smith:b,c"], ["bound"]),
        (["John:a,c", "John Smith:b"], ["proposed"]),
    ],
)
def test_which_entities_a_confirmation_binds(entities, expected):
    found = bands([verdict("John:a", "John Smith:b")], *entities)
    assert [found[pair] for pair in sorted(found)] == expected


@pytest.mark.parametrize("sides", [("John", "John Smith"), ("John:a", "John Smith")])
def test_without_documents_it_only_proposes(sides):
    assert bands([verdict(*sides)], "John:a", "John Smith:b") == {(0, 1): "proposed"}


def test_namesakes_are_bound_only_where_their_documents_tell_them_apart():
    assert bands([verdict("Li:a", "Li:b")], "Li:a", "Li:b", "Li:c") == {(0, 1): "bound"}
    assert bands([verdict("Li:a", "Li:a")], "Li:a", "Li:a") == {}


def test_a_rejection_ends_only_the_confirmations_whose_documents_it_shares():
    first, second = verdict("John:a", "John Smith:b"), verdict("John:c", "John Smith:b")
    rejection = verdict("John Smith:a,b", "John:c", same=False)
    anywhere = verdict("John", "John Smith", same=False)
    assert standing_verdicts([first, second, first]) == [first, second]
    assert standing_verdicts([first, second, rejection]) == [first, rejection]
    assert standing_verdicts([first, second, anywhere]) == [anywhere]
    assert standing_verdicts([first, rejection, second]) == [first, second]
    assert bands([first, rejection], "John:a", "John Smith:b", "John:c", "John:d") == {(0, 1): "bound"}
    assert bands([second, rejection], "John:c", "John Smith:b") == {}
    assert bands([first, anywhere], "John:a", "John Smith:b") == {}


@pytest.mark.parametrize("swap", [False, True])
def test_rejecting_a_later_bearer_leaves_the_earlier_merge_whole(embedded_graph, swap):
    later = result("d3", SHORT)
    commit(SHOWN, embedded_graph)
    merge_all(embedded_graph, swap=swap)
    commit(later, embedded_graph)
    kgwork.approve(duplicates(embedded_graph), reject=1, reviewer="Ann")
    before = content(embedded_graph)
    commit([*SHOWN, later], embedded_graph)
    assert content(embedded_graph) == before
    commit([SHOWN[1], SHOWN[0], later], "new.db")
    assert names_in("new.db") == names_in(embedded_graph) == [SHORT, SHORT if swap else FULL]
    commit([*SHOWN, later], "unmatched.db", match=False)
    planned = duplicates("unmatched.db").repairs()
    assert list(planned["score"]) == [100]


def test_many_bearers_of_two_confirmed_names_get_a_few_proposals_each():
    bearers = [f"{name}:{name}{n}" for name in ("USA", "United States") for n in range(400)]
    found = bands([verdict("USA:x", "United States:y")], *bearers)
    assert (len(found) < 2 * 800, {place for pair in found for place in pair}) == (True, set(range(800)))


def test_a_verdict_is_not_hashed_for_each_of_its_documents(monkeypatch):
    hashed, hub = [], "United States:" + ",".join(f"d{n}" for n in range(500))
    monkeypatch.setattr(Verdict, "__hash__", lambda self: hashed.append(1) or 0)
    assert (bands([verdict(hub, "USA:x")], hub, "USA:x"), hashed) == ({(0, 1): "bound"}, [])


def test_released_lines_keep_their_fingerprints():
    sample = next(Path(__file__).parents[1].glob("formats/version-1/**/*decisions*"))
    lines = [line for line in map(json.loads, sample.read_text().splitlines()) if "pair" in line]
    pairs = [[Known(**side) for side in line["pair"]] for line in lines]
    assert list(map(fingerprint_of, pairs)) == [line["repair"] for line in lines] != []
    assert fingerprint_of(verdict("John:a", "John Smith:b").pair) == "5904582b55dae19bb048ceb48a6f41e8"


def test_the_shown_pair_is_merged_in_a_new_index_and_the_commit_says_so(embedded_graph, command):
    commit(SHOWN, embedded_graph)
    merge_all(embedded_graph)
    commit(SHOWN[1], "new.db")
    Path("d1.json").write_text(json.dumps(SHOWN[0]))
    said = command("commit", "d1.json", "--graph", "new.db")[1]
    assert (f"earlier decision: {SHORT} as {FULL}" in said, list(nodes("new.db"))) == (True, [FULL])


@pytest.mark.parametrize("name", [SHORT, FULL])
def test_a_later_bearer_is_proposed_and_no_bulk_approval_merges_it(graph, name):
    commit(SHOWN, graph)
    merged = merge_all(graph)
    assert bands_at(commit(result("d3", name), graph)) == ["review"]
    run = duplicates(graph)
    assert (len(merges(run)), len(kgwork.approve(run, all=True, reviewer="cron"))) == (1, 0)
    assert skipped(kgwork.undo(merged, graph, reject=True, report=False)) == {}
    assert sorted(kgwork.snapshot(graph).entities["name"]) == sorted([SHORT, FULL, name])


@pytest.mark.parametrize("swap", [False, True])
def test_a_fact_between_merged_entities_does_not_return_with_its_source(graph, swap):
    source = result("d1", SHORT, FULL, facts=[(SHORT, "is", FULL), (SHORT, "cites", SHORT)])
    commit(source, graph)
    merge_all(graph, swap=swap)
    assert commit(source, graph)["sources"][0]["outcome"] == "unchanged"
    assert [fact[1] for fact in facts(graph)] == ["cites"]


def test_a_rejection_takes_apart_what_a_commit_merged(graph, caplog):
    decide((SHORT, "d1"), (FULL, "d2"))
    short = result("d1", SHORT, "Oslo", facts=[(SHORT, "in", "Oslo")])
    commit([SHOWN[1], short], graph)
    assert facts(graph) == [(FULL, "in", "Oslo")]
    decide(SHORT, FULL, "rejected")
    merged, again = content(graph), commit([SHOWN[1], short], graph)
    assert (facts(graph), "aliases" in nodes(graph)[FULL]) == ([(SHORT, "in", "Oslo")], False)
    assert f"{SHORT} of d1 is taken out of {FULL}, since Ann rejected" in caplog.text
    assert_clean(graph)
    assert (skipped(undo(again["run"], graph)), content(graph)) == ({}, merged)


def test_an_ingest_merges_only_the_shown_pair_says_so_and_can_take_it_apart(embedded_graph, command):
    corpus = write({"a.txt": "We met Jonathan Smith.", "b.txt": "We met Jonathon Smith."})
    ingest(corpus, embedded_graph)
    run = merge_all(embedded_graph)
    write({"c.txt": "They met Jonathon Smith."})
    ingest(corpus, embedded_graph)
    assert len(names_in(embedded_graph)) == 2
    said = command("ingest", corpus, "--graph", "new.db")[1]
    assert ("Resolved by an earlier decision: Jonath" in said, len(names_in("new.db"))) == (True, 2)
    kgwork.undo(run, embedded_graph, reject=True, report=False)
    ingest(corpus, "new.db", reprocess=True)
    assert names_in("new.db") == names_in(embedded_graph) == ["Jonathan Smith", *["Jonathon Smith"] * 2]


def test_the_confirmed_entity_is_found_among_many_namesakes(embedded_graph):
    commit([result(f"d{n}", FULL) for n in range(12)], embedded_graph, match=False)
    decide((SHORT, "new"), (FULL, "d9"))
    (match,) = commit(result("new", SHORT), embedded_graph)["matches"]
    entities = kgwork.snapshot(embedded_graph).entities["properties"]
    assert match["band"] == "confirmed"
    assert [entity["source_document_id"] for entity in entities if "aliases" in entity] == ["d9"]


def test_a_second_confirmation_of_two_names_binds_its_own_entities(embedded_graph):
    decide(SHORT, FULL)  # as a release without documents wrote it
    commit(SHOWN, embedded_graph)
    merge_all(embedded_graph)
    commit(result("d3", SHORT), embedded_graph)
    merge_all(embedded_graph)
    again = commit([SHOWN[1], SHOWN[0], result("d3", SHORT), result("d4", SHORT)], "new.db")
    assert bands_at(again) == ["confirmed", "confirmed", "review"]


def test_a_commit_merges_neither_of_two_namesakes_of_one_document(embedded_graph):
    commit(SHOWN[1], embedded_graph)
    decide((SHORT, "d1"), (FULL, "d2"))
    namesakes = result("d1", {"name": SHORT, "id": "a"}, {"name": SHORT, "id": "b"})
    assert bands_at(commit(namesakes, embedded_graph)) == ["review"] * 2


def test_a_rejection_of_two_names_holds_in_other_documents(embedded_graph):
    linked(embedded_graph, ("a", SHORT, "d1"), ("b", FULL, "d2"))
    kgwork.approve(duplicates(embedded_graph), reject=1, reviewer="Ann")
    assert commit([result("x", SHORT), result("y", FULL)], "other.db")["matches"] == []
    assert merges(duplicates("other.db")) == {}


@pytest.mark.parametrize(
    "sides",
    [
        lambda n: ((f"Name {n}", f"x{n}"), (f"Full Name {n}", f"y{n}")),
        lambda n: (("Summary", f"x{n}"), ("Summary", f"y{n}")),
    ],
    ids=["other names", "other documents"],
)
def test_confirmations_of_other_entities_cost_a_source_nothing(embedded_graph, monkeypatch, sides):
    commit(result("first", "Summary"), embedded_graph)
    with open_store(embedded_graph) as store:
        counted = [(type(store.search_index()), "named"), (verdicts, "fold_name"), (decisions, "fold_name")]
    calls = []
    for owner, name in counted:
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *arguments, real=real: calls.append(1) or real(*arguments))

    def cost_of_a_further_source():
        marks = []
        sources = [result(name, "Summary") for name in "ab"]
        commit(sources, embedded_graph, dry_run=True, progress=lambda *_: marks.append(len(calls)))
        return marks[-1] - marks[0]

    decide(*sides(0))
    few = cost_of_a_further_source()
    for n in range(1, 200):
        decide(*sides(n))
    assert cost_of_a_further_source() == few > 0


@pytest.mark.parametrize("same", [True, False])
@pytest.mark.parametrize("other", ["Summary", "A summary"])
def test_the_work_grows_with_the_decisions_and_not_with_their_square(monkeypatch, other, same):
    calls, real = [], decisions._fits
    monkeypatch.setattr(decisions, "_fits", lambda *given, **more: calls.append(1) or real(*given, **more))

    def cost(count):
        calls.clear()
        pairs = [(f"Summary:x{n}", f"{other}:y{n}") for n in range(count)]
        bands([verdict(*pair, same) for pair in pairs], *(side for pair in pairs for side in pair))
        return len(calls)

    assert cost(100) == 10 * cost(10) > 0


def with_text(source, *chunks):
    return source | {"chunks": [{"sentences": [text]} for text in chunks]}


@pytest.mark.parametrize("changed", [0, 1])
@pytest.mark.parametrize("order", [1, -1])
def test_documents_of_the_same_names_with_another_text_are_only_proposed(embedded_graph, changed, order):
    commit(SHOWN, embedded_graph)
    merge_all(embedded_graph)
    others = [with_text(shown, "Another text.") if n == changed else shown for n, shown in enumerate(SHOWN)]
    assert bands_at(commit(others[::order], "other.db")) == ["review"]
    run = duplicates("other.db")
    assert (len(merges(run)), len(kgwork.approve(run, all=True, reviewer="cron"))) == (1, 0)
    merge_all("other.db")
    assert bands_at(commit(others, "third.db")) == bands_at(commit(SHOWN, "fourth.db")) == ["confirmed"]


def test_an_ingest_of_another_folder_of_the_same_name_fuses_nobody(embedded_graph):
    files = {"a.txt": "We met Jonathan Smith.", "b.txt": "We met Jonathon Smith."}
    ingest(write(files), embedded_graph)
    merge_all(embedded_graph)
    ingest(write({name: text.replace("met", "sued") for name, text in files.items()}), "other.db")
    assert names_in("other.db") == ["Jonathan Smith", "Jonathon Smith"]


def test_a_document_is_recognised_however_it_is_chunked(graph):
    commit([with_text(SHOWN[0], "Begada is a raga. It is old."), SHOWN[1]], "first.db")
    merge_all("first.db")
    again = [with_text(SHOWN[0], "Begada is a raga.", "a raga.\nIt is old."), SHOWN[1]]
    assert bands_at(commit(again, graph)) == ["confirmed"]


@pytest.mark.parametrize(("text", "score"), [("Of ragas", 100), ("Of ships", 86)])
def test_a_frameworks_documents_are_told_apart_by_their_text(text, score):
    def index(graph, text):
        chunks = [node("Chunk", f"c{n}", index=0, text=text) for n in (0, 1)]
        documents = [node("Document", f"d{n}", path=f"{n}.txt") for n in (0, 1)]
        entities = [node("__Entity__", name, name=name) for name in (SHORT, FULL)]
        links = [(f"c{n}", "FROM_DOCUMENT", f"d{n}") for n in (0, 1)]
        links += [(SHORT, "FROM_CHUNK", "c0"), (FULL, "FROM_CHUNK", "c1")]
        with open_store(graph, create=True):
            pass
        add(graph, [*chunks, *documents, *entities], links)
        return graph

    merge_all(index("first.db", "Of ragas"), profile="neo4j-graphrag")
    assert list(duplicates(index("new.db", text), profile="neo4j-graphrag").repairs()["score"]) == [score]


@pytest.mark.parametrize(("swap", "survivor"), [(False, FULL), (True, SHORT)])
@pytest.mark.parametrize("order", [1, -1])
def test_the_confirmed_survivor_survives_in_any_order(graph, swap, survivor, order):
    sources = [
        result(key, {"name": name, "description": name}) for key, name in [("d1", SHORT), ("d2", FULL)]
    ]
    commit(sources, "first.db")
    merge_all("first.db", swap=swap)
    commit(sources[::order][0], graph)
    before, last = content(graph), commit(sources[::order][1], graph)
    merged = content(graph)
    for again in (sources, sources[::-1]):
        commit(again, graph)
        assert content(graph) == merged
    (left,), (first,) = nodes(graph).values(), nodes("first.db").values()
    assert (left["name"], left["description"]) == (survivor, survivor)
    assert (left.keys(), left["aliases"]) == (first.keys(), first["aliases"])
    assert_clean(graph)
    assert (skipped(undo(last["run"], graph)), content(graph)) == ({}, before)


def test_an_audit_of_a_new_index_plans_the_survivor_that_was_last_chosen():
    for graph, swap, survivor in [("a.db", True, SHORT), ("b.db", False, SHORT), ("c.db", True, FULL)]:
        commit(SHOWN, graph, match=False)
        merge_all(graph, swap=swap)
        assert names_in(graph) == [survivor]
    commit(SHOWN, "d.db")
    assert names_in("d.db") == [FULL]


@pytest.mark.slow
@pytest.mark.parametrize("order", [(0, 1, 2), (1, 0, 2), (1, 2, 0), (2, 1, 0)])
def test_the_last_of_two_survivors_survives_in_any_order(embedded_graph, order):
    sources = [*SHOWN, result("d3", "Begada 29.1")]
    commit(SHOWN, embedded_graph)
    merge_all(embedded_graph)
    commit(sources[2], embedded_graph)
    merge_all(embedded_graph, swap=True)
    commit([sources[n] for n in order], "new.db")
    assert names_in("new.db") == names_in(embedded_graph) == ["Begada 29.1"]


def test_a_survivor_that_came_second_can_be_taken_out_again(embedded_graph):
    commit(SHOWN, embedded_graph)
    run = merge_all(embedded_graph)
    commit(SHOWN, "new.db")
    kgwork.undo(run, embedded_graph, reject=True, report=False)
    commit(SHOWN, "new.db")
    assert {name: "aliases" in node for name, node in nodes("new.db").items()} == {SHORT: False, FULL: False}
