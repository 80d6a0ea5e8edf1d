"""Read every file in a framework's folder, and its name."""

import base64
import json
import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime, timedelta
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from kgwork._base.files import now
from kgwork._verify.decoding import LARGEST, Unreadable, rows_of, strings_in, values_in
from kgwork._verify.records import Place, Record, Setting, Survey, Unread
from kgwork._verify.sought import Reach
from kgwork._verify.stores import table_records
from kgwork._verify.values import content_of

_TABLES = "kv_store_*.json", "vdb_*.json", "faiss_index_*.meta.json"  # LightRAG's
_BY_NAME: dict[Setting, tuple[str, ...]] = {
    "log": (
        "*.log",
        "*.log.[0-9]*",
        "settings.y*ml",
        "settings.json",
        ".env",
        "stats.json",
        "context.json",
        "kgwork.toml",
    ),
    "cache": (
        *("raw_*.parquet", "embeddings.*.parquet", "create_*.parquet", "graph.graphml", "*_graph*.graphml"),
        *("faiss_index_*", "cache.db*"),
    ),
}
_LANCE_FILES = "*.lance", "*.manifest", "*.txn", "*.arrow", "*.bin", "*.idx", "*hint*"
_PARSED = "__parsed__"  # where LightRAG's server moves an input file. The folders in it are its own.


class Folder(NamedTuple):
    root: Path
    stores: Path  # where the framework's tables are
    graph_files: frozenset[str]  # those among them that are read as the graph
    settings: Mapping[Path, Setting]  # of the folders that the framework knows
    inputs: tuple[Path, ...]
    title: str = ""  # goes before each path


class Depth(NamedTuple):
    """What to do about the places that may keep the text."""

    own: set[Path]  # kgwork's files and folders, which are not read with the framework's
    is_audit: bool = True  # then only what a search can reach is read, and the folder's other files
    is_purged: bool = False
    applied: str | None = None


def folder_records(folder: Folder, reach: Reach, depth: Depth, survey: Survey) -> Iterator[Record]:
    seen: set[Path] = set()

    def shown(path: Path) -> str:
        return str(path) if path == folder.root else folder.title + path.relative_to(folder.root).as_posix()

    def failed(error: OSError) -> None:
        survey.unread.append(Unread(shown(Path(error.filename)), f"{error.strerror}."))

    for parent, folders, files in os.walk(folder.root, onerror=failed, followlinks=True):
        here = Path(parent)
        real, is_input = here.resolve(), _is_input(here, folder)
        why = _left_out(here, real, files, folder.root)
        if why or real in seen or (real in depth.own and here != folder.root) or here.suffix == ".lance":
            folders.clear()
            if why:
                survey.unread.append(Unread(f"{shown(here)}/", why, is_fault=False))
            elif here.suffix == ".lance" and real not in seen:
                yield from _lance_records(here, shown(here), depth, survey)
            continue
        seen.add(real)
        folders.sort()
        if is_input and depth.is_audit:
            continue
        name = f"{shown(here)}/" if here != folder.root else folder.title or "The top of the folder"
        place = survey.place(name, "file", "input" if is_input else None)
        for entry in sorted([*folders, *files]):
            if not (is_input or (real / entry) in depth.own):
                yield Record(place, f"the name of {entry}", "log", [entry], [])
        for path in (here / file for file in sorted(files) if real / file not in depth.own):
            if here == folder.stores and _matches(path, _TABLES) and (table := _table_in(path)):
                role = next((role for role, spec in reach.roles.items() if path.name in spec.files[:1]), None)
                yield from table_records(table[0], survey.place(shown(path), "row"), role, table[1])
            elif (setting := _setting_of(path, folder)) != "copy" or not depth.is_audit:
                yield from file_records(path, path.name, setting, place, survey)


def file_records(path: Path, where: str, setting: Setting, place: Place, survey: Survey) -> Iterator[Record]:
    yield from _records(lambda: values_in(_bytes_of(path, LARGEST)), where, setting, place, survey)


def byte_records(path: Path, place: Place, survey: Survey) -> Iterator[Record]:
    """Of a database's own file, in which a free page may keep what no query returns."""
    yield from _records(lambda: strings_in(_bytes_of(path)), path.name, "copy", place, survey)


def _records(
    read: Callable[[], Iterable[Any]], where: str, setting: Setting, place: Place, survey: Survey
) -> Iterator[Record]:
    fields: set[str] = set()
    try:
        for value in read():
            key = value.get("id") if isinstance(value, dict) else None
            yield Record(
                place, where, setting, *content_of(value, fields), () if key is None else (str(key),)
            )
        place.count += 1
    except (Unreadable, OSError) as error:
        why = f"{error.strerror}." if isinstance(error, OSError) else str(error)
        name = place.name + where if place.name.endswith("/") else where
        survey.unread.append(Unread(name, why, is_fault=not place.keeper))
    yield Record(place, where, "stray" if setting == "stray" else "log", list(map(str, fields)), [])


def _bytes_of(path: Path, largest: float = math.inf) -> bytes:
    """A pipe would never end, and a link that leads nowhere holds nothing."""
    if not path.is_file():
        return b""
    if path.stat().st_size > largest:
        raise Unreadable("It is larger than 2 GiB.")
    return path.read_bytes()


def _left_out(here: Path, real: Path, files: list[str], root: Path) -> str | None:
    if here != root and ("pyvenv.cfg" in files or (here / "conda-meta").is_dir()):
        return "It is a Python environment."
    if here.name == ".git":
        return "Git keeps every version of the files that were committed."
    if here != root and root.resolve().is_relative_to(real):
        return "It is a link to a folder above."
    return None


def _is_input(here: Path, folder: Folder) -> bool:
    inside = (here.relative_to(top.parent).parts for top in folder.inputs if here.is_relative_to(top))
    return any(_PARSED not in parts[:-1] for parts in inside)


def _matches(path: Path, patterns: Iterable[str]) -> bool:
    return any(fnmatch(path.name, pattern) for pattern in patterns)


def _setting_of(path: Path, folder: Folder) -> Setting:
    if path.parent == folder.stores and path.name in folder.graph_files:
        return "copy"
    known = next((setting for top, setting in folder.settings.items() if path.is_relative_to(top)), None)
    named = next((setting for setting, patterns in _BY_NAME.items() if _matches(path, patterns)), None)
    return named or known or "stray"


def _table_in(path: Path) -> tuple[dict[str, Any], dict[str, Any]] | None:
    """Its rows and their vectors, by key. None for a file of another form, which is read like any other."""
    try:
        if not path.name.startswith("vdb_"):
            return dict(json.loads(path.read_bytes()).items()), {}
        parts = msgspec.json.decode(
            path.read_bytes(), type=dict[str, msgspec.Raw]
        )  # the vectors are not copied
        matrix = np.frombuffer(base64.b64decode(memoryview(parts.pop("matrix"))), "<f4")
        content = {name: msgspec.json.decode(part) for name, part in parts.items()}
        data = content.pop("data")
        rows, vectors = {"(header)": content}, {}
        for row, vector in zip(data, matrix.reshape(len(data), content["embedding_dim"]), strict=True):
            key = str(row["__id__"])
            key = f"{key} ({len(rows)})" if key in rows else key
            rows[key], vectors[key] = row, vector
    except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return None
    return rows, vectors


def _lance_records(path: Path, shown: str, depth: Depth, survey: Survey) -> Iterator[Record]:
    import lancedb  # it is slow to import

    place, files = survey.place(shown, "row"), sorted(file for file in path.rglob("*") if file.is_file())
    for file in (file for file in files if not _matches(file, _LANCE_FILES)):
        yield from file_records(file, file.name, "stray", survey.place(f"{shown}/", "file"), survey)
    try:
        table = lancedb.connect(path.parent).open_table(path.stem)
        yield from _of_version(table, place)
        applied = datetime.fromisoformat(depth.applied or now()) + timedelta(seconds=1)  # it is rounded down
        versions = sorted(table.list_versions(), key=lambda version: version["version"])[:-1]
        older = [version["version"] for version in versions if version["timestamp"].astimezone() <= applied]
        if not (depth.is_audit or older) and "text" in table.schema.names:
            for file in path.glob("data/*.lance"):  # a deleted row stays there until the table is compacted
                yield from byte_records(file, survey.place(f"{shown}/data/", "file"), survey)
        if depth.is_audit or not older:
            return
        old = survey.place(f"{shown}, older versions", "row", None if depth.is_purged else "versions")
        old.is_read = depth.is_purged
        for version in older if depth.is_purged else ():
            table.checkout(version)
            yield from _of_version(table, old)
    except (ValueError, RuntimeError, OSError):
        survey.unread.append(Unread(shown, "LanceDB cannot open it."))


def _of_version(table: Any, place: Place) -> Iterator[Record]:
    for batch in table.search().limit(None).to_arrow().to_batches(1_000):
        for row in rows_of(batch):
            place.count += 1
            yield Record(place, f"row {row.get('id')}", "row", *content_of(row), (str(row.get("id")),))
