"""The transform's calls on tensors. Each is linear, so its derivative is its transpose."""

from typing import Any

import torch

from .._calls import TRANSPOSES, Call, sides_of
from .._places import CallOptions
from .._shapes import batch_shape
from .._transform import PLANS, KPlaneTransform
from ._threads import on_torch_threads

# A compiled graph names its operators, and may outlive every other reference to them.
_compiled: dict[str, KPlaneTransform] = {}


def as_real(tensor: torch.Tensor) -> torch.Tensor:
    """Return a tensor in the precision that it is worked on in."""
    if tensor.dtype in (torch.float32, torch.float64) or tensor.is_complex():
        return tensor
    return tensor.float() if tensor.is_floating_point() else tensor.double()


def readable(tensor: torch.Tensor) -> Any:
    """Return a tensor's values as the core takes them, with no copy."""
    return tensor.detach() if tensor.is_cuda else tensor.numpy(force=tensor.is_cpu)


def as_tensor(result: Any) -> torch.Tensor:
    return result if isinstance(result, torch.Tensor) else torch.from_numpy(result)


def apply(op: KPlaneTransform, call: Call, tensor: torch.Tensor, options: CallOptions) -> Any:
    tensor = as_real(tensor)
    recorded = tensor.requires_grad and torch.is_grad_enabled()
    if recorded and call.name not in TRANSPOSES:
        raise ValueError(f"{call.name} records no gradients, as fbp does: detach its input")
    if torch.compiler.is_compiling():
        device = None if options.device is None else str(options.device)
        return _opaque(tensor, op._key, call.name, call.window, bool(options.check_finite), device)
    return _Linear.apply(tensor, op, call, options)


def _run(op: KPlaneTransform, call: Call, tensor: torch.Tensor, options: CallOptions) -> Any:
    with on_torch_threads():
        return as_tensor(op._apply(call, readable(tensor), options))


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(tensor: torch.Tensor, op: KPlaneTransform, call: Call, options: CallOptions) -> Any:
        return _run(op, call, tensor, options)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        _, ctx.op, ctx.call, ctx.options = inputs

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> Any:
        # Mixed-precision training looks for the infinities in its gradients, so they must pass.
        options = ctx.options._replace(check_finite=False)
        return apply(ctx.op, ctx.call.transposed, gradient, options), None, None, None

    @staticmethod
    def jvp(ctx: Any, tangent: torch.Tensor, *_: None) -> Any:
        return apply(ctx.op, ctx.call, tangent, ctx.options)

    @staticmethod
    def vmap(_: Any, axes: tuple[Any, ...], tensor: torch.Tensor, *rest: Any) -> Any:
        return _Linear.apply(tensor.movedim(axes[0], 0), *rest), 0


@torch.library.custom_op("kplane::transform", mutates_args=())
def _opaque(
    tensor: torch.Tensor, key: str, name: str, window: str | None, check: bool, device: str | None
) -> torch.Tensor:
    options = CallOptions(check_finite=check, device=device)
    return _run(PLANS[key], Call(name, window), tensor, options)


@_opaque.register_fake
def _empty_result(tensor: torch.Tensor, key: str, name: str, *_: Any) -> torch.Tensor:
    op = _compiled.setdefault(key, PLANS[key])
    source, target = sides_of(name)
    batch = batch_shape(tuple(tensor.shape), op._shape_of(source), source)
    return tensor.new_empty(batch + op._shape_of(target))


def _remember(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
    _, ctx.key, name, window, _, ctx.device = inputs
    ctx.call = Call(name, window)


def _backward(ctx: Any, gradient: torch.Tensor) -> Any:
    return _opaque(gradient, ctx.key, *ctx.call.transposed, False, ctx.device), *[None] * 5


_opaque.register_autograd(_backward, setup_context=_remember)
