"""summary.json: what one audit examined, found and proposed."""

from msgspec import Struct

from kgwork._graph.model import GraphInfo
from kgwork._runs.edit_summary import EditCounts
from kgwork._runs.support import FactCounts

SUMMARY_VERSION = 1


class Health(Struct):
    """How many trace back to a live source."""

    share: float | None  # of entities and facts together; None if there are none
    entities: int
    facts: int


class InText(Struct):
    """How many are found in the text that they cite, of those that have one to compare with."""

    share: float | None  # of names and facts together; None if there are none
    names: int
    facts: int
    names_examined: int
    facts_examined: int


class Measured(Struct):
    """A graph's health at one time."""

    examined: dict[str, int]
    health: Health
    findings: dict[str, int]
    in_text: InText | None = None  # release 0.1 did not compare


class Remeasured(Measured):
    """The same after a run's repairs."""

    allowed: dict[str, int] = {}  # by check, since a threshold in percent follows the size of the graph
    only_references: bool = False  # the other checks were not made again, and `findings` lacks them


class CheckSummary(Struct):
    title: str
    looks_for: str
    among: str
    examined: int
    found: int
    allowed: int | None  # more than this fails `--check`

    @property
    def failed(self) -> bool:
        return self.allowed is not None and self.found > self.allowed


class Turnover(Struct):
    """What became of the entities, or of the facts. kgwork's own doing is neither gained nor lost."""

    gained: int
    lost: int
    forgotten: int
    removed_by_repairs: int  # or merged into another, or moved to it
    added_by_repairs: int  # or put back by an undo
    lost_names: list[str] = []  # the first of them
    by_name: bool = True  # or else only the totals were compared, so that a gain hides a loss


class Since(Struct):
    """How the findings differ from those of the audit before, as counts by check."""

    run: str
    created: str
    share: float | None
    new: dict[str, int]
    fixed: dict[str, int]
    entities: Turnover | None = None
    facts: Turnover | None = None


class Summary(Measured, kw_only=True):
    version: int
    verdict: str
    obstacle: str | None  # why the audit could not do its whole job
    passed: bool  # what `--check` goes by
    failures: list[str]  # why it did not pass
    warnings: list[str]
    created: str
    graph: GraphInfo
    profile: str
    profile_reason: str
    tenant: str | None
    sources: str | None
    imported_as: str | None  # the format of the folder that the graph was imported from
    forget: list[str]
    forget_removes: dict[str, int]
    repairs: dict[str, int]
    rejected_earlier: int
    run: str  # its folder, at the audit
    decisions: str  # the file that holds the rejections
    checks: dict[str, CheckSummary]
    elsewhere: dict[str, str]  # the stores that the plan leaves out of step, and how to update each
    plan: str  # the digest of plan.json
    merges_to_review: int = 0  # those that are not confident
    left_to_a_person: int = 0  # with those merges, all that is never approved in bulk
    since: Since | None = None
    decisions_beside: list[str] = []  # the files beside the graph whose rejections count too
    forget_entities: list[str] = []
    forget_rewrites: dict[str, int] = {}  # what it changes in what stays
    sign_of_work: str | None = None  # how the framework was seen to be writing
    edits: EditCounts | None = None
    facts: FactCounts | None = None  # with `--facts`
    duplicates: bool = False  # whether it looked for them
    forget_files: list[str] = []  # `forget`, with a file's name in the place of its document's key
    # What the command prints of the plan, which is too large to read again for that.
    unconfirmed: int = 0
    sentences_to_decide: int = 0  # that may mean an entity that is to be forgotten
    forget_excesses: list[str] | None = None  # as the guard has them; None if no forget can be approved alone

    @property
    def forgets(self) -> bool:
        """A document or an entity."""
        return bool(self.forget or self.forget_entities)
