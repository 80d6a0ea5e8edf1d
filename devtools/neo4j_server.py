"""A real Neo4j on loopback, resolved with Maven and started with plain `java`."""

import contextlib
import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import neo4j
from filelock import FileLock

VERSION = os.environ.get("TEST_NEO4J_VERSION", "5.26.30")  # or one of 2026.05 and later, with Java 21 or 25
IS_LTS = VERSION.startswith("5.")
APOC_VERSION = "5.26.19"
CACHE = Path(__file__).resolve().parent.parent / ".cache"
START_SECONDS = 180
BRIEF = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:ReservedCodeCacheSize=256m")

SERVER_ARTIFACTS = [("org.neo4j", "neo4j", VERSION)]
APOC_ARTIFACTS = [("org.neo4j.procedure", name, APOC_VERSION) for name in ("apoc-core", "apoc-common")]

POM = """<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>kgwork</groupId><artifactId>neo4j-server</artifactId><version>1</version>
  <dependencies>{}</dependencies>
</project>
"""
DEPENDENCY = "<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version></dependency>"

SETTINGS = """server.bolt.enabled=true
server.bolt.listen_address=127.0.0.1:{port}
server.bolt.advertised_address=127.0.0.1:{port}
server.http.enabled=false
server.https.enabled=false
dbms.usage_report.enabled=false
client.allow_telemetry=false
server.memory.pagecache.size={page_cache}
db.tx_log.preallocate=false
"""
# Version 5 refuses these. Without them, later ones announce themselves on the local network.
NEWER_SETTINGS = "dbms.fleet_manager.enabled=false\nserver.fleet_discovery.enabled=false\n"


@dataclass(frozen=True)
class Server:
    uri: str
    password: str = field(repr=False)
    kill: Callable[[], None] = field(repr=False)
    start: Callable[[], None] = field(repr=False)  # again, with its data and its address

    def driver(self) -> neo4j.Driver:
        return _driver(self.uri, self.password)

    def environment(self) -> dict[str, str]:
        return {"NEO4J_USERNAME": "neo4j", "NEO4J_PASSWORD": self.password}


def missing_tools() -> list[str]:
    return [tool for tool in ("java", "mvn") if shutil.which(tool) is None]


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextlib.contextmanager
def running(
    password: str | None = None,
    heap: str = "1g",
    apoc: bool = False,
    brief: bool = False,
    page_cache: str = "512m",
    settings: str = "",
) -> Iterator[Server]:
    """An empty server in a temporary folder, stopped and removed on exit.

    kgwork needs no APOC. Most of the frameworks that write its graphs do. A `brief` server does too little
    to earn back the time that Java's optimising compiler takes. `settings` are further lines of neo4j.conf.
    """
    jars, port, processes = resolve_jars(apoc), free_port(), []

    def start() -> None:
        log = Path(home, "console.log")
        with log.open("w") as output:
            processes.append(
                subprocess.Popen(_command(jars, home, heap, brief), stdout=output, stderr=output)
            )
        _wait_until_up(processes[-1], log)

    def kill() -> None:
        for process in processes:
            process.kill()
            process.wait()

    server = Server(f"bolt://127.0.0.1:{port}", password or secrets.token_urlsafe(16), kill, start)
    with tempfile.TemporaryDirectory(prefix="kgwork-neo4j-") as home:
        Path(home, "neo4j.conf").write_text(
            SETTINGS.format(port=port, page_cache=page_cache) + ("" if IS_LTS else NEWER_SETTINGS) + settings
        )
        if apoc:
            _install_apoc(jars, Path(home))
        try:
            start()
            with _driver(server.uri, "neo4j") as driver:
                change = "ALTER CURRENT USER SET PASSWORD FROM 'neo4j' TO $new"
                driver.execute_query(change, new=server.password, database_="system")
            yield server
        finally:
            kill()  # its data is thrown away, so a clean stop would only cost time


def _command(jars: Path, home: str, heap: str, brief: bool) -> list[str]:
    packages = ("java.nio", "java.io", "sun.nio.ch", "java.util.concurrent")
    opens = [f"--add-opens=java.base/{name}=ALL-UNNAMED" for name in packages]
    java = ["java", f"-Xmx{heap}", *opens, *(BRIEF if brief else ()), "-cp", str(jars / "*")]
    main = "CommunityEntryPoint" if IS_LTS else "Neo4jCommunity"
    return [*java, f"org.neo4j.server.{main}", f"--home-dir={home}", f"--config-dir={home}", "--console-mode"]


def resolve_jars(apoc: bool) -> Path:
    # A folder of its own keeps APOC off the class path of the plain server.
    folder = CACHE / (f"neo4j-{VERSION}-apoc-{APOC_VERSION}" if apoc else f"neo4j-{VERSION}")
    folder.mkdir(parents=True, exist_ok=True)
    jars = folder / "lib"
    with FileLock(folder / "lock"):
        if not jars.exists():
            artifacts = SERVER_ARTIFACTS + APOC_ARTIFACTS if apoc else SERVER_ARTIFACTS
            dependencies = "".join(DEPENDENCY.format(*artifact) for artifact in artifacts)
            (folder / "pom.xml").write_text(POM.format(dependencies))
            options = ["-DincludeScope=runtime", "-Dmdep.prependGroupId=true", "-DoutputDirectory=partial"]
            subprocess.run(
                ["mvn", "-q", "-B", "dependency:copy-dependencies", *options], cwd=folder, check=True
            )
            (folder / "partial").rename(jars)
    return jars


def _install_apoc(jars: Path, home: Path) -> None:
    (home / "plugins").mkdir()
    for group, name, version in APOC_ARTIFACTS:
        shutil.copy(jars / f"{group}.{name}-{version}.jar", home / "plugins")
    with (home / "neo4j.conf").open("a") as settings:
        settings.write("dbms.security.procedures.unrestricted=apoc.*\n")


def _driver(uri: str, password: str) -> neo4j.Driver:
    return neo4j.GraphDatabase.driver(
        uri, auth=("neo4j", password), telemetry_disabled=True, notifications_min_severity="OFF"
    )


def _wait_until_up(process: subprocess.Popen[bytes], log: Path) -> None:
    deadline = time.monotonic() + START_SECONDS
    while "Started." not in log.read_text():
        if process.poll() is not None or time.monotonic() > deadline:
            raise RuntimeError(f"Neo4j did not start:\n{log.read_text()}")
        time.sleep(0.2)


def main() -> None:
    if missing := missing_tools():
        raise SystemExit(f"Starting Neo4j needs Java 17 or 21, and Maven. Not found: {', '.join(missing)}.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # or Java would outlive this process
    chosen = os.environ.get("NEO4J_PASSWORD")
    with running(chosen) as server, contextlib.suppress(KeyboardInterrupt):
        print(f"Neo4j {VERSION} is up, and empty. Ctrl-C stops it and removes its data. In another shell:")
        password = "" if chosen else f" NEO4J_PASSWORD={server.password}"
        print(f"  export NEO4J_URI={server.uri} NEO4J_USERNAME=neo4j{password}", flush=True)
        while True:
            time.sleep(3600)


if __name__ == "__main__":
    main()
