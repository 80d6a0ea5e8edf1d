"""How much `--check` lets pass."""

import math
import re
from fractions import Fraction
from typing import TypeAlias

Threshold: TypeAlias = int | float | str  # a count, or a share such as 0.02 or "2%"

_PERCENT = re.compile(r"(\d+(?:\.\d+)?) ?%")


def allowed(threshold: Threshold, examined: int) -> int:
    """The largest count that passes."""
    if isinstance(threshold, int) and threshold >= 0:
        return threshold
    if isinstance(threshold, float) and 0 <= threshold < 1:
        return math.floor(Fraction(str(threshold)) * examined)
    if (percent := _PERCENT.fullmatch(str(threshold).strip())) and Fraction(percent[1]) <= 100:
        return math.floor(Fraction(percent[1]) / 100 * examined)
    raise ValueError(f'{threshold!r} is neither a count, such as 10, nor a share, such as "2%"')
