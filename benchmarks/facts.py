"""How well the judges of `audit --facts` tell stated facts from others, and how fast."""

import argparse
import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from scipy.stats import mannwhitneyu

from benchmarks.facts_data import STATED, Case, biored, graphrag, half_of, real_errors, webred
from kgwork._base.stems import stems
from kgwork._judges.evidence import evidence_for
from kgwork._judges.judges import Judge, open_judge
from kgwork._models.entailment import DEFAULT_MODEL, entailment

WRONG = 0.2  # the share of wrong facts in the graph that the flags are worked out for
PLANTED = (200, 50)  # stated facts, and faults of each kind
THRESHOLDS = (0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5)

Scorer = Callable[[list[Case]], Sequence[float | None]]


def plain_claim(case: Case) -> str:
    start, type, end, description, *_ = case.claim
    return description or f"{start} {type.replace('_', ' ').lower()} {end}."


def share_of_words(cases: list[Case]) -> list[float]:
    pairs = ((stems(plain_claim(case)), stems(" ".join(case.texts))) for case in cases)
    return [len(sought & found) / len(sought) for sought, found in pairs]


def plain_model(model: str, cases: list[Case]) -> list[float]:
    """It gets the same sentences as the judge, since a whole chunk does not fit."""
    return entailment(
        model, [(evidence_for(case.claim, case.texts).passage, plain_claim(case)) for case in cases]
    )


def judged(judge: Judge, cases: list[Case]) -> list[float | None]:
    pairs = [(case.claim, evidence_for(case.claim, case.texts)) for case in cases]
    return [
        score
        for at in range(0, len(pairs), judge.batch)
        for score in judge.score(pairs[at : at + judge.batch])
    ]


def sample(cases: list[Case], stated: int, faults: int) -> list[Case]:
    seen, kept = Counter(), []
    for case in cases:
        seen[case.kind] += 1
        if seen[case.kind] <= (stated if case.kind == STATED else faults):
            kept.append(case)
    return kept


def auc(stated: np.ndarray, faulty: np.ndarray) -> float:
    return mannwhitneyu(stated, faulty).statistic / (len(stated) * len(faulty))


def interval(stated: np.ndarray, faulty: np.ndarray) -> str:
    """Of 95%, by the bootstrap. Facts of one text count as independent, so it is somewhat too narrow."""
    chance = np.random.default_rng(0)
    drawn = [auc(chance.choice(stated, len(stated)), chance.choice(faulty, len(faulty))) for _ in range(1000)]
    return "{:.2f} to {:.2f}".format(*np.quantile(drawn, [0.025, 0.975]))


def flags(stated: np.ndarray, faulty: np.ndarray, threshold: float) -> str:
    false, caught = np.mean(stated < threshold), np.mean(faulty < threshold)
    flagged = false * (1 - WRONG) + caught * WRONG
    wrong = f"{false * (1 - WRONG) / flagged:.0%}" if flagged else "none"
    counts = f"{np.sum(stated < threshold)} stated facts ({false:.0%}), {np.sum(faulty < threshold)} faults"
    return f"below {threshold}: {counts} ({caught:.0%}); wrong flags {wrong}"


def measure(name: str, scorer: Scorer, cases: list[Case], thresholds: Sequence[float]) -> None:
    began = time.process_time()
    scores, kinds = np.array(scorer(cases)), np.array([case.kind for case in cases])
    speed = len(cases) / (time.process_time() - began)
    stated, faulty = scores[kinds == STATED], scores[kinds != STATED]
    by_kind = (f"{kind} {auc(stated, scores[kinds == kind]):.2f}" for kind in sorted(set(kinds) - {STATED}))
    overall = f"AUC {auc(stated, faulty):.3f}, {interval(stated, faulty)}"
    print(f"  {name}: {overall} ({', '.join(by_kind)}), {speed:,.1f} facts a second")
    for threshold in thresholds:
        print(f"    {flags(stated, faulty, threshold)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", nargs="?", type=Path, default=Path(__file__).resolve().parents[2] / "shared/data"
    )
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument(
        "--development", action="store_true", help="use the half to tune on, with many thresholds"
    )
    options = parser.parse_args()
    judges = [open_judge("words", None, None), open_judge("local", options.model, None)]
    entailment(options.model, [("It is loaded.", "Loading is not timed.")])
    for read in webred, real_errors, graphrag, biored:
        cases = half_of(read(options.data), is_held_out=not options.development)
        cases = cases if read in (webred, real_errors) else sample(cases, *PLANTED)
        print(read.__name__, dict(Counter(case.kind for case in cases)))
        measure("share of words", share_of_words, cases, ())
        measure("plain model", partial(plain_model, options.model), cases, ())
        for judge in judges:
            measure(
                judge.name,
                partial(judged, judge),
                cases,
                THRESHOLDS if options.development else [judge.threshold],
            )


if __name__ == "__main__":
    main()
