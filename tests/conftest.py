import os

import numpy as np
import pytest


@pytest.fixture
def rng():
    """KPLANE_SEED redraws every random input."""
    return np.random.default_rng(int(os.environ.get("KPLANE_SEED", "0")))
