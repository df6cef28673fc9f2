"""Records an MP4 in a process of its own: Mesa and CUDA builds of torch crash in the same one."""

import os
import pickle
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from trex_rl.envs.stage import Stage
from trex_rl.settings import Count, Positive, Settings

PATIENCE = 900
NO_GL = (
    "No videos: this machine has no OpenGL. On Debian or Ubuntu: sudo apt install libosmesa6. "
    "On Fedora: sudo dnf install mesa-compat-libOSMesa."
)
_PROBE = "import mujoco; mujoco.Renderer(mujoco.MjModel.from_xml_string('<mujoco/>'), 8, 8).close()"


class VideoError(RuntimeError):
    pass


class VideoSettings(Settings):
    enabled: bool
    seconds: Positive
    fps: Count
    width: Count
    height: Count


@dataclass(frozen=True)
class Scene:
    """A policy in a stage; with no policy, zero actions; with no stage, a model left to itself."""

    stage: Stage | None = None
    policy: bytes | None = None
    model_file: str | None = None
    seed: int = 0


def record(scene: Scene, settings: VideoSettings) -> bytes:
    backend = _gl_backend()
    if backend is None:
        raise VideoError(NO_GL)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "video.mp4"
        request = pickle.dumps((scene, settings, file))
        result = _python(["-m", "trex_rl.evaluation.filming"], backend, request)
        if result.returncode:
            lines = result.stderr.decode(errors="replace").strip().splitlines()
            raise VideoError(f"No video: {lines[-1] if lines else 'the renderer crashed'}")
        return file.read_bytes()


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
