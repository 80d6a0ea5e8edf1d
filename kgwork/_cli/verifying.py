"""The command verify."""

from pathlib import Path

import click

from kgwork._api import verifying
from kgwork._cli.options import FOUND_SOMETHING, Command, run_graph_option
from kgwork._cli.output import say
from kgwork._verify.receipt import RECEIPT_HTML, Receipt


@click.command(cls=Command)
@click.argument("run")
@run_graph_option
def verify(run: str, graph: str | None) -> int:
    """Look for what a forget should have removed, and write a receipt.

    RUN is the folder of an audit with --forget or --forget-entity, before or after its purge. It reads the
    graph, the stores beside it and every file in its folder. It exits with 3 if it finds forgotten text,
    cannot read a place, or the forget is not in force.
    """
    receipt = verifying.verify_run(run, graph).named
    print_receipt(Path(run), receipt)
    return 0 if receipt.clean else FOUND_SOMETHING


def print_receipt(run: Path, receipt: Receipt | None) -> None:
    if receipt:
        say(receipt, f"Receipt: {run / RECEIPT_HTML}")
