"""The cache, snapshots, copies and logs that GraphRAG would leave beside the small project's tables."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from tests.helpers.graphrag_folders import (
    ENTITIES,
    FACTS,
    TEXTS,
    embedded,
    hashed,
    sound_rows,
    texts_to_embed,
    write_project,
    write_tables,
)

# What the model makes of each text.
REWORDED = {
    "mill.txt": "Orla Venn manages a mill beside the Teal",
    "bakery.txt": "Piet Lom's shop purchases flour",
    "ferry.txt": "Ida Roe pilots a boat",
}
# As GraphRAG 3, GraphRAG 1.2 and 2 through fnllm, and GraphRAG 0.3.6 write a row
SHAPES = {
    "3": lambda text, _: {
        "result": {"response": {"choices": [{"message": {"content": text}}], "content": text}}
    },
    "2": lambda text, asked: {
        "result": {"choices": [{"message": {"content": text}}]},
        "input": {"messages": [{"role": "user", "content": asked}], "parameters": {"model": "m"}},
    },
    "0": lambda text, asked: {"result": text, "input": asked, "parameters": {"model": "m"}, "history": None},
}


def entity(name, description):
    return f'("entity"<|>{name}<|>THING<|>{description})'


def fact(start, end, description):
    return f'("relationship"<|>{start}<|>{end}<|>{description}<|>7)'


def extraction(name):
    lines = [entity(title, REWORDED[name]) for title, cited in ENTITIES.items() if name in cited]
    lines += [fact(start, end, REWORDED[name]) for start, end, source in FACTS if source == name]
    return "\n##\n".join(lines) + "\n##\n<|COMPLETE|>"


def key_of(step, name):
    return f"{step}/{hashed(name)[:64]}_v4"


def cached_rows(rows, version="3"):
    def row(text, asked=""):
        return SHAPES[version](text, f"Text: {asked}")

    cached = {key_of("extract_graph", name): row(extraction(name), text) for name, text in TEXTS.items()}
    cached[key_of("extract_graph", "nothing more")] = row("No more were missed. <|COMPLETE|>")
    cached[key_of("extract_graph", "prose")] = row("I have listed all about Orla Venn.")
    for name, subject in ("mill.txt", "ORLA VENN"), ("ferry.txt", "IDA ROE"):
        claim = f"({subject}<|>NONE<|>WORK<|>TRUE<|>NONE<|>NONE<|>{REWORDED[name]}<|>{TEXTS[name]})"
        cached[key_of("extract_claims", name)] = row(claim, TEXTS[name])
    for own in rows["entities"]:
        cached[key_of("summarize_descriptions", own["title"])] = row(own["description"])
    cached[key_of("summarize_descriptions", "earlier")] = row("She manages it.")
    for own in rows["community_reports"]:
        report = {"title": own["title"], "summary": own["full_content"], "findings": []}
        cached[key_of("community_reporting", own["title"])] = row(json.dumps(report))
    for _, text in (pair for pairs in texts_to_embed(rows).values() for pair in pairs):
        vectors = {"response": {"data": [{"embedding": embedded(text)}]}}
        cached[key_of("text_embedding", text)] = {"result": [embedded(text)] if version == "0" else vectors}
    return {key: json.dumps(value) for key, value in cached.items()}


def write_files(files, folder="project/cache"):
    for key, text in files.items():
        Path(folder, key).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, key).write_text(text)


def write_database(cached, path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute(
            "CREATE TABLE cache_entries (namespace, key, value_json, PRIMARY KEY (namespace, key))"
        )
        entries = [(*key.split("/"), text) for key, text in cached.items()]
        database.executemany("INSERT INTO cache_entries VALUES (?, ?, ?)", entries)


def write_whole_project():
    """With the user's own files among GraphRAG's."""
    rows = sound_rows()
    write_project(rows, old=True)
    write_files(cached_rows(rows))
    write_tables(rows, "project/update_output/20200102-030405/previous")
    write_tables({"documents": rows["documents"][2:]}, "project/update_output/20200102-030405/delta")
    for name, source in ("raw_entities", "entities"), ("create_final_documents", "documents"):
        shutil.copy(f"project/output/{source}.parquet", f"project/output/{name}.parquet")
    pq.write_table(
        pa.table({"id": ["1"], "embedding": [[0.5]]}), "project/output/embeddings.text_unit_text.parquet"
    )
    began, failed = (
        "2020-01-02 03:04:05.0006 - INFO - graphrag.run - Started\n",
        "2020-01-02 03:04:06.0007 - ERROR - run - ",
    )
    files = {
        "settings.yaml": "snapshots: {graphml: true}",
        "output/graph.graphml": '<graphml><node id="ORLA VENN" /></graphml>',
        "output/context.json": "{}",
        "logs/indexing-engine.log": f"{began}{failed}Traceback\n  {TEXTS['mill.txt']}\n{failed}No route\n",
        "logs/query.log": f"{began}2020-01-02 03:04:07.0008 - DEBUG - query - She manages it.\n",
    }
    write_files(files | dict.fromkeys(THEIRS, TEXTS["mill.txt"]), "project")
    return "project"


THEIRS = "input/mill.txt", "prompts/extract_graph.txt", "output/notes.txt", "cache/notes.txt", "logs/logs.txt"
