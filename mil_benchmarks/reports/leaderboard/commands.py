"""The command lines that install what an entry needs, and run it again."""

import shlex

from mil_benchmarks.reference_models import MODELS
from mil_benchmarks.scoring.manifest import CONTROL
from mil_benchmarks.scoring.scorecards import Scorecard

from ..citations import reference_name_of

_EXTRAS_OF_SOURCE = {"msrc": "msrc", "kidney_igan": "anndata", "ki67": "rdata"}


def commands_of(folder: str, card: Scorecard) -> list[str]:
    """To be run in a clone. `rerun` takes no encoder, control or user's own loop."""
    manifest = card.manifest
    if manifest.encoder or manifest.model in ("", CONTROL):
        return []
    words = ["mil-benchmarks", "rerun", f"leaderboard/{folder}"]
    if manifest.command[:1] != [reference_name_of(manifest)]:
        words += ["--model", "FILE.py:MODEL"]
    return [*_installation(card), shlex.join(words)]


def _installation(card: Scorecard) -> list[str]:
    entries = (score.ground_truth.entry for score in card.scores.values())
    needed = {_EXTRAS_OF_SOURCE.get(entry.info.source) for entry in entries if entry}
    needed |= {"excel" for name in card.scores if "_msi" in name or "pancancer" in name}
    reference = MODELS.get(reference_name_of(card.manifest))
    if reference:
        needed.add(reference.make().extra)
    extras = sorted(filter(None, needed))
    return [f'pip install ".[{",".join(extras)}]"'] if extras else []
