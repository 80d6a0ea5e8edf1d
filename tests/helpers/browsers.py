"""A stock Firefox for Playwright, and downloads that work in each browser."""

import contextlib
import os
import shutil
import tempfile
import time
from pathlib import Path

# Playwright's profile turns off Firefox's updates and telemetry. These turn off its other background traffic.
QUIET_FIREFOX = {
    "app.normandy.enabled": False,
    "browser.region.network.url": "",
    "dom.push.connection.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "network.captive-portal-service.enabled": False,
    "network.dns.disabled": True,  # the tests' servers are at 127.0.0.1
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "toolkit.telemetry.unified": False,
}
_download_folders = {}


@contextlib.contextmanager
def running_firefox(playwright, program):
    with (
        tempfile.TemporaryDirectory() as downloads,
        playwright.firefox.launch(
            channel="moz-firefox",  # over WebDriver BiDi
            executable_path=program,
            downloads_path=downloads,
            firefox_user_prefs=QUIET_FIREFOX,
            env={**os.environ, "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"},  # or it ignores services.settings.server
        ) as browser,
    ):
        _download_folders[browser] = Path(downloads)
        yield browser


def downloaded(page, start):
    """The file that `start()` downloads, in the working folder."""
    folder = _download_folders.get(page.context.browser)
    if folder is None:
        with page.expect_download() as started:
            start()
        started.value.save_as(started.value.suggested_filename)
        return Path(started.value.suggested_filename)
    start()  # Playwright hears nothing of a blob that Firefox saves
    for _ in range(600):
        files = list(folder.iterdir())
        with contextlib.suppress(FileNotFoundError):
            if len(files) == 1 and files[0].suffix != ".part" and files[0].stat().st_size:
                return Path(shutil.move(files[0], files[0].name))
        time.sleep(0.05)
    raise AssertionError("Firefox downloaded nothing.")
