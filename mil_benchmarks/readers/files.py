"""`read`: bags from a user's file."""

import inspect
import os
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from mil_benchmarks.core.bags import Bags, replaced
from mil_benchmarks.storage.exported_bags import read_exported
from mil_benchmarks.storage.parquet import HEADER_KEY, open_parquet
from mil_benchmarks.utils.allowances import Allow
from mil_benchmarks.utils.arrays import Array
from mil_benchmarks.utils.errors import InputError, unknown_name
from mil_benchmarks.utils.settings import PathLike

from .formats.text import read_bytes
from .input_table import InputTable
from .instance_rows import bags_from_rows, with_categories_of_meta
from .label_tables import with_labels_from
from .roles import Column, Columns, listed, with_one_bag_column
from .slides.cohorts import lists_files, read_cohort
from .split_files import as_one_table, has_part_files, table_of_part_files
from .table_sources import PARQUET_MARK, Layout, table_of
from .unlabelled import with_labels_settled

if TYPE_CHECKING:
    import pandas as pd

# So many of training's features help to find a later table's header and delimiter.
_TELLING_NAMES = 20


def read(
    path: "PathLike | pd.DataFrame",
    *,
    bag: Column | Sequence[Column] | None = None,
    label: Column | Sequence[Column] | None = None,
    kind: str | None = None,
    classes: Sequence[object] | None = None,
    time: Column | Sequence[Column] | None = None,
    event: Column | None = None,
    censored: Column | None = None,
    event_is: object = None,
    labels: "PathLike | pd.DataFrame | None" = None,
    on: Column | Sequence[Column] | None = None,
    missing: object = None,
    drop_unlabelled: bool = False,
    instance_label: Column | None = None,
    group: Column | Sequence[Column] | None = None,
    group_pattern: str | None = None,
    ignore: Column | Sequence[Column] = (),
    features: Column | Sequence[Column] | None = None,
    categories: Column | Sequence[Column] = (),
    order_by: Column | None = None,
    like: Any = None,
    positive: object = None,
    header: bool | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    sheet: str | None = None,
    fold: Column | None = None,
    files: PathLike | None = None,
    key: str | None = None,
    allow: Allow = None,
) -> Bags:
    """Read bags from a file.

    It may be a table with one row for each instance (CSV, TSV, Parquet, a workbook, an R data
    frame, ARFF or KEEL), in which every column without another role is a feature. It may be an
    AnnData file, relational ARFF, `index:value` text, a MATLAB file, a MIProblems folder, or one
    file of an export. Or it is a table with one row for each slide, whose features are in `files`.

    Parameters
    ----------
    path : path or pandas.DataFrame
        A text table may be zipped or gzipped.
    bag, label, instance_label, fold : str or int, optional
        The column with that role, by name or by number from 0. Columns called like `bag_id` or
        `slide_id`, `label`, `instance_label`, and `fold`, `split` or `fold_0`, `fold_1`, ... are
        found without being named. False says that there is no such column. A list of
        columns as `label` gives each bag several labels, and a list as `bag` names the bag by
        all of them. With the patient as `bag`, a patient's files are one bag.
    kind : "classes", "ordinal" or "regression", optional
        The kind of label. It is never guessed: by default, labels are classes.
    classes : list, optional
        For grades: all of them, from the lowest to the highest. Words need it.
    time, event, censored : str or int, optional
        For survival: the column of times, and one of the other two. In `event`, 1 is an event.
        In `censored`, 1 is none. `time` may be two columns: for events, and for the censored.
    event_is : a value or several, optional
        The values of that column that are events. All others are censored.
    labels : path or pandas.DataFrame, optional
        A clinical table with a row for each patient. It is joined by the patient.
    on : str, or two of them, optional
        The column to join by. Of two, the first is in `path`, and the second in `labels`.
    missing : a value or several, optional
        Labels that stand for none, beside empty cells and words such as NA.
    drop_unlabelled : bool
        Leave out the bags that have no label. `Bags.left_out` lists them. By default they are
        refused.
    group : str, int, a list of them, or False, optional
        Bags that agree in this column stay on one side of every split. So do a patient's, whose
        column is found by a name like `patient` or `case_id`. False says that no two bags share a
        patient.
    group_pattern : str, optional
        A regular expression whose first bracket finds the group in each bag's id.
    ignore : str, int, or a list of them
        Columns to leave out, also inside the bags' files. Features without names are called
        `feature_0`, `feature_1`, and so on.
    features : str, int, or a list of them, optional
        The columns that are features, also inside the bags' files. Without it, a column that has
        one value for each bag goes to `meta`, unless no column varies within a bag.
    categories : str, int, or a list of them
        Columns whose numbers name things, such as stores. A column of words needs no naming.
    order_by : str or int, optional
        The column of numbers or times that orders each bag's instances. By default, the first
        feature that is a time, or else the file's order.
    like : Bags or Predictor, optional
        Read the features that these were trained on, in the same way, and guess nothing again.
    positive : optional
        Which of two labels is the positive one. It is needed unless the other says negative.
    header : bool, optional
        Whether a text file has a header. By default, that is told from its cells.
    encoding : str, optional
        The encoding of a text file. UTF-8, UTF-16, UTF-32 and Windows-1252 need not be named.
    delimiter : str, optional
        What separates the cells of a text table. By default, that is told from them.
    sheet : str, optional
        Which sheet of a workbook, or data frame of an R file, if there are several.
    files : path or str, optional
        The folder that has a file for each bag, named by its id: .h5, .npy, .npz, .pt or .csv. Or
        the column that holds their paths, which is usually found without being named. The
        features stay on disk, and are read when they are needed.
    key : str, optional
        The name of the features inside those files, if it is not `features` or the only one.
        For an AnnData file, an entry of `obsm` or `layers` in place of `X`.
    allow : str or list of str, optional
        Refusals to overrule, by the names that they print. Results say what was allowed.

    Returns
    -------
    Bags
        In the order in which they first appear in the file. `meta` has the other columns.

    Examples
    --------
    >>> _ = Path("bags.csv").write_text("bag,label,x\\na,1,0.5\\na,1,2\\nb,0,3")
    >>> read("bags.csv").sizes.tolist()
    [2, 1]
    """
    return reading_of(**locals()).bags


class Reading(NamedTuple):
    """If the `table` has a row for each instance, `rows` says which one."""

    bags: Bags
    table: InputTable | None = None
    rows: Array | None = None


def already_read(bags: Bags, options: Iterable[str]) -> Reading:
    """Arguments of `read` cannot apply to them, and are refused."""
    for name in options:
        raise InputError(f"{name}= is for reading a table, and these are Bags already.")
    return Reading(bags)


def reading_of(
    path: Any,
    *,
    labels: Any = None,
    on: Any = None,
    drop_unlabelled: bool = False,
    like: Any = None,
    files: PathLike | None = None,
    **options: Any,
) -> Reading:
    """It takes the arguments of `read`."""
    known = list(inspect.signature(read).parameters)[1:]
    for name in options.keys() - known:
        raise unknown_name("option", name, known)
    source = _path_or_frame(path)
    layout = Layout(*(options.pop(name, None) for name in Layout._fields))
    columns = Columns(**options)
    is_file = isinstance(source, Path)
    if on is not None and labels is None:
        raise InputError("on= joins a table of labels. Give that as labels=.")
    if is_file and _is_export(source):
        if columns != Columns(allow=columns.allow) or files is not None or labels is not None:
            raise InputError(f"{path} is an export, whose columns are fixed. Name none.")
        return Reading(read_exported(source).bags)
    if is_file and has_part_files(source):
        table = table_of_part_files(source)
    else:
        trained = (like.feature_names or ())[:_TELLING_NAMES] if like is not None else ()
        table = as_one_table(table_of(source, columns, layout, trained))
    named = tuple(each for each in listed(columns.bag) if isinstance(each, str))
    table, columns = with_one_bag_column(table, columns)
    notes: list[str] = []
    if labels is not None:
        of_labels = Layout(encoding=layout.encoding, sheet=layout.sheet)
        clinical = table_of(_path_or_frame(labels), columns, of_labels)
        table, columns, notes = with_labels_from(
            clinical, table, columns, on, may_lack=drop_unlabelled
        )
    table, columns, left_out = with_labels_settled(table, columns, drops=drop_unlabelled)
    if left_out:
        notes.append(f"{len(left_out)} bag(s) without a label were left out")
    if not is_file:
        columns = replace(columns, known_features=set(source.attrs.get("feature_names", ())))
    if like is not None and like.feature_names and table.has_header:
        columns = replace(columns, like=(like.feature_names, like.description))
    # The paths in a DataFrame start from the working folder.
    place = source if is_file else Path(table.where)
    rows = None
    if files is not None or lists_files(table, place, columns):
        if columns.order_by is not None:
            raise InputError("order_by= is for a table with a row for each instance.")
        bags = read_cohort(table, place, columns, files, layout.key)
    else:
        bags, rows = bags_from_rows(table, columns)
        bags = replaced(bags, assumptions=replace(bags.assumptions, bag_columns=named))
    bags = with_categories_of_meta(bags, table, columns)
    if not is_file:
        from .frames import with_what_frame_notes

        bags = with_what_frame_notes(bags, source)
    if notes:
        warnings.warn(f"{table.where}: {'; '.join(notes)}.", stacklevel=3)
        every = (*notes, *bags.assumptions.notes)
        bags = replaced(bags, assumptions=replace(bags.assumptions, notes=every, left_out=left_out))
    return Reading(bags, table, rows)


def read_frame(frame: Any, options: dict[str, Any]) -> Bags:
    if isinstance(frame, str | os.PathLike):
        raise InputError(f"Expected a DataFrame, not {type(frame).__name__}. For a file, use read.")
    return reading_of(frame, **options).bags


def _path_or_frame(source: Any) -> Any:
    return Path(source).expanduser() if isinstance(source, str | os.PathLike) else source


def _is_export(path: Path) -> bool:
    if path.is_dir() or read_bytes(path, 4) != PARQUET_MARK:
        return False
    with open_parquet(path) as file:
        schema = file.schema_arrow
        return HEADER_KEY in (schema.metadata or {}) and "instances" in schema.names
