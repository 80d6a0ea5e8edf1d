"""Read what other sources gave some entities, for a commit and for its undo."""

from collections import defaultdict
from collections.abc import Iterable

from kgwork._graph.model import Lookup, Node
from kgwork._graph.store import Transaction
from kgwork._provenance.contributions import DOCUMENT, LINK, Contribution, contribution_in, sources_shown


def others_contributions(
    transaction: Transaction, source: str, nodes: Iterable[Node]
) -> dict[int, list[Contribution]]:
    """Enough of what other sources gave these entities to restate them.

    That is all of it where this source's values show, since another may take their place. Elsewhere it is
    what shows, however many sources the entity has.
    """
    shown = {node.id: sources_shown(node.properties) for node in nodes}
    whole = {node for node, sources in shown.items() if source in sources or not sources}
    wanted = {source for node, sources in shown.items() if node not in whole for source in sources}
    documents = transaction.find(Lookup(DOCUMENT, "id"), wanted) if wanted else []
    document_of = {str(key): node for key, node in documents}
    pairs = {(n, document_of[key]) for n in shown.keys() - whole for key in shown[n] if key in document_of}
    found = defaultdict(list)
    for link in [*transaction.relationships_from(whole, LINK), *transaction.relationships_between(pairs)]:
        if link.type == LINK and (given := contribution_in(link.properties)) and given.source != source:
            found[link.start].append(given)
    return found
