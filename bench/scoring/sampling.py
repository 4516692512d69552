"""A random sample of distinct replies, in which a reply's chance grows with its requests.

This is sequential Poisson sampling (Ohlsson, 1998). A reply that a cache served a thousand times
is nearly sure to be checked, since one verdict on it settles a thousand requests.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def chances(requests: Array, total: float, size: int) -> Array:
    """Each reply's chance to be among `size` that are drawn from `total` requests."""
    certain = np.zeros(len(requests), bool)
    while left := size - int(certain.sum()):
        share = requests * left / max(total - requests[certain].sum(), 1)
        if not (more := (share >= 1) & ~certain).any():
            return np.where(certain, 1.0, share)
        certain |= more
    return certain.astype(float)


def draw(requests: Array, lots: Array, size: int) -> tuple[Array, Array]:
    """The positions of `size` replies, and their weights. `lots` are uniform from 0 to 1.

    A weight is one over the chance: how many replies like it the drawn one stands for.
    """
    size = min(size, len(requests))
    chance = chances(requests, requests.sum(), size)
    order = np.where(chance == 1, -1.0, lots / np.maximum(chance, 1e-300))
    drawn = np.argsort(order, kind="stable")[:size]
    return drawn, 1 / chance[drawn]


def lots_for(keys: Array, seed: int) -> Array:
    """A lot for each key, which is a hash. The same reply gets the same lot wherever it is."""
    odd = np.random.default_rng(seed).integers(2**63, dtype=np.uint64) * np.uint64(2) + np.uint64(1)
    lots: Array = keys.astype(np.uint64) * odd / 2.0**64
    return lots
