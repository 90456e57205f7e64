"""Run whatever the reference entries still lack, through `mil-benchmarks run`.

It can be stopped at any time, and then does only what is missing. Run it from the clone's root.
"""

import subprocess
import sys
from operator import attrgetter

import click
from results.reference_entries import ENTRIES

from mil_benchmarks.catalog.targets import resolve


def run_arguments(entry, part, benchmarks, seeds, repeats):
    options = {
        "--out": entry.path,
        "--name": entry.name or entry.folder,
        "--description": entry.description,
        "--seeds": ",".join(map(str, seeds)),
        "--repeats": repeats,
        "--encoder": entry.encoder,
        "--explain": entry.explain,
        "--tune": entry.trials,
    }
    arguments = ["run", entry.model or entry.folder, *benchmarks]
    arguments += [f"{flag}={value}" for flag, value in options.items() if value]
    arguments += [f"--set={setting}" for setting in entry.settings]
    arguments += ["--faithfulness"] if part.faithfulness else []
    return arguments if part.instance_scores else [*arguments, "--no-instance-scores"]


@click.command(help=__doc__)
@click.argument(
    "folders", nargs=-1, type=click.Choice([e.folder for e in ENTRIES]), metavar="ENTRY"
)
@click.option("--list", "only_list", is_flag=True, help="Say what is missing, and run nothing.")
@click.option("--only", metavar="NAMES", help="Only these suites and benchmarks, with commas.")
@click.option("--repeats", type=click.IntRange(1), help="Only the first repeats.")
@click.option("--jobs", help="Local processes.")
@click.option("--scheduler", help="A Dask scheduler to use.")
def main(folders, only_list, only, repeats, **where):
    within = resolve(only.split(",")) if only else None
    passed_on = [f"--{name}={value}" for name, value in where.items() if value]
    for entry in (entry for entry in ENTRIES if entry.folder in folders or not folders):
        # A repeat counts as done once it has predictions, so the part that keeps most runs first.
        parts = sorted(entry.parts, key=attrgetter("faithfulness", "instance_scores"), reverse=True)
        for part in parts:
            for (seeds, count), names in part.missing(entry.done(), within, repeats).items():
                click.echo(f"{entry.folder} lacks {len(names)} of {part.names}, seeds {seeds}")
                if only_list:
                    continue
                arguments = [*run_arguments(entry, part, names, seeds, count), *passed_on]
                if status := subprocess.call([sys.executable, "-m", "mil_benchmarks", *arguments]):
                    sys.exit(status)


if __name__ == "__main__":
    main()
