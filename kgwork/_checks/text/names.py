"""Whether a passage has a name, in any of the forms that a model may have made it from."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import filterfalse

from kgwork._base.stems import stem
from kgwork._base.words import FUNCTION_WORDS, TITLES, words_of
from kgwork._checks.text.passage import Passage
from kgwork._checks.text.prompt_examples import prompt_of

_LEGAL_FORMS = ("ag", "co", "corp", "corporation", "gmbh", "inc", "limited", "llc", "ltd", "plc")
_SMALL_WORDS = FUNCTION_WORDS | TITLES | {*_LEGAL_FORMS, "s"}
_BRACKETS = re.compile("([^(\uff08]+)[(\uff08](.+)[)\uff09][^\\w)\uff09]*")
SHORTEST_JOINED = 6  # letters: fewer may span two words by chance
LONGEST_ACRONYM = 6


class Name:
    def __init__(self, written: str) -> None:
        self.written, self.all_words = written, words_of(written)
        self.words = set(main_words(self.all_words))
        # Only an example that stands in the text as one name is taken to come from there.
        self.prompt = prompt_of(self.all_words)

    # A name that is in no text is sought in every source that it cites, so these are kept.
    @cached_property
    def _stems(self) -> set[str]:
        return set(map(stem, self.words))

    @cached_property
    def _joined(self) -> str:
        return "".join(self.all_words)

    @cached_property
    def _acronyms(self) -> list[str]:
        telling = [word for word in self.all_words if word in self.words]
        # The United States of America are the US too.
        forms = (self.all_words, telling, telling[:-1]) if len(telling) > 1 else ()
        return ["".join(word[0] for word in words) for words in forms]

    @cached_property
    def _is_acronym(self) -> bool:
        is_short = len(self._joined) <= LONGEST_ACRONYM and len(self.all_words) in (1, len(self._joined))
        return is_short and sum(map(str.isupper, self.written)) > 1 and not self.prompt

    def is_in(self, passage: Passage) -> bool:
        """Each way of being there needs its trace in `name_index`."""
        if not self.words:
            return self.written.strip() in passage.text
        if self.prompt and len(self.words) > 1:
            return self._is_respaced(passage) or self._is_named_in_part(passage)
        if self.words <= passage.words:
            return True
        missing = [word for word in self.words if not passage.has_word(word)]
        return (
            (len(missing) < len(self.words) and self._is_in_without(missing, passage))
            or self._is_respaced(passage)
            or not passage.acronyms.isdisjoint(self._acronyms)
            or (self._is_acronym and self._is_spelt_out(passage))
        )

    def _is_in_without(self, missing: Sequence[str], passage: Passage) -> bool:
        # Flight 93 is not part of Flight 447, but a date may be written in other ways.
        lacks_number = any(map(str.isdigit, missing)) and not all(map(str.isdigit, self.words))
        return not lacks_number and (2 * len(missing) < len(self.words) or self._is_named_in_part(passage))

    def _is_named_in_part(self, passage: Passage) -> bool:
        """Mr Venn may be Orla Venn, but Piet Venn is not."""
        stems = self._stems
        return not stems.isdisjoint(passage.stems) and any(map(stems.issuperset, passage.proper_names))

    def _is_respaced(self, passage: Passage) -> bool:
        return self._joined in (passage.joined if len(self._joined) >= SHORTEST_JOINED else passage.words)

    def _is_spelt_out(self, passage: Passage) -> bool:
        # Any text has two words in a row with the right initials, so those must be capitals.
        initials = passage.initials if len(self._joined) == 2 else passage.initials.upper()
        return self._joined.upper() in initials or self._joined in passage.acronyms


def main_words(words: list[str]) -> list[str]:
    return (
        words
        if _SMALL_WORDS.isdisjoint(words)
        else list(filterfalse(_SMALL_WORDS.__contains__, words)) or words
    )


def is_one_form(name: str) -> bool:
    return "(" not in name and "\uff08" not in name


def forms_of(name: str, aliases: Sequence[str]) -> list[Name]:
    """The name itself comes first. What it has in brackets may be another name, or only a remark."""
    parts = None if is_one_form(name) else _BRACKETS.fullmatch(name)
    others = [parts[1], *([parts[2]] if not parts[2].islower() else [])] if parts else []
    return [Name(name), *(Name(other) for other in (*others, *aliases) if other.strip())]
