"""MATLAB files: Andrews's three variables, or a cell array of bags."""

import io
import warnings
from typing import Any, NamedTuple

import numpy as np

from mil_benchmarks.utils.allowances import checked_allow, refuse_unless
from mil_benchmarks.utils.arrays import Array, as_array, offsets_of
from mil_benchmarks.utils.errors import InputError
from mil_benchmarks.utils.names import some_of

from ..input_table import InputTable
from ..roles import Columns, listed
from .matrices import Instances, matrix_table, table_of_instances

MARK = b"MATLAB "
Variables = dict[str, Any]
_ANDREWS = ("features", "bag_ids", "labels")
# With how many of each class's bags the last column must agree to be, or perhaps be, their label.
_SURE_AGREEMENT = 0.9
_SUSPICIOUS_AGREEMENT = 0.65


class Cells(NamedTuple):
    """Each bag's rows, and a row of labels for each bag."""

    bags: list[Array]
    labels: Array


def read_matlab(content: bytes, where: str, given: Columns) -> InputTable:
    variables = decode_variables(content, where)
    if variables.keys() >= set(_ANDREWS):
        return table_of_instances(where, andrews_instances(variables))
    bags, labels = cells_of(variables, where)
    sizes = np.array([len(bag) for bag in bags])
    features = np.concatenate(bags)
    bag_of = np.repeat(np.arange(len(bags)), sizes)
    names = _label_names(variables, labels.shape[1])
    columns = {name: column[bag_of] for name, column in zip(names, labels.T, strict=True)}
    if len(names) == 1 and features.shape[1] > 1:
        last = features[:, -1]
        name = f"feature_{features.shape[1] - 1}"
        is_bag_label = _is_bag_label(last, labels[:, 0], sizes)
        agreement = _agreement_with_bags(last, labels[:, 0], sizes)
        if name in listed(given.ignore):
            pass
        elif is_bag_label or agreement >= _SURE_AGREEMENT:
            whose = "bag" if is_bag_label else "instance"
            warnings.warn(
                f"{where}: the last column is the {whose}'s label, not a feature.", stacklevel=2
            )
            features = features[:, :-1]
            if not is_bag_label:
                columns["instance_label"] = (last == 1) * 1
        elif agreement >= _SUSPICIOUS_AGREEMENT:
            refuse_unless(
                "label_in_features",
                checked_allow(given.allow),
                f"{where}: the last column has two values, and agrees with {agreement:.0%} of the "
                "bags' labels. It may hold the instances' labels, from which a model can read the "
                f"answer. Leave it out with ignore={name!r}.",
            )
    return matrix_table(where, features, bag_of, columns)


def decode_variables(content: bytes, where: object) -> Variables:
    from scipy.io import loadmat

    if content.startswith(b"MATLAB 7.3"):
        raise InputError(
            f"{where} is in MATLAB's format 7.3. Save it again with save('bags.mat', '-v7')."
        )
    try:
        variables = loadmat(io.BytesIO(content), spmatrix=False)
    except Exception as error:  # SciPy lets through whatever damage causes.
        raise InputError(f"{where} is a damaged or cut-off MATLAB file ({error!r}).") from error
    return {name: value for name, value in variables.items() if not name.startswith("__")}


def andrews_instances(variables: Variables) -> Instances:
    features, bags, labels = (variables[name] for name in _ANDREWS)
    return Instances(features, as_array(bags).ravel(), as_array(labels).ravel())


def cells_of(variables: Variables, where: object) -> Cells:
    """From a cell array with a row for each bag, or from one of bags beside an array of labels."""
    _refuse_objects(variables, where)
    for name, cells in variables.items():
        if cells.dtype != object or cells.ndim != 2 or not cells.size or _names_labels(name):
            continue
        if cells.shape[1] >= 2 and len(cells) > 1 and _are_matrices(cells[:, 0]):
            if all(label.size == 1 for label in cells[:, 1]):
                labels = np.array([[label.item()] for label in cells[:, 1]])
                return Cells(_as_rows(cells[:, 0], where), labels)
        elif min(cells.shape) == 1 and _are_matrices(cells.ravel()):
            return Cells(_as_rows(cells.ravel(), where), _labels(variables, cells.size, where))
    raise InputError(
        f"{where} has the variables {some_of(variables, 20) or 'none'}. Expected features, "
        "bag_ids and labels, or a cell array with each bag's instances and label. For another "
        "layout, use scipy.io.loadmat and Bags.from_arrays."
    )


def _refuse_objects(variables: Variables, where: object) -> None:
    for value in variables.values():
        kind = getattr(value, "classname", None)
        if kind or type(value).__name__ == "MatlabOpaque":
            raise InputError(
                f"{where} holds a PRTools or other MATLAB object ({kind or 'opaque'}). In MATLAB, "
                "with the object as x, run: features = +x; bag_ids = getident(x, 'milbag'); "
                "labels = ispositive(x); save('bags.mat', 'features', 'bag_ids', 'labels')"
            )


def _are_matrices(cells: Array) -> bool:
    return all(cell.ndim == 2 and cell.dtype.kind in "biuf" for cell in cells)


def _as_rows(cells: Array, where: object) -> list[Array]:
    """An instance is a row, unless only the number of rows is the same in all bags."""
    bags = [as_array(cell).astype(np.float64) for cell in cells]
    if empty := [number for number, bag in enumerate(bags) if not bag.size]:
        raise InputError(f"{where}: bag {empty[0]} is empty. Every bag needs an instance.")
    if len({bag.shape[1] for bag in bags}) == 1:
        return bags
    if len({len(bag) for bag in bags}) == 1:
        return [bag.T for bag in bags]
    raise InputError(f"{where}: the bags do not all have the same number of features.")


def _labels(variables: Variables, count: int, where: object) -> Array:
    found = {
        name: as_array(value)
        for name, value in variables.items()
        if value.dtype.kind in "biuf" and value.ndim == 2 and count in value.shape
    }
    for name in filter(_names_labels, variables.keys() - found.keys()):
        # A cell array of numbers or words, or an array of characters.
        items = as_array(variables[name]).ravel()
        if len(items) == count and all(np.size(item) == 1 for item in items):
            found[name] = np.array([[np.asarray(item).item()] for item in items])
    called_labels = list(filter(_names_labels, variables))
    named = [name for name in found if name in called_labels] if called_labels else [*found]
    if not named and called_labels:
        raise InputError(
            f"{where}: {called_labels[0]} must hold one number or word for each of the {count} "
            "bags. If it holds a label for each instance, give each bag the largest of its own."
        )
    if len(named) != 1:
        raise InputError(
            f"{where} needs one variable with a label for each of its {count} bags, and has "
            f"{len(named)}. Give only that one a name that starts with label."
        )
    labels = found[named[0]]
    return labels if len(labels) == count else labels.T


def _label_names(variables: Variables, count: int) -> list[str]:
    if count == 1:
        return ["label"]
    for cells in variables.values():
        if cells.dtype == object and cells.size == count:
            names = [str(c.item()) for c in cells.ravel() if c.dtype.kind == "U" and c.size == 1]
            if len(set(names)) == count:
                return names
    return [f"label_{number}" for number in range(1, count + 1)]


def _names_labels(name: str) -> bool:
    return name.lower().startswith(("label", "target"))


def _is_bag_label(column: Array, labels: Array, sizes: Array) -> bool:
    repeated = np.repeat(labels, sizes)
    if np.array_equal(column, repeated):
        return True
    classes = np.unique(labels)
    is_binary = len(classes) == 2 and _is_flag(column)
    return is_binary and np.array_equal(column == 1, repeated == classes[1])


def _agreement_with_bags(column: Array, labels: Array, sizes: Array) -> float:
    """How often a bag's label is the largest flag of its instances, averaged over both classes."""
    classes = np.unique(labels)
    if len(classes) != 2 or not _is_flag(column):
        return 0.0
    agrees = (np.maximum.reduceat(column, offsets_of(sizes)[:-1]) == 1) == (labels == classes[1])
    agreement = float(np.mean([agrees[labels == label].mean() for label in classes]))
    # Words sort either way round.
    return max(agreement, 1 - agreement) if labels.dtype.kind == "U" else agreement


def _is_flag(column: Array) -> bool:
    return set(np.unique(column)) in ({0, 1}, {-1, 1})
