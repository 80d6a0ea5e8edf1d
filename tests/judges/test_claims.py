"""How a fact is worded."""

import pytest

from kgwork._judges.claims import Claim, claim_text


@pytest.mark.parametrize(
    ("type", "expected"),
    [
        ("WORKS_AT", "Ann works at Acme."),
        ("WORK_AT", "Ann works at Acme."),
        ("workedAt", "Ann worked at Acme."),
        ("EMPLOYED_BY", "Ann is employed by Acme."),
        ("locatedIn", "Ann is located in Acme."),
        ("FOUNDED", "Ann founded Acme."),
        ("WAS_FIRED_BY", "Ann was fired by Acme."),
        ("CLOSELY_ASSOCIATED_WITH", "Ann is closely associated with Acme."),
        ("MEMBER_OF", "Ann is member of Acme."),
        ("place of work", "Ann \u2013 place of work \u2013 Acme"),
        ("ARBEITET_FUER", "Ann arbeitet fuer Acme."),
        ("RELATED_TO", "Ann is related to Acme."),
        ("", "Ann is related to Acme."),
    ],
)
def test_a_type_becomes_a_sentence(type, expected):
    assert claim_text(Claim("Ann", type, "Acme")) == expected


@pytest.mark.parametrize(
    ("type", "description", "expected"),
    [
        ("RELATED", "She runs it.", "Orla Venn \u2013 Harrow Mill: She runs it."),
        ("DIRECTED", '"She runs it."<SEP>"Venn runs the mill."', "Venn runs the mill."),
        ("", "It is old. Orla Venn runs Harrow Mill. Orla likes the mill.", "Orla Venn runs Harrow Mill."),
        ("RELATED", "Venn runs the mill, showing her skill.", "Venn runs the mill."),
        ("RELATED", "Venn runs the mill, employing 12 people.", "Venn runs the mill, employing 12 people."),
        ("RELATED", "Venn is rich, owning the mill.", "Venn is rich, owning the mill."),
        ("RUNS", "Orla Venn has run Harrow Mill since 1990", "Orla Venn has run Harrow Mill since 1990"),
        ("RUNS", "Since 1990.", "Orla Venn runs Harrow Mill."),
        ("DIRECTED", "<SEP> ", "Orla Venn is related to Harrow Mill."),
    ],
)
def test_a_description_gives_its_main_sentence(type, description, expected):
    assert claim_text(Claim('"ORLA VENN"', type, "HARROW MILL", description)) == expected


def test_names_in_capitals_are_written_as_in_prose():
    assert claim_text(Claim("IBM", "OWNS", "BANK OF BOB'S TOWN")) == "IBM owns Bank of Bob's Town."


def test_a_claim_is_short():
    assert len(claim_text(Claim("Ann", "", "Acme", "Ann runs Acme" + " and more" * 500))) < 410
