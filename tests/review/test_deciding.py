"""Deciding in the report, in each browser and on a phone's width. One module, so Firefox starts once."""

import json

import ipywidgets as widgets
import msgspec
import pytest
from playwright.sync_api import expect

import kgwork
from kgwork._workbench.draft_review import _DRAFTS
from kgwork._workbench.review import ReviewForm
from tests.helpers.board import Board
from tests.helpers.browsers import downloaded
from tests.helpers.graphs import apply, damaged, properties
from tests.helpers.merges import decide, linked
from tests.helpers.reports import download, in_each_browser

pytestmark = in_each_browser
SCRIPT = '<script>document.title="run"</script>'
IS_ABOVE_THE_BAR = """() => {
    const { top, bottom } = document.activeElement.getBoundingClientRect();
    return top >= 0 && bottom <= document.getElementById("hand-in").getBoundingClientRect().top;
}"""


@pytest.fixture
def run(embedded_graph):
    damaged(embedded_graph)
    return kgwork.audit(embedded_graph)


def expect_states(page, *states):
    expect(page.locator("#cards article > .title .state")).to_have_text(list(states))


def double_click(page, selector):
    if page.context.browser.browser_type.name == "chromium":
        page.dblclick(selector)
    else:  # Playwright's two clicks each count as a first one in Firefox, unlike a person's
        page.click(selector)
        page.dispatch_event(selector, "click", {"detail": 2})


def test_a_bulk_decision_takes_what_the_filter_matches_now_and_can_be_taken_back(show, run):
    page = show(run)
    page.select_option("#decision", "undecided")
    double_click(page, "#repair-1 .approve")
    expect(page.locator("#reject-shown")).to_have_text("Reject all 3")
    double_click(page, "#reject-shown")
    page.keyboard.press("Enter")  # on the same button, which has kept the focus
    expect_states(page, "approved", "rejected", "rejected", "rejected")
    expect(page.locator("#reject-shown")).to_be_focused()
    page.click("text=Take back >> visible=true")
    expect_states(page, "approved", "undecided", "undecided", "undecided")
    page.select_option("#decision", "")
    page.click("#repair-1 >> text=Comment")
    page.keyboard.type("yes")
    page.click("#shown")
    page.keyboard.press("r")
    expect(page.locator("#repair-2")).to_be_focused()
    expect(page.locator("#approve-shown")).to_have_text("Approve 3 of 4")
    expect_states(page, "approved", "undecided", "undecided", "undecided")


def test_the_keyboard_alone_is_enough(show, run, command):
    page = show(run)
    expect(page.locator("#cards article")).to_have_count(4)
    page.keyboard.type("karc")
    comment = page.locator("#repair-2 .comment")
    expect(comment).to_be_focused()
    said = "a jar \x1b[2J" + " and a long reason" * 20
    comment.fill(said)
    page.keyboard.press("Shift+Enter")
    page.keyboard.type("ask")
    assert comment.evaluate("box => box.scrollHeight <= box.clientHeight + 1")
    assert page.evaluate(IS_ABOVE_THE_BAR)
    page.keyboard.press("Enter")
    page.keyboard.type("ara")  # the last of these comes after the last card
    expect_states(page, "approved", "rejected", "approved", "rejected")
    expect(page.locator("#download")).to_be_focused()
    page.keyboard.press("z")
    expect(page.locator("#repair-4")).to_be_focused()
    page.keyboard.press("Shift+A")
    expect(page.locator("#message")).to_contain_text("Approved 1 repair. Left as rejected: 1")
    page.keyboard.type("kkk")
    for _ in range(12):
        page.keyboard.press("Tab")
        assert page.evaluate(IS_ABOVE_THE_BAR)
    page.keyboard.press("Escape")
    page.keyboard.press("d")
    expect(page.locator("#reviewer")).to_be_focused()
    page.keyboard.type("Ann")
    file = downloaded(page, lambda: page.keyboard.press("Enter"))
    assert json.loads(file.read_text())["comments"] == {"2": f"{said}\nask"}
    printed = command("approve", run.path, "--from", file)[1].splitlines()
    assert printed[:2] == [
        "Ann approved 3 of 4 repairs, and rejected 1.",
        f"Comment on repair 2 (link unlinked), rejected: {said.replace(chr(27), ' ')} ask",
    ]
    page = show(run)  # as another reviewer
    page.select_option("#decision", "with a comment")
    expect_states(page, "rejected")


def test_a_group_is_one_card_with_a_choice_of_members_and_survivor(show, embedded_graph):
    names = ["Alphabetical", "Borneo Isle", "Cedar Oak", "Dune", "Elm"]
    linked(embedded_graph, *((name, name, "d1") for name in names))
    for place in range(4):
        decide(*((name, "d1") for name in names[place : place + 2]))
    run = kgwork.audit(embedded_graph, duplicates=True)
    page = show(run)
    outcome = page.locator(".outcome")
    page.get_by_role("checkbox", name="Cedar Oak").uncheck()
    page.get_by_label("Keep this name: Elm").check()
    two = "Borneo Isle is merged into Alphabetical. Dune is merged into Elm. Cedar Oak stays apart."
    expect(outcome).to_have_text(f"If you approve: {two}")
    page.keyboard.press("a")
    page.reload()
    expect(outcome).to_have_text(two)
    page.get_by_role("checkbox", name="Alphabetical").uncheck()
    expect(page.locator("#message")).to_contain_text("matched only with Alphabetical: Borneo Isle.")
    page.get_by_role("checkbox", name="Cedar Oak").check()
    page.keyboard.press("s")
    expect(outcome).to_have_text(
        "Dune and Elm are merged into Cedar Oak. Alphabetical and Borneo Isle stay apart."
    )
    expect_states(page, "approved")
    assert page.evaluate("document.documentElement.scrollWidth") <= 400
    file = download(page)
    assert [json.loads(file.read_text())[key] for key in ("singly", "rejected")] == [[3, 4], [1, 2]]
    kgwork.approve(run, file=file)
    apply(run, embedded_graph)
    assert properties(embedded_graph).keys() & set(names) == set(names[:3])
    expect(show(run.write_report()).get_by_label("Keep this name: Cedar Oak")).to_be_checked()


def test_two_duplicates_are_compared_and_an_uncertain_match_needs_its_own_approval(show, embedded_graph):
    entities = [("a", "Begada (29.1)", "d1", {"note": SCRIPT}), ("b", "Begada", "d2")]
    entities += [("c", "Electrons", "d1", {"mass": 1}), ("d", "electrons", "d1", {"mass": 2})]
    linked(embedded_graph, *entities, ("x", SCRIPT, "d1"), facts=[("a", "IS", "x"), ("c", "IN", "x")])
    decide(("Electrons", "d1"), ("electrons", "d1"))
    run = kgwork.audit(embedded_graph, duplicates=True)
    page = show(run)
    doubtful, sure = (page.locator("#cards article", has_text=name) for name in ("Begada", "Electrons"))
    expect(doubtful).to_contain_text("An uncertain match.")
    for card in doubtful, sure:
        card.get_by_text("Compare their values").click()
    expect(doubtful.locator("tr", has_text="note").locator("td")).to_have_text([SCRIPT, ""])
    expect(doubtful.locator("figure title")).to_have_text([SCRIPT, "Begada (29.1)", "Begada"])
    expect(sure.locator("tr.conflict td")).to_have_text(["1", "2"])
    page.click("text=Approve 1 of 2")
    expect(page.locator("#message")).to_contain_text("Left for you to decide one by one: 1")
    page.select_option("#kind", "merge doubtful")
    expect(page.locator("#approve-shown")).to_be_hidden()
    expect(page.locator("#singly")).to_contain_text("These can only be approved one by one")
    doubtful.get_by_label("Keep this name").last.check()
    page.keyboard.press("a")
    assert page.evaluate("document.documentElement.scrollWidth") <= 400
    kgwork.approve(run, file=download(page))
    apply(run, embedded_graph)
    assert properties(embedded_graph).keys() & set("abcd") == {"b", "c"}


# The merges: 1 is W with F, 2 is M with F, 3 is O with F, and 4 is m with M. Only the last is confident.
MEMBERS = {
    "W": "Mrs. Fezziwig",
    "F": "Fezziwig",
    "M": "Mr. Fezziwig",
    "O": "Old Fezziwig",
    "m": "Mr Fezziwig",
}
# A letter ticks or unticks that member, + is Approve, - is Reject, and ! keeps the last member's name.
# After the presses: who is ticked, what is approved and rejected, and words of the card.
GROUP_CASES = [
    ("+", "Mm", [4], [], "Left undecided"),
    ("m+", "", [], [4], "Tick two or more"),
    ("M+", "", [], [4], "Partly rejected, partly undecided"),
    ("W+", "WMm", [4], [], "To merge Mrs. Fezziwig, also tick a member that it was matched with: Fezziwig."),
    ("F!+", "FMm", [2, 4], [], "Fezziwig and Mr. Fezziwig are merged into Mr Fezziwig."),
    ("WFW+", "FMm", [2, 4], [], "Mrs. Fezziwig and Old Fezziwig stay apart."),
    ("+FOO", "FMm", [2, 4], [], "Left undecided"),
    ("F-+", "", [], [1, 2, 3, 4], "Rejected, and not proposed again"),
    ("F--+", "Mm", [4], [], "Mr Fezziwig is merged into Mr. Fezziwig."),
    ("mm-M+", "M", [], [1, 2, 3, 4], "To merge Mr. Fezziwig, also tick"),
    ("-FO+", "FO", [3], [1, 2, 4], "Old Fezziwig is merged into Fezziwig."),
]


def group_in_the_report(page, presses):
    page.evaluate("localStorage.clear()")
    page.reload()
    boxes = {letter: page.get_by_role("checkbox", name=name, exact=True) for letter, name in MEMBERS.items()}
    card = page.locator("#cards article")
    others = {
        "+": card.locator(".approve"),
        "-": card.locator(".reject"),
        "!": card.locator("[type=radio]").last,
    }
    for press in presses:
        (boxes | others)[press].first.dispatch_event("click")  # Approve may be disabled
    ticked = "".join(letter for letter, box in boxes.items() if box.is_checked())
    return ticked, json.loads(page.evaluate("approvalFile(rows, `Ann`).text")), card.inner_text()


def group_in_the_form(run, presses):
    _DRAFTS.clear()
    board, form = Board.__new__(Board), ReviewForm(run.path, None)
    board.root = form.widget
    boxes = dict(zip(MEMBERS, board.shown(widgets.Checkbox), strict=True))
    for press in presses:
        if press in boxes:
            boxes[press].value ^= True
        else:
            board.click(*{"+": ["Approve"], "-": ["Reject"], "!": ["Keep this name", -1]}[press])
    ticked = "".join(letter for letter, box in boxes.items() if box.value)
    return ticked, msgspec.to_builtins(form._draft.as_file()), board.text


def test_one_press_merges_only_what_is_ticked_in_the_report_and_the_form_alike(show, embedded_graph):
    linked(embedded_graph, *((name, name, "d1") for name in MEMBERS.values()))
    run = kgwork.audit(embedded_graph, duplicates=True)
    page = show(run)
    for presses, *expected, words in GROUP_CASES:
        results = group_in_the_report(page, presses), group_in_the_form(run, presses)
        for ticked, file, said in results:
            assert [ticked, sorted(file["approved"]), sorted(file["rejected"])] == expected, presses
            assert words in said, presses
        assert results[0][1]["swapped"] == results[1][1].get("swapped", []), presses

    group_in_the_report(page, "m")
    page.locator("#cards article").press("a")
    expect(page.locator("#message")).to_contain_text("Tick two or more")
    kgwork.approve(run, reviewer="Ann", all=True)
    assert json.loads((run.path / "approval.json").read_text())["approved"] == GROUP_CASES[0][2]
