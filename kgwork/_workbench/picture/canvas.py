"""The widget that draws a scene, which is its value, and says what was clicked in it."""

from collections.abc import Callable
from importlib.resources import files
from typing import Any

from kgwork._workbench.scripted import Scripted

_FILES = files(__package__)


class Canvas(Scripted):
    """`on_event` gets "shown" when it first comes into view, and "select" or "expand" with an id."""

    _css = _FILES.joinpath("picture.css").read_text(encoding="utf-8")

    def __init__(self, on_event: Callable[[str, str], object]) -> None:
        super().__init__(_FILES.joinpath("picture.js").read_text(encoding="utf-8"), {})
        self._on_event = on_event
        self.on_msg(self._receive)

    def _receive(self, _: object, message: dict[str, Any], __: object) -> None:
        if message["event"] == "library":  # a page asks once, however many pictures it draws
            self.send("library", [_FILES.joinpath("cytoscape", "cytoscape.esm.min.mjs").read_bytes()])
        elif message.get("scene") == self.value.get("key") or message["event"] == "shown":
            self._on_event(message["event"], message.get("id", ""))
