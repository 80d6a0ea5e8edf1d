"""The notice that another program has changed the graph."""

import anywidget

from kgwork._api.freshness import CHANGED, Freshness
from kgwork._base.errors import KgworkError
from kgwork._workbench.parts import Widget, column, html, show_if, text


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
    """While it shows, `outdated` has the class of that name."""

    def __init__(self, outdated: Widget) -> None:
        self._outdated, self._words, returns = outdated, html(text(CHANGED, "notice")), _Returns()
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
        (self._outdated.add_class if is_stale else self._outdated.remove_class)("outdated")
