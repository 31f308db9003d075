"""Each picture shows its data where the conventions put it."""

import kplane as kp
import matplotlib.pyplot as plt
import numpy as np
import pytest
from kplane import plot


@pytest.fixture(autouse=True)
def _drawn():
    plt.switch_backend("agg")
    yield
    for number in plt.get_fignums():
        plt.figure(number).canvas.draw()
    plt.close("all")


def brightest(ax):
    """Return the place of an image's largest value, across and then down."""
    (image,) = ax.images
    values, (left, right, bottom, top) = image.get_array(), image.get_extent()
    row, column = (np.array(np.unravel_index(values.argmax(), values.shape)) + 0.5) / values.shape
    return left + column * (right - left), top + row * (bottom - top)


def test_slices_and_views_place_a_bump():
    frames = kp.tilt_frames([0, np.pi / 2])
    op = kp.KPlaneTransform((9, 11, 13), frames, 0.5, detector_shape=15, detector_offset=(1, -0.5))
    bump = kp.Gaussians([[1, -1.5, 0.5]], [[0.7] * 3], [1])
    places = [brightest(ax) for ax in plot.slices(bump.sample(op), 0.5)]
    assert np.allclose(places, [(0.5, -1.5), (0.5, 1), (-1.5, 1)])
    assert np.allclose(
        [brightest(ax) for ax in plot.views(op, bump.views(op))], [(-1.5, 1), (0.5, 1)]
    )
    flat = kp.KPlaneTransform(
        (4, 4), kp.spread_frames(3, 1, 2), detector_shape=5, detector_offset=2
    )
    assert brightest(plot.views(flat, np.arange(15).reshape(3, 5))) == pytest.approx((4, 2))


def test_haar_frames_fill_the_map_evenly():
    dots = plot.frames(kp.sample_stiefel(4000, 2, 3, seed=0)).collections[0].get_offsets()
    assert np.sort((dots.data**2).sum(1)) == pytest.approx(np.linspace(0, 1, 4000), abs=0.04)
    dots = plot.frames(kp.frames_from_angles([0, 1]), [1, 2]).collections[0].get_offsets()
    assert np.allclose(dots, [[1, 0], [np.cos(1), np.sin(1)]])


@pytest.mark.parametrize(("d", "m"), [(1, 1), (2, 1), (2, 2), (4, 1), (4, 2)])
def test_atoms_are_drawn_on_their_planes(rng, d, m):
    green, frames = kp.FractionalLaplacian(m + 1).green(m), kp.sample_stiefel(1, m, d, seed=0)
    net = kp.Network(green, frames, [[0.3] * m], [2.0], shift=1, scale=np.arange(d) + 1)
    X = rng.normal(size=(30, d))
    collections = plot.network(net, X).collections
    marks = collections[-2].get_segments()[0] if m == 1 < d else collections[-1].get_offsets()
    points = np.tile(X.mean(0), (len(marks), 1))
    points[:, :2] = marks[:, :d]
    assert net(points) == pytest.approx(0, abs=1e-9)


def test_paths_and_histories(rng):
    X, rounds = rng.normal(size=(30, 1)), []
    y, green = np.sin(3 * X[:, 0]), kp.FractionalLaplacian(2).green(1)
    results = kp.fit_path(X, y, green, [0.1, 0.01], callback=rounds.append, seed=0)
    assert list(plot.path(results).lines[0].get_ydata()) == [
        one.network.seminorm for one in results
    ]
    errors = plot.path(results, X, y).lines[0].get_ydata()
    assert errors[1] == pytest.approx(np.std(results[1].network(X) - y), rel=1e-6)
    assert len(plot.convergence(rounds).lines[0].get_xdata()) == len(rounds)

    op = kp.KPlaneTransform((8, 8), kp.spread_frames(9, 1, 2))
    result = kp.reconstruct(op, op(rng.normal(size=(8, 8))), lam=1)
    excess = plot.convergence(result).lines[0].get_ydata()
    assert excess[0] == pytest.approx(result.history.objective[0] / result.objective - 1, rel=1e-3)


def test_what_cannot_be_drawn_names_the_cause():
    with pytest.raises(ValueError, match="frames must have shape"):
        plot.frames(kp.spread_frames(3, 1, 4))
    with pytest.raises(ValueError, match="3 axes"):
        plot.slices(np.zeros((2, 2, 2)), ax=plt.gca())
