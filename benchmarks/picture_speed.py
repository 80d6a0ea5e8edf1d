"""Time the dashboard's pictures of 100,000 entities, in JupyterLab and Chromium."""

import shutil
import time
from collections.abc import Callable
from pathlib import Path
from unittest import mock

from playwright.sync_api import expect, sync_playwright

from benchmarks.damaged_graph import damaged_graph
from kgwork._frameworks.load import load
from kgwork._graph.connect import open_store
from kgwork._graph.model import Relationship
from tests.helpers.lab import Lab, serving_jupyterlab
from tests.helpers.picture import Drawn

ENTITIES, HUB_FACTS, HUB = 100_000, 10_000, "Entity 1"
PATIENCE = 600_000  # milliseconds


def fill(path: str) -> None:
    graph = damaged_graph(ENTITIES)
    entities = [node.id for node in graph.nodes if "Entity" in node.labels]
    graph.relationships.extend(
        Relationship(0, "KNOWS", entities[1], end, {}) for end in entities[-HUB_FACTS:]
    )
    with open_store(path, create=True) as store:
        load(store, graph)


def time_pictures() -> None:
    fill("pictures.db")
    expect.set_options(timeout=PATIENCE)
    with serving_jupyterlab(Path.cwd()) as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1400, "height": 1400})
        page.set_default_timeout(60_000)
        lab, drawn = Lab(server, page), Drawn(page)

        def timed(name: str, act: Callable[[], object], done: str) -> None:
            started = time.perf_counter()
            act()
            page.wait_for_function(  # which looks at every frame, as `expect` does not
                "done => [...document.querySelectorAll('.picture')].some(p => p.innerText.includes(done))",
                arg=done,
            )
            print(f"  {name:24}{time.perf_counter() - started:6.2f} s", flush=True)

        with mock.patch("tests.helpers.lab.SLOW", PATIENCE):  # the dashboard first runs every check
            lab.open(graph="pictures.db")
        timed("open the overview", lambda: lab.turn_to("Overview"), "Drawn: groups")
        timed("open a group", drawn.panel.get_by_role("button", name=f"{HUB}, ").click, "Drawn: the 20")
        timed("select the hub", lambda: drawn.click(HUB), "In the text")
        timed("open the hub", lambda: drawn.press("Open this entity"), "best-connected of its 10,00")
        for pages in range(2, 15):
            timed(f"its page {pages}", lambda: drawn.press("Add 20 neighbours"), f"entity, the {20 * pages} ")
        lab.end_kernels()
