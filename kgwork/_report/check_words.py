"""What the report calls the checks whose own titles are terms of the trade."""

from kgwork._report.plain import passages

_PLAIN = {
    "dead_references": ("References to what is gone", "They cite something that no longer exists."),
    "protected_dead_references": (
        "References to what is gone, in protected items",
        "They cite something that no longer exists, and stay because what is protected is never cleaned up.",
    ),
    # The share above it counts these as traced, through their facts.
    "entities_without_source": (
        "Entities with no source of their own",
        "They cite nothing that exists. One of their facts may, and then they still trace back to a source.",
    ),
    "facts_with_dead_sources": ("Facts whose sources are gone", "Nothing that they cite exists any more."),
    "facts_with_missing_end": (
        "Facts that name a missing entity",
        "The graph has only the name of one of the two things that they relate.",
    ),
    "untraced_entities": ("Entities that trace back to no source", "No document that exists is behind them."),
    "untraced_facts": ("Facts that trace back to no source", "No document that exists is behind them."),
    "repeated_relationships": (
        "Repeated connections",
        "Two things are connected more than once in the same way.",
    ),
    "self_loops": ("Facts that relate an entity to itself", "They have the same entity at both ends."),
    "hubs": (
        "Entities with very many connections",
        "They are related to 20 others or more, and ten times the average. That need not be a fault.",
    ),
    "islands": (
        "Entities cut off from the rest",
        "No chain of facts leads from them to the main part of the graph. That need not be a fault.",
    ),
}


def check_title(name: str, title: str) -> str:
    return _PLAIN[name][0] if name in _PLAIN else passages(title)


def check_meaning(name: str, looks_for: str) -> str:
    return _PLAIN[name][1] if name in _PLAIN else passages(looks_for)
