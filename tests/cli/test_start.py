"""What a command imports before it begins."""

import subprocess
import sys

import kgwork


def test_every_public_name_is_there_and_no_other():
    assert [name for name in dir(kgwork) if not name.startswith("_")] == sorted(kgwork.__all__)
    assert all(getattr(kgwork, name) for name in kgwork.__all__)
    assert not hasattr(kgwork, "audits")


def test_a_command_imports_no_library_that_only_other_work_needs():
    script = """
import sys
from kgwork._cli.main import cli
print(*{"numpy", "jinja2"} & sys.modules.keys())
for name in "audit", "approve", "apply", "status":
    cli.commands[name]
print(*{"papermill", "networkx", "requests", "scipy", "ipywidgets", "jinja2"} & sys.modules.keys())
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []
