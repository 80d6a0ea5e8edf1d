"""kgwork as users get it: built from the source, installed in an environment of its own."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def test_the_demo_runs_from_a_wheel():
    subprocess.run([sys.executable, "-m", "build", "--outdir", "dist", ROOT], check=True, capture_output=True)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "env"], check=True)
    pip = [sys.executable, "-m", "pip", "--python", "env/bin/python"]
    subprocess.run([*pip, "install", "--quiet", "--no-compile", *Path("dist").glob("*.whl")], check=True)
    demo = subprocess.run(["env/bin/kgwork", "demo"], capture_output=True, text=True)
    assert (demo.returncode, demo.stderr) == (0, "")
    (run,) = Path("reports").glob("*-demo")
    assert f"Open {run / 'report.html'}" in demo.stdout
    assert {path.stem for path in run.glob("*.ipynb")} == {"audit", "preview", "apply"}
    report = (run / "report.html").read_text()
    assert all(f'<option value="{kind}">' in report for kind in ("normalize", "link", "prune", "delete"))
    (merges,) = Path("reports").glob("*-demo-duplicates")
    assert '<option value="merge">' in (merges / "report.html").read_text()
    assert "The forget removes 1 document" in demo.stdout
