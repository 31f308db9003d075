import kplane as kp
import pytest
from devices import EMULATED, HAS_GPU, LIBRARIES, redirect

# The emulator is slow, and PyTorch differs from CuPy only in what test_devices.py covers.
DEVICES = ["cupy", "staged"] if EMULATED else ["cpu", *["cupy", "torch", "staged"] * HAS_GPU]


def pytest_collection_modifyitems(items):
    """Keep the tests that can run here, and that another run does not repeat."""

    def wanted(item):
        if EMULATED:
            on_gpu = "device" in item.fixturenames or item.get_closest_marker("gpu")
            return on_gpu and not item.get_closest_marker("large")
        return not item.get_closest_marker("emulator") and (
            HAS_GPU or not item.get_closest_marker("gpu")
        )

    items[:] = filter(wanted, items)


@pytest.fixture(params=DEVICES)
def device(request, monkeypatch):
    """Runs a test on each device there is."""
    if request.param != "cpu":
        redirect(monkeypatch, request.param)
    return request.param


@pytest.fixture(params=LIBRARIES)
def library(request):
    return LIBRARIES[request.param]()


@pytest.fixture
def threads():
    """Sets the thread count for one test."""
    before = kp.get_num_threads()
    yield kp.set_num_threads
    kp.set_num_threads(before)
