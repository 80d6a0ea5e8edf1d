"""The Search tab, through its widgets."""

from tests.helpers.board import Board
from tests.helpers.extractions import commit, result
from tests.helpers.frameworks import episode
from tests.helpers.graphs import add, node, remove, repair


def search(board, words):
    board.tab("Search")
    board.field("Search the graph").value = words


def zoe(key, group, **properties):
    return node("Entity", tag=key, uuid=key, name="Zoe", group_id=group, **properties)


def test_namesakes_look_different_and_lead_to_their_own_entity_or_to_none(embedded_graph):
    episodes = [episode(group, group, content=f"Zoe is in {group}.") for group in "ab"]
    people = [zoe("z1", "a", summary="A baker"), zoe("z2", "a", summary="A pilot"), zoe("z3", "b")]
    add(
        embedded_graph,
        episodes + people,
        [("a", "MENTIONS", "z1"), ("a", "MENTIONS", "z2"), ("b", "MENTIONS", "z3")],
    )
    board = Board(embedded_graph)
    search(board, "zoe")
    for details in "entity, tenant a, key z1<", "entity, tenant a, key z2<", "entity, tenant b<":
        assert details in board.text
    assert "Found 3 entities, 2 documents." in board.text
    search(board, "pilots")
    board.click("Zoe")
    assert ("A pilot" in board.text, "A baker" in board.text) == (True, False)

    remove(embedded_graph, "z3")
    add(embedded_graph, [zoe("z4", "b", summary="A diver")])  # it gets the number that is free
    search(board, "diver")
    assert ("A <mark>diver</mark>" in board.text, board.buttons("Zoe")) == (True, [])
    board.click("Read again")
    search(board, "diver")
    assert len(board.buttons("Zoe")) == 1


def test_a_forget_made_elsewhere_is_not_found_again(embedded_graph):
    commit([result("d", "Quillon"), result("e", "Ida")], embedded_graph)
    board = Board(embedded_graph)
    search(board, "Quillon")
    assert "<mark>Quillon</mark> is in d." in board.text
    repair(embedded_graph, forget=["d"])
    search(board, "quillon")
    assert ("No hit" in board.text, "Quillon" in board.text) == (True, False)
