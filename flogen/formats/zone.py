"""What every reader returns: named arrays on one structured block, or along one line."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from flogen.errors import require

MAX_POINTS = 20_000_000
"""Of one zone."""
MAX_VALUES = 2**27
"""Of one zone: a gibibyte of float64."""

_LEAST_REYNOLDS = 1000
_FACT_NAMES = {
    "aoa": r"aoa|alpha|alfa|angle[ _]?of[ _]?attack",
    "mach": r"mach(?:[ _]?number)?|m_?inf",
    "reynolds": r"re|reynolds(?:[ _]?number)?",
}
_STATED_NUMBER = r'\s*[=:]\s*"?([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)(?![\w.]|,\s*[-+]?\d|\s*rad)'


@dataclass
class Zone:
    source: str
    """The file, and the zone if it has several, to begin a message with."""
    shape: tuple[int, ...]
    """Nodes along each index."""
    variables: dict[str, np.ndarray]
    """Coordinates included, indexed [i, j, k]. A cell-centred one is one shorter each way."""
    name: str = ""
    facts: dict[str, float] = field(default_factory=dict)
    """What the file says of the free stream: aoa, mach, reynolds, gamma, t_inf, p_inf, rho_inf."""
    faults: dict[str, str] = field(default_factory=dict)
    """Why each unreadable column is left out. That is an error only once the column is needed."""


def require_sane_shape(source: object, shape: Sequence[int], variables: int = 1) -> None:
    points = math.prod(shape)
    require(
        min(shape, default=0) > 0 and points <= MAX_POINTS and points * variables <= MAX_VALUES,
        f"{source} claims {format_shape(shape)} points; the limit is {MAX_POINTS:,} points a zone, or "
        f"{MAX_VALUES:,} values. If the header is damaged, write the file again.",
    )


def format_shape(shape: Sequence[int]) -> str:
    return "x".join(map(str, shape))


def usable_facts(facts: dict[str, float]) -> dict[str, float]:
    """Drop placeholders: solvers write 0 for unknown, and some give the Reynolds number in millions."""
    floors = {"aoa": -math.inf, "aoa_y": -math.inf, "aoa_z": -math.inf, "reynolds": _LEAST_REYNOLDS}
    # Seven digits turn single precision's 0.7300000191 back into what was typed.
    return {
        name: float(f"{value:.7g}")
        for name, value in facts.items()
        if math.isfinite(value) and value > floors.get(name, 0)
    }


def facts_in_text(text: str) -> dict[str, float]:
    """Conditions that a header states once, as in `Alfa = 2.0`."""
    facts = {}
    for name, spelling in _FACT_NAMES.items():
        stated = re.findall(rf"(?<![\w/-])(?:{spelling}){_STATED_NUMBER}", text, re.IGNORECASE)
        if len(values := set(map(float, stated))) == 1:
            facts[name] = values.pop()
    return usable_facts(facts)
