"""Twin networks with layer normalisation, whose gradients are worked out by hand.

As three operations of torch's, a bias, the normalisation and ReLU take longer than the product
that they follow. Here they are one compiled pass over the rows.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import torch
from torch import Tensor

from trex_rl.agents.products import differentiable_gradients, product, suits_kernel
from trex_rl.agents.row_kernels import RowKernel

EPSILON = 1e-5
MAX_WIDTH = 1024


def twin_values(rows: Tensor, parameters: Sequence[Tensor]) -> Tensor:
    """`[twins, rows]`, from each layer's `[twins, inputs, outputs]` and `[twins, 1, outputs]`."""
    if suits_kernel(rows, parameters) and max(each.shape[2] for each in parameters) <= MAX_WIDTH:
        return _Twins.apply(rows, *parameters)
    return _plain(rows, *parameters)


def _plain(rows: Tensor, *parameters: Tensor) -> Tensor:
    *hidden, (head, offset) = zip(parameters[::2], parameters[1::2], strict=True)
    for weight, bias in hidden:
        rows = torch.layer_norm(rows @ weight + bias, bias.shape[-1:]).relu()
    return (rows @ head + offset).squeeze(2)


class _Twins(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, *parameters: Tensor) -> Tensor:
        ctx.save_for_backward(rows, *parameters)
        ctx.layers, below = [], rows.expand(len(parameters[0]), -1, -1)
        for weight, bias in zip(parameters[:-2:2], parameters[1::2], strict=False):
            products = _each(below, weight)
            ctx.layers.append((below, products))
            _run("forward", products, bias.contiguous(), below := torch.empty_like(products))
        ctx.layers.append((below, None))
        return (_each(below, parameters[-2]) + parameters[-1]).squeeze(2)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:  # type: ignore[override]
        _, *parameters = inputs = ctx.saved_tensors
        if torch.is_grad_enabled():
            return tuple(differentiable_gradients(_plain, inputs, gradient))
        of_rows, learns = ctx.needs_input_grad[0], any(ctx.needs_input_grad[1:])
        gradient, found = gradient[..., None], list[Tensor | None]()
        layers = [*zip(ctx.layers, parameters[::2], parameters[1::2], strict=True)]
        for depth, ((below, products), weight, bias) in reversed([*enumerate(layers)]):
            if products is None:
                of_bias = gradient.sum(1, keepdim=True)
            else:  # It turns the gradient into that of the products, in place.
                of_bias = torch.zeros(bias.shape, dtype=bias.dtype)
                _run("backward", products, bias.contiguous(), gradient, of_bias)
            found = [_each(below.mT, gradient) if learns else None, of_bias, *found]
            if depth or of_rows:
                gradient = _each(gradient, weight.mT)
        return gradient.sum(0) if of_rows else None, *found


def _each(lefts: Tensor, rights: Tensor) -> Tensor:
    results = torch.empty(*lefts.shape[:2], rights.shape[2], dtype=lefts.dtype)
    for twin in range(len(results)):
        product(lefts[twin], rights[twin], out=results[twin])
    return results


def _run(direction: str, *tensors: Tensor) -> None:
    twins, rows, width = tensors[0].shape
    _kernel(direction, width)(twins * rows, rows, *(tensor.data_ptr() for tensor in tensors))


@cache
def _kernel(direction: str, width: int) -> Callable[..., None]:
    kernel = RowKernel(width, 3 if direction == "forward" else 4)
    products, bias, *others = kernel.arrays
    row, twin, ir = kernel.row, kernel.group, kernel.builder
    summed = ir.fadd(kernel.load(products, row), kernel.load(bias, twin))
    centred = ir.fsub(summed, kernel.mean(summed))
    scale = kernel.inverse_root(kernel.mean(ir.fmul(centred, centred)), EPSILON)
    normal = ir.fmul(centred, scale)
    if direction == "forward":
        kernel.store(others[0], row, kernel.where_positive(normal, normal))
        return kernel.compiled()
    gradient, of_bias = others
    passed = kernel.where_positive(normal, kernel.load(gradient, row))
    along = ir.fmul(normal, kernel.mean(ir.fmul(passed, normal)))
    found = ir.fmul(scale, ir.fsub(ir.fsub(passed, kernel.mean(passed)), along))
    kernel.store(gradient, row, found)
    kernel.store(of_bias, twin, ir.fadd(kernel.load(of_bias, twin), found))
    return kernel.compiled()
