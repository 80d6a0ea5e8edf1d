"""Sentences that the console, the report and the dashboard share."""

import math
import re
from collections.abc import Mapping
from datetime import datetime

from kgwork._base.errors import counted
from kgwork._base.files import command_line
from kgwork._base.text import one_line
from kgwork._plan.kinds import FORGET, KINDS, MERGE, RETRACT
from kgwork._runs.summary import InText, Measured, Summary

_LOST_SHOWN = 10
_ROWS_SHOWN = 30
_OWN_CHANGES = {
    "forgotten": "Forgotten",
    "removed_by_repairs": "Removed or merged by repairs",
    "added_by_repairs": "Added or put back by repairs",
}
_HEX_AS_ZEROS = bytes.maketrans(b"123456789abcdef", b"0" * 15)
_LONG_HASH = re.compile(r"\b([0-9a-f]{12})[0-9a-f]{28,}\b")


def percent(share: float | None) -> str:
    """Never rounded up to 100."""
    return "n/a" if share is None else f"{math.floor(round(share * 1000, 6)) / 10:g}%"


def when(moment: str) -> str:
    return f"{datetime.fromisoformat(moment):%Y-%m-%d %H:%M %Z}"


def brief(text: str) -> str:
    return _LONG_HASH.sub(r"\1…", text) if len(text) >= 40 and _has_long_hash(text) else text


def _has_long_hash(text: str) -> bool:
    """It is several times as fast as the pattern, and few texts have one."""
    return b"0" * 40 in text.encode(errors="replace").translate(_HEX_AS_ZEROS)


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


def headline(measured: Measured) -> list[str]:
    """A line for each of the two shares."""
    share, in_text = measured.health.share, measured.in_text
    if share is None:
        return []
    lines = [f"References intact: {percent(share)} trace back to a live source ({traced_counts(measured)})."]
    if in_text and in_text.share is None:
        lines.append("Found in their text: not examined, since there is no text to compare with.")
    elif in_text:
        lines.append(f"Found in their text: {percent(in_text.share)} ({in_text_counts(in_text)}).")
    return lines


def traced_counts(measured: Measured) -> str:
    health, examined = measured.health, measured.examined
    return (
        f"{health.entities:,} of {counted(examined['entities'], 'entity', 'entities')} "
        f"and {health.facts:,} of {counted(examined['facts'], 'fact')}"
    )


def in_text_counts(in_text: InText) -> str:
    if in_text.share is None:
        return "There is no text to compare with."
    return (
        f"{in_text.names:,} of {counted(in_text.names_examined, 'name')}, "
        f"and both ends of {in_text.facts:,} of {counted(in_text.facts_examined, 'fact')}"
    )


def most_names_missing(measured: Measured) -> str | None:
    if not (in_text := measured.in_text) or 2 * in_text.names >= in_text.names_examined:
        return None
    return (
        "Most names are not in the text that they cite. "
        "The model may have translated them, or the chunks may not be the ones that it read."
    )


def forget_in_words(removes: Mapping[str, int]) -> str | None:
    plurals = {"document": "documents", "chunk": "chunks", "entity": "entities", "fact": "facts"}
    plurals |= {"claim": "claims", "community": "communities", "report": "reports", "template": "templates"}
    parts = [counted(n, one, many) for one, many in plurals.items() if (n := removes.get(one))]
    if lost := removes.get("leftover"):
        parts.append(f"the rows of {counted(lost, 'item')} that the graph no longer has")
    return f"The forget removes {', '.join(parts)}." if parts else None


def kinds_in_words(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{KINDS[kind].label or kind} ({count:,})" for kind, count in counts.items())


def repairs_in_words(counts: Mapping[str, int]) -> str:
    """By kind. The steps of a forget are one decision."""
    if not (others := {kind: count for kind, count in counts.items() if kind != FORGET}):
        return "the forget"
    repairs = f"{counted(sum(others.values()), 'repair')}: {kinds_in_words(others)}"
    return "the forget, and " * (FORGET in counts) + repairs


def rewrites_in_words(rewrites: Mapping[str, int]) -> str | None:
    rebuilt = [counted(count, what) for what in ("description", "report") if (count := rewrites.get(what))]
    parts = (
        [f"cuts {counted(count, 'sentence')} out of the sources"]
        if (count := rewrites.get("sentence"))
        else []
    )
    parts += [f"rebuilds {' and '.join(rebuilt)}"] if rebuilt else []
    parts += (
        [f"cleans {counted(count, 'cached answer or copy', 'cached answers and copies')}"]
        if (count := rewrites.get("cached"))
        else []
    )
    return f"It {', and '.join(parts)}." if parts else None


def since_in_words(summary: Summary) -> str | None:
    if (since := summary.since) is None:
        return None
    new, fixed = sum(since.new.values()), sum(since.fixed.values())
    difference = (
        f"{counted(new, 'new finding')}, {fixed:,} fixed" if new or fixed else "nothing new, nothing fixed"
    )
    return f"Since the audit of {when(since.created)}: {difference}."


def turnover_in_words(summary: Summary) -> list[str]:
    since = summary.since
    if not (since and (entities := since.entities) and (facts := since.facts)):
        return []

    def both(count: str) -> str:
        of_entities, of_facts = getattr(entities, count), getattr(facts, count)
        parts = (
            counted(of_entities, "entity", "entities") * bool(of_entities),
            counted(of_facts, "fact") * bool(of_facts),
        )
        return " and ".join(filter(None, parts))

    own = [f"{title}: {both(count)}." for count, title in _OWN_CHANGES.items() if both(count)]
    lines = [" ".join([f"Gained: {both('gained') or 'nothing'}. Lost: {both('lost') or 'nothing'}.", *own])]
    if not entities.by_name:
        lines.append("Only the totals were compared, since the names at that audit are not on record.")
    for what, turnover in ("entities", entities), ("facts", facts):
        if names := [shortened(one_line(name), 100) for name in turnover.lost_names[:_LOST_SHOWN]]:
            more = f"; and {turnover.lost - len(names):,} more" * (turnover.lost > len(names))
            lines.append(f"Lost {what}: {'; '.join(names)}{more}.")
    return lines


def edits_in_words(summary: Summary) -> str | None:
    if (edits := summary.edits) is None:
        return None
    counts = {"proposed": edits.proposed, "in force": edits.in_force, "not planned": edits.not_planned}
    said = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    doubtful = ", ".join(map(str, edits.found_nothing[:_ROWS_SHOWN])) + " and more" * bool(
        edits.found_nothing[_ROWS_SHOWN:]
    )
    hint = f" Check the spelling in these rows, whose old name or type the graph does not have: {doubtful}."
    return f"Edits: {said or 'none'}." + hint * bool(doubtful)


def facts_in_words(summary: Summary) -> list[str]:
    """What was judged, what was found, and how far to trust that."""
    if (facts := summary.facts) is None:
        has_text = summary.in_text and summary.in_text.facts_examined and not summary.forgets
        return ["Whether the text states each fact was not judged. `audit --facts` does that."] * bool(
            has_text
        )
    cached = f", {facts.cached:,} of them in earlier audits" * bool(facts.cached)
    left = {
        "beyond the limit": facts.beyond_limit,
        "with no text to judge by": facts.without_text,
        "on which the judge gave no verdict": facts.without_verdict,
    }
    unjudged = ", ".join(f"{count:,} {why}" for why, count in left.items() if count)
    every = counted(summary.examined["facts"], "fact")
    lines = [f"The {facts.judge} judge scored {facts.judged:,} of {every}{cached}."]
    lines[0] += f" Not judged: {unjudged}." * bool(unjudged)
    if facts.judged:
        lines.append(f"Below its threshold of {facts.threshold:g}: {counted(facts.unsupported, 'fact')}.")
    if spared := facts.unsupported - summary.repairs.get(RETRACT, 0):
        lines[-1] += (
            f" No retraction is proposed for {spared:,} of them, which are protected, edited by hand, "
            "part of another repair, or have a source that could not be read."
        )
    return [*lines, facts.trust] if facts.unsupported else lines


def rejected_in_words(summary: Summary) -> str | None:
    count = summary.rejected_earlier
    return (
        f"Rejected earlier, and left out of `approve --all`: {counted(count, 'repair')}." if count else None
    )


def audit_in_words(summary: Summary) -> list[str]:
    """What follows the verdict."""
    lines = (
        *headline(summary),
        most_names_missing(summary),
        since_in_words(summary),
        *turnover_in_words(summary),
        forget_in_words(summary.forget_removes),
        rewrites_in_words(summary.forget_rewrites),
        edits_in_words(summary),
        *facts_in_words(summary),
    )
    left = summary.left_to_a_person or summary.merges_to_review  # a summary of version 1 has only these
    doubtful = counted(left, MERGE if left == summary.merges_to_review else "repair")
    to_review = f"For a person to decide, and left out of `approve --all`: {doubtful}." * bool(left)
    return list(filter(None, [*lines, rejected_in_words(summary), to_review]))


def apply_command(run: object, graph: str, mass_delete: object) -> str:
    guard = ["--allow-mass-delete"] if mass_delete else []
    return command_line("kgwork", "apply", run, "--graph", graph, *guard)
