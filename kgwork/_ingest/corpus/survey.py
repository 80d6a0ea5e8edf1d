"""How a corpus writes its words, found out before any of its documents is extracted.

So every document of a run is judged by the same counts, in whatever order and by whichever worker.
"""

import zlib
from collections.abc import Callable, Mapping, Sequence

from msgspec import structs

from kgwork._graph.store import Store
from kgwork._ingest.corpus.stored import read_corpora, read_stored
from kgwork._ingest.job import Item, Job, Result
from kgwork._ingest.structure.passages import Passage
from kgwork._ingest.structure.prose import prose_of
from kgwork._ingest.structure.usage import WordCounts, added, counts_in

# A word that is common in a corpus is so in a sample, whose cost does not grow with the corpus.
_MOST_DOCUMENTS, _MOST_PASSAGES = 200, 30


def surveyed(
    job: Job, wanted: Sequence[Item], store: Store, read: Callable[[list[Item]], Mapping[str, Result]]
) -> tuple[Job, dict[str, Result]]:
    """The job with its `usage`, and the documents that `read` found to be unreadable or unchanged."""
    if job.extractor not in ("names", "api") or job.domain.mentions or not wanted:
        return job, {}
    stored = read_corpora(store).corpora.get(job.corpus, {})
    if len(every := stored.keys() | {item.id for item in wanted}) == 1:
        return job, {}
    sample = set(sorted(every, key=lambda key: (zlib.crc32(key.encode()), key))[:_MOST_DOCUMENTS])
    unread = [item for item in wanted if item.id in sample and not job.rescore]
    given = read(unread) if unread else {}  # it may have more, from before a restart
    results = {item.id: given[item.id] for item in unread}
    counts = {key: result.words for key, result in results.items() if result.words is not None}
    for key in (sample & stored.keys()) - counts.keys():
        if found := read_stored(store, stored[key].source):
            counts[key] = words_of(found[1])
    settled = {key: result for key, result in results.items() if result.words is None}
    return structs.replace(job, usage=added(counts.values())), settled


def words_of(passages: Sequence[Passage]) -> WordCounts:
    return counts_in(prose_of(passages[:: -(-len(passages) // _MOST_PASSAGES) or 1]))
