"""What was taken for granted when some bags were read. A result states it."""

from dataclasses import dataclass
from typing import NamedTuple

from mil_benchmarks.utils.allowances import Allowed


class LeftOut(NamedTuple):
    id: str
    patient: str
    reason: str


@dataclass(frozen=True)
class Assumptions:
    """`grouping` says what the groups are, as in "patients (case_id)".

    It is empty if each bag counts as independent, and None if nobody has looked for patients yet.
    `encoder` made the features, if that is known. `noun` and `notes` are for the protocol.
    `untied_patients` are those whom the data names, where the user kept their bags apart.
    `bag_columns` are those that the user gave as `bag`.
    """

    grouping: str | None = None
    allowed: Allowed = ()
    encoder: str = ""
    noun: str = "bags"
    notes: tuple[str, ...] = ()
    left_out: tuple[LeftOut, ...] = ()
    untied_patients: tuple[str, ...] = ()
    bag_columns: tuple[str, ...] = ()
