"""Random graphs, each with what its maker knows must survive a repair."""

import json

from tests.helpers.graphs import chunk, document, node, sha, titled

VALUES = [1, 1.0, True, "x", [0.5, 0.25], {"datetime": "2020-01-02T03:04:05Z"}, {"bytes": "AAE="}]


def links_graph(chance):
    """Returns nodes, relationships, documents, and (entity, URI, target) for each live reference."""
    documents = [f"docid-{n}" for n in (1, 2, 12)] + ["a, b.pdf"]
    chunks = ["docid-1-c0", "docid-2-c1-p3", "docid-9-c0"]
    keys = [
        "e0",
        *chance.most_of(["O'Brien", "AC/DC", "ada", "ada lovelace", *(f"e{n}" for n in range(1, 11))]),
    ]
    nodes = [
        *map(document, documents),
        *(node("Paragraph" if "-p" in key else "Chapter", key) for key in chunks),
    ]
    live = []

    def reference(owner):
        kind = chance.choices(["document", "entity", "dead", "foreign", "unknown"], [3, 1, 6, 1, 0.2])[0]
        if kind == "document":
            target = chance.choice(documents)
            live.append((owner, f"doc://{target}{chance.choice(['', '-c0', '-c1-p2', '?p=p-1'])}", target))
        elif kind == "entity":
            live.append((owner, f"kg://{(target := chance.choice(keys))}", target))
        others = {"dead": ["doc://docid-9", "doc://docid-11-c0", "kg://e99"], "foreign": ["https://a.org"]}
        return (
            live[-1][1] if kind in ("document", "entity") else chance.choice(others.get(kind, ["kg://José"]))
        )

    def entry(owner):
        text = chance.choice(["plain", "plain", "see {}.", "**{}**", "({}, {})"])
        text = text.format(*(reference(owner) for _ in range(text.count("{}"))))
        tokens = [reference(owner) for _ in range(chance.choice([0, 1, 1, 2]))]
        return {"value": chance.choice([text, [text]]), "source_id": ",".join(tokens) or None}

    entities = [*keys, *chance.most_of(["keyless 1", "keyless 2", "twin 1", "twin 2"])]
    for name in entities:
        values = {"tag": name, "extra": chance.choice(VALUES)}
        for attribute in chance.sample(["[a]", "[b]"], chance.choice([0, 1, 1, 2])):
            values[attribute] = json.dumps([entry(name) for _ in range(chance.choice([1, 1, 2]))])
        if chance.random() < 0.05:
            values["[c]"] = "not JSON"
        key = name if name in keys else "twin" if name.startswith("twin") else None
        nodes.append(node("Entity:Innovator" if name == "e0" else "Entity", key, **values))

    def some_properties():
        return chance.choice([{}, {}, {"w": chance.choice(VALUES)}])

    ends = chance.most_of([("SOURCE", documents + chunks + keys)] * 9 + [("KNOWS", entities)] * 24)
    relationships = [
        (chance.choice(entities), name, chance.choice(to), some_properties()) for name, to in ends
    ]
    return nodes, relationships + chance.sample(relationships, len(relationships) // 10), documents, live


def graphrag_graph(chance):
    """Returns nodes, relationships, documents, and (owner, chunk id, None) for each live reference."""
    documents = ["d1", "d2", "d3"]
    chunks = {"c1": ["d1"], "c2": ["d1"], "c3": ["d2"], "c4": ["d1", "d2"], "c5": ["d3", "d9"], "c6": ["d9"]}
    titles = ["E0", *chance.most_of(f"E{n}" for n in range(1, 15))]
    live = []

    def sources(owner):
        cited = chance.sample([*chunks, *(f"gone{n}" for n in range(6))], chance.choice([0, 1, 1, 2]))
        live.extend((owner, sha(name), None) for name in cited if name in chunks)
        return cited

    relationships = []
    for number in chance.most_of(range(18)):
        values = {"tag": f"f{number}", "text_unit_ids": list(map(sha, sources(f"f{number}")))}
        values |= {"id": sha(f"f{number}")[:32]} if chance.random() < 0.7 else {}
        relationships.append((chance.choice(titles), "RELATED", chance.choice(titles), values))

    def back_references():
        return {
            "entity_ids": [
                sha(title)[:32] for title in chance.sample([*titles, "gone"], min(len(titles), 4))
            ],
            "relationship_ids": [sha(f"f{number}")[:32] for number in chance.sample(range(18), 3)],
        }

    nodes = [node("__Document__", key) for key in documents]
    nodes += [chunk(name, *owners, **back_references()) for name, owners in chunks.items()]
    nodes += [titled(title, *sources(title), extra=chance.choice(VALUES)) for title in titles]
    nodes += [node("__Community__", tag="keyless community", **back_references())]
    return nodes, relationships, documents, live
