"""Microsoft GraphRAG in a project folder. Its settings name a model service on loopback."""

import importlib.util
import os
import sys
from pathlib import Path

# It would otherwise download a price list and a vocabulary.
_LITELLM = Path(importlib.util.find_spec("litellm").origin).parent
os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
os.environ["TIKTOKEN_CACHE_DIR"] = str(_LITELLM / "litellm_core_utils" / "tokenizers")
# It imports a package called `devtools`, which this project's own folder of that name would hide.
sys.path.sort(key=lambda entry: Path(entry, "interop").is_dir())

import pandas  # noqa: E402
from graphrag import api  # noqa: E402
from graphrag.config.load_config import load_config  # noqa: E402
from graphrag.query.indexer_adapters import read_indexer_report_embeddings, read_indexer_reports  # noqa: E402
from graphrag.utils.api import get_embedding_store  # noqa: E402

from interop.writers.serving import serve  # noqa: E402


async def index(update=False):
    results = await api.build_index(load_config(Path.cwd()), is_update_run=update)
    assert not (errors := [result.error for result in results if result.error]), errors


async def retrieve():
    """What its local, global and basic searches find. Their limits exceed the corpus."""
    config = load_config(Path.cwd())
    names = "entities", "communities", "community_reports", "text_units", "relationships"
    entities, communities, reports, units, facts = (pandas.read_parquet(f"output/{n}.parquet") for n in names)
    asked = {"response_type": "A line", "query": "What is there on the estuary?"}
    _, local = await api.local_search(config, entities, communities, reports, units, facts, None, 9, **asked)
    _, overall = await api.global_search(config, entities, communities, reports, 9, False, **asked)
    _, basic = await api.basic_search(config, units, **asked)
    # As DRIFT search begins, which raises if a report has no vector.
    read = read_indexer_reports(reports, communities, 9)
    read_indexer_report_embeddings(read, get_embedding_store(config.vector_store, "community_full_content"))
    return {
        "entities": local["entities"]["entity"].tolist(),
        "reports": overall["reports"]["content"].tolist(),
        "texts": basic["sources"]["text"].tolist(),
        "reports_without_vector": sum(report.full_content_embedding is None for report in read),
    }


serve(index, retrieve)
