"""The picture in view, worked with the mouse. Cytoscape is asked where things are on its canvas."""

from playwright.sync_api import expect


class Drawn:
    def __init__(self, page):
        self.page, self.root = page, page.locator(".picture:visible")
        self.graph, self.panel = self.root.locator(".picture-graph"), self.root.locator(".picture-panel")
        self.legend, self.caption = (
            self.root.locator(".picture-legend"),
            self.root.locator(".picture-caption"),
        )

    def ask(self, expression, name=None):
        """`it` is the node or edge of this name."""
        it = "cy.elements().filter((element) => element.data('name') === name)[0]"
        script = f"(graph, name) => {{ const cy = graph._cyreg.cy, it = {it}; return {expression}; }}"
        return self.graph.evaluate(script, name)

    def place(self, name):
        self.graph.scroll_into_view_if_needed()
        box = self.graph.bounding_box()
        at = self.ask("it.isNode() ? it.renderedPosition() : it.renderedMidpoint()", name)
        return box["x"] + at["x"], box["y"] + at["y"]

    def click(self, name, times=1):
        self.page.mouse.move(*self.place(name), steps=2)
        (self.page.mouse.click if times == 1 else self.page.mouse.dblclick)(*self.place(name))

    def press(self, label):
        self.root.get_by_role("button", name=label, exact=True).click()

    def says(self, caption):
        expect(self.caption).to_contain_text(caption)
