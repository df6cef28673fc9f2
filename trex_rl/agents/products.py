"""A network's matrix products, in bfloat16 where the CPU is faster at those.

Weights, their updates and a network's outputs are always float32. The choice follows the CPU's
flags and the shapes, never a timing, so a seed repeats on one kind of machine.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

_FLAGS = torch.cpu.get_capabilities()
HAS_BFLOAT16 = bool(
    _FLAGS.get("avx512_bf16")
    and torch.backends.cpu.get_cpu_capability() == "AVX512"
    and torch.backends.mkldnn.is_available()
)
PREFERS_ONEDNN = HAS_BFLOAT16 and not _FLAGS.get("amx_bf16")
"""These are AMD's, on which torch's usual float32 products use only half of each vector."""
LARGE = 6_000_000
"""Multiply-adds in a product. Below this, a call of oneDNN costs more than it saves."""


def gains_from_bfloat16(rows: Tensor, weights: Sequence[Tensor]) -> bool:
    return (
        HAS_BFLOAT16
        and rows.dim() == 2
        and len(rows) * max(weight.numel() for weight in weights) >= LARGE
        and rows.dtype == torch.float32
        and rows.device.type == "cpu"
    )


def perceptron(rows: Tensor, parameters: Sequence[Tensor], rough: bool = False) -> Tensor:
    """Linear layers with ReLU between them, from the weight and the bias of each in turn.

    Gradients may be worked out in bfloat16, which errs far less than sampling a batch does. The
    outputs are exact, unless `rough` lets them err by some parts in a thousand.
    """
    if len(parameters) > 2 and gains_from_bfloat16(rows, parameters):
        return _MixedPerceptron.apply(rough, rows, *parameters)
    return _plain_perceptron(rows, *parameters)


def differentiable_gradients(
    function: Callable[..., Tensor], inputs: Sequence[Tensor], gradient: Tensor
) -> list[Tensor | None]:
    """For a `backward` whose results are differentiated again, as by a gradient penalty."""
    wanted = [each for each in inputs if each.requires_grad]
    found = iter(torch.autograd.grad(function(*inputs), wanted, gradient, create_graph=True))
    return [next(found) if each.requires_grad else None for each in inputs]


def _plain_perceptron(rows: Tensor, *parameters: Tensor) -> Tensor:
    *hidden, head = zip(parameters[::2], parameters[1::2], strict=True)
    for weight, bias in hidden:
        rows = nn.functional.linear(rows, weight, bias).relu_()
    return nn.functional.linear(rows, *head)


class _MixedPerceptron(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rough: bool, rows: Tensor, *parameters: Tensor) -> Tensor:
        *hidden, head = zip(parameters[::2], parameters[1::2], strict=True)
        activations = [rows.bfloat16() if rough else rows]
        for weight, bias in hidden:
            activations.append(_rectified(activations[-1], weight, bias))
        features = activations[-1].float()
        ctx.save_for_backward(rows, *parameters)
        ctx.activations, ctx.features = activations, features
        return nn.functional.linear(features, *head)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:  # type: ignore[override]
        if torch.is_grad_enabled():
            return None, *differentiable_gradients(_plain_perceptron, ctx.saved_tensors, gradient)
        *hidden, head = ctx.saved_tensors[1::2]
        activations = [each.bfloat16() for each in ctx.activations]
        found = [gradient.T @ ctx.features, gradient.sum(0)]
        gradient, above = gradient.bfloat16(), head
        for depth in reversed(range(len(hidden))):
            gradient = _where_positive(activations[depth + 1], gradient @ above.bfloat16())
            found = [(gradient.T @ activations[depth]).float(), gradient.sum(0).float(), *found]
            above = hidden[depth]
        of_rows = (gradient @ above.bfloat16()).float() if ctx.needs_input_grad[1] else None
        return None, of_rows, *found


def _rectified(rows: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """One layer with its ReLU, in the precision of the rows."""
    if rows.dtype == torch.float32 and not PREFERS_ONEDNN:
        return nn.functional.linear(rows, weight, bias).relu_()
    weight, bias = weight.detach().to(rows.dtype), bias.detach().to(rows.dtype)
    return torch.ops.mkldnn._linear_pointwise(rows.detach(), weight, bias, "relu", [], "")


def _where_positive(rectified: Tensor, gradient: Tensor) -> Tensor:
    """Zeroes the rest in place. As integers, since torch widens bfloat16 for any arithmetic."""
    gradient.view(torch.int16).mul_(rectified.view(torch.int16).clamp(0, 1))
    return gradient
