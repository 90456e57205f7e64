"""`leaderboard` and `rerun`."""

import re
from pathlib import Path
from typing import Any

import click

from mil_benchmarks.catalog.targets import resolve
from mil_benchmarks.utils.errors import InputError

from .common import PATH, cache_option, echo_json, echo_table, json_option
from .evaluation import jobs_option, scheduler_option
from .models import make_model


@click.command()
@click.argument("folder", type=PATH)
@click.option("--out", "-o", type=PATH, default="site", show_default=True, help="Where to write.")
@click.option("--repository", metavar="URL", help="The repository, for the page to link to.")
@click.option("--docs", metavar="URL", help="The documentation, for the page to link to.")
@click.option("--alone", is_flag=True, help="Leave out the published entries.")
def leaderboard(folder: Path, out: Path, alone: bool, **addresses: str | None) -> None:
    """Rescore every submission in FOLDER, and write the page, Markdown and JSON.

    The published entries stand beside them, from the results that ship with the package.
    """
    from mil_benchmarks.reports.leaderboard.board import build_board
    from mil_benchmarks.reports.leaderboard.site import SITE, write_site
    from mil_benchmarks.scoring.manifest import is_web_address

    links = {name: address for name, address in addresses.items() if address}
    for name in (name for name in links if not is_web_address(links[name])):
        raise InputError(f"--{name} must be an http:// or https:// address.")
    if folder.resolve() in out.resolve().parents:
        raise InputError(f"{out} would be taken for a submission. Write it outside {folder}.")
    SITE.refuse_other_files(out)
    board = build_board(folder, with_published=not alone)
    write_site(board, out, links)
    count = sum(not entry["is_shipped"] for entry in board["entries"])
    click.echo(f"Rescored {count} submission{'s' * (count != 1)}. Open {out / 'index.html'}")
    if board["rejected"]:
        causes = "\n".join(board["rejected"].values())
        raise click.ClickException(f"These were left out:\n{causes}")


@click.command()
@click.argument("entry", type=PATH)
@click.argument("names", nargs=-1)
@click.option("--model", metavar="FILE:NAME", help="The entry's model, if it is your own.")
@click.option("--out", "-o", type=PATH, help="Keep the new run here, and resume it.")
@click.option("--repeats", type=int, help="Run only the first repeats.")
@click.option("--seed", type=int, multiple=True, help="Run only this seed. It may be repeated.")
@click.option("--record", is_flag=True, help="Record what agrees and what differs, beside ENTRY.")
@jobs_option
@scheduler_option
@json_option
@cache_option
def rerun(
    entry: Path,
    names: tuple[str, ...],
    model: str | None,
    repeats: int | None,
    seed: tuple[int, ...],
    record: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Run ENTRY again, or its part NAMES, and compare the predictions."""
    from mil_benchmarks.evaluation.running.evaluate import evaluate
    from mil_benchmarks.evaluation.running.machine import machine_in
    from mil_benchmarks.reference_models import Decisions, list_models
    from mil_benchmarks.reports.leaderboard.reruns import (
        agreement,
        keras_backend_of_workers,
        plans_for,
        record_reruns,
    )
    from mil_benchmarks.scoring.result import Result

    original = Result.load(entry)
    manifest = original.submission.manifest
    name, *settings = [each for each in manifest.command if not each.startswith("--")] or [""]
    tuning = (re.fullmatch(r"--tune=(\d{1,6})", each) for each in manifest.command)
    trials = next((int(match[1]) for match in tuning if match), None)
    if manifest.encoder:
        raise InputError(f"{entry} has an encoder. Nothing in a submission is run, so use `run`.")
    if model is None and name not in list_models():
        raise InputError(
            f"{entry} is not a reference model's. Nothing in a submission is run, so name its "
            "model yourself, as in --model my_file.py:model."
        )
    if options["out"] is not None and options["out"].resolve() == entry.resolve():
        raise InputError("--out must be another folder than the entry.")
    wanted = {target.name for target in resolve(names)}
    if not (plans := plans_for(original, wanted, seed, repeats)):
        raise InputError(
            f"{entry} has no such built-in benchmark{f' with seed {seed[0]}' if seed else ''}. "
            "`mil-benchmarks score` lists those it has."
        )
    runs: dict[tuple[str, int, int], Any] = {}
    for plan, benchmarks in plans.items():
        if options["scheduler"] is None:
            # Sums are split among the threads, so their number decides the rounding.
            options["threads"] = machine_in(plan.setup.hardware).threads
        with keras_backend_of_workers(plan.setup.keras_backend):
            again = evaluate(
                make_model(model or name, settings, trials),
                benchmarks,
                seeds=plan.seeds,
                repeats=plan.repeats,
                instance_scores=False,
                **vars(Decisions.recorded_in(manifest.parameters)),
                **options,
            )
        if again.failures:
            raise click.ClickException("Some tasks failed, so nothing is compared.")
        runs |= {each.key: each for each in again.submission.repeats}
    report = agreement(original, runs)
    if record:
        record_reruns(entry, original, report)
    if as_json:
        echo_json(report)
    else:
        rows = [
            (n, f"{r['same_predictions']:.2%}", f"{r['largest_score_gap']:.1e}")
            for n, r in report.items()
        ]
        echo_table([("benchmark", "same predictions", "largest score gap"), *rows])
    if differing := [n for n, r in report.items() if not r["agrees"]]:
        used = {plan.setup.hardware for plan in plans if set(plans[plan]) & set(differing)}
        raise click.ClickException(
            f"The rerun differs on {', '.join(differing)}. Other hardware may round differently, "
            f"and the entry ran on: {'; '.join(sorted(used)) or 'it does not say'}."
        )


COMMANDS = [leaderboard, rerun]
