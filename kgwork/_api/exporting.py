"""The export to a framework's folder."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from kgwork._api.exporting_forgets import ExportedForgets
from kgwork._api.verifying import verify_after
from kgwork._base.errors import counted
from kgwork._frameworks.companions.protocol import STAND_IN
from kgwork._frameworks.companions.vectors import Embed
from kgwork._frameworks.connect import FrameworkName
from kgwork._frameworks.folders.transfer import untouched_stores, write_folder
from kgwork._frameworks.graphrag.tables import graphrag_export
from kgwork._frameworks.lightrag.rows import stores_in
from kgwork._frameworks.lightrag.transfer.exporting import lightrag_export
from kgwork._frameworks.lightrag.transfer.new_vectors import VectorRow, Wanted, new_vectors
from kgwork._frameworks.origin import origin_of
from kgwork._graph.model import Subgraph
from kgwork._graph.store import Transaction
from kgwork._runs.folder import locked
from kgwork._verify.receipt import RECEIPT_HTML


def export_folder(
    graph: Subgraph, transaction: Transaction, folder: Path, format: FrameworkName, embed: Embed | None
) -> tuple[list[str], list[Path]]:
    """Returns what the user should know about the result, and the runs whose forgets are to be verified."""
    origin = origin_of(graph, format)
    notes: list[str] = []
    written: set[str] = set()

    def make_vectors(items: list[Wanted], others: dict[str, list[VectorRow]]) -> list[VectorRow]:
        made = new_vectors(items, others, stores_in(graph).vector_headers, folder, transaction, embed)
        forgets.stand_ins += sum(STAND_IN in row for row, _ in made)
        return made

    def files() -> Iterator[tuple[str, bytes]]:
        """Whatever can be refused comes before the first change to the folder."""
        forgets.look(locks)
        if format == "lightrag":
            made, lacking = lightrag_export(graph, forgets.unowned_rows(), make_vectors)
        else:
            made, lacking = graphrag_export(graph)
        notes.extend(lacking)
        for name, content in made:
            written.add(name)
            yield name, content
        forgets.change_stores(written)

    with contextlib.ExitStack() as locks:
        forgets = ExportedForgets(graph, transaction, folder, format, embed)
        notes += write_folder(files(), folder, origin)
        notes += forgets.finish()
    if forgets.stand_ins:
        notes.append(
            f"{counted(forgets.stand_ins, 'new vector is a stand-in', 'new vectors are stand-ins')}, with "
            "which a search may miss the text. Set [embedding_service] in kgwork.toml, and export again."
        )
    runs = [forgets.runs[forget] for forget in forgets.pending or forgets.in_force if forget in forgets.runs]
    if any(forget not in forgets.runs for forget in forgets.pending):
        notes.append("A forget was not verified, since that needs its run.")
    return notes + ([] if forgets.in_force else untouched_stores(folder, format, written)), runs


def verified(run: Path, graph: str, folder: Path) -> list[str]:
    """From now on, `verify` reads this folder too."""
    with locked(run):
        result = verify_after(run, graph, [folder.resolve()])
    return [str(result.named), f"Receipt: {run / RECEIPT_HTML}"] if result else []
