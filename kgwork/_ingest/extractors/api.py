"""The extractor `api`: a scoring service is sent each sentence, with the names that are found in it."""

from collections.abc import Iterator

import msgspec

from kgwork._commit.input.properties import EXTRACTION_METHOD
from kgwork._ingest import web
from kgwork._ingest.extractors.found import Extractor, Found, Note, Text
from kgwork._ingest.extractors.names import finder_for
from kgwork._ingest.extractors.scoring import scored
from kgwork._ingest.job import Job, PassingError


def api_extractor(job: Job) -> Extractor:
    service = web.service_at("KGWORK_SCORING_URL", "KGWORK_SCORING_TOKEN", job.timeout)
    finder = finder_for(job)

    def find(text: Text, note: Note) -> Iterator[Found]:
        for index, ((passage, numbers, sentence), mentions) in enumerate(
            zip(text.sentences(), finder(text, note), strict=True)
        ):
            things = {
                mention.thing.external_id or mention.thing.entity or mention.thing.name: mention
                for mention in mentions
            }
            sent = [
                {
                    "from": m.start,
                    "to": m.end,
                    "id": key,
                    "type": m.thing.type,
                    "value": sentence[m.start : m.end],
                }
                for key, m in sorted(things.items(), key=lambda pair: pair[1].start)
            ]
            about = {"sourceId": text.corpus, "docId": text.id, "sentenceIndex": index}
            answer = web.post(service, about | {"sentence": sentence, "mentions": sent})
            try:
                scoring = msgspec.json.decode(answer)
            except (msgspec.DecodeError, RecursionError) as error:
                raise PassingError(f"The scoring service's answer is not JSON ({error}).") from error
            yield scored(
                scoring,
                passage,
                numbers,
                "api",
                {key: found_thing.thing for key, found_thing in things.items()},
            )

    return Extractor(EXTRACTION_METHOD, find)
