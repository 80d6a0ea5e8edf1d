"""Start a framework's writer in its own environment, and call its functions."""

import contextlib
import json
import os
import subprocess
from pathlib import Path

from interop.environments import python_of

ROOT = Path(__file__).resolve().parent.parent


@contextlib.contextmanager
def writer(framework, server=None):
    """Yields `call(action, folder, **arguments)`."""
    # Built from nothing, so that no API key, proxy or framework setting of the user's reaches the writer.
    environment = (server.environment() | {"NEO4J_URI": server.uri} if server else {}) | {
        "NEO4J_DATABASE": "neo4j",
        "PATH": os.defpath,
        "PYTHONPATH": str(ROOT),
        "GRAPHITI_TELEMETRY_ENABLED": "false",
        "LANGSMITH_TRACING": "false",
    }
    command = [python_of(framework), "-m", f"interop.writers.{framework.replace('-', '_')}"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=environment, **pipes) as process:

        def call(action, folder, **arguments):
            request = {"action": action, "folder": str(folder), "arguments": arguments}
            print(json.dumps(request), file=process.stdin, flush=True)
            reply = json.loads(process.stdout.readline() or '{"error": "Its process ended."}')
            if "error" in reply:
                raise RuntimeError(f"{framework} could not {action}:\n{reply['error']}")
            return reply["result"]

        yield call
