"""Loads large libraries sooner."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def heavy_imports() -> Iterator[None]:
    """Spares what is imported the garbage collector, whose passes take a quarter of the time."""
    loaded, collecting = len(sys.modules), gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if len(sys.modules) > loaded:  # Not on every call: frozen cycles are never freed.
            gc.freeze()
        if collecting:
            gc.enable()
