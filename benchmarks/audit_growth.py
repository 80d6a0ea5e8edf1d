"""How the time and the memory of `kgwork audit --no-report` grow with the graph."""

import argparse
import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.repair_speed import fill, first_audit
from devtools import neo4j_server

SIZES = {"embedded": [100_000, 1_000_000, 5_000_000], "neo4j": [100_000, 500_000, 2_000_000]}


@contextlib.contextmanager
def graph_of(store: str, size: int, folder: Path) -> Iterator[str]:
    if store == "embedded":
        if not (file := folder / f"graph-{size}.db").exists():
            fill(str(file), size)
        yield str(file)
        return
    with neo4j_server.running(heap="4g", page_cache="3g") as server:
        os.environ.update(server.environment(), NEO4J_DATABASE="neo4j")
        fill(server.uri, size)
        if size < 1_000_000:  # the server compiles its queries, which a larger audit hardly notices
            first_audit(server.uri)
        yield server.uri


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stores", choices=SIZES, nargs="+", default=list(SIZES))
    parser.add_argument("--entities", type=int, nargs="+")
    parser.add_argument(
        "--keep", type=Path, help="a folder for the graph files, which a later run uses again"
    )
    options = parser.parse_args()
    folder = options.keep and options.keep.resolve()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        os.environ.update(KGWORK_NOTIFY_URL="")
        for store in options.stores:
            for size in options.entities or SIZES[store]:
                with graph_of(store, size, folder or Path(scratch)) as graph:
                    seconds, peak = first_audit(graph)
                each = f"{seconds / size * 1e6:.0f} µs and {peak * 2**20 / size / 1000:.2f} kB for each"
                print(f"  {store}, {size:,} entities: {seconds:.1f} s and {peak:.0f} MB, {each}", flush=True)


if __name__ == "__main__":
    main()
