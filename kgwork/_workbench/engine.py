"""A papermill engine that runs a notebook's cells in this process, and records them as a kernel would.

A kernel would import kgwork again, and read again all that this process holds. The shipped notebooks are
plain Python, so they need nothing else of one.
"""

import ast
import contextlib
import linecache
import logging
import platform
import re
import sys
import traceback
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, TextIO

import pandas as pd
import papermill
from nbformat import NotebookNode
from papermill.engines import Engine, papermill_engines

from kgwork._base.errors import KgworkError
from kgwork._base.stop import on_signal

_NAME = "kgwork"
_WIDGETS = "application/vnd.jupyter.widget-state+json"
_OVERWRITTEN = re.compile(r"(?m)^.*\r(?!\n)")  # as a progress bar is


@dataclass
class _Execution:
    variables: dict[str, Any] = field(default_factory=lambda: {"__name__": "__main__"})
    error: BaseException | None = None  # what ended it early
    in_a_cell: bool = False
    interrupted: bool = False

    def interrupt(self) -> None:
        """Between two cells it waits for the next, since papermill may be saving the notebook."""
        self.interrupted = True
        if self.in_a_cell:
            raise KeyboardInterrupt


def execute(source: str, output: str, parameters: dict[str, Any]) -> None:
    """It raises the error that ends a cell, once the notebook is saved with it. SIGTERM counts as Ctrl-C."""
    execution = _Execution()
    logging.getLogger("papermill").setLevel(logging.ERROR)
    # pandas would fit a table to the terminal. And no option that a notebook sets may outlast it.
    as_in_jupyter = pd.option_context("display.max_columns", 20, "display.max_colwidth", 50)
    with (
        on_signal(execution.interrupt),
        as_in_jupyter,
        contextlib.suppress(papermill.PapermillExecutionError),
    ):
        papermill.execute_notebook(
            source, output, parameters, engine_name=_NAME, progress_bar=False, execution=execution
        )
    try:
        if execution.error:
            raise execution.error
    finally:  # or its traceback would keep it, and with it all that the cell had open
        execution.error = None


class _InThisProcess(Engine):  # type: ignore[misc]
    @classmethod
    def execute_managed_notebook(cls, manager: Any, _kernel: str, execution: _Execution, **_: object) -> None:
        notebook, count, earlier = manager.nb, 0, _widget_states()
        notebook.metadata.language_info["version"] = platform.python_version()
        for place, cell in enumerate(notebook.cells):
            manager.cell_start(cell, place)
            if cell.cell_type == "code":
                cell.execution_count = count = count + 1
                _run_cell(cell, execution)
            if execution.error:
                manager.cell_exception(cell, place)
            manager.cell_complete(cell, place)
            if execution.error:
                break
        if made := {name: state for name, state in _widget_states().items() if name not in earlier}:
            notebook.metadata.widgets = {_WIDGETS: {"state": made, "version_major": 2, "version_minor": 0}}


papermill_engines.register(_NAME, _InThisProcess)


def _run_cell(cell: NotebookNode, execution: _Execution) -> None:
    count, last = cell.execution_count, None
    with _recording(cell.outputs):
        try:
            try:
                execution.in_a_cell = True
                if execution.interrupted:
                    raise KeyboardInterrupt
                if (value := _evaluate(cell.source, f"<cell {count}>", execution.variables)) is not None:
                    last = _output("execute_result", data=_views(value), metadata={}, execution_count=count)
            finally:
                execution.in_a_cell = False
        except BaseException as error:
            execution.error = error
            last = _output("error", ename=type(error).__name__, evalue=str(error), traceback=_lines(error))
    cell.outputs += filter(None, [last])


def _evaluate(source: str, name: str, variables: dict[str, Any]) -> object:
    """The value of the last line, if that is an expression."""
    linecache.cache[name] = len(source), None, source.splitlines(keepends=True), name  # for a traceback
    module = ast.parse(source, name)
    last = module.body.pop() if module.body and isinstance(module.body[-1], ast.Expr) else None
    exec(compile(module, name, "exec"), variables)
    if isinstance(last, ast.Expr):
        return eval(compile(ast.Expression(last.value), name, "eval"), variables)
    return None


def _views(value: Any) -> dict[str, object]:
    if hasattr(value, "_repr_mimebundle_"):
        return dict(value._repr_mimebundle_())
    html = value._repr_html_() if hasattr(value, "_repr_html_") else None
    return {"text/plain": repr(value)} | ({"text/html": html} if html else {})


def _lines(error: BaseException) -> list[str]:
    if isinstance(error, KgworkError):
        return error._render_traceback_()
    return [line.rstrip("\n") for line in traceback.format_exception(error)]


def _output(kind: str, **fields: object) -> NotebookNode:
    return NotebookNode(output_type=kind, **fields)  # type: ignore[no-untyped-call]


def _widget_states() -> dict[str, object]:
    widgets = sys.modules.get("ipywidgets")  # it is slow to import, and without it there are none
    return widgets.Widget.get_manager_state()["state"] if widgets else {}


class _Recorder:
    """Stands in for a stream. It keeps what is written, and may pass that on."""

    def __init__(self, stream: TextIO, *, passes_on: bool) -> None:
        self.parts: list[str] = []
        self._stream, self._passes_on = stream, passes_on

    def write(self, text: str) -> int:
        self.parts.append(text)
        return self._stream.write(text) if self._passes_on else len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextlib.contextmanager
def _recording(outputs: list[NotebookNode]) -> Iterator[None]:
    """What a cell prints goes to the notebook. Its warnings and its progress also reach the terminal."""
    printed, warned = _Recorder(sys.stdout, passes_on=False), _Recorder(sys.stderr, passes_on=True)
    logged = _Recorder(sys.stderr, passes_on=False)  # the command's own handler prints these
    logged.parts = warned.parts
    log, handler = logging.getLogger("kgwork"), logging.StreamHandler(logged)
    log.addHandler(handler)
    try:
        with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(warned):
            yield
    finally:
        log.removeHandler(handler)
        for name, stream in ("stderr", warned), ("stdout", printed):
            if text := _OVERWRITTEN.sub("", "".join(stream.parts)):
                outputs.append(_output("stream", name=name, text=text))
