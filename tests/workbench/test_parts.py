"""What the dashboard's widgets share."""

from datetime import UTC, datetime

from kgwork._base.errors import KgworkError
from kgwork._workbench.parts import button, html, working


def click_at(control, *seconds):
    """As the browser sends it."""
    for second in seconds:
        header = {"date": datetime.fromtimestamp(1000 + second, UTC)}
        data = {"method": "custom", "content": {"event": "click"}}
        control._handle_msg({"header": header, "content": {"data": data}, "buffers": []})


def test_a_double_click_works_once_but_turns_two_pages_and_a_refusal_can_be_tried_again():
    done = []

    def work(name):
        with working(html(), "Working…"):
            done.append(name)
            if name == "refused":
                raise KgworkError("No.")

    click_at(button("Audit", lambda: work("audit")), 0, 0.2, 60)
    click_at(button("Next", lambda: done.append("page")), 0, 0.2)
    click_at(button("Apply", lambda: work("refused")), 0, 0.45)
    assert done == ["audit", "audit", "page", "page", "refused", "refused"]
