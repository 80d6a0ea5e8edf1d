"""`audit --facts`: from a graph's text to scores, retractions, and their undo."""

import base64
import csv
import gzip
import json
import re
from pathlib import Path

import pytest

import kgwork
from kgwork._runs import verdicts
from tests.helpers import graphrag_folders as graphrag
from tests.helpers import graphs
from tests.helpers import lightrag_index as lightrag
from tests.helpers.edits import add, make
from tests.helpers.extractions import commit, result
from tests.helpers.frameworks import episode, person, relates

MILL = "Orla Venn runs Harrow Mill. Piet Lom owns Crumb Bakery."
STATED = [("Orla Venn", "runs", "Harrow Mill"), ("Piet Lom", "owns", "Crumb Bakery")]
MADE_UP = ("Moon Agency", "employs", "Jane Roe")


def source(name, text, facts):
    names = dict.fromkeys(name for start, _, end in facts for name in (start, end))
    entities = [{"name": name, "sent_ref": "S1"} for name in names]
    return result(name, *entities, facts=facts, chunks=[{"sentences": [text]}])


def judged(graph, **options):
    return graphs.audit(graph, facts=True, **{"judge": "words"} | options)


def retractions(run):
    repairs = run.repairs().query("kind == 'retract'")
    return dict(zip(repairs["subject"], repairs["repair"], strict=True))


def retract(run, graph, *subjects):
    kgwork.approve(run, reviewer="test", repairs=[retractions(run)[subject] for subject in subjects])
    assert graphs.skipped(graphs.apply(run, graph)) == {}


def cache():
    (file,) = Path("reports/answers").glob(f"*/{verdicts.VERDICTS}")
    return file


@pytest.fixture
def mill(embedded_graph):
    commit(source("mill", MILL, [*STATED, MADE_UP]), embedded_graph)
    return embedded_graph


@pytest.fixture
def asked(monkeypatch):
    """The starts of the claims that reach the judge, one at a time. It is interrupted at `stop_after`."""

    class Asked(list):
        stop_after = None

    seen, opened = Asked(), verdicts.open_judge

    def watched(*arguments):
        judge = opened(*arguments)

        def score(cases):
            if len(seen) == seen.stop_after:
                raise KeyboardInterrupt
            seen.extend(claim.start for claim, _ in cases)
            return judge.score(cases)

        return judge._replace(batch=1, score=score)

    monkeypatch.setattr(verdicts, "open_judge", watched)
    return seen


def test_a_made_up_fact_is_retracted_and_put_back(graph):
    commit(source("mill", MILL, [*STATED, MADE_UP]), graph)
    before, run = graphs.content(graph), judged(graph)
    support = run.support().set_index("start")
    assert list(support.columns) == ["type", "end", "document", "score", "sentence"]
    assert support.loc["Orla Venn"].tolist()[1:] == ["Harrow Mill", "mill", 1, "Orla Venn runs Harrow Mill."]
    assert support.loc["Moon Agency", "score"] == 0
    assert run.summary["passed"]
    assert kgwork.approve(run, all=True, reviewer="test").empty
    retract(run, graph, "Moon Agency → Jane Roe")
    assert sorted(judged(graph).support()["start"]) == ["Orla Venn", "Piet Lom"]
    assert graphs.skipped(graphs.undo(run, graph)) == {}
    assert graphs.content(graph) == before


def test_a_plain_audit_proposes_none(mill):
    run = graphs.audit(mill)
    assert run.repairs().empty
    with pytest.raises(kgwork.KgworkError, match="judged no facts"):
        run.support()


def test_a_review_of_facts_is_superseded_only_by_an_audit_that_judges_them(mill, command):
    run = judged(mill)
    graphs.audit(mill)
    assert f"{run.path}: waiting for review" in command("status")[1]
    judged(mill)
    said = command("status")[1]
    assert (f"{run.path}:" in said, "  Retract 1 fact\n" in said, "--all" in said) == (False, True, False)


def test_a_rejection_is_remembered_after_a_new_version(mill):
    run = judged(mill)
    kgwork.approve(run, reviewer="test", reject=list(retractions(run).values()))
    commit(source("mill", f"{MILL} It rains.", [MADE_UP, *STATED]), mill)
    assert judged(mill).repairs()["rejected"].tolist() == [True]


def test_a_fact_whose_text_has_changed_is_skipped(mill):
    run = judged(mill)
    kgwork.approve(run, reviewer="test", repairs=1)
    graphs.edit(mill, "mill-c0", text="Moon Agency employs Jane Roe.")
    assert "has changed" in graphs.skipped(graphs.apply(run, mill))["Moon Agency → Jane Roe"]


def test_what_is_protected_or_made_by_hand_is_only_scored(mill, command):
    make(mill, add("Jane Roe", "FOUNDED", "Moon Agency"))
    assert list(judged(mill).repairs()["subject"]) == ["Moon Agency → Jane Roe"]
    graphs.settings('[[protect]]\nproperties = { name = "Jane Roe" }\n[facts]\njudge = "words"\n')
    status, said = command("audit", "--graph", mill, "--facts", "--no-report")
    assert status == 0
    assert "The words judge scored 4 of 4 facts" in said
    assert "No retraction is proposed for 2 of them" in said


@pytest.mark.parametrize("change", [("mill-c0", {"text": None}), ("mill", {"enabled": False})])
def test_a_fact_without_text_is_not_judged(mill, change):
    graphs.edit(mill, change[0], **change[1])
    run = judged(mill)
    assert retractions(run) == {}
    assert run.support()["score"].isna().tolist() == [True] * 3
    assert (run.summary["facts"]["judged"], run.summary["facts"]["without_text"]) == (0, 3)


def test_only_what_no_source_states_goes(embedded_graph):
    facts = {"stated once": ["a", "b"], "nowhere": ["a", "b"], "or in no text": ["a", "c"]}
    ends = {"stated once": ("Ida", "Gull"), "nowhere": ("Moon", "Jane"), "or in no text": ("Mars", "Kim")}
    ids = ["-".join(pair) for pair in ends.values()]
    texts = {"a": {"content": "It rains."}, "b": {"content": "Ida knows Gull."}, "c": {}}
    nodes = [episode(name, entity_edges=ids, **text) for name, text in texts.items()]
    names = [name for pair in ends.values() for name in pair]
    stated = [relates(*ends[which], *cited) for which, cited in facts.items()]
    graphs.add(
        embedded_graph, [*nodes, *map(person, names)], [*stated, *(("a", "MENTIONS", n) for n in names)]
    )
    run = judged(embedded_graph)
    assert len(run.support()) == 6
    assert list(retractions(run)) == ["Moon —KNOWS→ Jane"]
    retract(run, embedded_graph, "Moon —KNOWS→ Jane")
    assert graphs.properties(embedded_graph)["a"]["entity_edges"] == ["Ida-Gull", "Mars-Kim"]


def test_another_tenants_text_is_never_quoted(embedded_graph):
    nodes = [episode("a", content="It rains."), episode("b", "other", content="They hid the ocelot.")]
    names = "Moon", "Jane"
    links = [relates(*names, "b"), *(("a", "MENTIONS", name) for name in names)]
    graphs.add(embedded_graph, [*nodes, *map(person, names)], links)
    run = judged(embedded_graph, tenant="g")
    assert (len(run.support()), retractions(run)) == (1, {})
    assert [file for file in run.path.iterdir() if b"ocelot" in file.read_bytes()] == []


def test_one_stated_part_of_a_joined_description_keeps_the_fact():
    index = lightrag.new_index()
    aside = (
        "Nia Holt secretly dreams of leaving Amber Weir for distant, warmer and wealthier southern islands."
    )
    (fact,) = (fact for ends, fact in index["edges"].items() if {*ends} == {"Nia Holt", "Amber Weir"})
    fact["description"] = f"{aside}<SEP>{fact['description']}"
    scores = judged(lightrag.Folder().save(index).graph).support()["score"]
    assert scores.min() == 1


def test_a_threshold_of_ones_own_claims_no_error_rate(mill):
    graphs.settings("[facts]\nthreshold = 0.9")
    facts = judged(mill).summary["facts"]
    assert (facts["threshold"], "has not been measured" in facts["trust"]) == (0.9, True)


def lightrag_with_a_made_up_fact(documents=lightrag.DOCUMENTS):
    index = lightrag.new_index(documents | {"weir.txt": [*documents["weir.txt"], MADE_UP]})
    for store in "full_docs", "text_chunks", "vdb_chunks":
        for row in index[store].values():
            row["content"] = row["content"].replace(" Moon Agency employs Jane Roe.", "")
    return index


def test_lightrags_stores_follow():
    folder = lightrag.Folder().save(lightrag_with_a_made_up_fact())
    before, run = folder.exactly(), judged(folder.graph)
    (subject,) = retractions(run)
    retract(run, folder.graph, subject)
    lightrag.assert_in_step(index := folder.load())
    assert ("Jane Roe", "Moon Agency") not in index["edges"]
    assert judged(folder.graph).repairs().empty
    folder.undo(run)
    assert folder.exactly() == before


def test_a_fact_that_is_pruned_too_can_be_retracted():
    index = lightrag_with_a_made_up_fact()
    index["edges"]["Jane Roe", "Moon Agency"]["source_id"] += f"{lightrag.SEP}chunk-{'0' * 32}"
    folder = lightrag.Folder().save(index)
    before = folder.exactly()
    run = folder.repair("prune", "retract", facts=True, judge="words")
    assert run.repairs()["kind"].tolist() == ["prune", "retract"]
    folder.undo(run)
    assert folder.exactly() == before


@pytest.mark.parametrize("count", [1, 2])
def test_graphrags_lists_follow_and_a_stub_goes_with_its_last_fact(count):
    phantoms = [("MOON AGENCY", end, "mill.txt") for end in ("IDA ROE", "PIET LOM")]
    graphrag.write_tables(graphrag.sound_rows([*graphrag.FACTS, *phantoms]))
    before, run = graphrag.rows_in(), judged("project")
    subjects = [f"{start} → {end}" for start, end, _ in phantoms]
    assert sorted(retractions(run)) == subjects
    retract(run, "project", *subjects[-count:])
    rows, expected = graphrag.rows_in(), graphrag.sound_rows([*graphrag.FACTS, *phantoms[:-count]])
    for table in "text_units", "entities", "relationships":
        assert rows[table] == expected[table]
    assert graphs.audit("project").summary["passed"] == (count == 2)
    assert graphs.skipped(graphs.undo(run, "project")) == {}
    assert graphrag.rows_in() == before


def test_a_limit_takes_the_most_doubtful_and_the_next_audit_goes_on(mill, asked):
    first = judged(mill, limit=1)
    assert asked == ["Moon Agency"]
    assert first.support()["score"].isna().sum() == first.summary["facts"]["beyond_limit"] == 2
    assert "scored 1 of 3 facts. Not judged: 2 beyond the limit." in first.write_report().read_text()
    counts = judged(mill, limit=1).summary["facts"]
    assert (len(asked), counts["judged"], counts["cached"]) == (2, 2, 1)


def test_an_interrupted_audit_resumes(mill, asked):
    asked.stop_after = 2
    with pytest.raises(KeyboardInterrupt):
        judged(mill)
    cache().write_bytes(cache().read_bytes()[:-9])
    asked.stop_after = None
    judged(mill)
    assert asked == ["Moon Agency", "Orla Venn", "Orla Venn", "Piet Lom"]
    commit(source("ferry", "Ida Roe steers Gull.", [("Ida Roe", "steers", "Gull")]), mill)
    assert judged(mill).summary["facts"]["judged"] == 4
    assert asked[4:] == ["Ida Roe"]


def test_a_chat_model_is_asked_once(mill, service):
    def answer(request):
        claim = json.loads(request.json["messages"][-1]["content"])["claim"]
        said = {"message": {"content": json.dumps({"verdict": "absent" if "Orla" in claim else "stated"})}}
        return {"choices": [{"finish_reason": "content_filter"} if "Moon" in claim else said]}

    service.answer = answer
    graphs.settings(f'[chat_service]\nurl = "{service.url}"\nmodel = "m"\n[facts]\njudge = "llm"\n')
    run = graphs.audit(mill, facts=True)
    assert list(retractions(run)) == ["Orla Venn → Harrow Mill"]
    assert run.summary["facts"]["without_verdict"] == 1
    assert list(cache().parent.iterdir()) == [cache()]
    graphs.audit(mill, facts=True)
    assert len(service.received) == 4


def kept_bytes():
    for file in filter(Path.is_file, Path("reports").rglob("*")):
        content = file.read_bytes()
        yield content
        yield from map(gzip.decompress, map(base64.b64decode, re.findall(rb"H4sI[A-Za-z0-9+/]+=*", content)))


@pytest.mark.parametrize("forget", [{"forget": "secret"}, {"forget_entity": "Zed Quill"}])
def test_a_forget_leaves_no_verdict_and_its_purge_no_quote(mill, forget):
    # The sentence is quoted in pieces, and the best of them does not have the name.
    text = f"Zed Quill {'went on and on, ' * 30}and hid the ocelot at Harrow Mill."
    facts = [("Zed Quill", "visits", "Harrow Mill"), ("Mars Bureau", "audits", "Harrow Mill")]
    commit(source("secret", text, [*facts, ("Mars Bureau", "bribes", "Ocelot Keepers Guild")]), mill)
    run = kgwork.audit(mill, facts=True, judge="words")
    assert b"hid the ocelot" in (run.path / "support.csv").read_bytes()
    assert b"hid the ocelot" in (run.path / "plan.json").read_bytes()
    assert b"ocelot" not in cache().read_bytes().lower()
    forgotten = graphs.repair(mill, **forget)
    assert len(cache().read_bytes().split()) == 3
    kgwork.purge(forgotten, yes=True)
    assert not any(word in content for content in kept_bytes() for word in (b"hid the ocelot", b"Zed"))


def test_a_purge_takes_only_the_forgotten_rows(mill):
    commit(source("ferry", "Ida steers Gull.", [("Ida", "steers", "Gull")]), mill)
    graphs.settings('[[protect]]\nproperties = { name = "Jane Roe" }\n')
    run = judged(mill)
    kgwork.purge(graphs.repair(mill, forget="ferry"), yes=True)
    assert set(run.support()["document"]) == {"mill"}
    kgwork.purge(run)
    assert not (run.path / "support.csv").exists()


def test_a_graphs_text_stays_text(embedded_graph, browser):
    text, name = '=1+1 <img src=x onerror="alert(1)"> rains.', "=Moon <b>Agency</b>"
    commit(source("mill", text, [(name, "employs", "Jane Roe")]), embedded_graph)
    run = judged(embedded_graph)
    with (run.path / "support.csv").open(encoding="utf-8", newline="") as file:
        (row,) = csv.DictReader(file)
    assert (row["start"], row["sentence"]) == (f"'{name}", f"'{text}")
    assert run.support().loc[0, ["start", "sentence"]].tolist() == [name, text]
    with browser.new_page() as page:
        page.goto(run.write_report().resolve().as_uri())
        sides = page.locator("#repair-1 .pair .prose")
        sides.first.wait_for()
        assert sides.all_text_contents() == [f"{name} employs Jane Roe.", text]
        assert run.summary["facts"]["trust"] in page.inner_text("main")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--judge", "words"], "--judge needs --facts"),
        (["--limit", "5"], "--limit needs --facts"),
        (["--facts", "--limit", "0"], "--limit"),
        (["--facts", "--forget", "mill"], "Apply the forget first"),
    ],
)
def test_options_that_do_not_fit_are_refused(embedded_graph, command, words, message):
    status, said = command("audit", "--graph", embedded_graph, *words)
    assert status == 2
    assert message in said


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"limit": 5}, "facts=True"),
        ({"facts": True, "limit": 0}, "1 or more"),
        ({"facts": True, "judge": "oracle"}, "words, local, llm"),
        ({"facts": True, "judge": "llm"}, "chat service"),
        ({"facts": True, "forget_entity": "Jane Roe"}, "Apply the forget first"),
    ],
)
def test_arguments_that_do_not_fit_are_refused(embedded_graph, options, message):
    with pytest.raises(kgwork.KgworkError, match=message):
        graphs.audit(embedded_graph, **options)
