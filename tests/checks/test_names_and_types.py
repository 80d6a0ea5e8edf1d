"""Contradictions, junk names, and types that are rare, variants, or several for one name."""

from kgwork._base.errors import counted
from tests.helpers import frameworks
from tests.helpers.frameworks import episode, person, relates
from tests.helpers.graphs import add, audit, chunk, found, node, related, titled

SOURCES = node("__Document__", "d"), chunk("c", "d")


def typed(graph, types):
    add(graph, [*SOURCES, *(titled(name, "c", type=kind) for name, kind in types.items())])
    return audit(graph)


def test_only_what_runs_one_way_and_still_holds_is_a_contradiction(graph):
    facts = [
        *[("A", "ACQUIRED", "B"), ("B", "acquires", "A")],
        *[("C", "OWNS", "D"), ("C", "OWNED_BY", "D")],
        *[("A", "OWNS", "D"), ("D", "OWNED_BY", "A"), ("D", "HAS_OWNER", "A")],
        *[("A", "MARRIED_TO", "C"), ("C", "MARRIED_TO", "A"), ("A", "KNOWS", "C"), ("C", "KNOWS", "A")],
        ("B", "ACQUIRED", "C"),
    ]
    stated = [relates(a, b, "e", name=name, uuid=a + name + b) for a, name, b in facts]
    ended = relates("C", "B", "e", name="ACQUIRED", invalid_at="2020-01-01")
    add(graph, [episode("e"), *map(person, "ABCD")], [*stated, ended])
    expected = ["A —ACQUIRED→ B", "B —acquires→ A", "C —OWNED_BY→ D", "C —OWNS→ D"]
    assert found(audit(graph), "contradicting_facts") == expected


def test_facts_without_a_direction_contradict_by_their_descriptions(embedded_graph):
    said = {
        ("Acme", "Brill"): "Acme acquired Brill in May.",
        ("Brill", "Acme"): "Acme was acquired by Brill.",
        ("Acme", "Corso"): "Acme acquired Corso.",
        ("Corso", "Acme"): "Corso was acquired by Acme. Corso never acquired Acme.",
    }
    facts = [(*related(*ends, "c"), text) for ends, text in said.items()]
    nodes = [*SOURCES, *(titled(name, "c") for name in ("Acme", "Brill", "Corso"))]
    add(embedded_graph, nodes, [(*fact[:3], fact[3] | {"description": fact[4]}) for fact in facts])
    assert found(audit(embedded_graph), "contradicting_facts") == ["Acme → Brill", "Brill → Acme"]


def test_one_fact_of_lightrag_may_contradict_itself(embedded_graph):
    nodes, facts = frameworks.lightrag()
    facts[1][3]["description"] = "Ada employs Carl.<SEP>Carl employs Ada."
    add(embedded_graph, nodes, facts)
    assert found(audit(embedded_graph), "contradicting_facts") == ["Ada → Carl"]


def test_every_variant_of_a_type_is_listed_with_its_count(embedded_graph):
    variants = ['"organization"', "Organisation", "ORGANIZATIONS", "org", "company", "organization/company"]
    variants += ["<organization>", "“组织”", "组织", "组织"]
    kinds = [*["organization"] * 3, *variants, "person"]
    run = typed(embedded_graph, {f"Firm{n}": kind for n, kind in enumerate(kinds)})
    listed = run.findings().query("check == 'type_spellings'")["detail"].tolist()
    uses = {kind: counted(variants.count(kind), "use") for kind in variants}
    assert listed == [f"Its type {kind} has {uses[kind]}, and organization has 3." for kind in variants]


def test_rare_types_and_names_with_several(embedded_graph):
    types = {f"Person {n}": "person" for n in range(40)} | {
        "Ark": "spaceship",
        "Bo": "Persons",
        "bo": "person",
    }
    run = typed(
        embedded_graph, types | {"Clerk": "person", "CLERK": "UNKNOWN", "Ada": "person", '"ADA"': "spaceship"}
    )
    assert found(run, "rare_types") == ['entity "ADA"', "entity Ark"]
    assert found(run, "names_with_several_types") == ['"ADA"', "Ada"]


def test_an_entity_with_two_labels_has_several_types(embedded_graph):
    add(embedded_graph, *frameworks.langchain())
    add(embedded_graph, [node("__Entity__:Person:Place", "Paris")])
    assert found(audit(embedded_graph), "names_with_several_types") == ["Paris"]


def test_junk_names(embedded_graph):
    junk = [
        "She",
        '"THEY"',
        "--",
        "42",
        "<entity_name>",
        "Ada<|>person",
        "N/A",
        "The mill was sold last spring.",
    ]
    fine = ["US", "IT", "C++", "3M", "Smith and Sons of Leeds Ltd.", "门店经理"]
    run = typed(embedded_graph, dict.fromkeys([*junk, *fine], "thing") | {"1843": "date"})
    assert (found(run, "junk_names"), run.summary["checks"]["junk_names"]["allowed"]) == (sorted(junk), None)


def test_each_of_these_findings_quotes_its_nearest_sentence(embedded_graph):
    sentences = ["It rained.", "She left early.", "Acme bought Brill.", "The Ark was sold."]
    types = {f"Firm {n}": "firm" for n in range(40)} | {"She": "firm", "Acme": "firm", "Brill": "Firm"}
    nodes = [titled(name, "c", type=kind) for name, kind in (types | {"Ark": "ship", "ARK": "firm"}).items()]
    ends = ("Acme", "Brill"), ("Brill", "Acme")
    facts = [
        (*(own := related(a, b, "c"))[:3], own[3] | {"description": f"{a} bought {b}."}) for a, b in ends
    ]
    add(embedded_graph, [SOURCES[0], chunk("c", "d", text=" ".join(sentences)), *nodes], facts)
    findings = audit(embedded_graph).findings()
    expected = {
        "junk_names": sentences[1],
        "contradicting_facts": sentences[2],
        "type_spellings": sentences[2],
        "rare_types": sentences[3],
        "names_with_several_types": sentences[3],
    }
    for check, sentence in expected.items():
        details = findings.loc[findings["check"] == check, "detail"]
        assert {detail.rpartition(". Nearest, in ")[2] for detail in details} == {
            f"d: \u201c{sentence}\u201d"
        }
