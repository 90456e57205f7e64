"""`submission.json`: what a submission says about itself. None of it enters a score."""

import dataclasses
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from mil_benchmarks.utils.errors import FormatError, InputError, unknown_name
from mil_benchmarks.utils.files import check_format_version
from mil_benchmarks.utils.schemas import (
    FLAG,
    OBJECT,
    TEXTS,
    Schema,
    mapping_to,
    problem_with,
    record,
)

MANIFEST = "submission.json"
# The `model` of a control.
CONTROL = "mil_benchmarks:controls"
# Version 2 scores other kinds than classes.
NEWEST_VERSION = 2
_WARNINGS_PER_BENCHMARK = 5
_COSTS_PER_BENCHMARK = 10


def _text(longest: int) -> Schema:
    description = f"text of at most {longest:,} characters"
    return {"type": "string", "maxLength": longest, "description": description}


_SEEDS = {
    "type": "array",
    "items": {"type": "integer", "description": "a whole number"},
    "description": "a list of seeds",
}
_AMOUNTS = {
    "type": "array",
    "items": {"type": "number", "minimum": 0, "maximum": 1e30, "description": "an amount"},
    "description": "a list of amounts",
}
_NUMBER = {"type": "number", "description": "a number"}
_GIT_STATE = record({"commit": _text(64), "is_clean": FLAG}, required=["commit", "is_clean"])
_SETUP = record(
    {
        "hardware": _text(500),
        "keras_backend": _text(20),
        "libraries": _text(500),
        "seeds": mapping_to(_SEEDS),
    },
    required=["hardware", "keras_backend", "seeds"],
)
_SCHEMA = record(
    {
        "name": _text(100),
        "description": _text(2000),
        **dict.fromkeys(
            ("code_url", "paper_url", "model", "package_version", "hardware", "libraries"),
            _text(500),
        ),
        **dict.fromkeys(("authors", "command", "allowed", "one_per_label", "few_groups"), TEXTS),
        **dict.fromkeys(("outside_data", "pretrained"), FLAG),
        **dict.fromkeys(("parameters", "digests", "encoder", "times", "warnings"), OBJECT),
        "best_params": mapping_to(mapping_to(_text(10_000))),
        "coords": mapping_to(_text(64)),
        "costs": mapping_to(mapping_to(_AMOUNTS)),
        "controls": mapping_to(mapping_to(_NUMBER)),
        "risk_cuts": mapping_to({"type": "array", "items": _NUMBER, "description": "a list"}),
        "git": {"type": "array", "items": _GIT_STATE, "description": "a list of objects"},
        "trials": {"type": "integer", "minimum": 0, "description": "a whole number"},
        "explain": _text(20),
        "revisions": mapping_to({"type": "integer", "description": "a whole number"}),
        "unfinished": mapping_to(mapping_to(_SEEDS)),
        "setups": {"type": "array", "items": _SETUP, "description": "a list of objects"},
    }
)


class Setup(NamedTuple):
    """What a run was computed on. It decides the rounding and the random numbers."""

    hardware: str
    keras_backend: str = ""
    libraries: str = ""

    @classmethod
    def recorded(cls, item: dict[str, Any]) -> "Setup":
        return cls(item["hardware"], item["keras_backend"], item.get("libraries", ""))

    def describes(self, item: dict[str, Any]) -> bool:
        return self == Setup.recorded(item)


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """The contents of `submission.json`.

    `times` and `warnings` have an entry for each benchmark. `command` holds the arguments with
    which `run` was given the model. `setups` lists each `Setup`, with the `seeds` of each benchmark
    that ran on it. `allowed` names the refusals that were overruled. `revisions` has that of each
    reference model. `unfinished` has the seeds that failed, by benchmark and repeat. `explain` says
    where the instance scores are from. `best_params` has what a search chose, as JSON, by benchmark
    and "seed repeat fold". `coords` has a digest of the coordinates of each of a user's benchmarks,
    which no fingerprint covers. `one_per_label` has the benchmarks on which a binary model was
    fitted for each class or label, and `few_groups` those whose training bags had too few groups
    for inner folds. `trials` is the number of settings that a user's search tries in each fit.
    `costs` has what the first fits of each benchmark cost. `git` has each commit of the model's
    code that made some of the predictions. `controls` has the headline of each usual control, by
    benchmark. `risk_cuts` has, for an external cohort, where training's risks part into each number
    of groups.
    """

    name: str = ""
    authors: list[str] = field(default_factory=list)
    description: str = ""
    code_url: str = ""
    paper_url: str = ""
    outside_data: bool = False
    pretrained: bool = False
    model: str = ""
    command: list[str] = field(default_factory=list)
    parameters: dict[str, Any] = field(default_factory=dict)
    digests: dict[str, Any] = field(default_factory=dict)
    encoder: dict[str, Any] = field(default_factory=dict)
    search_grid: Any = field(default_factory=dict)
    package_version: str = ""
    hardware: str = ""
    libraries: str = ""
    times: dict[str, Any] = field(default_factory=dict)
    warnings: dict[str, Any] = field(default_factory=dict)
    setups: list[dict[str, Any]] = field(default_factory=list)
    allowed: list[str] = field(default_factory=list)
    revisions: dict[str, int] = field(default_factory=dict)
    explain: str = "own"
    coords: dict[str, str] = field(default_factory=dict)
    best_params: dict[str, dict[str, str]] = field(default_factory=dict)
    unfinished: dict[str, dict[str, list[int]]] = field(default_factory=dict)
    one_per_label: list[str] = field(default_factory=list)
    few_groups: list[str] = field(default_factory=list)
    trials: int = 0
    controls: dict[str, dict[str, float]] = field(default_factory=dict)
    risk_cuts: dict[str, list[float]] = field(default_factory=dict)
    costs: dict[str, dict[str, list[float]]] = field(default_factory=dict)
    git: list[dict[str, Any]] = field(default_factory=list)

    @classmethod
    def from_document(cls, document: dict[str, Any], where: object) -> "Manifest":
        check_format_version(document, NEWEST_VERSION, where)
        given = {k: v for k, v in document.items() if k in vars(cls()) and v is not None}
        try:
            return cls().updated(**given)
        except InputError as error:
            raise FormatError(f"{where}: {error}") from error

    def to_document(self, version: int) -> dict[str, Any]:
        return {"format_version": version, **vars(self)}

    def updated(self, **changes: Any) -> "Manifest":
        blank = vars(Manifest())
        for key, value in changes.items():
            if key not in blank:
                raise unknown_name("field", key, blank)
            if isinstance(blank[key], list) and isinstance(value, str | tuple):
                value = changes[key] = [value] if isinstance(value, str) else list(value)
            _check_field(key, value)
        manifest = dataclasses.replace(self, **changes)
        if not manifest.name.strip():
            raise InputError('"name" must name the model.')
        return manifest

    @property
    def ignores_features(self) -> bool:
        """Whether it is a control or the constant model, which may rightly give one score."""
        return self.model in (CONTROL, "mil_benchmarks.reference_models:Constant")

    def with_allowed(self, names: Iterable[str]) -> "Manifest":
        return dataclasses.replace(self, allowed=sorted({*self.allowed, *names}))

    def unfinished_repeats(self) -> set[tuple[str, int, int]]:
        """Each benchmark, seed and repeat that was asked for and failed."""
        return {
            (benchmark, seed, int(repeat))
            for benchmark, repeats in self.unfinished.items()
            for repeat, seeds in repeats.items()
            for seed in seeds
            if repeat.isdecimal()
        }

    def with_unfinished(self, keys: Iterable[tuple[str, int, int]]) -> "Manifest":
        unfinished: dict[str, dict[str, list[int]]] = {}
        for benchmark, seed, repeat in sorted(keys):
            unfinished.setdefault(benchmark, {}).setdefault(str(repeat), []).append(seed)
        return dataclasses.replace(self, unfinished=unfinished)

    def with_task(
        self, benchmark: str, seconds: float, cpu_seconds: float, warned: list[str]
    ) -> "Manifest":
        """The manifest with one more task's times and warnings."""
        before = self.times.get(benchmark, {})
        spent = {"tasks": 1, "seconds": seconds, "cpu_seconds": cpu_seconds}
        times = before | {key: round(before.get(key, 0) + value, 4) for key, value in spent.items()}
        texts = sorted({*self.warnings.get(benchmark, ()), *warned})[:_WARNINGS_PER_BENCHMARK]
        warnings = self.warnings | {benchmark: texts} if texts else self.warnings
        return dataclasses.replace(self, times=self.times | {benchmark: times}, warnings=warnings)

    def with_costs(self, benchmark: str, costs: Mapping[str, float]) -> "Manifest":
        """The manifest with one more fit's costs."""
        own = dict(self.costs.get(benchmark, {}))
        for name, cost in costs.items():
            rounded = cost if isinstance(cost, int) else float(f"{cost:.3g}")
            own[name] = [*own.get(name, ()), rounded][:_COSTS_PER_BENCHMARK]
        return dataclasses.replace(self, costs=self.costs | {benchmark: own}) if own else self

    def with_encoding_time(self, benchmark: str, cpu_seconds: float) -> "Manifest":
        times = self.times.get(benchmark, {}) | {"encoding_seconds": round(cpu_seconds, 4)}
        return dataclasses.replace(self, times=self.times | {benchmark: times})

    def with_setup(self, benchmark: str, seed: int, setup: Setup) -> "Manifest":
        """The manifest with a record that this seed of the benchmark ran on `setup`."""
        setups = list(self.setups)
        if not any(map(setup.describes, setups)):
            setups.append(setup._asdict() | {"seeds": {}})
        at = [*map(setup.describes, setups)].index(True)
        seeds = setups[at]["seeds"]
        added = {benchmark: sorted({*seeds.get(benchmark, ()), seed})}
        setups[at] = setups[at] | {"seeds": seeds | added}
        return dataclasses.replace(self, setups=setups)

    def setup_of(self, benchmark: str, seed: int) -> Setup:
        """Older submissions have no `setups`, and one `hardware` for all of their runs."""
        for each in self.setups:
            if seed in each["seeds"].get(benchmark, ()):
                return Setup.recorded(each)
        return Setup(self.hardware, libraries=self.libraries)


def _check_field(key: str, value: Any) -> None:
    if problem := problem_with({key: value}, _SCHEMA):
        raise InputError(problem)
    try:
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f'"{key}" must be plain JSON: {error}.') from error
    if key.endswith("_url") and value and not is_web_address(value):
        raise InputError(f'"{key}" must be an http:// or https:// address, not {value!r}.')


def is_web_address(text: str) -> bool:
    try:
        parts = urlsplit(text)
    except ValueError:
        return False
    is_plain = text.isprintable() and " " not in text
    return is_plain and parts.scheme in ("http", "https") and bool(parts.hostname)
