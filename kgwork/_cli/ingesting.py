"""The commands ingest and worker."""

import logging
import sys
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NoReturn

import click

from kgwork._api.arguments import check
from kgwork._api.building.ingest_options import as_flags
from kgwork._api.building.ingest_run import Ingested
from kgwork._api.building.ingesting import ingest_all
from kgwork._base.encodings import encoding_named_in
from kgwork._base.errors import KgworkError, counted, listing
from kgwork._base.files import command_line
from kgwork._base.stop import on_signal
from kgwork._base.text import one_line
from kgwork._cli.options import FAILED, Command, at_most_one, graph_option, report_option
from kgwork._graph.connect import locate
from kgwork._ingest.extractors.found import ONLY_CO_OCCURRENCES
from kgwork._ingest.job import EXTRACTORS, TIMEOUT, Result
from kgwork._report.next_steps import how_to_forget
from kgwork._runs import folder
from kgwork._runs.settings import Interval

_SHOWN = 20

log = logging.getLogger("kgwork")


@click.command(cls=Command)
@click.argument("source", metavar="PATH")
@graph_option
@click.option(
    "--corpus",
    metavar="NAME",
    help="The corpus's name, which its documents' ids begin with. The default is the name of PATH.",
)
@click.option("--since", metavar="DATE", help="Take only the documents of this date or later.")
@click.option("--until", metavar="DATE", help="Take only the documents of this date or earlier.")
@click.option(
    "--interval",
    metavar="SECONDS",
    type=float,
    help="Ingest again and again, with this pause between two rounds.",
)
@click.option("--retry", is_flag=True, help="Also take the documents that were set aside after a failure.")
@click.option("--reprocess", is_flag=True, help="Read every document again, whether it has changed or not.")
@click.option(
    "--rescore", is_flag=True, help="Extract every document again, from the text that the graph has."
)
@click.option(
    "--extractor",
    type=click.Choice(EXTRACTORS),
    help="What finds the entities and facts. A new corpus starts with names, which needs no model.",
)
@click.option("--model", metavar="NAME", help="The model of the extractor ner or llm.")
@click.option(
    "--domain",
    metavar="NAME|FILE",
    help="The rules for the documents' lines: a built-in name such as carnatic, or a TOML file. "
    "With the name default, as for a new corpus, headings make the sections.",
)
@click.option(
    "--names",
    metavar="CSV",
    help="A list of known names to look for. Without one, those of the graph's entities are used.",
)
@click.option("--no-names", is_flag=True, help="Stop using the list that an earlier --names gave.")
@click.option(
    "--match/--no-match",
    default=None,
    help="Whether to look for the new entities among those in the graph. A new corpus does.",
)
@click.option(
    "--timeout",
    metavar="SECONDS",
    type=float,
    help=f"How long one call to a model or a server may take. A new corpus starts with {TIMEOUT}.",
)
@click.option(
    "--concurrency",
    metavar="N",
    default=1,
    help="How many documents each process works on at once. The default is 1.",
)
@click.option("--workers-only", is_flag=True, help="Leave all the work to `kgwork worker`, and wait for it.")
@click.option("--run", metavar="DIR", help="A new folder for the run. The default is reports/<time>-ingest.")
@report_option
def ingest(
    source: str, graph: str | None, interval: float | None, no_names: bool, no_report: bool, **options: Any
) -> int:
    """Put new and changed documents into a graph.

    PATH is a folder, one document, a CSV manifest, or a Python file with your own logic. If an ingest was cut
    off, the same command finishes it. A document that fails is set aside, and makes the exit status 1.

    The corpus keeps --extractor, --model, --domain, --names, --match and --timeout until you give others.
    Those that you give for one document hold for it alone. Give at most one of --retry, --reprocess
    and --rescore.
    """
    at_most_one({f"--{mode}": options[mode] for mode in ("retry", "reprocess", "rescore")})
    at_most_one({"--names": options["names"], "--no-names": no_names})
    if interval is not None and options["run"]:
        raise click.UsageError("Each round of --interval is a run of its own, so leave out --run.")
    options |= {"names": False if no_names else options["names"], "report": not no_report}
    check("--interval", interval, Interval | None)
    with on_signal(_interrupt):
        status = _round(source, graph, options)
        options |= {"reprocess": False, "rescore": False, "retry": False}  # once is enough
        while interval:
            try:
                time.sleep(interval)
                _round(source, graph, options)
            except KgworkError as error:  # a schedule outlives a round that fails, unless that is its first
                log.warning("%s", error)
            except KeyboardInterrupt:
                return 0
    return status


@click.command(cls=Command)
@graph_option
def worker(graph: str | None) -> int:
    """Help with the ingests that other machines start.

    It takes documents for this graph from the queue in PostgreSQL that KGWORK_QUEUE_URL names,
    until it is stopped.
    """
    from kgwork._api.building.queueing import work

    stop = threading.Event()
    log.setLevel(logging.INFO)
    with on_signal(stop.set), ThreadPoolExecutor(1) as thread:
        thread.submit(work, locate(graph), stop).result()
    return 0


def _interrupt() -> NoReturn:
    raise KeyboardInterrupt


def _round(source: str, graph: str | None, options: dict[str, Any]) -> int:
    done = ingest_all(source, graph, **options)
    for line in _in_words(done, locate(graph)):
        print(one_line(line))
    sys.stdout.flush()
    failed = [document for document in done.documents if document.outcome == "set aside"]
    _print_aside("Set aside", failed)
    _print_aside("Set aside earlier, and skipped until it changes or --retry is given", done.still_aside)
    return FAILED if failed else 0


def _in_words(done: Ingested, graph: str) -> list[str]:
    counts = {
        "new": done.count("new"),
        "changed": done.count("replaced"),
        "unchanged": done.unchanged + done.count("unchanged"),
        "set aside": len(done.aside),
    }
    parts = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    lines = ["This finishes a run that was cut off."] if done.resumed else []
    lines.append(
        f"Corpus {done.corpus}: {counted(sum(counts.values()), 'document')}{f' ({parts})' * bool(parts)}."
    )
    if done.remembered:
        whose = "that it keeps" if done.is_for_one_document else "taken from the corpus"
        lines.append(f"Options {whose}: {as_flags(done.remembered)}")
    if done.terms_kept:
        lines.append(f"Settings of [llm_extractor] taken from the corpus: {', '.join(done.terms_kept)}")
    if done.terms_changed:
        changed = ", ".join(done.terms_changed)
        lines.append(f"From this run on, these settings of [llm_extractor] are other than before: {changed}")
    if done.is_for_one_document:
        lines.append("The options of this run hold for this document alone. The corpus keeps its own.")
    if done.replaced_options:
        lines.append(f"From this run on, the whole corpus is read without {as_flags(done.replaced_options)}")
    if moved := [f"{move.before} to {move.id}" for move in done.moved]:
        lines.append(
            f"Moved, and still the same {'documents' if moved[1:] else 'document'}: {listing(moved)}"
        )
    committed = [document for document in done.documents if document.outcome in ("new", "replaced")]
    if committed:
        entities = counted(sum(document.entities for document in committed), "entity", "entities")
        facts = counted(sum(document.facts for document in committed), "fact")
        lines.append(f"Committed {entities} and {facts}, counted by document.")
    if done.has_only_co_occurrences:
        lines.append(ONLY_CO_OCCURRENCES.format("--extractor llm --model NAME --rescore"))
    if done.count("replaced"):
        entities = counted(done.removed["entities"], "entity", "entities")
        lines.append(f"Removed {entities} and {counted(done.removed['facts'], 'fact')} of earlier versions.")
    if kept := [name for document in committed for name in document.kept]:
        lines.append(
            f"No longer in its document, but kept, since someone uses or has edited it: {listing(kept)}"
        )
    if edits := [name for document in committed for name in document.kept_edits]:
        lines.append(f"Edits that were kept: {listing(edits)}")
    if hidden := [f"{own.id} (like {own.like_disabled})" for own in committed if own.like_disabled]:
        lines.append(
            f"Disabled, as having the text of a disabled document: {listing(hidden)}. "
            "`kgwork source enable` shows a document."
        )
    noted = [(document.id, note) for document in committed for note in document.notes]
    if recoded := [f"{key} ({encoding})" for key, note in noted if (encoding := encoding_named_in(note))]:
        lines.append(f"Not in UTF-8: {listing(recoded)}")
    if dropped := sum(document.dropped_facts for document in committed):
        lines.append(f"Dropped {counted(dropped, 'fact')} that the model gave. The notes say why.")
    if notes := [f"{key}: {note}" for key, note in noted]:
        lines.append(f"{counted(len(notes), 'note')} in {folder.INGEST}, such as {notes[0]}")
    if doubtful := len(done.doubtful):
        some = counted(
            doubtful, "fact is doubtful, since its quote does", "facts are doubtful, since their quotes do"
        )
        lines.append(f"{some} not name both ends: {Path(done.run, folder.DOUBTFUL)}")
    if others := done.other_formats:
        lines.append(f"Skipped {counted(sum(others.values()), 'file')} of other formats: {listing(others)}")
    if done.read_otherwise:
        some = counted(done.read_otherwise, "unchanged document")
        lines.append(
            f"The present options were not applied to {some}. "
            "--rescore applies them, and --reprocess also a domain."
        )
    if merged := [pair for document in committed for pair in document.merged]:
        lines.append(f"Resolved by an earlier decision: {listing(merged)}")
    if matches := sum(document.matches for document in committed):
        some = counted(matches, "entity", "entities")
        lines.append(
            f"{some} may be in the graph twice: kgwork audit --duplicates --graph {command_line(graph)}"
        )
    if done.gone:
        lines.append(f"Gone from the corpus, and still in the graph: {listing(done.gone)}")
        if done.is_empty:
            lines.append("It holds no document at all. If it is on a drive, check that this is mounted.")
        lines.append(str(how_to_forget(Path(done.run), graph)))
    lines.append(f"Run: {done.run}")
    if done.has_undo:
        lines.append(f"To take it back: {command_line('kgwork', 'undo', done.run, '--graph', graph)}")
    for old in done.took_over:
        undo = command_line("kgwork", "undo", old, "--graph", graph)
        lines.append(f"It replaced a run that was cut off. To take back what that had committed too: {undo}")
    return lines


def _print_aside(title: str, results: Sequence[Result]) -> None:
    lines = [f"  {result.id}: {result.reason}" for result in results[:_SHOWN]]
    lines += [f"  and {len(results) - _SHOWN:,} more, in {folder.INGEST}"] if len(results) > _SHOWN else []
    if results:
        print(f"kgwork: {title}:", *map(one_line, lines), sep="\n", file=sys.stderr)
