"""nano-graphrag's community reports. Its search fails without one, so a touched report is written anew."""

from collections.abc import Iterator
from functools import cache
from itertools import islice

from kgwork._base.sentences import sentences_in
from kgwork._frameworks.companions.protocol import Companion, CompanionRow, Leftover
from kgwork._frameworks.companions.traces import Traces, text_in, whole_names
from kgwork._frameworks.lightrag import files
from kgwork._frameworks.lightrag.caches.extractions import field_of
from kgwork._frameworks.lightrag.rows import is_texts

# Its global search never ends if one report is longer than its limit of tokens.
_FINDINGS, _SENTENCES, _LONGEST_SENTENCE = 10, 3, 300
_NAMES_IN_TITLE = 3


def leftovers(companion: Companion, table: str, traces: Traces) -> Iterator[Leftover]:
    """From the sentences of its surviving chunks that name its members."""
    chunks, touched = companion.scan(files.TEXT_CHUNKS), {name for names in traces.touched for name in names}

    @cache
    def sentences_of(chunk: str) -> list[str]:
        text = traces.left_of(chunk, field_of(chunks.get(chunk, {}), "content"))
        return [
            " ".join(sentence.split()) for sentence in sentences_in(text) if not traces.mentions(sentence)
        ]

    for key, row in companion.scan(table).items():
        members, cited = _listed(row, "nodes"), _listed(row, "chunk_ids")
        if (
            touched.isdisjoint(members)
            and traces.chunks.keys().isdisjoint(cited)
            and not traces.holds(text_in(row))
        ):
            continue
        cited = [chunk for chunk in cited if not traces.chunk_goes(chunk)]
        said = _said_of(members, [sentence for chunk in cited for sentence in sentences_of(chunk)])
        edges = row["edges"] if isinstance(row.get("edges"), list) else []
        edits = _report(row, said) | {
            "nodes": [
                name for name in members if name in said or not (name in touched or traces.mentions(name))
            ],
            "edges": [
                ends
                for ends in edges
                if is_texts(ends) and touched.isdisjoint(ends) and not traces.mentions(text_in(ends))
            ],
            "chunk_ids": cited,
        }
        if edits := {name: value for name, value in edits.items() if row.get(name, value) != value}:
            yield Leftover(key, edits)


def _said_of(members: list[str], sentences: list[str]) -> dict[str, list[str]]:
    """Those that the most sentences name come first."""
    by_spelling = {name.strip('"').upper(): name for name in members}
    names, said = whole_names(by_spelling), dict[str, list[str]]()
    for sentence in dict.fromkeys(sentences):
        for spelling in names(sentence.upper()):
            said.setdefault(by_spelling[spelling], []).append(sentence)
    return dict(sorted(said.items(), key=lambda pair: -len(pair[1])))


def _report(row: CompanionRow, said: dict[str, list[str]]) -> CompanionRow:
    findings = [
        {
            "summary": name.strip('"'),
            "explanation": " ".join(one[:_LONGEST_SENTENCE] for one in own[:_SENTENCES]),
        }
        for name, own in islice(said.items(), _FINDINGS)
    ]
    names = [finding["summary"] for finding in findings]
    title, summary = (
        ", ".join(names[:_NAMES_IN_TITLE]) or "Report",
        f"About {', '.join(names)}." if names else "",
    )
    sections = "\n\n".join(f"## {finding['summary']}\n\n{finding['explanation']}" for finding in findings)
    rating = old.get("rating") if isinstance(old := row.get("report_json"), dict) else None
    report = {"title": title, "summary": summary, "rating": rating if type(rating) in (int, float) else 0}
    return {
        "report_string": f"# {title}\n\n{summary}\n\n{sections}",
        "report_json": report | {"findings": findings},
    }


def _listed(row: CompanionRow, field: str) -> list[str]:
    return listed if is_texts(listed := row.get(field)) else []
