"""Run a test on random cases through Hypothesis, seeded, so that a failure shrinks to a small graph."""

import functools
import inspect
import os
import random
import shutil
from pathlib import Path

import hypothesis
from hypothesis import strategies

from tests.helpers.graphs import content, empty

WIDENED = int(os.environ.get("PROPERTY_SEEDS", "0"))


class Chance(random.Random):
    """Draws whole numbers only. Hypothesis favours odd floats, which would upset weights and odds."""

    def __init__(self, drawn):
        super().__init__(0)
        self._drawn = drawn

    def random(self):
        return self._drawn.randrange(1000) / 1000

    def _randbelow(self, count):
        return self._drawn.randrange(count)

    def most_of(self, items):
        """All but about a tenth. A failure shrinks to none."""
        return [item for item in items if self.random() >= 0.1]


def on_random_cases(count):
    """The test takes `chance`, a `random.Random`. Each case starts with its graph and its folder empty."""

    def decorate(test):
        @functools.wraps(test)
        def on_cases(**fixtures):
            graph = fixtures.get("graph") or fixtures["embedded_graph"]

            @hypothesis.seed(0)
            @hypothesis.settings(
                max_examples=(WIDENED or count) + 2,  # the first two are all but empty
                deadline=None,
                database=None,
                suppress_health_check=list(hypothesis.HealthCheck),
                report_multiple_bugs=False,
            )
            @hypothesis.given(strategies.randoms(use_true_random=False))
            def on_case(drawn):
                _start_afresh(graph)
                try:
                    test(chance=Chance(drawn), **fixtures)
                except AssertionError:
                    hypothesis.note("\n".join(["The graph at the failure:", *map(str, content(graph))]))
                    raise

            on_case()

        signature = inspect.signature(test)
        fixtures = [parameter for parameter in signature.parameters.values() if parameter.name != "chance"]
        on_cases.__signature__ = signature.replace(parameters=fixtures)
        return on_cases

    return decorate


def _start_afresh(graph):
    empty(graph)
    for path in Path().iterdir():
        if path.is_dir():
            shutil.rmtree(path)
        elif not path.name.startswith(Path(graph).name):
            path.unlink()
