"""Stored files: written whole or not at all, and read with their version checked."""

import contextlib
import functools
import logging
import os
import re
import shlex
import shutil
import sys
import tempfile
import tomllib
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import msgspec

from kgwork._base.encodings import SavedText, as_plain_text, decoded
from kgwork._base.errors import KgworkError, Stopped

T = TypeVar("T")

TOML_MEBIBYTES = 50
_RESTORE = "Correct it, or restore it"
_PLAIN_ON_WINDOWS = re.compile(r"[\w.:/\\+-]+")


class _Versioned(msgspec.Struct):
    version: int


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def command_line(*words: object) -> str:
    """A command for the user to copy, quoted for this platform's shell."""
    quote = _quoted_for_windows if sys.platform == "win32" else shlex.quote
    return " ".join(quote(str(word)) for word in words)


def _quoted_for_windows(word: str) -> str:
    """cmd.exe knows only double quotes. `subprocess.list2cmdline` would leave & and ^ outside them."""
    if _PLAIN_ON_WINDOWS.fullmatch(word):
        return word
    # Backslashes are doubled only before a quote. A doubled quote keeps cmd.exe inside the quotes.
    return '"' + re.sub(r'(\\+)(?="|\Z)', r"\1\1", word).replace('"', '""') + '"'


def flush_to_disk(descriptor: int) -> None:
    """Wait until the file would survive a power cut. On macOS `fsync` leaves it in the drive's cache."""
    if sys.platform == "darwin":
        import fcntl

        with contextlib.suppress(OSError):  # some file systems have no full flush
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def replace_path(source: Path, target: Path) -> None:
    """`os.replace`, tried again for two seconds on Windows, which refuses while a reader has either open."""
    if sys.platform != "win32":
        return os.replace(source, target)
    import tenacity  # it imports asyncio, which is slow

    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(PermissionError),
        wait=tenacity.wait_exponential(multiplier=0.015),
        stop=tenacity.stop_after_attempt(8),
        reraise=True,
    )
    return retrying(os.replace, source, target)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file, for its owner alone, that takes the place of `path` once it is complete."""
    descriptor, partial = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with open(descriptor, "wb") as file:
            yield file
            file.flush()
            flush_to_disk(descriptor)
        replace_path(Path(partial), path)
    finally:
        Path(partial).unlink(missing_ok=True)


@contextlib.contextmanager
def replacing_like(path: Path, model: Path | None = None) -> Iterator[BinaryIO]:
    """As `replacing`, for another program's file: it keeps its access rights, and a link stays a link.

    The partial file has a fixed name, so that the next try removes what a kill has left.
    """
    path = path.resolve()
    partial = path.with_name(f".{path.name}.kgwork")
    partial.unlink(missing_ok=True)
    try:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            yield file
            file.flush()
            flush_to_disk(file.fileno())
        keep_access(model or path, partial)
        replace_path(partial, path)
        sync_folder(path.parent)
    finally:
        partial.unlink(missing_ok=True)


def keep_access(old: Path, new: Path) -> None:
    """The file's own program may run under another account, and must still be able to read it."""
    if old.exists():
        shutil.copymode(old, new)
        if hasattr(os, "chown"):
            with contextlib.suppress(OSError):
                os.chown(new, old.stat().st_uid, old.stat().st_gid)


def stamp_of(path: Path) -> tuple[int, ...] | None:
    """It changes whenever the file does. None if there is no such file."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def sync_folder(folder: Path) -> None:
    """Make the new names in a folder survive a power cut, where the system has a way to."""
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            flush_to_disk(descriptor)
        finally:
            os.close(descriptor)


def write_whole(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


def write_readable_json(path: Path, value: object) -> None:
    write_whole(path, msgspec.json.format(msgspec.json.encode(value)) + b"\n")


def require_version(found: int, supported: int, path: Path) -> None:
    if found != supported:
        raise KgworkError(
            f"{path} has format version {found}, and this kgwork reads version {supported}. Upgrade kgwork."
        )


def version_of(content: str | bytes) -> int | None:
    try:
        return msgspec.json.decode(content, type=_Versioned).version
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError):
        return None


def require_size(path: Path, mebibytes: int) -> None:
    if path.stat().st_size > mebibytes * 2**20:
        limit = f"{mebibytes // 1024} GiB" if mebibytes >= 1024 else f"{mebibytes} MiB"
        raise KgworkError(f"{path} is larger than {limit}. Split it, or check that it is the right file.")


def read_text(path: Path, mebibytes: int = 1024) -> str:
    """Of a user's file, however it was saved. The log names an encoding that is not UTF-8."""
    saved = read_saved(path, mebibytes)
    if saved.note:
        _say_once(f"{path}: {saved.note}", stamp_of(path))
    return as_plain_text(saved.text)


@functools.lru_cache(maxsize=64)
def _say_once(message: str, _stamp: object) -> None:
    """One command may read a file several times."""
    logging.getLogger("kgwork").warning("%s", message)


def read_saved(path: Path, mebibytes: int = 1024) -> SavedText:
    require_size(path, mebibytes)
    return decoded(path.read_bytes(), path)


def read_utf8(path: Path, mebibytes: int = 1024) -> str:
    """For what a program wrote, and for TOML and secrets, where no guess is safe."""
    require_size(path, mebibytes)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise KgworkError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error


def read_json(path: Path, shape: type[T], version: int) -> T:
    """What kgwork wrote itself has no limit to speak of."""
    return decode_json(read_utf8(path, mebibytes=2**20), path, shape, version)


def decode_json(content: bytes | str, path: Path, shape: type[T], version: int, way_out: str = _RESTORE) -> T:
    try:
        require_version(msgspec.json.decode(content, type=_Versioned).version, version, path)
        return msgspec.json.decode(content, type=shape)
    except RecursionError as error:
        raise too_deep(path) from error
    except msgspec.DecodeError as error:
        raise KgworkError(f"{path} cannot be read: {error}. {way_out}.") from error


def read_toml(path: Path, shape: type[T]) -> T:
    try:
        data: dict[str, Any] = tomllib.loads(read_utf8(path, TOML_MEBIBYTES))
        return msgspec.convert(data, shape)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise KgworkError(f"{path} has a mistake: {error}.") from error
    except RecursionError as error:
        raise too_deep(path) from error


def too_deep(path: Path) -> KgworkError:
    return KgworkError(f"{path} is nested too deeply. Check that it is the right file.")


@contextlib.contextmanager
def plain_os_errors() -> Iterator[None]:
    """Turn a missing file, a full disk or a refused permission into a message."""
    try:
        yield
    except OSError as error:
        raise KgworkError(in_words(error)) from error


@contextlib.contextmanager
def not_fatal(consequence: str) -> Iterator[None]:
    """For bookkeeping, whose failure must not read as if the work itself had failed."""
    try:
        with plain_os_errors():
            yield
    except KgworkError as error:
        logging.getLogger("kgwork").warning("%s %s", consequence, error)


def in_words(error: BaseException) -> str:
    if isinstance(error, OSError):
        where = f"{error.filename}: " if error.filename else ""
        way_out = "Check the path, its permissions and the free space, then retry."
        return f"{where}{error.strerror or error}. {way_out}"
    if isinstance(error, ModuleNotFoundError) and error.name:
        return (
            f"This needs the package {error.name.partition('.')[0]}, which is not installed. "
            "After `make demo`, which installs only what the demo runs, `make install` adds the rest."
        )
    if isinstance(error, KeyboardInterrupt | Stopped):
        return "It was interrupted."
    return str(error) if isinstance(error, KgworkError) else f"{type(error).__name__}: {error}"
