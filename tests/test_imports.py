import gc
import importlib
import weakref

import pytest

from trex_rl.runtime.imports import heavy_imports


class Cycle:
    def __init__(self):
        self.itself = self


def test_garbage_is_still_collected_after_imports_that_load_nothing():
    garbage = weakref.ref(Cycle())
    with heavy_imports():
        importlib.import_module("sys")
    gc.collect()
    assert garbage() is None


def test_the_collector_pauses_for_an_import_and_then_spares_what_it_loaded(tmp_path, monkeypatch):
    (tmp_path / "heavy.py").write_text("import gc\ncollecting = gc.isenabled()\n")
    monkeypatch.syspath_prepend(tmp_path)
    gc.unfreeze()
    with heavy_imports():
        heavy = importlib.import_module("heavy")
    assert (heavy.collecting, gc.isenabled()) == (False, True)
    assert gc.get_freeze_count() > 0


def test_a_failed_import_leaves_the_collector_on():
    with pytest.raises(ModuleNotFoundError), heavy_imports():
        import no_such_module  # noqa: F401
    assert gc.isenabled()
