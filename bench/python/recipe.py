"""The peer: the Fourier slice method as an expert would write it over a NUFFT library."""

import kplane as kp
import numpy as np
import scipy.fft


class Ducc:
    name = "ducc0"

    def __init__(self, points: np.ndarray, shape: tuple[int, ...], tol: float) -> None:
        import ducc0

        self.plan = ducc0.nufft.plan(
            nu2u=False, coord=points, grid_shape=shape, epsilon=tol, nthreads=kp.get_num_threads()
        )

    def sample(self, grid: np.ndarray) -> np.ndarray:
        return self.plan.u2nu(forward=True, grid=grid)

    def spread(self, values: np.ndarray) -> np.ndarray:
        return self.plan.nu2u(forward=False, points=values)


class Finufft:
    name = "finufft"

    def __init__(self, points: np.ndarray, shape: tuple[int, ...], tol: float) -> None:
        import finufft

        dtype = np.result_type(points, np.complex64)
        self.plan = finufft.Plan(2, shape, eps=tol, dtype=dtype, nthreads=kp.get_num_threads())
        self.plan.setpts(*np.ascontiguousarray(points.T))
        self.sample, self.spread = self.plan.execute, self.plan.execute_adjoint


class Recipe:
    """The same sums as `op`, which must have unit spacings and no offset.

    Everything that depends on the geometry alone is stored, and points outside the grid's band are
    left out. `fbp` has the plain ramp folded into the adjoint's phases, so it costs nothing more;
    unlike kplane's, it has no padding against level bias and no density correction. Where kplane
    averages the two Nyquist terms of a view's leading axes, this takes the one at `nyquist`.
    """

    def __init__(
        self, op: kp.KPlaneTransform, library: type, dtype: type, tol: float, nyquist: float = -0.5
    ) -> None:
        frames, m = op.frames, len(op.period)
        self.shape, self.detector, self.period = op.shape, op.detector_shape, op.period
        self.axes = tuple(range(-m, 0))
        self.complex = np.result_type(dtype, np.complex64)
        bins = [*map(np.fft.fftfreq, op.period[:-1]), np.fft.rfftfreq(op.period[-1])]
        bins = [np.where(np.isclose(axis, -0.5), nyquist, axis) for axis in bins]
        omega = 2 * np.pi * np.stack(np.meshgrid(*bins, indexing="ij"), -1)
        self.half = (len(frames), *omega.shape[:-1])
        omega = omega.reshape(-1, m)
        xi = (omega @ frames).reshape(-1, len(op.shape))
        inside = (abs(xi) <= np.pi * (1 + 1e-6)).all(1)
        self.inside = None if inside.all() else np.flatnonzero(inside)
        omega, xi = np.tile(omega, (len(frames), 1))[inside], xi[inside]
        self.nufft = library(xi.astype(dtype), op.shape, tol)

        half_samples = 0.5 - np.array(op.shape) % 2 / 2
        phases = np.exp(-1j * (omega @ ((np.array(self.detector) - 1) / 2) + xi @ half_samples))
        mirrored = np.where((omega[:, -1] > 0) & (omega[:, -1] < np.pi), 2, 1) / np.prod(op.period)
        ramp = np.linalg.norm(omega, axis=1) ** (len(op.shape) - m)
        self.phases = phases.astype(self.complex)
        self.back_phases = (phases.conj() * mirrored).astype(self.complex)
        self.fbp_phases = (self.back_phases * ramp).astype(self.complex)

    def __call__(self, f: np.ndarray) -> np.ndarray:
        if f.ndim > len(self.shape):
            return self._each(self, f, (self.half[0], *self.detector))
        values = self.nufft.sample(f.astype(self.complex))
        values *= self.phases
        if self.inside is not None:
            found, values = values, np.zeros(np.prod(self.half), self.complex)
            values[self.inside] = found
        views = scipy.fft.irfftn(
            values.reshape(self.half),
            self.period,
            self.axes,
            overwrite_x=True,
            workers=kp.get_num_threads(),
        )
        return views[(..., *map(slice, self.detector))]

    def adjoint(self, g: np.ndarray, phases: np.ndarray | None = None) -> np.ndarray:
        if g.ndim > len(self.half):
            return self._each(lambda one: self.adjoint(one, phases), g, self.shape)
        values = scipy.fft.rfftn(g, self.period, self.axes, workers=kp.get_num_threads()).ravel()
        if self.inside is not None:
            values = values.take(self.inside)
        values *= self.back_phases if phases is None else phases
        return self.nufft.spread(values).real

    def fbp(self, g: np.ndarray) -> np.ndarray:
        return self.adjoint(g, self.fbp_phases)

    @staticmethod
    def _each(call, batch: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        results = np.empty((len(batch), *shape), batch.dtype)
        for i, one in enumerate(batch):
            results[i] = call(one)
        return results
