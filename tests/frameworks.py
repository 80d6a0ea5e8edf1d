"""One small story in each framework's shape.

old.txt says that Ada knows Byron and met Carl. new.txt says that Ada met Carl, who built an Engine.
"""

import json
from pathlib import Path

from tests.graphs import node, sha
from tests.lightrag_folders import md5

TEXTS = {"old": "Ada knows Byron, and Ada met Carl.", "new": "Ada met Carl, who built an Engine."}
ENTITIES = {"Ada": ["old", "new"], "Byron": ["old"], "Carl": ["old", "new"], "Engine": ["new"]}
FACTS = {("Ada", "Byron"): ["old"], ("Ada", "Carl"): ["old", "new"], ("Carl", "Engine"): ["new"]}
MENTIONS = [(f"{each} chunk", name) for name, sources in ENTITIES.items() for each in sources]
PLAIN_FACTS = [(start, "KNOWS", end) for start, end in FACTS]


def neo4j_graphrag():
    nodes = [node("__KGBuilder__:__Entity__:Thing", name=name) for name in ENTITIES]
    nodes += [node("__KGBuilder__:Chunk", tag=f"{each} chunk", index=0, text=TEXTS[each]) for each in TEXTS]
    nodes += [node("__KGBuilder__:Document", tag=each, path=f"texts/{each}.txt") for each in TEXTS]
    links = [(name, "FROM_CHUNK", chunk) for chunk, name in MENTIONS]
    return nodes, [*PLAIN_FACTS, *links, *((f"{each} chunk", "FROM_DOCUMENT", each) for each in TEXTS)]


def graph_builder():
    nodes = [node("__Entity__:Thing", name) for name in ENTITIES]
    nodes += [node("Chunk", f"{each} chunk", text=TEXTS[each], fileName=f"{each}.txt") for each in TEXTS]
    nodes += [node("Document", tag=each, fileName=f"{each}.txt") for each in TEXTS]
    links = [(chunk, "HAS_ENTITY", name) for chunk, name in MENTIONS]
    return nodes, [*PLAIN_FACTS, *links, *((f"{each} chunk", "PART_OF", each) for each in TEXTS)]


def langchain(labels="__Entity__:Thing"):
    nodes = [node(labels, name) for name in ENTITIES]
    nodes += [node("Document", f"{each} chunk", text=TEXTS[each], source=f"{each}.txt") for each in TEXTS]
    return nodes, [*PLAIN_FACTS, *((chunk, "MENTIONS", name) for chunk, name in MENTIONS)]


def llamaindex():
    """Only the first source of anything is recorded."""

    def first(sources):
        return {"triplet_source_id": f"{sources[0]} chunk", "file_name": f"{sources[0]}.txt"}

    nodes = [node("__Node__:__Entity__", name, name=name, **first(each)) for name, each in ENTITIES.items()]
    nodes += [
        node("__Node__:Chunk", f"{each} chunk", text=TEXTS[each], file_name=f"{each}.txt") for each in TEXTS
    ]
    links = [(f"{sources[0]} chunk", "MENTIONS", name) for name, sources in ENTITIES.items()]
    return nodes, [*links, *((a, "KNOWS", b, first(sources)) for (a, b), sources in FACTS.items())]


def chunk_id(name):
    return f"chunk-{md5(name)}"


def joined(*sources):
    return {
        "source_id": "<SEP>".join(map(chunk_id, sources)),
        "file_path": "<SEP>".join(f"{each}.txt" for each in sources),
    }


def lightrag(workspace="base"):
    nodes = [node(workspace, tag=name, entity_id=name, **joined(*each)) for name, each in ENTITIES.items()]
    return nodes, [(a, "DIRECTED", b, joined(*sources)) for (a, b), sources in FACTS.items()]


def lightrag_sources(documents=TEXTS, folder="sources", **more_stores):
    stores = {
        "text_chunks": {
            chunk_id(each): {"content": TEXTS.get(each, ""), "full_doc_id": f"doc-{each}"}
            for each in documents
        },
        "full_docs": {f"doc-{each}": {"file_path": f"{each}.txt"} for each in documents},
    }
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, rows in (stores | more_stores).items():
        Path(folder, f"kv_store_{name}.json").write_text(json.dumps(rows))
    return folder


def episode(name, group="g", **properties):
    return node("Episodic", tag=name, uuid=name, name=f"{name}.txt", group_id=group, **properties)


def person(name, group="g", **properties):
    return node("Entity", uuid=f"uuid of {name}", name=name, group_id=group, **properties)


def relates(start, end, *episodes, **properties):
    values = {"uuid": f"{start}-{end}", "name": "KNOWS", "episodes": list(episodes)}
    return start, "RELATES_TO", end, values | properties


def graphiti():
    stated = {each: [f"{a}-{b}" for (a, b), sources in FACTS.items() if each in sources] for each in TEXTS}
    nodes = [*map(person, ENTITIES), *(episode(each, entity_edges=stated[each]) for each in TEXTS)]
    links = [(each, "MENTIONS", name) for name, sources in ENTITIES.items() for each in sources]
    return nodes, [*links, *(relates(*pair, *sources) for pair, sources in FACTS.items())]


def graphrag():
    """As its usual import into Neo4j leaves it."""
    nodes = [node("__Entity__:Thing", tag=name, id=sha(name)[:32], name=name) for name in ENTITIES]
    nodes += [node("__Chunk__", sha(each), tag=f"{each} chunk") for each in TEXTS]
    nodes += [node("__Document__", f"id of {each}", tag=each, title=f"{each}.txt") for each in TEXTS]
    facts = [(a, "RELATED", b, {"text_unit_ids": list(map(sha, each))}) for (a, b), each in FACTS.items()]
    links = [(chunk, "HAS_ENTITY", name) for chunk, name in MENTIONS]
    return nodes, [*facts, *links, *((f"{each} chunk", "PART_OF", each) for each in TEXTS)]


STORIES = {
    "neo4j-graphrag": neo4j_graphrag,
    "graph-builder": graph_builder,
    "langchain": langchain,
    "langchain without its base label": lambda: langchain("Thing"),
    "llamaindex": llamaindex,
    "lightrag": lightrag,
    "graphiti": graphiti,
    "graphrag": graphrag,
}
