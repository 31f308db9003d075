"""Tensors through the transform, and the layer, against PyTorch's own arithmetic."""

import copy
import gc
import os
import pickle
import signal

import kplane as kp
import numpy as np
import pytest
import torch
from kplane.torch import KPlaneLayer
from torch.autograd import gradcheck, gradgradcheck
from torch.testing import assert_close

# PyTorch warns about its own use of deprecated parts.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:torch", "ignore:`torch.jit")

PLACES = ["cpu", *["cuda"] * torch.cuda.is_available()]
NORM = kp.FractionalLaplacian(3).green(2, normalized=True)


@pytest.fixture(params=PLACES)
def normal(request, rng):
    torch.manual_seed(int(rng.integers(2**31)))
    return lambda *shape: torch.tensor(rng.normal(size=shape), device=request.param)


def small_transform(**options):
    return kp.KPlaneTransform((4, 3), kp.spread_frames(3, 1, 2), detector_shape=5, **options)


@pytest.mark.parametrize("method", ["fourier", "direct"])
@pytest.mark.parametrize("name", ["__call__", "adjoint", "normal", "fbp", "fbp_adjoint"])
def test_derivatives_of_first_and_second_order(normal, name, method):
    call = getattr(small_transform(method=method), name)
    windowed = (lambda x: call(x, "hann")) if "fbp" in name else call
    x = normal(2, *((3, 5) if name in ("adjoint", "fbp") else (4, 3))).requires_grad_()
    assert_close(windowed(x).detach().cpu(), torch.from_numpy(windowed(x.numpy(force=True))))
    assert gradcheck(windowed, x, check_forward_ad=True, nondet_tol=1e-12)
    assert gradgradcheck(lambda x: windowed(x) ** 3, x, nondet_tol=1e-9)


def test_function_transforms_give_the_matrix(normal):
    op, x = small_transform(), normal(4, 3)
    matrix = torch.from_numpy(op(np.eye(12).reshape(4, 3, 4, 3))).permute(2, 3, 0, 1).to(x)
    assert_close(torch.func.jacrev(op)(x), matrix)
    assert_close(torch.func.jacfwd(op)(x), matrix)


def test_compiled_graphs_have_no_breaks_and_outlive_their_operator(normal):
    def loss(op, x):
        return (op.fbp(op(x).tanh(), "cosine") + op.normal(x)).square().sum()

    compiled = torch.compile(loss, fullgraph=True)
    for batch, spacing in [(2, 1), (3, 1), (5, 0.5)]:
        x = normal(batch, 4, 3).requires_grad_()
        got, wanted = (f(small_transform(spacing=spacing), x) for f in (compiled, loss))
        gc.collect()
        assert_close(got, wanted)
        assert_close(*(torch.autograd.grad(one, x) for one in (got, wanted)))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.int32, torch.bool])
def test_tensors_of_any_type_and_strides(normal, dtype):
    op, x = small_transform(), (3 * normal(3, 4)).to(dtype).T
    result = op(x)
    assert result.dtype == (torch.float32 if dtype.is_floating_point else torch.float64)
    assert_close(result.double(), op(x.double().contiguous()), rtol=0, atol=1e-2)


def test_bad_data_is_refused_but_bad_gradients_pass(normal):
    op, x = small_transform(), normal(4, 3).requires_grad_()
    with pytest.raises(ValueError, match="finite"):
        op(x * torch.nan)
    with pytest.raises(ValueError, match="real numbers"):
        op(x * 1j)
    with pytest.raises(ValueError, match="records no gradients"):
        op.filter(op(x))
    (op(x) * torch.inf).sum().backward()
    assert not x.grad.isfinite().any()


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded", "ignore:This DataLoader")
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_workers_of_a_data_loader(rng, start):
    op = kp.KPlaneTransform((200, 200), kp.spread_frames(100, 1, 2))
    images = torch.from_numpy(rng.normal(size=(6, 200, 200)))
    wanted = op(images)  # which starts the threads that a fork leaves behind
    options = {"num_workers": 2, "multiprocessing_context": start, "timeout": 120}
    loader = torch.utils.data.DataLoader(images, batch_size=None, collate_fn=op, **options)
    assert torch.equal(torch.stack(list(loader)), wanted)


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_a_fork_does_not_wait_for_pytorchs_threads(rng):
    op = kp.KPlaneTransform((200, 200), kp.spread_frames(100, 1, 2))
    image = torch.from_numpy(rng.normal(size=op.shape))
    wanted = op(image).numpy()
    if (child := os.fork()) == 0:
        signal.alarm(60)
        os._exit(not np.array_equal(op(image).numpy(), wanted))
    assert os.waitpid(child, 0)[1] == 0


def plain_layer(layer, x):
    """The distance to a plane B x = s is |L⁻¹(B x - s)|, with L Lᵀ = B Bᵀ."""
    B, s = layer.planes[..., :-1], layer.planes[..., -1]
    gaps = torch.einsum("nmd,...d->...nm", B, x) - s
    whitened = torch.linalg.solve(torch.linalg.cholesky(B @ B.mT), gaps[..., None])[..., 0]
    radii = torch.linalg.vector_norm(whitened, dim=-1)
    return -radii @ layer.weights + layer.coefficients[0] + x @ layer.coefficients[1:]


@pytest.mark.parametrize(("d", "m", "q"), [(1, 1, None), (5, 1, 1), (4, 2, 3), (3, 3, 2)])
def test_the_layer_and_its_gradients_are_those_of_plain_pytorch(normal, d, m, q):
    x = normal(3, 7, d).requires_grad_()
    layer = KPlaneLayer(kp.FractionalLaplacian(m + 1).green(m, normalized=True), d, 9, q).to(x)
    for parameter in layer.parameters():
        parameter.data = normal(*parameter.shape)
    got, wanted = layer(x), plain_layer(layer, x)
    assert_close(got, wanted)
    seeds, inputs = normal(*got.shape), [x, *layer.parameters()]
    assert_close(*(torch.autograd.grad(one, inputs, seeds) for one in (got, wanted)))


@pytest.mark.parametrize("name", ["Adam", "AdamW", "SGD", "RMSprop", "LBFGS"])
def test_any_optimiser_lowers_the_objective_and_keeps_frames_orthonormal(normal, name):
    x = normal(200, 4).float()
    y = torch.hypot(x[:, :1], x[:, 1:2] + x[:, 2:3])
    layer = KPlaneLayer(NORM, 4, 16, device=x.device)
    options = {"line_search_fn": "strong_wolfe", "max_iter": 3} if name == "LBFGS" else {"lr": 0.01}
    optimiser = getattr(torch.optim, name)(layer.parameters(), **options)

    def objective():
        optimiser.zero_grad()
        value = (layer(x) - y).square().mean() / 2 + 1e-3 * layer.seminorm()
        value.backward()
        return value.detach()

    values = [optimiser.step(objective) for _ in range(60)]
    assert values[-1] < 0.5 * values[0]
    assert_close(layer.frames @ layer.frames.mT, torch.eye(2).expand(16, 2, 2).to(x))
    assert layer.seminorm().item() == pytest.approx(layer.to_network().seminorm, rel=1e-5)


@pytest.mark.parametrize(("size", "outputs", "degree"), [(6, (), 2), (6, (3,), None), (0, (1,), 0)])
def test_networks_convert_both_ways(rng, size, outputs, degree):
    skip = None
    if degree is not None:
        terms = rng.normal(size=(len(kp.Polynomial(3, degree).exponents), *outputs))
        skip = kp.Polynomial(3, degree, terms, centre=[1, 2, 3], scale=4)
    parts = rng.normal(size=(size, 2)), rng.normal(size=(size, *outputs)), skip
    green, frames = kp.BesselPotential(4.5).green(2), kp.sample_stiefel(size, 2, 3, seed=0)
    net = kp.Network(green, frames, *parts, shift=[3, 0, -1], scale=[2, 1, 5])
    layer, x = KPlaneLayer.from_network(net), torch.tensor(rng.normal(size=(5, 3)))
    for one in layer, copy.deepcopy(layer), pickle.loads(pickle.dumps(layer)):
        assert one(x).numpy(force=True) == pytest.approx(net(x.numpy()), abs=1e-12)
    assert layer.to_network()(x.numpy()) == pytest.approx(net(x.numpy()), abs=1e-12)
    assert layer.offsets.numpy() == pytest.approx(net.offsets)
    assert gradcheck(lambda *_: layer(x), [x.requires_grad_(), *layer.parameters()])


def test_the_layer_sits_in_a_compiled_model(normal):
    x = normal(8, 3).float()
    model = torch.nn.Sequential(torch.nn.Linear(3, 4), KPlaneLayer(NORM, 4, 5, 2)).to(x)
    outputs = [f(x).sum() for f in (torch.compile(model, backend="aot_eager"), model)]
    assert_close(*(torch.autograd.grad(one, list(model.parameters())) for one in outputs))


def test_a_bad_layer_names_the_cause():
    with pytest.raises(ValueError, match="in_features"):
        KPlaneLayer(NORM, 1, 5)
    layer = KPlaneLayer(NORM, 3, 5)
    with pytest.raises(ValueError, match="shape"):
        layer(torch.zeros(2, 4))
    torch.nn.init.zeros_(layer.planes)
    with pytest.raises(ValueError, match="independent rows"):
        layer(torch.zeros(2, 3))
