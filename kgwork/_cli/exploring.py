"""The commands that look into a graph or a table: profile, search, source, match and lab."""

import sys
from itertools import chain, pairwise
from typing import Any, NoReturn

import click

from kgwork._api import searching, sources
from kgwork._api.drafting import draft_profile
from kgwork._api.matching import match_tables
from kgwork._api.reading import Scope
from kgwork._base.deferred import pd
from kgwork._base.errors import counted
from kgwork._base.excerpts import Excerpt
from kgwork._base.text import one_line
from kgwork._cli.options import Command, CommandGroup, graph_option, scope_options
from kgwork._report.hits import NO_HIT, NO_SENTENCE, details_of, origin_of, title_of
from kgwork._report.words import shortened
from kgwork._workbench.notebooks import open_lab

_LONGEST_NAME = 300


@click.command(cls=Command)
@graph_option
def profile(graph: str | None) -> int:
    """Draft a profile for a graph with a schema of its own.

    It prints TOML, with a comment on each guess. Save that as a file, read it, and give it to --profile.
    """
    sys.stdout.flush()
    sys.stdout.buffer.write(draft_profile(graph).encode())  # TOML is UTF-8, whatever the terminal's alphabet
    return 0


@click.group(cls=CommandGroup)
def source() -> None:
    """List the documents, or hide one from search."""


@source.command("list")
@graph_option
@scope_options
def list_sources(graph: str | None, **scope: Any) -> int:
    """List the documents, each with its state and its size."""
    frame = sources.sources(graph, **scope)
    if frame.empty:
        print("This graph has no documents.")
        return 0
    columns = {
        "id": "id",
        "name": "name",
        "nodes_created": "entities",
        "edges_created": "facts",
        "ingested_at": "committed",
    }
    shown = (
        frame[list(columns)].astype(object).map(lambda value: "" if value is pd.NA else one_line(str(value)))
    )
    shown["name"] = [shortened(name, 50) for name in shown["name"]]
    shown.insert(2, "state", ["enabled" if enabled else "disabled" for enabled in frame["enabled"]])
    rows = [[columns.get(name, name) for name in shown.columns], *shown.to_numpy().tolist()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
    return 0


@source.command()
@click.argument("source")
@graph_option
def enable(source: str, graph: str | None) -> int:
    """Show a disabled document again.

    SOURCE is the document's id or its name.
    """
    print(f"{source} is enabled." if sources.enable_source(source, graph) else f"{source} was not disabled.")
    return 0


@source.command()
@click.argument("source")
@graph_option
def disable(source: str, graph: str | None) -> int:
    """Hide a document from search and from the dashboard.

    SOURCE is the document's id or its name. Nothing is removed.
    """
    if sources.disable_source(source, graph):
        print(f"{source} is disabled: hidden from search and exploration. Nothing was removed.")
    else:
        print(f"{source} was disabled already.")
    return 0


@click.command(cls=Command)
@click.argument("text", nargs=-1)
@graph_option
@scope_options
@click.option("--limit", metavar="N", default=10, help="How many hits to show. The default is 10.")
@click.option(
    "--rebuild",
    is_flag=True,
    help="Make a committed graph's index afresh, if it is damaged. TEXT may be left out.",
)
def search(text: tuple[str, ...], graph: str | None, limit: int, rebuild: bool, **scope: Any) -> int:
    """Find entities, facts, chunks and templates by their words.

    TEXT is the words to find. Each hit comes with the sentence that supports it, and with its documents.
    """
    if not (text or rebuild):
        raise click.UsageError("Give the TEXT to find, or --rebuild.")
    if rebuild:
        searching.rebuild_search(graph)
        print("The search index is rebuilt.")
    if not text:
        return 0
    hits, _, notes = searching.Searcher(graph, Scope(**scope)).find(" ".join(text), limit)
    for number, (hit, details) in enumerate(zip(hits, details_of(hits), strict=True), 1):
        print(one_line(f"{number:>2}. {shortened(title_of(hit), _LONGEST_NAME)} ({details})"))
        if hit.kind != "template":
            click.echo(f"    {_in_bold(hit.excerpt) if hit.excerpt else NO_SENTENCE}")
        print(one_line(f"    — {origin_of(hit)}"))
        if hit.described:
            click.echo(f"    Described as: {_in_bold(hit.described)}")
    if not hits:
        print(NO_HIT)
    for note in notes:
        print(f"kgwork: {note}", file=sys.stderr)
    return 0


def _in_bold(excerpt: Excerpt) -> str:
    """With its marks in bold, which `click.echo` leaves out of a pipe or a file."""
    ends = pairwise([0, *chain.from_iterable(excerpt.marks), len(excerpt.sentence)])
    pieces = enumerate(one_line(excerpt.sentence[start:end]) for start, end in ends)
    return "".join(click.style(piece, bold=True) if place % 2 else piece for place, piece in pieces)


@click.command(cls=Command)
@click.argument("left", metavar="LEFT.csv")
@click.argument("right", metavar="[RIGHT.csv]", required=False)
@click.option("--out", metavar="PAIRS.csv", required=True, help="The file that the pairs are written to.")
@click.option("--reasons", is_flag=True, help="Add a column that explains each score.")
def match(left: str, right: str | None, out: str, reasons: bool) -> int:
    """Find the rows of tables that mean the same thing.

    With one table, it looks for duplicates within it. With two, it matches the rows of LEFT.csv against those
    of RIGHT.csv. Each table needs an id column.
    """
    pairs, columns, notes = match_tables(left, right, out, reasons=reasons)
    confident = int((pairs["band"] == "confident").sum())
    bands = f"{confident:,} confident, {len(pairs) - confident:,} to review"
    print(one_line(columns))
    print(one_line(f"Wrote {counted(len(pairs), 'pair')} to {out}: {bands}."))
    for note in notes:
        print(f"kgwork: {one_line(note)}", file=sys.stderr)
    return 0


@click.command(cls=Command)
@click.argument("options", metavar="[-- OPTION...]", nargs=-1)
def lab(options: tuple[str, ...]) -> NoReturn:
    """Open the dashboard in JupyterLab.

    It first copies the notebooks into the current folder, and keeps any that are there. What follows `--`
    goes to JupyterLab, as in `kgwork lab -- --port 8890`.
    """
    open_lab(list(options))
