"""The widget that draws a scene, and says what was clicked in it."""

from collections.abc import Callable
from importlib.resources import files
from typing import Any

import anywidget
import traitlets

_FILES = files(__package__)


class Canvas(anywidget.AnyWidget):  # type: ignore[misc]
    """`on_event` gets "shown" when it first comes into view, and "select" or "expand" with an id."""

    _esm = _FILES.joinpath("picture.js").read_text(encoding="utf-8")
    _css = _FILES.joinpath("picture.css").read_text(encoding="utf-8")

    scene = traitlets.Dict().tag(sync=True)
    colour_by = traitlets.Unicode("type").tag(sync=True)

    def __init__(self, on_event: Callable[[str, str], object]) -> None:
        super().__init__()
        self._on_event = on_event
        self.on_msg(self._receive)

    def _receive(self, _: object, message: dict[str, Any], __: object) -> None:
        if message["event"] == "library":  # a page asks once, however many pictures it draws
            self.send("library", [_FILES.joinpath("cytoscape", "cytoscape.esm.min.mjs").read_bytes()])
        elif message.get("scene") == self.scene.get("key") or message["event"] == "shown":
            self._on_event(message["event"], message.get("id", ""))
