"""The dashboard, through its widgets and without a browser."""

import tomllib
from html import unescape
from pathlib import Path
from types import SimpleNamespace

import ipywidgets as widgets
from bs4 import BeautifulSoup

import kgwork
from kgwork._workbench.clickable import Clickable
from kgwork._workbench.stale_notice import _Returns


class Board:
    def __init__(self, graph, **options):
        self.root = kgwork.explore(graph, **options)

    def shown(self, kind, within=None):
        """Of the tabs, only the open one."""
        widget = within or self.root
        if widget.layout.display != "none":
            if isinstance(widget, kind):
                yield widget
            children = getattr(widget, "children", ())
            for child in [children[widget.selected_index]] if isinstance(widget, widgets.Tab) else children:
                yield from self.shown(kind, child)

    @property
    def text(self):
        return unescape(" ".join(part.value for part in self.shown(widgets.HTML | Clickable)))

    def links(self):
        return [link for part in self.shown(Clickable) for link in part.links.values()]

    def buttons(self, label):
        """With the links of tables and charts."""
        found = []
        for widget in self.shown(widgets.Button | Clickable):
            if isinstance(widget, Clickable):
                found += [
                    SimpleNamespace(click=link.act) for link in widget.links.values() if link.label == label
                ]
            elif widget.description == label:
                found.append(widget)
        return found

    def click(self, label, place=0):
        self.buttons(label)[place].click()

    def rows(self, table=0):
        """The text of each cell of a table that is in view."""
        tables = [part.value for part in self.shown(Clickable) if "<thead>" in part.value]
        rows = BeautifulSoup(tables[table], "lxml").select("tr:has(td)")
        return [[" ".join(cell.get_text(" ").split()) for cell in row.select("td")] for row in rows]

    def field(self, placeholder):
        fields = self.shown(widgets.Text | widgets.Textarea)
        return next(field for field in fields if field.placeholder.startswith(placeholder))

    def come_back(self):
        """From another window."""
        next(self.shown(_Returns))._handle_custom_msg("back", [])

    def tab(self, title):
        (tabs,) = self.shown(widgets.Tab)
        tabs.selected_index = tabs.titles.index(title)

    def open(self, words):
        self.tab("Entities")
        self.field("Search entities").value = words
        next(link for link in self.links() if not link.style).act()

    def tick(self, place):
        [link for link in self.links() if link.ticked is not None][place].act()

    def edit(self, action, typed=None, *, place=0, other=None, tick=None):
        self.click(action, place)
        for placeholder, value in (typed or {}).items():
            self.field(placeholder).value = value
        if other:
            self.field("Search for the other").value = other
            next(button for button in self.shown(widgets.Button) if button.description == other).click()
        if tick is not None:
            self.tick(tick)
        self.click("Add to the list")

    def saved(self, name="edits.toml"):
        self.click("Save")
        return tomllib.loads(Path(name).read_text())["edit"]
