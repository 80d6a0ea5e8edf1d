"""extract: a document's structure, and the known names that it may mention."""

from pathlib import Path
from typing import Any

import msgspec

from kgwork._api.arguments import checked
from kgwork._api.reading import Scope, read_graph
from kgwork._base.errors import KgworkError
from kgwork._frameworks.connect import open_graph
from kgwork._graph.connect import locate
from kgwork._ingest.extractors.known_names import names_in_table
from kgwork._ingest.readers.files import read_document
from kgwork._ingest.structure.candidates import KnownNames, candidates_for, names_in
from kgwork._ingest.structure.domain import load_domain
from kgwork._ingest.structure.sections import structure_of
from kgwork._matching.records import Record
from kgwork._matching.verdicts import VerdictIndex
from kgwork._planners.merge.records import read_records
from kgwork._review.decisions import verdicts_in
from kgwork._runs.folder import StrPath
from kgwork._runs.settings import Settings, decision_files, read_settings
from kgwork._snapshot.columns import ids
from kgwork._snapshot.disabled_sources import hidden_in
from kgwork._snapshot.reader import answer


@checked
def extract(
    file: StrPath,
    *,
    domain: StrPath | None = None,
    graph: StrPath | None = None,
    names: StrPath | None = None,
) -> dict[str, Any]:
    """Read an HTML, PDF, DOCX, Markdown or text file into its title, variants, sections and metadata.

    `domain` is a name or a TOML file; by default the document's headings are its sections. With a `graph`,
    or a CSV file of `names`, "resolution_candidates" lists which of those it may mention. Nothing is written.
    """
    if graph and names:
        raise KgworkError("Give the known names in one way: a graph, or a CSV file.")
    rules, document = load_domain(domain), read_document(Path(file))
    structure, candidates = structure_of(document, rules), []
    if graph or names:
        location = locate(graph) if graph else None
        settings = read_settings(location)
        known = _names_in_table(Path(names)) if names else _names_in_graph(graph, settings)
        origins = frozenset(filter(None, [str(file), Path(file).name, document.address]))
        verdicts = VerdictIndex(verdicts_in(*decision_files(location)))
        found = names_in(document, structure, rules)
        by_name = candidates_for(found, rules, origins, known, settings.matching, verdicts)
        candidates = [record for some in by_name.values() for record in some]
    result: dict[str, Any] = msgspec.to_builtins(structure)
    return result | {"resolution_candidates": msgspec.to_builtins(candidates)}


def _names_in_table(path: Path) -> KnownNames:
    things = names_in_table(path)
    records = [Record(thing.name, thing.type, aliases=thing.aliases) for thing in things]
    return KnownNames([thing.external_id for thing in things], records)


def _names_in_graph(graph: StrPath | None, settings: Settings) -> KnownNames:
    with open_graph(graph) as store:
        snapshot, _ = read_graph(store, Scope(), settings, for_checks=False)
        entities = sorted(ids(snapshot.of_role("entity")) - hidden_in(snapshot).nodes)
        found = answer(store, snapshot, read_records(snapshot, entities, {}, {}))
    records = [Record(entity.name, entity.type, aliases=entity.aliases) for entity in found.values()]
    return KnownNames([snapshot.keys[node] or snapshot.names[node] for node in found], records)
