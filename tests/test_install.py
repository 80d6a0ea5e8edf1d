"""kgwork as users get it: built from the source, installed in an environment of its own."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
PIP = [sys.executable, "-m", "pip", "--python", "env/bin/python", "install", "--quiet", "--no-compile"]
DOCUMENTS = {
    "saturn.html": "<title>Saturn</title><main><p>Christiaan Huygens found Titan in 1655. "
    "Later Giovanni Cassini added Iapetus.</p></main>",
    "clocks.md": "# Clocks\n\nThe pendulum clock is by Christian Huygens, who worked with Giovanni Cassini.",
}


def kgwork(*words):
    done = subprocess.run(["env/bin/kgwork", *map(str, words)], capture_output=True, text=True)
    return done.returncode, done.stdout, done.stderr


@pytest.fixture
def wheel():
    """With an empty environment for it, and some documents."""
    subprocess.run([sys.executable, "-m", "build", "--outdir", "dist", ROOT], check=True, capture_output=True)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "env"], check=True)
    Path("letters").mkdir()
    for name, text in DOCUMENTS.items():
        Path("letters", name).write_text(text)
    (built,) = Path("dist").glob("*.whl")
    return built


@pytest.mark.slow
def test_a_wheel_runs_the_demo_with_few_packages(wheel):
    few = tomllib.loads((ROOT / "pyproject.toml").read_text())["dependency-groups"]["demo"]
    subprocess.run([*PIP, *few], check=True)
    subprocess.run([*PIP, "--no-deps", wheel], check=True)

    status, printed, errors = kgwork("demo")
    (run,) = Path("reports").glob("*-demo")
    assert (status, errors) == (0, "")
    assert len(printed.splitlines()) < 50  # with the line of `make` about the install
    assert printed.splitlines()[-1].startswith(f"Open {run / 'report.html'}")
    assert {path.stem for path in run.glob("*.ipynb")} == {"audit", "preview", "apply"}
    assert re.findall(r'"cracked" is in (\d+) file', printed) == ["7", "0"]
    assert "Nothing that was forgotten can be retrieved." in printed
    assert kgwork("audit", "--graph", run / "sample.db", "--forget", "mars.pdf", "--no-report")[0] == 0

    assert "`make lab` installs it" in kgwork("lab")[2]
    assert "`make install` adds the rest" in kgwork("ingest", "letters", "--graph", "letters.db")[2]


@pytest.mark.stress
def test_a_plain_install_of_the_wheel_has_all_that_the_commands_need(wheel):
    subprocess.run([*PIP, wheel], check=True)
    assert kgwork("ingest", "letters", "--graph", "letters.db")[0] == 0
    assert "2  merge" in kgwork("audit", "--graph", "letters.db", "--duplicates", "--no-report")[1]
    assert kgwork("lab", "--", "--version")[0] == 0
