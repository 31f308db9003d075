import pickle

import kplane as kp
import numpy as np
import pytest
from scipy import integrate, special

RADII = np.concatenate([np.geomspace(1e-6, 40, 200), [0.5, 1, 2]])


def polyharmonic(order, m, r):
    """The closed form, and its derivative."""
    power = order - m
    scale = 2.0**order * np.pi ** (m / 2) * special.gamma(order / 2)
    if power % 2:
        c = special.gamma(-power / 2) / scale
        return c * r**power, c * power * r ** (power - 1)
    c = 2 * (-1) ** (power // 2 + 1) / (scale * special.gamma(power / 2 + 1))
    return c * r**power * np.log(r), c * r ** (power - 1) * (power * np.log(r) + 1)


def matern(order, m, r):
    nu = (order - m) / 2
    c = (2 * np.pi) ** (-m / 2) * 2 ** (1 - order / 2) / special.gamma(order / 2)
    return c * r**nu * special.kv(nu, r), -c * r**nu * special.kv(nu - 1, r)


def peak_error(got, want):
    return abs(got - want).max() / abs(want).max()


@pytest.mark.parametrize("excess", [0.3, 1, 1.5, 2, 3, 4, 5, 6, 7.25])
@pytest.mark.parametrize("m", [1, 2, 5])
@pytest.mark.parametrize(("dtype", "tol"), [(np.float32, 2e-5), (np.float64, 1e-13)])
def test_fractional_laplacian(device, excess, m, dtype, tol):
    green, r = kp.FractionalLaplacian(m + excess).green(m), RADII[60:].astype(dtype)
    value, slope = polyharmonic(m + excess, m, r.astype(float))
    assert green(r).dtype == dtype
    np.testing.assert_allclose(green(-r), value, rtol=tol)
    np.testing.assert_allclose(green.derivative(-r), -slope, rtol=30 * tol)
    assert green(0) == green.derivative(0) == 0


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_logarithms_and_exponentials_keep_their_digits_over_their_range(device, rng, dtype):
    info = np.finfo(dtype)

    def ulps(operator, r, formula):
        r = r.astype(dtype)
        got = operator.green(1, normalized=True)(r)
        return abs(got / formula(r.astype(np.longdouble)) - 1).max() / info.eps

    r = 2 ** rng.uniform(info.minexp / 2 + 1, info.maxexp / 2 - 6, 20_001)
    r = r[abs(np.log(r)) > 0.5]  # nearer 1, the rounding of r² shows
    assert ulps(kp.FractionalLaplacian(3), r, lambda r: r**2 * np.log(r)) < 4
    assert ulps(kp.FractionalLaplacian(1.5), r, lambda r: -np.sqrt(r)) < info.maxexp / 2
    r = rng.uniform(0, -np.log(info.tiny) - 1, 20_001)
    assert ulps(kp.BesselPotential(2), r, lambda r: np.exp(-r)) < 4
    fading = kp.BesselPotential(2).green(1)(np.linspace(0, 1100, 9999, dtype=dtype))
    assert (np.diff(fading) <= 0).all()
    assert fading[-1] == 0


def test_an_order_that_is_whole_but_for_rounding():
    for order in (4.1 - 1.1, np.nextafter(3, 4)):
        assert kp.FractionalLaplacian(order) == kp.FractionalLaplacian(3)
        assert kp.FractionalLaplacian(order).null_degree == 2


@pytest.mark.parametrize("excess", [0.4, 1, 2, 2.7, 3, 5, 15, 17, 40])
@pytest.mark.parametrize("m", [1, 3])
@pytest.mark.parametrize(("dtype", "tol"), [(np.float32, 1e-6), (np.float64, 2e-13)])
def test_bessel_potential(device, excess, m, dtype, tol):
    order = m + excess
    green, r = kp.BesselPotential(order).green(m), RADII.astype(dtype)
    value, slope = matern(order, m, r.astype(float))
    assert peak_error(green(r), value) < tol
    assert peak_error(green.derivative(r), slope) < tol
    peak = special.gamma(excess / 2) / special.gamma(order / 2) / (4 * np.pi) ** (m / 2)
    assert green(dtype([0, 1e18])) == pytest.approx([peak, 0], rel=tol, abs=1e-40)


@pytest.mark.parametrize(("order", "m"), [(1.1, 1), (2, 1), (3, 2), (4, 2), (7.5, 3), (45, 20)])
@pytest.mark.parametrize("length", [1e-3, 1, 100])
def test_a_tabulated_symbol_without_a_zero(order, m, length):
    green = kp.RadialOperator(lambda w: (1 + (length * w) ** 2) ** (order / 2)).green(m)
    r = RADII[30:]
    value, slope = matern(order, m, r)
    assert peak_error(green(length * r) * length**m, value) < 1e-10
    assert peak_error(green.derivative(length * r) * length ** (m + 1), slope) < 1e-9
    assert green(0) * length**m == pytest.approx(kp.BesselPotential(order).green(m)(0), rel=1e-10)


@pytest.mark.parametrize(("order", "m"), [(1.2, 1), (2, 1), (2.9, 1), (4, 1), (6.5, 2), (9, 8)])
def test_a_tabulated_power_is_the_fractional_laplacian(device, order, m):
    green = kp.RadialOperator(lambda w: w**order, int(np.ceil(order)) - 1).green(m)
    r = np.geomspace(1e-8, 1e8, 99)
    value, slope = polyharmonic(order, m, r)
    np.testing.assert_allclose(green(r), value, rtol=1e-9)
    np.testing.assert_allclose(green.derivative(r), slope, rtol=1e-9)
    with pytest.raises(ValueError, match="table"):
        green(1e10)


def test_the_logarithmic_case_is_right_up_to_the_null_space():
    green, r = kp.RadialOperator(lambda w: w**4, 3).green(2), np.geomspace(1e-4, 1e4, 50)
    value, slope = polyharmonic(4, 2, r)
    multiple = green(1.0)
    assert abs((green(r) - value) / r**2 - multiple).max() < 1e-10
    assert abs((green.derivative(r) - slope) / r - 2 * multiple).max() < 1e-10


def test_splines_in_tension(device):
    # 1 / (ω² + ω⁴) = 1 / ω² − 1 / (1 + ω²), and the zero is below, at and above the rank.
    operator, r = kp.RadialOperator(lambda w: w**2 + w**4, null_degree=1), RADII[80:]
    assert peak_error(operator.green(1)(r), -(r + np.expm1(-r)) / 2) < 1e-11
    thin = -(np.log(r / 2) + np.euler_gamma + special.k0(r)) / (2 * np.pi)
    assert peak_error(operator.green(2)(r), thin) < 1e-11
    assert peak_error(operator.green(3)(r), -np.expm1(-r) / (4 * np.pi * r)) < 1e-11


def test_symbols_that_overflow_resonate_or_are_negative():
    r = np.linspace(0, 60, 121)
    gaussian = kp.RadialOperator(lambda w: -np.exp(w**2 / 2)).green(2)
    assert peak_error(gaussian(r), -np.exp(-(r**2) / 2) / (2 * np.pi)) < 1e-11

    def symbol(w):
        return (w**2 - 1) ** 2 + 0.04

    def cosine_transform(x):
        return integrate.quad(lambda w: 1 / symbol(w), 0, np.inf, weight="cos", wvar=x)[0] / np.pi

    want = np.array([cosine_transform(x) for x in r[1::9]])
    assert peak_error(kp.RadialOperator(symbol).green(1)(r[1::9]), want) < 1e-6


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: kp.FractionalLaplacian(np.nan), "order"),
        (lambda: kp.FractionalLaplacian("2"), "order"),
        (lambda: kp.BesselPotential(-1), "order"),
        (lambda: kp.BesselPotential(3).green(3), "order .* exceed the rank"),
        (lambda: kp.FractionalLaplacian(500).green(1), "at most 100"),
        (lambda: kp.FractionalLaplacian(3).green(0), "rank"),
        (lambda: kp.FractionalLaplacian(3).green(1.0), "integer"),
        (lambda: kp.FractionalLaplacian(301).green(300), "normalized=True"),
        (lambda: kp.FractionalLaplacian(61).green(60)(np.float32(1)), "float32 cannot hold"),
        (lambda: kp.FractionalLaplacian(4).green(1)(np.float32(1e15)), "overflows float32"),
        (lambda: kp.FractionalLaplacian(4).green(1)([np.nan]), "r must be finite"),
        (lambda: kp.RadialOperator(2.0), "function"),
        (lambda: kp.RadialOperator(lambda w: 1.0), "shape"),
        (lambda: kp.RadialOperator(lambda w: 1 + w**2).green(2), "order .* exceed the rank"),
        (lambda: kp.RadialOperator(lambda w: w**2), "null_degree must be 1"),
        (lambda: kp.RadialOperator(lambda w: w**2 - 2.1), "zero away from the origin"),
        (lambda: kp.RadialOperator(lambda w: (w**2 - 2.1) ** 2), "zero away from the origin"),
        (lambda: kp.RadialOperator(lambda w: 1 + w**4 * (w > 3)), "continuous"),
        (lambda: kp.RadialOperator(lambda w: 1 / w + w**3), "pole"),
        (lambda: kp.RadialOperator(lambda w: np.sqrt(w - 1)), "finite"),
        (lambda: kp.RadialOperator(lambda w: (1 + w) * np.log(2 + w)).green(1), "settle"),
        (lambda: kp.RadialOperator(lambda w: (1 + w**2) ** 101).green(200), "settle"),
        (lambda: kp.RadialOperator(np.zeros_like), "not zero"),
        (lambda: kp.RadialOperator(lambda w: np.exp(-1 / w) * w**4), "finite order"),
    ],
)
def test_what_is_not_admissible_is_refused(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()


def test_normalized_functions_keep_their_sign_at_any_rank():
    assert kp.FractionalLaplacian(301).green(300, normalized=True)(2.0) == -2
    assert kp.BesselPotential(301).green(300, normalized=True)(2.0) == pytest.approx(np.exp(-2))
    radial = kp.RadialOperator(lambda w: 4 + w**2).green(1, normalized=True)
    assert radial(2.0) == pytest.approx(np.exp(-4))


@pytest.mark.parametrize(
    ("operator", "symbol"),
    [
        (kp.FractionalLaplacian(2.5), lambda w: w**2.5),
        (kp.BesselPotential(4), lambda w: (1 + w**2) ** 2),
        (kp.RadialOperator(lambda w: w**2 + w**4, 1), lambda w: w**2 + w**4),
    ],
)
def test_operators_know_their_symbol_and_survive_pickling(operator, symbol):
    green = operator.green(2)
    copy = pickle.loads(pickle.dumps(green))
    assert (copy.operator, copy.rank, hash(copy)) == (operator, 2, hash(green))
    assert copy == green != operator.green(1)
    assert np.array_equal(copy(RADII), green(RADII))
    w = np.array([0, 1e-30, 0.37, 5, 1e20])
    np.testing.assert_allclose(copy.operator.symbol(w), symbol(w), rtol=1e-12)
    assert type(operator).__name__ in repr(green)
