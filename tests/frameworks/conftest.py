"""A LightRAG index in each place that it can be kept."""

import pytest

from tests.helpers.lightrag_index import Apart, Folder, new_index
from tests.helpers.lightrag_tables import InPostgres


@pytest.fixture(params=["folder", "neo4j", pytest.param("postgres", marks=pytest.mark.slow)])
def place(request):
    get = request.getfixturevalue
    if request.param == "postgres":
        return InPostgres(get("embedded_graph"), get("postgres")).save(new_index())
    return (Folder() if request.param == "folder" else Apart(get("neo4j_graph"))).save(new_index())
