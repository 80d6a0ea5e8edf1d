"""The templates, in which whatever comes from a graph is escaped."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

from markupsafe import Markup

from kgwork._base.errors import counted
from kgwork._base.files import command_line
from kgwork._checks.registry import CHECKS
from kgwork._plan.kinds import KINDS
from kgwork._report import run_names, words
from kgwork._report.check_words import check_meaning, check_title
from kgwork._report.excerpts import excerpt_html
from kgwork._report.plain import passages

if TYPE_CHECKING:
    import jinja2


@cache
def templates() -> jinja2.Environment:
    import jinja2  # --no-report does without it

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__ or ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "number": "{:,}".format,
        "quote": command_line,
        "when": words.when,
        "brief": words.brief,
        "shortened": words.shortened,
        "percent": words.percent,
        "passages": passages,
        "excerpt": lambda excerpt: Markup(excerpt_html(excerpt)),
    }
    environment.globals |= {
        "counted": counted,
        "check_title": check_title,
        "check_meaning": check_meaning,
        "words": words,
        "run_names": run_names,
        "CHECKS": CHECKS,
        "KINDS": KINDS,
    }
    return environment


def render(template: str, /, **values: object) -> str:
    return templates().get_template(template).render(**values)


def source_of(name: str) -> str:
    environment = templates()
    assert environment.loader
    return environment.loader.get_source(environment, name)[0]
