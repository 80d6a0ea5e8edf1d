"""What the panel beside a picture says of an entity or a fact, as HTML."""

from kgwork._api.exploring import Exploration
from kgwork._api.network import Network, network_of
from kgwork._base.errors import counted
from kgwork._report.changes import visible
from kgwork._report.edits import joiner
from kgwork._report.excerpts import excerpt_html
from kgwork._report.words import shortened
from kgwork._snapshot.snapshot import Element
from kgwork._workbench.parts import text

_LONGEST = 400  # characters of a description
_SAID_OF_A_FACT = "description", "justification"  # where a profile names no such property


def type_and_degree(network: Network, entity: int) -> str:
    facts = counted(int(network.degrees.get(entity, 0)), "fact")
    return f"{network.types[entity]}, {facts}" if entity in network.types else facts


def fact_name(network: Network, start: int, kind: str, end: int) -> str:
    tip = "—" if network.profile.facts.undirected else "→"
    return f"{network.names[start]} {f'—{kind}' if kind else ''}{tip} {network.names[end]}"


def descriptions(exploration: Exploration, facts: list[int]) -> dict[int, str]:
    separator = joiner(exploration.snapshot.profile) or "\n"
    found = exploration.fact_descriptions(facts) if facts else {}
    return {fact: said.replace(separator, " ") for fact, said in found.items()}


def of_entity(exploration: Exploration, entity: int) -> tuple[str, str]:
    """Its heading, and the rest."""
    network, profile = network_of(exploration), exploration.snapshot.profile
    values = dict(visible(exploration.properties(entity), joiner(profile)))
    said = next((values[name] for name in profile.nodes["entity"].prose if values.get(name)), "")
    heading = text(network.names[entity], "picture-title") + text(type_and_degree(network, entity), "quiet")
    return heading, _details(exploration, ("entity", entity), said)


def of_fact(exploration: Exploration, fact: int) -> str:
    network = network_of(exploration)
    row = network.facts.loc[[fact]]
    start, end, kind = row["start"].item(), row["end"].item(), network.fact_types(row).get(fact, "")
    heading = text(fact_name(network, start, kind, end), "picture-title")
    values = dict(visible(exploration.fact_properties(fact), joiner(network.profile)))
    names = network.profile.facts.prose or _SAID_OF_A_FACT
    said = "\n".join(values[name] for name in names if values.get(name))
    return heading + _details(exploration, ("fact", fact), said)


def _details(exploration: Exploration, element: Element, said: str) -> str:
    findings = network_of(exploration).findings.get(element, [])
    excerpts = exploration.excerpts([element], 2).get(element, [])
    return "".join(
        [
            *(text(f"Finding: {title}", "warning") for title in findings),
            text(shortened(said, _LONGEST), "picture-said") if said else "",
            text("In the text", "subheading"),
            "".join(map(excerpt_html, excerpts)) or text("No sentence of its sources was found.", "quiet"),
        ]
    )
