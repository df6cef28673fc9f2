"""CUDA's rules about where tensors live, on a machine without CUDA. The arithmetic is the CPU's."""

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils import _device
from torch.utils._pytree import tree_leaves

CUDA = torch.device("cuda", 0)
COPIES = ("copy_", "_has_compatible_shallow_copy_type", "__set__", "view_as", "expand_as")


class PretendGpu(TorchFunctionMode):
    """Marks the memory that would be on the GPU, and refuses to mix it with any other."""

    def __torch_function__(self, function, types, arguments=(), options=None):
        options, name = dict(options or {}), function.__name__
        if function == Tensor.device.__get__:
            return CUDA if on_gpu(arguments[0]) else function(*arguments)
        if function == Tensor.is_cpu.__get__:
            return not on_gpu(arguments[0])
        if function in _device._device_constructors():
            wanted = torch.device(options.get("device") or _device.CURRENT_DEVICE or "cpu")
            return placed(function(*arguments, **options | {"device": "cpu"}), wanted)
        if name == "cpu" or (name == "to" and isinstance(arguments[1], torch.device)):
            tensor, wanted = arguments[0], torch.device("cpu") if name == "cpu" else arguments[1]
            stays = on_gpu(tensor) == (wanted.type == "cuda")
            return tensor if stays else placed(tensor.clone(), wanted)
        tensors = [leaf for leaf in tree_leaves((arguments, options)) if isinstance(leaf, Tensor)]
        if name in COPIES or not any(map(on_gpu, tensors)):
            return function(*arguments, **options)
        if name in ("numpy", "__array__"):
            raise TypeError("NumPy cannot read a tensor on the GPU")
        if name == "__getitem__" or (name == "__setitem__" and isinstance(arguments[1], slice)):
            tensors = tensors[:1]  # Indices may be anywhere, and a slice takes a copy.
        elif name == "__setitem__":
            tensors = [tensors[0], *(v for v in arguments[2:] if isinstance(v, Tensor))]
        if not all(map(on_gpu, tensors)):
            raise RuntimeError(f"{name} got tensors on two devices")
        return placed(function(*arguments, **options), CUDA)


def on_gpu(tensor):
    return getattr(tensor.untyped_storage(), "on_gpu", False)


def placed(result, device):
    for leaf in tree_leaves(result):
        if isinstance(leaf, Tensor):
            leaf.untyped_storage().on_gpu = device.type == "cuda"
    return result
