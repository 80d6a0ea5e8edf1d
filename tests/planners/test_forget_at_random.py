"""Random corpora and random forgets: what is forgotten is gone, the rest is kept, and undo is exact."""

import random
import re
from collections import defaultdict
from contextlib import suppress
from functools import partialmethod
from itertools import chain, repeat
from typing import NamedTuple
from unittest.mock import DEFAULT, Mock, patch

import pytest

import kgwork
from kgwork._apply.writer import Writer
from tests.helpers import lightrag_index as lightrag
from tests.helpers.extractions import commit
from tests.helpers.frameworks import episode, person, relates
from tests.helpers.graphs import add, apply, audit, chunk, content, node, settings, sha, skipped, titled, undo

SEEDS = [0, 1, *(pytest.param(seed, marks=pytest.mark.stress) for seed in range(2, 50))]
NAMES = "Nia Holt", "Otto Crane", "Amber Weir", "Slate Canal", "São Bento", "Sao Bento", "Иван Петров", "李明"


class Said(NamedTuple):
    start: str
    verb: str  # no other statement has it
    end: str

    def __str__(self):
        return f"{self.start} {self.verb} {self.end}."


def corpus(rng):
    """Some statements are in several documents."""
    pairs = [rng.sample(NAMES, 2) for _ in range(9)]
    every = [Said(start, f"zq{number}x", end) for number, (start, end) in enumerate(pairs)]
    return {f"d{number}": rng.sample(every, rng.randint(1, 4)) for number in range(4)}


def text(said):
    return " ".join(map(str, said))


def grouped(documents):
    """By entity and by fact, its documents and what a model made of all that they say of it."""
    found = defaultdict(list)
    for name, own in documents.items():
        for said in own:
            for item in (said.start,), (said.end,), tuple(sorted((said.start, said.end))):
                found[item].append((name, said))
    return {
        item: (
            sorted({name for name, _ in own}),
            ", and ".join(f"{s.end} {s.verb} {s.start}" for _, s in own),
        )
        for item, own in found.items()
    }


def graphrag(graph, documents, rng):
    """With the damage that ordinary repairs mend: dead ids, and an entity whose source is gone."""
    nodes = [node("__Document__", n, tag=n, title=f"{n}.txt", text=text(own)) for n, own in documents.items()]
    nodes += [chunk(f"{name} chunk", name, text=text(own)) for name, own in documents.items()]
    nodes += [titled("Stray", "gone", description=f"It met {rng.choice(NAMES)}.")]
    links, summaries = [("Stray", "IN_COMMUNITY", "c0")], defaultdict(str)
    for item, (sources, summary) in grouped(documents).items():
        chunks = [f"{name} chunk" for name in sources] + ["gone"] * (rng.random() < 0.2)
        if len(item) == 1:
            nodes.append(titled(item[0], *chunks, description=summary))
            links.append((item[0], "IN_COMMUNITY", community := f"c{rng.randrange(3)}"))
            summaries[community] += f"{summary}. "
        else:
            values = {"text_unit_ids": list(map(sha, chunks)), "description": summary, "weight": 2.0}
            links.append((item[0], "RELATED", item[1], values | {"id": sha(str(item))[:32]}))
    links += [("Stray", "RELATED", nodes[-1][1]["title"], {"text_unit_ids": [sha("gone")]})] * rng.randrange(
        2
    )
    nodes += [node("__Community__", c, summary=summaries[c] or "None.") for c in {"c0", *summaries}]
    add(graph, nodes, links)


def graphiti(graph, documents, rng):
    """Some facts are stored twice."""
    nodes = [episode(name, content=text(own)) for name, own in documents.items()]
    links = []
    for item, (sources, summary) in grouped(documents).items():
        if len(item) == 1:
            nodes.append(person(item[0], summary=summary, name_embedding=[rng.random(), 1.0]))
            links += [(source, "MENTIONS", item[0]) for source in sources]
    for said in sorted({said for own in documents.values() for said in own}):
        sources = [name for name, own in documents.items() if said in own]
        for own in [sources] if rng.random() < 0.5 else [[source] for source in sources]:
            values = {
                "uuid": f"{said.verb[2]}{own[0]}",
                "fact": str(said),
                "fact_embedding": [1.0, rng.random()],
            }
            links.append(relates(said.start, said.end, *own, group_id="g", **values))
    add(graph, nodes, links)


def committed(graph, documents, rng):
    for name, own in documents.items():
        items = grouped({name: own})
        extraction = {
            "source": {"id": f"{name}.txt"},
            "chunks": [{"sentences": list(map(str, own))}],
            "entities": [
                {"name": i[0], "type": "Thing", "external_id": sha(i[0])[:8], "description": said}
                for i, (_, said) in items.items()
                if not i[1:]
            ],
            "relationships": [{"from": s.start, "type": s.verb, "to": s.end} for s in own],
        }
        commit(extraction, graph)


def interrupt(run, graph, batch):
    """Once the graph has this batch, and neither the journal nor any other store knows."""
    stopping = Mock(
        wraps=Writer._write_rows, side_effect=chain([DEFAULT] * (batch - 1), repeat(KeyboardInterrupt))
    )
    with patch.object(Writer, "_write_rows", partialmethod(stopping)), suppress(KeyboardInterrupt):
        apply(run, graph)


def run_through(graph, documents, rng, read):
    """`read` gives all that is stored."""
    names = sorted({name for own in documents.values() for said in own for name in said[::2]})
    names = [name for name in names if "Bento" not in name]
    files = rng.sample(sorted(documents), rng.randint(0, 2))
    people = rng.sample(names, rng.randint(0 if files else 1, 1))
    settings(f"batch_size = {rng.choice([1, 3, 1000])}")
    before, options = read(), {"forget": [f"{name}.txt" for name in files], "forget_entity": people}
    run = audit(graph, duplicates=rng.random() < 0.5, **options)
    repairs = run.repairs()
    others = [n for n in repairs.query("kind != 'forget'")["repair"] if rng.random() < 0.6]
    kgwork.approve(run, kinds="forget", reviewer="a")
    if others and rng.random() < 0.6:
        kgwork.approve(run, repairs=others, reviewer="b")
    if rng.random() < 0.3:
        interrupt(run, graph, rng.randint(1, 4))
    assert [why for why in skipped(apply(run, graph)).values() if "needs repair" not in why] == []

    left = str(read()).encode().decode("unicode_escape") + str(read())
    kept = {s.verb for n, own in documents.items() for s in own if n not in files and {*people}.isdisjoint(s)}
    assert set(re.findall(r"zq\dx", left.lower())) == kept
    assert [name for name in people if name in left] == []
    assert skipped(undo(run, graph)) == {}
    assert read() == before


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("build", [graphrag, graphiti, committed])
def test_in_a_graph(embedded_graph, build, seed):
    rng = random.Random(seed)
    build(embedded_graph, documents := corpus(rng), rng)
    run_through(embedded_graph, documents, rng, lambda: content(embedded_graph))


@pytest.mark.parametrize("seed", SEEDS)
def test_in_a_lightrag_folder(seed):
    rng = random.Random(seed)
    documents = corpus(rng)
    index = lightrag.new_index({f"{name}.txt": own for name, own in documents.items()})
    folder = lightrag.Folder().save(index)
    run_through(folder.graph, documents, rng, folder.load)
