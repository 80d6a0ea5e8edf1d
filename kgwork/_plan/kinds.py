"""The kinds of repair. The command line, the settings, the report and `maintain` all go by this table."""

from typing import Literal, NamedTuple

FORGET, CUT, MERGE, EDIT, RETRACT = "forget", "cut", "merge", "edit", "retract"
COMMIT = "commit"  # in a journal only: a commit is not planned


class Kind(NamedTuple):
    explanation: str  # for the reviewer
    # It gives the badge its colour. `maintain` makes what only adds first, and with no grace period.
    effect: Literal["adds", "trims", "removes", "joins", "corrects"]
    in_bulk: Literal["always", "if confirmed", "never"] = "always"  # whether approving all takes it
    unattended: Literal["by default", "if listed", "never"] = "never"  # in the `kinds` of `maintain`
    whole: bool = False  # a plan's repairs of this kind are approved and applied together, or not at all
    fails: bool = True  # whether `audit --check` fails while one is proposed
    erases: bool = False  # nothing may be made from what it removes, not even a stand-in for a vector


KINDS = {
    "normalize": Kind(
        "Moves a link from a chapter or paragraph to its document.", "adds", unattended="by default"
    ),
    "link": Kind(
        "Ties an entity to a live source that it, or a fact of it, cites.", "adds", unattended="by default"
    ),
    "prune": Kind("Takes dead references out of a property.", "trims", unattended="by default"),
    "delete": Kind(
        "Removes what no source supports, with its relationships.", "removes", unattended="by default"
    ),
    "restore": Kind("Puts back what the graph has lost, from a store beside it.", "adds"),
    "embed": Kind("Gives something the vector that it lacks.", "adds", unattended="if listed", fails=False),
    "drop": Kind(
        "Removes the rows that something has left in the stores beside the graph.",
        "trims",
        unattended="if listed",
        fails=False,
    ),
    "discard": Kind(
        "Removes rows that may be the last copy of what the graph has lost.",
        "removes",
        in_bulk="never",
        fails=False,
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
    ),
    RETRACT: Kind(
        "Removes a fact that its sources do not seem to state. Your rejection is remembered.",
        "removes",
        in_bulk="never",
        fails=False,
    ),
    MERGE: Kind(
        "Makes two entities one, with every source, spelling and fact. Your decision is remembered.",
        "joins",
        in_bulk="if confirmed",
    ),
    EDIT: Kind("Makes a correction that a person wrote.", "corrects", unattended="if listed"),
}


def is_whole(kind: str) -> bool:
    return kind in KINDS and KINDS[kind].whole


def erases(kind: str) -> bool:
    """True of a forget's steps and of its cuts, which are undone together."""
    return kind in KINDS and KINDS[kind].erases


def only_adds(kind: str) -> bool:
    return KINDS[kind].effect == "adds"
