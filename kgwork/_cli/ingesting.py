"""The commands ingest and worker."""

import logging
import sys
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NoReturn

from kgwork._api.arguments import as_seconds
from kgwork._api.building.ingest_options import as_flags
from kgwork._api.building.ingest_run import Ingested
from kgwork._api.building.ingesting import ingest_all
from kgwork._base.errors import KgworkError, counted, listing
from kgwork._base.files import command_line
from kgwork._base.stop import on_signal
from kgwork._graph.connect import locate
from kgwork._ingest.job import Result
from kgwork._report.words import one_line
from kgwork._runs import folder

_SHOWN = 20

log = logging.getLogger("kgwork")


def ingest(source: str, graph: str | None, interval: float | None, **options: Any) -> int:
    """A schedule outlives a round that fails, unless that is its first."""
    if interval is not None and not as_seconds("--interval", interval):
        raise KgworkError("--interval must be more than 0 seconds.")
    with on_signal(_interrupt):
        status = _round(source, graph, options)
        options |= {"reprocess": False, "rescore": False, "retry": False}  # once is enough
        while interval:
            try:
                time.sleep(interval)
                _round(source, graph, options)
            except KgworkError as error:
                log.warning("%s", error)
            except KeyboardInterrupt:
                return 0
    return status


def worker(graph: str | None) -> int:
    from kgwork._api.building.queueing import work

    stop = threading.Event()
    log.setLevel(logging.INFO)
    with on_signal(stop.set), ThreadPoolExecutor(1) as thread:
        thread.submit(work, locate(graph), stop).result()
    return 0


def how_to_forget(run: Path, graph: str) -> str:
    words = ["kgwork", "audit", "--graph", graph, "--forget-from", str(run / folder.GONE)]
    return f"To review forgetting what is gone: {command_line(*words)}"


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
    return 1 if failed else 0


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
        lines.append(f"Options taken from the corpus: {as_flags(done.remembered)}")
    if done.replaced_options:
        lines.append(f"From this run on, the whole corpus is read without {as_flags(done.replaced_options)}")
    committed = [document for document in done.documents if document.outcome in ("new", "replaced")]
    if committed:
        entities = counted(sum(document.entities for document in committed), "entity", "entities")
        facts = counted(sum(document.facts for document in committed), "fact")
        lines.append(f"Committed {entities} and {facts}, counted by document.")
    if done.count("replaced"):
        entities = counted(done.removed["entities"], "entity", "entities")
        lines.append(f"Removed {entities} and {counted(done.removed['facts'], 'fact')} of earlier versions.")
    if kept := [name for document in committed for name in document.kept]:
        lines.append(
            f"No longer in its document, but kept, since someone uses or has edited it: {listing(kept)}"
        )
    if edits := [name for document in committed for name in document.kept_edits]:
        lines.append(f"Edits that were kept: {listing(edits)}")
    if notes := [f"{document.id}: {note}" for document in committed for note in document.notes]:
        lines.append(f"{counted(len(notes), 'note')} in {folder.INGEST}, such as {notes[0]}")
    if others := done.other_formats:
        lines.append(f"Skipped {counted(sum(others.values()), 'file')} of other formats: {listing(others)}")
    if done.read_otherwise:
        some = counted(done.read_otherwise, "unchanged document")
        lines.append(f"Other options read {some}. --rescore applies these, and --reprocess also a domain.")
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
        lines.append(how_to_forget(Path(done.run), graph))
    return [*lines, f"Run: {done.run}"]


def _print_aside(title: str, results: Sequence[Result]) -> None:
    lines = [f"  {result.id}: {result.reason}" for result in results[:_SHOWN]]
    lines += [f"  and {len(results) - _SHOWN:,} more, in {folder.INGEST}"] if len(results) > _SHOWN else []
    if results:
        print(f"kgwork: {title}:", *map(one_line, lines), sep="\n", file=sys.stderr)
