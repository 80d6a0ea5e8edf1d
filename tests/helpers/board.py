"""The dashboard, through its widgets and without a browser."""

import tomllib
from html import unescape
from pathlib import Path

import ipywidgets as widgets

import kgwork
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
        return unescape(" ".join(part.value for part in self.shown(widgets.HTML)))

    def buttons(self, label):
        return [button for button in self.shown(widgets.Button) if button.description == label]

    def click(self, label, place=0):
        self.buttons(label)[place].click()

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
        next(button for button in self.shown(widgets.Button) if "hit" in button._dom_classes).click()

    def tick(self, place):
        list(self.shown(widgets.Checkbox))[place].value = True

    def edit(self, action, typed=None, *, place=0, other=None, tick=None):
        self.click(action, place)
        for placeholder, value in (typed or {}).items():
            self.field(placeholder).value = value
        if other:
            self.field("Search for the other").value = other
            self.click(other)
        if tick is not None:
            self.tick(tick)
        self.click("Add to the list")

    def saved(self, name="edits.toml"):
        self.click("Save")
        return tomllib.loads(Path(name).read_text())["edit"]
