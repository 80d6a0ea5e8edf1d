"""Graphiti, with one episode for each document."""

import contextlib
import json
from collections import defaultdict
from datetime import UTC, datetime

from graphiti_core import Graphiti
from graphiti_core.cross_encoder import CrossEncoderClient
from graphiti_core.edges import EntityEdge
from graphiti_core.embedder import EmbedderClient
from graphiti_core.llm_client import LLMClient
from graphiti_core.nodes import EntityNode, EpisodeType, EpisodicNode, SagaNode
from graphiti_core.search.search_config_recipes import COMBINED_HYBRID_SEARCH_RRF
from graphiti_core.utils.maintenance import community_operations, node_operations

from interop import corpus
from interop.writers import model, rewording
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
    def __init__(self, reply):
        super().__init__(None)
        self.reply = reply

    async def _generate_response(self, messages, response_model, *_, **__):
        return self.reply(response_model.__name__, messages[-1].content)


class Embeddings(EmbedderClient):
    def __init__(self, embed):
        self.embed = embed

    async def create(self, input_data):
        return self.embed("".join(input_data))

    async def create_batch(self, input_data_list):
        return [self.embed(text) for text in input_data_list]


class Reranker(CrossEncoderClient):
    async def rank(self, query, passages):
        return [(passage, 1.0) for passage in passages]


@contextlib.asynccontextmanager
async def opened(rewords=False):
    answer, embed = (rewording.for_graphiti, rewording.embed) if rewords else (reply, model.embed)
    if rewords:
        # It lists an entity's facts until they are long, and then asks for a summary. No setting says when.
        node_operations.MAX_SUMMARY_CHARS = 100
        node_operations.truncate_at_sentence = lambda text, _: text
    graphiti = Graphiti(*connection(), Model(answer), Embeddings(embed), Reranker())
    await graphiti.build_indices_and_constraints()
    yield graphiti
    await graphiti.close()


async def ingest(document, saga=None, text=None, rewords=False):
    async with opened(rewords) as graphiti:
        text, now = text or corpus.text_of(document), datetime.now(UTC)
        await graphiti.add_episode(document, text, "a text file", now, EpisodeType.text, GROUP, saga=saga)


def around_hubs(neighbours):
    """Each entity joins the best connected entity near it."""
    clusters = defaultdict(list)
    for uuid, near in neighbours.items():
        hub = max([uuid, *(other.node_uuid for other in near)], key=lambda other: len(neighbours[other]))
        clusters[hub].append(uuid)
    return list(clusters.values())


async def summarize(rewords):
    community_operations.label_propagation = around_hubs  # its own never ends on some graphs
    async with opened(rewords) as graphiti:
        await graphiti.build_communities([GROUP])
        for saga in await SagaNode.get_by_group_ids(graphiti.driver, [GROUP]):
            await graphiti.summarize_saga(saga.uuid)


async def ask(questions, rewords):
    """What its search over facts, entities, episodes and communities finds, and what its sagas say."""
    found = defaultdict(list)
    recipe = COMBINED_HYBRID_SEARCH_RRF.model_copy(update={"limit": 30})
    async with opened(rewords) as graphiti:
        for question in questions:
            results = await graphiti.search_(question, recipe, [GROUP])
            for edge in results.edges:
                found["ended facts" if edge.invalid_at else "facts"].append(f"{edge.name}: {edge.fact}")
            found["entities"] += [f"{node.name}: {node.summary}" for node in results.nodes]
            found["communities"] += [f"{node.name}: {node.summary}" for node in results.communities]
            found["episodes"] += [episode.content for episode in results.episodes]
        found["sagas"] = [saga.summary for saga in await SagaNode.get_by_group_ids(graphiti.driver, [GROUP])]
    return {place: "\n".join(texts) for place, texts in found.items()}


async def search(queries, rewords):
    """For each query, the entities that it finds, the best first, and the facts."""
    found = []
    async with opened(rewords) as graphiti:
        names = {node.uuid: node.name for node in await EntityNode.get_by_group_ids(graphiti.driver, [GROUP])}
        for query in queries:
            results = await graphiti.search_(query, COMBINED_HYBRID_SEARCH_RRF, [GROUP])
            entities = [(n.name, " ".join(set(n.labels) - {"Entity"}), n.summary) for n in results.nodes]
            facts = [(names[e.source_node_uuid], names[e.target_node_uuid], e.fact) for e in results.edges]
            found.append((entities, facts))
    return found


async def delete(document, rewords=False):
    async with opened(rewords) as graphiti:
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


serve(ingest, summarize, ask, search, delete, add_triplet)
