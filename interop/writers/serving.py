"""A writer's main loop: one JSON request for each line of standard input, one JSON reply for each.

Importing a framework takes seconds, so it is done once. Each request then runs in a fork, and so knows
only what is in Neo4j and in its folder, like a program that was just started.
"""

import asyncio
import inspect
import json
import os
import sys
import traceback


def serve(*actions):
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever a framework prints must not pass for a reply
    by_name = {action.__name__: action for action in actions}
    for line in sys.stdin:
        if (child := os.fork()) == 0:
            print(json.dumps(_answer(by_name, **json.loads(line))), file=replies, flush=True)
            os._exit(0)
        if status := os.waitpid(child, 0)[1]:
            raise SystemExit(f"A request died with wait status {status}.")


def _answer(actions, action, folder, arguments):
    try:
        os.chdir(folder)
        result = actions[action](**arguments)
        return {"result": asyncio.run(result) if inspect.iscoroutine(result) else result}
    except Exception:
        return {"error": traceback.format_exc()}


def connection():
    return os.environ["NEO4J_URI"], os.environ["NEO4J_USERNAME"], os.environ["NEO4J_PASSWORD"]
