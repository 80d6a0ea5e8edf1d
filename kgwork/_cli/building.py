"""The commands that build a graph and look into it: extract, commit, source and search."""

import codecs
import json
import sys
from collections import defaultdict
from collections.abc import Sequence

from kgwork._api import searching, sources
from kgwork._api.building import committing, extracting
from kgwork._base.deferred import pd
from kgwork._base.errors import counted, listing
from kgwork._base.files import command_line
from kgwork._commit.input.notes import COUNTERS
from kgwork._commit.matches import Proposal
from kgwork._commit.outcome import Outcome
from kgwork._graph.connect import locate
from kgwork._report.words import hit_details, hit_origin, one_line, shortened
from kgwork._runs import folder

_SOURCES_SHOWN = 20
_LONGEST_SENTENCE = 600
_PARTS = {"nodes": ("entity", "entities"), "edges": ("fact", ""), "templates": ("template", "")}


def commit(
    files: list[str],
    graph: str | None,
    drop_orphans: bool,
    dry_run: bool,
    match: bool,
    run: str | None,
    report: bool,
) -> int:
    done = committing.commit_all(
        files, graph, drop_orphans=drop_orphans, dry_run=dry_run, match=match, run=run, report=report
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
    return 1 if done.failures else 0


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


def extract(file: str, domain: str | None, graph: str | None, names: str | None) -> int:
    result = extracting.extract(file, domain=domain, graph=graph, names=names)
    # Escapes keep it valid JSON on a terminal or in a pipe that is not UTF-8.
    print(json.dumps(result, indent=2, ensure_ascii=codecs.lookup(sys.stdout.encoding).name != "utf-8"))
    for warning in result["warnings"]:
        print(f"kgwork: {file}: {warning}", file=sys.stderr)
    return 0


def list_sources(graph: str | None) -> int:
    frame = sources.sources(graph)
    if frame.empty:
        print("This graph has no Document with an id.")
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


def enable(source: str, graph: str | None) -> int:
    print(f"{source} is enabled." if sources.enable_source(source, graph) else f"{source} was not disabled.")
    return 0


def disable(source: str, graph: str | None) -> int:
    if sources.disable_source(source, graph):
        print(f"{source} is disabled: hidden from search and exploration. Nothing was removed.")
    else:
        print(f"{source} was disabled already.")
    return 0


def search(text: list[str], graph: str | None, limit: int, rebuild: bool) -> int:
    if rebuild:
        searching.rebuild_search(graph)
        print("The search index is rebuilt.")
    if not text:
        return 0
    hits, notes = searching.hits_in(graph, " ".join(text), limit)
    for number, (_, hit) in enumerate(hits, 1):
        print(one_line(f"{number:>2}. {hit.name} ({hit_details(hit)})"))
        print(f"    {shortened(one_line(hit.sentence), _LONGEST_SENTENCE) or 'No sentence is recorded.'}")
        print(one_line(f"    — {hit_origin(hit)}"))
    if not hits:
        print("No hit has all these words.")
    for note in notes:
        print(f"kgwork: {note}", file=sys.stderr)
    return 0
