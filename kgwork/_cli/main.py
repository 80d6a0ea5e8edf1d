"""The command line's grammar, and its exit statuses."""

import argparse
import atexit
import gc
import io
import logging
import os
import sys
import threading
from collections.abc import Callable, Sequence
from importlib.metadata import version
from typing import Any, NoReturn

from kgwork._api.transfer import FORMATS
from kgwork._base.errors import KgworkError
from kgwork._base.files import plain_os_errors
from kgwork._cli import building, commands, ingesting, matching, scheduling
from kgwork._cli.demo import demo
from kgwork._ingest.job import EXTRACTORS, TIMEOUT
from kgwork._plan.kinds import KINDS
from kgwork._workbench.lab import open_lab


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="kgwork",
        description="Audit, preview, approve, apply and undo repairs to a knowledge graph.",
        epilog="Exit status: 0 done, 1 failed or refused, 2 wrong usage, 3 --check found something, "
        "4 apply or undo skipped something.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"kgwork {version('kgwork')}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(
        name: str, function: Callable[..., int], summary: str, *shared: str, under: Any = subparsers
    ) -> argparse.ArgumentParser:
        # No abbreviations: a later flag would break the scripts that used one.
        sub: argparse.ArgumentParser = under.add_parser(
            name, help=summary, description=summary, allow_abbrev=False
        )
        sub.set_defaults(function=function)
        if "run" in shared:
            sub.add_argument("run", metavar="RUN", help="the folder that the audit or the commit wrote")
        if "graph" in shared:
            sub.add_argument(
                "--graph", metavar="G", help="a graph file or a neo4j:// address (default: NEO4J_URI)"
            )
        if "scope" in shared:
            sub.add_argument(
                "--profile", metavar="NAME|FILE", help="what the graph's labels mean (default: detected)"
            )
            sub.add_argument(
                "--sources", metavar="DIR", help="the chunks and documents, if kept outside the graph"
            )
            sub.add_argument("--tenant", metavar="NAME", help="hold the audit to one group or workspace")
        if "report" in shared:
            sub.add_argument("--no-report", dest="report", action="store_false", help="no notebook, no HTML")
        return sub

    command("demo", demo, "take samples through audit, approval, apply, undo and ingest")

    sub = command("import", commands.import_, "read an export into an empty graph", "graph")
    sub.add_argument("path", metavar="PATH", help="an APOC JSON file, or a GraphRAG or LightRAG folder")

    sub = command("export", commands.export, "write a graph to a file or a folder", "graph")
    sub.add_argument("path", metavar="PATH", help="the file or folder to write")
    sub.add_argument("--format", choices=FORMATS, default="apoc", help="default: apoc, as JSON Lines")

    sub = command(
        "audit",
        commands.audit,
        "examine a graph and propose repairs; never writes",
        "graph",
        "scope",
        "report",
    )
    sub.add_argument("--run", metavar="DIR", help="a new folder for the run (default: reports/<time>)")
    sub.add_argument(
        "--forget",
        metavar="DOCUMENT",
        action="append",
        default=[],
        help="plan as if it were gone; repeatable",
    )
    sub.add_argument("--forget-from", metavar="FILE", help="documents to forget, one to a line")
    sub.add_argument("--duplicates", action="store_true", help="find duplicate entities, and propose merges")
    sub.add_argument("--check", action="store_true", help="exit with 3 unless the graph is sound")

    sub = command("approve", commands.approve, "record which repairs may be applied", "run")
    choice = sub.add_mutually_exclusive_group(required=True)
    choice.add_argument(
        "--all",
        dest="everything",
        action="store_true",
        help="every repair, but those that were rejected and merges that are not confident",
    )
    choice.add_argument(
        "--kind",
        dest="kinds",
        metavar="KIND",
        choices=KINDS,
        nargs="+",
        action="extend",
        help=", ".join(KINDS),
    )
    choice.add_argument("--from", dest="file", metavar="FILE", help="the repairs that an approval file lists")
    sub.add_argument("--reviewer", metavar="NAME", help="who approves (default: the name in the file)")

    sub = command("apply", commands.apply, "make the approved repairs", "run", "graph", "report")
    sub.add_argument("--allow-mass-delete", action="store_true", help="even if they remove more than a fifth")

    sub = command(
        "undo", commands.undo, "take back what a run applied or committed", "run", "graph", "report"
    )
    sub.add_argument("--reject", action="store_true", help="and remember its repairs as rejected")

    command("status", scheduling.status, "list the runs that wait, failed or are half applied")
    command("purge", scheduling.purge, "remove the graph's text from a run, which ends its undo", "run")

    sub = command("maintain", scheduling.maintain, "audit and repair unattended", "graph", "scope", "report")
    sub.add_argument("--once", action="store_true", help="one round, then exit")
    sub.add_argument("--interval", metavar="SECONDS", type=float, help="between rounds (default: 3600)")
    sub.add_argument("--pause", metavar="SECONDS", type=float, help="between batches (default: 0)")

    sub = command("commit", building.commit, "put extraction results into a graph", "graph", "report")
    sub.add_argument("files", metavar="FILE", nargs="+", help="JSON, or JSON Lines with a source to a line")
    sub.add_argument("--drop-orphans", action="store_true", help="leave out entities with no relationship")
    sub.add_argument("--no-match", dest="match", action="store_false", help="look for no like entities")
    sub.add_argument("--dry-run", action="store_true", help="say what would change, and write nothing")
    sub.add_argument("--run", metavar="DIR", help="a new folder for its journal (default: under reports/)")

    summary = "list the sources, or hide one from search and exploration"
    source = subparsers.add_parser("source", help=summary, description=summary, allow_abbrev=False)
    actions = source.add_subparsers(required=True, metavar="ACTION")
    command("list", building.list_sources, "list the sources", "graph", under=actions)
    for sub in (
        command("enable", building.enable, "show a source again", "graph", under=actions),
        command("disable", building.disable, "hide a source; nothing is removed", "graph", under=actions),
    ):
        sub.add_argument("source", metavar="SOURCE", help="its id or its name")

    sub = command(
        "search", building.search, "find entities, chunks and templates, with their sentences", "graph"
    )
    sub.add_argument("text", metavar="TEXT", nargs="*", help="the words to find")
    sub.add_argument("--limit", metavar="N", type=int, default=10, help="how many hits (default: 10)")
    sub.add_argument("--rebuild", action="store_true", help="make the index afresh")

    sub = command("extract", building.extract, "print a document's sections, variants and metadata as JSON")
    sub.add_argument("file", metavar="FILE", help="HTML, PDF, DOCX, Markdown or text")
    sub.add_argument("--domain", metavar="NAME|FILE", help="its rules, such as carnatic (default: headings)")
    known = sub.add_mutually_exclusive_group()
    known.add_argument("--graph", metavar="G", help="propose matches among this graph's entities")
    known.add_argument("--names", metavar="CSV", help="propose matches among these names")

    sub = command("ingest", ingesting.ingest, "put new and changed documents into a graph", "graph", "report")
    sub.add_argument(
        "source", metavar="PATH", help="a folder, a file, a CSV manifest or a Python file of logic"
    )
    sub.add_argument(
        "--corpus", metavar="NAME", help="what its documents' ids begin with (default: its name)"
    )
    sub.add_argument("--since", metavar="DATE", help="only documents of this date or later")
    sub.add_argument("--until", metavar="DATE", help="only documents of this date or earlier")
    sub.add_argument("--interval", metavar="SECONDS", type=float, help="run again and again, with this pause")
    again = sub.add_mutually_exclusive_group()
    again.add_argument("--retry", action="store_true", help="also the documents that were set aside")
    again.add_argument("--reprocess", action="store_true", help="every document, changed or not")
    again.add_argument(
        "--rescore", action="store_true", help="extract again from the text that the graph has"
    )
    kept = sub.add_argument_group("options that the corpus keeps, until others are named")
    kept.add_argument("--extractor", choices=EXTRACTORS, help="at first: names")
    kept.add_argument("--model", metavar="NAME", help="for the extractors ner and llm")
    kept.add_argument("--domain", metavar="NAME|FILE", help="its rules, such as carnatic (at first: default)")
    names = kept.add_mutually_exclusive_group()
    names.add_argument("--names", metavar="CSV", help="the known names (at first: those in the graph)")
    names.add_argument(
        "--no-names", dest="names", action="store_false", default=None, help="use no list of names"
    )
    kept.add_argument(
        "--match", action=argparse.BooleanOptionalAction, help="look for like entities (at first: yes)"
    )
    kept.add_argument("--timeout", metavar="SECONDS", type=float, help=f"of a call (at first: {TIMEOUT})")
    sub.add_argument(
        "--concurrency", metavar="N", type=int, default=1, help="documents at once, in each process"
    )
    sub.add_argument(
        "--workers-only", action="store_true", help="leave the work to `kgwork worker`, and wait"
    )
    sub.add_argument("--run", metavar="DIR", help="a new folder for the run (default: under reports/)")

    command("worker", ingesting.worker, "work for the ingests into a graph, through PostgreSQL", "graph")

    sub = command("match", matching.match, "find the rows of one table, or of two, that mean the same")
    sub.add_argument("left", metavar="LEFT.csv", help="a table with an id column")
    sub.add_argument("right", metavar="RIGHT.csv", nargs="?", help="another, to match it against")
    sub.add_argument("--out", metavar="PAIRS.csv", required=True, help="where the pairs go")
    sub.add_argument("--reasons", action="store_true", help="add a column that explains each score")

    sub = command("lab", open_lab, "copy the notebooks here and open JupyterLab")
    sub.add_argument("options", metavar="-- OPTION", nargs="*", help="for JupyterLab, as in: -- --port 8890")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    parser = build_parser()
    options = vars(parser.parse_args(arguments))
    function: Callable[..., int] = options.pop("function")
    if function is commands.approve and options["file"] is None and options["reviewer"] is None:
        parser.error("approve needs --reviewer NAME, unless --from names a file that holds the name")
    if function is building.search and not (options["text"] or options["rebuild"]):
        parser.error("search needs TEXT, or --rebuild")
    if function is ingesting.ingest and options["interval"] is not None and options["run"]:
        parser.error("each round of --interval is a run of its own, so leave out --run")
    atexit.register(gc.freeze)  # spares the exit a last walk over every object
    logging.getLogger("neo4j").setLevel(logging.CRITICAL)  # its failures arrive as errors, in plain words
    log, to_stderr = logging.getLogger("kgwork"), logging.StreamHandler(sys.stderr)
    stamp = "%(asctime)s " if function in (scheduling.maintain, ingesting.worker) else ""
    to_stderr.setFormatter(logging.Formatter(f"{stamp}kgwork: %(message)s", "%Y-%m-%d %H:%M:%S"))
    log.addHandler(to_stderr)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name may be outside the terminal's alphabet
    try:
        with plain_os_errors():
            return _while_read(lambda: function(**options))
    except KgworkError as error:
        print(f"kgwork: {error}", file=sys.stderr)
    except KeyboardInterrupt:
        print("kgwork: Interrupted. Run the same command again to finish.", file=sys.stderr)
    finally:
        log.removeHandler(to_stderr)
    return 1


def run() -> NoReturn:
    """The command as a process. DBOS waits for a lost database for ever, and Python would wait for DBOS."""
    status = main()
    for thread in threading.enumerate():
        if thread is not threading.current_thread() and not thread.daemon:
            thread.join(2)
            if thread.is_alive():
                os._exit(status)
    sys.exit(status)


def _while_read(command: Callable[[], int]) -> int:
    """A reader that leaves early, as `head` does, needs no message."""
    try:
        status = command()
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # for the flush at exit
        return 141
    return status
