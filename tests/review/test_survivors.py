"""A group of duplicates has one survivor, and it is the one that the reviewer was shown."""

import re
from itertools import pairwise

import pytest
from playwright.sync_api import expect

import kgwork
from tests.apply.test_interruptions import kill
from tests.helpers.graphs import apply, properties, settings, skipped
from tests.helpers.merges import decide, duplicates, linked
from tests.helpers.reviewers import InTheDashboard, approval_file

NAMES = ["Alphabetical", "Borneo Isle", "Cedar Oak", "Dune"]


@pytest.fixture
def chain(embedded_graph):
    """Each is merged into the one before it."""
    linked(embedded_graph, *((name, name, "d1") for name in NAMES))
    for pair in pairwise(NAMES):
        decide(*((name, "d1") for name in pair))
    run = duplicates(embedded_graph)
    assert list(run.repairs()["subject"]) == [f"{b} and {a}" for a, b in pairwise(NAMES)]
    return run


def left(graph):
    return properties(graph).keys() & set(NAMES)


def shown_in(page):
    """The survivors that the card names for what is approved."""
    return re.findall(r"merged into ([\w ]+)\.", page.inner_text(".outcome").splitlines()[0])


@pytest.mark.parametrize(
    ("approved", "swapped"),
    [([1, 2, 3], []), ([1, 2, 3], [2]), ([1, 2, 3], [1, 3]), ([2, 3], [1]), ([1, 3], [3]), ([1, 2], [3])],
    ids=str,
)
def test_the_survivor_that_is_shown_is_the_one_that_is_left(
    chain, embedded_graph, browser, approved, swapped
):
    shown = list(kgwork.approve(chain, repairs=approved, swap=swapped, reviewer="test")["survivor"])
    with browser.new_page() as page:

        def in_the_report():
            page.goto(chain.write_report().resolve().as_uri())
            expect(page.locator("#cards article")).to_have_count(1)
            return shown_in(page)

        assert in_the_report() == list(dict.fromkeys(shown))
        assert skipped(apply(chain, embedded_graph)) == {}
        merged = {name for number in approved for name in NAMES[number - 1 : number + 1]}
        assert left(embedded_graph) == set(NAMES) - merged | set(shown)
        assert in_the_report() == list(dict.fromkeys(shown))


@pytest.mark.parametrize("name", NAMES)
def test_any_member_can_be_chosen_in_the_report(chain, embedded_graph, browser, name):
    with browser.new_page() as page:
        page.goto(chain.write_report().resolve().as_uri())
        expect(page.locator(".outcome")).to_contain_text("are merged into Alphabetical.")
        page.click("#cards article > .title .approve")
        for chosen in "Cedar Oak", name:
            page.get_by_label(f"Keep this name: {chosen}").check()
        assert shown_in(page) == [name]
        page.fill("#reviewer", "test")
        with page.expect_download() as started:
            page.click("#download")
        kgwork.approve(chain, file=started.value.path())
    apply(chain, embedded_graph)
    assert left(embedded_graph) == {name}


def test_the_form_names_the_survivor_of_the_whole_group(chain, embedded_graph):
    form = InTheDashboard(chain, "test", None)
    form.decide([1, 2, 3], [])
    assert len(form.widgets(value="(?s).*Alphabetical is the survivor of their group.*")) == 2
    form.widgets(description="Keep this name", tooltip="Dune")[0].click()
    assert len(form.widgets(value="(?s).*Dune is the survivor of their group.*")) == 2
    form.decide([1, 2, 3], [])
    apply(chain, embedded_graph)
    assert left(embedded_graph) == {"Dune"}


def test_a_choice_holds_until_another_reviewer_takes_it_back(chain):
    kgwork.approve(chain, repairs=1, swap=1, reviewer="Ann")
    assert set(kgwork.approve(chain, repairs=2, reviewer="Bob")["survivor"]) == {"Borneo Isle"}
    file = approval_file(chain, "Bob", approved=[2], unswapped=[1])
    assert set(kgwork.approve(chain, file=file)["survivor"]) == {"Alphabetical"}


def test_an_apply_that_was_killed_ends_with_the_same_survivor(chain, embedded_graph):
    settings("batch_size = 1")
    kgwork.approve(chain, repairs=[1, 2, 3], swap=1, reviewer="test")
    kill("Settled", ["apply", str(chain.path), "--no-report"])
    apply(chain, embedded_graph)
    assert left(embedded_graph) == {"Borneo Isle"}


def test_a_form_hands_in_only_its_own_reviewer_s_choice(chain):
    kgwork.approve(chain, repairs=1, swap=1, reviewer="Ann")
    InTheDashboard(chain, "Bob", None).decide([2], [])
    assert set(kgwork.approve(chain, repairs=2, reviewer="Bob")["survivor"]) == {"Borneo Isle"}
    opened_before = InTheDashboard(chain, "Cy", None)
    kgwork.approve(chain, repairs=1, reviewer="Ann")
    opened_before.decide([3], [])
    assert set(chain.repairs()["survivor"]) == {"Alphabetical"}


def test_reviewers_are_told_if_their_decisions_together_give_another_survivor(chain, caplog):
    kgwork.approve(chain, repairs=[1, 2], reviewer="Ann")
    assert caplog.text == ""
    kgwork.approve(chain, repairs=2, swap=2, reviewer="Bob")
    assert "Cedar Oak is the survivor of repair 1, 2. A reviewer had another." in caplog.text
    assert "Bob chose Cedar Oak as the survivor." in chain.write_report().read_text()
