"""Any list of edits, and any approved part of it: apply skips nothing, and undo is exact."""

import pytest

import kgwork
from tests.helpers import edits, frameworks, graphrag_folders, lightrag_index
from tests.helpers.extractions import commit, result
from tests.helpers.graphs import add, apply, audit, content, found, settings, skipped, undo
from tests.helpers.random_cases import on_random_cases

FAULTS = (
    "dead_references",
    "lost_from_graph",
    "stale_vectors",
    "missing_embeddings",
    "lost_entities",
    "lost_facts",
)


def random_edits(chance, names, facts, documents):
    names, facts, rows = list(names), [list(fact) for fact in facts], []
    for number in range(chance.randint(1, 8)):
        one, other = chance.sample(names, 2)
        fact, new = chance.choice(facts), f"New {number}"
        row = chance.choice(
            [
                edits.rename(one, new),
                edits.rename(one, other),
                edits.retype(one, chance.choice(["Thing", "Place"])),
                edits.retype(fact, "LIKES"),
                edits.retype_all(*chance.sample(["Thing", "Place", "KNOWS", "LIKES"], 2)),
                edits.setting(one, "description", chance.choice([None, f"Text {number}."])),
                edits.setting(fact, chance.choice(["description", "note"]), f"Text {number}."),
                edits.remove(one),
                edits.remove(fact),
                edits.add(one, "LIKES", other),
                edits.merge(one, other, into=chance.choice([other, new])),
                edits.merge(*chance.sample(names, 3), into=one),
                edits.split(one, new, chance.choice(documents)),
                edits.split(names[0], new, chance.choice(documents)),
            ]
        )
        rows.append(row)
        names += [new] if new in row.values() else []
        facts += [row["fact"], [fact[0], new]] if row["action"] == "add" else []
    return rows


def check(chance, graph, rows, exactly, in_step=lambda: None, **options):
    before = exactly()
    settings(f"batch_size = {chance.choice([1, 10_000])}")
    run = audit(graph, edits=rows, **options)
    repairs, is_whole = run.repairs(), chance.random() < 0.5
    chosen = set()
    for number, needs in zip(repairs["repair"], repairs["needs"], strict=True):
        if (is_whole or chance.random() < 0.6) and chosen.issuperset(needs):
            chosen.add(number)
    if not chosen:
        return
    kgwork.approve(run, repairs=chosen, reviewer="test")
    skips = skipped(apply(run, graph))
    # What an edit names may be there only because of another, which was left out.
    assert not skips or (not is_whole and set(skips.values()) == {"The fact is gone."}), (
        f"{rows} {chosen} {skips}"
    )
    in_step()
    again = audit(graph, edits=rows, **options)
    assert [finding for name in FAULTS for finding in found(again, name)] == [], f"{rows} {chosen}"
    if is_whole and not edits.messages(run):
        assert (edits.proposed(again), edits.messages(again)) == ([], {}), str(rows)
    assert skipped(undo(run, graph)) == {}, f"{rows} {chosen}"
    assert exactly() == before, f"{rows} {chosen}"


@pytest.mark.long_on_neo4j
@on_random_cases(5)
def test_on_every_profile(chance, graph):
    story = chance.choice([*frameworks.STORIES, "committed"])
    if story == "committed":
        people = [{"name": name, "type": "Thing", "external_id": name} for name in frameworks.ENTITIES]
        old, new = [("Ada", "KNOWS", "Byron"), ("Ada", "KNOWS", "Carl")], [("Carl", "KNOWS", "Engine")]
        commit([result("old.txt", *people[:3], facts=old)], graph)
        commit([result("new.txt", people[0], *people[2:], facts=[old[1], *new])], graph)
    else:
        add(graph, *frameworks.STORIES[story]())
    sources = frameworks.lightrag_sources() if story == "lightrag" else None
    rows = random_edits(chance, frameworks.ENTITIES, frameworks.FACTS, ["old.txt", "new.txt"])
    check(chance, graph, rows, lambda: content(graph), sources=sources)


@on_random_cases(6)
def test_on_a_lightrag_folder(chance, embedded_graph):
    folder = lightrag_index.Folder().save(index := lightrag_index.new_index())
    names = sorted(index["nodes"], key=lambda name: name != "Slate Canal")
    rows = random_edits(chance, names, index["edges"], list(lightrag_index.DOCUMENTS))
    check(chance, folder.graph, rows, folder.exactly, lambda: lightrag_index.assert_in_step(folder.load()))


@pytest.mark.slow
@on_random_cases(3)
def test_on_a_graphrag_project(chance, embedded_graph):
    project, names = graphrag_folders.write_project(), ["HARROW MILL", *graphrag_folders.ENTITIES]
    facts = [fact[:2] for fact in graphrag_folders.FACTS]
    rows = random_edits(chance, dict.fromkeys(names), facts, list(graphrag_folders.TEXTS))
    check(chance, project, rows, graphrag_folders.everything, graphrag_folders.assert_in_step)
