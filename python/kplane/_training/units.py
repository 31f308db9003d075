"""Changes between the user's units and the solver's."""

from typing import NamedTuple

from .._network import Network
from .._polynomial import Polynomial
from .._shapes import Float64Array
from .skip import moments


class Units(NamedTuple):
    """The solver sees (y - origin) / scale. The default leaves y as it is."""

    origin: Float64Array | float = 0.0
    scale: float = 1.0

    @classmethod
    def of(cls, targets: Float64Array, shares: Float64Array, centred: bool = True) -> "Units":
        if not centred:
            return cls(0.0, float(abs(targets).max()) or 1.0)
        mean, deviation = moments(targets, shares)
        return cls(mean, float(deviation.max()) or float(abs(mean).max()) or 1.0)

    def apply(self, targets: Float64Array) -> Float64Array:
        return (targets - self.origin) / self.scale

    def restore(self, network: Network, outputs: tuple[int, ...]) -> Network:
        """Return the network of y, with values shaped (M, *outputs)."""
        if (skip := network.polynomial) is not None:
            coefficients = self.scale * skip.coefficients
            coefficients[0] += self.origin
            units = {"centre": skip.centre, "scale": skip.scale}
            skip = Polynomial(skip.dim, skip.degree, coefficients.reshape(-1, *outputs), **units)
        weights = self.scale * network.weights.reshape(network.size, *outputs)
        parts = network.green, network.frames, network.offsets, weights, skip
        return Network(*parts, shift=network.shift, scale=network.scale)


def composed(network: Network, shift: Float64Array, scale: Float64Array) -> Network:
    """Return x ↦ network((x - shift) / scale)."""
    if (skip := network.polynomial) is not None:
        units = {"centre": shift + scale * skip.centre, "scale": scale * skip.scale}
        skip = Polynomial(skip.dim, skip.degree, skip.coefficients, **units)
    parts = network.green, network.frames, network.offsets, network.weights, skip
    return Network(*parts, shift=shift + scale * network.shift, scale=scale * network.scale)
