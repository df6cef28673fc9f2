"""Small networks' matrix products, by a kernel of our own where the CPU has AVX2 or AVX-512.

On AMD's CPUs, torch's products reach under half of the peak, and on any they leave the bias and
the ReLU to further passes. All is float32: bfloat16 loses more in converting than it gains.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from trex_rl.agents.product_kernel import product_kernel

LANES = {"AVX512": 16, "AVX2": 8}.get(torch.backends.cpu.get_cpu_capability())
MAX_WEIGHTS = 512 * 512
"""In a layer. Larger ones need torch's care for the cache."""


def suits_kernel(rows: Tensor, weights: Sequence[Tensor]) -> bool:
    return bool(
        LANES
        and rows.dim() == 2
        and rows.numel()
        and all(each.is_cpu and each.dtype == torch.float32 for each in (rows, *weights))
        and all(0 < each.numel() <= MAX_WEIGHTS for each in weights)
    )


def matmul(left: Tensor, right: Tensor, out: Tensor | None = None) -> Tensor:
    """Without a gradient. `out` may not be one of the two."""
    if suits_kernel(left, [right]):
        return product(left, right, out=out)
    return torch.mm(left, right, out=out)


def product(
    left: Tensor,
    right: Tensor,
    bias: Tensor | None = None,
    rectify: bool = False,
    gate: Tensor | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Of matrices that suit the kernel. It is zero wherever `gate` is not positive."""
    (rows, depth), (needed, columns) = left.shape, right.shape
    right = right if right.stride(1) == 1 else right.contiguous()
    out = torch.empty(rows, columns, dtype=left.dtype) if out is None else out
    addresses = []
    for each, size in ((out, rows * columns), (bias, columns), (gate, rows * columns)):
        # The machine code checks nothing.
        if depth != needed or not (each is None or (each.numel() == size and each.is_contiguous())):
            raise ValueError(f"Matrices of {left.shape} and {right.shape} do not fit the product.")
        addresses.append(None if each is None else each.data_ptr())
    product_kernel(LANES)(
        rows, columns, depth, rectify, *left.stride(), right.stride(0),
        left.data_ptr(), right.data_ptr(), *addresses,
    )  # fmt: skip
    return out


def perceptron(rows: Tensor, parameters: Sequence[Tensor]) -> Tensor:
    """Linear layers with ReLU between them, from the weight and the bias of each in turn."""
    if not suits_kernel(rows, parameters):
        return _plain_perceptron(rows, *parameters)
    if torch.is_grad_enabled():
        return _Perceptron.apply(rows, *parameters)
    return _activations(rows, parameters)[-1]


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


def _activations(rows: Tensor, parameters: Sequence[Tensor]) -> list[Tensor]:
    """From the inputs to the outputs."""
    found = [rows]
    for weight, bias in zip(parameters[::2], parameters[1::2], strict=True):
        found.append(product(found[-1], weight.T, bias, 2 * len(found) < len(parameters)))
    return found


class _Perceptron(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, *parameters: Tensor) -> Tensor:
        ctx.save_for_backward(rows, *parameters)
        _, *ctx.hidden, outputs = _activations(rows, parameters)
        return outputs

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:  # type: ignore[override]
        rows, *parameters = inputs = ctx.saved_tensors
        if torch.is_grad_enabled():
            return tuple(differentiable_gradients(_plain_perceptron, inputs, gradient))
        found: list[Tensor] = []
        for below, weight in reversed([*zip([rows, *ctx.hidden], parameters[::2], strict=True)]):
            found = [product(gradient.T, below), gradient.sum(0), *found]
            if below is not rows:
                gradient = product(gradient, weight, gate=below)
        return product(gradient, parameters[0]) if ctx.needs_input_grad[0] else None, *found
