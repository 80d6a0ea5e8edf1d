"""Under which terms a model reads a corpus: those of [llm_extractor], or else those that the corpus keeps."""

from collections.abc import Mapping
from typing import Any

from kgwork._api.building.ingest_run import Ingested
from kgwork._base.errors import KgworkError
from kgwork._ingest.extractors.terms import Terms, differing_terms
from kgwork._ingest.job import Options


def with_terms(
    named: Mapping[str, Any], given: Terms | None, before: Options, corpus: str, *, is_afresh: bool
) -> Mapping[str, Any]:
    """The `named` options, with the terms that the settings give if the command means them.

    The settings are those of the current folder, which may be another project's. So they do not change a
    corpus's terms in passing, but only where it is read afresh, or its extractor is named.
    """
    if given is None or named.get("extractor", before.extractor) != "llm":
        return named
    if is_afresh or "extractor" in named:
        return {**named, "terms": None if given == Terms() else given}
    if differing := differing_terms(given, before.terms or Terms()):
        raise KgworkError(
            f"[llm_extractor] in kgwork.toml has other {', '.join(differing)} than the corpus {corpus} "
            "was read with. Nothing was changed. To read all its documents with these settings, "
            "add --rescore. To use them only for what is new or changed, add --extractor llm."
        )
    return named


def note_terms(record: Ingested, given: Terms | None, before: Options, *, is_new: bool) -> None:
    now = record.request.terms or Terms()
    record.terms_kept = [] if given else differing_terms(now, Terms())
    if not is_new and before.extractor == record.request.extractor:
        record.terms_changed = differing_terms(now, before.terms or Terms())
