"""GraphRAG's logs. They quote a text when a step fails, and questions and answers if they are verbose."""

import re
from collections.abc import Iterator

from kgwork._frameworks.companions.files import FileTable, file_row
from kgwork._frameworks.companions.protocol import Leftover
from kgwork._frameworks.graphrag.caches.traces import Traces

_QUERIES = "query.log"
NAMES = frozenset([_QUERIES, "indexing-engine.log", "prompt-tuning.log", "logs.txt", "logs.json"])

# An entry begins with its date or, in older versions, with its time or as a JSON object.
_ENTRY = re.compile(
    r"^(?=[0-9]{4}-[0-9]{2}-[0-9]{2} [0-9]{2}:|[0-9]{2}:[0-9]{2}:[0-9]{2},|\{\s*\"type\")", re.M
)
_PROGRESS = re.compile(r".{24} - INFO - graphrag\.logger\.progress - [^\n]*\n")
_INFO = re.compile(r".{24} - INFO - ")


def leftovers(logs: FileTable, traces: Traces) -> Iterator[Leftover]:
    for key, content in logs.contents():
        if b"graphrag" not in content:  # each entry names its module, so this is another program's log
            continue
        entries = _ENTRY.split(content.decode(errors="surrogateescape"))
        kept = [entry for entry in entries if not _goes(entry, key, traces)]
        if len(kept) < len(entries):
            yield Leftover(key, file_row("".join(kept).encode(errors="surrogateescape")))


def _goes(entry: str, log: str, traces: Traces) -> bool:
    if not entry or _PROGRESS.fullmatch(entry):
        return False
    # An answer may repeat anything, in any words.
    return (log == _QUERIES and not _INFO.match(entry)) or traces.named_in(entry)
