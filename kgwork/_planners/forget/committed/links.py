"""The links from entities to their sources, which record what each source gave."""

from collections import defaultdict
from collections.abc import Collection

from kgwork._graph.model import Relationship
from kgwork._plan.draft import Draft
from kgwork._provenance.contributions import LINK
from kgwork._snapshot.columns import relationships_of


def links_of(draft: Draft, entities: Collection[int]) -> dict[int, list[Relationship]]:
    frame, links = draft.snapshot.relationships, defaultdict(list)
    for link in relationships_of(frame[(frame["type"] == LINK) & frame["start"].isin(entities)]):
        links[link.start].append(link)
    return links
