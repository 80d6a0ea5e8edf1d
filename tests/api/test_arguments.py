"""The public functions refuse a wrong argument by its name, and take what notebooks usually hold."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import kgwork
from tests.helpers.graphs import audit, damaged, planned

HINT = " With papermill, pass it with -r."


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (kgwork.audit, {"graph": 7}, f"graph must be text, not 7.{HINT}"),
        (kgwork.audit, {"forget": ["a", 7]}, f"forget must be text or several texts, not ['a', 7].{HINT}"),
        (kgwork.audit, {"duplicates": "false"}, "duplicates must be True or False, not 'false'."),
        (kgwork.apply, {"run": None}, "No run was given. Set `run` to a path."),
        (kgwork.apply, {"run": ""}, "No run was named."),
        (kgwork.undo, {"run": "run", "reject": 1}, "reject must be True or False, not 1."),
        (kgwork.approve, {"run": "run", "repairs": [True]}, "repairs must be a whole number or several"),
        (kgwork.approve, {"run": "run", "reject": "12"}, "reject must be a whole number or several"),
        (kgwork.approve, {"run": "run", "comments": {"1": "no"}}, "comments must be a dict with a text"),
        (kgwork.maintain, {"interval": 0}, "interval must be a number of seconds, more than 0"),
        (kgwork.maintain, {"pause": float("nan")}, "pause must be a number of seconds"),
        (kgwork.search, {"text": "\udcff"}, "text is not valid UTF-8."),
        (kgwork.search, {"text": "a", "limit": 0}, "limit must be a whole number from 1 to 10,000, not 0."),
        (kgwork.export_graph, {"path": "a", "format": "csv"}, "format must be one of apoc, graphrag"),
        (kgwork.commit, {"results": "a.json", "dry_run": "no"}, "dry_run must be True or False"),
        (kgwork.ingest, {"source": ".", "names": True}, "names must be text or False, not True."),
        (kgwork.ingest, {"source": ".", "concurrency": 65}, "concurrency must be a whole number from 1 to"),
    ],
)
def test_a_wrong_argument_is_named_before_anything_is_written(function, arguments, message):
    with pytest.raises(kgwork.KgworkError) as refusal:
        function(**arguments)
    assert (str(refusal.value)[: len(message)], os.listdir()) == (message, [])


@pytest.mark.parametrize("several", [tuple, set, iter, np.array, pd.Series, dict.fromkeys])
def test_several_values_come_in_any_collection(embedded_graph, several):
    damaged(embedded_graph)
    run = audit(Path(embedded_graph))
    approved = kgwork.approve(
        run, reviewer="test", repairs=several([1, 2]), reject=np.int64(3), comments={np.int64(3): "No."}
    )
    assert list(approved["repair"]) == [1, 2]
    assert "forget" in dict(planned(audit(embedded_graph, forget=several(["docid-1"]))))
