"""`predict`."""

from pathlib import Path
from typing import Any

import click

from mil_benchmarks.utils.files import write_text

from .common import PATH, check_may_write, json_option, overwrite_option
from .evaluation import echo_result
from .models import imported, make_encoder
from .tables import given_options, reading_in, table_options

_OF_LABELS = ("label", "labels", "time")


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
@table_options
@click.option("--allow", metavar="NAME", multiple=True, help="Overrule the refusal of that name.")
@overwrite_option
@json_option
def predict(run: Path, table: Path, out: Path | None, as_json: bool, **options: Any) -> None:
    """Answer for the bags of TABLE, with the models that RUN saved.

    With --label, --labels or --time, TABLE is scored as an external cohort.
    """
    from mil_benchmarks.evaluation.saving.predictor import Predictor
    from mil_benchmarks.reports.table_formats import csv_text

    given = given_options(options)
    reading = reading_in(given)
    has_labels = any(key in reading for key in _OF_LABELS)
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
    bags = predictor.read(table, allow=options["allow"], **reading)
    if not has_labels:
        text = csv_text(predictor.predict(bags, by_group=options["by_group"], **shared))
        return click.echo(text, nl=False) if out is None else write_text(out, text)
    result = predictor.evaluate(bags, name=table.name, **shared)
    result = result.by_group() if options["by_group"] else result
    if out is not None and is_table:
        write_text(out, csv_text(result.predictions.set_index("bag_id")))
    elif out is not None:
        result.save(out, overwrite=options["overwrite"])
    return echo_result(result, as_json)


COMMANDS = [predict]
