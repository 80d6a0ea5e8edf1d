"""A model for natural language inference, run on the CPU by `transformers`."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from kgwork._base.errors import KgworkError, listing
from kgwork._base.stop import checkpoint
from kgwork._models.client import sendable

DEFAULT_MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
NEEDS_EXTRA = "The judge `local` needs an extra. In kgwork's folder, run: pip install '.[facts]'"
_LONGEST = 512  # tokens
_BATCH = 8
_SMALLEST_VOCABULARY = 200

Pair = tuple[str, str]  # a premise and a hypothesis


class _Model(NamedTuple):
    tokenizer: Any
    network: Any
    label: int  # of entailment


def is_installed() -> bool:
    return all(map(find_spec, ("torch", "transformers")))


def model_identity(model: str) -> str:
    """A folder's files may be replaced, so their sizes and times belong to it."""
    if not os.path.isdir(model):
        return model
    files = sorted(file for file in Path(model).resolve().iterdir() if file.is_file())
    return ascii([(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files])


def entailment(model: str, pairs: Sequence[Pair]) -> list[float]:
    """The probability that each premise entails its hypothesis. `model` is a folder, or a name on the hub."""
    found: dict[Pair, float] = {}
    for batch in _batches(pairs):
        checkpoint()
        found.update(zip(batch, _probabilities(_loaded(model), batch), strict=True))
    return [found[pair] for pair in pairs]


def entailment_label(model: str, labels: dict[int, str]) -> int:
    for place, label in labels.items():
        if label.lower() in ("entailment", "entailed", "supported"):
            return place
    raise KgworkError(
        f"The model {model} has no label for entailment, only {listing(labels.values())}. "
        f"Name a model for natural language inference, such as {DEFAULT_MODEL}."
    )


def _batches(pairs: Sequence[Pair]) -> Iterator[list[Pair]]:
    """Of like length, since padding costs as much as text."""
    ordered = sorted(dict.fromkeys(pairs), key=lambda pair: len(pair[0]) + len(pair[1]))
    return (ordered[at : at + _BATCH] for at in range(0, len(ordered), _BATCH))


def _probabilities(model: _Model, pairs: list[Pair]) -> list[float]:
    import torch

    premises, hypotheses = ([sendable(text) for text in side] for side in zip(*pairs, strict=True))
    longest = min(_LONGEST, model.tokenizer.model_max_length)
    tokens = model.tokenizer(
        premises, hypotheses, padding=True, truncation=True, max_length=longest, return_tensors="pt"
    )
    with torch.inference_mode():
        return list(model.network(**tokens).logits.float().softmax(-1)[:, model.label].tolist())


@cache
def _loaded(model: str) -> _Model:
    """Once it is here, the network is not asked again."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")  # it would ask a service on the hub
    try:
        with suppress(OSError), _without_progress_bars():
            return _read(model, local_files_only=True)
        return _read(model, local_files_only=False)
    except KgworkError:
        raise
    except Exception as error:  # the hub, the tokenizer and the runtime each have their own
        raise KgworkError(
            f"The model {model} cannot be loaded ({type(error).__name__}). Name a folder or a Hugging Face "
            "repository with a tokenizer, safetensors weights and no code of its own, and check that the hub "
            "can be reached. The judge `words` needs no model."
        ) from error


@contextmanager
def _without_progress_bars() -> Iterator[None]:
    """The library's one switch also hides the progress of a download, so it is put back."""
    try:
        from transformers.utils import logging
    except ImportError as error:
        raise KgworkError(NEEDS_EXTRA) from error
    were_shown = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        if were_shown:
            logging.enable_progress_bar()


def _read(model: str, local_files_only: bool) -> _Model:
    try:
        import torch
        from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer
    except ImportError as error:
        raise KgworkError(NEEDS_EXTRA) from error
    options = {"trust_remote_code": False, "local_files_only": local_files_only}
    label = entailment_label(model, AutoConfig.from_pretrained(model, **options).id2label)
    tokenizer = AutoTokenizer.from_pretrained(model, **options)
    if tokenizer.vocab_size < _SMALLEST_VOCABULARY:  # without its files, the library makes an empty one
        raise FileNotFoundError
    # With the processor's own instructions bfloat16 is three times as fast. Without them it is far slower.
    has_bfloat16 = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)()
    network = AutoModelForSequenceClassification.from_pretrained(
        model,
        use_safetensors=True,  # a pickle can run code
        dtype=torch.bfloat16 if has_bfloat16 else torch.float32,
        **options,
    )
    return _Model(tokenizer, network.eval(), label)
