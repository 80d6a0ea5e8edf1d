"""`kgwork lab` on loopback, with nothing of the user's own Jupyter."""

import contextlib
import json
import os
import secrets
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import nbformat
from playwright.sync_api import expect

from kgwork._workbench.notebooks import NOTEBOOKS

SLOW = 120_000  # milliseconds, for a kernel to start on a busy machine

expect.set_options(timeout=30_000)


class Server(NamedTuple):
    address: str
    token: str
    root: Path


@contextlib.contextmanager
def serving_jupyterlab(root):
    """It serves every folder below `root`."""
    home, token, log = root / "jupyter", secrets.token_hex(), root / "lab.log"
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    users_own = ("NEO4J_", "KGWORK_", "OPENAI_", "PG", "PLATFORM_")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(users_own)}
    environment |= dict.fromkeys(folders, str(home)) | {"JUPYTER_TOKEN": token}
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--port=0",
        "--LabApp.extension_manager=readonly",
    ]
    with log.open("w") as file:
        command = [sys.executable, "-m", "kgwork", "lab", "--", *options]
        process = subprocess.Popen(command, cwd=root, env=environment, stdout=file, stderr=file)
    try:
        while "is running at" not in log.read_text():
            assert process.poll() is None, log.read_text()
            time.sleep(0.1)
        port = json.loads((home / f"jpserver-{process.pid}.json").read_text())["port"]
        yield Server(f"http://127.0.0.1:{port}", token, root)
    finally:
        process.terminate()
        process.wait()


class Lab:
    """A page of JupyterLab, whose kernel works in the current folder."""

    def __init__(self, server, page):
        self._server, self.page, self.board = server, page, page.locator(".kgwork")

    def open(self, name="explore", **parameters):
        """Run a shipped notebook, with these parameters, and return its widget."""
        notebook, path = nbformat.read(NOTEBOOKS / f"{name}.ipynb", 4), Path(f"{name}.ipynb").resolve()
        (cell,) = (cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", ()))
        cell.source += "".join(f"\n{parameter} = {value!r}" for parameter, value in parameters.items())
        nbformat.write(notebook, path)
        address, token, root = self._server
        # In a workspace of its own, which restores no other test's notebook.
        place = f"workspaces/{secrets.token_hex(4)}/tree/{quote(path.relative_to(root).as_posix())}"
        self.page.goto(f"{address}/lab/{place}?token={token}")
        expect(self.page.locator("#jp-main-statusbar")).to_contain_text("Idle", timeout=SLOW)
        self.page.locator(".jp-NotebookPanel-toolbar").get_by_text("Run all").click()
        expect(self.board).to_be_visible(timeout=SLOW)
        return self.board

    def click(self, name):
        self.board.get_by_role("button", name=name, exact=True).locator("visible=true").last.click()

    def turn_to(self, title):
        self.board.get_by_role("tab", name=title, exact=True).click()

    def shows(self, text):
        expect(self.board).to_contain_text(text, use_inner_text=True, timeout=SLOW)

    def end_kernels(self):
        address, token, _ = self._server
        request, headers = self.page.request, {"Authorization": f"token {token}"}
        self.page.goto("about:blank")
        for session in request.get(f"{address}/api/sessions", headers=headers).json():
            request.delete(f"{address}/api/sessions/{session['id']}", headers=headers)
