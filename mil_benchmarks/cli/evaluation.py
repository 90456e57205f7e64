"""`run` and `score`."""

import json
from collections import defaultdict
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mil_benchmarks.core.benchmark import Benchmark

from .common import PATH, cache_option, echo_json, json_option, overwrite_option
from .models import make_encoder, make_model
from .tables import given_options, reading_in, table_options

if TYPE_CHECKING:
    import pandas as pd

    from mil_benchmarks.scoring.result import Result


def _seeds(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> list[int]:
    try:
        return [int(seed) for text in given for seed in text.split(",")]
    except ValueError:
        raise click.BadParameter("give whole numbers, as in 42 or 0,1,2.") from None


seeds_option = click.option(
    "--seeds", "--seed", multiple=True, default=["0"], callback=_seeds, help="As 0,1,2."
)
jobs_option = click.option("--jobs", "-j", type=int, default=1, help="Local processes.")
scheduler_option = click.option("--scheduler", metavar="ADDRESS", help="A Dask scheduler to use.")


def _together(*options: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return lambda command: reduce(lambda own, option: option(own), reversed(options), command)


decision_options = _together(
    click.option(
        "--covariate", "covariates", multiple=True, help="A column to join the model with."
    ),
    click.option("--sensitivity", type=float, help="Set the threshold in training to reach this."),
    click.option("--specificity", type=float, help="Or this."),
)
splitting_options = _together(
    click.option("--folds", type=int, help="For a table: how many folds to draw."),
    click.option(
        "--keep-together", metavar="COLUMN", multiple=True, help="For a table: as a site."
    ),
    click.option(
        "--splits", type=PATH, multiple=True, help="For a table: a split file, or a folder."
    ),
)


@click.command()
@click.argument("model")
@click.argument("names", nargs=-1, required=True)
@click.option("--out", "-o", type=PATH, help="Save tasks and the submission here, and resume.")
@overwrite_option
@click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="A model parameter.")
@click.option("--tune", type=click.IntRange(1), metavar="TRIALS", help="Try so many settings.")
@seeds_option
@click.option("--repeats", type=int, help="Run only the first repeats of each protocol.")
@click.option("--no-instance-scores", is_flag=True, help="Leave them out, to save space.")
@click.option("--all-instance-scores", is_flag=True, help="Also without instance labels.")
@click.option("--explain", metavar="HOW", help="own, alone, occlusion, attention or random.")
@click.option("--faithfulness", is_flag=True, help="Also score bags as instances are removed.")
@click.option("--save-models", is_flag=True, help="Save each fold's model, for predict.")
@decision_options
@jobs_option
@scheduler_option
@click.option("--name", help="The submission's name.")
@click.option("--author", "authors", multiple=True, help="Once for each author.")
@click.option("--description")
@click.option("--code-url")
@click.option("--paper-url")
@click.option("--outside-data", is_flag=True, help="Declare data from outside the benchmark.")
@click.option("--pretrained", is_flag=True, help="Declare pretrained weights.")
@table_options
@splitting_options
@click.option(
    "--encoder", metavar="MODULE:NAME", help="An Encoder, or a function that returns one."
)
@click.option("--allow", metavar="NAME", multiple=True, help="Overrule the refusal of that name.")
@json_option
@cache_option
def run(
    model: str, names: tuple[str, ...], settings: tuple[str, ...], as_json: bool, **options: Any
) -> None:
    """Evaluate MODEL on benchmarks, suites, recipes or tables of bags.

    MODEL is a reference model (see `list --models`) or package.module:factory.
    """
    from mil_benchmarks.evaluation.running.evaluate import evaluate
    from mil_benchmarks.readers.files import read
    from mil_benchmarks.scoring.manifest import MANIFEST

    given = given_options(options)
    given["instance_scores"] = not given.pop("no_instance_scores", False)
    if given.pop("all_instance_scores", False):
        given["instance_scores"] = "all"
    trials = given.pop("tune", None)
    command = [model, *settings, *[f"--tune={trials}"] * bool(trials)]
    if "encoder" in given:
        command.append(f"--encoder={given['encoder']}")
        given["encoder"] = make_encoder(given["encoder"])
    targets: list[Any] = list(names)
    command += [f"--explain={given['explain']}"] if "explain" in given else []
    reading = reading_in(given)
    splitting = {
        key: given.pop(key) for key in ("folds", "splits", "keep_together") if key in given
    }
    if reading or splitting:
        allow = options["allow"]
        targets = [
            Benchmark.from_bags(
                read(name, allow=allow, **reading), name=Path(name).name, allow=allow, **splitting
            )
            for name in names
        ]
    if options["out"] is None or options["overwrite"] or not (options["out"] / MANIFEST).exists():
        given.setdefault("name", f"{model}, tuned" if trials else model)
    result = evaluate(make_model(model, settings, trials), targets, command=command, **given)
    echo_result(result, as_json)
    if result.failures:
        _echo_failures(result)
        raise click.ClickException("Some tasks failed. With --out, a rerun tries only those.")


@click.command()
@click.argument("path", type=PATH)
@click.option("--against", help="Compare with this submission or published entry.")
@click.option("--metric", help="To compare in. By default, the headline.")
@click.option("--by-group", is_flag=True, help="Score each patient once.")
@click.option("--by", metavar="COLUMN", help="Score each subgroup on its own.")
@json_option
def score(
    path: Path,
    against: str | None,
    metric: str | None,
    by_group: bool,
    by: str | None,
    as_json: bool,
) -> None:
    """Validate a submission (a folder or a zip) and score it from its predictions."""
    from mil_benchmarks.reports.comparison import compare
    from mil_benchmarks.scoring.result import Result

    result = Result.load(path).by_group() if by_group else Result.load(path)
    if against is None:
        return echo_result(result if by is None else result.by(by), as_json)
    other = Result.load(against).by_group() if by_group else against
    compared = compare(result, other, metric=metric, by=by)
    if as_json:
        return echo_json(_records(compared))
    _echo_frame(compared)
    return click.echo(result.protocol)


def echo_result(result: "Result", as_json: bool) -> None:
    from mil_benchmarks.reference_models import Decisions

    if as_json:
        tables = {"scores": _records(result.scores), "suites": _records(result.suites)}
        stated = {"protocol": result.protocol, "allowed": result.submission.manifest.allowed}
        return echo_json({"name": result.name, **tables, **stated})
    has_threshold = Decisions.recorded_in(result.submission.manifest.parameters).has_threshold
    hidden = [] if has_threshold else ["sensitivity", "specificity", "ppv", "npv", "brier"]
    for frame in (result.scores, result.suites):
        if len(frame):
            _echo_frame(frame.drop(columns=hidden, errors="ignore"))
    return click.echo(result.protocol)


def _echo_failures(result: "Result") -> None:
    tasks_by_cause = defaultdict(list)
    for failure in result.failures:
        tasks_by_cause[failure.message].append(failure.task)
    for cause, (first, *others) in tasks_by_cause.items():
        more = f" and {len(others)} more" if others else ""
        click.echo(f"Failed: {first}{more}: {cause}", err=True)


def _records(frame: "pd.DataFrame") -> Any:
    return json.loads(frame.reset_index().to_json(orient="records", double_precision=15))


def _echo_frame(frame: "pd.DataFrame") -> None:
    shown = frame.dropna(axis=1, how="all").rename(
        columns=lambda name: name.replace("average_precision", "ap").replace("_accuracy", "")
    )
    text = shown.reset_index().to_string(index=False, float_format="{:.3f}".format, na_rep="-")
    click.echo(text + "\n")


COMMANDS = [run, score]
