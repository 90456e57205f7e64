"""Whether the results in a folder belong to the run that wants to resume there."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mil_benchmarks.scoring.ground_truth import GroundTruth
from mil_benchmarks.scoring.manifest import Manifest
from mil_benchmarks.utils.allowances import refuse_unless
from mil_benchmarks.utils.errors import InputError

from .describe import CODE, FILE, INSTALLED_CODE, REFERENCE_MODELS

_TUNED_IN_0_3 = "mil_benchmarks.evaluation.fitting.tuned"
_WAYS_OUT = (
    "Results of different runs are never mixed. Choose another folder, or discard these with "
    "overwrite=True (--overwrite)."
)


@dataclass(frozen=True)
class RunIdentity:
    """The model as `describe` gives it, each benchmark's bags, and the encoder."""

    model: str
    parameters: dict[str, Any]
    digests: dict[str, str | None]
    fingerprints: dict[str, str]
    encoder: dict[str, Any]
    revisions: dict[str, int]
    explain: str = "own"
    coords: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, manifest: Manifest, truths: Iterable[GroundTruth]) -> "RunIdentity":
        return cls(
            model=manifest.model.replace(_TUNED_IN_0_3, REFERENCE_MODELS),
            parameters=manifest.parameters,
            digests=manifest.digests,
            fingerprints={truth.name: truth.fingerprint for truth in truths},
            encoder=manifest.encoder,
            revisions=manifest.revisions,
            explain=manifest.explain,
            coords=manifest.coords,
        )

    def check_continues(self, earlier: "RunIdentity", out: Path, allowed: Collection[str]) -> None:
        """Refuse a run that differs from `earlier`, or that cannot be shown to be the same."""
        if difference := self._difference_from(earlier):
            raise InputError(f"{out} holds results in which {difference}. {_WAYS_OUT}")
        if doubt := self._doubt_about(earlier):
            problem = f"{out} holds results from before, and {doubt}. {_WAYS_OUT}"
            refuse_unless("unchecked_resume", allowed, problem)

    def _difference_from(self, earlier: "RunIdentity") -> str:
        before, now = (
            {"the model": side.model, "the encoder": side.encoder or None, "explain": side.explain}
            | side.parameters
            for side in (earlier, self)
        )
        for name, fingerprint in self.fingerprints.items():
            before[f"the fingerprint of {name}"] = earlier.fingerprints.get(name, fingerprint)
            now[f"the fingerprint of {name}"] = fingerprint
        for name, digest in self.coords.items():
            key = f"the digest of the coordinates or covariates of {name}"
            before[key] = earlier.coords.get(name, digest)
            now[key] = digest
        for key in before | now:
            if _without_unset(before.get(key)) != _without_unset(now.get(key)):
                return f"{key} is {before.get(key)!r}, not {now.get(key)!r}"
        for key, new in self.digests.items():
            old = earlier.digests.get(key)
            if old and new and old != new and not _may_be_harmless(key):
                return f"{key} has other contents, although it prints the same"
        return ""

    def _doubt_about(self, earlier: "RunIdentity") -> str:
        """What may change the predictions, though it need not."""
        for name, revision in self.revisions.items():
            if earlier.revisions.get(name, 1) != revision:
                return f"{name} predicts otherwise in this release than in the one that made them"
        for key in earlier.digests | self.digests:
            old = earlier.digests.get(key)
            new = self.digests.get(key)
            if old and new and old != new:
                return f"{key} has changed since"
            is_optional = key == INSTALLED_CODE or key.startswith(FILE)
            is_ours = str(self.parameters.get(key)).startswith(REFERENCE_MODELS)
            if not ((old and new) or is_optional or is_ours):
                return f"{key} cannot be compared with what it was then"
        if self.encoder.get("unchecked"):
            return (
                "the encoder cannot be compared with what it was then. Give it files= or version="
            )
        return ""


def _may_be_harmless(key: str) -> bool:
    """Changed code may be a fix that only lets the failed tasks run."""
    return key in (CODE, INSTALLED_CODE) or key.startswith(FILE)


def _without_unset(value: Any) -> Any:
    """A parameter that a later release adds to a reference model is None by default."""
    if isinstance(value, list):
        return [_without_unset(item) for item in value]
    if isinstance(value, dict):
        return {key: _without_unset(item) for key, item in value.items() if item is not None}
    return value
