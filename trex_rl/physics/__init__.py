"""What steps the robots: MuJoCo itself, or the same equations compiled for one model."""

from typing import TYPE_CHECKING, Any

from trex_rl.physics.simulator import Unsupported

if TYPE_CHECKING:
    from trex_rl.physics.compiled_batch import CompiledBatch

__all__ = ["CompiledBatch", "Unsupported"]


def __getattr__(name: str) -> Any:
    """LLVM is loaded only by those who use it."""
    if name == "CompiledBatch":
        from trex_rl.physics.compiled_batch import CompiledBatch

        return CompiledBatch
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
