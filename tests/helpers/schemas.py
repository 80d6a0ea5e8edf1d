"""One made-up corpus in schemas of no framework, each with the profile that its author would write."""

import itertools
import random

from tests.helpers.graphs import node

_SYLLABLES = ["bar", "cel", "dor", "fen", "gal", "hum", "kir", "lom"]
NAMES = [f"{a.title()}{b} {b.title()}{a}" for a, b in itertools.permutations(_SYLLABLES, 2)][:48]
DOCUMENTS, CHUNKS = 4, 24


def corpus():
    """Each chunk's text; and the chunks of each entity and of each fact. Chunk n is in document n // 6."""
    draw, texts, entities, facts = random.Random(1), [], {}, {}
    for chunk in range(CHUNKS):
        a, b = NAMES[2 * chunk : 2 * chunk + 2]
        stated = [(a, b), (a, draw.choice([name for name in NAMES[:8] if name != a]))]
        stated += [tuple(NAMES[:2])] * (chunk % 5 == 4)
        texts.append(" ".join(f"That year {x} had long dealings with {y}, it is said." for x, y in stated))
        for fact in dict.fromkeys(stated):
            facts.setdefault(fact, []).append(chunk)
        for name in dict.fromkeys(itertools.chain(*stated)):
            entities.setdefault(name, []).append(chunk)
    return texts, entities, facts


def filings():
    """Links, entities without a common label, and nodes that are no part of the extraction."""
    texts, entities, facts = corpus()
    nodes = [
        node("Filing", tag=f"d{n}", ref=f"F/2024/{n + 11}", caption=f"Case {'ABCD'[n]}") for n in range(4)
    ]
    nodes += [
        node("Span", tag=f"c{n}", sid=f"sp_{n + 100}", wording=text, page=n % 6, vec=[n / 7] * 16)
        for n, text in enumerate(texts)
    ]
    nodes += [
        node(("Party", "Witness", "Firm")[n % 3], tag=name, called=name) for n, name in enumerate(entities)
    ]
    nodes += [node("Analyst", tag="analyst", login="ann"), node("Venue", tag="venue", town="Teal")]
    links = [(f"d{n // 6}", "CONTAINS", f"c{n}") for n in range(CHUNKS)]
    links += [(f"c{n}", "FOLLOWED_BY", f"c{n + 1}") for n in range(CHUNKS - 1)]
    links += [(f"c{n}", "REFERS_TO", name) for name, chunks in entities.items() for n in chunks]
    links += [
        (a, ("PAID", "SUED")[len(own) % 2], b, {"evidence": [f"sp_{n + 100}" for n in own]})
        for (a, b), own in facts.items()
    ]
    links += [("analyst", "BOOKMARKED", NAMES[3]), *((f"d{n}", "HEARD_AT", "venue") for n in range(4))]
    profile = """rules = "support"
        nodes.document = { labels = ["Filing"], key = ["ref"], name = ["caption"] }
        nodes.chunk = { labels = ["Span"], key = ["sid"], text = "wording" }
        nodes.entity = { labels = ["Party", "Witness", "Firm"], key = ["called"] }
        links = [
            { type = "REFERS_TO", to = "chunk", from_source = true },
            { type = "CONTAINS", on = "chunk", from_source = true },
        ]
        references = [{ on = "fact", property = "evidence", to = "chunk", by = "sid" }]"""
    return nodes, links, profile, "Case C"


def numbered():
    """No links at all. Ids are small numbers, as are the counts and weights beside them."""
    texts, entities, facts = corpus()
    nodes = [node("Quelle", tag=f"d{n}", nr=n + 1, datei=f"band{n + 1}.pdf") for n in range(4)]
    nodes += [
        node("Abschnitt", tag=f"c{n}", nr=n + 1, aus=n // 6 + 1, seite=n % 6 + 1, inhalt=text)
        for n, text in enumerate(texts)
    ]
    nodes += [
        node(
            "Begriff",
            tag=name,
            wort=name,
            art=("Ort", "Firma")[n % 2],
            belege=[c + 1 for c in own],
            zahl=len(own),
        )
        for n, (name, own) in enumerate(entities.items())
    ]
    links = [
        (
            a,
            "BEZUG",
            b,
            {"belege": [n + 1 for n in own], "gewicht": len(own), "verb": ("kennt", "zahlt")[own[0] % 2]},
        )
        for (a, b), own in facts.items()
    ]
    profile = """rules = "support"
        nodes.document = { labels = ["Quelle"], key = ["nr"], name = ["datei"] }
        nodes.chunk = { labels = ["Abschnitt"], key = ["nr"], text = "inhalt" }
        nodes.entity = { labels = ["Begriff"], key = ["wort"], type = "art" }
        references = [
            { on = "entity", property = "belege", to = "chunk", by = "nr" },
            { on = "fact", property = "belege", to = "chunk", by = "nr" },
            { on = "chunk", property = "aus", to = "document", by = "nr" },
        ]"""
    return nodes, links, profile, "band3.pdf"


def recordings():
    """Joined ids, speakers who look like documents, and summaries that look like chunks."""
    texts, entities, facts = corpus()
    shows = ["pilot", "harvest", "winter", "finale"]

    def heard(chunks):
        return "|".join(f"{shows[n // 6]}#{n % 6}" for n in chunks)

    nodes = [
        node("Recording", tag=f"d{n}", slug=show, headline=f"The {show} hour") for n, show in enumerate(shows)
    ]
    nodes += [node("Turn", tag=f"c{n}", at=heard([n]), said=text) for n, text in enumerate(texts)]
    nodes += [node("Voice", tag=f"v{n}", who=f"Host {'XYZVW'[n]}") for n in range(5)]
    nodes += [
        node(
            "Topic",
            tag=name,
            uid=f"t{n:04}",
            display=name,
            heard=heard(own),
            gloss=f"{name} is much talked of here.",
        )
        for n, (name, own) in enumerate(entities.items())
    ]
    nodes += [node("Theme", tag=f"t{n}", digest=f"This is about {', '.join(NAMES[n::6])}.") for n in range(6)]
    links = [(f"c{n}", "IN", f"d{n // 6}") for n in range(CHUNKS)]
    links += [(f"c{n}", "SPOKEN_BY", f"v{n % 5}") for n in range(CHUNKS)]
    links += [(name, "UNDER", f"t{n % 6}") for n, name in enumerate(NAMES)]
    links += [(a, "LINKED", b, {"heard": heard(own)}) for (a, b), own in facts.items()]
    profile = """rules = "support"
        nodes.document = { labels = ["Recording"], key = ["slug"], name = ["headline"] }
        nodes.chunk = { labels = ["Turn"], key = ["at"], text = "said" }
        nodes.entity = { labels = ["Topic"], key = ["uid"], name = ["display"], prose = ["gloss"] }
        nodes.community = { labels = ["Theme"] }
        members = [{ type = "UNDER" }]
        links = [{ type = "IN", on = "chunk" }]
        references = [
            { on = "entity", property = "heard", to = "chunk", by = "at", separator = "|" },
            { on = "fact", property = "heard", to = "chunk", by = "at", separator = "|" },
        ]"""
    return nodes, links, profile, "The winter hour"


SCHEMAS = [filings, numbered, recordings]
