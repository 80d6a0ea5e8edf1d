"""One virtual environment for each framework, since they disagree about the Neo4j driver's version."""

import subprocess
import venv
from pathlib import Path

from filelock import FileLock

from devtools.neo4j_server import CACHE

REQUIREMENTS = {
    "neo4j-graphrag": ["neo4j-graphrag==1.22.0"],
    "langchain": ["langchain-neo4j==0.11.0"],
    "llamaindex": ["llama-index-core==0.14.26", "llama-index-graph-stores-neo4j==0.8.0"],
    "lightrag": ["lightrag-hku==1.5.7", "neo4j", "asyncpg", "pgvector"],
    "graphiti": ["graphiti-core==0.31.2", "httpx"],
    "graphrag": ["graphrag==3.3.0"],
}


def python_of(framework: str) -> Path:
    """The environment's interpreter. It is built on first use, and again when its pins change."""
    folder = CACHE / "interop" / framework
    folder.parent.mkdir(parents=True, exist_ok=True)
    python, installed = folder / "bin" / "python", folder / "installed.txt"
    pins = "\n".join(REQUIREMENTS[framework])
    with FileLock(f"{folder}.lock"):
        if not installed.exists() or installed.read_text() != pins:
            print(f"Installing {framework} in {folder}", flush=True)
            venv.create(folder, clear=True, symlinks=True, with_pip=True)
            install = [python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
            subprocess.run([*install, *REQUIREMENTS[framework]], check=True)
            installed.write_text(pins)
    return python


if __name__ == "__main__":
    for framework in REQUIREMENTS:
        python_of(framework)
