"""The remaining calls at random sizes, each with what a user of NumPy and SciPy would write.

A race returns its name, kplane's call and the peer's, which give the same array.
"""

import math
from functools import partial

import kplane as kp
import numpy as np
import scipy.fft
import scipy.special
from draws import count, frames
from sklearn.preprocessing import PolynomialFeatures


def _tangent(frames, steps):
    overlap = steps @ frames.swapaxes(1, 2)
    return steps - (overlap + overlap.swapaxes(1, 2)) / 2 @ frames


def _frames_and_steps(rng):
    size = frames(rng)
    return size, (kp.sample_stiefel(*size, seed=0), rng.standard_normal(size) + 1)


def project_tangent(rng):
    size, given = _frames_and_steps(rng)
    return f"project_tangent{size}", partial(kp.project_tangent, *given), partial(_tangent, *given)


def retract(rng):
    size, given = _frames_and_steps(rng)

    def peer():
        q, r = np.linalg.qr((given[0] + _tangent(*given)).swapaxes(1, 2))
        return (q * np.sign(r.diagonal(axis1=1, axis2=2))[:, None]).swapaxes(1, 2)

    return f"retract{size}", partial(kp.retract, *given), peer


def power(rng):
    r, order = 5 * rng.random(count(rng, 1e3, 1e7)), round(rng.uniform(0.1, 1.9), 2)
    green = kp.FractionalLaplacian(2 + order).green(2, normalized=True)
    return f"green(r), r^{order}, {len(r)} radii", partial(green, r), lambda: -(r**order)


def bessel(rng):
    r, nu = 5 * rng.random(count(rng, 1e3, 1e6)), round(rng.uniform(0.1, 3), 2)
    green = kp.BesselPotential(2 + 2 * nu).green(2)
    constant = 2**-nu / (2 * math.pi * math.gamma(1 + nu))
    name = f"green(r), Bessel with ν={nu}, {len(r)} radii"
    return name, partial(green, r), lambda: constant * r**nu * scipy.special.kv(nu, r)


def polynomial(rng):
    d, degree = count(rng, 2, 20), count(rng, 1, 3)
    terms = math.comb(d + degree, d)
    x, c = rng.standard_normal((count(rng, 100, 1e7 / terms), d)), rng.standard_normal(terms)
    features = PolynomialFeatures(degree).fit(x)
    peer = (lambda: x @ c[1:] + c[0]) if degree == 1 else lambda: features.transform(x) @ c
    return (
        f"a polynomial of degree {degree} at {x.shape}",
        partial(kp.Polynomial(d, degree, c), x),
        peer,
    )


def _scan(rng, most_views):
    side, views = count(rng, 16, 2048), count(rng, 3, most_views)
    op = kp.KPlaneTransform((side, side), kp.spread_frames(views, 1, 2), tol=1e-3)
    g = kp.Gaussians([[side / 20, 0]], [[side / 8] * 2], [1]).views(op).astype(np.float32)
    return op, g, f"{side}², {views} views"


def filtering(rng):
    op, g, name = _scan(rng, 3000)
    period = scipy.fft.next_fast_len(2 * g.shape[1], real=True)
    lags = np.minimum(np.arange(period), period - np.arange(period))
    ramp = scipy.fft.rfft(
        np.where(lags % 2, -1 / (np.pi * np.maximum(lags, 1) ** 2), np.pi / 4 * (lags == 0))
    )
    ramp = ramp.real.astype(np.float32)

    def peer():
        spectra = scipy.fft.rfft(g, period, workers=kp.get_num_threads())
        spectra *= ramp
        return scipy.fft.irfft(spectra, period, workers=kp.get_num_threads())[:, : g.shape[1]]

    return f"filter, {name}", partial(op.filter, g), peer


def scattered(rng):
    """The peer interpolates linearly, which is far less accurate."""
    op, g, name = _scan(rng, 300)
    x = rng.uniform(-0.3, 0.3, (count(rng, 100, 1e5), 2)) * op.shape
    t, normals = np.arange(g.shape[1]) - (g.shape[1] - 1) / 2, op.frames[:, 0]

    def peer():
        return sum(np.interp(x @ a, t, view) for a, view in zip(normals, g, strict=True)) / len(g)

    return f"backproject, {name}, {len(x)} points", partial(op.backproject, g, x), peer


RACES = [project_tangent, retract, power, bessel, polynomial, filtering, scattered]
