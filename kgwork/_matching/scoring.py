"""The score of one pair: the names' similarity, moved by the evidence and held against the thresholds."""

from kgwork._base.text import fold_name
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
from kgwork._matching.names.similarity import HOPELESS, UNLIKE, Similarity, compare_names
from kgwork._matching.record_set import ParsedRecord, RecordSet
from kgwork._matching.records import Match, Matching

SAME_MEANING = 0.97
_TITLE = 3  # main words
_OTHER_TYPE = 3  # points, as for a property that conflicts


def may_match(one: ParsedRecord, other: ParsedRecord, record_set: RecordSet) -> bool:
    a, b = one.record, other.record
    return (
        a.tenant == b.tenant
        and (record_set.across_types or not _differ_in_type(one, other))
        and (a.external_id == b.external_id or not a.external_id or not b.external_id)
    )


def _differ_in_type(one: ParsedRecord, other: ParsedRecord) -> bool:
    return bool(one.type and other.type) and one.type != other.type


def judge(left: int, right: int, record_set: RecordSet, settings: Matching) -> Match | None:
    one, other = record_set.entries[left], record_set.entries[right]
    if not may_match(one, other, record_set):
        return None
    if one.record.external_id and other.record.external_id and one.type == other.type:
        return Match(left, right, 100, True, [f"Both have the external id {one.record.external_id}."])
    similarity = similarity_of(one, other, record_set)
    if similarity.score < HOPELESS:
        return None
    evidence = weigh_evidence(one, other, record_set)
    score = min(100, similarity.score + evidence.points)
    needed = min(settings.with_metadata, settings.by_name) if evidence.agrees else settings.by_name
    if similarity.equal and similarity.score >= needed:
        score = max(score, needed)  # whatever conflicts, a person should see namesakes
    if score < needed:
        return None
    reasons = [similarity.reason, *evidence.reasons]
    doubt = _doubt(one, other, similarity, evidence, record_set)
    if doubt or evidence.conflicting or similarity.partial:
        score = min(score, below_confident(settings) - min(len(evidence.conflicting), 4))
        reasons += [doubt] if doubt else []
    if _differ_in_type(one, other):  # after the threshold, so that a type hides no pair
        score = lowered_for_type(score, settings)
        reasons.append(f"Their types differ: {one.record.type} and {other.record.type}.")
    score = round(max(score, 0), 1)
    return Match(left, right, score, score >= settings.confident and not _differ_in_type(one, other), reasons)


def below_confident(settings: Matching) -> float:
    return max(settings.confident - 1, 0)


def lowered_for_type(score: float, settings: Matching) -> float:
    return max(min(score, below_confident(settings)) - _OTHER_TYPE, 0)


def similarity_of(one: ParsedRecord, other: ParsedRecord, record_set: RecordSet) -> Similarity:
    best = names = compare_names(one.names[0], other.names[0], record_set.rules, record_set.weight)
    if len(one.names) + len(other.names) > 2 and not names.equal:
        best = max(best, _by_aliases(one, other, record_set, names.clash))
    if best.score < 75 and not names.clash and cosine(one.record, other.record) >= SAME_MEANING:
        return Similarity(75, "The names differ, but their meaning is nearly the same.")
    return best


def _by_aliases(one: ParsedRecord, other: ParsedRecord, record_set: RecordSet, clash: bool) -> Similarity:
    """If the names `clash`, only an alias that is the other's very name counts, and only for review."""
    best = UNLIKE
    for ours, theirs in ((one.names, other.names), (other.names, one.names)):
        for alias in ours[1:]:
            found = compare_names(alias, theirs[0], record_set.rules, record_set.weight)
            if found.equal:
                is_shared = record_set.aliases[alias.key] > 1  # as MS is, by two diseases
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
        best = max(best, Similarity(85, f"Both are also called “{shared[0]}”.", partial=True))
    return best


def _doubt(
    one: ParsedRecord,
    other: ParsedRecord,
    similarity: Similarity,
    evidence: PairEvidence,
    record_set: RecordSet,
) -> str:
    """Why two bearers of one name may be namesakes."""
    a, b = one.record, other.record
    if fold_name(a.name) in UNKNOWN or fold_name(b.name) in UNKNOWN:
        return "The name may only stand for a missing one."
    if (difference := _small_difference(one, other, similarity, evidence)) and not (
        neighbours_agree(a, b, record_set) or descriptions_agree(one, other, record_set)
    ):
        return f"{difference} can mean another thing, and neither neighbours nor descriptions agree."
    if not similarity.equal or evidence.agrees or not a.sources.isdisjoint(b.sources):
        return ""
    names = one.names[0].text, other.names[0].text
    # A heading is the same heading whichever of its words have capitals.
    titled = fold_name(names[0]) == fold_name(names[1]) and not any(
        name.islower() or name.isupper() for name in names
    )
    repeated = titled or max(record_set.names[name] for name in names) > 1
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


def _small_difference(
    one: ParsedRecord, other: ParsedRecord, similarity: Similarity, evidence: PairEvidence
) -> str:
    if similarity.article_or_plural and not _are_proper_names(one, other):
        return "An article or a plural"
    return "A space or a hyphen" if similarity.respaced and not evidence.telling else ""


def _are_proper_names(one: ParsedRecord, other: ParsedRecord) -> bool:
    """By their capitals. Models give capitals to any noun, so what a model named must be long as well."""
    names = one.names[0], other.names[0]
    if any(name.text.islower() for name in names) or not any(name.proper for name in names):
        return False
    if min(len(name.words) for name in names) >= _TITLE:
        return True
    extracted = any(
        record.sources or record.neighbours or record.description for record in (one.record, other.record)
    )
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
