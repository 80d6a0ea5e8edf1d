"""The command line: its commands, and how their errors become exit statuses."""

import atexit
import gc
import io
import logging
import os
import pkgutil
import sys
import threading
from collections import UserDict
from collections.abc import Sequence
from typing import Any, NoReturn

import click

from kgwork._base.errors import KgworkError
from kgwork._base.files import in_words, plain_os_errors
from kgwork._cli.options import FAILED, READER_LEFT, CommandGroup
from kgwork._cli.output import say

# Where each command is, in the order of their use.
_COMMANDS = {
    "demo": "demo:demo",
    "import": "building:import_",
    "export": "building:export",
    "profile": "exploring:profile",
    "audit": "auditing:audit",
    "approve": "approving:approve",
    "apply": "repairing:apply",
    "verify": "verifying:verify",
    "undo": "repairing:undo",
    "status": "status:status",
    "purge": "scheduling:purge",
    "maintain": "scheduling:maintain",
    "extract": "building:extract",
    "ingest": "ingesting:ingest",
    "worker": "ingesting:worker",
    "commit": "building:commit",
    "search": "exploring:search",
    "source": "exploring:source",
    "match": "exploring:match",
    "lab": "exploring:lab",
}
# These make millions of objects that stay in use, and hardly any cycles, and then their process ends.
_WITHOUT_GARBAGE_COLLECTION = ("audit", "approve", "apply", "undo", "commit", "profile")


class _Commands(UserDict[str, Any]):
    """A command's code is imported when that command is asked for."""

    def __getitem__(self, name: str) -> Any:
        return pkgutil.resolve_name(f"kgwork._cli.{self.data[name]}")


@click.group(
    cls=CommandGroup,
    commands=_Commands(_COMMANDS),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    epilog="The exit status is 0 when the work is done, 1 if it failed or was refused, 2 for wrong usage, "
    "3 if --check or verify found something, and 4 if a repair was skipped.",
)
@click.version_option(package_name="kgwork", message="kgwork %(version)s")
@click.pass_context
def cli(context: click.Context) -> None:
    """Audit, preview, approve, apply and undo repairs to a knowledge graph."""
    logging.getLogger("neo4j").setLevel(logging.CRITICAL)  # its failures arrive as errors, in plain words
    log, to_stderr = logging.getLogger("kgwork"), logging.StreamHandler(sys.stderr)
    stamp = "%(asctime)s " if context.invoked_subcommand in ("maintain", "worker") else ""
    to_stderr.setFormatter(logging.Formatter(f"{stamp}kgwork: %(message)s", "%Y-%m-%d %H:%M:%S"))
    log.addHandler(to_stderr)
    context.call_on_close(lambda: log.removeHandler(to_stderr))


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name may be outside the terminal's alphabet
    try:
        with plain_os_errors():
            return _invoke(list(sys.argv[1:] if arguments is None else arguments))
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except (KgworkError, ModuleNotFoundError) as error:
        say(f"kgwork: {in_words(error)}", file=sys.stderr)
    except KeyboardInterrupt:
        say("kgwork: Interrupted. Run the same command again to finish.", file=sys.stderr)
    return FAILED


def run() -> NoReturn:
    """The command as a process. DBOS waits for a lost database for ever, and Python would wait for DBOS."""
    atexit.register(_skip_last_collection)
    if sys.argv[1:] and sys.argv[1] in _WITHOUT_GARBAGE_COLLECTION:
        gc.disable()
    if sys.argv[1:2] in (["apply"], ["undo"]) and "--no-report" in sys.argv:  # none of the user's code runs
        from kgwork._graph.connect import HIDDEN_FROM_DRIVER

        HIDDEN_FROM_DRIVER.update(["pandas", "pyarrow"])
    status = main()
    for thread in threading.enumerate():
        if thread is not threading.current_thread() and not thread.daemon:
            thread.join(2)
            if thread.is_alive():
                os._exit(status)
    sys.exit(status)


def _skip_last_collection() -> None:
    """It spares the exit a walk over every object. Without that walk, torch reports leaks."""
    if "torch" not in sys.modules:
        gc.freeze()


def _invoke(words: list[str]) -> int:
    """Not through `cli.main`, which has its own answers to Ctrl-C and to a closed pipe."""
    try:
        with cli.make_context("kgwork", words) as context:
            status: int = cli.invoke(context)
        sys.stdout.flush()
    except click.exceptions.Exit as done:  # after --help or --version
        return done.exit_code
    except BrokenPipeError:  # a reader that leaves early, as `head` does, needs no message
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # for the flush at exit
        return READER_LEFT
    return status
