"""Replace the store files of a folder as one step, unless someone else has changed them.

The folder itself stays where it is: it may be a mount, a link or someone's current directory, and its other
files are not ours to move. So the new files are written to `.kgwork/staged`, and one rename, to
`.kgwork/ready`, commits them. They then move into place. While `ready` exists the export is unfinished.
"""

import contextlib
import hashlib
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path

import filelock
import msgspec

from kgwork._base.errors import KgworkError
from kgwork._base.files import (
    keep_access,
    read_json,
    replace_path,
    sync_folder,
    write_readable_json,
    write_whole,
)
from kgwork._frameworks.origin import Origin

OWN_FOLDER = ".kgwork"
STATE = f"{OWN_FOLDER}/graph.json"  # of a folder that is repaired in place
_RECEIPT = "export.json"
_IN_PLACE = "in place"  # in a receipt, for the id of an import
_VERSION = 1

Digests = dict[str, str]


class _Receipt(msgspec.Struct):
    """What an export found and left. It is kept in the folder, since export never writes the graph."""

    version: int
    import_id: str
    before: Digests
    after: Digests


def digests_in(folder: Path, names: Collection[str]) -> Digests:
    return {name: _digest(folder / name) for name in sorted(names) if (folder / name).exists()}


def require_finished(folder: Path) -> None:
    ready = folder / OWN_FOLDER / "ready"
    if (receipt := _receipt_in(ready)) and receipt.import_id == _IN_PLACE:
        raise KgworkError(
            f"An apply or undo in {folder} is running or was cut short, so its files may not belong "
            "together. Wait for it, or run it again."
        )
    if receipt:
        raise KgworkError(
            f"An export to {folder} is running or was cut short, so its files may not belong together. "
            f"Run that export again, or move the store files of {ready} into {folder} and delete {ready}."
        )


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    (folder / OWN_FOLDER).mkdir(exist_ok=True)
    try:
        with filelock.FileLock(folder / OWN_FOLDER / "lock", timeout=0):
            yield
    except filelock.Timeout as error:
        raise KgworkError(
            f"Another export, apply or undo is writing {folder}. Wait for it to end."
        ) from error


def swap_in(folder: Path, files: Iterable[tuple[str, bytes]], origin: Origin, names: Collection[str]) -> None:
    """`names` are all the files that could hold a graph. Any other file is left alone."""
    own = folder / OWN_FOLDER
    if not own.exists():  # a refusal leaves nothing behind
        _require_ours(folder, names, origin)
    created = [place for place in (own, folder) if not place.exists()]
    folder.resolve().mkdir(parents=True, exist_ok=True)

    def require_unchanged() -> None:
        if (now := digests_in(folder, names)) != before:
            raise _changed(folder, now, before)

    with locked(folder):
        try:
            _finish_earlier(folder, origin, names)
            before = _require_ours(folder, names, origin)
            _stage(folder, files, _Receipt(_VERSION, origin.import_id, before, {}), None, require_unchanged)
            _move_into_place(folder)
        except BaseException:
            if created and not (own / "ready").exists() and not (own / _RECEIPT).exists():
                with contextlib.suppress(OSError):
                    (own / "lock").unlink(missing_ok=True)
                    for made in created:
                        made.rmdir()
            raise


def replace_in_place(
    folder: Path,
    files: Iterable[tuple[str, bytes]],
    state: bytes,
    names: Collection[str],
    require_unchanged: Callable[[], None],
) -> None:
    """The files and the folder's `STATE`, as one step. The caller holds the lock."""
    _stage(
        folder, files, _Receipt(_VERSION, _IN_PLACE, digests_in(folder, names), {}), state, require_unchanged
    )
    _move_into_place(folder)


def finish_in_place(folder: Path, names: Collection[str]) -> None:
    """Settle what a killed apply or undo has left. The caller holds the lock."""
    ready = folder / OWN_FOLDER / "ready"
    shutil.rmtree(ready.with_name("staged"), ignore_errors=True)
    receipt = _receipt_in(ready)
    if receipt is None:
        shutil.rmtree(ready, ignore_errors=True)
    elif receipt.import_id == _IN_PLACE:
        now, waiting = digests_in(folder, names), digests_in(ready, names)
        if all(now.get(name) == receipt.before.get(name) for name in waiting):
            _move_into_place(folder)
        elif receipt.before | waiting == receipt.after:  # none has moved, so the batch can count as not made
            (ready / _RECEIPT).unlink()
            shutil.rmtree(ready)
        else:
            raise KgworkError(
                f"An apply or undo in {folder} was cut short between two of its files, and the folder has "
                f"changed since. The files that it had yet to write are in {ready}. Delete that folder "
                "to keep the present ones, and audit again."
            )


def _stage(
    folder: Path,
    files: Iterable[tuple[str, bytes]],
    receipt: _Receipt,
    state: bytes | None,
    require_unchanged: Callable[[], None],
) -> None:
    staged, receipt.after = folder / OWN_FOLDER / "staged", dict(receipt.before)
    shutil.rmtree(staged, ignore_errors=True)  # from an export that was killed before its commit
    staged.mkdir(mode=0o700)
    try:
        for name, content in files:
            receipt.after[name] = hashlib.sha256(content).hexdigest()
            if receipt.after[name] != receipt.before.get(name):
                write_whole(staged / name, content)
                keep_access(folder / name, staged / name)
        if state is not None:
            write_whole(staged / Path(STATE).name, state)
            keep_access(folder / min(receipt.before), staged / Path(STATE).name)
        write_readable_json(staged / _RECEIPT, receipt)
        sync_folder(staged)
        require_unchanged()  # staging takes long enough for a writer to come
        replace_path(staged, staged.with_name("ready"))
        sync_folder(staged.parent)
    finally:
        shutil.rmtree(staged, ignore_errors=True)


def _move_into_place(folder: Path) -> None:
    ready = folder / OWN_FOLDER / "ready"
    state = ready / Path(STATE).name
    for path in sorted(ready.iterdir()):
        if path.name not in (_RECEIPT, state.name):
            replace_path(path, folder / path.name)
    sync_folder(folder)
    if state.exists():
        replace_path(state, folder / STATE)
    replace_path(ready / _RECEIPT, ready.with_name(_RECEIPT))
    ready.rmdir()
    sync_folder(ready.parent)


def _finish_earlier(folder: Path, origin: Origin, names: Collection[str]) -> None:
    ready = folder / OWN_FOLDER / "ready"
    receipt = _receipt_in(ready)
    if receipt is None:
        with contextlib.suppress(FileNotFoundError):
            ready.rmdir()
        return
    if receipt.import_id != origin.import_id:
        require_finished(folder)
    now, waiting = digests_in(folder, names), digests_in(ready, names)
    expected = {name: file_digest for name, file_digest in receipt.after.items() if name not in waiting}
    expected |= {name: file_digest for name, file_digest in receipt.before.items() if name in waiting}
    if now != expected or now | waiting != receipt.after:
        raise KgworkError(
            f"An export to {folder} was cut short, and the folder has changed since. Export to a new folder."
        )
    _move_into_place(folder)


def holds_graph(folder: Path, origin: Origin, names: Collection[str]) -> bool:
    """Whether the folder is as this graph was imported from it, or last exported to it."""
    try:
        require_finished(folder)
        return bool(_require_ours(folder, names, origin))
    except (KgworkError, OSError):
        return False


def _require_ours(folder: Path, names: Collection[str], origin: Origin) -> Digests:
    """Returns the digests that its files have now."""

    def among(digests: Digests) -> Digests:
        return {name: file_digest for name, file_digest in digests.items() if name in names}

    now, imported = digests_in(folder, names), among(origin.digests)
    if not now or now == imported:
        return now
    receipt = _receipt_in(folder / OWN_FOLDER)
    if receipt and receipt.import_id == origin.import_id:
        if now != among(receipt.after):
            raise _changed(folder, now, among(receipt.after))
        return now
    if now.items() & imported.items():
        raise _changed(folder, now, imported)
    raise KgworkError(
        f"{folder} holds another graph, or one that changed since it was imported, and it would be lost. "
        "Export to a new folder."
    )


def _changed(folder: Path, now: Digests, known: Digests) -> KgworkError:
    name, *others = sorted({name for name, _ in now.items() ^ known.items()})
    change = "removed" if name not in now else "edited" if name in known else "added"
    more = f", and {len(others)} more" if others else ""
    return KgworkError(
        f"{folder} changed since this graph was imported or exported ({name} was {change}{more}). "
        "Export to a new folder; or stop what writes there, import it again and repeat the repair."
    )


def _receipt_in(folder: Path) -> _Receipt | None:
    path = folder / _RECEIPT
    return read_json(path, _Receipt, _VERSION) if path.exists() else None


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
