"""Write the parts of the manual that come from the code: the commands, the checks and the kinds of repair.

Run it as `python -m devtools.command_reference`. It replaces what stands between two markers in a page.
"""

import inspect
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import click

from kgwork._checks.registry import CHECKS
from kgwork._cli.main import cli
from kgwork._plan.kinds import KINDS

REFERENCE = Path(__file__).resolve().parent.parent / "docs" / "reference"
_GENERATED = re.compile(r"(<!-- generated: (\w+)\b[^\n]*-->\n).*?(<!-- end -->)", re.DOTALL)


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [" | ".join(cell.replace("|", r"\|") for cell in row) for row in (headings, *rows)]
    lines.insert(1, " | ".join("---" for _ in headings))
    return "\n".join(f"| {line} |" for line in lines)


def _markdown(text: str) -> str:
    """Help is plain text, in which an option has no backticks and <time> is no tag."""
    return re.sub(r"`.*?`|(--[a-z][\w-]*|\S*<\w+>[\w-]*)", lambda m: f"`{m[1]}`" if m[1] else m[0], text)


def _contexts(parent: click.Context) -> Iterator[click.Context]:
    """One for each command that can be run."""
    if not isinstance(parent.command, click.Group):
        yield parent
        return
    for name, command in parent.command.commands.items():
        yield from _contexts(click.Context(command, parent, info_name=name))


def _command(context: click.Context) -> str:
    command = context.command
    options = [option for option in command.params if isinstance(option, click.Option)]
    records = [record for option in options if (record := option.get_help_record(context))]
    pieces = [piece for piece in command.collect_usage_pieces(context) if records or piece != "[OPTIONS]"]
    parts = [
        f"## {context.command_path}",
        f"```text\n{' '.join([context.command_path, *pieces])}\n```",
        _markdown(inspect.cleandoc(command.help or "")),
    ]
    if records:
        parts.append(_table(["Option", "Meaning"], ((f"`{n}`", _markdown(text)) for n, text in records)))
    return "\n\n".join(parts)


def commands() -> str:
    return "\n\n".join(
        map(_command, _contexts(click.Context(cli, info_name="kgwork", **cli.context_settings)))
    )


def checks() -> str:
    rows = (
        (f"`{name}`", _markdown(check.looks_for), "yes" if check.fails else "no")
        for name, check in CHECKS.items()
        if check.among
    )
    return _table(["Name", "What it looks for", "Fails `--check`"], rows)


def notes() -> str:
    rows = ((f"`{name}`", check.title, check.looks_for) for name, check in CHECKS.items() if not check.among)
    return _table(["Name", "Title in the report", "Meaning"], rows)


def kinds() -> str:
    in_bulk = {"if confirmed": "if confident"}
    rows = (
        (f"`{name}`", kind.explanation, in_bulk.get(kind.in_bulk, kind.in_bulk), kind.unattended)
        for name, kind in KINDS.items()
    )
    return _table(["Kind", "What it does", "Taken by `approve --all`", "Made by `maintain`"], rows)


def regenerated(page: str) -> str:
    parts = {part.__name__: part for part in (commands, checks, notes, kinds)}
    return _GENERATED.sub(lambda found: f"{found[1]}\n{parts[found[2]]()}\n\n{found[3]}", page)


def main() -> None:
    for path in sorted(REFERENCE.glob("*.md")):
        page = path.read_text(encoding="utf-8")
        if (fresh := regenerated(page)) != page:
            path.write_text(fresh, encoding="utf-8")
            print(f"Updated {path.name}.")


if __name__ == "__main__":
    main()
