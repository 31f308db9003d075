"""Independent truth for the native space, in NumPy, SciPy and mpmath alone."""

import mpmath
import numpy as np
from scipy import integrate, special


def sphere_area(n):
    return 2 * np.pi ** (n / 2) / special.gamma(n / 2)


def kappa(square, d):
    """The smoothing kernel at |x|² = square, which may be complex."""
    r = np.sqrt(square)
    return (
        (0.75 / (2 * np.pi * r)) ** (d / 2) * special.jv(d / 2, 0.75 * r) * np.exp(-square / 2048)
    )


def taylor_sum(along_ray, degree):
    """The Taylor polynomial at 1 of an entire function of a step, by Cauchy's formula."""
    steps = np.exp(2j * np.pi * np.arange(13) / 24)
    return np.fft.hfft([along_ray(step) for step in steps], 24)[: degree + 1].sum() / 24


def radial_nodes():
    """Gauss-Legendre on [0, 300], in panels that shrink towards a kink at 0."""
    edges = np.concatenate([[0], np.geomspace(1e-6, 6, 9)[:-1], np.arange(6, 301, 6)])
    nodes, weights = np.polynomial.legendre.leggauss(14)
    halves = np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + halves * (1 + nodes)).ravel(), (halves * weights).ravel()


def projected_atom(rho, frame, offset, x, degree):
    """P[ρ(A · - t)](x) for d ≤ 2 and |t| < 30, by quadrature in space about the atom's kink."""
    (m, d), (r, weights) = frame.shape, radial_nodes()
    weights = (weights * rho(r) * r ** (m - 1))[:, None]
    if m == 2:
        angles = 2 * np.pi * np.arange(72) / 72
        z = r[:, None, None] * np.stack([np.cos(angles), np.sin(angles)], -1)
        weights = weights * 2 * np.pi / 72
    else:
        across = np.arange(-280, 281, 5.0) if d == 2 else np.zeros(1)
        z = np.stack(np.meshgrid(np.concatenate([r, -r]), across, indexing="ij"), -1)
        weights = np.concatenate([weights, weights]) * 5 ** (d - 1)
    t, y = np.pad(offset, (0, 2 - m)), np.pad(frame @ x, (0, 2 - m))
    return taylor_sum(
        lambda step: (weights * kappa(np.square(z + t - step * y).sum(-1), d)).sum(), degree
    )


def taylor_remainder(power, y, t, degree):
    """The remainder at 0 of |y - t|^power, times log |y - t| if the power is even."""
    with mpmath.workdps(150):

        def along_ray(step):
            r = mpmath.norm([step * mpmath.mpf(a) - b for a, b in zip(y, t, strict=True)])
            return r**power * (mpmath.log(r) if power % 2 == 0 else 1)

        return float(along_ray(1) - sum(mpmath.taylor(along_ray, 0, degree)))


def gaussian_density(order, d, m, r):
    """The density of exp(-|x|² / 2) for the fractional Laplacian, at |t| = r."""
    half = (order + d) / 2
    height = sphere_area(d) / sphere_area(m) * (2 * np.pi) ** ((m - d) / 2)
    height *= 2 ** (half - m / 2) * special.gamma(half) / special.gamma(m / 2)
    return height * special.hyp1f1(half, m / 2, -(r**2) / 2)


def gaussian_seminorm(order, d, m):
    r = np.concatenate([np.linspace(0, 12, 12001), np.geomspace(12.001, 2e3, 1000)])
    shells = sphere_area(m) * r ** (m - 1)
    return integrate.trapezoid(abs(gaussian_density(order, d, m, r)) * shells, r)


def filtered_gaussian(symbol, d, r):
    """L exp(-|x|² / 2) on R^d at |x| = r, by a Hankel transform."""
    nodes, weights = np.polynomial.legendre.leggauss(400)
    roots = 1.75 * (nodes + 1)  # of the frequencies, which softens a fractional power
    w = roots**2
    spectrum = symbol(w) * np.exp(-(w**2) / 2) * w ** (d - 1) * 3.5 * roots * weights
    means = special.hyp0f1(d / 2, -np.square(np.multiply.outer(r, w)) / 4)
    return sphere_area(d) / (2 * np.pi) ** (d / 2) * means @ spectrum
