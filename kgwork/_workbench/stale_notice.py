"""The notice that another program has changed the graph."""

from collections.abc import Callable

import anywidget

from kgwork._api.freshness import CHANGED, Freshness
from kgwork._base.errors import KgworkError
from kgwork._workbench.parts import Widget, button, column, html, row, show_if, text


class _Returns(anywidget.AnyWidget):  # type: ignore[misc]
    """It sends a message when the person comes back to the dashboard. A timer would keep the kernel busy."""

    _esm = """
    export default { render({ model, el }) {
      const ended = new AbortController(), options = { signal: ended.signal, capture: true };
      let last = 0;
      const tell = event => {
        const isOurs = event.target === window || event.target.closest?.(".kgwork")?.contains(el);
        const pause = event.target === window ? -1 : event.type === "pointerover" ? 5000 : 1000;
        if (isOurs && Date.now() - last > pause) { last = Date.now(); model.send("back"); }
      };
      for (const name of ["focus", "pointerdown", "pointerover"]) addEventListener(name, tell, options);
      return () => ended.abort();
    } };
    """


class StaleNotice:
    """It stays in view, so no part repeats it. While it shows, `outdated` has the class of that name."""

    def __init__(self, outdated: Widget, read_again: Callable[[], object]) -> None:
        self._outdated, returns = outdated, _Returns()
        self._words = row(html(text(CHANGED)), button("Read again", read_again), style="notice")
        self._freshness: Freshness | None = None
        returns.on_msg(lambda *_: self.check())
        self.widget = column(self._words, returns, style="stale")
        self._show(False)

    def watch(self, freshness: Freshness) -> None:
        if self._freshness:
            self._freshness.on_stale = lambda: None
        self._freshness, freshness.on_stale = freshness, lambda: self._show(True)
        self._show(False)

    def check(self) -> None:
        if self._freshness:
            try:
                self._freshness.is_stale()
            except (KgworkError, OSError):  # it may be gone. The next reading says what is wrong.
                self._freshness.expire()

    def _show(self, is_stale: bool) -> None:
        show_if(self._words, is_stale)
        for widget, style in (self._outdated, "outdated"), (self.widget, "shown"):
            (widget.add_class if is_stale else widget.remove_class)(style)
