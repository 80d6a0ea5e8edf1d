"""Other tools' rules for duplicates, written again from descriptions. Each compares all pairs."""

import re
from collections.abc import Sequence
from itertools import combinations

import networkx as nx
import numpy as np
from rapidfuzz import fuzz, process, utils
from rapidfuzz.distance import Levenshtein


def neo4j_graphrag(left: Sequence[str], right: Sequence[str]) -> np.ndarray:
    """Its fuzzy resolver: WRatio from 80, in lower case and without punctuation."""
    return (
        process.cdist(left, right, scorer=fuzz.WRatio, processor=utils.default_process, score_cutoff=80) > 0
    )


def graph_builder(left: Sequence[str], right: Sequence[str]) -> np.ndarray:
    """LLM Graph Builder: one name within the other, or under 3 edits apart. Without its embedding rule."""
    left, right = [name.lower() for name in left], [name.lower() for name in right]
    within = np.array([[(len(a) > 2 and a in b) or (len(b) > 2 and b in a) for b in right] for a in left])
    near = process.cdist(left, right, scorer=Levenshtein.distance, score_cutoff=3) < 3
    return within | (near & np.logical_or.outer([len(a) > 5 for a in left], [len(b) > 5 for b in right]))


def folded(left: Sequence[str], right: Sequence[str]) -> np.ndarray:
    """Equal but for case, punctuation and a final s."""
    a, b = (
        np.array([re.sub(r"[\W_]", "", name.lower()).removesuffix("s") for name in side])
        for side in (left, right)
    )
    return a[:, None] == b


def chained(pairs: set[tuple[int, int]]) -> set[tuple[int, int]]:
    """Every pair within the groups that overlapping pairs make."""
    groups = nx.connected_components(nx.Graph(list(pairs)))
    return {pair for group in groups for pair in combinations(sorted(group), 2)}


RULES = {
    "neo4j-graphrag's fuzzy resolver": neo4j_graphrag,
    "LLM Graph Builder's text rules": graph_builder,
    "Equal after folding": folded,
}
