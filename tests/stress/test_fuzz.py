"""Random input for the reference parser and the journal reader."""

import contextlib
import json
import random

import kgwork
from kgwork._apply.journal import Journal
from kgwork._provenance.attributes import prune_attribute, read_attribute
from kgwork._provenance.references import Resolver
from tests.helpers.graphs import apply, approved, damaged, settings, undo
from tests.stress.scenes import FULL

ROUNDS = 200_000 if FULL else 2_000
DOCUMENTS, ENTITIES = (
    ["docid-2", "docid-25", "a, b.pdf", "x:y/z"],
    ["ada", "ada lovelace", "O'Brien", "AC/DC"],
)
PIECES = [*DOCUMENTS, *ENTITIES, *["doc://", "kg://"] * 4, "inno://", "DOC://", "https://", "docid-9", "gone"]
PIECES += ["-c0", "-p1", "?p=", "p-2", *", ,.-_/'\"\\*()[]\n\0é名\u0301😀"]


def live(entries):
    return {
        (reference.role, reference.key)
        for entry in entries
        for reference in entry.references
        if reference.state == "live"
    }


def test_pruning_any_text_keeps_its_live_references_and_its_form():
    chance, resolver = random.Random(9), Resolver(DOCUMENTS, ENTITIES)
    for _ in range(ROUNDS):
        value, source = ("".join(chance.choices(PIECES, k=chance.randrange(9))) for _ in range(2))
        for text, found in (value, resolver.in_text(value)), (source, resolver.in_source_id(source)):
            assert all(text[reference.start : reference.end] == reference.text for reference in found)
        kgwork.parse_reference_uri(value), kgwork.resolve_source_reference(source)
        # A live first source, or the entry would rightly go with all that it mentions.
        entry = {"value": value, "source_id": f"doc://docid-2,{source}", "other": value}
        before = json.dumps([entry], ensure_ascii=chance.random() < 0.5)
        after = prune_attribute(before, [False], resolver, lambda reference: reference.state == "dead")
        assert live(read_attribute(after, resolver)) >= live(read_attribute(before, resolver)), before
        assert json.loads(after)[0]["other"] == value
        tokens = resolver.in_source_id(json.loads(after)[0]["source_id"])
        # A dead token stays only inside an unclear one.
        assert {token.state for token in tokens} & {"dead", "unknown"} != {"dead"}, before


def test_a_damaged_journal_is_refused_or_read_as_an_earlier_state(embedded_graph, tmp_path):
    damaged(embedded_graph)
    settings("batch_size = 1")
    apply(run := approved(embedded_graph), embedded_graph)
    undo(run, embedded_graph)
    whole, copy, chance = (run.path / "journal.jsonl").read_bytes(), tmp_path / "copy", random.Random(9)
    lines = whole.splitlines(keepends=True)

    def state(content):
        copy.write_bytes(content)
        journal = Journal(copy)
        return journal.header, journal.latest, journal.unsettled, journal.effects

    earlier = [state(b"".join(lines[:count])) for count in range(len(lines) + 1)]
    for _ in range(ROUNDS // 10):
        at, (one, other) = chance.randrange(len(whole)), (chance.randrange(len(lines)) for _ in range(2))
        assert state(whole[:at]) == earlier[whole[:at].count(b"\n")]
        for damage in (
            whole[:at] + chance.randbytes(chance.randrange(3)) + whole[at + chance.choice([0, 1, 500]) :],
            whole[:at] + bytes(4096),
            b"".join(lines[:one] + lines[other:]),
        ):
            with contextlib.suppress(kgwork.KgworkError):
                assert state(damage) in earlier
