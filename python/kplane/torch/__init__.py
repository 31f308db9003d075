"""A layer of k-plane atoms for PyTorch. A transform takes tensors as it is."""

from .._extras import require_extra

require_extra("torch", "torch")

from ._layer import KPlaneLayer  # noqa: E402

__all__ = ["KPlaneLayer"]
