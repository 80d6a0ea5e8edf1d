"""From a snapshot to a draft of all its repairs. This is where an audit's planners are called."""

from collections.abc import Sequence

from kgwork._matching.records import Matching
from kgwork._matching.verdicts import Verdict
from kgwork._models.chat import Ask
from kgwork._plan.draft import Draft, mark_unconfirmed
from kgwork._planners.companions import note_stand_ins, plan_companions
from kgwork._planners.confirmation import doubt_side_effects
from kgwork._planners.edit.forgetting import yield_to_forget
from kgwork._planners.edit.planner import PlannedEdits
from kgwork._planners.edit.repairs import add_edits
from kgwork._planners.embeddings import plan_embeddings
from kgwork._planners.forget.planner import NOTHING, ToForget, plan_with_forget
from kgwork._planners.joins import plan_joins
from kgwork._planners.merge.planner import plan_merges
from kgwork._planners.retract.planner import Judged, plan_retractions
from kgwork._planners.validate import validate_profile
from kgwork._rules.follow_ups import not_updated
from kgwork._rules.protocol import Rules
from kgwork._snapshot.requests import Asking


def plan_repairs(
    rules: Rules,
    forget: ToForget = NOTHING,
    matching: Matching | None = None,
    verdicts: Sequence[Verdict] = (),
    *,
    can_embed: bool = False,
    ask: Ask | None = None,
    edits: PlannedEdits | None = None,
    judged: Judged | None = None,
) -> Asking[Draft]:
    """With `matching`, it plans merges too, and with `judged`, retractions."""
    edited = edits.to_keep() if edits else set()
    draft = yield from plan_with_forget(rules, forget, ask, edited)
    if edits and draft.forgotten:
        yield from yield_to_forget(draft, rules, edits)
    steps = [step.edit for step in edits.steps] if edits else []
    draft.edited = {node for edit in steps if not edit.old_type for node in (*edit.entities, *edit.ends())}
    yield from plan_embeddings(draft, can_embed=can_embed, for_edits=any(edit.texts for edit in steps))
    draft.profile_doubts += validate_profile(rules.snapshot)
    plan_companions(draft, rules.comparison, can_embed=can_embed)
    if rules.snapshot.profile.records_sources:  # or else two equal facts may be two events
        yield from plan_joins(draft)
    doubt_side_effects(draft, rules)
    if judged:
        plan_retractions(draft, rules, judged, edited)
    if matching:
        yield from plan_merges(draft, rules, matching, verdicts)
    if not can_embed:
        note_stand_ins(draft)
    if edits:
        add_edits(draft, rules, edits, can_embed=can_embed)
    why = "is in doubt" if rules.snapshot.profile.doubts else "matches nothing in the graph"
    for repair in draft.repairs if draft.profile_doubts else ():
        mark_unconfirmed(repair, f"a part of the profile {why}")
    draft.findings += not_updated(draft)
    return draft
