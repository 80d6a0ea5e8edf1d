"""GraphRAG's logs. They quote a text when a step fails, and questions and answers if they are verbose."""

import re
from collections.abc import Iterator
from pathlib import Path

from kgwork._frameworks.companions.logs import LogEntries, without_messages
from kgwork._frameworks.companions.protocol import Leftover, Rows
from kgwork._frameworks.companions.traces import Traces

_QUERIES = "query.log"
_NAMES = _QUERIES, "indexing-engine.log", "prompt-tuning.log", "logs.txt", "logs.json"

# An entry begins with its date or, in older versions, with its time or as a JSON object.
_STAMP = r'[0-9]{4}-[0-9]{2}-[0-9]{2} [0-9:]{8}[.,0-9]*|[0-9]{2}:[0-9]{2}:[0-9]{2},[0-9]+|\{\s*"type": "\w+"'
_HEADING = re.compile(rf"(?:{_STAMP})(?: - [A-Z]+ - [\w.]+ - | [\w.]+ [A-Z]+ | )?")


def logs_in(folder: Path) -> LogEntries:
    return LogEntries(folder, _NAMES, _STAMP.encode())


def leftovers(entries: Rows, traces: Traces) -> Iterator[Leftover]:
    # Its own entries name their module, and another program's log may have the same name.
    own = {
        _log(key) for key, row in entries.items() if "graphrag" in row["text"] or _is_json(key, row["text"])
    }

    def goes(key: str, heading: str, message: str) -> bool:
        if _log(key) not in own or heading.endswith("graphrag.logger.progress - "):
            return False
        # An answer may repeat anything, in any words.
        return (_log(key) == _QUERIES and " - INFO - " not in heading) or traces.alludes(message)

    return without_messages(entries, _HEADING, goes)


def _log(key: str) -> str:
    return key.partition(":")[0]


def _is_json(key: str, entry: str) -> bool:
    return _log(key) == "logs.json" and '"details":' in entry
