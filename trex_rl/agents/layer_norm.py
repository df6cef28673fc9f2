"""A bias, layer normalisation and ReLU in one pass over the rows, compiled for the CPU.

As three operations of torch's, they take longer than the product that they follow.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor

from trex_rl.agents.products import differentiable_gradients

EPSILON = 1e-5
MAX_WIDTH = 1024
MIN_SIZE = 2**14
"""Smaller batches would not earn back the time that compiling takes."""


def normalised_relu(products: Tensor, bias: Tensor, dtype: torch.dtype) -> Tensor:
    """`relu(layer_norm(products + bias))` for `[twins, rows, width]` and `[twins, 1, width]`."""
    suits = products.numel() >= MIN_SIZE and products.shape[-1] <= MAX_WIDTH
    if suits and products.device.type == "cpu" and bias.dtype == torch.float32:
        return _Fused.apply(products.contiguous(), bias.contiguous(), dtype)
    return _plain(dtype, products, bias)


def _plain(dtype: torch.dtype, products: Tensor, bias: Tensor) -> Tensor:
    return torch.layer_norm(products + bias, products.shape[-1:]).relu().to(dtype)


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, products: Tensor, bias: Tensor, dtype: torch.dtype) -> Tensor:
        result = torch.empty_like(products, dtype=dtype)
        _run("forward", products, bias, result)
        ctx.save_for_backward(products, bias)
        return result

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:  # type: ignore[override]
        products, bias = inputs = ctx.saved_tensors
        if torch.is_grad_enabled():
            plain = partial(_plain, gradient.dtype)
            return *differentiable_gradients(plain, inputs, gradient), None
        of_products, of_bias = torch.empty_like(products), torch.zeros_like(bias)
        _run("backward", products, bias, gradient.contiguous(), of_products, of_bias)
        return of_products, of_bias, None


def _run(direction: str, *tensors: Tensor) -> None:
    twins, rows, width = tensors[0].shape
    kernel = _kernel(direction, width, tuple(tensor.dtype for tensor in tensors))
    kernel(twins * rows, rows, *(tensor.data_ptr() for tensor in tensors))


@cache
def _kernel(direction: str, width: int, dtypes: tuple[torch.dtype, ...]) -> Callable[..., None]:
    from trex_rl.agents.row_kernels import RowKernel  # Only SAC and TD3 need LLVM.

    kernel = RowKernel(width, [dtype == torch.bfloat16 for dtype in dtypes])
    products, bias, *others = kernel.arrays
    row, twin, ir = kernel.row, kernel.group, kernel.builder
    summed = ir.fadd(kernel.load(products, row), kernel.load(bias, twin))
    centred = ir.fsub(summed, kernel.mean(summed))
    scale = kernel.inverse_root(kernel.mean(ir.fmul(centred, centred)), EPSILON)
    normal = ir.fmul(centred, scale)
    if direction == "forward":
        kernel.store(others[0], row, kernel.where_positive(normal, normal))
        return kernel.compiled()
    gradient, of_products, of_bias = others
    passed = kernel.where_positive(normal, kernel.load(gradient, row))
    along = ir.fmul(normal, kernel.mean(ir.fmul(passed, normal)))
    found = ir.fmul(scale, ir.fsub(ir.fsub(passed, kernel.mean(passed)), along))
    kernel.store(of_products, row, found)
    kernel.store(of_bias, twin, ir.fadd(kernel.load(of_bias, twin), found))
    return kernel.compiled()
