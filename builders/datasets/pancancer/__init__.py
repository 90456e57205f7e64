"""All of TCGA's cohorts, as tasks in which a patient always has the same fold."""

from .builder import Pancancer

__all__ = ["Pancancer"]
