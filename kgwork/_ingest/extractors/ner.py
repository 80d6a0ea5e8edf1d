"""The extractor `ner`: a local spaCy model finds the names, which are related by co-occurrence."""

import re
import threading
from collections.abc import Iterator
from typing import Any

from kgwork._ingest.extractors.found import (
    BY_CO_OCCURRENCE,
    GUESSED,
    Annotation,
    Extractor,
    Occurrence,
    Text,
    co_occurring,
)
from kgwork._ingest.extractors.known_names import Lexicon
from kgwork._ingest.job import HaltError, Job, Thing

DEFAULT_MODEL = "en_core_web_sm"

_AMOUNTS = ("CARDINAL", "DATE", "MONEY", "ORDINAL", "PERCENT", "QUANTITY", "TIME")
_TYPES = {
    **dict.fromkeys(("GPE", "LOC"), "Place"),
    "FAC": "Facility",
    "NORP": "Group",
    "ORG": "Organization",
    "PER": "Person",
    "WORK_OF_ART": "Work",
}
_NAME = re.compile("(?:the )?(.*?)(?:['\u2019]s)?", re.DOTALL)


def ner_extractor(job: Job) -> Extractor:
    model, lexicon, in_use = _load(job.model or DEFAULT_MODEL), Lexicon(job.known), threading.Lock()
    version = f"{model.meta['lang']}_{model.meta['name']} {model.meta['version']}"

    def find(text: Text, _: object) -> Iterator[Annotation]:
        sentences = list(text.sentences())
        with in_use:
            parsed = list(model.pipe(sentence for *_, sentence in sentences))
        for (passage, numbers, sentence), doc in zip(sentences, parsed, strict=True):
            code = text.passages[passage].code_in(numbers.start)
            spans = [
                ent for ent in doc.ents if not any(a < ent.end_char and ent.start_char < b for a, b in code)
            ]
            yield co_occurring(passage, numbers, _mentions(sentence, spans, lexicon), "ner", version)

    return Extractor(BY_CO_OCCURRENCE, find)


def is_installed(model: str) -> bool:
    """As a model. spaCy would also import any other package of that name, or load any folder."""
    return model in _spacy().util.get_installed_models()


def _spacy() -> Any:
    try:
        import spacy
    except ImportError as error:
        raise HaltError("The extractor ner needs spaCy: pip install 'kgwork[ner]'") from error
    return spacy


def _load(name: str) -> Any:
    try:
        return _spacy().load(name, exclude=["tagger", "parser", "senter", "attribute_ruler", "lemmatizer"])
    except (OSError, ValueError) as error:
        raise HaltError(
            f"spaCy cannot load the model {name}. Install it with `python -m spacy download {name}` or from "
            "conda-forge, or give --model its folder."
        ) from error


def _mentions(sentence: str, spans: Any, lexicon: Lexicon) -> list[Occurrence]:
    """A known name holds, unless the model takes it for a part of a longer one."""
    known, guessed = lexicon.mentions(sentence), []
    for span in spans:
        found = _NAME.fullmatch(sentence, span.start_char, span.end_char)
        if found and span.label_ not in _AMOUNTS and any(map(str.isalpha, found[1])):
            start, end = found.span(1)
            others = [mention for mention in known if mention.end <= start or end <= mention.start]
            if all(len(mention.span) < end - start for mention in known if mention not in others):
                thing = Thing(found[1].strip(), _TYPES.get(span.label_, span.label_.title()))
                known = others
                guessed.append(Occurrence(start, end, thing, GUESSED))
    return known + guessed
