"""The score of one pair: the names' likeness, moved by the evidence and held against the thresholds."""

from kgwork._matching.evidence import (
    UNKNOWN,
    PairEvidence,
    cosine,
    descriptions_agree,
    neighbours_agree,
    weigh_evidence,
)
from kgwork._matching.names.abbreviations import is_short_form
from kgwork._matching.names.parsing import ParsedName
from kgwork._matching.names.similarity import UNLIKE, Likeness, compare_names
from kgwork._matching.record_set import ParsedRecord, RecordSet
from kgwork._matching.records import Match, Matching

_HOPELESS = 50
_SAME_MEANING = 0.97
_TITLE = 3  # main words


def may_match(one: ParsedRecord, other: ParsedRecord) -> bool:
    a, b = one.record, other.record
    return (
        a.tenant == b.tenant
        and (one.type == other.type or not one.type or not other.type)
        and (a.external_id == b.external_id or not a.external_id or not b.external_id)
    )


def judge(left: int, right: int, corpus: RecordSet, settings: Matching) -> Match | None:
    one, other = corpus.entries[left], corpus.entries[right]
    if not may_match(one, other):
        return None
    if one.record.external_id and other.record.external_id and one.type == other.type:
        return Match(left, right, 100, True, [f"Both have the external id {one.record.external_id}."])
    likeness = likeness_of(one, other, corpus)
    if likeness.score < _HOPELESS:
        return None
    evidence = weigh_evidence(one, other, corpus)
    score = min(100, likeness.score + evidence.points)
    needed = min(settings.with_metadata, settings.by_name) if evidence.agrees else settings.by_name
    if likeness.equal and likeness.score >= needed:
        score = max(score, needed)  # whatever conflicts, a person should see namesakes
    if score < needed:
        return None
    reasons = [likeness.reason, *evidence.reasons]
    doubt = _doubt(one, other, likeness, evidence, corpus)
    if doubt or evidence.conflicting or likeness.partial:
        score = min(score, below_confident(settings) - min(len(evidence.conflicting), 4))
        reasons += [doubt] if doubt else []
    score = round(max(score, 0), 1)
    return Match(left, right, score, score >= settings.confident, reasons)


def below_confident(settings: Matching) -> float:
    return max(settings.confident - 1, 0)


def likeness_of(one: ParsedRecord, other: ParsedRecord, corpus: RecordSet) -> Likeness:
    best = names = compare_names(one.names[0], other.names[0], corpus.rules, corpus.weight)
    if len(one.names) + len(other.names) > 2 and not names.equal:
        best = max(best, _by_aliases(one, other, corpus, names.clash))
    if best.score < 75 and not names.clash and cosine(one.record, other.record) >= _SAME_MEANING:
        return Likeness(75, "The names differ, but their meaning is nearly the same.")
    return best


def _by_aliases(one: ParsedRecord, other: ParsedRecord, corpus: RecordSet, clash: bool) -> Likeness:
    """If the names `clash`, only an alias that is the other's very name counts, and only for review."""
    best = UNLIKE
    for ours, theirs in ((one.names, other.names), (other.names, one.names)):
        for alias in ours[1:]:
            found = compare_names(alias, theirs[0], corpus.rules, corpus.weight)
            if found.equal:
                is_shared = corpus.aliases[alias.key] > 1  # as MS is, by two diseases
                whose = "several names" if is_shared else "one"
                reason = f"“{alias.text}” is an alias of {whose}, and the name of the other."
                partial = clash or is_shared
                best = max(best, found._replace(score=min(found.score, 95), reason=reason, partial=partial))
            elif found.score and not clash:
                reason = f"“{alias.text}” is an alias of one, and like the name of the other."
                best = max(best, found._replace(score=found.score - 2, reason=reason))
    # Two people can both be called Bob, as Windows 10 and Windows 11 are both called Windows.
    keys = {alias.key for alias in other.names[1:] if alias.key}
    if not clash and (shared := [alias.text for alias in one.names[1:] if alias.key in keys]):
        best = max(best, Likeness(85, f"Both are also called “{shared[0]}”.", partial=True))
    return best


def _doubt(
    one: ParsedRecord, other: ParsedRecord, likeness: Likeness, evidence: PairEvidence, corpus: RecordSet
) -> str:
    """Why two bearers of one name may be namesakes."""
    a, b = one.record, other.record
    if a.name.strip().lower() in UNKNOWN or b.name.strip().lower() in UNKNOWN:
        return "The name may only stand for a missing one."
    if likeness.article_or_plural and not (
        _are_proper_names(one, other)
        or neighbours_agree(a, b, corpus)
        or descriptions_agree(one, other, corpus)
    ):
        return "An article or a plural can mean another thing, and neither neighbours nor descriptions agree."
    if not likeness.equal or evidence.agrees or not a.sources.isdisjoint(b.sources):
        return ""
    names = one.names[0].text, other.names[0].text
    # A heading is the same heading whichever of its words have capitals.
    titled = names[0].casefold() == names[1].casefold() and not any(n.islower() or n.isupper() for n in names)
    repeated = titled or max(corpus.names[name] for name in names) > 1
    # A name in lower case is a common noun, which means the same in any document.
    proper = not any(name.islower() for name in names)
    if a.neighbours and b.neighbours and a.neighbours.isdisjoint(b.neighbours) and (proper or repeated):
        return "They share no document and no neighbour, so they may be namesakes."
    if not (a.sources and b.sources):
        return ""
    if any(word.kind == "number" for word in one.names[0].words):
        return "They come from separate documents, and each may number its own, as with Figure 2."
    if _is_recased_code(one.names[0], other.names[0]):
        return "They come from separate documents, and in a code the case can matter."
    if repeated:
        return "The name recurs in separate documents and nothing else is shared, so it may be generic."
    if _only_an_alias_fits(one, other):
        return "They share only an alias, and come from separate documents."
    return ""


def _are_proper_names(one: ParsedRecord, other: ParsedRecord) -> bool:
    """By their capitals. Models give capitals to any noun, so what a model named must be long as well."""
    names = one.names[0], other.names[0]
    if any(name.text.islower() for name in names) or not any(name.proper for name in names):
        return False
    if min(len(name.words) for name in names) >= _TITLE:
        return True
    extracted = any(r.sources or r.neighbours or r.description for r in (one.record, other.record))
    return not extracted and all(name.proper and not name.text.isupper() for name in names)


def _only_an_alias_fits(one: ParsedRecord, other: ParsedRecord) -> bool:
    """A merge leaves a first name as an alias, and other documents have other bearers of it."""
    ours, theirs = one.names[0], other.names[0]
    same_words = sorted(word.stem for word in ours.words) == sorted(word.stem for word in theirs.words)
    return not (same_words or ours.key == theirs.key or ours.stems == theirs.stems)


def _is_recased_code(one: ParsedName, other: ParsedName) -> bool:
    letters = ["".join(filter(str.isalpha, name.text)) for name in (one, other)]
    is_code = len(one.key) <= 4 and is_short_form(one) and is_short_form(other)
    return is_code and one.key == other.key and letters[0] != letters[1]
