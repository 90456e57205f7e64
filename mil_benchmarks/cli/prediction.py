"""`fit` and `predict`."""

from pathlib import Path
from typing import Any

import click

from mil_benchmarks.utils.files import write_text

from .common import PATH, check_may_write, json_option, overwrite_option
from .evaluation import decision_options, echo_result, jobs_option, splitting_options
from .models import imported, make_encoder, make_model
from .tables import given_options, reading_in, table_options


@click.command()
@click.argument("table", type=PATH)
@click.option("--out", "-o", type=PATH, required=True, help="The folder to save the model in.")
@click.option("--model", default="auto", help="A reference model, or package.module:factory.")
@click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="A model parameter.")
@click.option("--result", type=PATH, help="A folder for the cross-validation, which names bags.")
@click.option("--seed", type=int, default=0, help="Of the folds and of the model.")
@decision_options
@jobs_option
@table_options
@splitting_options
@click.option("--allow", metavar="NAME", multiple=True, help="Overrule the refusal of that name.")
@overwrite_option
@json_option
def fit(table: Path, out: Path, result: Path | None, as_json: bool, **options: Any) -> None:
    """Cross-validate a model on the bags of TABLE, fit it on all of them, and save it."""
    from mil_benchmarks.evaluation.identity.model_maker import ModelMaker
    from mil_benchmarks.evaluation.running import fitting
    from mil_benchmarks.evaluation.saving.saved_models import SHIPPED, check_can_be_saved
    from mil_benchmarks.scoring.submission_files import SUBMISSION

    overwrite = options.pop("overwrite")
    spec = options.pop("model")
    settings = options.pop("settings")
    model = make_model(spec, settings)
    # Nothing may stop the saving after a long fit.
    check_can_be_saved(ModelMaker(model, options["allow"]).sample())
    SHIPPED.check_may_write(out, overwrite=overwrite)
    if result is not None:
        if result.resolve().is_relative_to(out.resolve()):
            raise click.UsageError("--result names every bag, so keep it outside --out.")
        SUBMISSION.check_may_write(result, overwrite=overwrite)
    given = given_options(options)
    reading = reading_in(given)
    is_plain = not settings and ":" not in spec
    predictor = fitting.fit(table, model=spec if is_plain else model, **given, **reading)
    predictor.save(out, overwrite=overwrite)
    if result is not None:
        predictor.result.save(result, overwrite=overwrite)
    return echo_result(predictor.result, as_json) if as_json else click.echo(predictor)


@click.command()
@click.argument("run", type=PATH)
@click.argument("table", type=PATH)
@click.option(
    "--out", "-o", type=PATH, help="A .csv file of the answers. With labels, or a folder."
)
@click.option("--benchmark", help="Which of the run's benchmarks, if it has several.")
@click.option("--module", metavar="MODULE:NAME", help="For your own TorchMIL: its make_module.")
@click.option("--model", metavar="MODULE:NAME", help="For your own model: its class.")
@click.option("--encoder", metavar="MODULE:NAME", help="The Encoder that the run had.")
@click.option("--by-group", is_flag=True, help="Answer for each patient once.")
@click.option("--explain", is_flag=True, help="Give the table's own rows, each with its score.")
@click.option("--top", type=int, help="With --explain, only so many rows of each bag.")
@table_options
@click.option("--allow", metavar="NAME", multiple=True, help="Overrule the refusal of that name.")
@overwrite_option
@json_option
def predict(run: Path, table: Path, out: Path | None, as_json: bool, **options: Any) -> None:
    """Answer for the bags of TABLE, with the models that `fit` or `run` saved in RUN.

    With --label, --labels or --time, TABLE is scored as an external cohort.
    """
    from mil_benchmarks.evaluation.saving import run_facts
    from mil_benchmarks.evaluation.saving.predictor import Predictor
    from mil_benchmarks.reports.table_formats import csv_text

    given = given_options(options)
    reading = reading_in(given)
    has_labels = run_facts.has_labels(reading)
    if options["explain"] and (has_labels or options["by_group"]):
        raise click.UsageError("--explain takes no labels and no --by-group.")
    if "top" in given and not options["explain"]:
        raise click.UsageError("--top is for --explain. Give both.")
    is_table = out is not None and (out.suffix.lower() == ".csv" or not has_labels)
    inputs = (run, table, reading.get("labels"))
    check_may_write([out if is_table else None], inputs, overwrite=options["overwrite"])
    predictor = Predictor.load(
        run,
        benchmark=given.get("benchmark"),
        make_module=imported(given["module"]) if "module" in given else None,
        model=imported(given["model"]) if "model" in given else None,
    )
    shared = {
        "allow": options["allow"],
        "encoder": make_encoder(given["encoder"]) if "encoder" in given else None,
    }
    if not has_labels:
        if options["explain"]:
            answers = predictor.explain(table, top=options["top"], **shared, **reading)
        else:
            answers = predictor.predict(table, by_group=options["by_group"], **shared, **reading)
        text = csv_text(answers)
        return click.echo(text, nl=False) if out is None else write_text(out, text)
    result = predictor.evaluate(table, name=table.name, **shared, **reading)
    result = result.by_group() if options["by_group"] else result
    if out is not None and is_table:
        write_text(out, csv_text(result.predictions.set_index("bag_id")))
    elif out is not None:
        result.save(out, overwrite=options["overwrite"])
    return echo_result(result, as_json)


COMMANDS = [fit, predict]
