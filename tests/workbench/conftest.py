import pytest
from playwright.sync_api import expect

from tests.helpers.lab import Lab, serving

expect.set_options(timeout=30_000)


@pytest.fixture(scope="session")
def _jupyterlab(tmp_path_factory):
    with serving(tmp_path_factory.getbasetemp()) as server:
        yield server


@pytest.fixture
def lab(browser, _jupyterlab):
    """A page of the one JupyterLab that the tests share. `lab.open(graph="graph.db")` gives the dashboard.

    Each `open` starts a kernel in the test's folder, which takes seconds, so do much in one.
    The kernel does not see the test's environment: write what it needs into `.env`.
    """
    with browser.new_page(viewport={"width": 1400, "height": 1800}) as page:
        yield (opened := Lab(_jupyterlab, page))
        opened.end_kernels()
