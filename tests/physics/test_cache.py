"""Compiled engines on disk."""

import os
import subprocess
import sys

import mujoco
import pytest

from trex_rl.physics import CompiledBatch
from trex_rl.physics.engine import kernel, native

XML = """<mujoco><option gravity="0 0 -{}" timestep="1"/>
<worldbody><body><joint type="slide"/><geom size="1"/></body></worldbody></mujoco>"""


@pytest.fixture
def traces(monkeypatch, tmp_path):
    """One entry for each time that a model was traced, with an empty cache to begin with."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    calls, trace = [], kernel.trace_steps
    monkeypatch.setattr(kernel, "trace_steps", lambda *given: calls.append(1) or trace(*given))
    return calls


def assert_falls(gravity):
    sim = CompiledBatch(mujoco.MjModel.from_xml_string(XML.format(gravity)), 1)
    sim.step()
    assert sim.qvel[0, 0] == pytest.approx(-gravity)


def test_processes_that_start_together_leave_one_file_that_spares_the_next_its_work(traces):
    code = (
        "import mujoco; from trex_rl.physics import CompiledBatch\n"
        f"CompiledBatch(mujoco.MjModel.from_xml_string({XML.format(1)!r}), 99).step()"
    )
    writers = [subprocess.Popen([sys.executable, "-c", code]) for _ in range(3)]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert len(list(kernel.cache_folder().iterdir())) == 1
    assert_falls(1)
    assert not traces


def test_another_model_source_compiler_or_cpu_has_its_own_file(traces, monkeypatch):
    assert_falls(1)
    assert_falls(2)
    monkeypatch.setattr(kernel, "_source", lambda: "edited")
    assert_falls(1)
    processor = native.this_processor()
    for other in (processor._replace(compiler="0"), processor._replace(name="generic")):
        monkeypatch.setattr(native, "this_processor", lambda other=other: other)
        assert_falls(1)
    assert len(traces) == len(list(kernel.cache_folder().iterdir())) == 5


@pytest.mark.parametrize(
    "damage",
    [
        lambda own, other: b"",
        lambda own, other: own[: len(own) // 2],
        lambda own, other: own[:500] + bytes([own[500] ^ 1]) + own[501:],
        lambda own, other: other,
    ],
    ids=["empty", "cut", "one bit", "another model's"],
)
def test_a_damaged_or_foreign_file_is_rebuilt(traces, damage):
    assert_falls(1)
    (own,) = kernel.cache_folder().iterdir()
    assert_falls(2)
    (other,) = set(kernel.cache_folder().iterdir()) - {own}
    own.write_bytes(damage(own.read_bytes(), other.read_bytes()))
    assert_falls(1)
    assert_falls(1)
    assert len(traces) == 3


def test_another_users_file_is_not_run(traces, monkeypatch):
    assert_falls(1)
    someone_else = os.getuid() + 1
    monkeypatch.setattr(os, "getuid", lambda: someone_else)
    assert_falls(1)
    assert len(traces) == 2


def test_a_cache_that_cannot_be_written_only_costs_time(traces, tmp_path):
    (tmp_path / "trex-rl").write_text("Not a folder.")
    assert_falls(1)
    assert_falls(1)
    assert len(traces) == 2


def test_the_files_that_were_used_longest_ago_make_room(traces, monkeypatch):
    monkeypatch.setattr(kernel, "MOST_FILES", 2)
    for gravity in (1, 2, 1, 3, 1):
        assert_falls(gravity)
        for file in kernel.cache_folder().iterdir():
            os.utime(file, (0, file.stat().st_mtime - 10))
    assert len(traces) == 3
    assert len(list(kernel.cache_folder().iterdir())) == 2
