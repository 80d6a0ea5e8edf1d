"""The labelled sets of the matching benchmark, and made-up names to time it on."""

import csv
import random
from collections import Counter, defaultdict
from itertools import accumulate, combinations
from pathlib import Path

from kgwork._matching.records import Record

Pairs = set[tuple[int, int]]


def biored(data: Path) -> tuple[list[Record], Pairs]:
    """Each distinct type and mention. Two with the same most frequent concept id are a true pair."""
    concepts, sources = defaultdict(Counter), defaultdict(set)
    for line in (data / "biored" / "Dev.PubTator").read_text(encoding="utf-8").splitlines():
        cells = line.split("\t")
        if len(cells) == 6 and cells[4] != "SequenceVariant" and cells[5] != "-" and "," not in cells[5]:
            abstract, _, _, text, kind, concept = cells
            concepts[kind, text][concept] += 1
            sources[kind, text].add(abstract)
    bearers = defaultdict(list)
    for place, ((kind, _), counts) in enumerate(concepts.items()):
        bearers[kind, counts.most_common(1)[0][0]].append(place)
    records = [Record(text, kind, sources=frozenset(sources[kind, text])) for kind, text in concepts]
    return records, {pair for places in bearers.values() for pair in combinations(places, 2)}


def dblp_acm(data: Path) -> tuple[Path, Path, set[tuple[str, str]]]:
    folder = data / "er-dblp-acm"
    with open(folder / "gt.csv", newline="") as file:
        truth = {(row["D1"], row["D2"]) for row in csv.DictReader(file, delimiter="%")}
    return folder / "dblp.csv", folder / "acm.csv", truth


def quality(found: set, truth: set) -> tuple[float, float, float]:
    """Precision, recall and F1."""
    right = len(found & truth)
    return right / max(len(found), 1), right / len(truth), 2 * right / (len(found) + len(truth))


def made_up_names(size: int) -> tuple[list[Record], Pairs]:
    """People, companies, topics and products, whose words are as unevenly common as real ones.

    A tenth are variants of an earlier name: those pairs are returned too.
    """
    rng = random.Random(0)
    syllables = [a + b + c for a in "bcdfghklmnprstvz" for b in "aeiou" for c in ("", "", "n", "r", "l", "s")]
    words = ["".join(rng.choices(syllables, k=rng.randint(2, 4))) for _ in range(60_000)]
    zipf = list(accumulate(1 / (rank + 5) for rank in range(len(words))))

    def some(count: int) -> str:
        return " ".join(rng.choices(words, cum_weights=zipf, k=count))

    def varied(name: str) -> str:
        at = rng.randrange(2, len(name))
        return rng.choice([name.upper(), name.replace(" ", "-"), name[:at] + name[at + 1 :], f"{name} (old)"])

    makers = {
        "Person": lambda: f"{rng.choice(words[-800:])} {some(1)}".title(),
        "Company": lambda: (
            f"{some(rng.randint(1, 2)).title()} {rng.choice(['Inc.', 'Ltd', 'Group', 'Bank'])}"
        ),
        "Topic": lambda: some(rng.randint(2, 4)),
        "Product": lambda: f"{some(2).title()} {rng.choice('ABCXZ')}{rng.randint(1, 999)}",
    }
    records: list[Record] = []
    planted: Pairs = set()
    for place in range(size):
        sources = frozenset({f"doc-{place // 25}"})
        if place and rng.random() < 0.1:
            earlier = rng.randrange(place)
            records.append(Record(varied(records[earlier].name), records[earlier].type, sources=sources))
            planted.add((earlier, place))
        else:
            kind = rng.choice(list(makers))
            records.append(Record(makers[kind](), kind, sources=sources))
    return records, planted
