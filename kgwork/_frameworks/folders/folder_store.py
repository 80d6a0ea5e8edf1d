"""A framework's folder as a store. The graph is read into memory, and a transaction replaces its files."""

import contextlib
import os
from collections.abc import Callable, Container, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct, structs

from kgwork._base.errors import AtWorkError, KgworkError
from kgwork._base.files import read_json, replacing_like, stamp_of
from kgwork._frameworks.companions.protocol import POSITION, Companion, in_place
from kgwork._frameworks.folders import folder_swap
from kgwork._frameworks.folders.layouts import Layout, layout_in
from kgwork._graph.model import GraphInfo, Node, Relationship, Subgraph
from kgwork._graph.sqlite.memory import MemoryStore
from kgwork._graph.sqlite.queries import SqliteTransaction
from kgwork._graph.values import digest

_VERSION = 1

NodeOrFact = TypeVar("NodeOrFact", Node, Relationship)
Stamps = tuple[tuple[str, object], ...]


class _State(Struct):
    """What the framework's files have no place for. It is written with them, from the first apply on."""

    version: int
    id: str
    marks: dict[str, int] = {}
    notes: str = ""  # of the layout


class FolderStore(MemoryStore):
    """A reader keeps to what it first read. A writer has the folder's lock, and reads again what changed."""

    def __init__(self, named: Path, *, writing: bool = False) -> None:
        self.folder, self._layout = layout_in(named.resolve())
        super().__init__(self.folder)
        self.framework = self._layout.name
        self._lock = contextlib.ExitStack()
        self._writing = writing
        self._stamps: Stamps = ()
        # Until it has an id that moves with it, a folder is known by its place.
        self._state = _State(_VERSION, digest(os.fsencode(self.folder)))
        try:
            if writing:
                self._lock.enter_context(folder_swap.locked(self.folder))
                folder_swap.finish_in_place(self.folder, self._layout.files)
            self._load()
        except BaseException:
            self.close()
            raise

    def companion(self) -> Companion:
        return self._layout.companion(self.folder)

    def info(self, *, counting: bool = True) -> GraphInfo:
        counted = super().info(counting=counting)
        content = digest(folder_swap.digests_in(self.folder, self._layout.files))
        return structs.replace(
            counted, id=self._state.id, store="folder", version=self._layout.title, content=content
        )

    def revision(self) -> object:
        # A framework adds to its cache whenever it answers a question.
        beside = (name for name in sorted(self._layout.store_files) if "cache" not in name)
        return self._stamps, [stamp_of(self.folder / name) for name in beside]

    def read(self) -> contextlib.AbstractContextManager[SqliteTransaction]:
        if self._writing and self._stamps != self._stamps_now():
            self._load()
        return super().read()

    @contextlib.contextmanager
    def write(self) -> Iterator[SqliteTransaction]:
        if not self._writing:
            raise KgworkError(f"{self.folder} is {self._layout.title}'s folder, which only a repair changes.")
        with self.read():
            before = self.stored_rows()
        with super().write() as transaction:
            yield transaction
            marks = {name: transaction.mark(name) or 0 for name in transaction.marks()}
            state = structs.replace(self._state, marks=marks)
            if self.stored_rows() != before:
                self._replace_files(transaction, state)
            else:
                self._write_state(state)

    def purge(self, is_forgotten: Callable[[str], bool]) -> None:
        """Take these names out of the notes, which have them only for an undo. It needs `writing`."""
        if self._state.notes:
            notes = self._layout.purge_notes(self._state.notes, is_forgotten)
            self._write_state(structs.replace(self._state, notes=notes))

    def _write_state(self, state: _State) -> None:
        if state != self._state:
            model = self.folder / self._stamps[0][0]
            with replacing_like(self.folder / folder_swap.STATE, model) as file:
                file.write(msgspec.json.encode(state))
            self._state = state

    def scrub(self, *, always: bool = False) -> None:
        """A file is written anew, so it keeps nothing."""

    def close(self) -> None:
        super().close()
        self._lock.close()

    def _load(self) -> None:
        folder_swap.require_finished(self.folder)
        path = self.folder / folder_swap.STATE
        state = read_json(path, _State, _VERSION) if path.exists() else self._state
        self._stamps = self._stamps_now()
        self.restore(_serialized(self.folder, self._layout, self._stamps, state.notes))
        self._require_unchanged()
        folder_swap.require_finished(self.folder)
        with super().write() as transaction:
            for name, value in state.marks.items():
                transaction.set_mark(name, value)
        self._state = state

    def _replace_files(self, changed: SqliteTransaction, state: _State) -> None:
        if links := [name for name, _ in self._stamps if (self.folder / name).is_symlink()]:
            raise KgworkError(
                f"{self.folder / links[0]} is a link. Name the folder that has the file itself."
            )
        with contextlib.closing(MemoryStore(self.folder)) as unchanged:
            unchanged.restore(_serialized(self.folder, self._layout, self._stamps, state.notes))
            with unchanged.read() as transaction:
                before = _whole(transaction)
        graph = _whole(changed)
        ordered = Subgraph(
            _in_order(graph.nodes, changed.new_nodes),
            _in_order(graph.relationships, changed.new_relationships),
        )
        files, notes = self._layout.write(ordered, before, self.folder)
        state = structs.replace(state, notes=notes)
        folder_swap.replace_in_place(
            self.folder, files, msgspec.json.encode(state), self._layout.files, self._require_unchanged
        )
        self._stamps = ()  # the next transaction reads them again, so that positions are those of the files

    def _stamps_now(self) -> Stamps:
        stamps = ((name, stamp_of(self.folder / name)) for name in sorted(self._layout.files))
        return tuple((name, stamp) for name, stamp in stamps if stamp)

    def _require_unchanged(self) -> None:
        if self._stamps_now() != self._stamps:
            raise AtWorkError(
                f"{self._layout.title} seems to be at work: {self.folder} changed while kgwork was using it. "
                "Let it finish, and run this again."
            )


@lru_cache(maxsize=1)  # the dashboard opens the graph for every click
def _serialized(folder: Path, layout: Layout, stamps: Stamps, notes: str) -> bytes:
    with contextlib.closing(MemoryStore(folder)) as store:
        store.fill(layout.read(folder, notes))
        return store.serialized()


def _whole(transaction: SqliteTransaction) -> Subgraph:
    pages = list(transaction.scan(None, None))
    nodes = [node for page in pages for node in page.nodes]
    return Subgraph(nodes, [relationship for page in pages for relationship in page.relationships])


def _in_order(elements: Sequence[NodeOrFact], created: Container[int]) -> list[NodeOrFact]:
    """As in their files, with each that is put back where it was. Every label has a table of its own."""
    tables: dict[tuple[str, ...], tuple[list[NodeOrFact], list[tuple[int | None, NodeOrFact]]]] = {}
    for element in elements:
        kept, new = tables.setdefault(element.labels if isinstance(element, Node) else (), ([], []))
        if element.id in created:
            new.append((element.properties.get(POSITION), element))
        else:
            kept.append(element)
    return [element for kept, new in tables.values() for element in in_place(kept, new)]
