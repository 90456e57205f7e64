"""Write the scorecard of each submission in leaderboard/ into the package.

With --check, only say whether they are current. A submission that is not a reference entry may
still lack one then, because its pull request may change nothing else.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from results.reference_entries import ENTRIES, LEADERBOARD

from mil_benchmarks import Result
from mil_benchmarks.reports.leaderboard.entries import submissions_in
from mil_benchmarks.reports.shipped import FOLDER, read_scorecard, write_scorecard


def are_same(first, second):
    """Up to rounding, which differs between processors."""
    if first.manifest != second.manifest or first.scores.keys() != second.scores.keys():
        return False
    for ours, theirs in zip(first.scores.values(), second.scores.values(), strict=True):
        facts = ("seeds", "repeats", "unfinished", "collapsed")
        if any(getattr(ours, fact) != getattr(theirs, fact) for fact in facts):
            return False
        if ours.known_values.keys() != theirs.known_values.keys():
            return False
        if ours.known_terms.keys() != theirs.known_terms.keys():
            return False
        pairs = [(ours.train_auroc or 0, theirs.train_auroc or 0, 1e-9)]
        pairs += [(own, theirs.known_values[n], 1e-9) for n, own in ours.known_values.items()]
        pairs += [
            (own, theirs.known_terms[name], 2e-3 * abs(own).max() + 1e-12)
            for name, own in ours.known_terms.items()
        ]
        if not all(
            np.shape(a) == np.shape(b) and np.allclose(a, b, 0, gap, equal_nan=True)
            for a, b, gap in pairs
        ):
            return False
    return True


def stale_scorecards(draft, check):
    """Each file that differs, with the scorecard that should take its place, if any."""
    names = [path.name for path in submissions_in(LEADERBOARD) if path.is_dir()]
    yield from ((path, None) for path in FOLDER.glob("*.parquet") if path.stem not in names)
    for name in names:
        shipped = FOLDER / f"{name}.parquet"
        if check and not shipped.exists() and name not in {entry.folder for entry in ENTRIES}:
            continue
        card = Result.load(LEADERBOARD / name).scorecard
        write_scorecard(draft, card, is_draft=True)
        if not (shipped.exists() and are_same(read_scorecard(shipped), read_scorecard(draft))):
            yield shipped, card


def main(check):
    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        stale = list(stale_scorecards(Path(scratch) / "draft.parquet", check))
    if check and stale:
        sys.exit(f"{', '.join(p.stem for p, _ in stale)} differ: run scripts/ship_scorecards.py.")
    for shipped, card in stale:
        if card is None:
            shipped.unlink()
        else:
            write_scorecard(shipped, card)


if __name__ == "__main__":
    main("--check" in sys.argv)
