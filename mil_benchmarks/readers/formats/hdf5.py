"""Opening an HDF5 file that the user, or another program, may have open too."""

import re
from pathlib import Path
from typing import Any

from mil_benchmarks.utils.errors import InputError

# HDF5 tells these from damage only by its words.
_IN_USE = re.compile(r"already open|unable to lock file|flag values don't match")


def open_hdf5(path: Path) -> Any:
    """Open it for reading, if possible without a lock, which network drives often lack."""
    import h5py

    # All of a process's handles of one file must lock it in the same way.
    for locking in (False, "best-effort", True):
        try:
            return h5py.File(path, "r", locking=locking)
        except OSError as error:
            if not is_in_use(error):
                raise
    raise in_use_error(path)


def is_in_use(error: Exception) -> bool:
    return bool(_IN_USE.search(str(error)))


def in_use_error(path: Path) -> InputError:
    return InputError(
        f"{path} is open elsewhere, or its writer never closed it. Close it, and read it again."
    )
