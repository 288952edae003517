"""Names for the kinds of array that the layers pass to each other."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Matrix = Any  # (items, features): a NumPy array, or SciPy CSR where most entries are zero
Indices = NDArray[np.intp]
Floats = NDArray[np.floating]
Mask = NDArray[np.bool_]
Arrays = dict[str, NDArray[Any]]
