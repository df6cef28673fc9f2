"""The process that `video.record` starts."""

import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import gymnasium
import imageio_ffmpeg
import numpy as np

from trex_rl.envs.camera import Camera
from trex_rl.envs.gym_task import GymTask
from trex_rl.errors import BadInputError
from trex_rl.evaluation.playback import Playback, Player
from trex_rl.evaluation.video import CANNOT_RENDER, Scene, VideoSettings
from trex_rl.heartbeat import beat

LAST_FRAME_SECONDS = 0.5
FFMPEG_OPTIONS = ["-crf", "25", "-threads", "1", "-preset", "veryfast", "-movflags", "+faststart"]


def film(scene: Scene, settings: VideoSettings, file: Path) -> None:
    beat()
    if scene.stage and issubclass(scene.stage.task_class, GymTask):
        player = _rendering_player(scene)
        task = player.task
        assert isinstance(task, GymTask)
        frames = _frames(player.advance, task.dt, lambda: _render(task.envs[0]), settings)
        close: Callable[[], None] = task.close
    else:
        playback = Playback(scene)
        camera = Camera(playback.model, playback.body, settings.width, settings.height)
        frames = _frames(
            playback.advance,
            playback.dt,
            lambda: camera.shoot(playback.data, playback.overlay()),
            settings,
        )
        close = camera.close
    first = next(frames)
    writer = imageio_ffmpeg.write_frames(
        str(file), first.shape[1::-1], fps=settings.fps, quality=None, macro_block_size=2,
        output_params=FFMPEG_OPTIONS, ffmpeg_log_level="error",
    )  # fmt: skip
    with closing(writer):
        writer.send(None)
        for frame in chain([first], frames):
            writer.send(np.ascontiguousarray(frame))
    close()


def _frames(
    advance: Callable[[], bool], dt: float, shoot: Callable[[], Any], settings: VideoSettings
) -> Iterator[np.ndarray]:
    """In real time, whatever the control rate. A single episode's film ends with it."""
    shown, going = 0, True
    for frame in range(max(1, round(settings.seconds * settings.fps))):
        while going and shown < round(frame / settings.fps / dt):
            going = advance()
            beat()
            shown += 1
        image = shoot()
        beat()
        image = image[: len(image) // 2 * 2, : image.shape[1] // 2 * 2]  # H.264 needs even sides.
        yield image
        if not going:
            yield from [image] * round(LAST_FRAME_SECONDS * settings.fps)
            return


def _rendering_player(scene: Scene) -> Player:
    stage = scene.stage
    assert stage
    options = {**(stage.model_extra or {}).get("env_kwargs", {}), "render_mode": "rgb_array"}
    stage = stage.model_copy(update={"env_kwargs": options, "separate_processes": False})
    try:
        return Player(replace(scene, stage=stage))
    except BadInputError as error:
        if not isinstance(error.__cause__, TypeError):  # It takes no `render_mode`.
            raise
        sys.exit(CANNOT_RENDER)


def _render(env: gymnasium.Env) -> np.ndarray:
    """As 8-bit RGB, also from floats, grey or RGBA."""
    try:
        image = np.asarray(env.render())
    except NotImplementedError:
        sys.exit(CANNOT_RENDER)
    if image.ndim not in (2, 3) or min(image.shape[:2]) < 2:
        sys.exit(CANNOT_RENDER)
    if image.dtype.kind in "fb" and image.max() <= 1:
        image = image * 255
    image = np.atleast_3d(image).clip(0, 255).astype(np.uint8)
    return image[..., :3] if image.shape[2] >= 3 else image[..., [0, 0, 0]]


if __name__ == "__main__":
    try:
        film(*pickle.load(sys.stdin.buffer))
    except Exception as error:  # `record` reads the last line, and some messages have several.
        sys.exit(f"{type(error).__name__}: {' '.join(str(error).split())}")
