"""GPU arrays as users have them: layouts, streams, other libraries, and what can go wrong."""

import importlib
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import kplane as kp
import numpy as np
import pytest
from devices import Cupy, Torch
from pages import DOCS, run_page
from truth import error

pytestmark = pytest.mark.gpu

OP = kp.KPlaneTransform((12, 10), kp.spread_frames(5, 1, 2), tol=1e-9)
NET = kp.Network(
    kp.FractionalLaplacian(3).green(2),
    kp.sample_stiefel(7, 2, 3, 0),
    np.linspace(-1, 1, 14).reshape(7, 2),
    np.arange(7),
    kp.Polynomial(3, 1, [1, 2, 3, 4]),
)
ATOMS = NET.frames, NET.offsets, NET.green


@pytest.fixture
def state():
    return importlib.import_module("driver").state


class Foreign:
    """An array of a library that speaks DLPack and nothing else."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


class OldForeign(Foreign):
    def __init__(self, array):
        super().__init__(array)
        self.__dlpack__ = lambda stream: array.__dlpack__(stream=stream)


def test_types_and_layouts(rng, library):
    f = rng.integers(0, 100, (3, *OP.shape))
    want = OP(f)
    for dtype, precision in [("u1", "f8"), ("i4", "f8"), ("f2", "f4"), ("f4", "f4"), ("f8", "f8")]:
        wide = library.up(np.repeat(f, 2, -1).astype(dtype))
        for array in (library.up(f.astype(dtype)), wide[..., ::2]):
            result = OP(array)
            assert isinstance(result, library.type)
            assert library.down(result).dtype == precision
            assert error(library.down(result), want) < 1e-5
    odd = library.up(f.astype("f4"))[1:, 1:2, 1:4]  # at an address that no vector is aligned to
    assert error(library.down(NET(odd[0])), NET(f[1, 1:2, 1:4])) < 1e-5
    assert OP(library.up(f)[:0]).shape == (0, *want.shape[1:])


def test_out_may_be_strided_or_the_input(rng, library):
    f = rng.standard_normal(OP.shape)
    g = OP(f)
    for out in (library.up(0 * g), library.up(np.repeat(0 * g, 2, -1))[..., ::2]):
        assert OP(library.up(f), out=out) is out
        assert error(library.down(out), g) < 1e-8
        assert OP.filter(out, out=out) is out
        assert error(library.down(out), OP.filter(g)) < 1e-8


def test_parameters_may_be_on_the_gpu(rng, library):
    x, (frames, offsets, green) = rng.standard_normal((9, 3)), ATOMS
    there = library.up(frames.round(6)), library.up(offsets)
    got = kp.correlate(library.up(x), library.up(x[:, 0]), *there, green)
    assert (
        error(library.down(got), kp.correlate(x, x[:, 0], frames.round(6), offsets, green)) < 1e-12
    )
    net = kp.Network(green, *there, library.up(np.arange(7)), NET.polynomial)
    assert error(net(x), NET(x)) < 1e-5


def test_work_goes_to_the_current_stream(rng, library):
    def round_trip(f):
        with library.new_stream():
            g = OP(library.up(f), check_finite=False)
            return library.down(OP.fbp(g, check_finite=False))

    volumes = rng.standard_normal((9, *OP.shape))
    with ThreadPoolExecutor(3) as pool:
        assert error(np.array(list(pool.map(round_trip, volumes))), OP.fbp(OP(volumes))) < 1e-8


@pytest.mark.parametrize("wrap", [Foreign, OldForeign])
def test_other_libraries_work_through_out_and_stream(rng, wrap):
    cupy, f = Cupy(), rng.standard_normal(OP.shape)
    g, out, stream = OP(cupy.up(f), check_finite=False), cupy.up(0 * f), cupy.new_stream()
    foreign = wrap(out)
    assert OP.adjoint(wrap(g), out=foreign, stream=stream.ptr, check_finite=False) is foreign
    with stream:
        assert error(out.get(), OP.normal(f)) < 1e-8
    with pytest.raises(ValueError, match="need an out"):
        OP.adjoint(wrap(g))
    with pytest.raises(ValueError, match="must be C-contiguous float64"):
        OP(wrap(cupy.up(f.astype(int))), out=wrap(g))


def test_one_library_writes_into_another(rng):
    x, out = rng.standard_normal((9, 3)), Torch().up(np.zeros(9))
    assert NET(Cupy().up(x), out=out) is out
    assert error(Torch().down(out), NET(x)) < 1e-12


def test_ways_to_name_a_device(rng):
    x = rng.standard_normal((9, 3))
    for device in (0, "cuda", "cuda:0", "cpu", Cupy().module.cuda.Device(0)):
        assert error(NET(x, device=device), NET(x)) < 1e-12


def test_bad_calls_are_named(rng, library):
    up, x, f = library.up, rng.standard_normal((4, 3)), np.ones(OP.shape)
    holed = np.where(np.arange(120).reshape(12, 10) >= 77, np.nan, f)
    frames, offsets, green = ATOMS
    for call, cause in [
        (lambda: NET(up(x), out=np.empty(4)), "out is on the host, but .* cuda:0"),
        (lambda: NET(x, out=up(np.empty(4))), "out is on cuda:0, but .* the host"),
        (lambda: NET.backward(up(x), x[:, 0]), "mixed devices: residuals"),
        (lambda: kp.atoms(x, up(frames), up(offsets), green), "mixed devices: frames"),
        (lambda: OP.backproject(OP(up(f)), x[:, :2]), "mixed devices: points"),
        (lambda: NET(up(x), device="cpu"), "mixed devices"),
        (lambda: NET(x, device="gpu"), "device must be"),
        (lambda: NET(x, device=99), "the number of GPUs"),
        (lambda: NET(x, stream=0), "stream is for arrays on a GPU"),
        (lambda: NET(up(x), stream=Cupy().new_stream()), "the current stream"),
        (lambda: NET(up(x), out=up(np.empty(4, "f4"))), "out must have shape"),
        (lambda: NET(up(x * 1j)), "real numbers"),
        (lambda: NET(up(np.float32(1e30 * x))), "overflows float32"),
        (lambda: OP(up(f.T)), "shape"),
        (lambda: OP(up(holed)), "holds NaN at flat index 77"),
        (lambda: kp.atoms(up(x), up(1.01 * frames), up(offsets), green), "orthonormal"),
        (lambda: kp.atoms(up(x), up(frames * np.nan), up(offsets), green), "frames must be finite"),
        (
            lambda: kp.atoms(up(x), up(frames), up(offsets * np.inf), green),
            "offsets must be finite",
        ),
        (lambda: NET(Torch().up(x).requires_grad_()), "requires gradients"),
    ]:
        with pytest.raises(ValueError, match=cause):
            call()
    assert error(library.down(NET(up(x))), NET(x)) < 1e-12


def test_the_page_on_the_gpu_runs():
    names = run_page(DOCS / "gpu.md")
    assert error(names["on_host"], names["op"](names["images"].get())) < 1e-4


def test_show_config_lists_the_gpu(capsys):
    kp.show_config()
    report = capsys.readouterr().out
    assert "cuda:0 " in report
    assert "cuFFT            libcufft.so" in report


@pytest.mark.emulator
def test_a_call_runs_on_the_device_of_its_data(rng, library):
    x, cuda = rng.standard_normal((4, 3)), Cupy().module.cuda
    with cuda.Device(1):
        there = library.up(x.astype("f2"))
    result = NET(there)
    assert (result.__dlpack_device__()[1], cuda.Device().id) == (1, 0)
    assert error(library.down(result), NET(x.astype("f2"))) < 1e-5
    with pytest.raises(ValueError, match=r"residuals is on cuda:0, but .* cuda:1"):
        NET.backward(there, library.up(x[:, 0]))


@pytest.mark.emulator
def test_a_warm_call_neither_allocates_nor_waits_nor_copies(rng, library, state):
    f, x, r = (library.up(rng.standard_normal(shape)) for shape in (OP.shape, (9, 3), 9))
    there = library.up(NET.frames), library.up(NET.offsets)
    for call, arguments in [
        (OP, [f]),
        (OP.fbp, [OP(f)]),
        (NET, [x]),
        (NET.value_and_gradient, [x]),
        (NET.backward, [x, r]),
        (kp.correlate, [x, r, *there, NET.green]),
    ]:
        out = call(*arguments)
        before = state.allocations, state.synchronisations, state.host_bytes
        call(*arguments, out=out, check_finite=False)
        assert (state.allocations, state.synchronisations, state.host_bytes) == before


@pytest.mark.emulator
def test_running_out_of_memory_leaves_the_process_usable(rng, library, state, monkeypatch):
    f = rng.standard_normal((50, *OP.shape))
    there, out = library.up(f), library.up(0 * OP(f))
    kp.free_device_memory()
    with monkeypatch.context() as patch:
        patch.setattr(state, "capacity", state.bytes_in_use + 1000)
        with pytest.raises(MemoryError, match="out of GPU memory"):
            OP(there, out=out)
    assert error(library.down(OP(there, out=out)), OP(f)) < 1e-8


@pytest.mark.emulator
def test_a_missing_cufft_stops_only_transforms():
    script = """if True:
        import emulated, driver, kplane as kp, pytest
        driver.state.has_cufft = False
        op = kp.KPlaneTransform(2, [[[1]]])
        with pytest.raises(kp.DeviceError, match="cuFFT was not found"):
            op([1, 1], device=0)
        assert kp.sample_stiefel(1, 1, 1, device=0) ** 2 == pytest.approx(1)
        driver.state.has_cufft = True
        assert op([1, 1], device=0) == pytest.approx(op([1, 1]), abs=1e-3)
    """
    folder = sys.modules["emulated"].__file__.removesuffix("emulated.py")
    subprocess.run([sys.executable, "-c", script], cwd=folder, check=True)
