"""Which names the resolver proposes, how sure it is, and why."""

import os
import random
import subprocess
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from msgspec import structs

from benchmarks.matching_data import biored, made_up_names, quality
from kgwork import KgworkError
from kgwork._matching.records import Affinity, Matching, Record
from kgwork._matching.resolver import find_matches, judge_pairs

DEFAULTS = Matching()
TOGETHER = {"sources": frozenset({"d1"})}
ALL_AGREES = {**TOGETHER, "neighbours": frozenset({1, 2}), "properties": {"a": "x", "b": "y", "c": "z"}}


def judged(one, other, settings=DEFAULTS):
    """The match, if any, which the index must find too, whichever record comes first."""
    found = judge_pairs([one, other], [(0, 1)], settings)
    assert find_matches([one, other], settings) == found
    assert [pair.score for pair in find_matches([other, one], settings)] == [pair.score for pair in found]
    return found[0] if found else None


def band(one, other, settings=DEFAULTS):
    records = (Record(name) if isinstance(name, str) else name for name in (one, other))
    match = judged(*records, settings)
    return match and ("confident" if match.confident else "review")


def within(name, document, *neighbours, **properties):
    return Record(
        name, sources=frozenset({document}), neighbours=frozenset(neighbours), properties=properties
    )


def pairs(text):
    return [part.strip().split("/") for part in text.split(";")]


@pytest.mark.parametrize(
    ("one", "other"),
    pairs("""C++/C#; C/C++; Windows 10/Windows 11; Austria/Australia; Henry VII/Henry VIII; IL-6/IL-8;
        John Smith/Jane Smith; Vitamin A/Vitamin D; CD4+/CD4-; Python 3.1/Python 3.10; Iran/Iraq;
        Super Bowl XLVII/Super Bowl XLVIII; Mr. Smith/Mrs. Smith; AA battery/AAA battery;
        李伟/李薇; 東京/京東; Mercury (planet)/Mercury (element); hypertension/hypotension;
        Scrooge/Scrooge's clerk; !!!/???; /"""),
)
def test_different_things_never_match(one, other):
    assert band(Record(one, **ALL_AGREES), Record(other, **ALL_AGREES)) is None
    assert find_matches([Record(one)], DEFAULTS, [Record(other)]) == []


@pytest.mark.parametrize(
    ("one", "other"),
    pairs("""Electrons/electrons; IL-6/IL6; U.S.A./USA; Gödel/Godel; TNF-\u03b1/TNF-alpha;
        Louis XIV/Louis 14; The Beatles/Beatles; Smith, John/John Smith; Black & White/Black and White;
        北京大学/北京 大学; Люди/люди; दिल्ली/दिल्ली; !!!/!!!"""),
)
def test_one_name_is_confident_however_it_is_written(one, other):
    assert band(one, other) == "confident"


@pytest.mark.parametrize(
    ("one", "other"),
    pairs("""Begada/Begada (29.1); Muthuswami Dikshitar/Muttusvami Diksitar; Sankarabharanam/Shankarabharanam;
        Shankarabharanam/śaṅkarābharaṇam; शंकराभरणम्/Shankarabharanam; சங்கராபரணம்/Sankarabharanam;
        Чайковский/Tchaikovsky; 李伟/Li Wei; IBM/International Business Machines; Acme Inc./Acme;
        Microsoft Corp/Microsoft Corporation; John F. Kennedy/John Kennedy; Jonathan Smith/Jonathon Smith;
        US/us; John Williams/John William"""),
)
def test_a_variant_goes_to_review_on_its_name_alone(one, other):
    assert band(one, other) == "review"


@pytest.mark.parametrize(
    ("one", "other"),
    pairs("""J. Smith/John Smith; Scrooge/Ebenezer Scrooge; DNA/deoxyribonucleic acid;
        EU law/European Union law"""),
)
def test_a_weaker_likeness_needs_metadata_and_is_never_confident(one, other):
    assert band(within(one, "d1"), within(other, "d2")) is None
    assert band(within(one, "d1"), within(other, "d1")) == "review"
    assert band(Record(one, **ALL_AGREES), Record(other, **ALL_AGREES)) == "review"


@pytest.mark.parametrize(
    ("one", "other"),
    pairs("""ELECTION/BY-ELECTION; election/byelection; Patient/In-Patient; Check/Check-In; Check In/In Check;
        Books Read/Books To Read; Profit/Non-Profit; profit/nonprofit; Profit/For-Profit; Hold/On Hold;
        Work At Home/Work On Home; Research Development/Research & Development; Risk Groups/At-Risk Group;
        Flights From Oslo To Rome/Flights From Rome To Oslo; Bank of Amerika/Bank in America;
        microeconomics/macroeconomics; Upload Speed/Unload Speed; typical case/atypical case"""),
)
def test_a_small_word_or_a_prefix_that_carries_meaning_is_never_confident(one, other):
    agreed = ALL_AGREES | {"description": "These very same words."}
    assert band(Record(one, **agreed), Record(other, **agreed)) != "confident"
    assert band(Record("Other", aliases=[one], **agreed), Record(other, **agreed)) != "confident"


@pytest.mark.parametrize(
    ("one", "other"), pairs("FATHER/THE FATHER; Father/The Father; father/fathers; The Old Man/Old Man")
)
def test_an_article_or_a_plural_needs_neighbours_or_descriptions_that_agree(one, other):
    def band_with(ours, theirs):
        return band(Record(one, **TOGETHER, **ours), Record(other, **TOGETHER, **theirs))

    parent = {"description": f"{one} is Fan's parent, who has become kinder."}
    husband = {"description": f"{other} is the matron's husband, who brings toys."}
    assert band_with({}, {}) == band_with(parent, husband) == "review"
    assert band_with(parent, {"description": "Fan's parent, much kinder than he was."}) == "confident"
    near = [{"neighbours": frozenset(names)} for names in ("ab", "ac", "abc")]
    assert (band_with(near[0], near[1]), band_with(near[0], near[2])) == ("review", "confident")


def test_what_everything_is_next_to_does_not_make_neighbours_agree():
    crowd = [within(f"thing {n}", "d", "hero", "sidekick") for n in range(20)]
    girls = [within(name, "d", "hero", "sidekick") for name in ("GIRL", "THE GIRL")]
    assert [match.confident for match in judge_pairs(girls + crowd, [(0, 1)], DEFAULTS)] == [False]


def test_a_proper_name_can_lose_its_article_and_a_common_noun_cannot():
    assert (
        band(within("THE GHOST OF CHRISTMAS PAST", "d"), within("GHOST OF CHRISTMAS PAST", "d"))
        == "confident"
    )
    assert band("FATHER", "THE FATHER") == band("electron", "Electrons") == "review"


@pytest.mark.parametrize(
    ("one", "other"),
    [(Record("figure 2"), Record("Figure-2")), (Record("John Smith", aliases=["John"]), Record("John"))],
)
def test_a_number_or_an_alias_may_mean_another_thing_in_another_document(one, other):
    def placed(record, document):
        return structs.replace(record, sources=frozenset([document]))

    assert band(placed(one, "d1"), placed(other, "d1")) == "confident"
    assert band(placed(one, "d1"), placed(other, "d2")) == "review"


def test_an_equal_name_is_only_a_candidate():
    assert (
        band(within("Li Wei", "d1", employer="Acme"), within("Li Wei", "d1", employer="Globex")) == "review"
    )
    assert band(within("Li Wei", "d1", "acme"), within("LI WEI", "d2", "globex")) == "review"
    assert band(within("Li Wei", "d1", "acme"), within("Li Wei", "d2", "acme")) == "confident"
    assert band(within("Li Wei", "d1", born="1970"), within("Li Wei", "d2", born="1970")) == "confident"
    assert band(within("Electrons", "d1", "atom"), within("electrons", "d2", "charge")) == "confident"


@pytest.mark.parametrize("count", [3, 20])
def test_a_generic_heading_goes_to_review(count):
    shared = {"kind": "heading"} if count > 10 else {}
    headings = [within("Next steps", f"d{n}", **shared) for n in range(count)]
    matches = find_matches([*headings, within("Next Steps", "other")], DEFAULTS)
    assert len(matches) == count * (count + 1) // 2
    assert not any(match.confident for match in matches)


def test_reasons_name_the_evidence():
    match = judged(
        within("Li Wei", "d1", 7, born="1970", city="Oslo"),
        within("Li Wei", "d1", 7, born="1971", city="oslo"),
    )
    assert match.reasons == [
        "The names are equal.",
        "They agree on city.",
        "Both come from d1.",
        "They share 1 neighbour.",
        "They differ in born: “1970” and “1971”.",
    ]


def test_external_ids_types_and_tenants_decide():
    assert (
        judged(Record("p53", "Gene", external_id="7157"), Record("TRP", "gene", external_id="7157")).score
        == 100
    )
    assert band(Record("p53", external_id="7157"), Record("p53", external_id="22059")) is None
    assert band(Record("p53", "Gene", external_id="1"), Record("p53", "Drug", external_id="1")) is None
    assert band(Record("Paris", "City"), Record("Paris")) == "confident"
    assert band(Record("Paris", tenant="a"), Record("Paris", tenant="b")) is None


def test_aliases():
    assert band(Record("Samuel Clemens", aliases=["Mark Twain"]), "Mark Twain") == "confident"
    assert band(Record("Robert Hill", aliases=["Bob"]), Record("Robert Dale", aliases=["Bob"])) == "review"
    assert band(Record("Windows 10", aliases=["Windows"]), Record("Windows 11", aliases=["Windows"])) is None


def test_embeddings_count_where_they_can_be_compared():
    def embedded(name, *vector):
        return Record(name, embedding=np.array(vector, np.float32))

    assert band(embedded("car", 1, 2, 3), embedded("automobile", 1, 2, 3.1)) == "review"
    assert band(embedded("car", 1, 2, 3), embedded("automobile", 3, 2, 1)) is None
    assert band(embedded("car", 1, 2, 3), embedded("automobile", 1, 2)) is None
    assert band(embedded("car", 0, 0), embedded("automobile", 0, 0)) is None
    assert band(embedded("IL-6", 1, 2), embedded("IL-8", 1, 2)) is None


def test_a_source_favours_an_entity():
    records = [
        within("Dikshitar", "guru-guha/1"),
        Record("Muthuswami Dikshitar"),
        Record("Ramaswami Dikshitar"),
    ]
    assert find_matches(records, DEFAULTS) == []
    (match,) = find_matches(records, Matching(affinity=(Affinity("guru-guha*", "Muthuswami Dikshitar"),)))
    assert match[:2] == (0, 1)
    assert "favours “Muthuswami Dikshitar”" in match.reasons[-1]


def test_thresholds_are_settings():
    assert band("Todi", "Thodi", Matching(by_name=88)) is None
    assert band("Todi", "Thodi", Matching(confident=86)) == "confident"
    assert band("Electrons", "electrons", Matching(confident=99)) == "review"
    assert band(within("J. Smith", "d"), within("John Smith", "d"), Matching(with_metadata=84)) is None


def test_rules_can_be_extended_from_a_file():
    own = Matching(rules=("own.toml",))
    with pytest.raises(KgworkError, match="no rules file"):
        band("Desadi", "Adi", own)
    Path("own.toml").write_text('minor = ["Sri"]\n[words]\ndesadi = "adi"\n[sounds]\nzh = "l"\n')
    for one, other in pairs("Desadi/Adi; Sri Tyagaraja/Tyagaraja; Tamizh/Tamil"):
        assert (band(one, other), bool(band(one, other, own))) == (None, True)
    Path("own.toml").write_text("[sonds]\n")
    with pytest.raises(KgworkError, match="sonds"):
        band("Desadi", "Adi", own)


def test_an_abbreviation_shares_the_matches_of_its_long_form_only():
    names = ["PD", "panic disorder", "Parkinson's disease"]
    matches = find_matches(
        [*(within(name, "d1") for name in names), within("Panic disorders", "d2")], DEFAULTS
    )
    assert {match[:2] for match in matches} == {(0, 1), (0, 2), (1, 3), (0, 3)}


def test_a_clear_mutual_best_match_counts_between_two_tables():
    left = [Record("Zenit Turntable - PSLX350H"), Record("Orion Studio 10 photo editor"), Record("Oak chair")]
    right = [Record("Orion Studio 11 photo editor for desktops"), Record("Zenit PS-LX350H belt drive deck")]
    assert [(*pair[:2], pair.confident) for pair in find_matches(left, DEFAULTS, right)] == [(0, 1, False)]
    assert find_matches(left + right, DEFAULTS) == []
    assert find_matches(left, DEFAULTS, [right[1], right[1]]) == []


def test_a_better_partner_puts_a_doubtful_pair_out():
    papers = [Record("Query processing for arrays", properties={"year": year}) for year in ("1999", "2002")]
    assert [pair[:2] for pair in find_matches(papers, DEFAULTS, papers[::-1])] == [(0, 1), (1, 0)]


def test_thousands_with_one_name_are_linked_as_a_chain():
    records = [Record("Smith")] * 2_000
    matches = find_matches(records, DEFAULTS)
    assert len(matches) < 3 * len(records)
    assert len(nx.node_connected_component(nx.Graph([match[:2] for match in matches]), 0)) == len(records)
    across = find_matches(records, DEFAULTS, records[:100])
    assert len(across) < 10 * len(records)
    assert len({pair.left for pair in across}) == len(records)


def test_any_text_is_a_name():
    rng = random.Random(0)
    parts = [*"aAiI1.-()[]+&'_ ,\n\x00²½٣ßİΩςक्ं李😀\u0301\u200b\u037a\ufdfa", "of", "the", " (x)", "II", "AB"]
    records = [
        Record(text, aliases=[text[::-1]], properties={"p": text[1:]}, sources=frozenset({str(n % 30)}))
        for n in range(600)
        for text in ["".join(rng.choices(parts, k=rng.randint(0, 6)))]
    ]
    for matches in (find_matches(records, DEFAULTS), find_matches(records[:300], DEFAULTS, records[300:])):
        assert len({match[:2] for match in matches}) == len(matches) > 0
        assert all(0 <= match.score <= 100 and match.confident == (match.score >= 90) for match in matches)
    assert band("word " * 200 + "one", "word " * 200 + "two") != "confident"


def test_the_index_finds_planted_variants():
    records, planted = made_up_names(3_000)
    assert quality({pair[:2] for pair in find_matches(records, DEFAULTS)}, planted)[1] > 0.93


@pytest.mark.slow
def test_the_hash_seed_plays_no_part():
    program = (
        "from benchmarks.matching_data import made_up_names\n"
        "from kgwork._matching.resolver import Matching, find_matches\n"
        "names = made_up_names(600)[0]\n"
        "print(ascii([find_matches(names, Matching()), find_matches(names[:300], Matching(), names[300:])]))"
    )
    root = Path(__file__).parents[2]
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", program], cwd=root, env={**os.environ, "PYTHONHASHSEED": seed}
        )
        for seed in "12"
    }
    assert len(outputs) == 1


def test_quality_on_biored(shared_data):
    records, truth = biored(shared_data)
    matches = find_matches(records, DEFAULTS)
    assert (len(records), len(truth)) == (1_206, 798)
    assert quality({match[:2] for match in matches}, truth)[2] >= 0.60
    precision, recall, _ = quality({match[:2] for match in matches if match.confident}, truth)
    assert precision >= 0.975
    assert recall >= 0.09  # its plurals have neither neighbours nor descriptions


def test_an_alias_of_two_different_names_is_never_confident():
    records = [
        Record("Multiple sclerosis", aliases=["MS"]),
        Record("MS"),
        Record("Mitral stenosis", aliases=["MS"]),
    ]
    assert [pair.confident for pair in find_matches(records[:2], DEFAULTS)] == [True]
    assert {pair.confident for pair in find_matches(records, DEFAULTS)} == {False}


def test_placeholders_headings_and_legal_forms():
    assert band("N/A", "N/A") == band(within("Next steps", "d1"), within("Next Steps", "d2")) == "review"
    assert band("Microsoft", "Microsoft Corporation") == band("Acme Ltd", "Acme Limited") == "review"


RESPACED = [
    ("Model S", "Models"),
    ("Coop", "Co-op"),
    ("Resign", "Re-sign"),
    ("work outs", "workout"),
    ("The Rapist", "Therapist"),
    ("now here", "nowhere"),
]


@pytest.mark.parametrize("sources", [frozenset(), frozenset("a")])
@pytest.mark.parametrize("names", RESPACED)
def test_names_that_are_divided_into_other_words_go_to_review(names, sources):
    (match,) = find_matches([Record(name, sources=sources) for name in names], Matching())
    assert (match.confident, "A space or a hyphen" in match.reasons[-1]) == (False, True)


@pytest.mark.parametrize(
    ("names", "evidence"),
    [
        (("Coop", "Co-op"), {"properties": {"city": "Basel"}}),
        (("Coop", "Co-op"), {"neighbours": frozenset(["basel", "migros"])}),
        (("Coop", "Co-op"), {"description": "A Swiss retailer that its customers own"}),
        (("U.S.A.", "USA"), {}),
        (("J. R. R. Tolkien", "JRR Tolkien"), {}),
        (("IL-6", "IL6"), {}),
        (("Rolls-Royce", "Rolls Royce"), {}),
    ],
)
def test_a_space_or_a_hyphen_is_no_doubt_where_the_words_or_other_evidence_agree(names, evidence):
    (match,) = find_matches([Record(name, **evidence) for name in names], Matching())
    assert match.confident
