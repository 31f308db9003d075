"""A network of a fixed width, as a module."""

import math
from typing import Any, Self

import numpy as np
import torch

from .. import _core
from .._arguments import FLOAT64, as_float64, as_integer
from .._frames import sample_stiefel
from .._network import Network
from .._operators import Green, require_green
from .._places import locate
from .._polynomial import Polynomial
from .._shapes import read_points
from ._threads import on_torch_threads
from ._transform import as_real, as_tensor, readable


class KPlaneLayer(torch.nn.Module):
    """``polynomial(x) + Σ weights[n] · ρ(frames[n] @ x - offsets[n])``, over `width` atoms.

    The layer learns each atom's plane B x = s, as `planes` [B | s], and an atom is ρ of the
    distance to that plane. So `frames` are orthonormal whatever an optimiser does. Adding
    ``lam * layer.seminorm()`` to a loss gives the training problem of Parhi and Unser.

    Parameters
    ----------
    green
        The activation, such as ``FractionalLaplacian(3).green(2, normalized=True)``.
    in_features, width
        d, and the number of atoms.
    out_features
        q. Points shaped (..., d) give (..., q), or with None just (...).
    degree
        Of the unpenalised polynomial. The default is the least that holds the operator's growth,
        which is 1 for the norm activation, or -1 for none.
    """

    def __init__(
        self,
        green: Green,
        in_features: int,
        width: int,
        out_features: int | None = 1,
        *,
        degree: int | None = None,
        device: Any = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        super().__init__()
        require_green(green)
        if degree is None:
            degree = min(green.operator.null_degree, math.floor(green.operator.order - green.rank))
        d, width = as_integer(in_features, "in_features"), as_integer(width, "width")
        outputs = () if out_features is None else (as_integer(out_features, "out_features"),)
        if width < 0 or d < green.rank or min(outputs, default=1) < 1:
            raise ValueError(
                f"a layer of rank {green.rank} needs at least as many in_features, width >= 0 and "
                f"out_features >= 1, got {d}, {width} and {out_features}"
            )
        self.green, self.degree = green, degree
        self.in_features, self.width, self.out_features = d, width, out_features

        def parameter(*shape: int) -> torch.nn.Parameter:
            return torch.nn.Parameter(torch.empty(shape, device=device, dtype=dtype))

        self.planes = parameter(width, green.rank, d + 1)
        self.weights = parameter(width, *outputs)
        self.coefficients = parameter(len(Polynomial(d, degree).coefficients), *outputs)
        # The shift and scale of the atoms' input, then those of the polynomial's.
        units = torch.tensor([[0.0], [1], [0], [1]], device=device, dtype=dtype)
        self.register_buffer("units", units.repeat(1, d))
        self.reset_parameters()

    @torch.no_grad()
    def reset_parameters(self) -> None:
        """Draw Haar frames through standard normal points, from PyTorch's generator."""
        seed = int(torch.randint(2**62, (), device="cpu"))
        frames = sample_stiefel(self.width, self.green.rank, self.in_features, seed)
        self.planes.normal_()[..., :-1] = torch.from_numpy(frames)
        # Atoms are far from zero on average, so weights of 1 / √width would start too large.
        self.weights.normal_(std=1 / max(self.width, 1))
        self.coefficients.zero_()

    @property
    def frames(self) -> torch.Tensor:
        """The (N, m, d) orthonormal frames, as a copy with no gradient."""
        return self.planes.new_tensor(self.to_network().frames)

    @property
    def offsets(self) -> torch.Tensor:
        """The (N, m) offsets, likewise."""
        return self.planes.new_tensor(self.to_network().offsets)

    def seminorm(self) -> torch.Tensor:
        """Return Σ ‖weights[n]‖₂, the penalty."""
        rows = self.weights.reshape(self.width, self.out_features or 1)
        return torch.linalg.vector_norm(rows, dim=1).sum()

    @torch.compiler.disable
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Return the values, in the precision of `x` and in O(M + N) memory."""
        return _Sum.apply(as_real(x), self.planes, self.weights, self.coefficients, self)

    def to_network(self) -> Network:
        """Return the same function as a `Network`."""
        native = self._assemble(self.planes, self.weights, self.coefficients)
        return Network._wrap(native.network(self.out_features is not None))

    @classmethod
    def from_network(
        cls, network: Network, *, device: Any = None, dtype: Any = torch.float64
    ) -> Self:
        """Return the same function as a layer. A network's parameters are float64."""
        skip = network.polynomial or Polynomial(network.dim, -1)
        outputs = network.weights.shape[1] if network.weights.ndim > 1 else None
        arguments = network.green, network.dim, network.size, outputs
        with torch.random.fork_rng(devices=[]):
            layer = cls(*arguments, degree=skip.degree, dtype=dtype)
        state = {
            "planes": np.concatenate([network.frames, network.offsets[..., None]], axis=-1),
            "weights": network.weights,
            "coefficients": skip.coefficients.reshape(layer.coefficients.shape),
            "units": np.stack([network.shift, network.scale, skip.centre, skip.scale]),
        }
        layer.load_state_dict({name: torch.tensor(values) for name, values in state.items()})
        layer.to(device)
        return layer

    def extra_repr(self) -> str:
        return (
            f"{self.green!r}, in_features={self.in_features}, width={self.width}, "
            f"out_features={self.out_features}, degree={self.degree}"
        )

    def _assemble(self, *parameters: torch.Tensor) -> _core.FreeAtoms:
        planes, weights, coefficients, units = (
            as_real(tensor).numpy(force=True) for tensor in (*parameters, self.units)
        )
        sizes = self.out_features or 1, self.degree
        try:
            return _core.FreeAtoms(self.green._native, planes, weights, *sizes, coefficients, units)
        except ValueError as error:
            message = "the layer's parameters must be finite, and each plane have independent rows"
            raise ValueError(message) from error


class _Sum(torch.autograd.Function):
    """Like PyTorch's own layers, it passes NaN in the data on.

    It calls the core directly, since on a small batch `Network`'s checks would take most of a step.
    """

    @staticmethod
    def forward(ctx: Any, x: torch.Tensor, *rest: Any) -> Any:
        planes, weights, coefficients, layer = rest
        ctx.save_for_backward(x, planes, weights, coefficients)
        place = locate(given := readable(x))
        points = read_points(place, given, layer.in_features)
        values = place.target(points.shape[:-1] + weights.shape[1:], points.dtype, None)
        with on_torch_threads():
            ctx.native = layer._assemble(planes, weights, coefficients)
            ctx.native.evaluate(points, values, place.native)
        return as_tensor(place.deliver(values, None))

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: torch.Tensor) -> Any:
        x, planes, weights, coefficients = ctx.saved_tensors
        native, place = ctx.native, locate(given := readable(x))
        points, seeds = place.read(given, "x"), place.read(readable(gradient), "the gradient")
        sums = place.target((native.sum_count,), FLOAT64, None)
        slopes = place.target(points.shape, points.dtype, None) if ctx.needs_input_grad[0] else None
        with on_torch_threads():
            native.differentiate(points, seeds, sums, place.native, slopes)
            totals = as_float64(place.deliver(sums, None), "the gradients")
            of_planes = native.pull_back(totals)
            if skip := native.polynomial:
                basis = place.target(
                    (math.prod(x.shape[:-1]), len(coefficients)), points.dtype, None
                )
                skip.basis(points, basis, False, place.native)
        of_weights, of_coefficients = totals[: weights.numel()].reshape(weights.shape), None
        if skip:
            monomials = as_tensor(place.deliver(basis, None))
            of_coefficients = monomials.T @ gradient.reshape(len(monomials), *weights.shape[1:])
        # Autograd rounds each of these to its parameter's precision.
        return (
            None if slopes is None else as_tensor(place.deliver(slopes, None)),
            torch.from_numpy(of_planes).to(planes.device),
            torch.from_numpy(of_weights).to(planes.device),
            of_coefficients.to(planes.device) if of_coefficients is not None else None,
            None,
        )
