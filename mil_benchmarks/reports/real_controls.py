"""What the real benchmarks' controls score. scripts/write_controls.py makes the figures."""

import json
from functools import cache
from pathlib import Path

CONTROLS = ("bag size", "largest row sum", "hospital")


def controls_of(benchmark: str) -> dict[str, list[float]]:
    """For each control: the headline on the first repeat, and the ends of its 95% interval."""
    return _all_controls().get(benchmark, {})


@cache
def _all_controls() -> dict[str, dict[str, list[float]]]:
    return dict(json.loads(Path(__file__).with_name("controls.json").read_bytes()))
