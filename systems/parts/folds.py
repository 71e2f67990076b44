"""The folds of the Fares systems.

Their stored scores depend on exactly this assignment. Other systems use `TrainingSet.folds`.
"""

import numpy as np
from numpy.typing import NDArray

from harness.plugins.system import TrainingSet


def assign_folds(data: TrainingSet, count: int, seed: int) -> NDArray[np.intp]:
    """Return each row's fold. Translations of one sentence share one; other rows are spread evenly by label."""
    rng = np.random.default_rng(seed)
    if data.groups is not None:
        return np.asarray(rng.permutation(data.groups.max() + 1)[data.groups] % count)
    order = rng.permutation(len(data.texts))
    if data.targets.ndim == 1:
        order = order[np.argsort(data.targets[order], kind="stable")]
    return np.argsort(order) % count
