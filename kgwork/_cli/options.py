"""What the commands share: common options, exit statuses, and how their words are read."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])

FAILED = 1
FOUND_SOMETHING = 3
SKIPPED_SOMETHING = 4
READER_LEFT = 141  # what a shell reports for a process that SIGPIPE has ended

graph_option = click.option(
    "--graph",
    metavar="GRAPH",
    help="The graph: a file, a GraphRAG or LightRAG folder, or a neo4j://, neo4j+s:// or bolt:// address. "
    "The default is NEO4J_URI.",
)
run_graph_option = click.option(
    "--graph",
    metavar="GRAPH",
    help="The graph. The default is the run's own file or folder, or NEO4J_URI if the run was on a server.",
)
report_option = click.option(
    "--no-report",
    is_flag=True,
    help="Write no notebook and no HTML page. This is faster, and does the same to the graph.",
)


def _without_password(_: click.Context, __: click.Parameter, sources: str | None) -> str | None:
    """It is refused here, before it could reach a notebook's parameters."""
    from kgwork._frameworks.address import address_in  # which other commands can do without

    address_in(sources)
    return sources


def scope_options(command: F) -> F:
    """What an audit reads, and how it understands that."""
    profile = click.option(
        "--profile",
        metavar="NAME|FILE",
        help="The profile, which says what the graph's labels mean: a built-in name or a TOML file. "
        "The default is the one in kgwork.toml, or else the built-in one that fits.",
    )
    sources = click.option(
        "--sources",
        metavar="DIR|URL",
        callback=_without_password,
        help="Where the chunks, documents and vectors are, if they are kept outside the graph, as with "
        "LightRAG on Neo4j: a folder, or postgresql://user@host/database. Apply and undo write there too.",
    )
    tenant = click.option(
        "--tenant", metavar="NAME", help="Read only this Graphiti group or LightRAG workspace."
    )
    return profile(sources(tenant(command)))


def at_most_one(options: dict[str, object]) -> None:
    """Of these options, each with its value."""
    given = [name for name, value in options.items() if value not in (None, False, ())]
    if len(given) > 1:
        raise click.UsageError(f"{' and '.join(given)} cannot be used together.")


class Command(click.Command):
    """Reads the words more strictly than click does, and lets an option take several choices.

    click would take `--run --dry-run` to name a folder, and commit for real.
    """

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with_value = {
            name: option
            for option in self.params
            if isinstance(option, click.Option) and not option.is_flag
            for name in option.opts
        }
        named, positional, words = [], [], list(args)
        while words and (word := words.pop(0)) != "--":
            if option := with_value.get(word):
                if not words or _is_option(words[0]):
                    raise click.UsageError(f"{word} needs a value.", ctx)
                named += [word, words.pop(0)]
                while option.multiple and words and words[0] in getattr(option.type, "choices", ()):
                    named += [word, words.pop(0)]
            elif _is_option(word):
                named.append(word)
            else:
                positional.append(word)
        return super().parse_args(ctx, [*named, "--", *positional, *words])


class CommandGroup(click.Group):
    command_class = Command

    def list_commands(self, ctx: click.Context) -> list[str]:
        """In the order of their use, and not of the alphabet."""
        return list(self.commands)


def _is_option(word: str) -> bool:
    """A negative number is none, and neither is text with a space."""
    return bool(re.fullmatch(r"--|--?[^\s\d.=][^\s=]*(=.*)?", word, re.DOTALL))
