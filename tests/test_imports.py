import gc
import sys
import weakref

import pytest

from trex_rl.imports import heavy_imports


class Cycle:
    def __init__(self):
        self.itself = self


def test_garbage_is_still_collected_after_imports_that_load_nothing():
    garbage = weakref.ref(Cycle())
    with heavy_imports():
        import sys as again
    gc.collect()
    assert again is sys
    assert garbage() is None


def test_a_failed_import_leaves_the_collector_on():
    with pytest.raises(ModuleNotFoundError), heavy_imports():
        import no_such_module  # noqa: F401
    assert gc.isenabled()
