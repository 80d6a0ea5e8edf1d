import doctest
import json
import random

import pytest

from kgwork import (
    EMBEDDED_REFERENCE_URI_RE,
    build_reference_uri,
    parse_reference_uri,
    resolve_source_reference,
)
from kgwork._provenance import uris
from kgwork._provenance.attributes import only_source_ids, prune_attribute, read_attribute
from kgwork._provenance.references import Resolver

RESOLVER = Resolver(
    ["docid-2", "docid-3", "docid-7", "docid-25", "notes-c1", "a, b.pdf", "manual"],
    ["ada", "ada lovelace", "O'Brien", "AC/DC", "inno-1", "see doc://x"],
)


def judged(references):
    return [(reference.state, reference.key or reference.text) for reference in references]


def test_the_examples_in_the_docstrings_hold():
    assert doctest.testmod(uris) == (0, 7)


@pytest.mark.parametrize(
    ("uri", "parsed", "resolved"),
    [
        ("doc://docid-106-c0-p2", ("Paragraph", "docid-106-c0-p2"), ("Document", "docid-106")),
        ("doc://docid-106-c0", ("Chapter", "docid-106-c0"), ("Document", "docid-106")),
        ("doc://docid-20?p=p-17", ("Document", "docid-20"), ("Document", "docid-20")),
        ("kg://charly", ("Entity", "charly"), ("Entity", "charly")),
        ("inno://inno-42", ("Entity", "inno-42"), ("Entity", "inno-42")),
        ("docid-19-c7-p3", None, ("Document", "docid-19")),
        *[
            (other, None, None)
            for other in ("https://a.org", "skill://x", "ds://x", "doc://", "kg:///x", "", "word", None)
        ],
    ],
)
def test_uris_by_their_spelling(uri, parsed, resolved):
    assert (parse_reference_uri(uri), resolve_source_reference(uri)) == (parsed, resolved)


def test_a_label_without_a_scheme_has_no_uri():
    assert build_reference_uri("Person", "ada") is None


def test_the_embedded_pattern_stops_at_space_and_markup():
    assert EMBEDDED_REFERENCE_URI_RE.findall('<a href="doc://d-1">(kg://a) https://b') == [
        "doc://d-1",
        "kg://a",
    ]


@pytest.mark.parametrize(
    "key", ["docid-1", "a, b.pdf", "notes-c1", "50% (draft)?p=1", " x ", "名前", "doc://y", "a-"]
)
@pytest.mark.parametrize("qualifier", [None, "p-1"])
def test_what_kgwork_writes_reads_back_as_live(key, qualifier):
    resolver = Resolver([key], [key])
    for label in ("Document", "Entity"):
        uri = build_reference_uri(label, key, qualifier)
        assert judged(resolver.in_source_id(f"{uri},{uri}")) == [("live", key)] * 2
        assert judged(resolver.in_text(f"See {uri}.")) == [("live", key)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("see doc://docid-25.", [("live", "docid-25")]),
        ("**doc://docid-2**", [("live", "docid-2")]),
        ("见doc://docid-2。", [("live", "docid-2")]),
        ("kg://O'Brien, kg://AC/DC", [("live", "O'Brien"), ("live", "AC/DC")]),
        ("kg://ada/name, kg://ada lovelace", [("live", "ada"), ("live", "ada lovelace")]),
        ("doc://docid-7-c0-p2?p=p-2", [("live", "docid-7")]),
        ("doc://docid-2,doc://docid-3", [("live", "docid-2"), ("live", "docid-3")]),
        ("doc://notes-c1 doc://notes-c2", [("live", "notes-c1"), ("dead", "doc://notes-c2")]),
        ("inno://inno-1", [("live", "inno-1")]),
        ("kg://see doc://x", [("live", "see doc://x")]),
        ("doc://docid-250.", [("dead", "doc://docid-250")]),
        ("(doc://docid-2x/a.b?p=p-1)", [("dead", "doc://docid-2x/a.b?p=p-1")]),
        ("kg://José", [("unknown", "kg://José")]),
        ("kg://St.Émile kg://AB/Δ", [("unknown", "kg://St.Émile"), ("unknown", "kg://AB/Δ")]),
        ("doc://docid-9. Émile", [("dead", "doc://docid-9")]),
        ("kg://Jose\u0301", [("unknown", "kg://Jose\u0301")]),
        ("kg://O'Neil kg://O\u2019Neil", [("unknown", "kg://O'Neil"), ("unknown", "kg://O\u2019Neil")]),
        ("doc:// and", [("unknown", "doc://")]),
        ("_doc://docid-2_", [("unknown", "doc://docid-2_")]),
        ("DOC://docid-9", [("unknown", "DOC://docid-9")]),
        ("pkg://ada https://a.org skill://x", []),
    ],
)
def test_references_in_text(text, expected):
    assert judged(RESOLVER.in_text(text)) == expected


@pytest.mark.parametrize(
    ("source_id", "expected"),
    [
        (" doc://docid-2 , doc://docid-9,", [("live", "docid-2"), ("dead", "doc://docid-9")]),
        ("docid-7-c0,docid-9-c0", [("live", "docid-7"), ("dead", "docid-9-c0")]),
        ("manual,by hand", [("live", "manual"), ("foreign", "by hand")]),
        ("https://a.org,ds://x", [("foreign", "https://a.org"), ("foreign", "ds://x")]),
        ("kg://O'Neil", [("dead", "kg://O'Neil")]),
        ("doc://a, b.pdf,kg://gone", [("live", "a, b.pdf"), ("dead", "kg://gone")]),
        ("doc://docid-9 doc://docid-2", [("unknown", "doc://docid-9 doc://docid-2"), ("live", "docid-2")]),
        ("docid-9;docid-2", [("unknown", "docid-9;docid-2"), ("live", "docid-2")]),
        ("doc://docid-2; doc://docid-3", [("live", "docid-2"), ("live", "docid-3")]),
    ],
)
def test_tokens_in_a_source_id(source_id, expected):
    assert judged(RESOLVER.in_source_id(source_id)) == expected


@pytest.mark.parametrize(
    "attribute",
    ["text", "{}", '["a"]', '[{"source_id": 7}]', '[{"source_id": ["a"]}]', "[" * 100_000, ["[]"], 7],
)
def test_what_is_no_array_of_entries_is_unreadable(attribute):
    assert read_attribute(attribute, RESOLVER) is None


def prune(attribute):
    def is_dead(reference):
        return reference.state == "dead"

    drop = [entry.lost_its_sources(is_dead) for entry in read_attribute(attribute, RESOLVER)]
    return prune_attribute(attribute, drop, RESOLVER, is_dead)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("doc://gone,doc://docid-2", "doc://docid-2"),
        ("doc://docid-2, doc://gone", "doc://docid-2"),
        ("doc://docid-2, doc://gone, kg://gone, by hand, docid-9", "doc://docid-2, by hand"),
        ("doc://gone,doc://a, b.pdf", "doc://a, b.pdf"),
    ],
)
def test_dead_tokens_are_dropped(before, after):
    assert json.loads(prune(json.dumps([{"source_id": before}]))) == [{"source_id": after}]


def test_an_attribute_goes_with_its_last_entry():
    assert prune('[{"value": 1, "source_id": "doc://gone,kg://gone"}]') is None


def test_a_prune_cuts_exactly_the_dead_span_and_keeps_the_spelling_of_the_rest():
    untouched = '{ "value":1.10,"n":123456789012345678901234567890,"x":"\\u00e9" }'
    nested = '{"value": {"a": ["see doc:\\/\\/gone. Or doc://docid-2", 1e2]}, "note": "doc://gone"}'
    assert prune(f"[{untouched},{nested}]") == (
        f'[{untouched}, {{"value": {{"a": ["see . Or doc://docid-2", 1e2]}}, "note": "doc://gone"}}]'
    )


@pytest.mark.parametrize("value", ["kg:doc://gone//x", "doc://gone.doc://docid-2", {"doc://gone": 1}])
def test_a_cut_that_would_change_something_else_is_not_made(value):
    attribute = json.dumps([{"value": value}])
    assert "unknown" in [mention.state for mention in read_attribute(attribute, RESOLVER)[0].mentions]
    assert prune(attribute) == attribute


@pytest.mark.parametrize("ascii_only", [True, False])
def test_the_quick_reading_of_an_attribute_agrees_with_the_full_one(ascii_only):
    chance, resolver, quick = random.Random(0), Resolver(["d"], ["e"]), 0
    pieces = ["doc://d", "kg://x", ":", "//", "é", "😀", '"', "\\", " ", ",", "a"]
    for _ in range(3_000):
        texts = ["".join(chance.choices(pieces, k=chance.randrange(3))) for _ in range(3)]
        entry = dict(zip(chance.sample(["value", "source_id", "other"], 2), texts, strict=False))
        text = json.dumps([entry], ensure_ascii=ascii_only)
        text = text.replace(
            *chance.choice([("", ""), ("", ""), ("/", "\\/"), (":/", "\\u003a/"), ("a", "\\ud800")])
        )
        if (source_ids := only_source_ids(text)) is not None:
            quick += 1
            assert [entry.references for entry in read_attribute(text, resolver)] == list(
                map(resolver.in_source_id, source_ids)
            )
    assert quick > 500
