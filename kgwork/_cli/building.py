"""The commands that bring data in and out: import, export, commit and extract."""

import codecs
import json
import sys
from collections import defaultdict
from collections.abc import Sequence

import click

from kgwork._api import transfer
from kgwork._api.building import committing, extracting
from kgwork._base.errors import counted, listing
from kgwork._base.files import command_line
from kgwork._base.text import one_line
from kgwork._cli.options import FAILED, Command, at_most_one, graph_option, report_option
from kgwork._commit.input.notes import COUNTERS
from kgwork._commit.matches import Proposal
from kgwork._commit.outcome import Outcome
from kgwork._graph.connect import locate
from kgwork._report.words import shortened
from kgwork._runs import folder

_SOURCES_SHOWN = 20
_PARTS = {"nodes": ("entity", "entities"), "edges": ("fact", ""), "templates": ("template", "")}


@click.command("import", cls=Command)
@click.argument("path")
@graph_option
def import_(path: str, graph: str | None) -> int:
    """Read an export into an empty graph.

    PATH is an APOC JSON file, a GraphRAG output folder or a LightRAG working folder. A graph file that does
    not exist is created.
    """
    size = transfer.import_graph(path, graph)
    print(f"Imported {counted(size['nodes'], 'node')} and {counted(size['relationships'], 'relationship')}.")
    return 0


@click.command(cls=Command)
@click.argument("path")
@graph_option
@click.option(
    "--format",
    type=click.Choice(transfer.FORMATS),
    default="apoc",
    help="The default, apoc, writes a file of JSON Lines. The others write the folder of that framework, "
    "for a graph that was imported from one.",
)
def export(path: str, graph: str | None, format: transfer.Format) -> int:
    """Write a graph to a file or a folder.

    PATH is the file or the folder to write. After a forget, it also cleans the folder's caches and copies,
    renews its vectors, and verifies the result.
    """
    notes = transfer.export_graph(path, graph, format=format)
    print(f"Exported to {path}.", *notes, sep="\n")
    return 0


@click.command(cls=Command)
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@graph_option
@click.option("--drop-orphans", is_flag=True, help="Leave out the entities that have no relationship.")
@click.option("--no-match", is_flag=True, help="Do not look for the new entities among those in the graph.")
@click.option("--dry-run", is_flag=True, help="Say what would change, and write nothing.")
@click.option(
    "--run",
    metavar="DIR",
    help="A new folder for the run, which holds the journal. The default is reports/<time>-commit.",
)
@report_option
def commit(
    files: tuple[str, ...],
    graph: str | None,
    drop_orphans: bool,
    no_match: bool,
    dry_run: bool,
    run: str | None,
    no_report: bool,
) -> int:
    """Put extraction results into a graph.

    Each FILE is JSON with the result for one document, or JSON Lines with one result to a line. A result
    replaces the earlier version of its document. A bad result holds up no other, and makes the exit status 1.
    """
    done = committing.commit_all(
        files,
        graph,
        drop_orphans=drop_orphans,
        dry_run=dry_run,
        match=not no_match,
        run=run,
        report=not no_report,
    )
    good = [source for source in done.sources if not source.error]
    for outcome in good[:_SOURCES_SHOWN]:
        print(one_line(f"{outcome.source}: {_in_words(outcome)}"))
    if len(good) > _SOURCES_SHOWN:
        print(f"and {len(good) - _SOURCES_SHOWN:,} more")
    _print_notes(good)
    _print_matches([match for outcome in good for match in outcome.matches], locate(graph))
    if good:
        totals = _sizes(
            {
                part: {
                    key for outcome in {e.source: e for e in good}.values() for key in getattr(outcome, part)
                }
                for part in _PARTS
            }
        )
        failed = f", and {len(done.failures):,} failed" if done.failures else ""
        verb = "would be committed" if dry_run else "committed"
        same = len(good) - done.changed
        said = f"{counted(done.changed, 'source')} {verb}{f', {same:,} unchanged' * bool(same)}{failed}."
        print(f"{said} In all: {totals}." if len(good) > 1 else said)
    if dry_run and good:
        print("This was a dry run. The graph is unchanged.")
    if done.run:
        print(f"Ids, and every skipped item: {done.run}/{folder.COMMIT}")
    if done.run and done.changed:
        print("To take it back:", command_line("kgwork", "undo", done.run, "--graph", locate(graph)))
    sys.stdout.flush()
    for failure in done.failures:
        print(f"kgwork: {one_line(failure)} Nothing was written for it.", file=sys.stderr)
    return FAILED if done.failures else 0


def _sizes(ids: dict[str, set[str]]) -> str:
    return ", ".join(counted(len(ids[part]), *words) for part, words in _PARTS.items())


def _in_words(outcome: Outcome) -> str:
    said = f"{outcome.outcome}, with {_sizes({part: set(getattr(outcome, part)) for part in _PARTS})}."
    if any(outcome.removed.values()):
        said += f" Removed: {_sizes({part: set(outcome.removed[part]) for part in _PARTS})}."
    if outcome.kept:
        said += f" No longer in it, but kept, since someone uses or has edited it: {listing(outcome.kept)}."
    if outcome.kept_edits:
        said += f" Edits that were kept: {listing(outcome.kept_edits)}."
    return said


def _print_notes(outcomes: Sequence[Outcome]) -> None:
    items: dict[str, list[str]] = defaultdict(list)
    for outcome in outcomes:
        for name, noted in outcome.notes.items():
            items[name] += noted if len(outcomes) == 1 else [f"{item} in {outcome.source}" for item in noted]
    for name, (one, many, why) in COUNTERS.items():
        if items[name]:
            examples = listing(shortened(item, 100) for item in items[name])
            print(one_line(f"  {counted(len(items[name]), one, many)} {why}: {examples}"))


def _print_matches(matches: Sequence[Proposal], graph: str) -> None:
    confirmed = [f"{match.name} as {match.existing_name}" for match in matches if match.band == "confirmed"]
    if confirmed:
        print(one_line(f"  Resolved by an earlier decision: {listing(confirmed)}"))
    proposed = sorted((match for match in matches if match.band != "confirmed"), key=lambda pair: -pair.score)
    if proposed:
        examples = listing(f"{pair.name} and {pair.existing_name} ({pair.score:.0f})" for pair in proposed)
        print(
            one_line(
                f"  {counted(len(proposed), 'entity', 'entities')} may be in the graph already: {examples}"
            )
        )
        print(
            "  To review and merge them:", command_line("kgwork", "audit", "--duplicates", "--graph", graph)
        )


@click.command(cls=Command)
@click.argument("file")
@click.option(
    "--domain",
    metavar="NAME|FILE",
    help="The rules for the document's lines: a built-in name such as carnatic, or a TOML file. "
    "By default its headings make its sections.",
)
@click.option(
    "--graph",
    metavar="GRAPH",
    help="Propose matches among the entities of this graph. NEO4J_URI is not used here.",
)
@click.option("--names", metavar="CSV", help="Propose matches among the names in this file, instead.")
def extract(file: str, domain: str | None, graph: str | None, names: str | None) -> int:
    """Print a document's sections and metadata as JSON.

    FILE is HTML, PDF, DOCX, Markdown or text. Nothing is written.
    """
    at_most_one({"--graph": graph, "--names": names})
    result = extracting.extract(file, domain=domain, graph=graph, names=names)
    # Escapes keep it valid JSON on a terminal or in a pipe that is not UTF-8.
    print(json.dumps(result, indent=2, ensure_ascii=codecs.lookup(sys.stdout.encoding).name != "utf-8"))
    for warning in result["warnings"]:
        print(f"kgwork: {file}: {warning}", file=sys.stderr)
    return 0
