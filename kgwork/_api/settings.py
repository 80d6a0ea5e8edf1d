"""kgwork.toml, in the current folder."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from kgwork._files import read_toml
from kgwork._provenance.profile import Selector
from kgwork._repair.writer import BATCH_SIZE


class Settings(Struct, forbid_unknown_fields=True):
    profile: str | None = None
    reports: str = "reports"
    batch_size: Annotated[int, Meta(ge=1, le=100_000)] = BATCH_SIZE
    protect: tuple[Selector, ...] = ()


def read_settings() -> Settings:
    path = Path("kgwork.toml")
    return read_toml(path, Settings) if path.exists() else Settings()
