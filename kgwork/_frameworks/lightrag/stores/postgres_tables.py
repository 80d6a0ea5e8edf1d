"""One workspace of LightRAG's PostgreSQL tables as a companion, under the names that its JSON stores have."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from datetime import UTC, datetime

from kgwork._base.errors import KgworkError
from kgwork._frameworks.address import Address
from kgwork._frameworks.companions.protocol import (
    STAND_IN,
    VECTOR,
    CompanionRow,
    Item,
    Rows,
    packed_vector,
    vector_in,
)
from kgwork._frameworks.lightrag import files
from kgwork._frameworks.lightrag.companions import names_of, vector_place
from kgwork._frameworks.lightrag.rows import ENTITY, SEPARATOR, is_texts
from kgwork._graph.postgres import Database, Record

_ROW_TABLES = {
    files.FULL_DOCS: "lightrag_doc_full",
    files.DOC_STATUS: "lightrag_doc_status",
    files.TEXT_CHUNKS: "lightrag_doc_chunks",
    files.FULL_ENTITIES: "lightrag_full_entities",
    files.FULL_RELATIONS: "lightrag_full_relations",
    files.ENTITY_CHUNKS: "lightrag_entity_chunks",
    files.RELATION_CHUNKS: "lightrag_relation_chunks",
    files.MODEL_CACHE: "lightrag_llm_cache",
}
# Where LightRAG knows the embedding model's name, these end in it and in the vectors' length.
_VECTOR_TABLES = {
    files.CHUNK_VECTORS: "lightrag_vdb_chunks",
    files.ENTITY_VECTORS: "lightrag_vdb_entity",
    files.FACT_VECTORS: "lightrag_vdb_relation",
}
_NO_MODEL = "none"
_VECTOR_TABLE = re.compile(rf"(?:{'|'.join(_VECTOR_TABLES.values())})(?:_(.+_[0-9]+d))?")
_FIELDS = {  # by column, where the two differ
    files.FULL_DOCS: {"doc_name": "file_path"},
    files.MODEL_CACHE: {"return_value": "return"},
    files.FACT_VECTORS: {"source_id": "src_id", "target_id": "tgt_id"},
}
_VECTOR_COLUMN = "content_vector"
_TIMES = "create_time", "update_time"
# LightRAG never reads a vector's `update_time`, and sets it whenever it writes the row. So it holds the mark.
_STAND_IN_TIME = "1970-01-01T00:00:00"


class PostgresTables:
    """Without a workspace in the address it takes the tenant's, or else the only one."""

    def __init__(self, address: Address, tenant: str | None = None) -> None:
        self._database = database = Database(address.login(), str(address), "lightrag_")
        if _ROW_TABLES[files.TEXT_CHUNKS] not in database.columns:
            raise KgworkError(f"{address} has no table LIGHTRAG_DOC_CHUNKS. Check --sources.")
        self._is_named = bool(address.workspace)
        self._workspace = address.workspace or _workspace_of(tenant, database, address)
        models = {
            name: match[1] or _NO_MODEL
            for name in database.columns
            if (match := _VECTOR_TABLE.fullmatch(name))
        }
        filled = {name: model for name, model in models.items() if database.has_rows(name, self._workspace)}
        if address.model and address.model not in models.values():
            raise _which_model(f"{address} has no vector table of that model", models.values())
        model = address.model or _model_in_use(set(filled.values()), address)
        ending = "" if model == _NO_MODEL else f"_{model}"
        known = _ROW_TABLES | {table: name + ending for table, name in _VECTOR_TABLES.items() if model}
        self._names = {table: name for table, name in known.items() if name in database.columns}
        # Further tables of vectors go by their own names, and have the columns of the store of their kind.
        self._kinds = {
            name: table
            for name in filled.keys() - self._names.values()
            for table, start in _VECTOR_TABLES.items()
            if name.startswith(start)
        }
        self._names |= {name: name for name in self._kinds}
        if "mode" in database.columns.get(_ROW_TABLES[files.MODEL_CACHE], ()):  # early, with another key
            del self._names[files.MODEL_CACHE]
        self._writable: set[str] = set()
        self.location = str(address._replace(workspace=self._workspace, model=model))

    def require_tenant(self, tenant: str) -> None:
        """Another workspace's chunks would make this one's references look dead."""
        if not self._is_named and self._workspace not in _workspaces_for(tenant):
            raise KgworkError(
                f"The graph's workspace is {tenant!r}, and that in PostgreSQL is {self._workspace!r}. "
                f"If they belong together, end --sources with ?workspace={self._workspace}."
            )

    def tables(self) -> set[str]:
        return set(self._names)

    def scan(self, table: str) -> Rows:
        if table not in self._names:
            return {}
        records = self._database.scan(self._names[table], self._workspace, without=_VECTOR_COLUMN)
        return {key: self._row(table, key, record) for key, record in records.items()}

    def read(self, table: str, keys: Collection[str]) -> Rows:
        if table not in self._names:
            raise KgworkError(f"{self.location} has lost its table for {table}. Restore it.")
        if table not in self._writable and not self._database.may_write(self._names[table]):
            raise KgworkError(
                f"{self._names[table]} in {self.location} cannot be written. "
                "Its user needs INSERT, UPDATE and DELETE there, on a server that takes writes."
            )
        self._writable.add(table)
        records = self._database.read(self._names[table], self._workspace, keys)
        return {key: self._row(table, key, record) for key, record in records.items()}

    def usual_rows(self, item: Item) -> Iterator[tuple[str, str]]:
        """The tables and keys of an entity's or a fact's own rows, so that many can be read at once."""
        if (names := names_of(item)) and (place := vector_place(item)):
            yield place.table, place.key
            yield files.RELATION_CHUNKS if item.ends else files.ENTITY_CHUNKS, SEPARATOR.join(names)

    def misfit(self, table: str, key: str, row: CompanionRow) -> str | None:
        """Why the table would refuse these fields. Once the graph has committed, that would be too late."""
        columns = self._database.columns[self._names[table]]
        fields = {name: value for name, value in row.items() if name != VECTOR}
        for name, value in (self._record(table, fields) | {"id": key}).items():
            for text in value if is_texts(value) else [value] if isinstance(value, str) else []:
                if "\0" in text or len(text) > (columns[name].longest or len(text)):
                    return f"The column {name} of {self._names[table]} cannot hold the new value."
        return None

    def write(self, table: str, rows: Mapping[str, CompanionRow | None]) -> None:
        records = {key: None if row is None else self._record(table, row) for key, row in rows.items()}
        self._database.write(self._names[table], self._workspace, records)

    def close(self) -> None:
        self._database.close()

    def _row(self, table: str, key: str, record: Record) -> CompanionRow:
        """It has its times even if they are NULL, which tells it from a new row."""
        row: CompanionRow = {
            name: None for name in _TIMES if name in self._database.columns[self._names[table]]
        }
        table = self._kinds.get(table, table)
        row |= {_FIELDS.get(table, {}).get(name, name): value for name, value in record.items()}
        if table == files.TEXT_CHUNKS and _is_custom(key, row):
            row["source_id"] = row["full_doc_id"]
        if table not in _VECTOR_TABLES:
            return row
        row["__id__"] = key
        if is_texts(chunks := row.get("chunk_ids")) and SEPARATOR.join(chunks).split(SEPARATOR) == chunks:
            row["source_id"] = SEPARATOR.join(row.pop("chunk_ids"))
        if _VECTOR_COLUMN in row:
            row[VECTOR] = packed_vector(json.loads(row.pop(_VECTOR_COLUMN), parse_int=float))
        return row | ({STAND_IN: True} if row.get("update_time") == _STAND_IN_TIME else {})

    def _record(self, table: str, row: CompanionRow) -> Record:
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S")
        record, columns = dict.fromkeys(_TIMES, now) | row, self._database.columns[self._names[table]]
        table = self._kinds.get(table, table)
        if table in _VECTOR_TABLES:
            if isinstance(joined := record.pop("source_id", None), str):
                record["chunk_ids"] = joined.split(SEPARATOR)
            record |= {_VECTOR_COLUMN: json.dumps(vector_in(row).tolist())} if VECTOR in row else {}
            record |= {"update_time": _STAND_IN_TIME} if row.get(STAND_IN) else {}
        record |= {
            column: record[field] for column, field in _FIELDS.get(table, {}).items() if field in record
        }
        return {name: record[name] for name in columns if name in record}


def _is_custom(key: str, chunk: CompanionRow) -> bool:
    """Whether `insert_custom_kg` wrote it. Its `source_id`, which says so in JSON, has no column here."""
    document = chunk.get("full_doc_id")
    has_own_label = isinstance(document, str) and not re.fullmatch("doc-[0-9a-f]{32}", document)
    return has_own_label and key.startswith("chunk-") and not chunk.get("llm_cache_list")


def _workspaces_for(tenant: str) -> set[str]:
    """LightRAG has two names for no workspace: one on Neo4j, and one here."""
    return {tenant, "default"} if tenant == ENTITY else {tenant}


def _workspace_of(tenant: str | None, database: Database, address: Address) -> str:
    every = database.workspaces(_ROW_TABLES[files.TEXT_CHUNKS])
    fitting = [workspace for workspace in every if tenant is None or workspace in _workspaces_for(tenant)]
    if len(fitting) == 1:
        return fitting[0]
    if not every:
        raise KgworkError(f"{address} has no chunk in LIGHTRAG_DOC_CHUNKS. Check --sources.")
    way_out = "End" if tenant else "Give --tenant, or end"
    raise KgworkError(
        f"{address} has the workspaces {', '.join(map(repr, every))}. "
        f"{way_out} --sources with ?workspace=NAME for the one that belongs to the graph."
    )


def _model_in_use(models: set[str], address: Address) -> str:
    """LightRAG copies the tables that name no model to those that do, and leaves them."""
    if len(named := models - {_NO_MODEL}) > 1:
        raise _which_model(f"{address} has vectors of several models", named)
    return min(named or models, default="")


def _which_model(cause: str, models: Collection[str]) -> KgworkError:
    choices = " or ".join(f"model={model}" for model in sorted(set(models))) or "no model"
    return KgworkError(f"{cause}. After a `?` in --sources, name the one that LightRAG uses: {choices}.")
