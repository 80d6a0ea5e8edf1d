"""The options of a corpus: those that are named, and otherwise those that it was ingested with.

Anyone may have written the graph. So what it stores only chooses among what this machine has installed or
configured, and names no code and no server.
"""

import os
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal

import msgspec
from msgspec import structs

from kgwork._api.arguments import checked
from kgwork._api.building.ingest_run import Ingested
from kgwork._base.errors import KgworkError, listing
from kgwork._base.files import command_line
from kgwork._graph.connect import open_store
from kgwork._ingest.corpus.stored import OWN_OPTIONS, StoredDocument, traces_of_options
from kgwork._ingest.job import EXTRACTORS, Options
from kgwork._ingest.structure.domain import domain_name, is_built_in
from kgwork._runs.folder import StrPath
from kgwork._runs.settings import Interval

_OF_READING = ("extractor", "model", "domain", "names", "terms")  # those that decide what a document gives
_SAMPLE = 200  # documents, whose facts tell what made a corpus that has no record of its options


@checked
def named_options(
    *,
    extractor: str | None = None,
    model: StrPath | None = None,
    domain: StrPath | None = None,
    names: StrPath | Literal[False] | None = None,
    match: bool | None = None,
    timeout: Interval | None = None,
) -> dict[str, Any]:
    """Those that were given, as a corpus keeps them. There, None stands for the default."""
    named: dict[str, Any] = {}
    if extractor is not None:
        if extractor not in EXTRACTORS:
            raise KgworkError(f"extractor must be one of {', '.join(EXTRACTORS)}, not {extractor!r}.")
        named["extractor"] = extractor
    if model is not None:
        named["model"] = os.fspath(model) or None
    if domain is not None:
        named["domain"] = domain_name(domain)
    if names is not None:
        named["names"] = os.path.abspath(os.path.expanduser(names)) if names else None
    if match is not None:
        named["match"] = match
    if timeout is not None:
        named["timeout"] = timeout
    return named


def logic_options(named: Mapping[str, Any], before: Options) -> Options:
    if named.get("extractor", "names") != "names" or any(map(named.get, ("model", "domain", "names"))):
        raise KgworkError(
            "A logic does its own extraction. Leave out the extractor, the domain and the names."
        )
    return Options(
        "logic", match=named.get("match", before.match), timeout=named.get("timeout", before.timeout)
    )


def chosen_options(named: Mapping[str, Any], before: Options) -> Options:
    if before.extractor != named.get("extractor", before.extractor):
        before = structs.replace(before, model=None, terms=None)  # they belong to their extractor
    options = structs.replace(before, **named)
    if options.extractor == "logic":
        options = structs.replace(options, extractor="names")
    if options.extractor != "llm":
        options = structs.replace(options, terms=None)
    if options.model and options.extractor not in ("ner", "llm"):
        raise KgworkError("Only the extractors ner and llm have a model. Choose one with --extractor.")
    return options


def differing(options: Options, others: Options) -> dict[str, Any]:
    """Of those that a document can have for itself."""
    return {n: getattr(options, n) for n in _OF_READING if getattr(options, n) != getattr(others, n)}


def of_document(document: StoredDocument | None, corpus: Options) -> Options:
    if not (document and document.own_options):
        return corpus
    try:
        return structs.replace(
            corpus, **differing(msgspec.json.decode(document.own_options, type=Options), corpus)
        )
    except msgspec.DecodeError as error:
        raise KgworkError(
            f"The options of {document.shown} cannot be read ({error}). Remove its {OWN_OPTIONS}."
        ) from error


def kept_apart(
    documents: Mapping[str, StoredDocument], named: Mapping[str, Any], corpus: Options
) -> dict[str, Options]:
    """The documents that still have options of their own, once these are named for the whole corpus."""
    apart: dict[str, Options] = {}
    for key, document in documents.items():
        if document.own_options:
            own = of_document(document, corpus)
            takes_model = "extractor" in named or own.extractor == corpus.extractor
            own = chosen_options({n: v for n, v in named.items() if n != "model" or takes_model}, own)
            apart |= {key: own} if differing(own, corpus) else {}
    return apart


def on_record(documents: Collection[StoredDocument]) -> str:
    """The corpus's options as the graph has them, or nothing."""
    recorded = [document for document in documents if document.options]
    return max(recorded, key=lambda document: document.ingested_at).options if recorded else ""


def remembered(options: Options, named: Collection[str]) -> dict[str, Any]:
    """Those that come from the corpus, and are not the default. Only those that a flag can name."""
    named = {*named, "terms"}
    defaults = structs.asdict(Options("logic" if options.extractor == "logic" else "names"))
    return {
        n: value for n, value in structs.asdict(options).items() if n not in named and value != defaults[n]
    }


def as_flags(options: Mapping[str, Any]) -> str:
    none = {"match": ["--no-match"], "names": ["--no-names"], "domain": ["--domain", "default"], "model": []}
    flags = ([f"--{n}", value] if value else none[n] for n, value in options.items() if n != "terms")
    said = command_line(*(word for flag in flags for word in flag))
    return " and ".join(filter(None, [said, "its own [llm_extractor]" * ("terms" in options)]))


def require_harmless(options: Options, taken: Collection[str]) -> None:
    """Of the options that were `taken` from the corpus."""
    for name, path in ("names", options.names), ("domain", options.domain):
        if name not in taken or not path or (name == "domain" and is_built_in(path)):
            continue
        if not os.path.isabs(path) or path.replace("\\", "/").startswith(("//", "/??/")):
            raise KgworkError(f"{path} may be on a server, so it is read only if you name it.")
        if not os.path.isfile(path):
            raise KgworkError(f"There is no file {path}.")
    if options.extractor == "ner" and options.model and "model" in taken:
        from kgwork._ingest.extractors.ner import is_installed

        if not is_installed(options.model):
            raise KgworkError(
                "A model can run code, so any but an installed one is loaded only if you name it."
            )


def options_before(
    graph: str,
    corpus: str,
    own: Collection[StoredDocument],
    runs: Sequence[Ingested],
    named: Mapping[str, Any],
) -> Options:
    """`runs` are this corpus's, newest first. They are asked only where the graph does not tell."""
    if recorded := on_record(own):
        try:
            return msgspec.json.decode(recorded, type=Options)
        except msgspec.DecodeError as error:
            if "extractor" in named:
                return Options()
            raise KgworkError(
                f"The options of the corpus {corpus} cannot be read ({error}). Name them, with --extractor."
            ) from error
    own = [document for document in own if not document.own_options]
    runs = [run for run in runs if not run.is_for_one_document]
    if not own:  # as when every document was set aside
        return runs[0].request.options if runs else Options()
    extractors = Counter(document.extractor for document in own)
    extractor = (
        named["extractor"] if named.get("extractor") in extractors else extractors.most_common(1)[0][0]
    )
    if "extractor" not in named and (len(extractors) > 1 or extractor not in (*EXTRACTORS, "logic")):
        raise KgworkError(
            f"The corpus {corpus} was read by {listing(sorted(extractors))}. "
            "Name the one that it is to keep, with --extractor."
        )
    for run in runs:
        was_cut_off = not (run.documents or run.unchanged or run.gone)
        if run.request.extractor == extractor and (run.count("new", "replaced") or was_cut_off):
            return structs.replace(run.request.options, domain=domain_name(run.request.domain or ""))
    sources = [document.source for document in own if document.extractor == extractor]
    return _as_the_facts_tell(graph, corpus, extractor, sources, named)


def _as_the_facts_tell(
    graph: str, corpus: str, extractor: str, sources: Sequence[str], named: Mapping[str, Any]
) -> Options:
    with open_store(graph) as store:
        traces = traces_of_options(store, sources[:: len(sources) // _SAMPLE + 1])
    # spaCy's is its name and its version.
    models = {model.partition(" ")[0] if extractor == "ner" else model for model in traces.models}
    has_model = extractor in ("ner", "llm") and named.get("extractor", extractor) == extractor
    unknown = {
        "model": has_model and len(models) > 1 and f"--model (its facts name {listing(sorted(models))})",
        "domain": traces.has_metadata and "--domain (or --domain default)",
        "names": traces.has_listed_names and extractor not in ("api", "logic") and "--names (or --no-names)",
    }
    if missing := [flag for name, flag in unknown.items() if flag and name not in named]:
        raise KgworkError(
            f"The corpus {corpus} was ingested with options that the graph has no record of. "
            f"Name them once, and it keeps them: {' and '.join(missing)}."
        )
    known = extractor if extractor in (*EXTRACTORS, "logic") else "names"
    return Options(known, min(models) if has_model and models else None)  # type: ignore[arg-type]
