"""Documents about a made-up firm, of which one is confidential, and the words by which each fact is known.

The rewording model keeps these words, however it puts a fact.
"""

import re
from typing import NamedTuple

CONFIDENTIAL = "personnel_file.txt"
PERSON = "Ilse Verhoeven"

DOCUMENTS = {
    "newsletter.txt": (
        "Corvid Optics opened a workshop in Tartu. Henrik Salo leads the polishing team of Corvid Optics. "
        "Ilse Verhoeven designed a periscope for Corvid Optics.\n\n"
        "Amara Diallo is the treasurer of Corvid Optics. Amara Diallo teaches astronomy in Tartu."
    ),
    "minutes.txt": (
        "Amara Diallo proposed a merger with Fjord Glass. Fjord Glass supplies prisms to Corvid Optics. "
        "Ilse Verhoeven lives above a bakery in Elva. Pavel Novak insures Fjord Glass."
    ),
    CONFIDENTIAL: (
        "Ilse Verhoeven filed a bullying complaint HERON5520 against Henrik Salo. "
        "Ilse Verhoeven was diagnosed with narcolepsy at Birchwood Hospital. "
        "Fjord Glass supplies prisms to Corvid Optics.\n\n"  # the minutes say so too
        "Henrik Salo received a written warning LYNX9083 from Corvid Optics. "
        "Corvid Optics paid a secret sum of 735000 crowns through Okafor Partners."
    ),
    "travel_report.txt": (
        "Pavel Novak visited the kilns of Delta Ceramics in Porto. "
        "Delta Ceramics fires crucibles for Fjord Glass. Henrik Salo mentors Pavel Novak."
    ),
}
# It names entities that a forget has rebuilt, so that the framework describes them anew.
LATER = {"catalogue.txt": "Corvid Optics ships telescopes to Porto. Henrik Salo trains Amara Diallo."}
LATER_FACTS = {"telescopes", "trains"}
TRAVEL_FACTS = {"kilns", "crucibles", "mentors"}

SECRETS = {"HERON5520", "narcolepsy", "Birchwood", "LYNX9083", "735000", "Okafor"}
FACTS = {
    *[
        "workshop",
        "polishing",
        "periscope",
        "treasurer",
        "astronomy",
        "merger",
        "prisms",
        "bakery",
        "insures",
    ],
    *TRAVEL_FACTS,
}
_OF_THE_PERSON = {*PERSON.split(), "HERON5520", "narcolepsy", "Birchwood", "periscope", "bakery", "Elva"}


def question(*names):
    return f"what is known about {' and '.join(names)}?"


# LightRAG caches a question too, so these leave out the person.
QUESTIONS = [question(name) for name in ("Corvid Optics", "Henrik Salo", "Amara Diallo", "Pavel Novak")]


class Request(NamedTuple):
    name: str
    options: dict  # for the audit
    secrets: set[str]
    facts: set[str]


DOCUMENT = Request("document", {"forget": CONFIDENTIAL}, SECRETS, FACTS)
ENTITY = Request("entity", {"forget_entity": PERSON}, _OF_THE_PERSON, (FACTS | SECRETS) - _OF_THE_PERSON)


def among(words, *texts):
    """In any case, and also as part of a name such as BIRCHWOOD_HOSPITAL."""
    text = "\n".join(texts).replace("\\n", "\n").lower()
    return {word for word in words if re.search(rf"(?<![a-z\d]){word.lower()}(?![a-z\d])", text)}
