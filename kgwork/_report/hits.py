"""What the command and the dashboard say of a search's hits."""

from collections import Counter
from collections.abc import Sequence

from kgwork._base.errors import listing
from kgwork._base.text import fold_for_search
from kgwork._report.words import brief
from kgwork._search.hits import Hit

NO_HIT = "No hit has all these words."
NO_SENTENCE = "No sentence is recorded."
_PASSAGES = ("chunk", "document")


def title_of(hit: Hit) -> str:
    """A chunk's own name is often a hash."""
    return brief(hit.source_name or hit.name if hit.kind in _PASSAGES else hit.name)


def details_of(hits: Sequence[Hit]) -> list[str]:
    """With the tenant where there are several, and the key where namesakes would still look alike."""
    has_tenants = len({hit.tenant for hit in hits}) > 1
    looks = [(hit.kind, fold_for_search(hit.name), hit.type, hit.tenant, hit.source_name) for hit in hits]
    counts = Counter(looks)
    return [
        ", ".join(
            filter(
                None,
                [
                    hit.kind,
                    hit.type.strip('"'),
                    f"tenant {hit.tenant}" * bool(has_tenants and hit.tenant),
                    _key_of(hit) * (counts[look] > 1),
                    "by meaning" * (hit.matched == "meaning"),
                ],
            )
        )
        for hit, look in zip(hits, looks, strict=True)
    ]


def origin_of(hit: Hit) -> str:
    """Its documents, the one that is quoted first."""
    first = brief(hit.source_name) or "no source"
    nearest = "not named there; this is the nearest sentence of " * bool(hit.excerpt and not hit.named)
    return "; ".join(filter(None, [nearest + first, also_in(hit)]))


def also_in(hit: Hit) -> str:
    return f"also in {listing(map(brief, hit.sources[1:]))}" if hit.sources[1:] else ""


def _key_of(hit: Hit) -> str:
    if hit.id and hit.id != hit.name:
        return f"key {brief(hit.id)}"
    return f"node #{hit.entities[0][0]}" if hit.kind == "entity" else ""
