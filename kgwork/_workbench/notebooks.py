"""Run the shipped notebooks through papermill, or open them in JupyterLab."""

import contextlib
import importlib.util
import itertools
import logging
import os
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NoReturn

from kgwork._base.errors import KgworkError, Stopped
from kgwork._base.option_names import PARAMETERS, reworded
from kgwork._base.progress import MODE_VARIABLE
from kgwork._base.stop import on_signal

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries the notebooks inside the package. A checkout keeps them beside it.
NOTEBOOKS = next(path for path in (_PACKAGE / "_notebooks", _PACKAGE.parent / "notebooks") if path.is_dir())
_KERNEL_OPTIONS = (
    "--IPKernelApp.log_level=ERROR",
    # The kernel ends with its notebook, and the collector would walk a large snapshot again and again.
    "--IPKernelApp.exec_lines=__import__('gc').disable()",
    # The command prints the verdict on a forget itself.
    "--IPKernelApp.exec_lines=__import__('logging').getLogger('kgwork.verdicts').disabled = True",
)
_OFFLINE = ("--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate", "--LabApp.news_url=None")


class _Relay:
    """Passes an interruption on to the kernel, which does the work and keeps the run's books."""

    manager: Any = None
    in_a_cell = interrupted = False

    def interrupt(self) -> None:
        # On Windows the kernel gets the console's Ctrl-C itself, and `os.kill` would end it outright.
        if self.in_a_cell and sys.platform != "win32":
            os.kill(self.manager.provisioner.pid, signal.SIGINT)
        self.interrupted = True

    def before_cell(self, **_: object) -> None:
        if self.interrupted:
            raise Stopped
        self.in_a_cell = True

    def after_cell(self, **_: object) -> None:
        self.in_a_cell = False


def run_notebook(name: str, folder: Path, **parameters: Any) -> None:
    """Execute a notebook, and leave it in the run's folder with its outputs."""
    # jsonschema would spend seconds on this optional package's grammar, for a format that no notebook has.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    import papermill  # slow to import, and --no-report does without it
    from jupyter_client.kernelspec import KernelSpecManager
    from jupyter_client.manager import AsyncKernelManager

    class ThisPython(AsyncKernelManager):
        """Ignores the installed kernels, which may belong to another environment."""

        def __init__(self, **options: Any) -> None:
            super().__init__(
                kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **_transport(sockets), **options
            )
            relay.manager = self

    relay = _Relay()
    output = _unused_name(folder, name)
    os.environ[MODE_VARIABLE] = "text" if sys.stderr.isatty() else "off"
    logging.getLogger("papermill").setLevel(logging.ERROR)
    try:
        with tempfile.TemporaryDirectory() as sockets, on_signal(relay.interrupt):
            papermill.execute_notebook(
                _literally(NOTEBOOKS / f"{name}.ipynb"),
                _literally(output),
                parameters,
                kernel_name="python3",
                kernel_manager_class=ThisPython,
                extra_arguments=list(_KERNEL_OPTIONS),
                shutdown_kernel="immediate",  # its work is on disk, and its own teardown can crash aloud
                on_cell_execute=relay.before_cell,
                on_cell_executed=relay.after_cell,
                progress_bar=False,
                stderr_file=sys.stderr,
            )
    except papermill.PapermillExecutionError as error:
        if error.ename == KeyboardInterrupt.__name__:
            raise KeyboardInterrupt from error
        if error.ename == ModuleNotFoundError.__name__ and (missing := re.search("'(.+?)'", error.evalue)):
            raise ModuleNotFoundError(error.evalue, name=missing[1]) from error
        if error.traceback == [reworded(error.evalue, PARAMETERS)]:  # as any KgworkError shows itself
            raise KgworkError(error.evalue) from error
        raise KgworkError(
            f"The {name} notebook failed: {error.ename}: {error.evalue}\nSee {output}."
        ) from error
    except Stopped as error:
        raise KeyboardInterrupt from error
    except RuntimeError as error:
        raise KgworkError(
            f"The {name} notebook's kernel stopped ({error}). Run the command again."
        ) from error
    finally:
        del os.environ[MODE_VARIABLE]


def _transport(folder: str) -> dict[str, str]:
    """Unix sockets where they can be had: kernels that start together may pick the same TCP port."""
    stem = os.path.join(folder, "k")
    return {"transport": "ipc", "ip": stem} if os.name == "posix" and len(os.fsencode(stem)) < 100 else {}


def _unused_name(folder: Path, name: str) -> Path:
    """A second apply must not overwrite the record of the first."""
    for attempt in itertools.count(1):
        path = folder / (f"{name}.ipynb" if attempt == 1 else f"{name}-{attempt}.ipynb")
        try:
            path.touch(mode=0o600, exist_ok=False)
            break
        except FileExistsError:
            continue
    return path


def _literally(path: Path) -> str:
    """papermill passes a path through `str.format`."""
    return str(path.resolve()).replace("{", "{{").replace("}", "}}")


def copy_notebooks(folder: Path) -> list[str]:
    """One that is already there may hold the user's edits, and stays. Returns the names of the new ones."""
    copied = []
    for notebook in sorted(NOTEBOOKS.glob("*.ipynb")):
        with contextlib.suppress(FileExistsError), (folder / notebook.name).open("xb") as file:
            file.write(notebook.read_bytes())
            copied.append(notebook.name)
    return copied


def open_lab(options: list[str]) -> NoReturn:
    if not importlib.util.find_spec("jupyterlab"):
        raise KgworkError(
            "JupyterLab is not installed. In kgwork's folder, `make lab` installs it and opens it."
        )
    if copied := copy_notebooks(Path.cwd()):
        print(f"Copied {', '.join(copied)} to this folder.", flush=True)
    # Defaults that add a button "Run all". JupyterLab reads them beside the user's own settings.
    folders = os.environ.get("JUPYTER_CONFIG_PATH"), str(Path(__file__).with_name("jupyter"))
    os.environ["JUPYTER_CONFIG_PATH"] = os.pathsep.join(filter(None, folders))
    command = [sys.executable, "-m", "jupyterlab", "--LabApp.default_url=/lab/tree/explore.ipynb", *_OFFLINE]
    if sys.platform == "win32":  # where `execv` does not quote its arguments, and returns to the prompt
        with on_signal(lambda: None):  # the console gives Ctrl-C to JupyterLab too
            sys.exit(subprocess.call([*command, *options]))
    # JupyterLab takes this process's place, so that Ctrl-C reaches it alone.
    os.execv(sys.executable, [*command, *options])
