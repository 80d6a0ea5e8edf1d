"""Graphiti, with one episode for each document."""

import contextlib
import json
from datetime import UTC, datetime

from graphiti_core import Graphiti
from graphiti_core.cross_encoder import CrossEncoderClient
from graphiti_core.edges import EntityEdge
from graphiti_core.embedder import EmbedderClient
from graphiti_core.llm_client import LLMClient
from graphiti_core.nodes import EntityNode, EpisodeType, EpisodicNode

from interop import corpus
from interop.writers import model
from interop.writers.serving import connection, serve

GROUP = "neo4j"  # Graphiti takes any other group's name for the name of a database


def section(prompt, tag):
    """Prompts quote earlier episodes too, so the model reads only the part that is asked about."""
    return prompt.partition(f"<{tag}>\n")[2].partition(f"</{tag}>")[0]


def reply(question, prompt):
    match question:
        case "ExtractedEntities":
            names = model.extract(section(prompt, "TEXT")).entities
            return {"extracted_entities": [{"name": name, "entity_type_id": 0} for name in names]}
        case "ExtractedEdges":
            facts = model.extract(section(prompt, "CURRENT_MESSAGE")).facts
            fields = ("source_entity_name", "relation_type", "target_entity_name", "fact")
            return {"edges": [dict(zip(fields, (*f, corpus.sentence(f)), strict=True)) for f in facts]}
        case "NodeResolutions":  # equal names and equal facts are matched before the model is asked
            new = json.loads(section(prompt, "ENTITIES"))
            return {"entity_resolutions": [episode | {"duplicate_candidate_id": -1} for episode in new]}
        case "EdgeDuplicate":
            return {"duplicate_facts": [], "contradicted_facts": []}
        case "SummarizedEntities":
            return {"summaries": []}
        case "EdgeTimestamps":
            return {}
    raise NotImplementedError(question)


class Model(LLMClient):
    async def _generate_response(self, messages, response_model, *_, **__):
        return reply(response_model.__name__, messages[-1].content)


class Embeddings(EmbedderClient):
    async def create(self, input_data):
        return model.embed("".join(input_data))

    async def create_batch(self, input_data_list):
        return [model.embed(text) for text in input_data_list]


class Reranker(CrossEncoderClient):
    async def rank(self, query, passages):
        return [(passage, 1.0) for passage in passages]


@contextlib.asynccontextmanager
async def opened():
    graphiti = Graphiti(*connection(), Model(None), Embeddings(), Reranker())
    await graphiti.build_indices_and_constraints()
    yield graphiti
    await graphiti.close()


async def ingest(document, saga=None):
    async with opened() as graphiti:
        text, now = corpus.text_of(document), datetime.now(UTC)
        await graphiti.add_episode(document, text, "a text file", now, EpisodeType.text, GROUP, saga=saga)


async def delete(document):
    async with opened() as graphiti:
        episodes = await EpisodicNode.get_by_group_ids(graphiti.driver, [GROUP])
        await graphiti.remove_episode(next(episode.uuid for episode in episodes if episode.name == document))


async def add_triplet(fact):
    start, end = (EntityNode(name=name, group_id=GROUP) for name in corpus.ends([fact]))
    edge = EntityEdge(
        source_node_uuid=start.uuid,
        target_node_uuid=end.uuid,
        name=fact[1],
        fact=corpus.sentence(fact),
        group_id=GROUP,
        created_at=datetime.now(UTC),
    )
    async with opened() as graphiti:
        await graphiti.add_triplet(start, edge, end)


serve(ingest, delete, add_triplet)
