"""Records an MP4 in a process of its own: Mesa and CUDA builds of torch crash in the same one."""

import os
import pickle
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated

from pydantic import Field

from trex_rl.envs.gym_task import GymTask
from trex_rl.envs.stage import Stage
from trex_rl.heartbeat import cause_of_death
from trex_rl.settings import Count, Positive, Settings, Whole

PATIENCE = 900
MAX_SECONDS = 600
NO_GL = (
    "No videos: this machine has no OpenGL. On Debian or Ubuntu: sudo apt install libosmesa6. "
    "On Fedora: sudo dnf install mesa-compat-libOSMesa."
)
CANNOT_RENDER = 3
"""The exit status of the filming process for an environment that draws nothing."""
_PROBE = "import mujoco; mujoco.Renderer(mujoco.MjModel.from_xml_string('<mujoco/>'), 8, 8).close()"


class VideoError(RuntimeError):
    pass


class VideoSettings(Settings):
    enabled: bool
    during: Whole | None = None
    seconds: Annotated[Positive, Field(le=MAX_SECONDS)]
    fps: Annotated[Count, Field(le=240)]
    width: Annotated[Count, Field(ge=2, le=4096)]
    height: Annotated[Count, Field(ge=2, le=4096)]


@dataclass(frozen=True)
class Scene:
    """A policy in a stage; with no policy, zero actions; with no stage, a model left to itself."""

    stage: Stage | None = None
    policy: bytes | None = None
    model_file: str | None = None
    seed: int = 0
    episode: int | None = None
    """One episode of the seed's evaluation. None plays the first, and then ever new ones."""


_cannot_render: dict[str, str] = {}
"""Complaints by environment, so that later videos do not start a process to hear them again."""


def record(scene: Scene, settings: VideoSettings) -> bytes:
    stage = scene.stage
    draws_itself = stage is not None and issubclass(stage.task_class, GymTask)
    subject = repr(stage and stage.model_extra)
    if subject in _cannot_render:
        raise VideoError(_cannot_render[subject])
    backend = _gl_backend()
    if backend is None and not draws_itself:
        raise VideoError(_no_gl())
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "video.mp4"
        request = pickle.dumps((scene, settings, file))
        child = ["-X", "faulthandler", "-m", "trex_rl.evaluation.filming"]
        result = _python(child, "disable" if backend is None else backend, request)
        if not result.returncode:
            return file.read_bytes()
    report = result.stderr.decode(errors="replace").strip()
    cause = cause_of_death(report) or report.rpartition("\n")[2] or "the renderer crashed"
    if result.returncode == CANNOT_RENDER:
        _cannot_render[subject] = (
            "No video: the environment does not render with render_mode='rgb_array'."
        )
        raise VideoError(_cannot_render[subject])
    raise VideoError(f"{_no_gl()} ({cause})" if backend is None else f"No video: {cause}")


def _no_gl() -> str:
    if chosen := os.environ.get("MUJOCO_GL"):
        return f"No videos: MUJOCO_GL={chosen} cannot render here. Unset it to try the others."
    return NO_GL


@cache
def _gl_backend() -> str | None:
    chosen = os.environ.get("MUJOCO_GL")
    usual = ("egl", "osmesa", "glfw") if sys.platform == "linux" else ("",)
    working = (
        name
        for name in ((chosen,) if chosen else usual)
        if not _python(["-c", _PROBE], name).returncode
    )
    return next(working, None)


def _python(
    arguments: list[str], backend: str, request: bytes = b""
) -> subprocess.CompletedProcess[bytes]:
    environment = {
        "SDL_VIDEODRIVER": "dummy",
        "SDL_AUDIODRIVER": "dummy",
        "LP_NUM_THREADS": "0",  # Mesa would take the cores of other trials.
        **os.environ,
        "MUJOCO_GL": backend,
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    command = [sys.executable, *arguments]
    try:
        return subprocess.run(
            command,
            input=request,
            env=environment,
            capture_output=True,
            timeout=PATIENCE,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise VideoError(f"No video: rendering took over {PATIENCE} s.") from None
