"""One small story in each framework's shape.

old.txt says that Ada knows Byron and met Carl. new.txt says that Ada met Carl, who built an Engine.
"""

import json
from pathlib import Path

from tests.helpers.graphs import node, sha
from tests.helpers.lightrag_folders import md5

TEXTS = {"old": "Ada knows Byron, and Ada met Carl.", "new": "Ada met Carl, who built an Engine."}
ENTITIES = {"Ada": ["old", "new"], "Byron": ["old"], "Carl": ["old", "new"], "Engine": ["new"]}
FACTS = {("Ada", "Byron"): ["old"], ("Ada", "Carl"): ["old", "new"], ("Carl", "Engine"): ["new"]}
MENTIONS = [(f"{source} chunk", name) for name, sources in ENTITIES.items() for source in sources]
PLAIN_FACTS = [(start, "KNOWS", end) for start, end in FACTS]


def neo4j_graphrag():
    nodes = [node("__KGBuilder__:__Entity__:Thing", name=name) for name in ENTITIES]
    nodes += [node("__KGBuilder__:Chunk", tag=f"{text} chunk", index=0, text=TEXTS[text]) for text in TEXTS]
    nodes += [node("__KGBuilder__:Document", tag=text, path=f"texts/{text}.txt") for text in TEXTS]
    links = [(name, "FROM_CHUNK", chunk) for chunk, name in MENTIONS]
    return nodes, [*PLAIN_FACTS, *links, *((f"{text} chunk", "FROM_DOCUMENT", text) for text in TEXTS)]


def graph_builder():
    nodes = [node("__Entity__:Thing", name) for name in ENTITIES]
    nodes += [node("Chunk", f"{text} chunk", text=TEXTS[text], fileName=f"{text}.txt") for text in TEXTS]
    nodes += [node("Document", tag=text, fileName=f"{text}.txt") for text in TEXTS]
    links = [(chunk, "HAS_ENTITY", name) for chunk, name in MENTIONS]
    return nodes, [*PLAIN_FACTS, *links, *((f"{text} chunk", "PART_OF", text) for text in TEXTS)]


def langchain(labels="__Entity__:Thing"):
    nodes = [node(labels, name) for name in ENTITIES]
    nodes += [node("Document", f"{text} chunk", text=TEXTS[text], source=f"{text}.txt") for text in TEXTS]
    return nodes, [*PLAIN_FACTS, *((chunk, "MENTIONS", name) for chunk, name in MENTIONS)]


def llamaindex():
    """Only the first source of anything is recorded."""

    def first(sources):
        return {"triplet_source_id": f"{sources[0]} chunk", "file_name": f"{sources[0]}.txt"}

    nodes = [
        node("__Node__:__Entity__", name, name=name, **first(entity)) for name, entity in ENTITIES.items()
    ]
    nodes += [
        node("__Node__:Chunk", f"{text} chunk", text=TEXTS[text], file_name=f"{text}.txt") for text in TEXTS
    ]
    links = [(f"{sources[0]} chunk", "MENTIONS", name) for name, sources in ENTITIES.items()]
    return nodes, [*links, *((a, "KNOWS", b, first(sources)) for (a, b), sources in FACTS.items())]


def chunk_id(name):
    return f"chunk-{md5(name)}"


def joined(*sources):
    return {
        "source_id": "<SEP>".join(map(chunk_id, sources)),
        "file_path": "<SEP>".join(f"{source}.txt" for source in sources),
    }


def lightrag(workspace="base"):
    nodes = [
        node(workspace, tag=name, entity_id=name, **joined(*entity)) for name, entity in ENTITIES.items()
    ]
    return nodes, [(a, "DIRECTED", b, joined(*sources)) for (a, b), sources in FACTS.items()]


def lightrag_sources(documents=TEXTS, folder="sources", **more_stores):
    stores = {
        "text_chunks": {
            chunk_id(document): {"content": TEXTS.get(document, ""), "full_doc_id": f"doc-{document}"}
            for document in documents
        },
        "full_docs": {f"doc-{document}": {"file_path": f"{document}.txt"} for document in documents},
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
    stated = {text: [f"{a}-{b}" for (a, b), sources in FACTS.items() if text in sources] for text in TEXTS}
    nodes = [*map(person, ENTITIES), *(episode(text, entity_edges=stated[text]) for text in TEXTS)]
    links = [(source, "MENTIONS", name) for name, sources in ENTITIES.items() for source in sources]
    return nodes, [*links, *(relates(*pair, *sources) for pair, sources in FACTS.items())]


def graphrag():
    """As its usual import into Neo4j leaves it."""
    nodes = [node("__Entity__:Thing", tag=name, id=sha(name)[:32], name=name) for name in ENTITIES]
    nodes += [node("__Chunk__", sha(text), tag=f"{text} chunk") for text in TEXTS]
    nodes += [node("__Document__", f"id of {text}", tag=text, title=f"{text}.txt") for text in TEXTS]
    facts = [(a, "RELATED", b, {"text_unit_ids": list(map(sha, fact))}) for (a, b), fact in FACTS.items()]
    links = [(chunk, "HAS_ENTITY", name) for chunk, name in MENTIONS]
    return nodes, [*facts, *links, *((f"{text} chunk", "PART_OF", text) for text in TEXTS)]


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
