"""Where a GraphRAG project keeps what: its settings say so, or else the defaults hold."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from kgwork._base.errors import KgworkError

_SETTINGS = "settings.yaml", "settings.yml", "settings.json"
_CACHED = "extract_graph", "entity_extraction", "community_reporting"  # steps that every index has one of
_REMOTE = "blob", "cosmosdb"
_DEEPEST = 3  # version 0 wrote to output/<time>/artifacts


class Project(NamedTuple):
    root: Path
    output: Path
    vectors: Path
    updates: Path
    logs: Path
    cache: Path | None = None  # unless it is out of reach
    cache_database: str = "cache.db"

    def has(self, place: Path) -> bool:
        """Not if a link leads out of it: that of a copied project still leads to the original's store."""
        return any(place.resolve().is_relative_to(own.resolve()) for own in (self.root, self.output))


def project_at(root: Path, timestamp: str = "") -> Project:
    """`timestamp` is the name that version 0 gave the folder of a run."""
    settings = _settings_in(root)

    def place(section: dict[str, Any], name: str = "base_dir") -> Path | None:
        return _inside(root, str(section.get(name, "")).replace("${timestamp}", timestamp))

    store = _section(settings, "vector_store") or _section(_section(settings, "embeddings"), "vector_store")
    store = _section(store, "default_vector_store") or store
    updates = _section(settings, "update_output_storage", "update_index_output", "update_index_storage")
    tables = place(_section(settings, "output_storage", "output", "storage")) or root / "output"
    cache = _section(settings, "cache")
    return Project(
        root,
        tables,
        place(store, "db_uri") or tables / "lancedb",
        place(updates) or root / "update_output",
        place(_section(settings, "reporting")) or root / "logs",
        _cache_in(root, _section(cache, "storage") or cache),
        str(cache.get("database_name", "cache.db")),
    )


def project_of(output: Path) -> Project:
    """A copy of the tables that lies in a project is no part of it, and must not share its vectors."""
    roots = [output.parent, *filter(has_settings, output.parents[1:_DEEPEST])]
    projects = (project_at(root, output.parent.name) for root in roots)
    alone = Project(output, output, output / "lancedb", output / "update_output", output)
    return next((project for project in projects if project.output == output), alone)


def inputs_of(project: Project) -> Path | None:
    settings = _settings_in(project.root)
    inputs = _section(settings, "input")
    storage = _section(settings, "input_storage") or _section(inputs, "storage") or inputs
    return _inside(project.root, str(storage.get("base_dir") or "input"))


def is_whole(project: Project) -> bool:
    """A folder that merely has a subfolder named output is no project."""
    return bool(has_settings(project.root) or project.cache or inputs_of(project) or project.updates.is_dir())


def unfinished_run(project: Project) -> Path | None:
    """The statistics of the latest index or update, if they show that it has not come to its end."""
    runs = [*project.output.glob("stats.json"), *project.updates.glob("*/delta/stats.json")]
    if not (latest := max(runs, key=lambda path: path.stat().st_mtime_ns, default=None)):
        return None
    try:
        stats = json.loads(latest.read_bytes())
    except ValueError:  # it is being written
        return latest
    return latest if isinstance(stats, dict) and stats.get("total_runtime") == 0 else None


def _cache_in(root: Path, storage: dict[str, Any]) -> Path | None:
    """It may have yet to be made. A folder that is there counts whatever the settings say today."""
    if not has_settings(root):  # so a folder of that name may be another program's
        return _inside(root, "cache") if any((root / "cache" / name).exists() for name in _CACHED) else None
    named = str(storage.get("base_dir") or "cache")
    path = (root / named.replace("\\", "/")).resolve()
    is_local = storage.get("type") not in _REMOTE and "$" not in named and path.is_relative_to(root)
    return _inside(root, named) or _inside(root, "cache") or (path if is_local else None)


def has_settings(root: Path) -> bool:
    return any((root / name).is_file() for name in _SETTINGS)


def _settings_in(root: Path) -> Any:
    path = next((root / name for name in _SETTINGS if (root / name).is_file()), None)
    try:
        return path and yaml.load(path.read_bytes(), yaml.BaseLoader)  # every value stays text
    except yaml.YAMLError:  # its message would quote the file, which may hold a key
        raise KgworkError(f"{path} is not valid YAML, so GraphRAG's stores cannot be found.") from None


def _section(settings: Any, *names: str) -> dict[str, Any]:
    """The first of these. Each version of GraphRAG has names of its own."""
    sections = (settings.get(name) for name in names if isinstance(settings, dict))
    return next((section for section in sections if isinstance(section, dict)), {})


def _inside(root: Path, setting: str) -> Path | None:
    """The settings of a copied project may still name the original, so a path that leads out is not taken."""
    if not setting.strip():
        return None
    path = (root / setting.replace("\\", "/")).resolve()
    return path if path.is_relative_to(root) and path.is_dir() else None
