"""A form that approves a run's repairs from a notebook."""

from html import escape
from typing import Any

from kgwork._api.folder import StrPath
from kgwork._api.repairing import approve
from kgwork._api.run import Run
from kgwork._errors import KgworkError, counted


def review(run: StrPath) -> Any:
    """An ipywidgets form to approve a run's repairs by kind. Showing it approves nothing."""
    import ipywidgets  # slow to import, and only notebooks need it

    counts = {kind: count for kind, count in Run(run).summary["repairs"].items() if count}
    if not counts:
        return ipywidgets.Label("There is nothing to approve.")
    boxes = {
        kind: ipywidgets.Checkbox(description=f"{kind} ({n:,})", indent=False) for kind, n in counts.items()
    }
    reviewer = ipywidgets.Text(placeholder="Your name")
    button = ipywidgets.Button(description="Approve", button_style="primary")
    answer = ipywidgets.HTML()

    def approve_ticked(_: object) -> None:
        try:
            approved = approve(
                run, reviewer=reviewer.value, kinds=[kind for kind in boxes if boxes[kind].value]
            )
            answer.value = f"Approved {counted(len(approved), 'repair')}. The graph changes only at apply."
        except KgworkError as error:
            answer.value = escape(str(error))

    button.on_click(approve_ticked)
    return ipywidgets.VBox([*boxes.values(), ipywidgets.HBox([reviewer, button]), answer])
