"""A framework's own search finds what a person has edited, and the framework goes on working with it."""

from pathlib import Path
from typing import NamedTuple

import pytest

from interop import corpus, erasure
from interop.graphs import found
from interop.service import serving_model
from interop.test_forget import with_a_wrong_vector
from interop.writers import rewording
from tests.helpers.edits import add, merge, messages, proposed, remove, rename, retype, setting, split

with_vectors = pytest.mark.only(searches=True, in_place=True)

SET_TEXT = "Grinds mirrors beside Bergen Waterfall."
ADDED_TEXT = "A Zeppelin Line joins both towns."
# It has old names. GraphRAG does not store a text's last statement, which the model leaves to a gleaning.
LATER = {name: f"{text} Pavel Novak repairs clocks." for name, text in erasure.LATER.items()}
EVERY_ROW = [1, 2, 3, 4, 5, 6, 7, 8]
OLD_NAMES = rewording.names(" ".join(erasure.DOCUMENTS.values()))


class Found(NamedTuple):
    """Names are in the corpus's spelling."""

    entities: dict[str, tuple[str, str]]  # the type and the text of each, the best first
    facts: dict[frozenset[str], str]

    def neighbours(self, name):
        return {end for ends in self.facts if name in ends for end in ends} - {name}


def search_each(graph, *queries):
    return [
        Found(
            {name.title(): (kind.title(), text) for name, kind, text in entities},
            {frozenset([start.title(), end.title()]): text for start, end, text in facts},
        )
        for entities, facts in graph.call("search", queries=queries)
    ]


def search(graph, *queries):
    every = Found({}, {})
    for one in search_each(graph, *queries):
        every.entities.update(one.entities)
        every.facts.update(one.facts)
    return every


def edits_of_the_firm(index):
    of_entity, of_fact = ("summary", "fact") if index.setup.framework == "graphiti" else ["description"] * 2
    return [
        rename("Henrik Salo", "Rasmus Lindqvist"),
        retype("Corvid Optics", "Company"),
        setting("Fjord Glass", of_entity, SET_TEXT),
        add("Elva", "LINKED_TO", "Tartu", **{of_fact: ADDED_TEXT}),
        remove("Okafor Partners"),
        remove(["Ilse Verhoeven", "Elva"]),
        merge("Porto", into="Delta Ceramics"),
        split("Amara Diallo", "Milan Dvorak", "minutes.txt"),
    ]


# By their rows. The old names come back, and LightRAG takes an entity's type from its extractions again.
LOST_BY_ADDING = {"lightrag": [1, 2, 7], "graphiti": [1, 7], "graphrag": [1, 7]}
# A delete writes the descriptions of a document's entities anew, and a new index writes everything anew.
LOST_BY_REBUILDING = {"lightrag": [2, 3], "graphiti": [3], "graphrag": EVERY_ROW}


def make(graph, edits):
    """Returns the numbers of the rows that were not in force. Afterwards all are."""
    run = graph.audit(edits=edits)
    assert messages(run) == {}
    if proposed(run):
        graph.apply(run, kinds="edit")
        again = graph.audit(edits=edits)
        assert (proposed(again), messages(again)) == ([], {})
    reasons = run.repairs().query("kind == 'edit'")["reason"]
    return sorted(map(int, reasons.str.extract(r"Row (\d+) of")[0]))


def assert_edited(seen):
    assert {"Rasmus Lindqvist", "Milan Dvorak", "Amara Diallo", "Delta Ceramics"} <= seen.entities.keys()
    assert {"Henrik Salo", "Okafor Partners", "Porto"}.isdisjoint(set(seen.entities).union(*seen.facts))
    assert "Corvid Optics" in seen.neighbours("Rasmus Lindqvist")
    assert seen.entities["Corvid Optics"][0] == "Company"
    assert seen.entities["Fjord Glass"][1] == SET_TEXT
    assert seen.facts[frozenset(["Elva", "Tartu"])] == ADDED_TEXT
    assert seen.neighbours("Elva") == {"Tartu"}
    assert seen.neighbours("Milan Dvorak") == {"Fjord Glass"}
    assert "Fjord Glass" not in seen.neighbours("Amara Diallo")
    assert "merger" in seen.entities["Milan Dvorak"][1]
    assert "treasurer" in seen.entities["Amara Diallo"][1]


def everything(index):
    return search(index, *OLD_NAMES, "Rasmus Lindqvist", "Milan Dvorak", "Zeppelin Line")


@pytest.fixture
def embedding_service(index):
    with serving_model(None, rewording.embed) as service:
        Path("kgwork.toml").write_text(f'[embedding_service]\nurl = "{service.url}"\nmodel = "m"\n')
        yield


@with_vectors
@pytest.mark.usefixtures("embedding_service")
def test_with_a_service_the_new_words_find_what_was_edited(index):
    assert make(index, edits_of_the_firm(index)) == EVERY_ROW

    assert_edited(everything(index))
    queries = "Rasmus Lindqvist", "Milan Dvorak", "Bergen Waterfall", "Zeppelin Line"
    *by_entity, by_fact = search_each(index, *queries)
    assert [next(iter(one.entities)) for one in by_entity] == [*queries[:2], "Fjord Glass"]
    if index.setup.framework != "graphrag":  # which finds a fact only through its entities
        assert ADDED_TEXT in by_fact.facts.values()
    assert with_a_wrong_vector(index) == []
    assert found(index.audit(), "stand_in_vectors") == []


@with_vectors
def test_without_a_service_it_finds_the_edits_and_its_later_work_loses_only_some(index):
    edits = edits_of_the_firm(index)
    assert make(index, edits) == EVERY_ROW

    assert_edited(everything(index))
    stand_ins = {subject.title() for subject in found(index.audit(), "stand_in_vectors")}
    assert {"Entity Rasmus Lindqvist", "Entity Milan Dvorak"} <= stand_ins

    index.add(LATER)

    assert "Porto" in search(index, "Porto").entities
    assert make(index, edits) == LOST_BY_ADDING[index.setup.framework]
    assert_edited(seen := everything(index))
    assert "Amara Diallo" in seen.neighbours("Rasmus Lindqvist")
    assert "Corvid Optics" in seen.neighbours("Delta Ceramics")

    if index.setup.framework == "graphrag":
        index.call("index")
    else:
        index.own_delete(erasure.CONFIDENTIAL)
    assert make(index, edits) == LOST_BY_REBUILDING[index.setup.framework]
    assert_edited(everything(index))


@pytest.mark.only(searches=False)
def test_its_retrieval_finds_the_edits_also_after_it_has_ingested_again(graph):
    spelt = str.capitalize if graph.setup.framework == "llamaindex" else str
    edits = [
        rename("North Light", spelt("Cape Beacon")),
        retype("Iron Bridge", "Structure"),
        setting("Gull Bay", "description", SET_TEXT),
        add("Salt Quay", "FACES", "Gull Bay"),
        remove("Rope Yard"),
        remove(["Grain Barge", "Iron Bridge"]),
        merge("Pilot Boat", into="Grain Barge"),
        split("Old Mill", spelt("New Mill"), "mills.txt"),
    ]
    names = [*graph.knowledge().entities, "Cape Beacon", "New Mill"]

    def assert_found():
        seen = search(graph, *map(spelt, names))
        assert {"Cape Beacon", "New Mill", "Old Mill"} <= seen.entities.keys()
        assert {"North Light", "Rope Yard", "Pilot Boat"}.isdisjoint(set(seen.entities).union(*seen.facts))
        assert seen.neighbours("Cape Beacon") == {"Gull Bay", "Grain Barge"}
        assert seen.neighbours("Iron Bridge") == {"Teal River"}
        assert seen.entities["Iron Bridge"][0] == "Structure"
        assert seen.entities["Gull Bay"][1] == SET_TEXT
        assert seen.facts[frozenset(["Salt Quay", "Gull Bay"])] == "FACES"

    assert make(graph, edits) == EVERY_ROW
    assert_found()

    graph.ingest(corpus.REMOVED)

    # LlamaIndex leaves the labels of an entity that exists.
    retyped = [] if graph.setup.framework == "llamaindex" else [2]
    assert make(graph, edits) == [1, *retyped, 5, 6, 7]
    assert_found()
