"""Groups of related items, as a code for each item."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from pixlogit.support.arrays import Indices


def renumber(codes: Indices) -> Indices:
    return np.unique(codes, return_inverse=True)[1]


def join(a: Indices, b: Indices) -> Indices:
    """Items share a result if a chain of shared `a` or shared `b` connects them."""
    a = renumber(a)
    b = renumber(b)
    nodes = a.max() + b.max() + 2
    links = sparse.coo_array((np.ones(len(a), bool), (a, a.max() + 1 + b)), shape=(nodes, nodes))
    return renumber(connected_components(links, directed=False)[1][a])
