"""The extractor `llm`: any OpenAI-compatible endpoint, which is asked about each chunk once."""

import contextlib
from collections.abc import Iterator

from kgwork._commit.input.properties import EXTRACTION_METHOD
from kgwork._ingest import web
from kgwork._ingest.extractors.found import Annotation, Extractor, Note, Text
from kgwork._ingest.extractors.kept_answers import KeptAnswers, answer_name
from kgwork._ingest.extractors.known_names import Lexicon
from kgwork._ingest.extractors.llm_answer import AnswerReader
from kgwork._ingest.extractors.llm_question import ModelAnswer, question_for
from kgwork._ingest.job import HaltError, Job, PassingError
from kgwork._ingest.structure.passages import Passage
from kgwork._models.answers import Answer
from kgwork._models.client import Client, Endpoint, ServiceError
from kgwork._models.structured import ChatModel, Sampling, answer_key


def llm_extractor(job: Job, sampling: Sampling, kept: KeptAnswers) -> Extractor:
    """An answer that gives no entity may be a failure of the model, and must not stay for good.

    So it is not used by a run that is told to read again, and not kept if its whole document gives none.
    """
    if not (name := job.model):
        raise HaltError("The extractor llm needs --model, with the name that the endpoint knows it by.")
    variable, url, token_variable, token, timeout = web.service_at(
        "OPENAI_BASE_URL", "OPENAI_API_KEY", job.timeout
    )
    with _as_ingest_errors():
        client = Client(
            Endpoint(f"The service at {variable}", url, token_variable, token, timeout, "--timeout")
        )
    model, question = ChatModel(client, name, sampling), question_for(job.terms)
    reader = AnswerReader(job.terms, Lexicon(job.known))
    empty: dict[str, Answer] = {}  # those that this run has paid for

    def key_of(passage: Passage) -> str:
        asked = answer_key(question._replace(text=passage.text), url.rstrip("/"), name, sampling)
        return answer_name(passage.text, asked)

    def gives_entity(answer: Answer, passage: Passage) -> bool:
        return any(reader.annotations(*answer, 0, passage.sentences, lambda _: None))

    def answer_for(passage: Passage, *, again: bool) -> Answer:
        with kept.turn(key := key_of(passage)):
            answer = kept.get(key, ModelAnswer)
            if answer and (not again or gives_entity(answer, passage)):
                return answer
            with _as_ingest_errors():
                answer = empty.get(key) or model.answer(question._replace(text=passage.text))
            kept.put(key, answer)
            if not gives_entity(answer, passage):
                empty[key] = answer
            return answer

    def find(text: Text, note: Note) -> list[Annotation]:
        found: list[Annotation] = []
        for index, passage in enumerate(text.passages):
            answer = answer_for(passage, again=text.is_forced)
            found += reader.annotations(*answer, index, passage.sentences, note)
        if not found:
            kept.drop(map(key_of, text.passages))
        return found

    return Extractor(EXTRACTION_METHOD, find)


@contextlib.contextmanager
def _as_ingest_errors() -> Iterator[None]:
    try:
        yield
    except ServiceError as error:
        raise (HaltError if error.general else PassingError)(str(error)) from None
