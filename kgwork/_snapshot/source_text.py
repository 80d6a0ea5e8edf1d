"""Where not every source is recorded, a name in a chunk's text is a source that may have gone unrecorded."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator

import ahocorasick
from msgspec import Struct
from msgspec.structs import replace

from kgwork._base.mentions import is_joined
from kgwork._base.progress import progress
from kgwork._base.stop import with_checkpoints
from kgwork._base.text import fold_for_search
from kgwork._graph.model import Projection, Subgraph
from kgwork._graph.store import Store
from kgwork._graph.values import Properties, texts_in
from kgwork._profiles.schema import Profile
from kgwork._provenance.outside_sources import OutsideSources
from kgwork._snapshot.requests import ChunkId, SoughtNames


class Texts(Struct, frozen=True):
    """Where the text of the sources is kept."""

    labels: tuple[str, ...]
    property: str
    files: tuple[str, ...] = ()


def texts_of(profile: Profile) -> Texts | None:
    spec = profile.nodes.get(profile.source_role)
    return Texts(spec.labels, spec.text, spec.files) if spec and spec.text else None


def text_matches(
    store: Store,
    outside: OutsideSources | None,
    texts: Texts | None,
    wanted: Collection[SoughtNames],
    *,
    whole_words: bool = False,
) -> dict[SoughtNames, list[ChunkId]]:
    """For each of these, the chunks whose text holds all its names. The text is streamed, once."""
    # Some writers keep the quotes that a model put around a name.
    folded = {name: fold_for_search(name).strip("\"' ") for names in wanted for name in names}
    automaton = ahocorasick.Automaton()
    for name in filter(None, folded.values()):
        automaton.add_word(name, name)
    holders: dict[str, set[ChunkId]] = defaultdict(set)
    if texts and len(automaton):
        automaton.make_automaton()
        for chunk, text in with_checkpoints(_streamed(store, outside, texts)):
            searched = fold_for_search(text)
            for last, name in automaton.iter(searched):
                if not (whole_words and _is_in_a_word(searched, last + 1 - len(name), last + 1)):
                    holders[name].add(chunk)
    return {
        names: sorted(set.intersection(*(holders[folded[name]] for name in names)), key=str)
        for names in wanted
    }


def values_with(store: Store, profile: Profile, has: Callable[[str], bool]) -> Subgraph:
    """Every property but the embeddings is streamed, once."""
    embeddings = [
        *profile.facts.embeddings,
        *(name for spec in profile.nodes.values() for name in spec.embeddings),
    ]
    wanted, found, graph = (
        Projection(prefix="", without=frozenset(embeddings)),
        Subgraph([], []),
        store.info(),
    )

    def having(properties: Properties) -> Properties:
        return {name: value for name, value in properties.items() if any(map(has, texts_in(value)))}

    with (
        store.read() as transaction,
        progress("Searching the graph", graph.nodes + graph.relationships, "elements") as bar,
    ):
        for page in with_checkpoints(transaction.scan(wanted, wanted)):
            found.nodes += (replace(n, properties=own) for n in page.nodes if (own := having(n.properties)))
            found.relationships += (
                replace(r, properties=own) for r in page.relationships if (own := having(r.properties))
            )
            bar.update(len(page.nodes) + len(page.relationships))
    return found


def _is_in_a_word(text: str, start: int, end: int) -> bool:
    return is_joined(text, start) or is_joined(text, end)


def _streamed(store: Store, outside: OutsideSources | None, texts: Texts) -> Iterator[tuple[ChunkId, str]]:
    def with_text(found: Iterable[tuple[ChunkId, object]]) -> Iterator[tuple[ChunkId, str]]:
        return ((chunk, text) for chunk, text in found if isinstance(text, str))

    labels, size = set(texts.labels), store.info().nodes
    with store.read() as transaction, progress("Searching the sources", size, "nodes") as bar:
        for page in transaction.scan_nodes(Projection(frozenset([texts.property]))):
            chunks = (node for node in page if not labels or not labels.isdisjoint(node.labels))
            yield from with_text((node.id, node.properties.get(texts.property)) for node in chunks)
            bar.update(len(page))
    for file in texts.files if outside else ():
        assert outside
        yield from with_text((key, row.get(texts.property)) for key, row in outside.rows(file).items())
