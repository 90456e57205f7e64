"""Padding that brings batches to a few shapes, for a backend that compiles each shape anew."""

import numpy as np

from mil_benchmarks.utils.arrays import Array

from .packed import PackedNetwork


def padded_inputs(network: PackedNetwork, instances: Array, slots: Array) -> tuple[Array, Array]:
    """Inputs that give the same outputs. Masked padding also rounds up the number of slots."""
    if network.masked and not network.length:
        more = rounded_up(slots.shape[1]) - slots.shape[1]
        slots = np.pad(slots, [(0, 0), (0, more)], constant_values=-1)
    return padded_instances(instances), slots


def padded_instances(instances: Array) -> Array:
    """The instances, with some repeated at the end. No slot points to those."""
    return instances[np.arange(rounded_up(len(instances))) % len(instances)]


def rounded_up(least: int) -> int:
    """To a power of two. Above 128, where padding costs more, to 1.5 times one as well."""
    power = 1 << (least - 1).bit_length()
    return power * 3 // 4 if 128 < least <= power * 3 // 4 else power
