"""The kinds of repair. The command line, the settings, the report and `maintain` all go by this table."""

from typing import Literal, NamedTuple

NEW_ENTITY = " (new entity)"  # ends the subject of a link that creates its entity
FORGET, CUT, MERGE, EDIT, RETRACT = "forget", "cut", "merge", "edit", "retract"
COMMIT = "commit"  # in a journal only: a commit is not planned
CORPUS = "corpus"  # as well: an ingest gave a document new options or a new place


class Kind(NamedTuple):
    explanation: str  # for the reviewer
    # It gives the badge its colour. `maintain` makes what only adds first, and with no grace period.
    effect: Literal["adds", "trims", "removes", "joins", "corrects"]
    in_bulk: Literal["always", "if confirmed", "never"] = "always"  # whether approving all takes it
    unattended: Literal["by default", "if listed", "never"] = "never"  # in the `kinds` of `maintain`
    whole: bool = False  # a plan's repairs of this kind are approved and applied together, or not at all
    fails: bool = True  # whether `audit --check` fails while one is proposed
    erases: bool = False  # nothing may be made from what it removes, not even a stand-in for a vector
    label: str = ""  # on a page, if its name is no plain word
    # What is wrong while one is proposed, and while several are. A count comes before each.
    problem: tuple[str, str] = ("item needs a repair", "items need a repair")


KINDS = {
    "normalize": Kind(
        "Moves a link from a passage to its document.",
        "adds",
        unattended="by default",
        label="move link",
        problem=(
            "link leads to a passage, and not to its document",
            "links lead to a passage, and not to its document",
        ),
    ),
    "link": Kind(
        "Links an entity to a source that it, or a fact of it, cites. Creates one that only facts name.",
        "adds",
        unattended="by default",
        label="add link",
        problem=(
            "link from an entity to its source is missing",
            "links from entities to their sources are missing",
        ),
    ),
    "prune": Kind(
        "Takes out what cites a source that is gone, and keeps the rest.",
        "trims",
        unattended="by default",
        label="clean up",
        problem=("item still cites something that is gone", "items still cite something that is gone"),
    ),
    "delete": Kind(
        "Removes what no source supports, with its relationships.",
        "removes",
        unattended="by default",
        problem=("item has no source that supports it", "items have no source that supports them"),
    ),
    "restore": Kind(
        "Puts back what the graph has lost, from a store beside it.",
        "adds",
        problem=(
            "item is lost from the graph, and can be put back",
            "items are lost from the graph, and can be put back",
        ),
    ),
    "embed": Kind(
        "Gives something the vector by which a search finds it.",
        "adds",
        unattended="if listed",
        fails=False,
        label="add vector",
        problem=("item may be missed by a search", "items may be missed by a search"),
    ),
    "drop": Kind(
        "Removes the rows that something has left in the stores beside the graph.",
        "trims",
        unattended="if listed",
        fails=False,
        label="remove traces",
        problem=(
            "removed item has left traces in other stores",
            "removed items have left traces in other stores",
        ),
    ),
    "discard": Kind(
        "Removes rows that may be the last copy of what the graph has lost.",
        "removes",
        in_bulk="never",
        fails=False,
        problem=(
            "item is only left as a copy outside the graph",
            "items are only left as copies outside the graph",
        ),
    ),
    FORGET: Kind(
        "Removes a document or an entity, and rebuilds what was made from it. It is approved whole.",
        "removes",
        whole=True,
        erases=True,
    ),
    CUT: Kind("Removes a sentence that may mean a forgotten entity.", "trims", in_bulk="never", erases=True),
    "join": Kind(
        "Keeps one of the facts that say the same, with the sources of all.",
        "joins",
        in_bulk="never",
        fails=False,
        problem=("fact is stored more than once", "facts are stored more than once"),
    ),
    RETRACT: Kind(
        "Removes a fact that its sources do not seem to state. Your rejection is remembered.",
        "removes",
        in_bulk="never",
        fails=False,
        problem=(
            "fact does not seem to be stated by its sources",
            "facts do not seem to be stated by their sources",
        ),
    ),
    MERGE: Kind(
        "Makes two entities one, with every source, spelling and fact. Your decision is remembered.",
        "joins",
        in_bulk="if confirmed",
        problem=("entity may be a duplicate of another", "entities may be duplicates of others"),
    ),
    EDIT: Kind(
        "Makes a correction that a person wrote.",
        "corrects",
        unattended="if listed",
        problem=("correction by a person is not yet made", "corrections by a person are not yet made"),
    ),
}


def is_whole(kind: str) -> bool:
    return kind in KINDS and KINDS[kind].whole


def erases(kind: str) -> bool:
    """True of a forget's steps and of its cuts, which are undone together."""
    return kind in KINDS and KINDS[kind].erases


def only_adds(kind: str) -> bool:
    return KINDS[kind].effect == "adds"
