"""A real PostgreSQL on loopback, from conda-forge, or else from the system's own package."""

import contextlib
import os
import secrets
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from devtools.neo4j_server import CACHE, free_port

# A conda environment with pgvector, as `.ci/run` makes it.
_OWN = Path(os.environ.get("TEST_POSTGRESQL") or CACHE / "postgresql")


def programs() -> Path | None:
    """Debian keeps them off the PATH."""
    if (_OWN / "bin" / "pg_ctl").exists():
        return _OWN.resolve() / "bin"
    found = shutil.which("pg_ctl") or max(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), default=None)
    return Path(found).parent if found else None


@contextlib.contextmanager
def running() -> Iterator[str]:
    """The address of an empty database, with its password."""
    folder, port, password = programs(), free_port(), secrets.token_hex(12)
    assert folder
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory(prefix="kgwork-postgres-") as home:
        Path(home, "password").write_text(password)
        if user:
            shutil.chown(home, user)

        def run(program: str, *words: str) -> None:
            command = [folder / program, "--pgdata=data", *words]
            subprocess.run(command, cwd=home, user=user, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "--username=kgwork", "--auth=scram-sha-256", "--pwfile=password", "--no-sync", "-EUTF8")
        options = f"-h 127.0.0.1 -p {port} -k {shlex.quote(home)} -c fsync=off"
        run("pg_ctl", "start", "--wait", "--log=log", f"--options={options}")
        try:
            yield f"postgresql://kgwork:{password}@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "--mode=immediate")
