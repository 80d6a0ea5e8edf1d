"""A stand-in for a language model that never repeats its input, and for an embedding model.

It reads statements that begin with a name of two words or more. An extraction, a summary and a report each
say a statement in other words, and a summary joins all into one sentence. So nothing that it wrote can be
removed by matching text. Names, numbers and most nouns stay, and the tests look for those.
"""

import json
import re
import zlib

DIMENSIONS = 256
EXTRACTION, SUMMARY, REPORT = 1, 2, 3
SIGNATURE = "anew:"  # begins what it writes for kgwork
ADVERBS = ["", "reportedly", "evidently", "notably"]
# A word, and what an extraction, a summary and a report say for it.
SYNONYMS = [
    line.split()
    for line in """
    a one some another | the that this said | at within inside near | in around throughout across
    of under among amid | for serving benefiting aiding | with alongside beside plus | from off per by
    to toward towards unto | against versus opposing accusing | through via using employing
    is remains stays continues | was got became proved | filed lodged submitted raised
    received obtained drew earned | paid remitted transferred sent | opened launched started founded
    leads heads runs directs | designed devised drafted created | proposed suggested urged floated
    supplies delivers provides furnishes | lives resides dwells lodges | visited toured inspected saw
    complaint grievance objection protest | secret hidden covert private | diagnosed found assessed identified
    """.replace("\n", "|").split("|")
    if line.strip()
]
_ROW_OF = {word: row for row in SYNONYMS for word in row}
_NAME = r"[A-Z][a-z]+(?: [A-Z][a-z]+)*"
_STATEMENT = re.compile(r"([A-Z][a-z]+(?: [A-Z][a-z]+)+) ([a-z]+(?: \w+)+)")


def statements(text, voice):
    """Each statement of the text once, reworded."""
    said = []
    for subject, rest in _STATEMENT.findall(text.replace("\\n", "\n")):
        words = [_ROW_OF[w][voice] if w in _ROW_OF else w for w in rest.split() if w not in ADVERBS]
        said.append(" ".join([subject, ADVERBS[voice], *words]))
    return list(dict.fromkeys(said))


def summary(text, voice=SUMMARY, about=""):
    said = [statement for statement in statements(text, voice) if about in statement]
    return ", and ".join(said) + "." if said else "Nothing is known."


def names(text):
    return list(dict.fromkeys(re.findall(rf"\b{_NAME}\b", text)))


def nouns(statement):
    words = re.findall(r"\b(?:[a-z]{4,}|\w*\d\w*)\b", statement)
    return [word for word in words if word not in _ROW_OF and word not in ADVERBS]


def extract(text, gleaning=None):
    """Descriptions by name, and (start, end, statement). The last statement is left to a gleaning round."""
    said = statements(text, EXTRACTION)
    read = said[:-1] if gleaning is False else said
    new = said[-1:] if gleaning else read
    entities = {
        name: " ".join(f"{statement}." for statement in read if name in statement)
        for name in names(", ".join(new))
    }
    return entities, [(names(one)[0], end, f"{one}.") for one in new for end in names(one)[1:]]


def type_of(name):
    return "organization" if " " in name else "geo"


def report(text):
    said = statements(text, REPORT)
    findings = [{"summary": " ".join(nouns(one)) or "a link", "explanation": f"{one}."} for one in said]
    return {
        "title": " and ".join(names(", ".join(said))[:4]) or "Nothing",
        "summary": summary(text, REPORT),
        "findings": findings,
        "rating": 5.0,
        "rating_explanation": f"It matters because of: {', '.join(nouns(' '.join(said)))}.",
    }


def embed(text):
    """Texts are as near as they share words. A name counts for more, in whichever case it is written."""
    vector = [0.01] * DIMENSIONS
    for word in set(re.findall(r"\w{3,}", text)) - _ROW_OF.keys() - {*ADVERBS}:
        vector[zlib.crc32(word.lower().encode()) % DIMENSIONS] += 1 if word.islower() else 3
    length = sum(component**2 for component in vector) ** 0.5
    return [component / length for component in vector]


def _between(prompt, start, end="\0"):
    return prompt.rpartition(start)[2].partition(end)[0] if start in prompt else ""


def for_lightrag(prompt):
    """The prompt is all messages of a request, joined."""
    if text := _between(prompt, "---Input Text---\n```", "```"):
        entities, facts = extract(text, gleaning="Based on the last extraction task" in prompt)
        rows = [("entity", name, type_of(name), said) for name, said in entities.items()]
        rows += [("relation", a, b, ", ".join(nouns(said)) or "link", said) for a, b, said in facts]
        return "\n".join([*map("<|#|>".join, rows), "<|COMPLETE|>"])
    if descriptions := _between(prompt, "Description List:"):
        return summary(descriptions)
    if question := _between(prompt, "User Query:", "\n"):
        return json.dumps(dict.fromkeys(["high_level_keywords", "low_level_keywords"], names(question)))
    return summary(_between(prompt, "---Context---"), REPORT)


def for_graphrag(prompt):
    def table(rows):
        return "##".join(f"({'<|>'.join(row)})" for row in rows) + "<|COMPLETE|>"

    text, gleaning = _between(prompt, "\nText: ", "Output:"), "MANY entities" in prompt
    if "Claim description:" in prompt:
        quotes = [] if gleaning else [match[0] for match in _STATEMENT.finditer(text)]
        claims = []
        for quote in quotes:
            ends = [*names(quote), "none"][:2]
            said = summary(quote, EXTRACTION), f"{quote}."
            claims.append((*map(str.upper, ends), "CONDUCT", "TRUE", "NONE", "NONE", *said))
        return table(claims)
    if "Entity_types:" in prompt:
        entities, facts = extract(text, gleaning)
        rows = [('"entity"', name.upper(), type_of(name), said) for name, said in entities.items()]
        return table(rows + [('"relationship"', a.upper(), b.upper(), said, "1") for a, b, said in facts])
    if descriptions := _between(prompt, "Description List:"):
        return summary(descriptions)
    if "rating_explanation" in prompt:
        return json.dumps(report(_between(prompt, "# Real Data", "The report should include")))
    context = _between(prompt, "---Data tables---", "---Goal") or _between(prompt, "---Analyst Reports---")
    answer = summary(context, REPORT)
    return json.dumps({"points": [{"description": answer, "score": 50}]}) if '"points"' in prompt else answer


def for_graphiti(question, prompt):
    """The question is the name of the answer's class."""

    def section(tag):
        return _between(prompt, f"<{tag}>\n", f"</{tag}>")

    match question:
        case "ExtractedEntities":
            entities, _ = extract(section("TEXT"))
            return {"extracted_entities": [{"name": name, "entity_type_id": 0} for name in entities]}
        case "ExtractedEdges":
            time = re.search(r"\d{4}-\S+[ T]\d\d:[\d:.+]+", section("REFERENCE_TIME"))[0]
            edges = [
                {"source_entity_name": a, "target_entity_name": b, "fact": said, "valid_at": time}
                | {"relation_type": "_".join(nouns(said)).upper() or "LINK"}
                for a, b, said in extract(section("CURRENT_MESSAGE"))[1]
            ]
            return {"edges": edges}
        case "NodeResolutions":  # equal names and equal facts are matched before the model is asked
            new = json.loads(section("ENTITIES"))
            return {"entity_resolutions": [entity | {"duplicate_candidate_id": -1} for entity in new]}
        case "EdgeDuplicate":  # whoever gets a warning no longer leads a team
            new, old = (
                section("NEW FACT"),
                section("EXISTING FACTS") + section("FACT INVALIDATION CANDIDATES"),
            )
            teams = (
                re.findall(rf"(\d+), .fact.: .{names(new)[0]} [\w ]* team", old) if "warning" in new else []
            )
            return {"duplicate_facts": [], "contradicted_facts": [*map(int, teams)]}
        case "SummarizedEntities":
            text = section("MESSAGES") + section("EPISODES") + section("ENTITIES")
            asked = [entity["name"] for entity in json.loads(section("ENTITIES"))]
            return {"summaries": [{"name": name, "summary": summary(text, about=name)} for name in asked]}
        case "Summary":
            return {"summary": summary(_between(prompt, "Summaries:"), REPORT)}
        case "SummaryDescription":
            written = report(_between(prompt, "Summary:"))
            return {"description": f"{written['title']}. {written['rating_explanation']}"}
        case "SagaSummary":
            return {"summary": summary(section("EXISTING_KNOWLEDGE") + prompt.partition("<EXAMPLES>")[0])}
        case "EdgeTimestamps":
            return {}
    raise NotImplementedError(question)


def for_kgwork(prompt):
    text = _between(prompt, "JSON schema:")
    written, signed = report(text), f"{SIGNATURE} {summary(text)}"
    if '"findings"' in text:
        return json.dumps({"title": written["title"], "summary": signed, "findings": written["findings"]})
    return json.dumps({"description": signed, "keywords": nouns(summary(text))[:5]})
