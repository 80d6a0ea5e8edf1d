"""The one table that picks an engine, by the profile's `rules`."""

from collections.abc import Callable

from kgwork._rules.links.rules import LinkRules
from kgwork._rules.no_sources import NoSourceRules
from kgwork._rules.protocol import Rules
from kgwork._rules.support.rules import SupportRules
from kgwork._snapshot.snapshot import GraphSnapshot

ENGINES: dict[str, Callable[[GraphSnapshot], Rules]] = {
    "links": LinkRules,
    "support": SupportRules,
    "none": NoSourceRules,
}


def rules_for(snapshot: GraphSnapshot) -> Rules:
    return ENGINES[snapshot.profile.rules](snapshot)
