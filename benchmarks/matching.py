"""Measure the resolver beside the peers' rules, then its time and memory as the names grow tenfold.

python -m benchmarks.matching [FOLDER OF THE PUBLIC DATA]
"""

import contextlib
import resource
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import peer_rules
from benchmarks.matching_data import biored, dblp_acm, made_up_names, quality
from kgwork._api.matching import match
from kgwork._matching.records import Matching
from kgwork._matching.resolver import find_matches

SIZES = (10_000, 100_000)
ROUNDS = 3


def show(title: str, truth: set, found: dict[str, set]) -> None:
    print(f"\n| {title} | Pairs | Precision | Recall | F1 |\n|---|---|---|---|---|")
    for rule, pairs in found.items():
        print(
            f"| {rule} | {len(pairs):,} | "
            + " | ".join(f"{figure:.3f}" for figure in quality(pairs, truth))
            + " |"
        )


def on_biored(data: Path) -> None:
    records, truth = biored(data)
    matches = find_matches(records, Matching())
    found = {
        "kgwork, all proposed": {matched[:2] for matched in matches},
        "kgwork, confident only": {matched[:2] for matched in matches if matched.confident},
        "kgwork, also across types, as in an audit": {
            matched[:2] for matched in find_matches(records, Matching(), across_types=True)
        },
    }
    names, types = [record.name for record in records], np.array([record.type for record in records])
    for title, rule in peer_rules.RULES.items():
        passed = np.triu(rule(names, names) & (types[:, None] == types), 1)
        found[title] = set(map(tuple, np.argwhere(passed).tolist()))
        if rule is peer_rules.neo4j_graphrag:
            found["The same, chained into groups"] = peer_rules.chained(found[title])
    show(f"BioRED: {len(records):,} names, {len(truth):,} true pairs", truth, found)


def on_dblp_acm(data: Path) -> None:
    *paths, truth = dblp_acm(data)
    pairs = match(*paths)
    confident = pairs[pairs["band"] == "confident"]
    found = {
        "kgwork, all proposed": set(zip(pairs["left"], pairs["right"], strict=True)),
        "kgwork, confident only": set(zip(confident["left"], confident["right"], strict=True)),
    }
    left, right = (pd.read_csv(path, sep="%", dtype=str, keep_default_na=False) for path in paths)
    for title, rule in peer_rules.RULES.items():
        a, b = np.nonzero(rule(list(left["title"]), list(right["title"])))
        found[f"{title}, on titles"] = set(zip(left["id"].iloc[a], right["id"].iloc[b], strict=True))
    show(f"DBLP-ACM: {len(left):,} by {len(right):,} records, {len(truth):,} true pairs", truth, found)


def timed(size: int) -> tuple[float, float, int, float]:
    """Seconds, peak megabytes, pairs, and the share of the planted variants that were found."""
    records, planted = made_up_names(size)
    find_matches(records[:10], Matching())  # imports are not timed
    start = time.perf_counter()
    matches = find_matches(records, Matching())
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return seconds, peak, len(matches), quality({matched[:2] for matched in matches}, planted)[1]


def at_scale() -> None:
    print("\n| Made-up names | Seconds | Peak MB | Pairs | Planted variants found |\n|---|---|---|---|---|")
    runs = defaultdict(list)
    for size in SIZES * ROUNDS:
        # A process each, so that one's peak and caches are not the other's.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            runs[size].append(pool.submit(timed, size).result())
    for size in SIZES:
        seconds, peak, pairs, recall = min(runs[size])
        print(f"| {size:,} | {seconds:.1f} | {peak:,.0f} | {pairs:,} | {recall:.1%} |")
    small, large = ([run[0] for run in runs[size]] for size in SIZES)
    rounds = ", ".join(f"{b / a:.1f}" for a, b in zip(small, large, strict=True))
    print(f"\nTen times the names take {min(large) / min(small):.1f} times as long, best against best.")
    print(f"Round by round: {rounds}.")


def main() -> None:
    data = (
        Path(sys.argv[1]).resolve() if sys.argv[1:] else Path(__file__).resolve().parents[2] / "shared/data"
    )
    at_scale()  # first, since a new process starts with its parent's peak
    if not data.is_dir():
        sys.exit(f"The public data is not in {data}. Name its folder to measure the quality too.")
    with tempfile.TemporaryDirectory() as empty, contextlib.chdir(empty):  # default settings
        on_biored(data)
        on_dblp_acm(data)


if __name__ == "__main__":
    main()
