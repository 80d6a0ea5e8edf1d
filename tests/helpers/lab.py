"""`kgwork lab` on loopback, with nothing of the user's own Jupyter."""

import contextlib
import json
import os
import secrets
import subprocess
import sys
import time
from pathlib import Path

from playwright.sync_api import expect

SLOW = 120_000  # milliseconds, for a kernel to start on a busy machine


@contextlib.contextmanager
def jupyterlab():
    home, token = Path("jupyter").resolve(), secrets.token_hex()
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    environment = os.environ | dict.fromkeys(folders, str(home)) | {"JUPYTER_TOKEN": token}
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--port=0",
        "--LabApp.extension_manager=readonly",
    ]
    with open("lab.log", "w") as log:
        process = subprocess.Popen(
            [sys.executable, "-m", "kgwork", "lab", "--", *options], env=environment, stdout=log, stderr=log
        )
    try:
        while "is running at" not in Path("lab.log").read_text():
            assert process.poll() is None, Path("lab.log").read_text()
            time.sleep(0.1)
        port = json.loads((home / f"jpserver-{process.pid}.json").read_text())["port"]
        yield f"http://127.0.0.1:{port}/?token={token}"
    finally:
        process.terminate()
        process.wait()


def run_all_cells(page):
    expect(page.locator(".jp-StatusBar-Widget, #jp-main-statusbar")).to_contain_text("Idle", timeout=SLOW)
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.locator('.lm-Menu [data-command="runmenu:run-all"]').click()
    expect(page.locator(".kgwork")).to_be_visible(timeout=SLOW)
    return page.locator(".kgwork")
