"""Libraries that are slow to import, each imported at its first use. Many commands use none of them."""

import importlib
from typing import TYPE_CHECKING, Any

__all__ = ["nx", "pa", "pc", "pd"]


class _Deferred:
    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        setattr(self, name, value := getattr(importlib.import_module(self._module), name))
        return value


if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd
    import pyarrow as pa
    import pyarrow.compute as pc
else:
    nx, pd = _Deferred("networkx"), _Deferred("pandas")
    pa, pc = _Deferred("pyarrow"), _Deferred("pyarrow.compute")
