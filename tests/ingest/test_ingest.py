"""The pipeline's triggers and its query: which documents a run takes on, and what it leaves."""

import json
import os
import shutil
from datetime import date, datetime
from pathlib import Path

import pytest

import kgwork
from kgwork._ingest.corpus.listing import period_of
from tests.helpers.corpora import ingest, labelled, letters, names, outcomes, reasons, sources, write
from tests.helpers.extractions import assert_clean, commit, facts, hits, nodes, related, result, undated
from tests.helpers.graphs import apply, approved, content, edit, settings
from tests.ingest.test_extract import ARTICLE, as_docx, as_html, as_markdown

ADA = "Ada Lovelace met Charles Babbage."


@pytest.mark.keeps_indexes
def test_a_folder_of_mixed_formats_audits_clean(graph, printed):
    odd = "2026/my notes #1, (v2) 50%?é.TXT"
    write(
        {
            odd: ADA,
            "a.txt": ADA,
            "logo.png": "",
            ".hidden.txt": ADA,
            "~$page.docx": "",
            "page_files/ad.html": ADA,
        }
    )
    for name in as_html(), as_markdown(), as_docx(), printed(ARTICLE):
        shutil.move(name, Path("docs", name.replace("HTM", "html")))
    done = ingest("docs", graph)
    expected = [odd, "a.txt", "page.docx", "page.html", "page.md", "printed.pdf"]
    assert (outcomes(done), done["set_aside"]) == (dict.fromkeys(expected, "new"), [])
    assert sources(graph) == [f"docs:{document}" for document in expected]
    assert_clean(graph)
    assert names(graph).count("London") == 4
    assert hits(graph, "Babbage")

    apply(approved(graph, forget=[f"docs:{odd}", "printed.pdf"]), graph)
    assert (names(graph).count("London"), len(sources(graph))) == (3, 4)
    assert_clean(graph)


def test_a_fact_has_its_sentence_score_extractor_and_version(embedded_graph):
    ingest(write({"a.txt": f"It rained. {ADA}"}), embedded_graph)
    ((*ends, properties),) = [row for row in related(embedded_graph) if row[1] != "SOURCE"]
    assert ends == ["Ada Lovelace", "co_occurs_with", "Charles Babbage"]
    expected = {
        "context_snippet": ADA,
        "sent_ref": "S2",
        "score": 0.5,
        "extractor": "names",
        "model_version": "2",
    }
    assert properties.items() >= (expected | {"extraction_method": "co_occurrence"}).items()


def test_only_new_and_changed_documents_are_read_and_one_that_left_stays(embedded_graph, command):
    ingest(letters(4), embedded_graph)
    before = undated(embedded_graph)
    os.utime("docs/000.txt", (0, 0))
    again = ingest("docs", embedded_graph)
    assert (again["documents"], again["unchanged"], undated(embedded_graph)) == ([], 4, before)

    write({"001.txt": "We saw New Name.", "new.md": ADA})
    Path("docs/002.txt").unlink()
    status, said = command("ingest", "docs", "--graph", embedded_graph, "--run", "run")
    assert (status, "4 documents (1 new, 1 changed, 2 unchanged)" in said) == (0, True)
    assert {"Topic1", "Topic2", "New Name"} & {*names(embedded_graph)} == {"Topic2", "New Name"}
    assert "--forget-from run/gone.txt" in said
    assert "--forget-from" in command("status")[1]
    apply(forget := approved(embedded_graph, forget_from="run/gone.txt"), embedded_graph)
    assert "--forget-from" not in command("status")[1]
    assert (command("purge", forget.path, "--yes")[0], "--forget-from" in command("status")[1]) == (0, False)
    assert ("Topic2" in names(embedded_graph), ingest("docs", embedded_graph)["gone"]) == (False, [])


def test_a_bad_document_is_set_aside_and_holds_up_no_other(embedded_graph, command):
    write(
        {
            "a.pdf": "no PDF",
            "b.txt": b"\xff\xfe\xfd",
            "c.txt": ADA,
            "line\nbreak.txt": ADA,
            os.fsdecode(b"\xe9.txt"): ADA,
        }
    )
    os.mkfifo("docs/pipe.txt")
    os.symlink("nowhere", "docs/link.txt")
    status, said = command("ingest", "docs", "--graph", embedded_graph)
    assert (status, sources(embedded_graph), "1 new, 6 set aside" in said) == (1, ["docs:c.txt"], True)
    assert "b.txt: It is not text in UTF-8" in said
    assert "6 set aside" in command("status")[1]

    for name in "line\nbreak.txt", os.fsdecode(b"\xe9.txt"), "pipe.txt", "link.txt":
        Path("docs", name).unlink()
    status, said = command("ingest", "docs", "--graph", embedded_graph)
    assert (status, "Set aside earlier" in said) == (0, True)
    assert command("ingest", "docs", "--graph", embedded_graph, "--retry")[0] == 1
    write({"b.txt": ADA})
    done = ingest("docs", embedded_graph)
    assert (outcomes(done), list(reasons(done))) == ({"b.txt": "new"}, ["a.pdf"])


def test_a_document_that_breaks_keeps_its_earlier_version(embedded_graph):
    ingest(write({"a.txt": ADA}), embedded_graph)
    before = undated(embedded_graph)
    done = ingest(write({"a.txt": ""}), embedded_graph)
    assert (reasons(done), done["gone"], undated(embedded_graph)) == (
        {"a.txt": "It holds no text."},
        [],
        before,
    )
    assert ingest(write({"a.txt": ADA}), embedded_graph)["set_aside"] == []


def test_two_folders_of_one_name_are_two_corpora_unless_one_has_moved(embedded_graph):
    one, two = write({"a.txt": ADA}, "one/docs"), write({"a.txt": "We met Alan Turing."}, "two/docs")
    assert [ingest(folder, embedded_graph)["corpus"] for folder in (one, two, one, two)] == [
        "docs",
        "docs-2",
    ] * 2
    shutil.move("two", "moved")
    moved = ingest("moved/docs", embedded_graph)
    assert (moved["corpus"], moved["unchanged"]) == ("docs-2", 1)
    assert ingest(shutil.copytree(one, "copy"), embedded_graph, corpus="docs")["unchanged"] == 1
    assert outcomes(ingest(write({"b.txt": ADA}, one) + "/b.txt", embedded_graph)) == {"b.txt": "new"}
    assert sources(embedded_graph) == ["docs-2:a.txt", "docs:a.txt", "docs:b.txt"]


def test_a_date_range_takes_its_last_day_whole_and_loses_no_other_document(embedded_graph):
    letters(3)
    for number, day in enumerate((1, 2, 3)):
        os.utime(f"docs/00{number}.txt", (0, datetime(2026, 3, day, 23).timestamp()))
    assert list(outcomes(ingest("docs", embedded_graph, since="2 March 2026", until=date(2026, 3, 2)))) == [
        "001.txt"
    ]
    done = ingest("docs", embedded_graph, since="2026-03-03")
    assert (list(outcomes(done)), done["gone"]) == (["002.txt"], [])


@pytest.mark.parametrize(
    "text", ["2026-03-24", "2026/03/24", "24.03.2026", "3/24/2026", "Mar 24, 2026", "20260324"]
)
def test_a_date_may_be_spelt_in_any_clear_way(text):
    assert period_of(text, None).since == datetime(2026, 3, 24).astimezone()


def test_reprocess_reads_again_and_rescore_needs_no_file(embedded_graph):
    ingest(write({"a.txt": f"{ADA} She liked tea."}), embedded_graph)
    before = undated(embedded_graph)
    for mode in "reprocess", "rescore":
        assert outcomes(ingest("docs", embedded_graph, **{mode: True})) == {"a.txt": "unchanged"}
        assert undated(embedded_graph) == before
    Path("names.csv").write_text("name\ntea")
    write({"a.txt": "Now it names Alan Turing."})
    assert outcomes(ingest("docs", embedded_graph, rescore=True, names="names.csv")) == {"a.txt": "replaced"}
    assert names(embedded_graph) == ["Ada Lovelace", "Charles Babbage", "tea"]
    ingest("docs", embedded_graph)
    assert names(embedded_graph) == ["Alan Turing"]


@pytest.mark.slow
def test_a_new_version_says_what_it_removed_and_kept(embedded_graph, command):
    graph, words = embedded_graph, ("ingest", "docs", "--graph", embedded_graph)
    ingest(write({"a.txt": f"{ADA} {'It rained all day. ' * 150}"}), graph)
    edit(graph, nodes(graph)["Ada Lovelace"]["id"], born=1815)
    edit(graph, "docs:a.txt-c1", note="mine")
    edit(graph, "docs:a.txt-c0", text="Corrected.")
    for mode in "rescore", "rescore", "reprocess":
        ingest("docs", graph, **{mode: True})
        assert nodes(graph, "Chapter")["docs:a.txt-c0"]["text"] == "Corrected."
    write({"a.txt": "We met Alan Turing."})
    said = command(*words, "--run", "run")[1]
    assert "Removed 1 entity and 1 fact of earlier versions." in said
    assert "has edited it: Ada Lovelace, docs:a.txt-c1" in said
    assert json.loads(Path("run/ingest.json").read_text())["removed"] == {"entities": 1, "facts": 1}
    again = ingest("docs", graph, rescore=True)
    assert (again["set_aside"], again["removed"]) == ([], {"entities": 0, "facts": 0})
    assert (names(graph), nodes(graph)["Ada Lovelace"]["born"]) == (["Ada Lovelace", "Alan Turing"], 1815)


def project(folder, name, shared=1):
    files = {f"licence{number}.txt": f"Licence number {number}." for number in range(shared)}
    return write(files | {"readme.txt": f"We met {name}."}, folder)


@pytest.mark.slow
@pytest.mark.parametrize("source", ["other", "other/readme.txt", "other/licence0.txt"])
def test_a_folder_that_shares_a_file_with_a_deleted_corpus_is_another(embedded_graph, source):
    ingest(project("docs", "Ada Lovelace"), embedded_graph)
    shutil.rmtree("docs")
    project("other", "Alan Turing")
    assert ingest(source, embedded_graph)["corpus"] == "other"
    assert "Ada Lovelace" in names(embedded_graph)


@pytest.mark.parametrize("listed", [False, True])
def test_a_corpus_that_may_have_moved_is_overwritten_only_by_name(embedded_graph, listed):
    def source(folder):
        files = "\n".join(["path", *sorted(os.listdir(folder))])
        return write({"list.csv": files}, folder) + "/list.csv" if listed else folder

    name = ingest(source(project("docs", "Ada Lovelace", 3)), embedded_graph)["corpus"]
    shutil.rmtree("docs")
    before, other = content(embedded_graph), source(project("other", "Alan Turing", 3))
    with pytest.raises(kgwork.KgworkError, match=f"3 are the same here, 1 differ .* give --corpus {name}"):
        ingest(other, embedded_graph)
    assert content(embedded_graph) == before
    assert outcomes(ingest(other, embedded_graph, corpus=name)) == {"readme.txt": "replaced"}
    assert ingest(other, embedded_graph)["unchanged"] == 4


def test_a_moved_corpus_is_recognised_from_a_part_of_it(embedded_graph):
    ingest(letters(3), embedded_graph)
    shutil.move("docs", "moved")
    assert ingest("moved/000.txt", embedded_graph)["corpus"] == "docs"
    assert ingest("moved", embedded_graph, until="2000-01-01")["corpus"] == "docs"


@pytest.mark.parametrize("source", ["docs", "docs/readme.txt"])
def test_another_folder_at_a_corpuss_path_overwrites_nothing(embedded_graph, source):
    letters(3)
    ingest(project("docs", "Grace Hopper"), embedded_graph)
    shutil.rmtree("docs")
    before = content(embedded_graph)
    project("docs", "Someone Else")
    with pytest.raises(kgwork.KgworkError, match="may no longer be the corpus docs"):
        ingest(source, embedded_graph)
    assert content(embedded_graph) == before
    assert ingest("docs", embedded_graph, corpus="new")["corpus"] == "new"


def test_a_file_in_common_does_not_make_another_folder_the_corpus(embedded_graph):
    ingest(write({"notes.txt": ADA}, project("docs", "Grace Hopper")), embedded_graph)
    Path("docs/notes.txt").unlink()
    write({"readme.txt": "We met Alan Turing.", "new.txt": "We met Mary Somerville."})
    with pytest.raises(kgwork.KgworkError, match="may no longer be the corpus docs"):
        ingest("docs", embedded_graph)
    done = ingest("docs", embedded_graph, corpus="docs")
    assert outcomes(done) == {"new.txt": "new", "readme.txt": "replaced"}
    assert outcomes(ingest(write({"readme.txt": ADA}), embedded_graph)) == {"readme.txt": "replaced"}


def test_every_document_of_a_small_corpus_may_change_and_others_come(embedded_graph):
    ingest(write({"a.txt": ADA}), embedded_graph)
    done = ingest(write({"a.txt": "We met Alan Turing.", "b.txt": "We met Grace Hopper."}), embedded_graph)
    assert outcomes(done) == {"a.txt": "replaced", "b.txt": "new"}


def test_a_place_that_is_away_for_now_loses_no_document(embedded_graph, command):
    ingest(write({"a.txt": ADA, "b.txt": ADA}, "drive/docs"), embedded_graph)
    shutil.move("drive", "unmounted")
    assert ingest(write({"c.txt": ADA}), embedded_graph, corpus="docs")["gone"] == []
    with pytest.raises(kgwork.KgworkError, match=r"has a\.txt from .*drive"):
        ingest(write({"a.txt": "Another."}), embedded_graph)
    Path("drive/docs").mkdir(parents=True)
    assert "check that this is mounted" in command("ingest", "drive/docs", "--graph", embedded_graph)[1]


def test_a_source_that_no_ingest_made_is_replaced_only_on_request(embedded_graph):
    ingest(write({"a.txt": ADA}), embedded_graph)
    commit(result("docs:a.txt", "Other"), embedded_graph)
    assert "no ingest made" in reasons(ingest("docs", embedded_graph))["a.txt"]
    assert names(embedded_graph) == ["Other"]
    assert outcomes(ingest("docs", embedded_graph, reprocess=True)) == {"a.txt": "new"}
    assert facts(embedded_graph) == [("Ada Lovelace", "co_occurs_with", "Charles Babbage")]


def test_a_corpus_is_not_taken_over_from_a_stray_file_or_from_its_old_place(embedded_graph):
    ingest(write({"a.txt": ADA, "b.txt": ADA}, "old/papers"), embedded_graph)
    write({"x.txt": ADA, "a.txt": "Another."}, "downloads")
    ingest("downloads/x.txt", embedded_graph, corpus="papers")
    assert ingest("downloads", embedded_graph)["corpus"] == "downloads"
    shutil.move("old", "new")
    moved = ingest("new/papers", embedded_graph)
    assert (moved["corpus"], moved["unchanged"], moved["gone"]) == ("papers", 2, [])
    assert ingest(write({"a.txt": "Unrelated."}, "old/papers"), embedded_graph)["corpus"] == "papers-2"


def test_urls_tell_manifests_and_versions_apart(embedded_graph, service):
    service.answer = lambda request: (200, {"Content-Type": "text/plain"}, request.path.encode())

    def manifest(folder, page):
        return write({"list.csv": f"id,url,version\n1,{service.url}/{page},1"}, folder) + "/list.csv"

    ingest(manifest("one", "a"), embedded_graph)
    assert outcomes(ingest(manifest("one", "b"), embedded_graph)) == {"1": "replaced"}
    shutil.rmtree("one")
    assert ingest(manifest("two", "c"), embedded_graph)["corpus"] == "list-2"


def test_a_server_that_asks_for_a_long_pause_is_left_alone(embedded_graph, service):
    service.answer = lambda _: (503, {"Retry-After": "3600"}, b"")
    Path("list.csv").write_text(f"url\n{service.url}/a\n{service.url}/b")
    assert (len(reasons(ingest("list.csv", embedded_graph))), len(service.received)) == (2, 1)


def test_a_manifest_of_paths_and_urls(embedded_graph, service):
    pages = {
        "/page": (
            200,
            {"Content-Type": "text/html; charset=latin-1"},
            "<p>We met Émile Zola.".encode("latin-1"),
        ),
        "/old": (302, {"Location": "/notes.md"}, b""),
        "/notes.md": (200, {"Content-Type": "text/plain"}, b"We met **Alan Turing**."),
        "/picture": (200, {"Content-Type": "image/png"}, b"x"),
    }
    service.answer = lambda request: pages.get(request.path, (404, {}, b""))
    write({"a.txt": ADA}, "in/files")
    rows = ["a;files/a.txt;", "", *(f"{key};{service.url}/{key};" for key in ("page", "picture", "lost"))]
    rows += [f"notes;{service.url}/notes.md;7", f"old;{service.url}/old;"]
    write({"list.csv": "\ufeffOur documents\r\nID;Path;Version\r\n" + "\r\n".join(rows)}, "in")
    done = ingest("in/list.csv", embedded_graph)
    assert sources(embedded_graph) == ["list:a", "list:notes", "list:old", "list:page"]
    assert {"Émile Zola", "Alan Turing"} < {*names(embedded_graph)}
    assert reasons(done) == {
        "lost": "Its server answered with 404.",
        "picture": "Its server sends image/png, which kgwork does not read.",
    }
    service.received.clear()
    pages["/lost"] = pages["/page"]
    again = outcomes(ingest("in/list.csv", embedded_graph))
    assert again == {"lost": "new", "old": "unchanged", "page": "unchanged"}
    assert [request.path for request in service.received].count("/notes.md") == 1  # by the redirect


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        ("nowhere", {}, "There is no nowhere"),
        (None, {}, "Name a folder"),
        ("empty", {}, "holds no document"),
        ("docs", {"since": "03/04/2026"}, "may mean several days"),
        ("docs", {"since": "March"}, "may mean several days"),
        ("docs", {"until": "soon"}, "is no date"),
        ("docs", {"since": "2026-02-01", "until": "2026-01-01"}, "later than"),
        ("docs", {"corpus": "a:b"}, "no colon"),
        ("docs", {"rescore": True}, "Ingest it first"),
        ("docs", {"rescore": True, "reprocess": True}, "Choose one"),
        ("docs", {"retry": "false"}, "True or False"),
        ("docs", {"extractor": "llm"}, "needs --model"),
        ("docs", {"extractor": "llm", "model": "m"}, "Set OPENAI_BASE_URL"),
        ("docs", {"extractor": "api"}, "Set KGWORK_SCORING_URL"),
        ("docs", {"model": "m"}, "Only the extractors"),
        ("docs", {"names": "none.csv"}, "none.csv"),
        ("docs", {"domain": "none"}, "no domain"),
        ("docs", {"concurrency": 0}, "from 1 to"),
        ("docs", {"workers_only": True}, "Set KGWORK_QUEUE_URL"),
        ("docs/other.csv", {}, "no column called path"),
        ("docs/twice.csv", {}, "repeats the id"),
        ("docs/login.csv", {}, "address with a login"),
        ("docs/ftp.csv", {}, "not http"),
    ],
)
def test_a_bad_request_writes_nothing(source, options, cause):
    write({"a.txt": ADA, "other.csv": "id,name\n1,a", "twice.csv": "id,path\n1,a\n1,b"})
    write({"login.csv": "url\nhttp://me:secret@127.0.0.1/", "ftp.csv": "url\nftp://127.0.0.1/a.txt"})
    Path("empty").mkdir()
    with pytest.raises(kgwork.KgworkError, match=cause) as raised:
        ingest(source, "graph.db", **options)
    assert ("secret" in str(raised.value), sorted(os.listdir())) == (False, ["docs", "empty"])


def test_it_notifies_once_and_progress_only_rises(embedded_graph, service, monkeypatch):
    service.answer = lambda _: (204, {}, b"")
    monkeypatch.setenv("KGWORK_NOTIFY_URL", service.url)
    seen = []
    done = ingest(letters(60), embedded_graph, concurrency=3, progress=lambda *counts: seen.append(counts))
    assert (seen == sorted(seen), {total for _, total in seen}, seen[-1]) == (True, {60}, (60, 60))
    assert ingest("docs", embedded_graph)["run"] == ingest("docs", embedded_graph)["run"] != done["run"]
    assert [(request.json["event"], request.json["sources"]) for request in service.received] == [
        ("ingest", 60)
    ]
    assert sorted(file.name for file in Path(done["run"]).iterdir()) == [
        ".lock",
        "ingest.json",
        "journal.jsonl",
        "state.json",
    ]
    assert json.loads(Path(done["run"], "ingest.json").read_text())["version"] == 1


def test_its_own_reports_are_no_documents(embedded_graph):
    settings('reports = "docs/runs"')
    kgwork.ingest(write({"a.txt": ADA}), embedded_graph)
    assert Path("docs/runs/index.html").exists()
    assert (
        kgwork.ingest("docs", embedded_graph)["documents"],
        len(labelled(embedded_graph, "Document")),
    ) == ([], 1)


def test_a_renamed_folder_and_a_file_deep_in_it_are_the_same_corpus(embedded_graph, command):
    ingest(write({"sub/a.txt": ADA}), embedded_graph)
    shutil.move("docs", "renamed")
    assert [ingest(path, embedded_graph)["unchanged"] for path in ("renamed", "renamed/sub/a.txt")] == [1, 1]
    Path("names.csv").write_text("name\nAda Lovelace")
    assert "--rescore" in command("ingest", "renamed", "--graph", embedded_graph, "--names", "names.csv")[1]


def test_what_is_protected_beside_the_graph_outlasts_a_run_from_elsewhere(monkeypatch):
    settings('[[protect]]\nproperties = { name = "Ada Lovelace" }')
    ingest(write({"a.txt": ADA}), "graph.db")
    commit(result("d", "Ada Lovelace"), "graph.db")
    write({"a.txt": "It rained."})
    monkeypatch.chdir("docs")
    assert ingest(".", "../graph.db")["documents"][0]["kept"] == ["Ada Lovelace"]
    assert commit(result("d", "new"), "../graph.db")["sources"][0]["kept"] == ["Ada Lovelace"]
