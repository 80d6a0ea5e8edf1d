"""Drafts for schemas of no framework, against the profiles that were written for them."""

from pathlib import Path

import pytest

from kgwork._graph.connect import open_store
from tests.helpers.disguises import disguise, drafted
from tests.helpers.graphs import add, audit, content, remove, repair
from tests.helpers.schemas import SCHEMAS


@pytest.mark.parametrize("case", ["sound", "damaged", "forget"])
@pytest.mark.parametrize("schema", SCHEMAS)
def test_a_draft_repairs_as_a_written_profile_does(schema, case):
    nodes, links, profile, document = schema()
    with open_store("written.db", create=True):
        add("written.db", nodes, links)
    if case == "damaged":
        remove("written.db", "d2", *(f"c{n}" for n in range(12, 18)))
    Path("written.toml").write_text(profile)
    disguise("written.db", "drafted.db", rename=lambda name, _: name)
    options = {"forget": document} if case == "forget" else {}
    ours = repair("drafted.db", profile=drafted("drafted.db"), **options)
    theirs = repair("written.db", profile="written.toml", **options)
    assert content("drafted.db") == content(
        disguise("written.db", "expected.db", rename=lambda name, _: name)
    )
    assert ours.summary["examined"] == theirs.summary["examined"]
    assert ours.summary["passed"] == theirs.summary["passed"] == (case == "sound")
    assert audit("drafted.db", profile="draft.toml").summary["health"]["share"] == 1
