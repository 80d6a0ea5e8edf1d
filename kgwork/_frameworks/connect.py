"""From what the user names to an open graph, which may be a framework's folder, and to its companion."""

import contextlib
import importlib
import os
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

from kgwork._base.errors import KgworkError
from kgwork._frameworks.address import Address, address_in
from kgwork._frameworks.companions.protocol import Caches, Companion, Framework, RowReader
from kgwork._frameworks.lightrag.stores.json_stores import JsonStores
from kgwork._graph.connect import locate, open_store
from kgwork._graph.store import Store

if TYPE_CHECKING:
    from kgwork._frameworks.lightrag.stores.postgres_tables import PostgresTables

FrameworkName: TypeAlias = Literal["lightrag", "graphrag"]


class Beside(NamedTuple):
    """A companion that repairs keep in step, with the framework that wrote it."""

    companion: Companion
    framework: Framework
    name: FrameworkName
    rows: RowReader  # each table as it was when it was first asked for
    caches: Caches


def is_folder(location: str) -> bool:
    return "://" not in location and os.path.isdir(os.path.expanduser(location))


def open_graph(graph: str | os.PathLike[str] | None, *, writing: bool = False) -> contextlib.closing[Store]:
    """Only a folder needs to know of `writing`."""
    if not is_folder(location := locate(graph)):
        return open_store(location)
    from kgwork._frameworks.folders.folder_store import FolderStore  # pyarrow is slow to import

    return contextlib.closing(FolderStore(Path(os.path.expanduser(location)), writing=writing))


def open_companion(store: Store, sources: str | None) -> Companion | None:
    """A folder's own, or else the one at `sources`."""
    if own := getattr(store, "companion", None):
        companion: Companion = own()
        return companion
    if address := address_in(sources):
        return open_database(address)
    return JsonStores(Path(sources)) if sources else None


def open_database(address: Address, tenant: str | None = None) -> "PostgresTables":
    try:
        from kgwork._frameworks.lightrag.stores.postgres_tables import PostgresTables
    except ImportError as error:
        raise KgworkError("Sources in PostgreSQL need psycopg: pip install 'kgwork[postgres]'.") from error
    return PostgresTables(address, tenant)


def beside(companion: Companion | None, framework: FrameworkName | None) -> Beside | None:
    if companion is None or framework is None:
        return None
    rows, caches = (
        importlib.import_module(f"kgwork._frameworks.{framework}.{name}")
        for name in ("companions", "caches.cleaning")
    )
    return Beside(companion, rows, framework, cache(companion.scan), caches)
