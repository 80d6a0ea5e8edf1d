"""The overview and the neighbourhood: their groups, what they leave out, and their use in JupyterLab."""

from urllib.parse import urlsplit

import networkx as nx
import numpy as np
import pytest
from playwright.sync_api import expect

import kgwork
from kgwork._api import overview
from kgwork._api.exploring import Exploration
from kgwork._api.reading import Scope
from kgwork._base.louvain import louvain
from kgwork._workbench.picture import entities
from kgwork._workbench.picture.entities import Picture
from tests.helpers import frameworks
from tests.helpers.extractions import commit, gene, letters, result
from tests.helpers.graphrag_folders import sound_rows, write_tables
from tests.helpers.graphs import add, node
from tests.helpers.picture import Drawn

HOSTILE = '<img src=x onerror="document.title=1"> $x^2$'
MOONS = [f"Moon {number}" for number in range(45)]


def planet(*more):
    facts = [*((moon, "orbits", "Saturn") for moon in MOONS), *more]
    return result("planet", {"name": "Saturn", "type": "Planet"}, *MOONS, facts=facts)


def sizes(groups):
    return [(group.title, len(group.members)) for group in groups]


def test_computed_communities_are_as_good_as_those_of_networkx():
    graph = nx.planted_partition_graph(12, 25, 0.3, 0.02, seed=1)
    labels = louvain(len(graph), *np.array(graph.edges).T)
    ours = nx.community.modularity(graph, [set(np.flatnonzero(labels == n)) for n in set(labels)])
    assert ours > 0.98 * nx.community.modularity(graph, nx.community.louvain_communities(graph, seed=1))


@pytest.mark.parametrize("lists_entities", [True, False])
def test_a_graphs_own_top_communities_have_their_reports_titles(lists_entities):
    rows = sound_rows()
    rows["community_reports"][0]["title"] = "The mill and its trade"
    for community in () if lists_entities else rows["communities"]:
        community["entity_ids"] = []
    write_tables(rows)
    groups = overview.own_communities(Exploration("project/output", Scope()))
    assert sizes(groups) == [("The mill and its trade", 5), ("GULL FERRY, IDA ROE", 3)]


def test_linked_communities_are_those_of_one_tenant(embedded_graph):
    people = [frameworks.person("Ann"), frameworks.person("Bo"), frameworks.person("Cy", "other")]
    clubs = [node("Community", uuid=name, name=f"The {name} club", group_id=name) for name in ("g", "other")]
    members = [("The g club", "HAS_MEMBER", "Ann"), ("The other club", "HAS_MEMBER", "Cy")]
    add(embedded_graph, [*people, *clubs, frameworks.episode("one")], [*members, ("one", "MENTIONS", "Ann")])
    seen = Exploration(embedded_graph, Scope("graphiti", tenant="g"))
    assert sizes(overview.own_communities(seen)) == [("The g club", 1), ("In no community", 1)]
    assert sizes(overview.computed_communities(seen)) == [("Without facts", 2)]


def test_a_disabled_source_gives_no_entity_fact_or_name(embedded_graph):
    secret = result("a-secret", gene("Code Name"), "Babbage", facts=[("Code Name", "met", "Babbage")])
    commit(
        [secret, result("open", gene("BRCA1"), "Ada", facts=[("Ada", "studied", "BRCA1")])], embedded_graph
    )
    assert len(kgwork.snapshot(embedded_graph).entities) == 3
    kgwork.disable_source("a-secret", embedded_graph)
    seen = Exploration(embedded_graph, Scope())
    assert sizes(overview.types(seen)) == [("Gene", 1), ("No type", 1)]
    picture = Picture(seen, print)
    picture.show_around(seen.search("BRCA1")[0])
    scene = picture.widget.children[0].value
    assert [drawn["name"] for drawn in scene["nodes"]] == ["BRCA1", "Ada"]
    assert not any(word in str(scene).lower() for word in ("babbage", "code name", "met"))


def test_a_full_picture_says_what_it_leaves_out(embedded_graph, monkeypatch):
    monkeypatch.setattr(entities, "_MOST_ENTITIES", 21)
    commit([planet(*(("Moon 0", f"verb {number}", "Saturn") for number in range(9)))], embedded_graph)
    seen = Exploration(embedded_graph, Scope())
    picture = Picture(seen, print)
    picture.show_around(seen.search("Saturn")[0])
    canvas, side = picture.widget.children
    assert canvas.value["caption"].endswith(
        "best-connected of its 45 neighbours, and 23 of the 29 facts among them."
    )
    (offer,) = side.children[1].children[1].children
    assert "25 neighbours are not drawn. The picture is full" in offer.value


@pytest.mark.parametrize("lab", ["browser", "firefox"], ids=["chromium", "firefox"], indirect=True)
def test_an_analyst_goes_from_the_overview_to_the_sentence_behind_a_fact(lab, embedded_graph):
    alone = result("odd", {"name": HOSTILE, "type": HOSTILE[:30]})
    poem = {"source": 1, "target": 0, "type": "parent_of", "justification": "She is called his child."}
    commit([letters(relationships=[poem], inverse_relationships={}), planet(), alone], embedded_graph)
    page, hosts, errors = lab.page, set(), []
    page.set_viewport_size({"width": 1400, "height": 1100})  # so that the page can scroll
    page.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
    # As on a busy machine, where the two seconds in which anywidget wants a widget loaded run out.
    page.add_init_script(
        "{ const after = AbortSignal.timeout; AbortSignal.timeout = (ms) => after(ms === 2000 ? 0 : ms); }"
    )
    lab.open(graph=str(embedded_graph))
    page.on("pageerror", lambda error: errors.append(error.message))
    page.evaluate("""() => {
        const make = URL.createObjectURL;
        window.libraries = 0;
        URL.createObjectURL = (blob) => { libraries += blob.size > 400000; return make(blob); };
    }""")
    drawn = Drawn(page)

    lab.turn_to("Overview")
    drawn.says("Drawn: all 49 entities, in 3 groups.")
    drawn.click("Without facts")
    drawn.says("Drawn: its 1 member.")
    drawn.click(HOSTILE)
    expect(drawn.panel.locator(".picture-title")).to_have_text(HOSTILE)
    expect(drawn.root.locator(".picture-tip b")).to_have_text(HOSTILE)
    expect(drawn.legend).to_contain_text("<img src=x")
    expect(drawn.root.locator("img, mjx-container")).to_have_count(0)
    drawn.press("Colour by finding")
    expect(drawn.legend).to_contain_text("Entities without facts")
    swatch = drawn.legend.locator("span", has_text="without facts").locator("i")
    expect(swatch).to_have_css(
        "background-color", drawn.ask("it.style('background-color')", HOSTILE).replace(",", ", ")
    )

    lab.click("Back to the overview")
    drawn.says("in 3 groups")
    drawn.click("Ada, Byron")
    drawn.says("its 2 members, and the 1 fact among them")
    drawn.click("Byron —parent_of→ Ada")
    expect(drawn.panel).to_contain_text("She is called his child.")
    expect(drawn.panel.locator(".sentence")).to_have_text("Ada was Byron's child.")
    expect(drawn.panel.locator("cite")).to_have_text("letters.pdf")

    lab.board.locator(".overview .widget-dropdown select").select_option("Types")
    drawn.says("Drawn: all 49 entities, in 4 groups.")
    drawn.click("Planet")
    drawn.says("its 1 member")
    drawn.click("Saturn", times=2)
    drawn.says("20 other entities")
    expect(drawn.panel).to_contain_text("25 neighbours are not drawn.")
    drawn.press("Open this entity")
    drawn.says("this entity, the 20 best-connected of its 45 neighbours")
    assert drawn.ask("cy.nodes().every((node) => node.hasClass('named'))")

    x, y = drawn.place("Moon 0")
    before = drawn.ask("it.position()", "Moon 0")
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x - 30, y + 20, steps=4)
    page.mouse.up()
    dragged = drawn.ask("it.position()", "Moon 0")
    assert dragged["x"] < before["x"] - 15
    drawn.root.get_by_label("Select in the picture").select_option(label="Saturn")
    expect(drawn.panel.locator(".picture-title")).to_have_text("Saturn")
    drawn.press("Add 20 neighbours")
    expect(drawn.panel).to_contain_text("5 neighbours are not drawn.")
    drawn.says("the 40 best-connected")
    assert drawn.ask("it.position()", "Moon 0") == dragged

    zoom = drawn.ask("cy.zoom()")
    page.mouse.move(*drawn.place("Saturn"))
    top = drawn.graph.bounding_box()["y"]
    page.mouse.wheel(0, 120)
    page.wait_for_function(
        "([graph, top]) => graph.getBoundingClientRect().y < top", arg=[drawn.graph.element_handle(), top]
    )
    assert drawn.ask("cy.zoom()") == zoom
    drawn.press("Zoom in")
    assert drawn.ask("cy.zoom()") > zoom
    drawn.press("Fit")
    assert drawn.ask("cy.zoom()") == pytest.approx(zoom)

    assert page.evaluate("libraries") == 1
    assert hosts - {None} == {"127.0.0.1"}
    assert [error for error in errors if "[anywidget] Failed to initialize" not in error] == []
