"""Everything that belongs to a graph, and what kgwork keeps of it, as records."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from kgwork._base.errors import KgworkError
from kgwork._frameworks.address import address_in, from_run
from kgwork._frameworks.connect import open_graph
from kgwork._frameworks.folders.folder_swap import OWN_FOLDER
from kgwork._graph.store import Store
from kgwork._verify.folders import Depth, Folder, byte_records, file_records, folder_records
from kgwork._verify.records import Keeper, Record, Setting, Survey, Unread
from kgwork._verify.sought import Reach
from kgwork._verify.stores import database_records, graph_records

_SERVERS_FOLDER = "rag_storage"
_NEO4J = (
    "Neo4j keeps deleted values in its store files, its transaction logs and its backups, until it writes "
    "over them. No query returns them."
)


def records_of(store: Store, reach: Reach, depth: Depth, survey: Survey, title: str = "") -> Iterator[Record]:
    """With a title, the store is a further folder, which has its sources in itself."""
    info = store.info(counting=False)
    yield from graph_records(store, reach, survey, f"{title}The graph")
    if info.store == "folder":
        yield from _of_folder(Path(info.location), title, reach, depth, survey)
        return
    if "://" in info.location:
        survey.unread.append(Unread("Neo4j's own files", _NEO4J, is_fault=False))
    elif reach.tenant is not None:
        why = "They hold the other tenants' text too, so they show nothing about this one."
        survey.unread.append(Unread("The bytes of the graph's file", why, is_fault=False))
    elif not depth.is_audit:
        place = survey.place("The bytes of the graph's file and its log", "file")
        for path in (Path(info.location + ending) for ending in ("", "-wal", "-journal")):
            yield from byte_records(path, place, survey) if path.exists() else ()
    try:
        address = address_in(from_run(reach.sources))
    except KgworkError as error:
        survey.unread.append(Unread(str(reach.sources), str(error)))
        return
    if address:
        yield from database_records(address, survey)
    elif reach.sources:
        yield from _of_lightrag(Path(reach.sources), frozenset(), "", reach, depth, survey)


def exported_records(folders: list[str], reach: Reach, depth: Depth, survey: Survey) -> Iterator[Record]:
    for path in folders:
        if not Path(path).is_dir():
            survey.unread.append(
                Unread(path, "The forget was exported there, and it is gone.", is_fault=False)
            )
            continue
        try:
            with open_graph(path) as store:
                yield from records_of(store, reach, depth, survey, f"{path}: ")
        except KgworkError as error:
            survey.unread.append(Unread(path, str(error)))


def _of_folder(stores: Path, title: str, reach: Reach, depth: Depth, survey: Survey) -> Iterator[Record]:
    from kgwork._frameworks.folders.layouts import layout_in  # pyarrow is slow to import
    from kgwork._frameworks.graphrag.project import inputs_of, is_whole, project_of

    if (layout := layout_in(stores)[1]).name == "lightrag":
        yield from _of_lightrag(stores, layout.files, title, reach, depth, survey)
        return
    project = project_of(stores)
    root = project.root if is_whole(project) else stores
    known: dict[Path | None, Setting] = {stores / OWN_FOLDER: "log", root / "prompts": "prompt"}
    known |= {project.logs: "log", project.cache: "cache", project.updates: "cache"}
    # A setting that names the whole folder says nothing of any one file.
    settings = {path: setting for path, setting in known.items() if path and not stores.is_relative_to(path)}
    inputs = tuple(path for path in [inputs_of(project)] if path and not stores.is_relative_to(path))
    yield from folder_records(
        Folder(root, stores, layout.files, settings, inputs, title), reach, depth, survey
    )


def _of_lightrag(
    stores: Path, graph_files: frozenset[str], title: str, reach: Reach, depth: Depth, survey: Survey
) -> Iterator[Record]:
    """By default, its server keeps the input files and the log beside the working folder."""
    inputs = tuple(stores / name for name in ("input", "inputs", "__parsed__"))
    folder = Folder(stores, stores, graph_files, {stores / OWN_FOLDER: "log"}, inputs, title)
    yield from folder_records(folder, reach, depth, survey)
    if not (top := next((path for path in (stores, stores.parent) if path.name == _SERVERS_FOLDER), None)):
        return
    if (own := top.parent / "inputs" / stores.relative_to(top)).is_dir():
        beside = Folder(own, stores, frozenset(), {}, (own,), f"{own}/")
        yield from folder_records(beside, reach, depth, survey)
    for path in sorted(top.parent.glob("lightrag.log*")):
        yield from file_records(path, path.name, "log", survey.place(f"{top.parent}/", "file"), survey)


def kept_records(own: Mapping[Path, Keeper], is_purged: bool, survey: Survey) -> Iterator[Record]:
    """Until the purge a run surely holds the text, and is only listed. After it, the run itself may not."""
    for top, keeper in own.items():
        place = survey.place(str(top), "file", None if is_purged and keeper == "run" else keeper)
        place.is_read = is_purged or keeper == "record"
        for path in sorted([top, *top.rglob("*")]) if place.is_read else ():
            if path.is_file():
                yield from file_records(path, path.name, "log", place, survey)
