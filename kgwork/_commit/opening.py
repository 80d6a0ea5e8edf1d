"""Open a graph for commits, or refuse one that they would spoil."""

import contextlib
import os
import tempfile
from collections.abc import Iterator

from kgwork._commit.previous import LOOKUPS
from kgwork._frameworks.load import require_no_import
from kgwork._graph.connect import open_store, written_as
from kgwork._graph.store import Store
from kgwork._profiles.detect import require_own_schema
from kgwork._provenance.contributions import was_committed_to


@contextlib.contextmanager
def open_for_commits(location: str, *, dry_run: bool = False) -> Iterator[Store]:
    with contextlib.ExitStack() as stack:
        if stand_in := dry_run and "://" not in location and not os.path.exists(written_as(location)):
            location = os.path.join(stack.enter_context(tempfile.TemporaryDirectory()), "empty.db")
        store = stack.enter_context(open_store(location, create=stand_in or not dry_run))
        require_no_import(store)
        if not was_committed_to(store):
            require_own_schema(
                store, "a commit would mix two schemas in it. Commit to a new file or an empty database"
            )
        if not (dry_run or store.has_keys()):
            store.create_keys(LOOKUPS)
        yield store
