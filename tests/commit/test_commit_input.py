"""Files as people save them, and files that are wrong."""

import json
from pathlib import Path

import numpy as np
import pytest

import kgwork
from tests.helpers.extractions import commit, counters, letters, nodes, result, undated

ONE, OTHER = json.dumps(letters()), json.dumps(result("other", "x"))


@pytest.mark.parametrize(
    "text",
    [
        f"\ufeff{ONE}\r\n\r\n{OTHER}\r\n",
        f"[{ONE}, {OTHER}]".replace('"source": 1', '"source": "1"'),
        json.dumps([letters(), result("other", "x")], indent=2),
        f"{ONE}\n{OTHER}".replace("0.9", '"0.9"').replace('"chunk_index": 0', '"chunk_index": 0.0'),
        f"{ONE}\n" + json.dumps(result("other", {"name": "x", "type": None}, suggested_templates=None)),
    ],
    ids=["Windows", "an array", "indented", "numbers spelt otherwise", "nulls"],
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
        ({"entities": [{"name": "a", "confidence": "high"}]}, "`entities[0].confidence`: Expected `float"),
        ({"entities": [{"name": "a", "confidence": "nan"}]}, "`entities[0].confidence`: Expected `float"),
        ({"entities": [{"name": "a", "embedding": ["inf"]}]}, "`entities[0].embedding[0]`: Expected `float"),
        ({"entities": [{"name": "a", "properties": {"a\0": 1}}]}, "`entities[0].properties`: the name"),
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
        (
            {"chunks": [{"embedding": [1, 2]}, {"embedding": [1]}]},
            "`chunks[0].embedding` has 2 values, and `chunks[1].embedding` has 1",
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
        (b'{\n"source": {"id": "a"},\n"entities": [{"name": "a", "confidence": NaN}]\n}', "in line 3, near"),
        (ONE.encode("utf-16"), "It is not UTF-8 text"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"source": {"id": "a", "metadata": {"n": 1e999}}}', "out of range"),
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
    with pytest.raises(kgwork.KgworkError, match=r"Result 1: It holds what JSON cannot.*object"):
        commit(result("d", {"name": "a", "properties": {"x": object()}}), "g.db")
