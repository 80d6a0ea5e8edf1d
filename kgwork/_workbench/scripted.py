"""A widget with a script of its own, which also works on a page that was busy while it loaded.

anywidget gives a widget two seconds to load, and if that fails it drops all that the kernel sends to it
from then on. So the value and the messages go through a plain widget, which the script gets as its `model`.
"""

from collections.abc import Callable
from typing import Any

import anywidget
import ipywidgets as widgets
import traitlets

_WRAPPER = """
export default {
  async render({ model, el }) {
    const plain = await model.widget_manager.get_model(model.get("_plain_id"));
    const on = (event, listener) => plain.on(event, listener, el);
    const get = (name) => plain.get(name), send = (content) => plain.send(content);
    const stop = script.render({ model: { on, get, send }, el });
    return () => { plain.off(null, null, el); stop?.(); };
  },
};"""


class _Plain(widgets.Widget):  # type: ignore[misc]
    value = traitlets.Any().tag(sync=True)


class Scripted(anywidget.AnyWidget):  # type: ignore[misc]
    """`script` is a module whose default export has `render`, as for anywidget."""

    value = traitlets.Any()
    _plain_id = traitlets.Unicode().tag(sync=True)

    def __init__(self, script: str, value: object) -> None:
        self._plain = _Plain(value=value)
        self._esm = script.replace("export default", "const script =") + _WRAPPER
        super().__init__(value=value, _plain_id=self._plain.model_id)
        self.observe(lambda change: setattr(self._plain, "value", change.new), "value")

    def on_msg(self, callback: Callable[..., object], remove: bool = False) -> None:
        self._plain.on_msg(callback, remove)

    def send(self, content: object, buffers: Any = None) -> None:
        self._plain.send(content, buffers)

    def close(self) -> None:
        super().close()
        self._plain.close()
