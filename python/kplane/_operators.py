"""Admissible operators and their Green's functions."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._arguments import as_float64, as_integer
from ._places import ArrayIn, ArrayOut, Stream, locate
from ._shapes import Float64Array, as_shaped


class Operator:
    """A shift-invariant operator with a radial symbol.

    Make a `FractionalLaplacian`, a `BesselPotential` or a `RadialOperator`.
    """

    def __init__(self, native: _core.Operator) -> None:
        self._native = native

    @property
    def order(self) -> float:
        """The power of |ω| with which the symbol grows."""
        return self._native.order

    @property
    def null_degree(self) -> int:
        """The highest degree of the polynomials that the operator annihilates, or -1."""
        return self._native.null_degree

    def symbol(self, frequencies: ArrayLike) -> Float64Array:
        """Return the symbol at these magnitudes of frequency."""
        return np.asarray(self._native.symbol(as_float64(frequencies, "frequencies")))

    def green(self, m: int, *, normalized: bool = False) -> "Green":
        """Return the Green's function on R^m: the activation of atoms of rank m.

        The order must exceed m. `normalized` drops the magnitude of the leading constant, which
        falls below the range of float32 near m = 40 and of float64 near m = 220.
        """
        return Green(self, m, normalized)

    def _identity(self) -> tuple[object, ...]:
        return type(self), self.order, self._native.samples.tobytes()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Operator) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.order,)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.order:.15g})"


class FractionalLaplacian(Operator):
    """The symbol |ω|^order. Its Green's functions are powers of r, times log r for even powers."""

    def __init__(self, order: float) -> None:
        super().__init__(_core.Operator.fractional_laplacian(float(as_shaped(order, (), "order"))))


class BesselPotential(Operator):
    """The symbol (1 + |ω|²)^(order / 2). Its Green's functions are the Matérn family."""

    def __init__(self, order: float) -> None:
        super().__init__(_core.Operator.bessel_potential(float(as_shaped(order, (), "order"))))


class RadialOperator(Operator):
    """Any admissible symbol, given as a function of an array of magnitudes of frequency.

    The symbol must be continuous, with no zero away from the origin. If it vanishes there like
    |ω|^p, then `null_degree` is ceil(p) - 1. It is called once, and only its samples are kept.
    """

    def __init__(self, symbol: Callable[[Float64Array], ArrayLike], null_degree: int = -1) -> None:
        if not callable(symbol):
            raise ValueError(f"symbol must be a function of the frequency, got {symbol!r}")
        frequencies = _core.Operator.symbol_frequencies()
        with np.errstate(all="ignore"):  # the ends of the range may under- or overflow
            samples = as_shaped(symbol(frequencies), frequencies.shape, "the result of symbol")
        super().__init__(_core.Operator.radial(samples, as_integer(null_degree, "null_degree")))

    def __reduce__(self) -> tuple[Any, ...]:
        return _radial_from_samples, (self._native.samples, self.null_degree)

    def __repr__(self) -> str:
        return f"RadialOperator(<symbol of order {self.order:.4g}>, null_degree={self.null_degree})"


def _radial_from_samples(samples: Float64Array, null_degree: int) -> RadialOperator:
    return RadialOperator(lambda _: samples, null_degree)


def require_operator(operator: object) -> None:
    if not isinstance(operator, Operator):
        raise ValueError(f"operator must be one such as FractionalLaplacian, got {operator!r}")


_KINDS: dict[int, type[Operator]] = {1: FractionalLaplacian, 2: BesselPotential, 3: RadialOperator}


def require_green(green: object) -> None:
    if not isinstance(green, Green):
        raise ValueError(f"green must be a Green's function from operator.green(m), got {green!r}")


class Green:
    """The Green's function ρ of an operator at a rank, as made by `operator.green(m)`."""

    def __init__(self, operator: Operator, m: int, normalized: bool = False) -> None:
        require_operator(operator)
        self._native = _core.Green(operator._native, as_integer(m, "m"), bool(normalized))

    @classmethod
    def _wrap(cls, native: _core.Green) -> "Green":
        green = cls.__new__(cls)
        green._native = native
        return green

    @property
    def operator(self) -> Operator:
        """The operator that this inverts."""
        native = self._native.operator
        operator = object.__new__(_KINDS[native.kind])
        operator._native = native
        return operator

    @property
    def rank(self) -> int:
        """The dimension m of the space that ρ lives on."""
        return self._native.rank

    @property
    def normalized(self) -> bool:
        """Whether the magnitude of the leading constant is dropped."""
        return self._native.normalized

    def __call__(
        self,
        r: ArrayIn,
        *,
        out: ArrayOut | None = None,
        check_finite: bool = True,
        stream: Stream = None,
    ) -> ArrayOut:
        """Return ρ(|r|)."""
        return _apply(self._native.evaluate, r, out, check_finite, stream)

    def derivative(
        self,
        r: ArrayIn,
        *,
        out: ArrayOut | None = None,
        check_finite: bool = True,
        stream: Stream = None,
    ) -> ArrayOut:
        """Return the derivative of ρ(|r|), which is taken as 0 at r = 0."""
        return _apply(self._native.derivative, r, out, check_finite, stream)

    def _arguments(self) -> tuple[Operator, int, bool]:
        return self.operator, self.rank, self.normalized

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Green) and self._arguments() == other._arguments()

    def __hash__(self) -> int:
        return hash(self._arguments())

    def __reduce__(self) -> tuple[Any, ...]:
        return Green, self._arguments()

    def __repr__(self) -> str:
        return f"{self.operator!r}.green({self.rank}{', normalized=True' * self.normalized})"


def _apply(
    kernel: Callable[..., None],
    r: ArrayIn,
    out: ArrayOut | None,
    check_finite: bool,
    stream: Stream,
) -> ArrayOut:
    place = locate(r, None, stream)
    radii = place.read(r, "r")
    target = place.target(radii.shape, radii.dtype, out, radii)
    kernel(radii, target, bool(check_finite), place.native)
    return place.deliver(target, out)
