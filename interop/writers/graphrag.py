"""Microsoft GraphRAG in a project folder. Its settings name a model service on loopback."""

import importlib.util
import os
import sys
from collections import defaultdict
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
from graphrag.query.factory import get_drift_search_engine  # noqa: E402
from graphrag.query.indexer_adapters import (  # noqa: E402
    read_indexer_entities,
    read_indexer_report_embeddings,
    read_indexer_reports,
)
from graphrag.utils.api import get_embedding_store  # noqa: E402

from interop.writers.serving import serve  # noqa: E402


def configured(url):
    """A project's settings may leave the address of the model to the environment."""
    os.environ["MODEL_URL"] = url
    return load_config(Path.cwd())


async def index(update=False, url=""):
    results = await api.build_index(configured(url), is_update_run=update)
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


async def ask(questions, url):
    """For each search, its answers and all that it showed the model. For DRIFT, its first reports."""
    config = configured(url)
    tables = {path.stem: pandas.read_parquet(path) for path in Path("output").glob("*.parquet")}
    graph = [tables[name] for name in ("entities", "communities", "community_reports")]
    units, facts, claims = tables["text_units"], tables["relationships"], tables.get("covariates")
    found = defaultdict(str)
    for question in questions:
        asked = {"response_type": "A line", "query": question}
        searches = {
            "local": await api.local_search(config, *graph, units, facts, claims, 9, **asked),
            "global": await api.global_search(config, *graph, 9, False, **asked),
            "basic": await api.basic_search(config, units, **asked),
        }
        for search, (answer, context) in searches.items():
            found[search] += f"{answer}\n"
            for name, table in context.items():
                found[f"{search} {name}"] += table.to_csv()
        found["drift"] += await drift_start(config, *graph, question)
    return found


async def drift_start(config, entities, communities, reports, question):
    read = read_indexer_reports(reports, communities, 9)
    read_indexer_report_embeddings(read, get_embedding_store(config.vector_store, "community_full_content"))
    vectors = get_embedding_store(config.vector_store, "entity_description")
    members = read_indexer_entities(entities, communities, 9)
    engine = get_drift_search_engine(config, read, [], members, [], vectors, "A line")
    nearest, _ = await engine.context_builder.build_context(question)
    return nearest.to_csv()


async def search(queries, url):
    """For each query, the entities that its local search finds, the nearest first, and the facts."""
    config, found = configured(url), []
    names = "entities", "communities", "community_reports", "text_units", "relationships", "covariates"
    tables = [pandas.read_parquet(f"output/{name}.parquet") for name in names]
    types = {entity.title: entity.type for entity in read_indexer_entities(*tables[:2], 9)}
    for query in queries:
        _, context = await api.local_search(config, *tables, 9, "A line", query)
        entities = [(e.entity, types[e.entity], e.description) for e in context["entities"].itertuples()]
        facts = [(r.source, r.target, r.description) for r in context["relationships"].itertuples()]
        found.append((entities, facts))
    return found


serve(index, retrieve, ask, search)
