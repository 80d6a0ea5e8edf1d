"""What each framework's own searches return: before, after its own delete, and after kgwork's forget.

`make bench-retrieval` runs this through pytest, for the fixtures that start the frameworks and their servers.
"""

from collections import defaultdict

import pytest

from interop.erasure import CONFIDENTIAL, DOCUMENT, QUESTIONS, among

pytestmark = pytest.mark.only(searches=True)

COLUMNS = ["Before", "After its own delete", "After kgwork's forget", "Where its own delete leaves secrets"]
# Surviving text trivially has its facts, and an answer may draw on that text. So facts count only here.
DERIVED = {"entities", "relationships", "facts", "local entities", "local relationships", "global reports"}


@pytest.fixture(scope="session")
def table(pytestconfig):
    cells = defaultdict(dict)
    yield cells
    rows = [["Setup", *COLUMNS], ["---"] * (1 + len(COLUMNS))]
    rows += [[name, *(row.get(column, "not measured") for column in COLUMNS)] for name, row in cells.items()]
    text = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    pytestconfig.add_cleanup(lambda: print(f"\n{text}"))


def retrieved(index):
    return index.call("ask", questions=QUESTIONS)


def counts(found):
    secrets = among(DOCUMENT.secrets, *found.values())
    facts = among(DOCUMENT.facts, *(text for place, text in found.items() if place in DERIVED))
    return f"{len(secrets)} of {len(DOCUMENT.secrets)} secrets, {len(facts)} of {len(DOCUMENT.facts)} facts"


def test_own_delete(index, table):
    before = retrieved(index)
    index.own_delete(CONFIDENTIAL)
    after = retrieved(index)
    places = ", ".join(place for place, text in after.items() if among(DOCUMENT.secrets, text))
    table[index.setup.name] |= {COLUMNS[0]: counts(before), COLUMNS[1]: counts(after), COLUMNS[3]: places}


def test_forget(index, table):
    retrieved(index)  # which fills its cache of answers
    index.apply(index.audit(**DOCUMENT.options), kinds="forget")
    table[index.setup.name][COLUMNS[2]] = counts(retrieved(index))
