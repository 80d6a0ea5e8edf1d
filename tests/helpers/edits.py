"""Rows of an edits file, and what became of them."""

import kgwork
from tests.helpers.graphs import apply, audit, skipped


def rename(entity, to, **more):
    return {"action": "rename", "entity": entity, "to": to} | more


def retype(what, to, **more):
    return {"action": "retype", "to": to} | _subject(what) | more


def retype_all(old, to, **more):
    return {"action": "retype", "from": old, "to": to} | more


def setting(what, name, value=None, **more):
    return {"action": "set", "property": name, "value": value} | _subject(what) | more


def remove(what, **more):
    return {"action": "remove"} | _subject(what) | more


def add(*fact, **properties):
    return {"action": "add", "fact": list(fact), "properties": properties}


def merge(*entities, into):
    return {"action": "merge", "entities": list(entities), "into": into}


def split(entity, to, *documents, **more):
    return {"action": "split", "entity": entity, "to": to, "documents": list(documents)} | more


def _subject(what):
    return {"entity": what} if isinstance(what, str) else {"fact": list(what)}


def messages(run):
    """By the number of its row."""
    found = run.findings().query("check == 'edits_not_planned'")
    return {
        int(row.split()[1]): detail for row, detail in zip(found["subject"], found["detail"], strict=True)
    }


def proposed(run):
    return run.repairs().query("kind == 'edit'")["subject"].tolist()


def make(graph, *edits, **options):
    """Each must be planned and applied, and then be in force."""
    run = audit(graph, edits=list(edits), **options)
    assert messages(run) == {}
    kgwork.approve(run, kinds="edit", reviewer="test")
    assert skipped(apply(run, graph)) == {}
    again = audit(graph, edits=list(edits), **options)
    assert (proposed(again), messages(again)) == ([], {})
    return run
