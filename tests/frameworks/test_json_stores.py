import json
from pathlib import Path

import pytest

from kgwork._frameworks.lightrag.stores import json_stores
from tests.helpers.lightrag_folders import vector_file


@pytest.mark.parametrize("block", [1, 7, 64, 100, 2**22])
@pytest.mark.parametrize("indent", [None, 2])
def test_a_scan_skips_the_vectors_wherever_a_block_ends(monkeypatch, block, indent):
    monkeypatch.setattr(json_stores, "_BLOCK", block)
    rows = [{"__id__": str(n), "content": 'It says "vector": "x" and "matrix": "y".' * n} for n in range(4)]
    stored = vector_file([row | {"vector": "QUJD" * 30} for row in rows])
    Path("vdb_chunks.json").write_text(json.dumps(stored, indent=indent))
    assert json_stores.JsonStores(Path()).scan("vdb_chunks.json") == {row["__id__"]: row for row in rows}
