"""A report in a real browser, with no network."""

import contextlib
import shutil
from pathlib import Path

import pytest

from tests.helpers.browsers import downloaded

in_each_browser = pytest.mark.parametrize(
    "show", ["browser", "firefox"], ids=["chromium", "firefox"], indirect=True
)


@contextlib.contextmanager
def mailed_pages(browser):
    """Opens a page as it would come by mail: alone in a folder. No request may leave it."""
    contexts, requests, errors = [], [], []

    def open_page(path, **options):
        Path("mail").mkdir(exist_ok=True)
        copy = Path(shutil.copy(Path(path, "report.html") if Path(path).is_dir() else path, "mail")).resolve()
        phone = {"viewport": {"width": 400, "height": 800}}
        contexts.append(browser.new_context(offline=True, **phone | options))
        page = contexts[-1].new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: errors.append(message.text))
        page.goto(copy.as_uri())
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert [url for url in requests if not (url.startswith("file:") and url.endswith(".html"))] == []
    assert errors == []


def download(page, name="Reviewer"):
    page.fill("#reviewer", name)
    return downloaded(page, lambda: page.click("#download"))
