"""Checks on what is stored for nodes and facts: embeddings, rows outside the graph, and labels."""

from __future__ import annotations

import numpy as np

from kgwork._base.errors import listing
from kgwork._checks.check import Examined, check
from kgwork._snapshot.columns import have, ids, labelled, rows
from kgwork._snapshot.embeddings import embeddings_in
from kgwork._snapshot.findings import Checked, Row
from kgwork._snapshot.snapshot import Element, GraphSnapshot, stand_ins_in


@check(
    "Embeddings of mixed length",
    "Embeddings whose length is not the usual one.",
    among="embeddings",
    fails=True,
)
def mixed_embeddings(graph: Examined) -> Checked:
    snapshot, examined = graph.snapshot, 0
    found: list[Row] = []
    for role, name, (elements, lengths, _) in embeddings_in(snapshot):
        if len(elements):
            _, firsts, counts = np.unique(lengths, return_index=True, return_counts=True)
            usual = int(lengths[firsts[counts == counts.max()].min()])  # in a tie, the one that came first
            examined += len(elements)
            odd = lengths != usual
            found += [
                _row(snapshot, (role, number), f"{name} {_size(length)}, and most have {usual:,}")
                for number, length in zip(elements[odd].tolist(), lengths[odd].tolist(), strict=True)
            ]
    return Checked(examined, found)


def _size(length: int) -> str:
    return f"has {length:,} values" if length else "is empty or no list of numbers"


@check(
    "Stale rows outside the graph",
    "Rows of a source list under --sources whose entity or fact is not in the graph.",
    among="rows",
    fails=True,
)
def stale_outside_rows(graph: Examined) -> Checked:
    snapshot, examined = graph.snapshot, 0
    found: list[Row] = []
    for rule in snapshot.profile.references:
        if snapshot.outside and rule.full_list:
            stored = snapshot.outside.rows(rule.full_list.file)
            present = {snapshot.row_key((rule.on, number), rule) for number in ids(snapshot.of_role(rule.on))}
            examined += len(stored)
            found += [(key, rule.full_list.file, None) for key in stored if key not in present]
    return Checked(examined, found)


@check(
    "Missing embeddings",
    "Nodes and facts that lack an embedding which their like have.",
    among="nodes and facts",
)
def missing_embeddings(graph: Examined) -> Checked:
    """A property that none of a role's elements has is not in use, and is missing nowhere."""
    snapshot, examined = graph.snapshot, 0
    found: list[Row] = []
    for role, name, measured in embeddings_in(snapshot):
        if len(measured.ids):
            elements = snapshot.of_role(role).index
            examined += len(elements)
            found += [
                _row(snapshot, (role, number), f"no {name}")
                for number in elements[~have(snapshot.of_role(role), name)].tolist()
                if not _has_no_vector(snapshot, role, number)
            ]
    beside = graph.rules.comparison
    found += [
        _row(snapshot, element, f"no row in {place.table}") for element, place in beside.missing.items()
    ]
    return Checked(examined + beside.vectors, found)


def _has_no_vector(snapshot: GraphSnapshot, role: str, node: int) -> bool:
    """A group that the user made and named is not embedded, as the model's communities are."""
    return role == "community" and snapshot.profile.nodes["community"].is_named_by_user(snapshot.labels[node])


@check(
    "Embeddings of zeros",
    "Embeddings that are all zeros, or have a value that is not a number. No search can rank them.",
    among="embeddings",
)
def zero_embeddings(graph: Examined) -> Checked:
    snapshot, every = graph.snapshot, list(embeddings_in(graph.snapshot))
    unusable = [
        ((role, number), name)
        for role, name, measured in every
        for number in measured.ids[measured.unusable].tolist()
    ]
    stand_ins = set(stand_ins_in(snapshot) if unusable else ())  # these have a check of their own
    found = [
        _row(snapshot, element, f"{name} is all zeros, or has a value that is not a number")
        for element, name in unusable
        if (element, name) not in stand_ins
    ]
    return Checked(sum(len(measured.ids) for _, _, measured in every), found)


@check(
    "Labels that clash",
    "Nodes that have a source's label and are none. They never count as one.",
    among="nodes",
)
def label_clashes(graph: Examined) -> Checked:
    snapshot = graph.snapshot
    specs = snapshot.profile.nodes.items()
    reserved = {label for role, spec in specs if role in ("chunk", "document") for label in spec.labels}
    nodes = snapshot.nodes
    is_other = nodes["examined"] & ~nodes["role"].isin(["chunk", "document"])
    found = [
        snapshot.row(node, f"{role or 'node'} labelled {listing(sorted(reserved & set(labels)))}")
        for node, role, labels in rows(nodes[is_other & labelled(nodes, *reserved)], "role", "labels")
    ]
    return Checked(int(is_other.sum()), found)


def _row(snapshot: GraphSnapshot, element: Element, detail: str) -> Row:
    """These checks list nodes and facts together, so a subject begins with its role."""
    return snapshot.subject(element), detail, element
