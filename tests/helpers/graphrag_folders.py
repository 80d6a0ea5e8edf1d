"""A small GraphRAG project with its LanceDB tables, and what must hold of one."""

import hashlib
import uuid
from collections import Counter
from pathlib import Path

import lancedb
import networkx as nx
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

TEXTS = {
    "mill.txt": "Orla Venn runs Harrow Mill, which stands on the Teal.",
    "bakery.txt": "Crumb Bakery buys flour from Harrow Mill. Piet Lom owns Crumb Bakery.",
    "ferry.txt": "Ida Roe steers the Gull Ferry for Harrow-Mill, and hails the Pilot Boat.",
}
ENTITIES = {
    "ORLA VENN": ["mill.txt"],
    "HARROW MILL": ["mill.txt", "bakery.txt"],
    "TEAL": ["mill.txt"],
    "CRUMB BAKERY": ["bakery.txt"],
    "PIET LOM": ["bakery.txt"],
    "IDA ROE": ["ferry.txt"],
    "GULL FERRY": ["ferry.txt"],
    "HARROW-MILL": ["ferry.txt"],
}
FACTS = [
    ("ORLA VENN", "HARROW MILL", "mill.txt"),
    ("HARROW MILL", "TEAL", "mill.txt"),
    ("CRUMB BAKERY", "HARROW MILL", "bakery.txt"),
    ("PIET LOM", "CRUMB BAKERY", "bakery.txt"),
    ("IDA ROE", "GULL FERRY", "ferry.txt"),
    ("GULL FERRY", "HARROW-MILL", "ferry.txt"),
]
# Each with its parent and its members.
COMMUNITIES = {
    0: (-1, ["ORLA VENN", "HARROW MILL", "TEAL", "CRUMB BAKERY", "PIET LOM"]),
    1: (-1, ["IDA ROE", "GULL FERRY", "HARROW-MILL"]),
    2: (0, ["ORLA VENN", "HARROW MILL", "TEAL"]),
    3: (0, ["CRUMB BAKERY", "PIET LOM"]),
}
OLD_NAMES = {
    "entity_description": "default-entity-description",
    "text_unit_text": "default-text_unit-text",
    "community_full_content": "default-community-full_content",
}


def hashed(text):
    return hashlib.sha512(text.encode()).hexdigest()


def id_of(*names):
    return str(uuid.uuid5(uuid.NAMESPACE_DNS, " ".join(names)))


def embedded(text):
    vector = np.random.default_rng(int(hashed(text)[:8], 16)).normal(size=8)
    return (vector / np.linalg.norm(vector)).astype("float32").tolist()


def unit(document):
    return hashed(TEXTS[document])


def sound_rows(facts=FACTS):
    degrees = nx.Graph([fact[:2] for fact in facts]).degree
    rows = {
        "documents": [
            {"id": hashed(name), "title": name, "text": text, "text_unit_ids": [unit(name)]}
            for name, text in TEXTS.items()
        ],
        "text_units": [
            {
                "id": unit(name),
                "text": text,
                "document_id": hashed(name),
                "entity_ids": [id_of(title) for title, cited in ENTITIES.items() if name in cited],
                "relationship_ids": [id_of(*fact) for fact in facts if fact[2] == name],
            }
            for name, text in TEXTS.items()
        ],
        "entities": [
            {
                "id": id_of(title),
                "title": title,
                "type": "THING",
                "description": f"All about {title.title()}.",
                "text_unit_ids": list(map(unit, cited)),
                "frequency": len(cited),
                "degree": degrees[title],
            }
            for title, cited in ENTITIES.items()
        ],
        "relationships": [
            {
                "id": id_of(start, end, name),
                "source": start,
                "target": end,
                "description": f"{start} and {end}",
                "weight": 1.0,
                "combined_degree": degrees[start] + degrees[end],
                "text_unit_ids": [unit(name)],
            }
            for start, end, name in facts
        ],
        "communities": [],
        "community_reports": [],
    }
    for number, (parent, members) in COMMUNITIES.items():
        own = [fact for fact in facts if {*fact[:2]} <= {*members}]
        children = [child for child, (above, _) in COMMUNITIES.items() if above == number]
        both = {"community": number, "level": int(parent >= 0), "parent": parent, "children": children}
        both |= {"title": f"Community {number}", "size": len(members)}
        lists = {
            "entity_ids": list(map(id_of, members)),
            "relationship_ids": [id_of(*fact) for fact in own],
            "text_unit_ids": sorted({unit(fact[2]) for fact in own}),
        }
        report = f"A report on {', '.join(members)}."
        rows["communities"].append({"id": id_of(str(number))} | both | lists)
        rows["community_reports"].append({"id": hashed(report)} | both | {"full_content": report})
    return {name: [row | {"human_readable_id": n} for n, row in enumerate(own)] for name, own in rows.items()}


def texts_to_embed(rows):
    return {
        "entity_description": [
            (row["id"], f"{row['title']}:{row['description']}") for row in rows["entities"]
        ],
        "text_unit_text": [(row["id"], row["text"]) for row in rows["text_units"]],
        "community_full_content": [(row["id"], row["full_content"]) for row in rows["community_reports"]],
    }


def write_tables(rows, output="project/output"):
    Path(output).mkdir(parents=True, exist_ok=True)
    for name, own in rows.items():
        pq.write_table(pa.Table.from_pylist(own), Path(output, f"{name}.parquet"))


def write_project(rows=None, vectors_of=None, *, output="project/output", store=None, old=False):
    """With `old`, the vector tables are as before version 3."""
    write_tables(rows := rows or sound_rows(), output)
    database = lancedb.connect(store or f"{output}/lancedb")
    others = ["text", "attributes"] if old else ["create_date"]
    vector = "vector", pa.list_(pa.float32(), 8)
    schema = pa.schema([("id", pa.string()), vector, *((name, pa.string()) for name in others)])
    for table, texts in texts_to_embed(vectors_of or rows).items():
        cells = [
            {
                "id": key,
                "vector": embedded(text),
                "text": text,
                "attributes": "{}",
                "create_date": "2020-01-02",
            }
            for key, text in texts
        ]
        database.create_table(OLD_NAMES[table] if old else table, pa.Table.from_pylist(cells, schema))
    return "project"


def rows_in(output="project/output"):
    return {path.stem: pq.read_table(path).to_pylist() for path in Path(output).glob("*.parquet")}


def vectors_in(store="project/output/lancedb"):
    database, names = lancedb.connect(store), {old: name for name, old in OLD_NAMES.items()}
    return {
        names.get(path.stem, path.stem): sorted(
            database.open_table(path.stem).to_arrow().to_pylist(), key=str
        )
        for path in Path(store).glob("*.lance")
    }


def everything(output="project/output", store=None):
    tables = {path.stem: pq.read_table(path) for path in Path(output).glob("*.parquet")}
    return tables, vectors_in(store or f"{output}/lancedb")


def assert_in_step(output="project/output", store=None):
    rows, vectors = rows_in(output), vectors_in(store or f"{output}/lancedb")
    for table, texts in texts_to_embed(rows).items():
        assert {row["id"] for row in vectors[table]} == {key for key, _ in texts}, table
    graph = nx.Graph([(fact["source"], fact["target"]) for fact in rows["relationships"]])
    degrees = Counter(dict(graph.degree))
    for row in rows["entities"]:
        assert (row["degree"], row["frequency"]) == (degrees[row["title"]], len(row["text_unit_ids"]))
    for row in rows["relationships"]:
        assert row["combined_degree"] == degrees[row["source"]] + degrees[row["target"]]
    communities = {row["community"]: row for row in rows["communities"]}
    assert sorted(communities) == sorted(row["community"] for row in rows["community_reports"])
    for row in (*rows["communities"], *rows["community_reports"]):
        members = communities[row["community"]]["entity_ids"]
        assert row["size"] == len(members) > 0
        assert {*members} <= {entity["id"] for entity in rows["entities"]}
        assert {*row["children"], row["parent"]} <= {*communities, -1}
