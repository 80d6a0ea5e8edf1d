"""A LightRAG index whose stores are PostgreSQL tables, with the columns that LightRAG 1.5.7 gives them."""

import json

from psycopg.rows import dict_row
from psycopg.types.json import Jsonb

from tests.helpers.lightrag_index import SEP, VECTOR_STORES, WIDTH, Apart

_TIMES = "create_time timestamp(0) DEFAULT now(), update_time timestamp(0) DEFAULT now()"
_CHUNK = "full_doc_id varchar(256), chunk_order_index int, tokens int, content text, file_path text"
_CITED = "content text, chunk_ids varchar(255)[], file_path text"
TABLES = {
    "full_docs": (
        "doc_full",
        "doc_name varchar(1024), content text, meta jsonb, chunk_options jsonb DEFAULT '{}'",
    ),
    "doc_status": (
        "doc_status",
        "content_summary varchar(255), chunks_count int, status varchar(64), file_path text, "
        "chunks_list jsonb, metadata jsonb DEFAULT '{}', "
        "created_at timestamp DEFAULT now(), updated_at timestamp DEFAULT now()",
    ),
    "text_chunks": ("doc_chunks", f"{_CHUNK}, llm_cache_list jsonb DEFAULT '[]'"),
    "full_entities": ("full_entities", "entity_names jsonb, count int"),
    "full_relations": ("full_relations", "relation_pairs jsonb, count int"),
    "entity_chunks": ("entity_chunks", "chunk_ids jsonb, count int"),
    "relation_chunks": ("relation_chunks", "chunk_ids jsonb, count int"),
    "llm_response_cache": (
        "llm_cache",
        "original_prompt text, return_value text, chunk_id varchar(255), cache_type varchar(32), "
        "queryparam jsonb",
    ),
    "vdb_chunks": ("vdb_chunks", _CHUNK),
    "vdb_entities": ("vdb_entity", f"entity_name varchar(512), {_CITED}"),
    "vdb_relationships": ("vdb_relation", f"source_id varchar(512), target_id varchar(512), {_CITED}"),
}
_COLUMNS = {
    "full_docs": {"file_path": "doc_name"},
    "llm_response_cache": {"return": "return_value"},
    "vdb_entities": {"source_id": "chunk_ids"},
    "vdb_relationships": {"source_id": "chunk_ids", "src_id": "source_id", "tgt_id": "target_id"},
}


class InPostgres(Apart):
    def __init__(
        self,
        graph,
        connection,
        *,
        label="base",
        workspace="default",
        model="_toy_32d",
        kind="vector",
        cached=False,
    ):
        super().__init__(graph, workspace=label)
        self.connection, self._own, self.tables = connection, workspace, {}
        self.sources = f"postgresql://kgwork@127.0.0.1:{connection.info.port}/postgres"
        for store, (name, columns) in TABLES.items():
            if store == "llm_response_cache" and not cached:
                continue
            is_vectors = store in VECTOR_STORES
            table = self.tables[store] = f"lightrag_{name}{model * is_vectors}"
            columns += f", content_vector {kind}({WIDTH})" * is_vectors + f", {_TIMES}" * (
                store != "doc_status"
            )
            key = f"id varchar({512 if store in ('entity_chunks', 'relation_chunks') else 255})"
            self.sql(
                f"CREATE TABLE IF NOT EXISTS {table} "
                f"({key}, workspace varchar(255), {columns}, PRIMARY KEY (workspace, id))"
            )

    def sql(self, query, *parameters):
        with self.connection.cursor(row_factory=dict_row) as cursor:
            return cursor.fetchall() if cursor.execute(query, parameters or None).description else None

    def exactly(self):
        """Of every workspace, and as the server itself prints it."""
        tables = self.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
        names = [table["tablename"] for table in tables]
        return self.load_graph(), {
            name: self.sql(f"SELECT t::text FROM {name} t ORDER BY 1") for name in names
        }

    def save_stores(self, index):
        stored = self.load_stores()
        for store, table in self.tables.items():
            rows = index.get(store, {})
            for key in (key for key, row in stored[store].items() if rows.get(key) != row):
                self.sql(f"DELETE FROM {table} WHERE workspace = %s AND id = %s", self._own, key)
            for key in (key for key, row in rows.items() if stored[store].get(key) != row):
                record = {"workspace": self._own, "id": key} | _record(store, rows[key])
                # Long ago, so that a time which is not put back shows.
                record |= (
                    {}
                    if store == "doc_status"
                    else dict.fromkeys(("create_time", "update_time"), "2025-01-02")
                )
                places = ", ".join(["%s"] * len(record))
                self.sql(f"INSERT INTO {table} ({', '.join(record)}) VALUES ({places})", *record.values())

    def load_stores(self):
        return {
            store: {
                record["id"]: _row(store, record)
                for record in self.sql(f"SELECT * FROM {table} WHERE workspace = %s", self._own)
            }
            for store, table in self.tables.items()
        }


def _record(store, row):
    """A field that has no column is not stored."""
    record = {_COLUMNS.get(store, {}).get(name, name): value for name, value in row.items()}
    record = {name: value for name, value in record.items() if f" {name} " in f" {TABLES[store][1]}"}
    if store not in VECTOR_STORES:
        return {
            name: Jsonb(value) if isinstance(value, list | dict) else value for name, value in record.items()
        }
    record |= {"chunk_ids": record["chunk_ids"].split(SEP)} if "chunk_ids" in record else {}
    return record | {"content_vector": json.dumps(row["vector"])}


def _row(store, record):
    fields = {column: field for field, column in _COLUMNS.get(store, {}).items()}
    apart = "id", "workspace", "create_time", "update_time", "content_vector"
    row = {
        fields.get(name, name): value
        for name, value in record.items()
        if name not in apart and value is not None
    }
    if store in VECTOR_STORES:
        row |= {"source_id": SEP.join(row["source_id"])} if "source_id" in row else {}
        row["vector"] = json.loads(record["content_vector"])
    return row
