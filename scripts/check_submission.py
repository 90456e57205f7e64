"""Check that a commit adds one submission and changes nothing else, and score it.

python scripts/check_submission.py COMMIT

Run it in a checkout of main. The commit is never checked out: its submission is read from git as
data, and is scored with main's code and labels.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path, PurePosixPath

from mil_benchmarks import MilBenchmarksError, Result
from mil_benchmarks.reports.table_formats import markdown_table

ADDED_PLAIN_FILE = (":000000", "100644")
MAX_MEGABYTES = 10
# The board passes over a folder that starts with . or _, and Windows refuses many other names.
PORTABLE_NAME = re.compile(r"[a-z0-9]([\w.-]{0,78}[a-z0-9])?", re.ASCII | re.IGNORECASE)


def git(*arguments, **options):
    return subprocess.check_output(["git", *arguments], **options)


def added_files(commit):
    """The id of each file that the commit adds to one new folder of leaderboard/, by its path."""
    fields = git("diff", "--raw", "--no-renames", "--no-abbrev", "-z", f"HEAD...{commit}")
    fields = fields.decode(errors="replace").split("\0")[:-1]
    files = {}
    for change, name in zip(fields[::2], fields[1::2], strict=True):
        *modes, _, blob, _ = change.split()
        path = PurePosixPath(name)
        is_in_entry = len(path.parts) == 3 and path.parts[0] == "leaderboard"
        if tuple(modes) != ADDED_PLAIN_FILE or not is_in_entry or Path(path.parent).exists():
            sys.exit(
                f"A submission only adds one new folder to leaderboard/, but {name!r} differs."
            )
        if path.suffix not in (".json", ".parquet", ".csv", ".tsv", ".md"):
            sys.exit(f"A submission holds only data, unlike {name!r}. Link to code with code_url.")
        files[path] = blob
    if len({path.parent for path in files}) != 1:
        sys.exit("Add exactly one folder to leaderboard/ in each pull request.")
    return files


def check_names(paths):
    """Every system must be able to check them out, also one that ignores case."""
    (folder,) = {path.parent.name for path in paths}
    names = [path.name for path in paths]
    for name in (folder, *names):
        if not PORTABLE_NAME.fullmatch(name):
            sys.exit(
                f"Rename {name!r}. Use at most 80 letters, digits, dots, hyphens and underscores, "
                "and start and end with a letter or a digit."
            )
    if folder.lower() in (path.name.lower() for path in Path("leaderboard").iterdir()):
        sys.exit(f"leaderboard/ has {folder!r} already, in another case. Rename the folder.")
    if len({name.lower() for name in names}) < len(names):
        sys.exit("Two of the submission's files differ only in the case of their names. Keep one.")


def check_size(files):
    """Git knows each file's size without reading it."""
    listed = "\n".join(files.values()).encode()
    sizes = list(map(int, git("cat-file", "--batch-check=%(objectsize)", input=listed).split()))
    if sum(sizes) > MAX_MEGABYTES * 10**6:
        size, largest = max(zip(sizes, files, strict=True))
        sys.exit(
            f"The submission has {sum(sizes):,} bytes, and the limit is {MAX_MEGABYTES} MB. Its "
            f"largest file is {largest.name}, with {size:,}. Only submission.json and the "
            "predictions are required. `Result.load(folder).save(new_folder)` turns CSV into "
            "Parquet, which is smaller. Or submit fewer benchmarks."
        )


def main(commit):
    files = added_files(commit)
    check_names(files)
    check_size(files)
    with tempfile.TemporaryDirectory() as folder:
        for path, blob in files.items():
            Path(folder, path.name).write_bytes(git("cat-file", "blob", blob))
        try:
            result = Result.load(folder)
        except MilBenchmarksError as error:
            sys.exit(str(error).replace(folder, "the submission"))
    rows = [
        [name, row["headline"], *(f"{row[key]:.3f}" for key in ("value", "low", "high"))]
        for name, row in result.scores.iterrows()
        if result.submission.by_benchmark[name][0].ground_truth.entry
    ]
    if not rows:
        sys.exit("The submission has no built-in benchmark, so the leaderboard cannot rank it.")
    print(markdown_table(["Benchmark", "Metric", "Value", "Low", "High"], rows))


if __name__ == "__main__":
    main(sys.argv[1])
