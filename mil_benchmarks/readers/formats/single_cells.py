"""An AnnData file: its cells are the instances, and its `obs` says which bag each is in."""

from pathlib import Path

import numpy as np

from mil_benchmarks.core.instances import fits_in_memory
from mil_benchmarks.utils.arrays import as_array
from mil_benchmarks.utils.errors import InputError, needs_extra, unknown_name

from ..frames import table_of_frame
from ..input_table import InputTable
from .hdf5 import in_use_error, is_in_use


def table_of_h5ad(path: Path, key: str | None) -> InputTable:
    """The features are `X`, or the entry `key` of `obsm` or of `layers`."""
    with needs_extra("anndata"):
        import anndata

    try:
        cells = anndata.read_h5ad(path)
    except Exception as error:  # h5py and anndata have no common base for their errors.
        if is_in_use(error):
            raise in_use_error(path) from error
        raise InputError(f"{path} is cut short, or is no AnnData file ({error}).") from error
    named = {"X": cells.X, **cells.layers, **cells.obsm}
    known = [name for name in named if named[name] is not None]
    if (key := key or "X") not in known:
        raise unknown_name(f"matrix of {path}", key, known, hint="Name one with key=.")
    if not fits_in_memory(4 * int(np.prod(named[key].shape))):
        raise InputError(
            f"{key} of {path} has the shape {named[key].shape}, which does not fit in memory. "
            'Take an embedding, as in key="X_pca", or keep fewer genes.'
        )
    table = table_of_frame(cells.obs.reset_index(drop=True), str(path))
    table.matrix = as_array(named[key])
    if not (is_finite := np.isfinite(table.matrix).all(1)).all():
        raise table.error(is_finite.argmin(), f"{key} holds NaN or infinity.")
    table.matrix_names = None if key in cells.obsm else list(map(str, cells.var_names))
    return table
