"""Files as people save them, and files that are wrong."""

import json
import re
from pathlib import Path

import msgspec
import numpy as np
import pytest

import kgwork
from kgwork._commit.input.reading import Refused, read_file
from kgwork._commit.input.version import version_of
from tests.helpers.corpora import edit_source
from tests.helpers.extractions import commit, counters, letters, nodes, related, result, undated

ONE, OTHER = json.dumps(letters()), json.dumps(result("other", "x"))


@pytest.mark.parametrize(
    "text",
    [
        f"\ufeff{ONE}\r\n\r\n{OTHER}\r\n",
        f"[{ONE}, {OTHER}]".replace('"source": 1', '"source": "1"'),
        json.dumps([letters(), result("other", "x")], indent=2),
        f"{ONE}\n{OTHER}".replace("0.9", '"0.9"').replace('"chunk_index": 0', '"chunk_index": 0.0'),
        f"{ONE}\n" + json.dumps(result("other", {"name": "x", "type": None}, suggested_templates=None)),
        f"```json\r\n{ONE}\r\n{OTHER}\r\n```\r\n",
        f"Here:\n\n```JSON\n{json.dumps(letters(), indent=1)}\n```\nAnd [1]:\n~~~\n[{OTHER}]\n~~~\nDone.",
        f"```json {ONE}```\n{OTHER}",
        f"````\n[{ONE},\n{OTHER}]",
    ],
    ids=["Windows", "array", "indented", "numbers", "nulls", "fence", "words", "one line", "open fence"],
)
def test_an_ordinary_variant_gives_the_same_graph(text):
    Path("given.json").write_text(text, encoding="utf-8", newline="")
    commit("given.json", "variant.db")
    commit([letters(), result("other", "x")], "clean.db")
    assert undated("variant.db") == undated("clean.db")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"source": {"name": "x"}}, "`source`: Object missing required field `id`"),
        ({"source": {"id": " "}}, "`source`: `id` is empty"),
        ({"source": {"id": "a\nb"}}, "`source`: `id` holds a line break"),
        ({"source": {"id": "x" * 1001}}, "`source`: `id` is longer than 1,000"),
        ({"entities": [{"name": "a"}, {"type": "x"}]}, "`entities[1]`: Object missing required field `name`"),
        ({"entities": [{"name": ["a"]}]}, "`entities[0].name`: Expected `str`, got `array`"),
        ({"entities": [{"name": "a\ud83d"}]}, "`entities[0].name` holds half of a surrogate pair"),
        ({"entities": "n/a"}, "`entities`: Expected `array`"),
        ({"relationships": "n/a"}, "`relationships`: Expected `array`"),
        ({"relationships": {}}, "`relationships`: Expected `array`"),
        ({"chunks": "n/a"}, "`chunks`: Expected `array`"),
        ({"entities": None, "chunks": [], "suggested_templates": 1}, "It has no `entities`, and a bad sugg"),
        ({"entities": [{"Name": "a"}]}, "`entities[].Name` must be spelt `name`"),
        ({"entities": None, "error": "rate limit"}, "It has no `entities`, but `error`"),
        (
            {"entities": [{"id": 1, "name": "a"}, {"id": 2, "name": "b"}]},
            "`relationships[0].source`: 1 is the position",
        ),
        ({"suggestedTemplates": []}, "`suggestedTemplates` must be spelt `suggested_templates`"),
        ({"relationships": [{"type": "x", "source": 0}]}, "`relationships[0]`: `target` or `to` is missing"),
        ({"relationships": [{"type": "", "source": 0, "target": 1}]}, "`relationships[0]`: `type` is empty"),
        (
            {"relationships": [{"type": "x", "source": True, "target": 1}]},
            "`relationships[0].source`: Expected",
        ),
    ],
)
def test_bad_input_names_the_file_and_the_field_and_the_others_go_on(command, change, message):
    Path("in.jsonl").write_text(
        f"{OTHER}\n{json.dumps(letters(**change))}\n{json.dumps(result('last', 'y'))}"
    )
    status, said = command("commit", "in.jsonl", "--graph", "g.db")
    assert (status, f"kgwork: in.jsonl, line 2: {message}" in said) == (1, True), said
    assert (sorted(nodes("g.db")), "2 sources committed, and 1 failed" in said) == (["x", "y"], True)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "It is empty"),
        (b"[]", "It is not an extraction result"),
        (ONE[:-30].encode(), "truncated"),
        (b'{\n"source": {"id": "a"},\n"entities": [{"name": a}]\n}', "in line 3, near"),
        (ONE.encode("utf-16")[:-1], "It is not text in UTF-8"),
        (b"[" * 100_000, "nested too deeply"),
        (b'So:\n```json\n{\n"source": a}\n```', "in line 4, near"),
        (None, "No such file"),
    ],
    ids=range(8),
)
def test_an_unreadable_file_leaves_nothing_behind(command, content, message):
    if content is not None:
        Path("bad.json").write_bytes(content)
    status, said = command("commit", "bad.json", "--graph", "g.db")
    assert (status, said.startswith("kgwork: bad.json: "), message in said) == (1, True, True), said
    assert {file.name for file in Path().iterdir()} <= {"bad.json"}


def test_a_torn_first_or_last_line_spoils_no_other():
    Path("a.jsonl").write_text(f"{ONE[:40]}\n{OTHER}\n")
    Path("b.jsonl").write_text(f"{ONE}\n{OTHER[:40]}")
    with pytest.raises(
        kgwork.KgworkError, match=r"a.jsonl, line 1.*\nb.jsonl, line 2.*\n2 other sources went"
    ):
        commit(["a.jsonl", Path("b.jsonl")], "g.db")


def test_an_unknown_field_is_named():
    made = commit(letters(relations=[1], entities=[{"name": "a", "colour": "red"}], relationships=[]), "g.db")
    assert [n["item"] for n in made["notes"] if n["counter"] == "fields_unknown"] == [
        "relations",
        "entities[].colour",
    ]
    assert counters(made)["fields_unknown"] == kgwork.sources("g.db")["fields_unknown"][0]


def test_a_dict_may_hold_numpy_values():
    commit(result("d", {"name": "a", "embedding": np.ones(2, "f4"), "confidence": np.float32(0.5)}), "g.db")
    assert nodes("g.db")["a"]["embedding"] == [1.0, 1.0]
    made = commit(result("d", {"name": "a", "properties": {"x": object(), "y": 1}}), "g.db")
    assert (invalid_fields(made), nodes("g.db")["a"]["y"]) == (["entities[0].properties.x"], 1)


def invalid_fields(made):
    return [note["item"].split(" (")[0] for note in made["notes"] if note["counter"] == "fields_invalid"]


def full(source):
    """It has every field."""
    cited = {"confidence": 0.5, "chunk_index": 1, "sent_ref": "S1", "properties": {"p": 1}}
    entity = {"type": "T", "description": "d", "aliases": ["x"], "descriptors": ["y"], "embedding": [1, 2]}
    chunk = {"text": "a b.", "sentences": ["a b."], "section": "s", "script": "latin", "embedding": [1, 2]}
    definition = {"name": "p", "display_name": "P", "type": "number", "required": True}
    template = {"name": "T", "description": "d", "properties": [definition, "q"]}
    ends = {"source": 0, "target": 1, "from": "a", "to": "b"}
    return json.loads(
        json.dumps(
            {
                "source": {"id": source, "name": "n", "type": "pdf", "metadata": {"m": 1}},
                "chunks": [chunk, chunk],
                "entities": [{"name": n, "id": n, "external_id": n, **entity, **cited} for n in "ab"],
                "relationships": [{"type": "T", "justification": "j", **ends, **cited}],
                "suggested_templates": [template],
                "suggested_edge_templates": [template],
                "inverse_relationships": {"T": "U"},
            }
        )
    )


def places(value, path=()):
    items = value.items() if type(value) is dict else enumerate(value) if type(value) is list else ()
    for key, item in items:
        yield *path, key
        yield from places(item, (*path, key))


def spoilt(path, bad):
    """With that value, and without any."""
    pair = full("d"), full("d")
    for given in pair:
        for key in path[:-1]:
            given = given[key]
        given[path[-1]] = bad
    del given[path[-1]]
    return pair


def read(given):
    Path("in.json").write_text(json.dumps(given))
    (found,) = read_file(Path("in.json"))
    return found


@pytest.mark.parametrize("bad", [float("nan"), "\ud83d", [[float("inf")]]], ids=range(3))
def test_any_bad_optional_field_costs_itself_and_a_note(bad):
    required = r"source(\.id)?|entities(\[\d](\.name)?)?|relationships(\[0](\.type)?)?"
    for path in places(full("d")):
        where = "".join(f"[{key}]" if type(key) is int else f".{key}" for key in path)[1:]
        given, without = spoilt(path, bad)
        found = read(given)
        is_needed = bool(re.fullmatch(required, where)) or (where == "chunks" and type(bad) is not list)
        assert (type(found) is Refused) == is_needed, (where, found)
        if is_needed:
            continue
        (note,) = found.notes["fields_invalid"]
        lost = note.split(" (")[0]
        assert where.startswith(lost) or lost == f"{where}[0]", where
        if lost == where and not re.fullmatch(r"chunks\[\d]", where):
            assert found.extraction == read(without).extraction, where
        msgspec.json.encode([note, version_of(found.extraction).digest])


def test_bad_optional_fields_are_named_and_the_rest_is_committed(command):
    given = full("d")
    given["chunks"][0] = "n/a"
    given["relationships"][0] |= {"confidence": "n/a", "properties": {"a\0": 1, "p": 2}}
    given["entities"][1] |= {"embedding": [1], "aliases": ["x", None]}
    given["inverse_relationships"] = {"T": " "}
    Path("in.json").write_text(json.dumps(given))
    status, said = command("commit", "in.json", "--graph", "g.db")
    assert (status, '6 fields skipped for a bad value: chunks[0] ("n/a")' in said) == (0, True), said
    (fact,) = (row[3] for row in related("g.db") if row[1] != "SOURCE")
    assert (fact["p"], fact["context_snippet"], "confidence" in fact) == (2, "a b.", False)
    assert (nodes("g.db")["b"]["aliases"], kgwork.sources("g.db")["fields_invalid"][0]) == (["x"], 6)


def test_a_document_that_was_stored_without_a_counter_is_unchanged():
    commit(full("d"), "g.db")
    edit_source("g.db", "d", fields_invalid=None)
    assert commit(full("d"), "g.db")["sources"][0]["outcome"] == "unchanged"
