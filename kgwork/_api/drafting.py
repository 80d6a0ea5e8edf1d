"""draft_profile: guess what a graph's labels and properties mean."""

from kgwork._api.arguments import checked
from kgwork._frameworks.connect import open_graph
from kgwork._frameworks.load import require_no_import
from kgwork._profiles.detect import fitting_profiles
from kgwork._profiles.draft import draft
from kgwork._runs.folder import StrPath


@checked
def draft_profile(graph: StrPath | None = None) -> str:
    """A profile for this graph as TOML, with a comment on each guess. The graph is only read."""
    with open_graph(graph) as store:
        require_no_import(store)
        fitting = " or ".join(fitting_profiles(store))
        preface = f"The built-in profile {fitting} fits too. If the graph is of that kind, use it instead."
        return draft(store, preface if fitting else "").text
